"""Read a CSV or TSV file."""

import io
import sys
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from fastsel.cli.cells import find_decimal_mark, interpret
from fastsel.cli.layout import Item, Margins, find_layout, find_separator, records
from fastsel.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_LINES_FOR_SEPARATOR = 100
_ROWS_FOR_DECIMAL_MARK = 1000  # a later number in another form is refused, not misread


def read_delimited(
    file: str,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    na_values: Sequence[str] = (),
    skip_rows: int = 0,
    label_rows: int = 0,
    skip_footer: int = 0,
    row_names: bool = False,
    encoding: str = "utf-8",
    chunk_rows: int | None = None,
    as_text: Container[str] = (),
) -> "Iterator[pd.DataFrame]":
    margins = Margins(skip_rows, label_rows, skip_footer, row_names)
    start, lines = _peek(margins.trim(_read_lines(file, encoding)), _LINES_FOR_SEPARATOR)
    sep = sep or find_separator(start)
    names, rows = find_layout(lines, sep, margins, na_values)
    sample, rows = _peek(rows, _ROWS_FOR_DECIMAL_MARK)
    cells = (record.cells[at] for record in records(enumerate(sample), sep) for at in names)
    # Semicolons are the separator of places that write a thousand as 1.000.
    decimal = decimal or find_decimal_mark(cells, thousands, may_be_european=sep == ";")
    for first in rows:
        chunk = islice(chain([first], rows), chunk_rows)
        yield parse(chunk, names, sep, decimal, thousands, na_values, as_text)


def _peek(items: Iterator[Item], count: int) -> tuple[list[Item], Iterator[Item]]:
    start = list(islice(items, count))
    return start, chain(start, items)


def _read_lines(file: str, encoding: str) -> Iterator[str]:
    try:
        with (
            open(file, "rb") if file != "-" else sys.stdin.buffer as raw,
            io.TextIOWrapper(raw, encoding) as text,
        ):
            start = [text.readline().removeprefix("\ufeff")]
            while not start[-1].strip():
                if not (line := text.readline()):
                    raise InputError(f"{file!r} is empty")
                start.append(line)
            yield from chain(start, text)
    except LookupError as error:
        raise InputError(f"--encoding: there is no text encoding {encoding!r}") from error
    except UnicodeError as error:
        raise InputError(
            f"{file!r} is not {encoding} text; save it as CSV, or name its"
            " encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from error


def parse(
    rows: Iterable[str],
    names: dict[int, str],
    sep: str,
    decimal: str,
    thousands: str | None,
    missing: Sequence[str],
    as_text: Container[str] = (),
) -> "pd.DataFrame":
    import pandas as pd

    # pandas 3.1 always rounds correctly, and deprecates the option that asks for it.
    is_exact = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
    exact: dict[str, Any] = {} if is_exact else {"float_precision": "round_trip"}
    content = io.BytesIO()
    content.writelines(map(str.encode, rows))
    content.seek(0)
    try:
        table: pd.DataFrame = pd.read_csv(
            content,
            sep=sep,
            decimal=decimal,
            header=None,
            usecols=list(names),
            dtype={at: str for at, name in names.items() if name in as_text},
            skipinitialspace=True,
            keep_default_na=False,
            na_values=["", *missing],
            low_memory=False,  # one type for a whole column
            **exact,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"the file is not CSV, or leaves a quote open: {error}".strip()) from error
    return pd.DataFrame(
        {
            name: column
            if column.dtype.kind in "biuf"
            else interpret(column, decimal, thousands, name in as_text)
            for name, (_, column) in zip(names.values(), table.items(), strict=True)
        },
        copy=False,
    )
