"""A QR factorisation that columns can join and leave, each in O(rows × rank).

Q is kept explicitly. A column joins by Gram-Schmidt, repeated where it cancels, and leaves by
Givens rotations. Both are backward stable, so passing through an ill-conditioned model does no
harm to the models after it.
"""

import math
from typing import NamedTuple

from fastsel.kernels.jit import Floats, kernel
from fastsel.kernels.qr import QR, RANK_TOLERANCE, Columns, new_qr, solve
from fastsel.kernels.vector import LANES, Vectors, copy, lane_sum, spread, vector_zeros, vectors

# The start of a fit's `sums`: the residual's square, and its peak since it was orthogonalised.
SQUARE, PEAK = range(2)


class Factor(NamedTuple):
    """X = QR for the columns in the first slots, and y = Q·along + residual."""

    qr: QR  # R, the column in each slot, and room to solve
    basis: Floats  # [slot] is that column of Q
    along: Floats
    residual: Floats
    spare: Floats  # three rows of scratch
    passes: int  # of Gram-Schmidt, at most


def new_factor(columns: Columns, most_columns: int, passes: int) -> Factor:
    qr = new_qr(columns, most_columns)
    rows = vector_zeros(5, columns.values.shape[1])
    return Factor(qr, qr.reflectors, rows[0], rows[1], rows[2:], passes)


@kernel
def dot(a: Vectors, b: Vectors, length: int) -> float:
    even = odd = spread(0.0)
    for pair in range(length >> 1):  # two sums, so that neither waits for the other
        even += a[2 * pair] * b[2 * pair]
        odd += a[2 * pair + 1] * b[2 * pair + 1]
    if length & 1:
        even += a[length - 1] * b[length - 1]
    return float(lane_sum(even + odd))


@kernel
def two_dots(x: Vectors, a: Vectors, b: Vectors, length: int) -> tuple[float, float]:
    """x·a and x·b, in one reading of x."""
    a_even = a_odd = b_even = b_odd = spread(0.0)
    for pair in range(length >> 1):
        even, odd = x[2 * pair], x[2 * pair + 1]
        a_even, a_odd = a_even + even * a[2 * pair], a_odd + odd * a[2 * pair + 1]
        b_even, b_odd = b_even + even * b[2 * pair], b_odd + odd * b[2 * pair + 1]
    if length & 1:
        a_even += x[length - 1] * a[length - 1]
        b_even += x[length - 1] * b[length - 1]
    return lane_sum(a_even + a_odd), lane_sum(b_even + b_odd)


@kernel
def add_multiple(target: Vectors, multiple: float, source: Vectors, length: int) -> None:
    for v in range(length):
        target[v] += spread(multiple) * source[v]


@kernel
def clear(target: Vectors, length: int) -> None:
    for v in range(length):
        target[v] = spread(0.0)


@kernel
def span(factor: Factor) -> int:
    """The length of a column, in vectors."""
    return len(factor.residual) // LANES


@kernel
def orthogonalise(factor: Factor, rank: int, x: Vectors, along: Floats) -> float:
    """Move the part of x that the first slots span into `along`; return the square of the rest."""
    length = span(factor)
    square = dot(x, x, length)
    for attempt in range(factor.passes):
        for slot in range(0, rank - 3, 4):  # back the way it came, which is still in the cache
            _take_out_four(factor, rank - rank % 4 - 4 - slot if attempt & 1 else slot, x, along)
        for slot in range(rank - rank % 4, rank):
            q = vectors(factor.basis, slot)
            part = dot(q, x, length)
            along[slot] += part
            add_multiple(x, -part, q, length)
        before, square = square, dot(x, x, length)
        if square >= 0.5 * before:  # little cancelled, so x is orthogonal to working precision
            break
    return square


@kernel
def _take_out_four(factor: Factor, slot: int, x: Vectors, along: Floats) -> None:
    """Four columns of Q at once, as one alone cannot keep the memory busy."""
    q0, q1 = vectors(factor.basis, slot), vectors(factor.basis, slot + 1)
    q2, q3 = vectors(factor.basis, slot + 2), vectors(factor.basis, slot + 3)
    s0 = s1 = s2 = s3 = spread(0.0)
    for v in range(span(factor)):
        s0, s1, s2, s3 = s0 + q0[v] * x[v], s1 + q1[v] * x[v], s2 + q2[v] * x[v], s3 + q3[v] * x[v]
    a0, a1, a2, a3 = lane_sum(s0), lane_sum(s1), lane_sum(s2), lane_sum(s3)
    for v in range(span(factor)):
        x[v] -= spread(a0) * q0[v] + spread(a1) * q1[v] + spread(a2) * q2[v] + spread(a3) * q3[v]
    for offset, part in enumerate((a0, a1, a2, a3)):
        along[slot + offset] += part


@kernel
def split(
    columns: Columns, factor: Factor, rank: int, column: int, rest: Vectors, along: Floats
) -> float:
    """Write a column as Q·along + rest, and return the square of the rest."""
    copy(rest, vectors(columns.values, column), span(factor))
    clear(vectors(along, 0), span(factor))
    return orthogonalise(factor, rank, rest, along)


@kernel
def place(columns: Columns, factor: Factor, slot: int, column: int) -> float:
    """Put a column in the slot after those in use, and return its squared residual."""
    q = vectors(factor.basis, slot)
    square = split(columns, factor, slot, column, q, factor.qr.triangle[slot])
    seat(factor, slot, column, square)
    return square


@kernel
def seat(factor: Factor, slot: int, column: int, square: float) -> None:
    """Finish placing a column that has been split into this slot's rows of Q and R."""
    q, triangle = vectors(factor.basis, slot), factor.qr.triangle
    triangle[slot, slot], factor.qr.column[slot] = math.sqrt(square), column
    if square > 0.0:
        normaliser = spread(1.0 / triangle[slot, slot])
        for v in range(span(factor)):
            q[v] *= normaliser


@kernel
def absorb(factor: Factor, slot: int, sums: Floats) -> None:
    """Fit the residual on the slot just placed."""
    q, residual, length = vectors(factor.basis, slot), vectors(factor.residual, 0), span(factor)
    factor.along[slot] = dot(q, residual, length)
    add_multiple(residual, -factor.along[slot], q, length)
    sums[SQUARE] = dot(residual, residual, length)
    if sums[SQUARE] < 0.25 * sums[PEAK]:
        sums[SQUARE] = sums[PEAK] = orthogonalise(factor, slot + 1, residual, factor.along)


@kernel
def release(factor: Factor, slot: int, sums: Floats) -> None:
    """Give the last slot's part of y back to the residual."""
    residual, length = vectors(factor.residual, 0), span(factor)
    add_multiple(residual, factor.along[slot], vectors(factor.basis, slot), length)
    sums[SQUARE] = dot(residual, residual, length)
    sums[PEAK] = max(sums[PEAK], sums[SQUARE])


@kernel
def reach_of(columns: Columns, column: int) -> int:
    """The vectors of a column past this many hold only zeros, as in a triangle."""
    values, last = vectors(columns.values, column), columns.values.shape[1] // LANES - 1
    while last > 0 and not (values[last] > spread(0.0)) | (spread(0.0) > values[last]):
        last -= 1
    return int(last + 1)


@kernel
def is_independent(
    columns: Columns, factor: Factor, rank: int, column: int, along: Floats, square: float
) -> bool:
    """The rank test for a split column. Leaves its coefficients in `factor.qr.solution[0]`."""
    return math.sqrt(square) > RANK_TOLERANCE * solve(columns, factor.qr, rank, column, along)


@kernel
def dual(factor: Factor, rank: int, slot: int, x: Floats) -> None:
    """Overwrite x with row `slot` of R⁻¹. Products of such rows are the entries of (X'X)⁻¹."""
    triangle, start = factor.qr.triangle, slot // LANES * LANES
    clear(vectors(x, 0), span(factor))
    x[slot] = 1.0 / triangle[slot, slot]
    for later in range(slot + 1, rank):
        length = (later - start) // LANES + 1
        known = dot(vectors(triangle, (later, start)), vectors(x, start), length)
        x[later] = -known / triangle[later, later]


@kernel
def move_to_end(factor: Factor, rank: int, column: int) -> None:
    """Make a column the last of `rank`, so that the slots before it factorise the others."""
    qr, triangle, slot = factor.qr, factor.qr.triangle, 0
    while qr.column[slot] != column:
        slot += 1
    moved, cosines, sines = factor.spare[0], factor.spare[1], factor.spare[2]
    copy(vectors(moved, 0), vectors(triangle, slot), slot // LANES + 1)
    for row in range(slot, rank - 1):
        # The next column moves down a slot, and a rotation clears its entry below the diagonal.
        source, target = triangle[row + 1], triangle[row]
        copy(vectors(target, 0), vectors(source, 0), slot // LANES + 1)
        upper = source[slot]
        for i in range(slot, row):
            lower = source[i + 1]
            target[i] = cosines[i] * upper + sines[i] * lower
            upper = cosines[i] * lower - sines[i] * upper
        lower = source[row + 1]
        target[row] = math.sqrt(upper * upper + lower * lower)
        cosine, sine = upper / target[row], lower / target[row]
        cosines[row], sines[row], qr.column[row] = cosine, sine, qr.column[row + 1]
        moved[row], moved[row + 1] = cosine * moved[row], -sine * moved[row]
        _rotate(factor, row, cosine, sine)
    copy(vectors(triangle, rank - 1), vectors(moved, 0), (rank - 1) // LANES + 1)
    qr.column[rank - 1] = column


@kernel
def _rotate(factor: Factor, slot: int, cosine: float, sine: float) -> None:
    """Rotate columns `slot` and `slot + 1` of Q, and y's coordinates with them."""
    upper, lower = factor.along[slot], factor.along[slot + 1]
    factor.along[slot] = cosine * upper + sine * lower
    factor.along[slot + 1] = cosine * lower - sine * upper
    first, second = vectors(factor.basis, slot), vectors(factor.basis, slot + 1)
    for v in range(span(factor)):
        a, b = first[v], second[v]
        first[v] = spread(cosine) * a + spread(sine) * b
        second[v] = spread(cosine) * b - spread(sine) * a
