"""A result as a table, as CSV or as JSON."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

from fastsel.results.model import Model
from fastsel.results.subsets import Subsets

# A spreadsheet may also start a cell at a semicolon, a tab or a line break.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=\s*[=+\-@])")


def as_table(result: Subsets, coef: bool) -> str:
    return result.to_string() + (f"\n\n{result.best.summary()}" if coef else "")


def as_csv(result: Subsets, coef: bool) -> str:
    frame, best = result.to_frame(coef), result.best.terms
    frame = frame.rename(columns={"best": "coef_best"})
    frame.insert(2, "best", [terms == best for terms in frame["terms"]])
    frame["terms"] = [_inert(", ".join(terms)) for terms in frame["terms"]]
    return frame.rename(columns=_inert).to_csv(index=False, lineterminator="\n").removesuffix("\n")


def as_json(result: Subsets, coef: bool) -> str:
    models = result.to_frame().to_dict("records")
    if coef:
        for row, model in zip(models, result.models, strict=True):
            row.update(_coefficients(model, result))
    best = result.best
    document = {
        "criterion": result.criterion,
        "n": result.n,
        "dropped": result.dropped,
        "proved": result.proved,
        "notes": result.notes,
        "best": {"size": best.size, "terms": best.terms, "sse": best.sse, **best.criteria}
        | _coefficients(best, result),
        "models": models,
    }
    return json.dumps(_finite(document), indent=2, allow_nan=False)


def _coefficients(model: Model, result: Subsets) -> dict[str, Any]:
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


FORMATS: dict[str, Callable[[Subsets, bool], str]] = {
    "table": as_table,
    "csv": as_csv,
    "json": as_json,
}
