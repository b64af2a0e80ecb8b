"""The option `penalty_factors`, as a number for each column that the lasso penalises."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from fastsel.data.design import Design
from fastsel.errors import InputError
from fastsel.kernels.jit import Floats, Ints
from fastsel.names import Names


def read_factors(given: Any, design: Design, by_level: Design) -> Floats:
    """A number for a contrast, such as g[T.b], holds that term's reference level at zero."""
    if isinstance(given, Mapping) or hasattr(given, "to_dict"):  # or a pandas Series
        is_positional = not isinstance(given, Mapping) and given.index.dtype.kind == "i"
        if not is_positional:
            return _read_named(given, design, by_level)
    if isinstance(given, str) or np.ndim(np.asarray(given, object)) != 1:
        raise InputError("penalty_factors must be a number for each term, or map names to numbers")
    values, places = np.array([_factor(value) for value in given]), _places(design, by_level)
    if len(values) == len(design.terms):
        return values[by_level.owners]
    if len(values) != len(places):
        also = f" and {len(places):,} columns" * (len(places) != len(design.terms))
        raise InputError(
            f"penalty_factors has {len(values):,} values, but there are"
            f" {len(design.terms):,} terms{also}"
        )
    factors = np.full(len(by_level.owners), math.inf)
    factors[places] = values
    return factors


def _read_named(given: Any, design: Design, by_level: Design) -> Floats:
    factors, places, contrasted = np.ones(len(by_level.owners)), _places(design, by_level), []
    levels, contrasts = Names("column", by_level.columns), Names("column", design.columns)
    for name, value in given.items():
        if name in design.term_names or not (name in levels or name in contrasts):
            term = design.term_names.find("penalty_factors", name)
            factors[by_level.term_columns[term]] = _factor(value)
        elif name in levels:
            factors[levels.find("penalty_factors", name)] = _factor(value)
        else:
            place = places[contrasts.find("penalty_factors", name)]
            factors[place] = _factor(value)
            contrasted.append(by_level.owners[place])
    is_held = np.isin(by_level.owners, contrasted)
    is_held[places] = False
    return np.where(is_held, math.inf, factors)


def _places(design: Design, by_level: Design) -> Ints:
    """Where the design's columns are among those by level."""
    if by_level is design:
        return np.arange(len(design.reduced.norms) - 1)
    place = {cell: at for at, cell in enumerate(by_level.encoding.cells)}
    return np.array([place[cell] for cell in design.encoding.cells], np.int64)


def _factor(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= 0:
        shown = value.item() if isinstance(value, np.generic) else value
        raise InputError(f"penalty_factors must be numbers of at least 0, not {shown!r}")
    return float(value)
