"""One command for the lasso's path and for a single model on it."""

from typing import Any

from fastsel.cli.options import GRID, flag
from fastsel.errors import InputError
from fastsel.methods.lasso import lasso as one_model
from fastsel.methods.lasso import lasso_path
from fastsel.results.path import Path
from fastsel.results.shrunken import LassoModel


def lasso(data: Any, y: Any = None, **options: Any) -> Path | LassoModel:
    chosen = [keyword for keyword in ("alpha", "t") if keyword in options]
    if not chosen:
        return lasso_path(data, y, **options)
    if others := chosen[1:] + [keyword for keyword in (*GRID, "criterion") if keyword in options]:
        raise InputError(
            f"{flag(chosen[0])} gives one model, so it cannot go with {flag(others[0])}"
        )
    return one_model(data, y, **options)
