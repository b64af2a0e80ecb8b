"""Read a file of any supported kind into a table."""

from collections.abc import Callable
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastsel.cli.delimited import read_delimited
from fastsel.cli.naming import split_list
from fastsel.cli.options import flag
from fastsel.cli.typed import read_arrow, read_statistical
from fastsel.cli.workbook import read_workbook
from fastsel.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# By extension. Any other file is delimited text.
_READERS: "dict[str, Callable[..., pd.DataFrame]]" = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], read_workbook),
    **dict.fromkeys([".parquet", ".pq", ".feather", ".arrow"], read_arrow),
    **dict.fromkeys([".sas7bdat", ".xpt", ".dta", ".sav"], read_statistical),
}


def read_table(file: str, **options: Any) -> "pd.DataFrame":
    """Numeric columns as numbers and the rest as text. The file "-" is standard input."""
    reader = _READERS.get(Path(file).suffix.lower(), read_delimited)
    if unusable := [option for option in options if option not in signature(reader).parameters]:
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
        return reader(file, **options | {"na_values": marks})
    except OSError as error:
        raise InputError(f"cannot read {file!r}: {error.strerror or error}") from error
