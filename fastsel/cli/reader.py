"""Read a file of any supported kind into a table."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fastsel.cli.delimited import read_delimited
from fastsel.cli.naming import split_list
from fastsel.cli.options import FILE, flag
from fastsel.cli.typed import read_feather, read_parquet, read_statistical
from fastsel.cli.workbook import read_workbook
from fastsel.errors import InputError
from fastsel.extras import require

if TYPE_CHECKING:
    import pandas as pd

# By extension. Any other file is delimited text.
_READERS: "dict[str, Callable[..., Iterable[pd.DataFrame]]]" = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], read_workbook),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".feather", ".arrow"], read_feather),
    **dict.fromkeys([".sas7bdat", ".xpt", ".dta", ".sav"], read_statistical),
}
_BYTES_TO_JUDGE_BY = 1 << 18


class Size(NamedTuple):
    rows: int
    bytes: int  # of its text, or of its values as numbers


def measure(file: str) -> Size | None:
    """Roughly, for a file that can be read in chunks. A fault is left for the reader to report."""
    path, reader = Path(file), _READERS.get(Path(file).suffix.lower())
    with suppress(OSError, ValueError):
        if reader is read_parquet:
            about = require("pyarrow.parquet", "reading a Parquet file").read_metadata(file)
            return Size(about.num_rows, 8 * about.num_rows * about.num_columns)
        if reader is None and path.is_file():
            with path.open("rb") as opened:
                start, size = opened.read(_BYTES_TO_JUDGE_BY), path.stat().st_size
            return Size(size * len(start.splitlines()) // max(len(start), 1), size)
    return None


def read_chunks(file: str, **options: Any) -> "Iterator[pd.DataFrame]":
    """Numeric columns as numbers and the rest as text. The file "-" is standard input.

    There is one chunk, unless `chunk_rows` is given. Then `as_text` holds the names of columns
    that stay text whatever a chunk shows of them.
    """
    reader = _READERS.get(Path(file).suffix.lower(), read_delimited)
    if unusable := [
        option
        for option in FILE
        if option in options and option not in signature(reader).parameters
    ]:
        raise InputError(f"{flag(unusable[0])} does not apply to a file such as {file!r}")
    for option in ("sep", "thousands"):
        mark = options.get(option, ",")
        if len(mark) != 1 or mark in '"\r\n' or mark.isalnum():
            raise InputError(
                f"{flag(option)} must be one punctuation mark, tab or space, not {mark!r}"
            )
    if options.get("decimal", "") == options.get("thousands"):
        raise InputError("--decimal and --thousands must differ")
    marks = [mark for text in options.get("na_values", ()) for mark in split_list(text)]
    try:
        if file != "-":
            with open(file, "rb") as opened:
                if opened.seekable() and not opened.read(1):
                    raise InputError(f"{file!r} is empty")
        yield from reader(file, **options | {"na_values": marks})
    except OSError as error:
        raise InputError(f"cannot read {file!r}: {error.strerror or error}") from error
