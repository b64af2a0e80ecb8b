"""Solutions at some values of alpha, and those between the knots of a path."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastsel.kernels import bits
from fastsel.kernels.descent import relative_gap
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.qr import RANK_TOLERANCE
from fastsel.shrinkage.penalty import Penalty

_AT_A_KNOT = 1e-13  # an alpha this near one must not bring in a slope of mere rounding error
_GAPS_AT_ONCE = 128


class Points(NamedTuple):
    """In reduced units, but for alpha. Arrays have a row for each point."""

    alphas: Floats
    sse: Floats  # over SST
    slopes: Floats
    columns: Ints  # the design column of each slope

    def take(self, rows: slice) -> "Points":
        return Points(self.alphas[rows], self.sse[rows], self.slopes[rows], self.columns)

    def norms(self, penalty: Penalty) -> Floats:
        """t, in the caller's units."""
        return np.abs(self.slopes) @ penalty.weights[self.columns] * penalty.t_unit

    def support(self, penalty: Penalty) -> NDArray[np.bool_]:
        """Points × terms. A term is in if it is forced, or has a slope that is not zero."""
        problem = penalty.problem
        forced = bits.pack([problem.constraints.taken] * len(self.alphas), problem.words)
        support = bits.unpack(forced, len(problem.design.terms))
        rows, seats = np.nonzero(self.slopes)
        support[rows, penalty.owner[self.columns[seats]]] = True
        return support

    def gaps(self, penalty: Penalty) -> Floats:
        """Each duality gap over the null objective, from the slopes and the data alone."""
        values, magnitude = penalty.problem.design.reduced.columns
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
        later = np.searchsorted(-self.alphas, -alphas).clip(max=len(self.alphas) - 1)
        high, low = self.alphas[np.maximum(later - 1, 0)], self.alphas[later]
        above, below = np.maximum(high - alphas, 0.0), alphas - low
        above[above <= _AT_A_KNOT * np.minimum(high, below)] = 0.0
        below[below <= _AT_A_KNOT * np.minimum(low, above)] = 0.0
        return self._between(later, above, below)._replace(alphas=alphas)

    def at_norm(self, penalty: Penalty, t: float) -> "Points":
        """The first point between these knots with this t; the last, if none reaches it."""
        reached = np.flatnonzero(self.norms(penalty) >= t)
        if not len(reached) or reached[0] == 0:
            return self.take(slice(1) if len(reached) else slice(-1, None))
        old, new = self.slopes[reached[0] - 1 : reached[0] + 1]
        crossing = old * new < 0  # in least angle regression, t bends where a slope changes sign
        shares = np.sort([0.0, *(old[crossing] / (old - new)[crossing]), 1.0])
        norms = self._between(reached[:1].repeat(len(shares)), shares, 1 - shares).norms(penalty)
        end = max(int(np.argmax(norms >= min(t, norms[-1]))), 1)
        share = np.interp([t], norms[end - 1 : end + 1], shares[end - 1 : end + 1])
        return self._between(reached[:1], share, 1 - share)

    def _between(self, later: Ints, gone: Floats, left: Floats) -> "Points":
        """Points that divide the ways to these knots in the ratio `gone` : `left`."""
        earlier, left = np.maximum(later - 1, 0), np.where(gone > 0, left, 1.0)
        gone, left = gone / (gone + left), left / (gone + left)
        high, low = self.alphas[earlier], self.alphas[later]
        alphas = left * high + gone * low
        # The SSE is linear in alpha², where the slopes are linear in alpha.
        rest = left * (alphas + low) / np.where(high > 0, high + low, 1.0)
        sse = rest * self.sse[earlier] + (1 - rest) * self.sse[later]
        slopes = left[:, None] * self.slopes[earlier] + gone[:, None] * self.slopes[later]
        return Points(alphas, sse, slopes, self.columns)
