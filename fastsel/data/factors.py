"""Columns that are not plain numbers: which are factors, and which are mistakes."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from fastsel.data.foreign import is_coded_text
from fastsel.data.table import Numbers
from fastsel.errors import InputError, listing

_MOST_LEVELS = 5_000  # memory grows as the square of the number of columns, and time as the cube
_MOST_NUMBERED_LEVELS = 20  # text such as "4", "6", "8" is a factor; with more values, doubtful
_EXACT = 2**53  # a float64 holds every integer below this
_BLOCK = 1 << 15  # rows at a time, where numpy and pandas would make 64-bit codes of them all
_SETTLE = "leave it out with predictors, or name it in categorical to use it as a factor"
_CONVERT = f"convert it to numbers, {_SETTLE}"
_NUMBER_LIKE = re.compile(r"[-+−(]?[$€£]? ?(\d[\d.,' \xa0]*|[.,]\d+)([eE][-+]?\d+)? ?[%$€£)]?")


@dataclass(frozen=True)
class Factor:
    levels: tuple[Any, ...]
    codes: Numbers  # integers, as narrow as will do; -1 where missing


def as_numbers(column: Any) -> Numbers | None:
    """The column as numbers, with NaN where missing; None if it holds anything else."""
    if isinstance(column, np.ndarray):
        return column
    if len(column) and isinstance(column.iat[0], str):
        return None
    may_hold_numbers = column.dtype.kind == "O" and column.dtype.name != "category"
    for part in (column.iloc[:100], column):  # the first rows nearly always tell
        present = part.dropna()
        if len(present) and not (
            may_hold_numbers
            and all(isinstance(value, Real | Decimal | np.bool_) for value in present)
        ):
            return None
    numbers = np.full(len(column), np.nan)
    numbers[column.notna().to_numpy()] = present.to_numpy(float)
    return numbers


def require_numbers(role: str, name: str, column: Any) -> Numbers:
    numbers = as_numbers(column)
    if numbers is None:
        values = [str(value) for value in column.dropna().unique()]
        subject = role if name == role else f"{role} {name!r}"
        raise InputError(
            f"{subject} must be numeric, but is of type {column.dtype}"
            f" and holds {listing(words_among(values) or values, 3)}"
        )
    return numbers


def words_among(values: Iterable[Any]) -> list[str]:
    """Those that do not look like numbers."""
    return [text for text in map(str, values) if not _NUMBER_LIKE.fullmatch(text.strip())]


def as_factor(name: str, column: Any) -> Factor:
    """Levels are in a categorical's own order, or else sorted. Blank text is missing."""
    is_category = column.dtype.name == "category"
    try:
        if is_category:
            codes, found = column.cat.codes.to_numpy(), column.cat.categories.tolist()
        else:
            codes, found = _factorize(column)
    except (TypeError, NotImplementedError) as error:
        raise InputError(
            f"column {name!r} holds lists or records, not single values; leave it out with"
            " predictors"
        ) from error
    if rounded := [v for v in found if isinstance(v, float) and _EXACT <= abs(v) < math.inf]:
        raise InputError(
            f"{name!r} has labels such as {rounded[0]:.0f}, which are too long to tell apart as"
            " floating-point numbers; convert them to text"
        )
    values = list(map(_trimmed, found))
    levels = list(dict.fromkeys(value for value in values if value != ""))
    if not has_own_levels(column):
        levels.sort(key=level_order)
    factor = recode(Factor(tuple(values), codes), tuple(levels))
    return without_unused(factor, None) if is_category else factor


def has_own_levels(column: Any) -> bool:
    return column.dtype.name == "category" and not is_coded_text(column)


def level_order(level: Any) -> tuple[int, Any]:
    return (0, level) if isinstance(level, Real) else (1, str(level))


def all_levels(column: Any, factor: Factor) -> tuple[Any, ...]:
    """The factor's levels; for a categorical column, with those that these rows lack."""
    if not has_own_levels(column):
        return factor.levels
    return tuple(dict.fromkeys(map(_trimmed, column.cat.categories.tolist())))


def merged_levels(orders: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
    """Sorted, if each order is; otherwise as they first appear, from the fullest order on."""
    levels = dict.fromkeys(chain(*sorted(orders, key=len, reverse=True)))
    is_sorted = all(list(order) == sorted(order, key=level_order) for order in orders)
    return tuple(sorted(levels, key=level_order) if is_sorted else levels)


def _trimmed(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def _factorize(column: Any) -> tuple[Numbers, list[Any]]:
    import pandas as pd

    known: dict[Any, int] = {}
    blocks = []
    for start in range(0, len(column) or 1, _BLOCK):
        rows = slice(start, start + _BLOCK)
        codes, found = pd.factorize(getattr(column, "iloc", column)[rows], size_hint=64)
        blocks.append(_translated(codes, [known.setdefault(v, len(known)) for v in found.tolist()]))
    return np.concatenate(blocks), list(known)


def _translated(codes: Numbers, new_codes: list[int]) -> Numbers:
    narrowest = np.min_scalar_type(-1 - max([0, *new_codes]))
    return np.array([*new_codes, -1], narrowest)[codes]


def recode(factor: Factor, levels: tuple[Any, ...]) -> Factor:
    """The same values against other levels; a value that is not among them becomes missing."""
    position = {level: code for code, level in enumerate(levels)}
    return Factor(levels, _translated(factor.codes, [position.get(v, -1) for v in factor.levels]))


def level_counts(factor: Factor, keep: Numbers | None) -> Numbers:
    """Among the rows kept; by default, among all that are not missing."""
    counts = np.zeros(len(factor.levels), np.int64)
    for start in range(0, len(factor.codes), _BLOCK):
        codes = factor.codes[start : start + _BLOCK]
        codes = codes[codes >= 0 if keep is None else keep[start : start + _BLOCK]]
        counts += np.bincount(codes, minlength=len(counts))
    return counts


def without_unused(factor: Factor, keep: Numbers | None) -> Factor:
    used = np.flatnonzero(level_counts(factor, keep)).tolist()
    if len(used) == len(factor.levels):
        return factor
    return recode(factor, tuple(factor.levels[code] for code in used))


def refuse_vast(name: str, levels: int) -> None:
    if levels > _MOST_LEVELS:
        raise InputError(
            f"factor {name!r} has {levels:,} levels, each of which needs a column, and"
            f" the limit is {_MOST_LEVELS:,}; merge levels, or leave it out with predictors"
        )


def implicit_factor(name: str, column: Any, tally: Counter[Any] | None = None) -> Factor:
    """A column that the user did not declare categorical, unless it is plainly not a factor.

    One chunk of a column is too little to judge by: its levels are counted in `tally`, for later.
    """
    if column.dtype.kind in "mMc" or column.dtype.name.startswith("period"):
        raise InputError(f"column {name!r} is of type {column.dtype}; {_CONVERT}")
    factor = as_factor(name, column)
    if has_own_levels(column):
        return factor
    for level in factor.levels:
        if isinstance(level, date | time | timedelta | complex):
            raise InputError(f"column {name!r} is of type {type(level).__name__}; {_CONVERT}")
    counts = dict(zip(factor.levels, level_counts(factor, None).tolist(), strict=True))
    if tally is None or len(counts) > _MOST_LEVELS:
        refuse_implausible(name, counts)
    else:
        tally.update(counts)
    return factor


def refuse_implausible(name: str, tally: Mapping[Any, int]) -> None:
    """Refuse numbers with typos, and identifiers, given the rows at each level."""
    texts, counts = [str(level) for level in tally], np.array(list(tally.values()))
    numeric = np.array([bool(_NUMBER_LIKE.fullmatch(text)) for text in texts], bool)
    numbered = all(text.isdigit() for text in texts) and len(texts) <= _MOST_NUMBERED_LEVELS
    # One number among words may be a name, as 911 is among cars. Two are taken for a column of
    # numbers, however many rows hold junk.
    lone = numeric.sum() == 1 and len(texts) > 2 and 2 * counts[numeric].sum() <= counts.sum()
    if numeric.any() and not lone and not numbered:
        words = words_among(texts)
        fault = (
            f"numbers, but also {listing(words, 3)}"
            if words
            else f"numbers as text, such as {texts[0]!r}"
        )
        raise InputError(f"column {name!r} holds {fault}; correct it, {_SETTLE}")
    if len(texts) > max(counts.sum() / 2, 5) or len(texts) == counts.sum() > 2:
        raise InputError(
            f"column {name!r} looks like an identifier, with {len(texts):,} different values"
            f" in {counts.sum():,} rows; {_SETTLE}"
        )
