"""Householder QR, one column at a time, with the rank test. Every reported number comes from it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastsel.kernels.jit import Floats, Ints, entry_point, kernel
from fastsel.kernels.vector import LANES, keep_lanes, lane_sum, spread, vector_zeros, vectors

# Column j depends on those before it when |R_jj| <= RANK_TOLERANCE·(‖x_j‖ + Σ|c_i|·‖x_i‖), with
# uncentred norms and c its coefficients on them: what is left of it is their rounding error.
RANK_TOLERANCE = 1e-14
# A column this many times clear of the test also passes it after any subset of the others.
SAFE_CLEARANCE = 16.0
_LARGEST_RATIO = 0.8 / RANK_TOLERANCE  # of scale to residual, less the rounding of the test itself
# Nearly dependent columns have slopes so large that any residual of y could pass for rounding. So a
# perfect fit must also leave no more than this share of y's norm, or than y's own rounding.
_PERFECT_RESIDUAL = 1e-6


class Columns(NamedTuple):
    """A matrix with the cross-product of the centred, unit-norm [X y], stored by columns."""

    values: Floats  # (columns, rows padded with at least one zero); the response is last
    magnitude: Floats  # each column's uncentred norm, in the same units

    def only(self, columns: Sequence[int] | Ints) -> "Columns":
        """A copy of these predictors, and the response."""
        chosen = np.append(columns, -1).astype(np.int64)
        values = vector_zeros(len(chosen), self.values.shape[1])
        return Columns(self.values.take(chosen, 0, values, "wrap"), self.magnitude[chosen])


class QR(NamedTuple):
    """The factorisation of some Columns; slot i belongs to the i-th column appended."""

    triangle: Floats  # [slot, :slot + 1] is that column of R
    reflectors: Floats  # [slot] is the u of H = I - uu'
    reach: Ints  # vectors past this hold only zeros of u
    column: Ints  # the column in each slot; -1 from the first slot that is out of date
    clearance: Floats  # |R_jj| over the rank test's bound; at most 1 for a dependent column
    growth: Floats  # an upper bound on (‖x_j‖ + Σ|c_i|·‖x_i‖) / |R_jj|
    solution: Floats  # [0] holds the last coefficients solved for, the rest is scratch


def new_qr(columns: Columns, most_columns: int) -> QR:
    """Room to factorise `most_columns` predictors and the response."""
    rows = columns.values.shape[1]
    slots = min(most_columns, rows) + 2
    matrices = vector_zeros(2 * slots + 3, rows)
    indices, notes = np.zeros((2, slots), np.int64), np.zeros((2, slots))
    indices[1, 0] = -1
    triangle, reflectors, solution = matrices[:slots], matrices[slots:-3], matrices[-3:]
    return QR(triangle, reflectors, indices[0], indices[1], notes[0], notes[1], solution)


@kernel
def project(columns: Columns, qr: QR, rank: int, column: int, target: Floats) -> float:
    """Overwrite `target` with Q'x: `rank` entries of R, then the residual. Return its norm."""
    source, x = vectors(columns.values, column), vectors(target, 0)
    length = len(target) // LANES
    for v in range(length):
        x[v] = source[v]
    for slot in range(rank):
        u = vectors(qr.reflectors, slot)
        products = spread(0.0)
        for v in range(slot // LANES, qr.reach[slot]):
            products += u[v] * x[v]
        along = spread(lane_sum(products))
        for v in range(slot // LANES, qr.reach[slot]):
            x[v] -= along * u[v]
    head = keep_lanes(x[rank // LANES], -1 << rank % LANES)
    squares = head * head
    for v in range(rank // LANES + 1, length):
        squares += x[v] * x[v]
    return math.sqrt(lane_sum(squares))


@kernel
def solve(columns: Columns, qr: QR, rank: int, column: int, projected: Floats) -> float:
    """Put a projected column's coefficients c in `qr.solution[0]`; return ‖x‖ + Σ|c_i|·‖x_i‖."""
    source, rest = vectors(projected, 0), vectors(qr.solution, 1)
    for v in range(rank // LANES + 1):
        rest[v] = source[v]
    scale = columns.magnitude[column]
    for slot in range(rank - 1, -1, -1):
        coefficient = qr.solution[1, slot] / qr.triangle[slot, slot]
        qr.solution[0, slot] = coefficient
        scale += abs(coefficient) * columns.magnitude[qr.column[slot]]
        above = vectors(qr.triangle, slot)
        for v in range(slot // LANES + 1):
            rest[v] -= spread(coefficient) * above[v]
    return float(scale)


@kernel
def negligible(columns: Columns, column: int, scale: float) -> float:
    """The largest residual that the rank test takes for none, given what `solve` returned."""
    bound = RANK_TOLERANCE * scale
    if column < len(columns.values) - 1:
        return bound
    return float(min(bound, _PERFECT_RESIDUAL + 2 * RANK_TOLERANCE * columns.magnitude[column]))


@kernel
def amplification(qr: QR, rank: int) -> float:
    """1 + Σ|c_i| for the last solution: how much its residual's rounding error was magnified."""
    total = 1.0
    for slot in range(rank):
        total += abs(qr.solution[0, slot])
    return total


@kernel
def append(columns: Columns, qr: QR, rank: int, column: int) -> bool:
    """Try `column` after the first `rank` slots, and say whether it is independent of them.

    A slot that already holds the column is kept, so similar subsets share their common prefix.
    """
    if qr.column[rank] == column:
        return bool(qr.clearance[rank] > 1.0)
    x = qr.triangle[rank]
    residual = project(columns, qr, rank, column, x)
    scale = columns.magnitude[column]
    for slot in range(rank):  # an O(rank) bound spares most columns the O(rank²) solve
        scale += abs(x[slot]) * qr.growth[slot]
    if not residual > SAFE_CLEARANCE * RANK_TOLERANCE * scale:
        scale = solve(columns, qr, rank, column, x)
    qr.column[rank], qr.column[rank + 1] = column, -1
    qr.clearance[rank] = residual / negligible(columns, column, scale)
    if not qr.clearance[rank] > 1.0:
        return False
    qr.growth[rank] = scale / residual
    _make_reflector(qr, rank, residual)
    return True


@kernel
def _make_reflector(qr: QR, slot: int, residual: float) -> None:
    x, u = qr.triangle[slot], qr.reflectors[slot]
    last = len(x) - 1
    while x[last] == 0.0:
        last -= 1
    qr.reach[slot] = 0
    if last == slot:  # already triangular
        return
    diagonal = -math.copysign(residual, x[slot])
    normaliser = spread(1.0 / math.sqrt(residual * (residual + abs(x[slot]))))
    x[slot] -= diagonal
    source, target = vectors(x, 0), vectors(u, 0)
    first = slot // LANES
    qr.reach[slot] = last // LANES + 1
    target[first] = keep_lanes(source[first], -1 << slot % LANES) * normaliser
    for v in range(first + 1, qr.reach[slot]):
        target[v] = source[v] * normaliser
    x[slot] = diagonal


@kernel
def passes_in_any_order(columns: Columns, qr: QR, rank: int) -> bool:
    """Whether the first `rank` slots, and any subset of them, pass the rank test in every order.

    Near its edge the test depends on the order, and a search must not. With V = (X'X)⁻¹, a column's
    ratio of scale to residual is at most Σ‖x_j‖·√V_jj, and equal to it if one dependence dominates.
    """
    ratio = 0.0
    for slot in range(rank):
        ratio += qr.growth[slot]
    if ratio < _LARGEST_RATIO:  # it bounds that sum from above
        return True
    variances = qr.solution[2]
    for slot in range(rank):
        solve(columns, qr, slot, qr.column[slot], qr.triangle[slot])
        variances[slot] = 1.0 / qr.triangle[slot, slot] ** 2
        for earlier in range(slot):
            variances[earlier] += qr.solution[0, earlier] ** 2 * variances[slot]
    ratio = 0.0
    for slot in range(rank):
        ratio += columns.magnitude[qr.column[slot]] * math.sqrt(variances[slot])
    return ratio < _LARGEST_RATIO


@kernel
def response_sse(columns: Columns, qr: QR, rank: int) -> float:
    """SSE/SST on the first `rank` slots; zero when y depends on them by the rank test."""
    if not append(columns, qr, rank, len(columns.values) - 1):
        return 0.0
    return min(float(qr.triangle[rank, rank]) ** 2, 1.0) if rank else 1.0


@entry_point
def fit_columns(columns: Columns, qr: QR, chosen: Ints, most: int) -> tuple[int, float]:
    """The rank and SSE/SST of least squares on the `chosen` columns, skipping dependent ones.

    Stops at rank `most`. Leaves the columns used in `qr.column` and their coefficients in
    `qr.solution[0]`.
    """
    rank = 0
    for column in chosen:
        if rank < most and append(columns, qr, rank, column):
            rank += 1
    sse = response_sse(columns, qr, rank)
    solve(columns, qr, rank, len(columns.values) - 1, qr.triangle[rank])
    return rank, sse
