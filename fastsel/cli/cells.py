"""What the cells of a file mean: numbers, missing values or levels."""

import math
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

from fastsel.cli.figures import CURRENCIES, read_figures
from fastsel.cli.naming import fold
from fastsel.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd

_SHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
_ALWAYS_MISSING = {"", ".", "<na>", *_SHEET_ERRORS}
_MISSING_OR_LEVEL = {"na", "n/a", "nan", "null"}  # NA is also North America
_MISSING_AMONG_NUMBERS = _ALWAYS_MISSING | _MISSING_OR_LEVEL | {"none"}

_PUNCTUATED_NUMBER = re.compile(r"[-+−]?[\d.,'’\s]*\d([eE][-+]?\d+)?")
_DRESSED_NUMBER = re.compile(r"[-(]?[$€£¥]? ?-?[\d.,]*\d ?[$€£¥%]?[-)]?")
_QUANTITY = re.compile(r"[-+]?[\d.,]+ ?(\D+)")
_FRACTION = re.compile(r"[-+−]?[\d.,'’\s]*([.,])\d+([eE][-+]?\d+)?")
_PERHAPS_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}([.,]\d{3})+")


def find_decimal_mark(cells: Iterable[str], thousands: str | None, may_be_european: bool) -> str:
    """The mark that these cells prove. 1,234 and 1.234 prove nothing."""
    if thousands in (".", ","):
        return "," if thousands == "." else "."
    bare = (cell.strip(f"{CURRENCIES}%() \t\xa0") for cell in cells)
    fractions = [match for cell in bare if (match := _FRACTION.fullmatch(cell))]
    doubtful = dict.fromkeys(m[0] for m in fractions if _PERHAPS_THOUSANDS.fullmatch(m[0]))
    proofs = [m[1] for m in fractions if m[0] not in doubtful and m[0].count(m[1]) == 1]
    if proofs:
        return max(".,", key=proofs.count)
    if doubtful and may_be_european:
        raise InputError(
            f"{next(iter(doubtful))!r} may have a decimal mark or a thousands mark;"
            " say which with --decimal or --thousands"
        )
    return "."


def is_figure(cell: str) -> bool:
    """Whether it is a number, with any marks."""
    return bool(_PUNCTUATED_NUMBER.fullmatch(cell.strip()))


def is_missing(cell: str, marks: Iterable[str]) -> bool:
    """Whether it stands for a missing number."""
    return cell.strip().lower() in _MISSING_AMONG_NUMBERS or cell.strip() in marks


def is_text(column: "pd.Series[Any]") -> bool:
    from pandas.api.types import infer_dtype

    return infer_dtype(column) == "string"


def interpret(
    column: "pd.Series[Any]", decimal: str, thousands: str | None, as_text: bool
) -> "pd.Series[Any]":
    """A column that pandas left as text: numbers if every value is one, or else trimmed text."""
    texts = {value: normalize("NFC", str(value)).strip() for value in column.dropna().unique()}
    present = {v: text for v, text in texts.items() if text.lower() not in _MISSING_AMONG_NUMBERS}
    numbers = None if as_text else read_figures(present.values(), decimal, thousands)
    if numbers is not None:
        return column.map(dict(zip(present, numbers, strict=True))).astype(float)
    return column.map(
        {v: math.nan if text.lower() in _ALWAYS_MISSING else text for v, text in texts.items()}
    )


def refuse_doubtful_text(name: str, texts: list[str], may_be_factor: bool) -> None:
    """Refuse a column's texts if they may be numbers, or levels that are not what they seem."""
    if fault := _fault_as_numbers(texts) or (may_be_factor and _fault_as_levels(texts)):
        otherwise = ", or use it as a factor with --categorical" if may_be_factor else ""
        raise InputError(f"column {name!r} holds {fault}{otherwise}")


def _fault_as_numbers(texts: list[str]) -> str | None:
    present = [text for text in texts if text.lower() not in _MISSING_AMONG_NUMBERS]
    words = [text for text in present if not _PUNCTUATED_NUMBER.fullmatch(text)]
    if not words:
        example = max(present, key=lambda text: (len(set(text) - set("0123456789+-")), len(text)))
        return f"numbers written like {example!r}; name the marks with --decimal or --thousands"
    if all(_DRESSED_NUMBER.fullmatch(normalize("NFKC", word)) for word in words):
        return f"numbers written like {words[0]!r}; save them as plain numbers"
    if len(words) < len(present):
        return f"numbers, but also {listing(words, 3)}; correct it, or give --na-values"
    units = {match and match[1] for match in map(_QUANTITY.fullmatch, words)}
    if len(units) == 1 and None not in units:
        return f"numbers with a unit, such as {words[0]!r}; remove the unit"
    return None


def _fault_as_levels(texts: list[str]) -> str | None:
    spellings: dict[str, str] = {}
    for text in texts:
        if text.lower() in _MISSING_OR_LEVEL:
            return f"{text!r} among its levels; give --na-values {text} if that means missing"
        if (other := spellings.setdefault(_letters(text), text)) != text:
            return f"both {other!r} and {text!r}; spell them alike if they are one level"
    return None


def _letters(text: str) -> str:
    """Without case, spacing, invisible characters or a final full stop."""
    return "".join(filter(str.isprintable, fold(text))).replace(" ", "").rstrip(".")
