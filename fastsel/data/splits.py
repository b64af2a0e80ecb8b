"""Which rows each fold of a cross-validation holds out, from any way of saying so."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from fastsel.data.factors import as_factor
from fastsel.data.rows import Rows
from fastsel.data.table import as_vector
from fastsel.errors import InputError, whole_number
from fastsel.kernels.jit import Ints

_FORMS = "a number, a label for each row, a column's name, a splitter or (train, test) pairs"


class Split(NamedTuple):
    """Positions in the table, of rows that are in use."""

    test: Ints
    train: Ints | None = None  # None for all the others


def find_splits(rows: Rows, folds: Any, seed: Any) -> list[Split]:
    if isinstance(folds, Real):
        count = whole_number("folds", folds, 2)
        if count > rows.used:
            raise InputError(f"folds is {count:,}, but there are only {rows.used:,} rows")
        labels = np.resize(np.arange(count, dtype=np.min_scalar_type(count)), rows.used)
        _generator(seed).shuffle(labels)
        return _by_label(rows, labels)
    if hasattr(folds, "get_n_splits"):
        return _from_pairs(rows, _ask_splitter(rows, folds))
    if not isinstance(folds, Iterable):
        raise InputError(f"folds must be {_FORMS}, not {folds!r}")
    if not hasattr(folds, "__len__"):
        folds = list(folds)
    if isinstance(folds, Sequence) and any(isinstance(pair, list | tuple) for pair in folds[:1]):
        return _from_pairs(rows, folds)
    codes = as_factor("folds", as_vector("folds", folds)).codes
    if len(codes) != rows.length:
        raise InputError(f"X has {rows.length:,} rows, but folds has {len(codes):,}")
    labels = codes if rows.keep is None else codes[rows.keep]
    if (labels < 0).any():
        raise InputError(f"folds has no label for row {rows.positions[labels.argmin()]:,}")
    if len(splits := _by_label(rows, labels)) < 2:
        raise InputError("folds must have at least two different labels")
    return splits


def held_out(rows: Rows, validation: Any, seed: Any) -> Split:
    """One split: a share of the rows at random, or those that are marked or listed."""
    if not isinstance(validation, Real):
        return _split(rows, None, _marked(rows, "validation", validation))
    if isinstance(validation, Integral) or not 0 < float(validation) < 1:
        raise InputError(f"validation must be a share between 0 and 1, not {validation!r}")
    count = max(round(float(validation) * rows.used), 1)
    chosen = _generator(seed).choice(rows.positions, count, replace=False)
    return _split(rows, None, _marked(rows, "validation", chosen))


def _generator(seed: Any) -> np.random.Generator:
    if isinstance(seed, np.random.Generator):
        return seed
    return np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))


def _by_label(rows: Rows, labels: Any) -> list[Split]:
    order = np.argsort(labels, kind="stable")
    ends = np.flatnonzero(np.diff(labels[order])) + 1
    order = order if rows.keep is None else rows.positions[order]
    return [Split(test) for test in np.split(order, ends)]


def _ask_splitter(rows: Rows, splitter: Any) -> list[Any]:
    response: Any = rows.parts[-1]
    try:
        return list(splitter.split(np.empty((rows.length, 1), bool), response[:, 0]))
    except (ValueError, TypeError) as error:
        raise InputError(
            f"folds: {type(splitter).__name__} failed: {' '.join(str(error).split())} For one that"
            " needs more than y, pass its pairs, as in splitter.split(X, groups=groups)"
        ) from error


def _from_pairs(rows: Rows, pairs: Iterable[Any]) -> list[Split]:
    splits = []
    for pair in pairs:
        if len(pair) != 2 or isinstance(pair[0], Real):
            raise InputError(f"folds must be {_FORMS}")
        train, test = (_marked(rows, "folds", part) for part in pair)
        if (train & test).any():
            raise InputError(f"folds: row {(train & test).argmax():,} is in both parts of a split")
        if test.any():  # or else all its rows were dropped
            splits.append(_split(rows, train, test))
    if not splits:
        raise InputError("folds holds out no complete row")
    return splits


def _marked(rows: Rows, option: str, given: Any) -> Any:
    """A flag for each row in use, from flags or positions."""
    values = as_vector(option, given)
    marks = np.zeros(rows.length, bool)
    if values.dtype == bool and len(values) == rows.length:
        marks[values] = True
    elif len(values):
        if values.dtype.kind not in "iu" or not 0 <= values.min() <= values.max() < rows.length:
            raise InputError(
                f"{option}: give rows as True or False for each of the {rows.length:,}, or as"
                " positions counted from 0"
            )
        marks[values] = True
        if marks.sum() < len(values):
            raise InputError(f"{option} lists a row more than once; to mark rows, use booleans")
    return marks if rows.keep is None else marks & rows.keep


def _split(rows: Rows, train: Any, test: Any) -> Split:
    tested = np.flatnonzero(test)
    trained = rows.used - len(tested) if train is None else int(train.sum())
    if not (trained and len(tested)):
        raise InputError(f"a split leaves no complete row to {'test' if trained else 'fit'} on")
    return Split(tested, None if trained + len(tested) == rows.used else np.flatnonzero(train))
