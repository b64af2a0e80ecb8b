"""The coefficients and PRESS of every model on a path, for the cost of its moves alone."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fastsel.kernels.jit import Floats
from fastsel.kernels.pricing import NO_PRICES, START, TOGGLE_UNTESTED, operate
from fastsel.kernels.tableau import Tableau, new_tableau
from fastsel.kernels.tree import single_terms
from fastsel.problem import Problem
from fastsel.results.inference import leave_one_out

_MOST_LOADING = 1e5  # a leverage keeps the rounding error of every model before it
_MODELS_AT_ONCE = 256


class Replay:
    """Goes along a path again, one column at a time, on only the columns that it ever uses.

    A column that joins along the unit direction q adds q_i² to the leverage of row i, and one that
    leaves takes it away.
    """

    def __init__(self, problem: Problem, support: NDArray[np.bool_]) -> None:
        self.design = problem.design
        terms = np.flatnonzero(support.any(axis=0)).tolist()
        self.columns = np.array(problem.columns_of(terms), np.int64)
        held = support[:, [term for term in terms for _ in problem.bases[term]]]
        changes = np.diff(held.astype(np.int8), axis=0, prepend=np.int8(0))
        self.ends = np.append(0, np.count_nonzero(changes, axis=1).cumsum())  # of a model's moves
        self.slopes = np.zeros(held.shape)
        self.loadings = np.zeros((self.ends[-1], len(self.columns)))
        self.signs = np.zeros(self.ends[-1])
        tableau, move, count = self._tableau(int(held.sum(axis=1).max())), 0, len(self.columns)
        for model, change in enumerate(changes):
            for column in [
                *np.flatnonzero(change < 0).tolist(),
                *np.flatnonzero(change > 0).tolist(),
            ]:
                operate(tableau, TOGGLE_UNTESTED, column, NO_PRICES)
                np.multiply(tableau.loading[0, :count], tableau.inside[:count], self.loadings[move])
                self.loadings[move, column], self.signs[move] = (
                    tableau.loading[0, column],
                    change[column],
                )
                move += 1
            np.copyto(self.slopes[model], tableau.vector[:count], where=held[model])
        self.is_well_conditioned = bool(np.abs(self.loadings).max(initial=0.0) < _MOST_LOADING)

    def _tableau(self, most: int) -> Tableau:
        columns = self.design.reduced.columns.only(self.columns)
        terms = single_terms(len(self.columns), 1)
        tableau = new_tableau(columns, terms, most, prices_entries=False, allows_drops=True)
        operate(tableau, START, 0, NO_PRICES)
        return tableau

    def fitted(self) -> Floats:
        """Models × (the intercept, and a slope for each design column)."""
        fitted = np.empty((len(self.slopes), len(self.design.reduced.norms)))
        for row, slopes in zip(fitted, self.slopes, strict=True):
            row[1:], row[0] = self.design.reduced.in_units(self.columns, slopes)
        return fitted

    def press(self, sse: Floats) -> Floats:
        return leave_one_out(self.design, sse, self._fits)

    def _fits(self, block: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        reduced = self.design.reduced
        scaled = (block[:, 1 + self.columns] / reduced.norms[self.columns]).T
        leverage = np.full(
            (1, len(block)), 1 / reduced.total_weight if self.design.intercept else 0.0
        )
        for first in range(0, len(self.slopes), _MODELS_AT_ONCE):
            models, ends = (
                slice(first, first + _MODELS_AT_ONCE),
                self.ends[first:][: _MODELS_AT_ONCE + 1],
            )
            moves = slice(ends[0], ends[-1])
            changes = self.signs[moves, None] * (self.loadings[moves] @ scaled) ** 2
            leverage = np.vstack([leverage[-1], changes]).cumsum(axis=0)[ends[1:] - ends[0]]
            yield (
                models,
                block[:, -1] - reduced.norms[-1] * (self.slopes[models] @ scaled),
                leverage,
            )
