"""The other end of a node: the fit on all its terms, free as well as taken.

With V the inverse of the Schur complement and β the free columns' coefficients, dropping the set D
raises the SSE by β_D' V_DD⁻¹ β_D. So here, unlike in the complement, taking a column is free and
leaving it is the rank-one update. Positions are those of the same level of the Sweeps.

The child that takes a column borrows its parent's V. The update for the child that leaves it waits
until the walk comes back, when the limits may well have made it needless.
"""

from typing import NamedTuple

import numpy as np

from fastsel.kernels.jit import Floats, Ints, kernel
from fastsel.kernels.sweeps import COUNT, Sweeps, column_shift, entry, response_shift
from fastsel.kernels.vector import (
    absolute,
    copy,
    larger,
    spread,
    vector_count,
    vector_zeros,
    vectors,
)

# Rows of Inverses.edges: β; V's diagonal; zⱼ = βⱼ/Vⱼⱼ; at least Σᵢ max(zᵢVᵢⱼzⱼ, 0).
BETA, VARIANCE, DIRECTION, AGAINST = range(4)
_EDGES = 4
# Columns of Inverses.fit: the SSE of all the node's terms, and the error of a bound made from it.
FLOOR, RELATIVE_ERROR, ABSOLUTE_ERROR = range(3)
# Columns of Inverses.state: the level whose matrix has V; its columns, with those to be dropped.
HOME, HELD = range(2)

_OVER_HALF = 0.5 + 1e-13  # the excess covers the rounding of AGAINST and of its downdates
_TINY = 1e-300


class Inverses(NamedTuple):
    matrix: Floats  # (levels, columns + 1, columns): V in full, then a scratch row
    edges: Floats  # (levels, 4, columns)
    fit: Floats
    state: Ints
    came_from: Ints  # (levels, columns): for a column set aside, the position that it had
    scratch: Floats


def new_inverses(levels: int, columns: int) -> Inverses:
    edges = vector_zeros(levels + 1, _EDGES, columns)
    return Inverses(
        matrix=vector_zeros(levels, columns + 1, columns),
        edges=edges[:-1],
        fit=np.zeros((levels, 3)),
        state=np.zeros((levels, 2), np.int64),
        came_from=np.zeros((levels, columns), np.int64),
        scratch=edges[-1, 0],
    )


@kernel
def invert(inverses: Inverses, sweeps: Sweeps, level: int, headroom: float, halt: Ints) -> bool:
    """Sweep in every free column. True if the complement is benign.

    That is, it is positive definite, and the shift lowers no SSE by more than 1/headroom of it.
    """
    count, matrix = sweeps.levels[level, COUNT], inverses.matrix[level]
    beta = inverses.edges[level, BETA]
    for i in range(count):  # from -G, the sweeps end at V
        beta[i] = sweeps.cross[level, i]
        for j in range(i + 1):
            matrix[i, j] = matrix[j, i] = -entry(sweeps, level, i, j)
    floor, pivots = sweeps.sse[level], vectors(matrix, count)
    for swept in range(count):
        if halt[0] or not matrix[swept, swept] < 0.0:
            return False
        scale = -1.0 / matrix[swept, swept]
        copy(pivots, vectors(matrix, swept), vector_count(count))
        coefficient = beta[swept] * scale
        floor -= beta[swept] * coefficient
        for i in range(count):
            row, multiplier = vectors(matrix, i), matrix[count, i] * scale
            for v in range(vector_count(count)):
                row[v] += spread(multiplier) * pivots[v]
            beta[i] += coefficient * matrix[count, i]
            matrix[i, swept] = multiplier
        for v in range(vector_count(count)):
            vectors(matrix, swept)[v] = spread(scale) * pivots[v]
        matrix[swept, swept], beta[swept] = scale, coefficient
    relative, shifted = 0.0, response_shift(sweeps, level)
    for i in range(count):
        inverses.edges[level, VARIANCE, i] = matrix[i, i]
        relative += column_shift(sweeps, level, i) * matrix[i, i]
        shifted += column_shift(sweeps, level, i) * beta[i] ** 2
    fit = inverses.fit[level]
    fit[FLOOR], fit[RELATIVE_ERROR], fit[ABSOLUTE_ERROR] = floor, relative, shifted
    inverses.state[level, HOME] = level
    _update(inverses, level, count, 0.0, 0.0)
    return bool(floor > 0.0 and headroom * (relative + shifted / floor) < 1.0)


@kernel
def _update(inverses: Inverses, level: int, count: int, scale: float, ratio: float) -> None:
    """With p the row after the first `count`, V -= scale·pp' and β -= ratio·p.

    Writes to the level's own matrix, and makes AGAINST in the same pass: a sum of positive parts is
    half that of the values and their magnitudes.
    """
    source, target = inverses.matrix[inverses.state[level, HOME]], inverses.matrix[level]
    edges, pivots, multipliers = inverses.edges[level], vectors(source, count), inverses.scratch
    beta, variance, z = vectors(edges, BETA), vectors(edges, VARIANCE), vectors(edges, DIRECTION)
    for v in range(vector_count(count)):
        vectors(multipliers, 0)[v] = multiplier = pivots[v] * spread(scale)
        beta[v] -= spread(ratio) * pivots[v]
        variance[v] -= multiplier * pivots[v]
        z[v] = beta[v] / variance[v]
    for v in range(vector_count(count)):
        pivot, total, magnitude = pivots[v], spread(0.0), spread(0.0)
        for i in range(count):
            updated = vectors(source, i)[v] - spread(multipliers[i]) * pivot
            vectors(target, i)[v] = updated
            product = spread(edges[DIRECTION, i]) * updated
            total, magnitude = total + product, magnitude + absolute(product)
        twice = spread(_OVER_HALF) * absolute(z[v]) * magnitude + spread(_TINY)
        vectors(edges, AGAINST)[v] = twice + spread(0.5) * z[v] * total
    inverses.state[level, HOME], inverses.state[level, HELD] = level, count


@kernel
def floor_without_last(inverses: Inverses, level: int) -> float:
    last, edges = inverses.state[level, HELD] - 1, inverses.edges[level]
    return float(inverses.fit[level, FLOOR] + edges[DIRECTION, last] * edges[BETA, last])


@kernel
def drop_past(inverses: Inverses, level: int, kept: int) -> None:
    """Leave out every column but the first `kept`."""
    edges = inverses.edges[level]
    for last in range(inverses.state[level, HELD] - 1, kept - 1, -1):
        inverses.fit[level, FLOOR] = floor_without_last(inverses, level)
        _update(inverses, level, last, 1.0 / edges[VARIANCE, last], edges[DIRECTION, last])


@kernel
def take_past(inverses: Inverses, level: int, kept: int) -> None:
    """Take every column but the first `kept`."""
    matrix, edges = inverses.matrix[inverses.state[level, HOME]], inverses.edges[level]
    z, against = vectors(edges, DIRECTION), vectors(edges, AGAINST)
    for taken in range(kept, inverses.state[level, HELD]):
        row, own = vectors(matrix, taken), spread(edges[DIRECTION, taken])
        for v in range(vector_count(kept)):
            against[v] -= larger(own * row[v] * z[v], spread(0.0))
    inverses.state[level, HELD] = kept


@kernel
def set_aside(inverses: Inverses, level: int, position: int, last: int) -> None:
    """Exchange two columns, in a way that `give_back` can undo."""
    inverses.came_from[level, last] = position
    state = inverses.state[level]
    _exchange(inverses.matrix[state[HOME]], state[HELD], position, last)
    for edge in range(_EDGES):
        row = inverses.edges[level, edge]
        row[position], row[last] = row[last], row[position]


@kernel
def give_back(inverses: Inverses, level: int, home: int, kept: int, held: int) -> None:
    """Restore the order of a matrix, if it was borrowed."""
    for last in range(kept, held if home != level else kept):
        _exchange(inverses.matrix[home], held, inverses.came_from[level, last], last)


@kernel
def _exchange(matrix: Floats, count: int, a: int, b: int) -> None:
    first, second = vectors(matrix, a), vectors(matrix, b)
    for v in range(vector_count(count)):
        first[v], second[v] = second[v], first[v]
    for i in range(count):
        matrix[i, a], matrix[i, b] = matrix[i, b], matrix[i, a]


@kernel
def hand_down(inverses: Inverses, level: int, positions: Ints, in_order: bool) -> None:
    """Give the next level these positions: as a loan if they are in order, or else as a copy."""
    child, count = level + 1, inverses.state[level, HELD]
    for item in range(inverses.fit.shape[1]):
        inverses.fit[child, item] = inverses.fit[level, item]
    inverses.state[child, HOME] = inverses.state[level, HOME] if in_order else child
    inverses.state[child, HELD] = count
    edges, copies = inverses.edges[level], inverses.edges[child]
    if in_order:
        for edge in range(_EDGES):
            copy(vectors(copies, edge), vectors(edges, edge), vector_count(count))
        return
    source, target = inverses.matrix[inverses.state[level, HOME]], inverses.matrix[child]
    for i in range(count):
        for edge in range(_EDGES):
            copies[edge, i] = edges[edge, positions[i]]
        for j in range(count):
            target[i, j] = source[positions[i], positions[j]]
