"""The columns in a lasso fit, on the factor of stepwise selection. Every lasso solver moves these.

In reduced units the lasso minimises ½‖y - Xb‖² + level·Σ w_j|b_j|. With c = X'(y - Xb), it is
optimal when |c_j| ≤ level·w_j for every column, with equality and the sign of b_j where b_j ≠ 0.
"""

import math
from typing import NamedTuple

import numpy as np

from fastsel.kernels.factor import (
    PEAK,
    SQUARE,
    Factor,
    absorb,
    add_multiple,
    dot,
    move_to_end,
    new_factor,
    orthogonalise,
    reach_of,
    release,
    seat,
    span,
    split,
)
from fastsel.kernels.jit import Floats, Ints, entry_point, kernel
from fastsel.kernels.qr import RANK_TOLERANCE, Columns, negligible, solve
from fastsel.kernels.vector import LANES, copy, vector_zeros, vectors

TIE = 1e-12  # a correlation within this share of its bound is at the bound
ROUNDING = 2e-15  # of the product of two unit vectors
_SCRAMBLE = 0x1E3779B97F4A7C15
_MOST_LEAN = 3e-14  # a new column of Q's product with the probe
_DEEP_CANCELLATION = 1e-4  # of a column's square, in a pass of Gram-Schmidt

# `counts`: the columns in; the entries and drops ever; the drops alone; the length of `watched`;
# multiply-adds done, roughly; iterations that are still allowed; 1 + a column on trial; the knots
# or levels begun; the entries tried at this one; the hash of one of those.
RANK, MOVES, DROPS, WATCHED, WORK, PATIENCE, ON_TRIAL, PROBLEMS, TRIED, SEEN = range(10)
LEVEL = 2  # in `sums`, after the factor's two
RUNNING, FINISHED = range(2)


class ActiveSet(NamedTuple):
    columns: Columns
    factor: Factor
    most: int  # the columns that a model can hold
    penalty: Floats  # by column: w; infinite for a column that may not be used
    counts: Ints
    sums: Floats
    residual: Floats  # y - Xb. The factor's is that of least squares on the columns in
    probe: Floats  # the sum of Q's columns as they came in, less its parts along those that left
    coef: Floats  # by column, as are the rest: b
    sign: Floats  # the side of zero that a column in must keep to; 0 if it is not penalised
    correlation: Floats  # c
    urgency: Floats  # how much a column deserves to be watched
    scratch: Floats
    inside: Ints
    barred: Ints  # see `bar`
    waiting: Ints  # see `closes_cycle`
    reach: Ints  # vectors past this hold only zeros
    watched: Ints  # the working set, in order: those in, and those that may soon be


def new_active_set(columns: Columns, height: int, penalty: Floats) -> ActiveSet:
    """Call `begin` before any move."""
    count = len(penalty)
    most = min(height, count)
    real, whole = np.zeros((7, max(count, 3))), np.zeros((6, max(count, 10)), np.int64)
    real[0, :count] = penalty
    factor, long = new_factor(columns, most, 1), vector_zeros(2, columns.values.shape[1])
    by_column = (*real[2:, :count], *whole[1:, :count])
    return ActiveSet(columns, factor, most, real[0, :count], whole[0], real[1], *long, *by_column)


@entry_point
def begin(active: ActiveSet) -> float:
    """Fit the unpenalised columns, and return the least level at which no other is in."""
    factor, penalty, response = active.factor, active.penalty, len(active.penalty)
    copy(vectors(factor.residual, 0), vectors(active.columns.values, response), span(factor))
    active.sums[SQUARE] = active.sums[PEAK] = square_of(factor, factor.residual)
    for column in range(response):
        active.reach[column] = reach_of(active.columns, column)
        if penalty[column] == 0.0:
            if stage(active, column):
                enter(active, column, 0.0)
            else:
                penalty[column] = math.inf
    is_perfect = solve_for(active, factor.along)
    for slot in range(active.counts[RANK]):
        column = factor.qr.column[slot]
        active.coef[column], active.watched[slot] = factor.qr.solution[0, slot], column
    active.counts[WATCHED] = active.counts[RANK]
    copy(vectors(active.residual, 0), vectors(factor.residual, 0), span(factor))
    correlate_all(active)
    while not is_perfect:
        first, level, noise = -1, 0.0, ROUNDING * math.sqrt(active.sums[SQUARE])
        for column in range(response):
            size = abs(active.correlation[column])
            if size > level * penalty[column] and size > noise and can_enter(active, column):
                first, level = column, size / penalty[column]
        if first < 0 or admit(active, first, math.copysign(1.0, active.correlation[first])):
            active.sums[LEVEL] = level
            break
    return float(active.sums[LEVEL])


@kernel
def square_of(factor: Factor, x: Floats) -> float:
    return dot(vectors(x, 0), vectors(x, 0), span(factor))


@kernel
def correlate(active: ActiveSet, column: int) -> float:
    """Compute c for one column afresh."""
    x, reach = vectors(active.columns.values, column), active.reach[column]
    active.correlation[column] = dot(x, vectors(active.residual, 0), reach)
    active.counts[WORK] += LANES * reach + 20
    return float(active.correlation[column])


@kernel
def correlate_all(active: ActiveSet) -> None:
    for column in range(len(active.penalty)):
        if active.penalty[column] < math.inf:
            correlate(active, column)


@kernel
def stage(active: ActiveSet, column: int) -> bool:
    """Factorise a column in the spare slot, and say whether it passes the rank test.

    Leaves its coefficients on the columns in, by slot, in `factor.qr.solution[0]`. One pass of
    Gram-Schmidt is usually enough, but it can multiply what Q has lost of its orthogonality. The
    probe measures that for the cost of one product.
    """
    columns, factor, rank = active.columns, active.factor, active.counts[RANK]
    q, along = vectors(factor.basis, rank), factor.qr.triangle[rank]
    before, square = 1.0, split(columns, factor, rank, column, q, along)
    for _ in range(2):
        lean = abs(dot(q, vectors(active.probe, 0), span(factor)))
        if square < _DEEP_CANCELLATION * before or lean > _MOST_LEAN * math.sqrt(square):
            before, square = square, orthogonalise(factor, rank, q, along)
            if square > 0.5 * before:
                break
    scale = solve(columns, factor.qr, rank, column, along)
    active.counts[WORK] += (rank + 1) * (2 * len(factor.residual) + rank)
    seat(factor, rank, column, square)
    return bool(rank < active.most and math.sqrt(square) > RANK_TOLERANCE * scale)


@kernel
def admit(active: ActiveSet, column: int, sign: float) -> bool:
    """Stage a column if least squares would move it to this side by more than noise, or bar it."""
    if not stage(active, column):
        active.barred[column] = -1 - active.counts[DROPS]
        return False
    factor, slot = active.factor, active.counts[RANK]
    gain = sign * dot(vectors(factor.basis, slot), vectors(factor.residual, 0), span(factor))
    noise = ROUNDING * math.sqrt(active.sums[SQUARE]) / factor.qr.triangle[slot, slot]
    if gain > RANK_TOLERANCE + noise:
        return True
    bar(active, column)
    return False


@kernel
def bar(active: ActiveSet, column: int) -> None:
    """Keep a column out until the next move. A negative mark keeps it out until the next drop."""
    active.barred[column] = 1 + active.counts[MOVES]


@kernel
def can_enter(active: ActiveSet, column: int) -> bool:
    mark, counts = active.barred[column], active.counts
    is_barred = mark == 1 + counts[MOVES] or mark == -1 - counts[DROPS]
    is_barred = is_barred or active.waiting[column] == 1 + counts[PROBLEMS]
    return not (active.inside[column] or is_barred) and active.penalty[column] < math.inf


@kernel
def start_problem(active: ActiveSet) -> None:
    """Begin a knot or a level, where a column that was barred or had to wait may be needed."""
    active.counts[MOVES] += 1
    active.counts[PROBLEMS] += 1
    active.counts[TRIED] = 0


@kernel
def closes_cycle(active: ActiveSet, column: int) -> bool:
    """Whether this entry has been tried from these columns and signs before, by Brent's method.

    Only rounding among nearly dependent columns can cause that. The column then waits for the next
    problem, so every problem ends.
    """
    counts, key = active.counts, column
    for held in active.factor.qr.column[: counts[RANK]]:
        scrambled = (2 * held + 1 + (active.sign[held] > 0.0)) * _SCRAMBLE
        key += (scrambled ^ scrambled >> 29) * _SCRAMBLE
    is_repeat = counts[TRIED] > 0 and key == counts[SEEN]
    if is_repeat:
        active.waiting[column] = 1 + counts[PROBLEMS]
    if counts[TRIED] & (counts[TRIED] - 1) == 0:
        counts[SEEN] = key
    counts[TRIED] += 1
    return bool(is_repeat)


@kernel
def enter(active: ActiveSet, column: int, sign: float) -> None:
    """Add the column just staged."""
    factor, slot = active.factor, active.counts[RANK]
    absorb(factor, slot, active.sums)
    add_multiple(vectors(active.probe, 0), 1.0, vectors(factor.basis, slot), span(factor))
    active.inside[column], active.sign[column] = 1, sign
    active.counts[RANK] += 1
    active.counts[MOVES] += 1


@kernel
def leave(active: ActiveSet, column: int) -> None:
    factor, counts = active.factor, active.counts
    move_to_end(factor, counts[RANK], column)
    counts[RANK] -= 1
    release(factor, counts[RANK], active.sums)
    probe, q = vectors(active.probe, 0), vectors(factor.basis, counts[RANK])
    add_multiple(probe, -dot(q, probe, span(factor)), q, span(factor))
    active.inside[column], active.coef[column] = 0, 0.0
    counts[MOVES] += 1
    counts[DROPS] += 1
    counts[WORK] += 2 * counts[RANK] * len(active.residual)


@kernel
def solve_for(active: ActiveSet, along: Floats) -> bool:
    """Put R⁻¹·along in `factor.qr.solution[0]`, and say whether the columns in fit y perfectly."""
    rank, response = active.counts[RANK], len(active.penalty)
    scale = solve(active.columns, active.factor.qr, rank, response, along)
    active.counts[WORK] += rank * (rank + 100)
    return not math.sqrt(active.sums[SQUARE]) > negligible(active.columns, response, scale)


@kernel
def hold(active: ActiveSet, wanted: Floats, test: bool) -> None:
    """Hold the penalised columns with a value in `wanted`; with `test`, only independent ones."""
    for slot in range(active.counts[RANK] - 1, -1, -1):
        column = active.factor.qr.column[slot]
        if wanted[column] == 0.0 and active.penalty[column] > 0.0:
            leave(active, column)
    for column in range(len(wanted)):
        if wanted[column] != 0.0 and active.penalty[column] > 0.0:
            active.sign[column] = math.copysign(1.0, wanted[column])
            if not active.inside[column] and (stage(active, column) or not test):
                enter(active, column, active.sign[column])


@entry_point
def refit(active: ActiveSet, wanted: Floats) -> float:
    """Put in `coef` least squares on the columns with a value in `wanted`, and return SSE/SST."""
    hold(active, wanted, True)
    qr, is_perfect = active.factor.qr, solve_for(active, active.factor.along)
    for slot in range(active.counts[RANK]):
        active.coef[qr.column[slot]] = qr.solution[0, slot]
    return 0.0 if is_perfect else float(active.sums[SQUARE])
