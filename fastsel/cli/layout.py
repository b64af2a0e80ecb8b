"""Where the table lies in a delimited file: its separator, its header and its rows."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from fastsel.cli.cells import is_figure, is_missing
from fastsel.cli.options import flag
from fastsel.errors import InputError, listing, warn, whole_number
from fastsel.names import refuse_repeats

_SEPARATORS = "\t;|,"  # the comma loses a tie, since it also stands in numbers and names
_NO_NAME = re.compile(r"(Unnamed: \d+)?")  # pandas gives an index this name when it reads it back
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)

Item = TypeVar("Item")
Line = tuple[int, str]  # with its number, counting from 1


class Record(NamedTuple):
    line: int  # where it starts, counting from 1
    cells: list[str]
    text: str

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


class Layout(NamedTuple):
    names: dict[int, str]  # by position; a column with no name is not data
    rows: Iterator[str]  # checked as they are read


@dataclass
class Margins:
    """What the user says lies around the data."""

    skip_rows: int
    label_rows: int
    skip_footer: int
    row_names: bool
    length: int = 0  # of the whole, once it has been read

    def trim(self, lines: Iterable[Item]) -> Iterator[tuple[int, Item]]:
        """Those between, with the file's own numbers."""
        for option in ("skip_rows", "label_rows", "skip_footer"):
            whole_number(flag(option), getattr(self, option), 0)
        held: deque[tuple[int, Item]] = deque()
        for line in islice(enumerate(lines, 1), self.skip_rows, None):
            held.append(line)
            self.length = line[0]
            if len(held) > self.skip_footer:
                yield held.popleft()


def records(lines: Iterable[Line], sep: str) -> Iterator[Record]:
    """The records that are not empty. It reads no line beyond the one that it yields."""
    held: list[Line] = []

    def texts() -> Iterator[str]:
        for line in lines:
            held.append(line)
            yield line[1]

    try:
        for cells in csv.reader(texts(), delimiter=sep, skipinitialspace=True):
            if any(map(str.strip, cells)):
                yield Record(held[0][0], cells, "".join([text for _, text in held]))
            held.clear()
    except csv.Error as error:
        raise InputError(
            f"line {held[0][0]} is not CSV, or leaves a quote open: {error}"
        ) from error


def find_separator(lines: list[Line]) -> str:
    """The one that splits most records into the same number of cells."""

    def agreement(sep: str) -> int:
        widths = Counter(len(record.cells) for record in records(lines, sep))
        return max((count for width, count in widths.items() if width > 1), default=0)

    return max(_SEPARATORS, key=agreement)


def find_layout(
    lines: Iterator[Line], sep: str, margins: Margins, missing: Sequence[str], unit: str = "line"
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

    def fitted(record: Record) -> str:
        row = record.cells
        stray = any(map(str.strip, [*row[width:], *(row[at] for at in gaps if at < len(row))]))
        if len(row) < width or stray:
            raise InputError(_misfit(record, header, len(names), unit))
        return record.text

    def rows(first: list[str]) -> Iterator[str]:
        yield from first
        last = body[-1].line, body[-1].text
        marks = -1 if gaps or sep == " " else width - 1
        for number, text in lines:
            # Most lines of a long file can be seen to fit without being split.
            if text.count(sep) == marks and '"' not in text and text[0].strip().strip(sep):
                last = number, text
            elif record := next(records(chain([(number, text)], lines), sep), None):
                last = record.line, fitted(record)
            else:
                continue
            yield last[1]
        if _TOTAL.fullmatch(next(records([last], sep)).filled[0]):
            raise InputError(
                f"{unit} {last[0]} holds totals, not data; leave it out with"
                f" --skip-footer {margins.length - last[0] + 1}"
            )

    first = list(map(fitted, body))
    _refuse_labels_as_data(body[0], body[-1], missing, unit)
    if labels and not margins.row_names:
        warn(UserWarning("the first column has no name, so it is taken as row labels and left out"))
    return Layout(names, rows(first))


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
