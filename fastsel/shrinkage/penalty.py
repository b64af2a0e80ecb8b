"""The columns that the lasso penalises, the penalty on each, and its units."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fastsel.errors import InputError
from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints
from fastsel.problem import Problem
from fastsel.shrinkage.penalty_factors import read_factors

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_TIED_DECIMALS = 9
_WEIGHT_RANGE = 1e-100, 1e100  # so that their squares and ratios fit in a float64


class Penalty:
    """alpha·Σ fⱼsⱼ|bⱼ| as the kernels see it, where y and every column have unit norm.

    Attributes:
        design: the problem's, but with a column for every level of a factor. To leave the
            reference out would shrink the other levels towards it.
        weights: by its columns; 0 if one is not penalised, and infinite if it may not be used.
        alpha_unit, t_unit: alpha for a level of 1, and t for a weighted norm of 1.
    """

    def __init__(self, problem: Problem, standardize: bool, factors: Any) -> None:
        self.problem = problem
        self.design = design = problem.design.by_level()
        norms, root_weight = design.reduced.norms, math.sqrt(design.reduced.total_weight)
        weights = np.ones(len(norms) - 1)
        if factors is not None:
            weights = read_factors(factors, problem.design, design)
        allowed, count = problem.constraints, len(design.terms)
        if allowed.free.bit_count() < count:
            sets = bits.pack([allowed.taken, allowed.free], problem.words)
            taken, free = bits.unpack(sets, count)[:, design.owners]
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
    def order(self) -> Ints | None:
        """The columns in the order in which they take ties; None for their own.

        A factor's columns sum to a constant, so ties are common, and their order must owe nothing
        to that of the levels. It is by their correlation with y.
        """
        if not self.design.encoding.levels:
            return None
        values, encoding = self.design.reduced.columns.values, self.design.encoding
        correlations = (values[:-1] @ values[-1]).round(_TIED_DECIMALS)
        order = np.arange(len(correlations))
        for span in (span for span in encoding.spans if len(span) > 1):
            own = correlations[span]
            order[span] = span.start + np.lexsort(
                (self.design.columns[span.start : span.stop], own, -np.abs(own))
            )
        return order

    @property
    def mixes(self) -> "csc_array | None":
        """Takes an intercept and slopes to those of the problem's columns, unless they are so."""
        by_level = self.problem.design.encoding.by_level
        return None if by_level is None else by_level[1]

    def restated(self, fitted: Floats) -> Floats:
        """Models × (the intercept, and the slopes), for the problem's columns."""
        return fitted if self.mixes is None else (self.mixes @ fitted.T).T
