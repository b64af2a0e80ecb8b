"""Public primitives on plain arrays: the sweep operator, and a factor whose columns come and go.

`order[j]` is the column of X that is now column j of R. The first `size` are the model.
"""

import math

import numpy as np

from fastsel.kernels.jit import Floats, Ints, kernel, public
from fastsel.kernels.qr import QR, RANK_TOLERANCE, Columns, append
from fastsel.kernels.vector import LANES, vector_count

_LEAST_SQUARE = 1e-280


@public
def sweep(matrix: Floats, pivot: int) -> None:
    """Goodnight's sweep of a square matrix, in place. A second sweep of a pivot undoes the first.

    On the cross-product of [X y], the last column then holds the slopes of the swept columns, and
    ends with the SSE. It squares the condition number and tests no rank; `add` does neither.
    """
    if not 0 <= pivot < len(matrix) == matrix.shape[1]:
        raise ValueError("sweep needs a square matrix, and a pivot within it")
    if not isinstance(matrix[pivot, pivot], float):
        raise ValueError("sweep works in place, so it needs a matrix of float64")
    if matrix[pivot, pivot] == 0.0:
        raise ValueError("sweep needs a pivot that is not zero")
    inverse = 1.0 / matrix[pivot, pivot]
    matrix[pivot, pivot] = 1.0
    for j in range(len(matrix)):
        matrix[pivot, j] *= inverse
    for i in range(len(matrix)):
        if i != pivot:
            multiplier, matrix[i, pivot] = matrix[i, pivot], 0.0
            for j in range(len(matrix)):
                matrix[i, j] -= multiplier * matrix[pivot, j]


@public
def factorise(X: Floats, y: Floats, intercept: bool) -> Floats:
    """The upper triangle R of [X y], centred if there is an intercept, by Householder QR.

    A column that depends on those before it, by fastsel's rank test, gets exactly no residual.
    """
    n, k = X.shape
    if n == 0 or len(y) != n:
        raise ValueError("X and y must have the same number of rows, and at least one")
    rows = vector_count(n + 1) * LANES
    columns, norms = Columns(np.zeros((k + 1, rows)), np.ones(k + 1)), np.zeros(k + 1)
    for j in range(k + 1):
        for i in range(n):
            columns.values[j, i] = X[i, j] if j < k else y[i]
        norms[j] = standardise(columns, j, n, intercept)
        if not math.isfinite(norms[j]):
            raise ValueError("X and y must be finite, and their squares must fit in a float64")
    slots = min(k, rows) + 3
    notes, indices = np.zeros((2, slots)), np.full((2, slots), -1)
    triangle, reflectors = np.zeros((slots, rows)), np.zeros((slots, rows))
    qr = QR(triangle, reflectors, indices[0], indices[1], notes[0], notes[1], np.zeros((3, rows)))
    result, rank = np.zeros((k + 1, k + 1)), 0
    for j in range(k + 1):
        slot = rank
        rank += append(columns, qr, slot, j)
        for i in range(rank):
            result[i, j] = triangle[slot, i] * norms[j]
    return result


@kernel
def standardise(columns: Columns, j: int, n: int, centre: bool) -> float:
    """Scale a column to unit norm, after centring it if asked; return the norm that it had.

    That is infinite if its squares do not fit in a float64.
    """
    x, uncentred, square, is_zero = columns.values[j], 0.0, 0.0, True
    for i in range(n):
        uncentred, is_zero = uncentred + x[i] * x[i], is_zero and x[i] == 0.0
    for _ in range(2 * centre):  # the second pass takes out the rounding of the first
        mean = 0.0
        for i in range(n):
            mean += x[i] / n
        for i in range(n):
            x[i] -= mean
    for i in range(n):
        square += x[i] * x[i]
    if not (is_zero or _LEAST_SQUARE < uncentred < math.inf):
        return math.inf
    norm = math.sqrt(square) if square > (2 * RANK_TOLERANCE) ** 2 * uncentred else 0.0
    for i in range(n):
        x[i] = x[i] / norm if norm else 0.0
    columns.magnitude[j] = math.sqrt(uncentred) / norm if norm else 1.0
    return norm


@public
def add(R: Floats, order: Ints, size: int, column: int) -> int:
    """Put a column of X in the model, in place, and return the new size.

    The size stays as it was if the column is in already, or depends on those that are.
    """
    position = _position(R, order, size, column)
    if position < size:
        return size
    slopes = np.empty(size)
    _solve(R, size, position, slopes)
    scale = math.sqrt(_square(R, position, 0))
    for j in range(size):
        scale += abs(slopes[j]) * math.sqrt(_square(R, j, 0))
    if not math.sqrt(_square(R, position, size)) > RANK_TOLERANCE * scale:
        return size
    for j in range(position - 1, size - 1, -1):
        _exchange(R, order, j)
    return size + 1


@public
def drop(R: Floats, order: Ints, size: int, column: int) -> int:
    """Take a column of X out of the model, in place, and return the new size."""
    position = _position(R, order, size, column)
    for j in range(position, size - 1):
        _exchange(R, order, j)
    return size - (position < size)


@public
def sse(R: Floats, size: int) -> float:
    """The SSE of the model of the first `size` columns."""
    _check(R, len(R) - 1, size)
    return _square(R, len(R) - 1, size)


@public
def coefficients(R: Floats, order: Ints, size: int) -> Floats:
    """The model's slope for each column of X, zero when out."""
    _check(R, len(order), size)
    slopes, coef = np.empty(size), np.zeros(len(order))
    _solve(R, size, len(order), slopes)
    for j in range(size):
        if not 0 <= order[j] < len(order):
            raise ValueError("order must be a permutation of the columns of X")
        coef[order[j]] = slopes[j]
    return coef


@kernel
def _check(R: Floats, columns: int, size: int) -> None:
    if not 0 <= size <= columns or R.shape != (columns + 1, columns + 1):
        raise ValueError("R must be square, with one more column than order has or size counts")
    if not isinstance(R[0, 0], float):
        raise ValueError("R must be a matrix of float64")
    for j in range(size):
        if R[j, j] == 0.0:
            raise ValueError("the first size columns are dependent; build a model with add")


@kernel
def _position(R: Floats, order: Ints, size: int, column: int) -> int:
    _check(R, len(order), size)
    for position in range(len(order)):
        if order[position] == column:
            return position
    raise ValueError("there is no such column in order")


@kernel
def _square(R: Floats, column: int, first_row: int) -> float:
    total = 0.0
    for i in range(first_row, column + 1):
        total += R[i, column] ** 2
    return total


@kernel
def _solve(R: Floats, size: int, column: int, slopes: Floats) -> None:
    for i in range(size - 1, -1, -1):
        rest = R[i, column]
        for j in range(i + 1, size):
            rest -= R[i, j] * slopes[j]
        slopes[i] = rest / R[i, i]


@kernel
def _exchange(R: Floats, order: Ints, j: int) -> None:
    """Swap columns j and j + 1, and restore the triangle by a Givens rotation."""
    order[j], order[j + 1] = order[j + 1], order[j]
    for i in range(j + 2):
        R[i, j], R[i, j + 1] = R[i, j + 1], R[i, j]
    if R[j + 1, j] != 0.0:
        length = math.hypot(R[j, j], R[j + 1, j])
        cosine, sine = R[j, j] / length, R[j + 1, j] / length
        for other in range(j, len(R)):
            upper, lower = R[j, other], R[j + 1, other]
            R[j, other], R[j + 1, other] = (
                cosine * upper + sine * lower,
                cosine * lower - sine * upper,
            )
        R[j + 1, j] = 0.0
