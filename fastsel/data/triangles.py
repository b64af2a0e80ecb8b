"""Factorise blocks of rows: by their cross-product where that is safe, and otherwise by QR."""

import math
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, pairwise

import numpy as np
from scipy.linalg import blas, lapack

from fastsel.data.rows import Rows, gathered
from fastsel.data.table import Numbers
from fastsel.kernels.cross_product import add_cross_product, new_product
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.ranking import TIE_TOLERANCE

# A cross-product loses up to 6·eps·T of an SSE, T being ‖R⁻¹‖² for unit-norm columns.
MOST_T = TIE_TOLERANCE / (12 * sys.float_info.epsilon)
_MOST_T_TO_MEND = 1e12  # a closer fit may be a perfect one, which only QR can tell
_CHEAP_QR = 100_000  # rows × columns²
# Less is not worth compiling for, and more is worth the threads of BLAS.
_OWN_PRODUCT_WORK, _OWN_PRODUCT_COLUMNS = range(10**7, 2 * 10**10), range(32, 2048)
_PANEL = 24
_UPPER = np.tri(_PANEL).T


def factorise(rows: Rows, shift: Floats, intercept: bool, needs_qr: bool) -> tuple[Floats, float]:
    """A matrix with the cross-product of the weighted [1, X - shift, y - shift], and a bound on T.

    It is a triangle; or if the rows are few, they themselves, with only the first column cleared.
    """
    read, used = partial(weighted_blocks, rows, shift, intercept), rows.used
    if used <= rows.width:
        factor = stacked(read(), used)
        if intercept:
            _reflect_first_column(factor)
        return factor, math.inf
    if used * rows.width**2 >= _CHEAP_QR and not needs_qr:
        quick = cholesky_factor(_cross_product(read(), used, rows.width + intercept).upper, read)
        if quick is not None:
            return quick, MOST_T
    return _orthogonal_factor(read()), math.inf


def cross_product(rows: Rows, shift: Floats, intercept: bool, in_all: int) -> Floats:
    """Its upper triangle, with zeros below. `in_all` counts the rows of this and similar calls."""
    blocks = weighted_blocks(rows, shift, intercept)
    return _cross_product(blocks, in_all, rows.width + intercept).cleared()


def close_fit(product: Floats) -> Floats | None:
    """The last column's slopes on the rest, if only its close fit spoils the cross-product."""
    triangle = cholesky_factor(product[:-1, :-1].copy("F"), None)
    if triangle is None:
        return None
    projected, total = blas.dtrsv(triangle, product[:-1, -1], trans=True), product[-1, -1]
    is_perfect = not _MOST_T_TO_MEND * (total - projected @ projected) > total
    return None if is_perfect else blas.dtrsv(triangle, projected)


def cross_products(rows: Rows, shift: Floats, intercept: bool, labels: Numbers) -> list[Floats]:
    """The same for the rows of each label from 0, in one pass, by sorting out each block."""
    every = np.arange(int(labels.max()) + 2, dtype=labels.dtype)
    products = [_CrossProduct(rows.width + intercept, rows.used) for _ in every[1:]]
    for block, which in rows.blocks(shift):
        block, own = _weighted(rows, block, which, intercept), labels[which]
        order = own.argsort(kind="stable")
        for product, (start, stop) in zip(
            products, pairwise(own[order].searchsorted(every).tolist()), strict=True
        ):
            if start < stop:
                product.add(gathered(block, order[start:stop]))
    return [product.cleared() for product in products]


def weighted_blocks(rows: Rows, shift: Floats, intercept: bool) -> Iterator[Floats]:
    return (_weighted(rows, block, which, intercept) for block, which in rows.blocks(shift))


def _weighted(rows: Rows, block: Floats, which: slice | Ints, intercept: bool) -> Floats:
    if rows.weights is not None:
        block *= np.sqrt(rows.weights[which, None])
    return block if intercept else block[:, 1:]


def stacked(blocks: Iterator[Floats], used: int) -> Floats:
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
    matrix[1:, 0] = 0.0


def triangle_of(matrix: Floats) -> Floats:
    rows, columns = matrix.shape
    if columns <= _PANEL:
        factored = lapack.dgeqrf(matrix, overwrite_a=True)[0][:columns]
        return factored * _UPPER[: len(factored), :columns]  # type: ignore[no-any-return]
    # The recursive form is several times faster on a tall block.
    factors: Floats = lapack.dgeqrt(min(_PANEL, rows), matrix, overwrite_a=True)[0]
    return np.triu(factors[:columns])


def _orthogonal_factor(blocks: Iterator[Floats]) -> Floats:
    """QR of each block, merged in pairs so that rounding grows only as the log of their number."""
    pending: list[Floats] = []
    for count, block in enumerate(blocks, 1):
        pending.append(triangle_of(block))
        while count % 2 == 0:
            pending[-2:] = [triangle_of(np.vstack(pending[-2:]))]
            count //= 2
    return pending[0] if len(pending) == 1 else triangle_of(np.vstack(pending))


class _CrossProduct:
    """A sum over blocks. `in_all` counts the rows of this and of similar sums."""

    def __init__(self, columns: int, in_all: int) -> None:
        self._columns, self._panels = columns, None
        if columns in _OWN_PRODUCT_COLUMNS and in_all * columns**2 in _OWN_PRODUCT_WORK:
            self._sums, self._panels = new_product(columns)
        else:
            self._sums = np.zeros((columns, columns), order="F")

    def add(self, block: Floats) -> None:
        by_rows = not block.flags.f_contiguous
        if self._panels is None:
            blas.dsyrk(
                1.0, block.T if by_rows else block, 1.0, self._sums, not by_rows, overwrite_c=True
            )
        else:
            values = block.ravel("C" if by_rows else "F")
            add_cross_product(values, self._columns, by_rows, self._sums, self._panels)

    @property
    def upper(self) -> Floats:
        """What lies below the diagonal is not to be read."""
        if self._panels is None:
            return self._sums
        return self._sums.T[: self._columns, : self._columns]

    def cleared(self) -> Floats:
        """With zeros below the diagonal."""
        if self._panels is None:
            return self._sums
        return np.tril(self.upper.T).T


def _cross_product(blocks: Iterator[Floats], in_all: int, columns: int) -> _CrossProduct:
    product = _CrossProduct(columns, in_all)
    for block in blocks:
        product.add(block)
    return product


def cholesky_factor(product: Floats, read: Callable[[], Iterator[Floats]] | None) -> Floats | None:
    """The same triangle from the cross-product, many times faster; None if that loses a tie.

    `product` is overwritten. A close fit can be mended only if its blocks can be `read` again.
    """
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
    if not (of_predictors <= MOST_T and of_response <= _MOST_T_TO_MEND):
        return None
    factor *= norms
    if of_predictors + of_response > MOST_T:
        if read is None:
            return None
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
