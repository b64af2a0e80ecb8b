"""Sets of rows as small matrices, which merge as if the rows had never been apart."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from fastsel.data.reduction import (
    _CHEAP_QR,
    _MOST_T,
    Reduced,
    _cholesky_factor,
    _cross_product,
    _orthogonal_factor,
    _scaled,
    _triangle,
    _weighted_blocks,
)
from fastsel.data.rows import Rows
from fastsel.kernels.jit import Floats


class Piece(NamedTuple):
    """A triangle with the cross-product of the weighted [1, X - shift, y - shift].

    Without an intercept it lacks the column of ones, and the shift is zero. That column carries
    what the shift missed of the means, so merging loses nothing to their rounding.
    """

    factor: Floats
    shift: Floats
    weight: float
    most_t: float = math.inf

    @property
    def intercept(self) -> bool:
        return len(self.factor.T) > len(self.shift)

    def reduced(self) -> Reduced:
        if not self.intercept:
            return _scaled(self.factor, self.shift, math.sqrt(self.weight), self.most_t)
        root = self.factor[0, 0]
        return _scaled(
            self.factor[1:, 1:], self.shift + self.factor[0, 1:] / root, root, self.most_t
        )


def piece_of_rows(rows: Rows, intercept: bool, means: Floats | None = None) -> Piece:
    shift = np.zeros(rows.width) if not intercept else rows.means() if means is None else means
    read = partial(_weighted_blocks, rows, shift, intercept)
    factor = None
    if rows.used > rows.width and rows.used * rows.width**2 >= _CHEAP_QR:
        factor = _cholesky_factor(read, rows.used, rows.width + intercept)
    return Piece(_orthogonal_factor(read()) if factor is None else factor, shift, rows.weight)


def piece_of(reduced: Reduced, intercept: bool) -> Piece:
    centred = reduced.columns.values[:, : reduced.height].T * reduced.norms
    factor = np.pad(centred, (int(intercept), 0))
    if intercept:
        factor[0, 0] = math.sqrt(reduced.total_weight)
    return Piece(factor, reduced.means, reduced.total_weight)


def product_of_rows(rows: Rows, intercept: bool, shift: Floats, total: int) -> Floats:
    upper = _cross_product(_weighted_blocks(rows, shift, intercept), total, rows.width + intercept)
    return np.where(_upper_ones(len(upper)), upper, 0.0)


@lru_cache(1)
def _upper_ones(size: int) -> Any:
    return np.tri(size, dtype=bool).T


def piece_of_product(product: Floats, shift: Floats, weight: float) -> Piece | None:
    squares = product.diagonal()
    if not 1e-280 < squares.min() <= squares.max() < 1e280:
        return None
    norms = np.sqrt(squares)
    factor, failed = lapack.dpotrf(product / norms / norms[:, None], overwrite_a=True)
    if failed or not blas.dnrm2(lapack.dtrtri(factor)[0].ravel("K")) ** 2 <= _MOST_T:
        return None
    return Piece(factor * norms, shift, weight, _MOST_T)


def merge_pieces(pieces: Sequence[Piece]) -> Piece:
    """A QR of their triangles, each moved to a shift near the mean of them all."""
    weights, shifts = np.array([p.weight for p in pieces]), np.array([p.shift for p in pieces])
    shift = shifts[0] + weights / weights.sum() @ (shifts - shifts[0])
    stack = np.vstack([piece.factor for piece in pieces])
    if pieces[0].intercept and (shifts != shift).any():
        heights = [len(piece.factor) for piece in pieces]
        stack[:, 1:] += stack[:, :1] * np.repeat(shifts - shift, heights, axis=0)
    return Piece(_triangle(stack), shift, float(weights.sum()))
