"""A result as a table, as CSV or as JSON."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from fastsel.kernels.jit import Floats
from fastsel.results.average import Average
from fastsel.results.collection import Collection
from fastsel.results.model import Model
from fastsel.results.path import Path
from fastsel.results.shapley import Shapley
from fastsel.results.shrunken import LassoModel
from fastsel.results.steps import Steps
from fastsel.results.subsets import Subsets
from fastsel.results.validation import CrossValidation

if TYPE_CHECKING:
    import pandas as pd

Result = Subsets | Steps | Path | LassoModel | CrossValidation | Average | Shapley

# A spreadsheet may also start a cell at a semicolon, a tab or a line break.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=\s*[=+\-@])")


def as_table(result: Result, coef: bool) -> str:
    if isinstance(result, Model):
        return result.summary()
    if not coef:
        return result.to_string()
    best = _best(result)
    return (
        f"{result.to_string()}\n\n{best.summary() if isinstance(best, Model) else best.to_string()}"
    )


def as_csv(result: Result, coef: bool) -> str:
    if isinstance(result, Average | Shapley):
        frame = result.to_frame().map(lambda cell: _inert(cell) if isinstance(cell, str) else cell)
    else:
        frame = _marked_frame(result, coef).rename(columns=_inert)
    return frame.to_csv(index=False, lineterminator="\n").removesuffix("\n")


def _marked_frame(
    result: Subsets | Steps | Path | LassoModel | CrossValidation, coef: bool
) -> "pd.DataFrame":
    frame = result.to_frame(coef).rename(columns={"best": "coef_best", "one_se": "coef_one_se"})
    if isinstance(result, Steps | Path):  # which may hold the same terms twice
        is_best = [step == result.best_step for step in range(len(result))]
    elif isinstance(result, CrossValidation):
        is_best = [row == result.best_index for row in range(len(result))]
    else:
        best = _best(result).terms
        is_best = [terms == best for terms in frame["terms"]]
    if isinstance(result, Steps):
        for heading in ("term", "replaced") if result.method in ("maxr", "minr") else ("term",):
            frame[heading] = frame[heading].fillna("").map(_inert)
    frame.insert(list(frame).index("sse"), "best", is_best)
    if isinstance(result, CrossValidation):
        frame.insert(list(frame).index("sse"), "one_se", frame.index == result.one_se_index)
    for heading in ("terms", "entered", "removed") if isinstance(result, Path) else ("terms",):
        frame[heading] = [_inert(", ".join(names)) for names in frame[heading]]
    return frame


def as_json(result: Result, coef: bool) -> str:
    document = {
        "criterion": getattr(result, "criterion", None),
        "n": result.n,
        "dropped": result.dropped,
        **_outcome(result),
        "notes": result.notes,
        "best": _described(_best(result), result),
    }
    # A line for each model: with `indent`, a long list takes several times as long to write.
    head = json.dumps(_finite(document), indent=2, allow_nan=False).removesuffix("\n}")
    models = ",".join(f"\n    {json.dumps(_finite(model))}" for model in _models(result, coef))
    return f'{head},\n  "models": [{models}\n  ]\n}}'


def _models(result: Result, coef: bool) -> list[dict[Any, Any]]:
    if isinstance(result, Shapley):
        return []
    if isinstance(result, Average):
        pairs = zip(result.models, result.probabilities.tolist(), strict=True)
        return [{"probability": chance} | _described(model, result) for model, chance in pairs]
    models = result.to_frame().to_dict("records")
    if coef and isinstance(result, Collection):  # all at once, which is far quicker
        for row, intercept, slopes in zip(
            models, result.intercepts.tolist(), result.coefs, strict=True
        ):
            row.update(intercept=intercept, coef=_named(result.columns, slopes))
    elif coef:
        fitted = [result] if isinstance(result, Model) else result.models
        for row, model in zip(models, fitted, strict=True):
            row.update(_coefficients(model, result))
    return models


def _best(result: Result) -> Model | Average:
    if isinstance(result, Shapley):
        return result.full
    return result if isinstance(result, Model) else result.best


def _described(model: Model | Average, result: Result) -> dict[str, Any]:
    if isinstance(model, Average):  # the one place of its cross-validation
        return {"size": model.mean_size, "terms": model.terms, "sse": None} | _outcome(model)
    fit = {"size": model.size, "terms": model.terms, "sse": model.sse, **model.criteria}
    return fit | _penalty(model) | _coefficients(model, result)


def _outcome(result: Result) -> dict[str, Any]:
    if isinstance(result, CrossValidation):
        chosen = {"best_index": result.best_index, "one_se_index": result.one_se_index}
        one_se = _described(result.one_se, result)
        return {"by": result.by, "folds": len(result.fold_errors), **chosen, "one_se": one_se}
    if isinstance(result, Average):
        return {
            "inclusion": _named(result.terms, result.inclusion),
            "size_probabilities": result.size_probabilities.tolist(),
            "coef_sd": _named(result.columns, result.coef_sd),
        } | _coefficients(result, result)
    if isinstance(result, Shapley):
        gains = {"by_size": _named(result.terms, result.by_size)}
        return {
            "values": _named(result.terms, result.values),
            "forced_r2": result.forced_r2,
        } | gains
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


def _coefficients(model: Model | Average, result: Result) -> dict[str, Any]:
    return {"intercept": model.intercept, "coef": _named(result.columns, model.coef)}


def _named(names: tuple[str, ...], values: Floats) -> dict[str, Any]:
    return dict(zip(names, values.tolist(), strict=True))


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
