"""Read files whose columns have types of their own: Parquet, Feather, SAS, Stata and SPSS."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastsel.cli.cells import find_decimal_mark, interpret, is_text
from fastsel.errors import InputError, listing, warn
from fastsel.extras import require
from fastsel.names import refuse_repeats

if TYPE_CHECKING:
    import pandas as pd


def read_arrow(
    file: str,
    *,
    decimal: str | None = None,
    thousands: str | None = None,
    na_values: Sequence[str] = (),
) -> "pd.DataFrame":
    import pandas as pd

    kind = "Parquet" if Path(file).suffix.lower() in (".parquet", ".pq") else "Feather"
    arrow = require("pyarrow", f"reading a {kind} file")
    try:
        table = pd.read_parquet(file) if kind == "Parquet" else pd.read_feather(file)
    except arrow.ArrowException as error:
        raise InputError(f"cannot read {file!r} as {kind}: {error}") from error
    return _tidied(table.reset_index(drop=True), decimal, thousands, na_values)


def read_statistical(
    file: str,
    *,
    decimal: str | None = None,
    thousands: str | None = None,
    na_values: Sequence[str] = (),
    encoding: str | None = None,
    value_labels: bool = True,
) -> "pd.DataFrame":
    """Through pyreadstat, since pandas misreads the zeros of a SAS transport file."""
    readstat, suffix = require("pyreadstat", f"reading {file!r}"), Path(file).suffix.lower()
    read = getattr(readstat, "read_xport" if suffix == ".xpt" else f"read_{suffix[1:]}")
    try:
        table, about = read(file, encoding=encoding)
    except (readstat.ReadstatError, readstat.PyreadstatError) as error:
        raise InputError(f"cannot read {file!r} as a {suffix} file: {error}") from error
    except UnicodeError as error:
        raise InputError(f"name the encoding of {file!r}, as in --encoding cp1252") from error
    table = _tidied(table, decimal, thousands, na_values)
    if value_labels:
        _apply_labels(table, about.variable_value_labels, na_values)
    return table


def _tidied(
    table: "pd.DataFrame", decimal: str | None, thousands: str | None, missing: Sequence[str]
) -> "pd.DataFrame":
    """Names and text as they would be read from a CSV file."""
    import pandas as pd

    names = [" ".join(str(name).split()) for name in table.columns]
    refuse_repeats("more than one column is named", names)
    codes = pd.to_numeric(pd.Series(missing, dtype=object), errors="coerce").dropna()
    columns = {}
    for name, (_, column) in zip(names, table.items(), strict=True):
        is_number = column.dtype.kind in "iuf"
        if missing and (is_number or is_text(column) or column.dtype == "category"):
            column = column.mask(column.isin(codes if is_number else missing))
        if is_text(column):
            mark = decimal or find_decimal_mark(column.dropna().unique(), thousands, False)
            column = interpret(column, mark, thousands)
        columns[name] = column
    return pd.DataFrame(columns, copy=False)


def _apply_labels(
    table: "pd.DataFrame", labels: dict[str, dict[Any, str]], missing: Sequence[str]
) -> None:
    """A column with a label for every value is a factor; one with fewer stays numeric."""
    import pandas as pd

    factors = []
    for name in (name for name in labels if table[name].dtype.kind in "iuf"):
        meaning = labels[name]
        column = table[name].mask(table[name].map(meaning).isin(missing))
        present = sorted(column.dropna().unique().tolist())
        labelled = [value for value in present if value in meaning]
        table[name] = column
        if labelled == present:
            order = list(dict.fromkeys(meaning[value] for value in present))
            table[name] = pd.Categorical(column.map(meaning), order)
            factors.append(name)
        elif labelled:
            value = labelled[-1]
            warn(
                UserWarning(
                    f"{name!r} is read as numbers, though {value:g} is labelled"
                    f" {meaning[value]!r}; if that means missing, give the label in --na-values"
                )
            )
    if factors:
        hint = "for their numeric codes, give --no-value-labels"
        warn(UserWarning(f"read as factors, by their value labels: {listing(factors)}; {hint}"))
