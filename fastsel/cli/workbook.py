"""Read a sheet of a workbook. It is a grid of cells, to be read by the rules of a CSV file."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from typing import TYPE_CHECKING, Any

from fastsel.cli.cells import find_decimal_mark
from fastsel.cli.delimited import parse
from fastsel.cli.layout import Margins, find_layout
from fastsel.cli.naming import TypedNames
from fastsel.errors import InputError, listing
from fastsel.extras import require

if TYPE_CHECKING:
    import pandas as pd

Grid = list[list[Any]]
_FIGURE = re.compile(r"\W*\d[\d\s.,eE+-]*\W*")


def read_workbook(
    file: str,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    na_values: Sequence[str] = (),
    skip_rows: int = 0,
    label_rows: int = 0,
    skip_footer: int = 0,
    row_names: bool = False,
) -> "Iterator[pd.DataFrame]":
    margins = Margins(skip_rows, label_rows, skip_footer, row_names)
    rows = list(margins.trim(_choose_sheet(_read_sheets(file), sheet)))
    texts = (cell for _, row in rows for cell in row if isinstance(cell, str))
    decimal = decimal or find_decimal_mark(texts, thousands, may_be_european=True)
    lines = ((at, ",".join(_quoted(cell, decimal) for cell in row) + "\n") for at, row in rows)
    names, body = find_layout(lines, ",", margins, na_values, unit="row")
    yield parse(body, names, ",", decimal, thousands, na_values)


def _read_sheets(file: str) -> dict[str, Grid]:
    import pandas as pd

    calamine = require("python_calamine", "reading a workbook")
    try:
        sheets = pd.read_excel(
            file, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except calamine.CalamineError as error:
        raise InputError(f"cannot read {file!r} as a workbook: {error}") from error
    return {name: sheet.to_numpy().tolist() for name, sheet in sheets.items()}


def _choose_sheet(sheets: dict[str, Grid], wanted: str | None) -> Grid:
    if wanted is not None:
        return sheets[TypedNames("sheet", sheets).one("sheet", wanted)]
    tables = [name for name, grid in sheets.items() if _holds_data(grid)]
    if len(tables) > 1:
        raise InputError(f"the sheets {listing(tables)} all hold data; choose one with --sheet")
    return sheets[tables[0]] if tables else max(sheets.values(), key=len)


def _holds_data(grid: Grid) -> bool:
    """Notes and codebooks have few rows with a number beside another cell."""
    rows = ([str(cell) for cell in row if cell != ""] for row in grid[:100])
    return sum(len(row) > 1 and any(map(_FIGURE.fullmatch, row)) for row in rows) > 2


def _quoted(cell: Any, decimal: str) -> str:
    """Numbers take the decimal mark of the cells that hold numbers as text."""
    if isinstance(cell, float):
        cell = repr(cell).replace(".", decimal)
    elif isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    return '"' + str(cell).replace('"', '""') + '"'
