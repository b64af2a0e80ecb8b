"""Where the table lies in a delimited file: its separator, its header and its rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from fastsel.errors import InputError, warn
from fastsel.names import refuse_repeats

_SEPARATORS = "\t;|,"  # the comma loses a tie, since it also stands in numbers and names
_LINES_TO_JUDGE_BY = 100
_NO_NAME = re.compile(r"(Unnamed: \d+)?")  # pandas gives an index this name when it reads it back
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


class Record(NamedTuple):
    line: int  # where it starts, counting from 1
    cells: list[str]
    text: str

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


class Layout(NamedTuple):
    names: dict[int, str]  # by position; a column with no name is not data
    rows: list[str]


def records(lines: list[str], sep: str) -> Iterator[Record]:
    """The records that are not empty."""
    reader, start = csv.reader(lines, delimiter=sep, skipinitialspace=True), 0
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Record(start + 1, cells, "".join(lines[start : reader.line_num]))
            start = reader.line_num
    except csv.Error as error:
        raise InputError(f"line {start + 1} is not CSV, or leaves a quote open: {error}") from error


def find_separator(lines: list[str]) -> str:
    """The one that splits most records into the same number of cells."""

    def agreement(sep: str) -> int:
        sample = records(lines[:_LINES_TO_JUDGE_BY], sep)
        widths = Counter(len(record.cells) for record in sample)
        return max((count for width, count in widths.items() if width > 1), default=0)

    return max(_SEPARATORS, key=agreement)


def find_layout(lines: list[str], sep: str, row_names: bool) -> Layout:
    remaining = records(lines, sep)
    # A regression needs two columns, so anything narrower above the header is a title.
    header = next((record for record in remaining if len(record.filled) > 1), None)
    if header is None:
        raise InputError("no line has two columns; name the separator with --sep")
    last = next(remaining, None)
    if last is None:
        raise InputError(f"there are no rows below the header on line {header.line}")

    cells = [" ".join(cell.split()) for cell in header.cells]
    if row_names:  # R's write.table leaves out the header's first cell
        cells = ["", *cells[len(cells) >= len(last.cells) :]]
    names = {at: name for at, name in enumerate(cells) if not _NO_NAME.fullmatch(name)}
    refuse_repeats(f"line {header.line}: more than one column is named", list(names.values()))
    if not names:
        raise InputError(f"line {header.line} names no columns; skip it with --skip-rows")
    labels = [at for at, cell in enumerate(last.cells[: min(names)]) if cell.strip()]
    width = max(names) + 1
    gaps = [at for at in range(width) if at not in names and at not in labels]

    def checked(record: Record) -> str:
        row = record.cells
        if len(row) < width or any(map(str.strip, [*row[width:], *(row[at] for at in gaps)])):
            raise InputError(_misfit(record, header, len(names)))
        return record.text

    rows = [checked(last)]
    for last in remaining:
        rows.append(checked(last))
    if _TOTAL.fullmatch(last.filled[0]):
        raise InputError(
            f"line {last.line} holds totals, not data; leave it out with"
            f" --skip-footer {len(lines) - last.line + 1}"
        )
    if labels and not row_names:
        warn(UserWarning("the first column has no name, so it is taken as row labels and left out"))
    return Layout(names, rows)


def _misfit(record: Record, header: Record, named: int) -> str:
    return (
        f"line {record.line} has {len(record.cells)} cells, but the header on line {header.line}"
        f" names {named}; correct the file, or give --skip-rows for a title, --skip-footer for"
        " notes, --row-names for row labels, or --sep"
    )
