"""The other end of a node: the fit on all its terms, free as well as taken.

With V the inverse of the Schur complement and β the free columns' coefficients, dropping the set D
raises the SSE by β_D' V_DD⁻¹ β_D. So here, unlike in the complement, taking a column is free and
leaving it is the rank-one update. Positions are those of the same level of the Sweeps.
"""

from typing import NamedTuple

import numpy as np

from fastsel.kernels.jit import Floats, Ints, kernel
from fastsel.kernels.sweeps import COUNT, Sweeps, column_shift, entry, response_shift
from fastsel.kernels.vector import spread, vector_count, vector_zeros, vectors

# Columns of Inverses.fit: the SSE of all the node's terms, and the error of a bound made from it.
FLOOR, RELATIVE_ERROR, ABSOLUTE_ERROR = range(3)


class Inverses(NamedTuple):
    matrix: Floats  # (levels, columns + 1, columns): V in full, then a scratch row
    beta: Floats  # (levels, columns)
    fit: Floats


def new_inverses(levels: int, columns: int) -> Inverses:
    matrix = vector_zeros(levels, columns + 1, columns)
    return Inverses(matrix, vector_zeros(levels, columns), np.zeros((levels, 3)))


@kernel
def _eliminate(inverses: Inverses, level: int, count: int, row: int, pivot: float) -> None:
    """Subtract from the first `count` rows their multiples of the symmetric matrix's `row`."""
    matrix = inverses.matrix[level]
    pivots, scale = vectors(matrix, row), 1.0 / pivot
    for i in range(count):
        target, multiplier = vectors(matrix, i), spread(matrix[row, i] * scale)
        for v in range(vector_count(count)):
            target[v] -= multiplier * pivots[v]


@kernel
def invert(inverses: Inverses, sweeps: Sweeps, level: int, headroom: float) -> bool:
    """Sweep in every free column. True if the complement is benign.

    That is, it is positive definite, and the shift lowers no SSE by more than 1/headroom of it.
    """
    count, matrix, beta = sweeps.levels[level, COUNT], inverses.matrix[level], inverses.beta[level]
    for i in range(count):  # from -G, the sweeps end at V
        beta[i] = sweeps.cross[level, i]
        for j in range(i + 1):
            matrix[i, j] = matrix[j, i] = -entry(sweeps, level, i, j)
    floor = sweeps.sse[level]
    for swept in range(count):
        pivot = -matrix[swept, swept]
        if not pivot > 0.0:
            return False
        row, copy = vectors(matrix, swept), vectors(matrix, count)
        for v in range(vector_count(count)):
            copy[v] = row[v]
        _eliminate(inverses, level, count, count, -pivot)
        coefficient, scale = beta[swept] / pivot, 1.0 / pivot
        floor -= beta[swept] * coefficient
        for i in range(count):
            beta[i] += coefficient * matrix[count, i]
            matrix[i, swept] = matrix[swept, i] = matrix[count, i] * scale
        matrix[swept, swept], beta[swept] = scale, coefficient
    relative, absolute = 0.0, response_shift(sweeps, level)
    for i in range(count):
        relative += column_shift(sweeps, level, i) * matrix[i, i]
        absolute += column_shift(sweeps, level, i) * beta[i] ** 2
    fit = inverses.fit[level]
    fit[FLOOR], fit[RELATIVE_ERROR], fit[ABSOLUTE_ERROR] = floor, relative, absolute
    return bool(floor > 0.0 and headroom * (relative + absolute / floor) < 1.0)


@kernel
def drop_last(inverses: Inverses, level: int, count: int) -> None:
    """Leave out the last of `count` columns."""
    last = count - 1
    pivot = inverses.matrix[level, last, last]
    ratio = inverses.beta[level, last] / pivot
    inverses.fit[level, FLOOR] += ratio * inverses.beta[level, last]
    beta, pivots = vectors(inverses.beta, level), vectors(inverses.matrix, (level, last))
    for v in range(vector_count(last)):
        beta[v] -= spread(ratio) * pivots[v]
    _eliminate(inverses, level, last, last, pivot)


@kernel
def exchange(inverses: Inverses, level: int, count: int, a: int, b: int) -> None:
    matrix, beta = inverses.matrix[level], inverses.beta[level]
    first, second = vectors(matrix, a), vectors(matrix, b)
    for v in range(vector_count(count)):
        first[v], second[v] = second[v], first[v]
    for i in range(count):
        matrix[i, a], matrix[i, b] = matrix[i, b], matrix[i, a]
    beta[a], beta[b] = beta[b], beta[a]


@kernel
def gather(inverses: Inverses, level: int, positions: Ints, count: int, in_order: bool) -> None:
    """Copy the first `count` of these positions to the next level."""
    source, target = inverses.matrix[level], inverses.matrix[level + 1]
    for i in range(count):
        inverses.beta[level + 1, i] = inverses.beta[level, positions[i]]
        if in_order:
            row, copy = vectors(source, i), vectors(target, i)
            for v in range(vector_count(count)):
                copy[v] = row[v]
        else:
            for j in range(count):
                target[i, j] = source[positions[i], positions[j]]
    for item in range(inverses.fit.shape[1]):
        inverses.fit[level + 1, item] = inverses.fit[level, item]
