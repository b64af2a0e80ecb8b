"""A stack of Schur complements: the cross-product of a node's free columns and y, given its taken.

Each diagonal entry starts lowered by a `shift` that exceeds its rounding error. The SSE of the
shifted matrix is min (SSE(β) - Σ shiftⱼ·βⱼ²), so while the pivots stay positive it is a lower
bound on the true one, with a margin that fits each subset's own conditioning and costs nothing.
"""

from typing import NamedTuple

import numpy as np

from fastsel.kernels.jit import Floats, Ints, kernel
from fastsel.kernels.vector import LANES, spread, vector_count, vector_zeros, vectors

MOST_COLUMNS = 8192  # a wider node is split by orthogonal steps
_MOST_NUMBERS = 1 << 25  # past this much memory, deep levels start a new stack

# Columns of Sweeps.levels: columns free; columns taken; state; the level whose orthogonal step it
# descends from; the largest size still open.
COUNT, SLOPES, STATE, ANCHOR, LARGEST = range(5)
# States: no complement; valid lower bounds; tight ones, with positive pivots; an inverse as well.
ABSENT, BOUNDING, BENIGN, INVERTED = range(4)


class Sweeps(NamedTuple):
    gram: Floats  # (levels, columns, columns): below the diagonal only
    flat: Floats  # the same memory, which may hold a strip: the last rows of a wider matrix
    diagonal: Floats  # (levels, columns)
    cross: Floats  # (levels, columns): the products with y
    sse: Floats  # (levels)
    shift: Floats  # [anchor, design column], the response last
    column: Ints  # (levels, columns): the design column at each position
    levels: Ints


def new_sweeps(columns: int, max_size: int) -> Sweeps:
    side = min(columns, MOST_COLUMNS) if max_size > 1 or columns <= MOST_COLUMNS else 0
    levels = min(max_size + 2, max(_MOST_NUMBERS // (side * side + 1), 4))
    gram = vector_zeros(levels, side, side)
    return Sweeps(
        gram=gram,
        flat=gram.reshape(levels, -1),
        diagonal=vector_zeros(levels, columns),
        cross=vector_zeros(levels, columns),
        sse=np.zeros(levels),
        shift=np.zeros((levels, columns + 1)),
        column=np.zeros((levels, columns), np.int64),
        levels=np.zeros((levels, 5), np.int64),
    )


@kernel
def row_length(sweeps: Sweeps, count: int, first: int) -> int:
    """In `flat`, for the rows from `first` on of a matrix of `count` columns."""
    return vector_count(count) * LANES if first else int(sweeps.gram.shape[2])


@kernel
def entry(sweeps: Sweeps, level: int, i: int, j: int) -> float:
    if i == j:
        return float(sweeps.diagonal[level, i])
    return float(sweeps.gram[level, max(i, j), min(i, j)])


@kernel
def column_shift(sweeps: Sweeps, level: int, position: int) -> float:
    return float(sweeps.shift[sweeps.levels[level, ANCHOR], sweeps.column[level, position]])


@kernel
def response_shift(sweeps: Sweeps, level: int) -> float:
    return float(sweeps.shift[sweeps.levels[level, ANCHOR], sweeps.column.shape[1]])


@kernel
def sweep_edges(sweeps: Sweeps, level: int, target: int) -> None:
    """Write to `target` all but the `gram` of the complement once the last column is taken."""
    last = sweeps.levels[level, COUNT] - 1
    inverse = 1.0 / sweeps.diagonal[level, last]
    coefficient = sweeps.cross[level, last] * inverse
    sweeps.sse[target] = sweeps.sse[level] - sweeps.cross[level, last] * coefficient
    pivots = vectors(sweeps.gram, (level, last))
    diagonal, new_diagonal = vectors(sweeps.diagonal, level), vectors(sweeps.diagonal, target)
    cross, new_cross = vectors(sweeps.cross, level), vectors(sweeps.cross, target)
    for v in range(vector_count(last)):
        new_diagonal[v] = diagonal[v] - pivots[v] * spread(inverse) * pivots[v]
        new_cross[v] = cross[v] - spread(coefficient) * pivots[v]
    sweeps.levels[target, COUNT] = last
    sweeps.levels[target, SLOPES] = sweeps.levels[level, SLOPES] + 1


@kernel
def sweep_last(sweeps: Sweeps, level: int, target: int) -> None:
    """Write to `target`, which may be `level`, the complement once the last column is taken."""
    last = sweeps.levels[level, COUNT] - 1
    inverse = 1.0 / sweeps.diagonal[level, last]
    pivots = vectors(sweeps.gram, (level, last))
    for i in range(last):
        sweeps.column[target, i] = sweeps.column[level, i]
        multiplier = spread(sweeps.gram[level, last, i] * inverse)
        row, result = vectors(sweeps.gram, (level, i)), vectors(sweeps.gram, (target, i))
        for v in range(vector_count(i)):
            result[v] = row[v] - multiplier * pivots[v]
    sweep_edges(sweeps, level, target)


@kernel
def exchange(sweeps: Sweeps, level: int, a: int, b: int) -> None:
    """Swap the columns at positions a < b."""
    gram = sweeps.gram[level]
    for j in range(a):
        gram[a, j], gram[b, j] = gram[b, j], gram[a, j]
    for j in range(a + 1, b):
        gram[j, a], gram[b, j] = gram[b, j], gram[j, a]
    for j in range(b + 1, sweeps.levels[level, COUNT]):
        gram[j, a], gram[j, b] = gram[j, b], gram[j, a]
    diagonal, cross, column = sweeps.diagonal[level], sweeps.cross[level], sweeps.column[level]
    diagonal[a], diagonal[b] = diagonal[b], diagonal[a]
    cross[a], cross[b] = cross[b], cross[a]
    column[a], column[b] = column[b], column[a]


@kernel
def gather(sweeps: Sweeps, level: int, positions: Ints, count: int) -> None:
    """Copy the first `count` of these positions to the next level."""
    for i in range(count):
        source = positions[i]
        sweeps.column[level + 1, i] = sweeps.column[level, source]
        sweeps.diagonal[level + 1, i] = sweeps.diagonal[level, source]
        sweeps.cross[level + 1, i] = sweeps.cross[level, source]
        for j in range(i):
            sweeps.gram[level + 1, i, j] = entry(sweeps, level, source, positions[j])
    sweeps.sse[level + 1] = sweeps.sse[level]
    sweeps.levels[level + 1, COUNT] = count
    sweeps.levels[level + 1, SLOPES] = sweeps.levels[level, SLOPES]
