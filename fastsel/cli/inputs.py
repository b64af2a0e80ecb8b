"""The table that a command works on, and the columns that it uses."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from fastsel import datasets
from fastsel.cli.cells import is_text, refuse_doubtful_text
from fastsel.cli.columns import find_roles, refuse_empty
from fastsel.cli.options import FILE, flag
from fastsel.cli.reader import measure, read_chunks
from fastsel.cli.streaming import stream_design
from fastsel.errors import InputError, suggestion, whole_number
from fastsel.memory import available_bytes, describe_bytes

if TYPE_CHECKING:
    import pandas as pd

EXAMPLES: "dict[str, Callable[[], tuple[pd.DataFrame, pd.Series[float]]]]" = {
    "cement": datasets.cement,
    "diabetes": datasets.diabetes,
    "diabetes-quadratic": partial(datasets.diabetes, quadratic=True),
}
_LARGEST_READ_WHOLE, _BYTES_A_CHUNK = 100_000_000, 12_000_000
_MEMORY_A_BYTE = 12  # at the peak of reading a file of short numbers whole
_ALIASES = {"hald": "cement", "diabetes_quadratic": "diabetes-quadratic"}


def load(given: dict[str, Any], options: dict[str, Any]) -> tuple[tuple[Any, Any], dict[str, Any]]:
    """The data as the library takes it, and the options with the table's own names in them."""
    if (given["file"] is not None) == ("example" in given):
        taken = given["file"] is None and isinstance(given.get("cv"), str)
        hint = (
            f"; {given['cv']!r} was read as the folds, so put the file before --cv" if taken else ""
        )
        raise InputError(f"give either a FILE or --example NAME{hint}")
    file_options = {keyword: given[keyword] for keyword in FILE if keyword in given}
    if "example" in given:
        if file_options:
            raise InputError(f"{flag(next(iter(file_options)))} is for a file, not for --example")
        table = _example(given["example"])
        given = given if "formula" in given else {"response": "y"} | given
    elif (chunk_rows := _chunk_rows(given)) is not None:
        design, options = stream_design(given, file_options | {"chunk_rows": chunk_rows}, options)
        return (design, None), options
    else:
        [table] = read_chunks(given["file"], **file_options)

    roles = find_roles(given, table)
    table = table.rename(columns=roles.spellings)
    refuse_empty([name for name in roles.used if len(table) and table[name].isna().all()], roles)
    for name, may_be_factor in roles.checked.items():
        if is_text(table[name]):
            refuse_doubtful_text(name, table[name].dropna().unique().tolist(), may_be_factor)
    data = (table, roles.response) if roles.formula is None else (roles.formula, table)
    return data, options | roles.options | ({"folds": roles.folds} if roles.folds else {})


def _chunk_rows(given: dict[str, Any]) -> int | None:
    """How many rows to read at a time; None for the whole file."""
    needs = [flag(keyword) for keyword in ("cv", "validation") if keyword in given]
    if str(given.get("choose")).lower() == "press":
        needs.append("--choose press")
    if given.get("plot_kind") == "residuals":
        needs.append("--plot-kind residuals")
    if "chunk_rows" in given:
        if needs:
            raise InputError(f"{needs[0]} needs all the rows, so it cannot go with --chunk-rows")
        return whole_number("--chunk-rows", given["chunk_rows"], 1)
    size = measure(given["file"])
    if size is None or size.bytes <= _LARGEST_READ_WHOLE:
        return None
    fits = size.bytes * _MEMORY_A_BYTE <= available_bytes()
    if needs and not fits:
        raise InputError(
            f"{needs[0]} needs all the rows, and the file's {describe_bytes(size.bytes)} are too"
            " many to read whole; use a sample of it"
        )
    # A transform, such as a spline, may need to see all the rows.
    if fits and (needs or "(" in given.get("formula", "")):
        return None
    return max(_BYTES_A_CHUNK * size.rows // size.bytes, 1)


def _example(typed: str) -> "pd.DataFrame":
    name = _ALIASES.get(typed.lower(), typed.lower())
    if name not in EXAMPLES:
        raise InputError(f"there is no example {typed!r}; {suggestion(typed, list(EXAMPLES))}")
    X, y = EXAMPLES[name]()
    return X.assign(y=y)
