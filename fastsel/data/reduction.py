"""Reduce the rows once, to a small matrix with the cross-product of the centred, scaled [X y]."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from fastsel.data.rows import Rows
from fastsel.kernels.cross_product import add_cross_product, new_product
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.qr import QR, RANK_TOLERANCE, Columns, fit_columns, new_qr
from fastsel.kernels.ranking import TIE_TOLERANCE
from fastsel.kernels.vector import vector_zeros

# A cross-product loses up to 6·eps·T of an SSE, T being ‖R⁻¹‖² for unit-norm columns.
_MOST_T = TIE_TOLERANCE / (12 * sys.float_info.epsilon)
_MOST_T_TO_MEND = 1e12  # a closer fit may be a perfect one, which only QR can tell
_CHEAP_QR = 100_000  # rows × columns²
# Less is not worth compiling for, and more is worth the threads of BLAS.
_OWN_PRODUCT_WORK, _OWN_PRODUCT_COLUMNS = range(10**8, 2 * 10**10), range(32, 2048)
_CHEAP_HYPOT = 1000
_PANEL = 24


class LeastSquares(NamedTuple):
    """A fit in reduced units: centred columns of unit norm."""

    columns: Ints  # those asked for, less any that depend on earlier ones
    relative_sse: float  # SSE / SST
    qr: QR


class Reduced(NamedTuple):
    columns: Columns
    height: int  # its rows, without the padding
    means: Floats  # zero without an intercept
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


def reduce_rows(rows: Rows, intercept: bool, means: Floats | None = None) -> Reduced:
    """The rows as a triangle; or as they are, if few. Rough `means` save a pass over them."""
    shift = np.zeros(rows.width) if not intercept else rows.means() if means is None else means
    used, most_t = rows.used, math.inf
    read = partial(_weighted_blocks, rows, shift, intercept)
    if used <= rows.width:
        factor = _stacked(read(), used)
        if intercept:
            _reflect_first_column(factor)
    elif used * rows.width**2 < _CHEAP_QR:
        factor = _orthogonal_factor(read())
    elif (quick := _cholesky_factor(read, used, rows.width + intercept)) is not None:
        factor, most_t = quick, _MOST_T
    else:
        factor = _orthogonal_factor(read())
    if not intercept:
        kept = True if rows.keep is None else rows.keep
        weight = used if rows.weights is None else rows.weights.sum(where=kept)
        return _scaled(factor, shift, math.sqrt(weight), most_t)
    # The column of ones takes out what the shift missed, to the precision of the centred values.
    root_weight = factor[0, 0]
    return _scaled(factor[1:, 1:], shift + factor[0, 1:] / root_weight, root_weight, most_t)


def _weighted_blocks(rows: Rows, shift: Floats, intercept: bool) -> Iterator[Floats]:
    for block, which in rows.blocks(shift):
        if rows.weights is not None:
            block *= np.sqrt(rows.weights[which, None])
        yield block if intercept else block[:, 1:]


def _stacked(blocks: Iterator[Floats], used: int) -> Floats:
    """The blocks as one matrix, stored by columns."""
    first = next(blocks)
    if len(first) == used:
        return np.asfortranarray(first)
    matrix, row = np.empty((used, first.shape[1]), order="F"), 0
    for block in chain([first], blocks):
        matrix[row : row + len(block)] = block
        row += len(block)
    return matrix


def _reflect_first_column(matrix: Floats) -> None:
    """One Householder step: the first column, which is positive, moves into the first row."""
    normal = matrix[:, 0].copy()
    normal[0] += np.linalg.norm(normal)
    blas.dger(-1.0, normal, (2 / (normal @ normal) * normal) @ matrix, a=matrix, overwrite_a=True)


def _triangle(matrix: Floats) -> Floats:
    rows, columns = matrix.shape
    if columns <= _PANEL:
        factored = lapack.dgeqrf(matrix, overwrite_a=True)[0]
    else:  # the recursive form is several times faster on a tall block
        factored = lapack.dgeqrt(min(_PANEL, rows), matrix, overwrite_a=True)[0]
    positions = np.arange(columns)
    return factored[:columns] * (positions[:rows, None] <= positions)  # type: ignore[no-any-return]


def _orthogonal_factor(blocks: Iterator[Floats]) -> Floats:
    """QR of each block, merged in pairs so that rounding grows only as the log of their number."""
    pending: list[Floats] = []
    for count, block in enumerate(blocks, 1):
        pending.append(_triangle(block))
        while count % 2 == 0:
            pending[-2:] = [_triangle(np.vstack(pending[-2:]))]
            count //= 2
    return pending[0] if len(pending) == 1 else _triangle(np.vstack(pending))


def _cross_product(blocks: Iterator[Floats], used: int, columns: int) -> Floats:
    """Its upper triangle; what lies below is not to be read."""
    if columns in _OWN_PRODUCT_COLUMNS and used * columns**2 in _OWN_PRODUCT_WORK:
        product, panels = new_product(columns)
        for block in blocks:
            by_rows = not block.flags.f_contiguous
            add_cross_product(
                block.ravel("C" if by_rows else "F"), columns, by_rows, product, panels
            )
        return product.T[:columns, :columns]
    product = np.zeros((columns, columns), order="F")
    for block in blocks:
        matrix, transposed = (block.T, 0) if block.flags.c_contiguous else (block, 1)
        blas.dsyrk(1.0, matrix, 1.0, product, transposed, overwrite_c=True)
    return product


def _cholesky_factor(
    read: Callable[[], Iterator[Floats]], used: int, columns: int
) -> Floats | None:
    """The same triangle from the cross-product, many times faster; None if that loses a tie."""
    product = _cross_product(read(), used, columns)
    squares = product.diagonal()
    if not 1e-280 < squares.min() <= squares.max() < 1e280:
        return None
    norms = np.sqrt(squares)
    product *= 1 / norms
    product *= 1 / norms[:, None]
    factor, failed = lapack.dpotrf(product, overwrite_a=True)
    if failed:
        return None
    inverse = lapack.dtrtri(factor)[0]
    of_predictors, of_response = (
        np.square(blas.dnrm2(part.ravel("K"))) for part in (inverse[:, :-1], inverse[:, -1])
    )
    if not (of_predictors <= _MOST_T and of_response <= _MOST_T_TO_MEND):
        return None
    factor *= norms
    if of_predictors + of_response > _MOST_T:
        _mend_response(factor, read())
    return factor  # type: ignore[no-any-return]


def _mend_response(factor: Floats, blocks: Iterator[Floats]) -> None:
    """Redo y's column from the residuals of the full fit, where only a close fit made T large.

    Any SSE is the full model's plus a quadratic form in X'X, so the T that remains is X's alone.
    """
    triangle = np.asfortranarray(factor[:-1, :-1])
    combination = np.append(-blas.dtrsv(triangle, factor[:-1, -1]), 1.0)
    products, square = np.zeros(len(factor)), 0.0
    for block in blocks:
        residuals = block @ combination
        products += residuals @ block
        square += residuals @ residuals
    missed = blas.dtrsv(triangle, products[:-1], trans=True)
    factor[:-1, -1] += missed
    factor[-1, -1] = math.sqrt(square - missed @ missed)


def _column_norms(matrix: Floats) -> Floats:
    """hypot forms no square, so none overflows; but it is slow."""
    if matrix.size > _CHEAP_HYPOT:
        squares = np.einsum("ij,ij->j", matrix, matrix)
        extreme = ~((squares > 1e-280) & (squares < 1e280))
        norms: Floats = np.sqrt(squares)
        norms[extreme] = np.hypot.reduce(matrix[:, extreme], axis=0, initial=0.0)
        return norms
    return np.hypot.reduce(matrix, axis=0, initial=0.0)  # type: ignore[no-any-return]


def _scaled(centred: Floats, means: Floats, root_weight: float, most_t: float) -> Reduced:
    norms = _column_norms(centred)
    uncentred = np.hypot(norms, means * root_weight)
    divisors = norms
    varies = norms > 2 * RANK_TOLERANCE * uncentred
    if not all(varies.tolist()):
        norms, divisors = np.where(varies, norms, 0.0), np.where(varies, norms, math.inf)
    values = vector_zeros(len(norms), len(centred) + 1)
    np.divide(centred.T, divisors[:, None], out=values[:, : len(centred)])
    magnitude = np.maximum(uncentred / divisors, 1.0)
    return Reduced(
        Columns(values, magnitude), len(centred), means, norms, float(root_weight) ** 2, most_t
    )
