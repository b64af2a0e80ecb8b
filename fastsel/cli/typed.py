"""Read files whose columns have types of their own: Parquet, Feather, SAS, Stata and SPSS."""

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastsel.cli.cells import find_decimal_mark, interpret, is_text
from fastsel.errors import InputError, listing, warn
from fastsel.extras import require
from fastsel.names import refuse_repeats

if TYPE_CHECKING:
    import pandas as pd


def read_parquet(
    file: str,
    *,
    decimal: str | None = None,
    thousands: str | None = None,
    na_values: Sequence[str] = (),
    chunk_rows: int | None = None,
    as_text: Container[str] = (),
) -> "Iterator[pd.DataFrame]":
    with _arrow_errors(file, "Parquet"):
        parquet = require("pyarrow.parquet", "reading a Parquet file")
        # Unbuffered, it would hold a whole row group, which may be the whole file.
        with parquet.ParquetFile(file, buffer_size=1 << 18, pre_buffer=False) as opened:
            is_whole = chunk_rows is None or not opened.metadata.num_rows
            for batch in [opened.read()] if is_whole else opened.iter_batches(chunk_rows):
                yield _tidied(batch.to_pandas(), decimal, thousands, na_values, as_text)


def read_feather(
    file: str,
    *,
    decimal: str | None = None,
    thousands: str | None = None,
    na_values: Sequence[str] = (),
) -> "Iterator[pd.DataFrame]":
    import pandas as pd

    with _arrow_errors(file, "Feather"):
        yield _tidied(pd.read_feather(file), decimal, thousands, na_values)


@contextmanager
def _arrow_errors(file: str, kind: str) -> Iterator[None]:
    arrow = require("pyarrow", f"reading a {kind} file")
    try:
        yield
    except arrow.ArrowException as error:
        raise InputError(f"cannot read {file!r} as {kind}: {error}") from error


def read_statistical(
    file: str,
    *,
    decimal: str | None = None,
    thousands: str | None = None,
    na_values: Sequence[str] = (),
    encoding: str | None = None,
    value_labels: bool = True,
) -> "Iterator[pd.DataFrame]":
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
    yield table


def _tidied(
    table: "pd.DataFrame",
    decimal: str | None,
    thousands: str | None,
    missing: Sequence[str],
    as_text: Container[str] = (),
) -> "pd.DataFrame":
    """Names and text as they would be read from a CSV file."""
    import pandas as pd

    names = [" ".join(str(name).split()) for name in table.columns]
    refuse_repeats("more than one column is named", names)
    codes = pd.to_numeric(pd.Series(missing, dtype=object), errors="coerce").dropna()
    columns = {}
    for name, (_, column) in zip(names, table.reset_index(drop=True).items(), strict=True):
        is_number = column.dtype.kind in "iuf"
        if missing and (is_number or is_text(column) or column.dtype == "category"):
            column = column.mask(column.isin(codes if is_number else missing))
        if is_text(column):
            mark = decimal or find_decimal_mark(column.dropna().unique(), thousands, False)
            column = interpret(column, mark, thousands, name in as_text)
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
