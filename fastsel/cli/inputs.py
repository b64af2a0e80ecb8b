"""The table that a command works on, and the columns that it uses."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from fastsel import datasets
from fastsel.cli.cells import refuse_doubtful_text
from fastsel.cli.naming import resolve_names
from fastsel.cli.options import FILE, flag
from fastsel.cli.reader import read_table
from fastsel.errors import InputError, listing, suggestion

if TYPE_CHECKING:
    import pandas as pd

EXAMPLES: "dict[str, Callable[[], tuple[pd.DataFrame, pd.Series[float]]]]" = {
    "cement": datasets.cement,
    "diabetes": datasets.diabetes,
    "diabetes-quadratic": partial(datasets.diabetes, quadratic=True),
}
_ALIASES = {"hald": "cement", "diabetes_quadratic": "diabetes-quadratic"}


def load(given: dict[str, Any]) -> "tuple[pd.DataFrame, str, dict[str, Any]]":
    """The table, the response's name, and the options that name columns or terms."""
    if (given["file"] is not None) == ("example" in given):
        raise InputError("give either a FILE or --example NAME")
    file_options = {keyword: given[keyword] for keyword in FILE if keyword in given}
    if "example" not in given:
        table = read_table(given["file"], **file_options)
    elif file_options:
        raise InputError(f"{flag(next(iter(file_options)))} is for a file, not for --example")
    else:
        table, given = _example(given["example"]), {"response": "y"} | given
    if "response" not in given:
        raise InputError(f"--response is required; the columns are {listing(list(table.columns))}")

    named = resolve_names(given, list(table.columns))
    roles = [named[role] for role in ("response", "weights", "frequencies") if role in named]
    response, ignored = named.pop("response"), named.pop("ignore", [])
    candidates = named.get("predictors", [name for name in table.columns if name not in roles])
    named["predictors"] = [name for name in candidates if name not in ignored]
    if empty := [name for name in named["predictors"] if len(table) and table[name].isna().all()]:
        raise InputError(f"there are no values in {listing(empty)}; leave it out with --ignore")
    for name in roles + named["predictors"]:
        if name not in named.get("categorical", ()):
            refuse_doubtful_text(name, table[name], may_be_factor=name not in roles)
    return table, response, named


def _example(typed: str) -> "pd.DataFrame":
    name = _ALIASES.get(typed.lower(), typed.lower())
    if name not in EXAMPLES:
        raise InputError(f"there is no example {typed!r}; {suggestion(typed, list(EXAMPLES))}")
    X, y = EXAMPLES[name]()
    return X.assign(y=y)
