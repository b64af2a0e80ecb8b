"""Read a CSV or TSV file into a table."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastsel.cli.cells import find_decimal_mark, interpret
from fastsel.cli.layout import Layout, find_layout, find_separator, records
from fastsel.cli.naming import split_list
from fastsel.errors import InputError, whole_number

if TYPE_CHECKING:
    import pandas as pd

_ROWS_FOR_DECIMAL_MARK = 1000  # a later number in another form is refused, not misread


def read_table(
    file: str,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    na_values: Sequence[str] = (),
    skip_rows: int = 0,
    skip_footer: int = 0,
    row_names: bool = False,
    encoding: str = "utf-8",
) -> "pd.DataFrame":
    """Numeric columns as numbers and the rest as text. The file "-" is standard input."""
    for option, mark in (("--sep", sep), ("--thousands", thousands)):
        if mark is not None and (len(mark) != 1 or mark in '"\r\n' or mark.isalnum()):
            raise InputError(f"{option} must be one punctuation mark, tab or space, not {mark!r}")
    if decimal is not None and decimal == thousands:
        raise InputError("--decimal and --thousands must differ")
    lines = _read_lines(file, encoding)
    del lines[max(len(lines) - whole_number("--skip-footer", skip_footer, 0), 0) :]
    # Blanked, not removed, so that messages give the file's own line numbers.
    lines[:skip_rows] = [""] * min(whole_number("--skip-rows", skip_rows, 0), len(lines))

    sep = sep or find_separator(lines)
    layout = find_layout(lines, sep, row_names)
    sample = records(layout.rows[:_ROWS_FOR_DECIMAL_MARK], sep)
    cells = (record.cells[at] for record in sample for at in layout.names)
    decimal = decimal or find_decimal_mark(cells, sep, thousands)
    missing = [mark for text in na_values for mark in split_list(text)]
    return _parse(layout, sep, decimal, thousands, missing)


def _read_lines(file: str, encoding: str) -> list[str]:
    try:
        text = (sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()).decode(
            encoding
        )
    except OSError as error:
        raise InputError(f"cannot read {file!r}: {error.strerror}") from error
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


def _parse(
    layout: Layout, sep: str, decimal: str, thousands: str | None, missing: list[str]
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
