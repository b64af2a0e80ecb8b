"""The lasso's penalty on each design column, and its units."""

import math
from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from fastsel.errors import InputError
from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints
from fastsel.names import Names
from fastsel.problem import Problem

_WEIGHT_RANGE = 1e-100, 1e100  # so that their squares and ratios fit in a float64


class Penalty:
    """alpha·Σ fⱼsⱼ|bⱼ| as the kernels see it, where y and every column have unit norm.

    Attributes:
        weights: by design column; 0 if it is not penalised, and infinite if it may not be used.
        alpha_unit, t_unit: alpha for a level of 1, and t for a weighted norm of 1.
    """

    def __init__(self, problem: Problem, standardize: bool, factors: Any) -> None:
        self.problem, design = problem, problem.design
        norms, root_weight = design.reduced.norms, math.sqrt(design.reduced.total_weight)
        weights = np.ones(len(norms) - 1) if factors is None else self._read_factors(factors)
        allowed, count = problem.constraints, len(design.terms)
        if allowed.free.bit_count() < count:
            sets = bits.pack([allowed.taken, allowed.free], problem.words)
            taken, free = bits.unpack(sets, count)[:, self.owner]
            weights[~free], weights[taken] = math.inf, 0.0
        weights[norms[:-1] == 0] = math.inf
        typical, is_even = 1.0, standardize and factors is None
        if not is_even and len(penalised := np.flatnonzero((weights > 0) & (weights < math.inf))):
            with np.errstate(all="ignore"):
                scaled = weights[penalised] * (1 if standardize else root_weight / norms[penalised])
                typical = math.sqrt(scaled.min()) * math.sqrt(scaled.max())
                weights[penalised] = scaled = scaled / typical
            if not _WEIGHT_RANGE[0] < scaled.min() <= scaled.max() < _WEIGHT_RANGE[1]:
                raise InputError(
                    "the columns' scales or penalty_factors differ too much for float64; rescale"
                    " them"
                )
        spread = (float(norms[-1]) or 1.0) / root_weight
        self.weights, self.alpha_unit, self.t_unit = weights, spread / typical, spread * typical

    @cached_property
    def owner(self) -> Ints:
        """The term of each design column."""
        design = self.problem.design
        owner = np.arange(len(design.reduced.norms) - 1)
        if design.encoding.levels or design.encoding.groups:
            for term, columns in enumerate(design.term_columns):
                owner[columns] = term
        return owner

    def _read_factors(self, given: Any) -> Floats:
        design = self.problem.design
        if isinstance(given, Mapping) or hasattr(given, "to_dict"):  # or a pandas Series
            is_positional = not isinstance(given, Mapping) and given.index.dtype.kind == "i"
            if not is_positional:
                return self._read_named_factors(given)
        if isinstance(given, str) or np.ndim(np.asarray(given, object)) != 1:
            raise InputError(
                "penalty_factors must be a number for each term, or map names to numbers"
            )
        factors = np.array([_factor(value) for value in given])
        if len(factors) == len(design.terms):
            return factors[self.owner]
        if len(factors) != len(self.owner):
            also = f" and {len(self.owner):,} columns" * (len(self.owner) != len(design.terms))
            raise InputError(
                f"penalty_factors has {len(factors):,} values, but there are"
                f" {len(design.terms):,} terms{also}"
            )
        return factors

    def _read_named_factors(self, given: Any) -> Floats:
        design, factors = self.problem.design, np.ones(len(self.owner))
        columns = Names("column", design.columns)
        for name, value in given.items():
            if name in columns and name not in design.term_names:
                factors[columns.find("penalty_factors", name)] = _factor(value)
            else:
                term = design.term_names.find("penalty_factors", name)
                factors[design.term_columns[term]] = _factor(value)
        return factors


def _factor(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= 0:
        shown = value.item() if isinstance(value, np.generic) else value
        raise InputError(f"penalty_factors must be numbers of at least 0, not {shown!r}")
    return float(value)
