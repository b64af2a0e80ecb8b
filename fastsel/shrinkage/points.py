"""Solutions at some values of alpha, and those between the knots of a path."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastsel.constraints import members
from fastsel.kernels.descent import relative_gap
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.qr import RANK_TOLERANCE
from fastsel.shrinkage.penalty import Penalty

_AT_A_KNOT = 1e-13  # an alpha this near one must not bring in a slope of mere rounding error
_GAPS_AT_ONCE = 128

Rows = Ints | slice


class Points(NamedTuple):
    """In reduced units, but for alpha. Arrays have a row for each point."""

    alphas: Floats
    sse: Floats  # over SST
    slopes: Floats
    columns: Ints  # of each slope, in the penalty's design

    def take(self, rows: slice) -> "Points":
        return Points(self.alphas[rows], self.sse[rows], self.slopes[rows], self.columns)

    def norms(self, penalty: Penalty) -> Floats:
        """t, in the caller's units."""
        return np.abs(self.slopes) @ penalty.weights[self.columns] * penalty.t_unit

    def support(self, penalty: Penalty) -> NDArray[np.bool_]:
        """Points × terms. A term is in if it is forced, has a slope, or is needed by one in."""
        problem = penalty.problem
        support = np.zeros((len(self.alphas), len(problem.design.terms)), bool)
        for term in members(problem.constraints.taken):
            support[:, term] = True
        rows, seats = self.slopes.nonzero()
        support[rows, penalty.design.owners[self.columns[seats]]] = True
        if rules := problem.constraints.rules:
            for term in rules.keys() & np.flatnonzero(support.any(axis=0)).tolist():
                for needed in members(rules[term].needs):
                    support[:, needed] |= support[:, term]
        return support

    def gaps(self, penalty: Penalty) -> Floats:
        """Each duality gap over the null objective, from the slopes and the data alone."""
        values, magnitude = penalty.design.reduced.columns
        usable, gaps = penalty.weights < np.inf, np.zeros(len(self.alphas))
        for first in range(0, len(gaps), _GAPS_AT_ONCE):
            rows = slice(first, first + _GAPS_AT_ONCE)
            slopes, levels = self.slopes[rows], self.alphas[rows] / penalty.alpha_unit
            residuals = values[-1] - slopes @ values[self.columns]
            correlations = residuals @ values[:-1].T
            noise = RANK_TOLERANCE * (1 + np.abs(slopes) @ magnitude[self.columns])
            bounds = np.outer(levels, penalty.weights[usable]) + noise[:, None]
            gaps[rows] = relative_gap(
                np.square(residuals).sum(axis=1),
                1 / (np.abs(correlations[:, usable]) / bounds).max(axis=1, initial=1.0),
                levels * (np.abs(slopes) @ penalty.weights[self.columns]),
                (slopes * correlations[:, self.columns]).sum(axis=1),
            )
        return np.maximum(gaps, 0.0)

    def at_alphas(self, alphas: Floats) -> "Points":
        """Between these knots. No alpha may be below the last."""
        later = (-self.alphas[:-1]).searchsorted(-alphas)
        earlier = later - (later > 0)
        high, low = self.alphas[earlier], self.alphas[later]
        gone, left = high - alphas, alphas - low
        gone[gone <= _AT_A_KNOT * np.minimum(high, left)] = 0.0
        left[left <= _AT_A_KNOT * np.minimum(low, gone)] = 0.0
        left[gone == 0] = 1.0
        return Points(alphas, *self._between(earlier, later, gone, left)[1:])

    def at_norm(self, penalty: Penalty, t: float) -> "Points":
        """The first point between these knots with this t; the last, if none reaches it."""
        norms = self.norms(penalty)
        later = int((norms >= t).argmax())
        if later == 0:
            return self.take(slice(1) if norms[0] >= t else slice(-1, None))
        old, new = self.slopes[later - 1], self.slopes[later]
        shares, norms = np.array([0.0, 1.0]), norms[later - 1 : later + 1]
        if (crossing := old * new < 0).any():  # in least angle regression, t bends at each
            shares = np.sort([*shares, *(old[crossing] / (old - new)[crossing])])
            bends = np.outer(1 - shares, old) + np.outer(shares, new)
            norms = self._replace(slopes=bends).norms(penalty)
            end = max(int(np.argmax(norms >= min(t, norms[-1]))), 1)
            shares, norms = shares[end - 1 : end + 1], norms[end - 1 : end + 1]
        share = np.interp([t], norms, shares)
        return self._between(slice(later - 1, later), slice(later, later + 1), share, 1 - share)

    def _between(self, earlier: Rows, later: Rows, gone: Floats, left: Floats) -> "Points":
        """Points that divide the ways from knot to knot in the ratio `gone` : `left`."""
        whole = gone + left
        gone, left = gone / whole, left / whole
        high, low = self.alphas[earlier], self.alphas[later]
        alphas = left * high + gone * low
        # The SSE is linear in alpha², where the slopes are linear in alpha.
        rest = left * (alphas + low) / (high + low + (high == 0))
        sse = rest * self.sse[earlier] + (1 - rest) * self.sse[later]
        slopes = left[:, None] * self.slopes[earlier] + gone[:, None] * self.slopes[later]
        return Points(alphas, sse, slopes, self.columns)
