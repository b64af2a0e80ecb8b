"""Read a CSV or TSV file."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastsel.cli.cells import find_decimal_mark, interpret
from fastsel.cli.layout import Layout, Margins, find_layout, find_separator, records
from fastsel.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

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
) -> "pd.DataFrame":
    margins = Margins(skip_rows, label_rows, skip_footer, row_names)
    lines = margins.trim(_read_lines(file, encoding))
    sep = sep or find_separator(lines)
    layout = find_layout(lines, sep, margins, na_values)
    sample = records(layout.rows[:_ROWS_FOR_DECIMAL_MARK], sep)
    cells = (record.cells[at] for record in sample for at in layout.names)
    # Semicolons are the separator of places that write a thousand as 1.000.
    decimal = decimal or find_decimal_mark(cells, thousands, may_be_european=sep == ";")
    return parse(layout, sep, decimal, thousands, na_values)


def _read_lines(file: str, encoding: str) -> list[str]:
    raw = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    try:
        text = raw.decode(encoding)
    except LookupError as error:
        raise InputError(f"--encoding: there is no text encoding {encoding!r}") from error
    except UnicodeError as error:
        raise InputError(
            f"{file!r} is not {encoding} text; save it as CSV, or name its"
            " encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from error
    if not text.strip():
        raise InputError(f"{file!r} is empty")
    return io.StringIO(text.removeprefix("\ufeff"), newline=None).readlines()


def parse(
    layout: Layout, sep: str, decimal: str, thousands: str | None, missing: Sequence[str]
) -> "pd.DataFrame":
    import pandas as pd

    # pandas 3.1 always rounds correctly, and deprecates the option that asks for it.
    is_exact = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
    exact: dict[str, Any] = {} if is_exact else {"float_precision": "round_trip"}
    try:
        table: pd.DataFrame = pd.read_csv(
            io.StringIO("".join(layout.rows)),
            sep=sep,
            decimal=decimal,
            header=None,
            usecols=list(layout.names),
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
            name: column if column.dtype.kind in "biuf" else interpret(column, decimal, thousands)
            for name, (_, column) in zip(layout.names.values(), table.items(), strict=True)
        }
    )
