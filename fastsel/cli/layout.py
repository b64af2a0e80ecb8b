"""Where the table lies in a delimited file: its separator, its header and its rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from fastsel.cli.cells import is_figure, is_missing
from fastsel.cli.options import flag
from fastsel.errors import InputError, listing, warn, whole_number
from fastsel.names import refuse_repeats

_SEPARATORS = "\t;|,"  # the comma loses a tie, since it also stands in numbers and names
_LINES_TO_JUDGE_BY = 100
_NO_NAME = re.compile(r"(Unnamed: \d+)?")  # pandas gives an index this name when it reads it back
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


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


class Margins(NamedTuple):
    """What the user says lies around the data."""

    skip_rows: int
    label_rows: int
    skip_footer: int
    row_names: bool

    def trim(self, lines: list[Any]) -> list[Any]:
        """Those above are blanked, not removed, so that messages give the file's own numbers."""
        for option in ("skip_rows", "label_rows", "skip_footer"):
            whole_number(flag(option), getattr(self, option), 0)
        kept = lines[: max(len(lines) - self.skip_footer, 0)]
        return [""] * min(self.skip_rows, len(kept)) + kept[self.skip_rows :]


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


def find_layout(
    lines: list[str], sep: str, margins: Margins, missing: Sequence[str], unit: str = "line"
) -> Layout:
    remaining = records(lines, sep)
    # A regression needs two columns, so anything narrower above the header is a title.
    header = next((record for record in remaining if len(record.filled) > 1), None)
    if header is None:
        raise InputError(
            f"no {unit} has two columns" + "; name the separator with --sep" * (unit == "line")
        )
    body = list(islice(remaining, margins.label_rows, margins.label_rows + 2))
    if not body:
        raise InputError(f"there are no rows below the header on {unit} {header.line}")

    cells = [" ".join(cell.split()) for cell in header.cells]
    if margins.row_names:  # R's write.table leaves out the header's first cell
        cells = ["", *cells[len(cells) >= len(body[0].cells) :]]
    names = {at: name for at, name in enumerate(cells) if not _NO_NAME.fullmatch(name)}
    refuse_repeats(f"{unit} {header.line}: more than one column is named", list(names.values()))
    if not names:
        raise InputError(f"{unit} {header.line} names no columns; skip it with --skip-rows")
    labels = [at for at, cell in enumerate(body[0].cells[: min(names)]) if cell.strip()]
    width = max(names) + 1
    gaps = [at for at in range(width) if at not in names and at not in labels]

    rows = []
    for last in chain(body, remaining):
        row = last.cells
        stray = any(map(str.strip, [*row[width:], *(row[at] for at in gaps if at < len(row))]))
        if len(row) < width or stray:
            raise InputError(_misfit(last, header, len(names), unit))
        rows.append(last.text)
    _refuse_labels_as_data(body[0], body[-1], missing, unit)
    if _TOTAL.fullmatch(last.filled[0]):
        raise InputError(
            f"{unit} {last.line} holds totals, not data; leave it out with"
            f" --skip-footer {len(lines) - last.line + 1 + margins.skip_footer}"
        )
    if labels and not margins.row_names:
        warn(UserWarning("the first column has no name, so it is taken as row labels and left out"))
    return Layout(names, rows)


def _refuse_labels_as_data(
    first: Record, second: Record, missing: Sequence[str], unit: str
) -> None:
    above_numbers = [a for a, b in zip(first.cells, second.cells, strict=False) if is_figure(b)]
    words = [cell for cell in above_numbers if not is_missing(cell, missing)]
    if words and not any(map(is_figure, first.cells)) and len(above_numbers) > 1:
        raise InputError(
            f"{unit} {first.line} has {listing(words, 3)} and no numbers; give --label-rows 1 if it"
            f" holds units, --skip-rows {first.line - 1} if it is the header, or --na-values"
        )


def _misfit(record: Record, header: Record, named: int, unit: str) -> str:
    count = len(record.cells if unit == "line" else record.filled)
    return (
        f"{unit} {record.line} has {count} cells, but the header on {unit} {header.line}"
        f" names {named}; correct the file, or give --skip-rows for a title, --skip-footer for"
        " notes, or --row-names for row labels" + ", or --sep" * (unit == "line")
    )
