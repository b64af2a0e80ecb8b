"""Reduce the rows once, to a small matrix with the cross-product of the centred, scaled [X y]."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastsel.data.rows import Rows
from fastsel.data.triangles import factorise, triangle_of
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.qr import QR, RANK_TOLERANCE, Columns, fit_columns, new_qr
from fastsel.kernels.vector import vector_zeros

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_CHEAP_HYPOT = 1000


class LeastSquares(NamedTuple):
    """A fit in reduced units: centred columns of unit norm."""

    columns: Ints  # those asked for, less any that depend on earlier ones
    relative_sse: float  # SSE / SST
    qr: QR


class Reduced(NamedTuple):
    columns: Columns
    height: int  # its rows, without the padding
    means: Floats  # zero without an intercept
    remainders: Floats  # what rounding took from the means; a merge needs it
    norms: Floats  # about the means; zero for a column that the intercept explains
    total_weight: float
    most_t: float  # a bound on ‖R⁻¹‖² for X and any subset of it; infinite if none is known

    def least_squares(self, columns: Sequence[int] | Ints) -> LeastSquares:
        qr = new_qr(self.columns, len(columns))
        rank, sse = fit_columns(self.columns, qr, np.array(columns, np.int64), self.height)
        return LeastSquares(qr.column[:rank], sse, qr)

    def rank_with_response(self) -> int:
        fit = self.least_squares(range(len(self.norms) - 1))
        return len(fit.columns) + (fit.relative_sse > 0)

    def coefficients(self, fit: LeastSquares) -> tuple[Floats, float]:
        """A fit's slopes, one for each design column, and intercept, in the caller's units."""
        return self.in_units(fit.columns, fit.qr.solution[0, : len(fit.columns)])

    def in_units(self, columns: Ints, slopes: Floats) -> tuple[Floats, float]:
        """The same, from the reduced slopes of these columns."""
        coef = np.zeros(len(self.norms) - 1)
        coef[columns] = slopes * (self.norms[-1] / self.norms[columns])
        return coef, float(self.means[-1] - coef @ self.means[:-1])

    def mixed(self, mixes: "csc_array") -> "Reduced":
        """With [1, X]·mixes for [1, X]. A sum of columns is as uncertain as they are together."""
        (values, magnitude), transposed = self.columns, mixes.T[1:]
        centred = np.pad(values[:, : self.height] * self.norms[:, None], ((1, 0), (0, 0)))

        def mix(matrix: "csc_array", by_column: Floats) -> Floats:
            return np.concatenate([matrix @ by_column[:-1], by_column[-1:]])

        root_weight = math.sqrt(self.total_weight)
        sizes = np.maximum(magnitude * self.norms, np.abs(self.means) * root_weight)
        return _scaled(
            mix(transposed, centred).T,
            mix(transposed, np.append(1.0, self.means)),
            mix(transposed, np.append(0.0, self.remainders)),
            root_weight,
            math.inf,
            mix(abs(transposed), np.append(0.0, sizes)),
        )


class Piece(NamedTuple):
    """Some rows, as a matrix with the cross-product of their weighted [1, X - shift, y - shift].

    The first column is zero below its first row. Without an intercept there is no column of ones,
    and the shift is zero.
    """

    factor: Floats
    shift: Floats
    weight: float
    most_t: float = math.inf

    @property
    def intercept(self) -> bool:
        return len(self.factor.T) > len(self.shift)

    def norms(self) -> Floats:
        """Of X and y, uncentred."""
        ones = int(self.intercept)
        return column_norms(self.factor[:, ones:] + ones * self.factor[:, :1] * self.shift)

    def reduced(self) -> Reduced:
        factor, shift, weight, most_t = self
        if not self.intercept:
            return _scaled(factor, shift, shift, math.sqrt(weight), most_t)
        # The column of ones takes out what the shift missed, as precisely as the centred values.
        missed = factor[0, 1:] / factor[0, 0]
        means = shift + missed
        return _scaled(factor[1:, 1:], means, shift - means + missed, factor[0, 0], most_t)


def piece_of_rows(
    rows: Rows, intercept: bool, means: Floats | None = None, needs_qr: bool = False
) -> Piece:
    """Rough `means` save a pass over the rows, and so does knowing that they need a QR."""
    shift = shift_for(rows, intercept, means)
    factor, most_t = factorise(rows, shift, intercept, needs_qr)
    return Piece(factor, shift, rows.weight, most_t)


def shift_for(rows: Rows, intercept: bool, means: Floats | None) -> Floats:
    return np.zeros(rows.width) if not intercept else rows.means() if means is None else means


def reduce_rows(rows: Rows, intercept: bool, means: Floats | None = None) -> Reduced:
    return piece_of_rows(rows, intercept, means).reduced()


def piece_of(reduced: Reduced, intercept: bool) -> Piece:
    centred = reduced.columns.values[:, : reduced.height].T * reduced.norms
    factor = np.pad(centred, (int(intercept), 0))
    if intercept:
        factor[0] = math.sqrt(reduced.total_weight) * np.append(1.0, reduced.remainders)
    return Piece(factor, reduced.means, reduced.total_weight)


def merge_pieces(pieces: Sequence[Piece]) -> Piece:
    """A QR of them all, each moved to a shift near the mean of them all."""
    weights, shifts = np.array([p.weight for p in pieces]), np.array([p.shift for p in pieces])
    shift = shifts[0] + weights / weights.sum() @ (shifts - shifts[0])
    stack = np.vstack([piece.factor for piece in pieces])
    if pieces[0].intercept:
        firsts = np.cumsum([0, *(len(piece.factor) for piece in pieces[:-1])])
        stack[firsts, 1:] += stack[firsts, :1] * (shifts - shift)
    return Piece(triangle_of(stack), shift, float(weights.sum()))


def column_norms(matrix: Floats) -> Floats:
    """hypot forms no square, so none overflows; but it is slow."""
    if matrix.size > _CHEAP_HYPOT:
        squares = np.einsum("ij,ij->j", matrix, matrix)
        extreme = ~((squares > 1e-280) & (squares < 1e280))
        norms: Floats = np.sqrt(squares)
        norms[extreme] = np.hypot.reduce(matrix[:, extreme], axis=0, initial=0.0)
        return norms
    return np.hypot.reduce(matrix, axis=0, initial=0.0)  # type: ignore[no-any-return]


def _scaled(
    centred: Floats,
    means: Floats,
    remainders: Floats,
    root_weight: float,
    most_t: float,
    sizes: Floats | None = None,
) -> Reduced:
    """`sizes` are those to which the columns' rounding errors are relative, if not their own."""
    norms = column_norms(centred)
    uncentred = np.hypot(norms, means * root_weight) if sizes is None else sizes
    divisors = norms
    varies = norms > 2 * RANK_TOLERANCE * uncentred
    if not all(varies.tolist()):
        norms, divisors = np.where(varies, norms, 0.0), np.where(varies, norms, math.inf)
    values = vector_zeros(len(norms), len(centred) + 1)
    np.divide(centred.T, divisors[:, None], out=values[:, : len(centred)])
    magnitude = np.maximum(uncentred / divisors, 1.0)
    columns, weight = Columns(values, magnitude), float(root_weight) ** 2
    return Reduced(columns, len(centred), means, remainders, norms, weight, most_t)
