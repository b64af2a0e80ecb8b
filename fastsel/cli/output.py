"""A result as a table, as CSV or as JSON."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from fastsel.results.model import Model
from fastsel.results.path import Path
from fastsel.results.shrunken import LassoModel
from fastsel.results.steps import Steps
from fastsel.results.subsets import Subsets

Result = Subsets | Steps | Path | LassoModel

# A spreadsheet may also start a cell at a semicolon, a tab or a line break.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=\s*[=+\-@])")


def as_table(result: Result, coef: bool) -> str:
    if isinstance(result, Model):
        return result.summary()
    return result.to_string() + (f"\n\n{result.best.summary()}" if coef else "")


def as_csv(result: Result, coef: bool) -> str:
    frame = result.to_frame(coef).rename(columns={"best": "coef_best"})
    if isinstance(result, Steps | Path):  # which may hold the same terms twice
        is_best = [step == result.best_step for step in range(len(result))]
    else:
        is_best = [terms == _best(result).terms for terms in frame["terms"]]
    if isinstance(result, Steps):
        for heading in ("term", "replaced") if result.method in ("maxr", "minr") else ("term",):
            frame[heading] = frame[heading].fillna("").map(_inert)
    frame.insert(list(frame).index("sse"), "best", is_best)
    for heading in ("terms", "entered", "removed") if isinstance(result, Path) else ("terms",):
        frame[heading] = [_inert(", ".join(names)) for names in frame[heading]]
    return frame.rename(columns=_inert).to_csv(index=False, lineterminator="\n").removesuffix("\n")


def as_json(result: Result, coef: bool) -> str:
    models = result.to_frame().to_dict("records")
    if coef:
        fitted = [result] if isinstance(result, Model) else result.models
        for row, model in zip(models, fitted, strict=True):
            row.update(_coefficients(model, result))
    best = _best(result)
    document = {
        "criterion": None if isinstance(result, Model) else result.criterion,
        "n": result.n,
        "dropped": result.dropped,
        **_outcome(result),
        "notes": result.notes,
        "best": {"size": best.size, "terms": best.terms, "sse": best.sse, **best.criteria}
        | _penalty(best)
        | _coefficients(best, result),
        "models": models,
    }
    return json.dumps(_finite(document), indent=2, allow_nan=False)


def _best(result: Result) -> Model:
    return result if isinstance(result, Model) else result.best


def _outcome(result: Result) -> dict[str, Any]:
    if isinstance(result, Subsets):
        return {"proved": result.proved}
    if isinstance(result, Model):
        return {"method": "lasso"}
    return {
        "method": result.method,
        "stop_reason": result.stop_reason,
        "finished": result.finished,
        "best_step": result.best_step,
        "steps": [asdict(step) for step in result.steps],
    }


def _penalty(model: Model) -> dict[str, Any]:
    names = ("alpha", "t", "gap", "solver", "refit") if isinstance(model, LassoModel) else ()
    return {name: getattr(model, name) for name in names}


def _coefficients(model: Model, result: Result) -> dict[str, Any]:
    slopes = zip(result.columns, model.coef.tolist(), strict=True)
    return {"intercept": model.intercept, "coef": dict(slopes)}


def _inert(text: str) -> str:
    """Text that a spreadsheet shows, and does not evaluate."""
    return _FORMULA_START.sub(r"\1'", text)


def _finite(value: Any) -> Any:
    """The value with None for NaN and infinity, which JSON lacks."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


FORMATS: dict[str, Callable[[Result, bool], str]] = {
    "table": as_table,
    "csv": as_csv,
    "json": as_json,
}
