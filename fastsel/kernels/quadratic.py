"""The lasso as a quadratic programme, by a primal active-set method.

On a face, where the columns in and their signs s are fixed, the optimum is b = R⁻¹(Q'y - level·z)
with R'z = s∘w, and its residual is that of least squares plus level·Qz. Under a bound on Σ w_j|b_j|
the level is the bound's multiplier. Each pivot moves towards that optimum, and drops the first
slope to meet zero; or reaches it, and adds the column that is furthest past its bound.
"""

import math

from fastsel.kernels.active_set import (
    DROPS,
    FINISHED,
    LEVEL,
    MOVES,
    ON_TRIAL,
    PATIENCE,
    RANK,
    RUNNING,
    TIE,
    WATCHED,
    WORK,
    ActiveSet,
    bar,
    can_enter,
    closes_cycle,
    correlate,
    correlate_all,
    enter,
    leave,
    solve_for,
    square_of,
    stage,
)
from fastsel.kernels.factor import add_multiple, clear, dot, span
from fastsel.kernels.jit import Floats, entry_point, kernel
from fastsel.kernels.qr import RANK_TOLERANCE
from fastsel.kernels.record import Record, has_room, write
from fastsel.kernels.screening import watch_correlated
from fastsel.kernels.vector import LANES, vectors

PIVOTING, OPTIMAL, PERFECT = range(3)
_EXTRA = 32


@entry_point
def solve_bounded(active: ActiveSet, record: Record, bound: float, budget: int) -> int:
    """From any `coef` within the bound, pivot until the optimum is recorded or the budget used."""
    active.counts[WORK] = 0
    while active.counts[WORK] < budget and active.counts[PATIENCE] > 0 and has_room(record, active):
        active.counts[PATIENCE] -= 1
        state = pivot(active, bound)
        if state != PIVOTING:
            _sharpen_level(active)
            clear_noise(active)
            write(record, active, state == PERFECT)
            return FINISHED
    return RUNNING


@kernel
def clear_noise(active: ActiveSet) -> None:
    """A column at its bound may get a slope of mere rounding error, which would count in p."""
    total = norm = 0.0
    for column in active.watched[: active.counts[WATCHED]]:
        if active.coef[column] != 0.0:
            total += abs(active.coef[column])
            norm += active.penalty[column] * abs(active.coef[column])
    for column in active.watched[: active.counts[WATCHED]]:
        size = abs(active.coef[column])
        if (
            size < RANK_TOLERANCE * (1.0 + total)
            and 0.0 < active.penalty[column] * size < TIE * norm
        ):
            active.coef[column] = 0.0


@kernel
def _sharpen_level(active: ActiveSet) -> None:
    """A column at its bound measures the level better than those in do, if it is heavier."""
    heaviest = 0.0
    for column in active.factor.qr.column[: active.counts[RANK]]:
        heaviest = max(heaviest, active.penalty[column])
    for column in active.watched[: active.counts[WATCHED]]:
        if active.penalty[column] > heaviest and active.sums[LEVEL] > 0.0:
            level = abs(active.correlation[column]) / active.penalty[column]
            active.sums[LEVEL] = max(active.sums[LEVEL], level)


@kernel
def pivot(active: ActiveSet, bound: float) -> int:
    """One move towards the optimum within `bound`, or at the level if the bound is infinite."""
    for column in active.watched[: active.counts[WATCHED]]:  # a start may have slopes that are out
        if active.coef[column] != 0.0 and not active.inside[column]:
            _bring_in(active, column, math.copysign(1.0, active.coef[column]))
            return PIVOTING
    is_perfect = _solve_face(active, bound)
    if _is_blocked(active):
        return PIVOTING
    _set_residual(active, is_perfect)
    if is_perfect and active.sums[LEVEL] == 0.0:
        return PERFECT
    for column in active.watched[: active.counts[WATCHED]]:
        if not active.inside[column]:
            correlate(active, column)
    column = _furthest_past(active)
    if column < 0:
        correlate_all(active)
        is_crowded = watch_correlated(active, 1.0, _EXTRA) > 0.0
        column = _furthest_past(active)
        if column < 0 and is_crowded:  # with barred columns
            watch_correlated(active, 1.0, len(active.penalty))
            column = _furthest_past(active)
    if column < 0:
        return OPTIMAL
    if closes_cycle(active, column):
        return PIVOTING
    _bring_in(active, column, math.copysign(1.0, active.correlation[column]))
    if not active.inside[column]:
        bar(active, column)
    elif active.coef[column] == 0.0:
        active.counts[ON_TRIAL] = 1 + column
    return PIVOTING


@kernel
def _solve_face(active: ActiveSet, bound: float) -> bool:
    """Leave z in `spare[1]` and the face's optimum in `spare[2]`; return as `solve_for` does."""
    factor, rank = active.factor, active.counts[RANK]
    qr, z, target = factor.qr, factor.spare[1], factor.spare[2]
    clear(vectors(z, 0), span(factor))
    square = norm = 0.0
    for slot in range(rank):
        known = dot(vectors(qr.triangle, slot), vectors(z, 0), slot // LANES + 1)
        z[slot] = (_signed_penalty(active, qr.column[slot]) - known) / qr.triangle[slot, slot]
        square, norm = square + z[slot] ** 2, norm + z[slot] * factor.along[slot]
    if bound < math.inf:
        active.sums[LEVEL] = (norm - bound) / square if norm > bound else 0.0
    for slot in range(rank):
        target[slot] = factor.along[slot] - active.sums[LEVEL] * z[slot]
    is_perfect, excess = solve_for(active, target), -bound
    for slot in range(rank):
        target[slot] = qr.solution[0, slot]
        excess += _signed_penalty(active, qr.column[slot]) * target[slot]
    if bound < math.inf and active.sums[LEVEL] > 0.0:  # a small bound was lost in the subtraction
        solve_for(active, z)
        for slot in range(rank):
            target[slot] -= excess / square * qr.solution[0, slot]
    return is_perfect


@kernel
def _signed_penalty(active: ActiveSet, column: int) -> float:
    return float(active.sign[column] * active.penalty[column])


@kernel
def _is_blocked(active: ActiveSet) -> bool:
    """Move towards the face's optimum. If a slope meets zero on the way, stop there and drop it."""
    factor, rank, counts = active.factor, active.counts[RANK], active.counts
    step = factor.spare[0]
    for slot in range(rank):
        step[slot] = factor.spare[2, slot] - active.coef[factor.qr.column[slot]]
    first, share = _first_to_vanish(active, step)
    on_trial, counts[ON_TRIAL] = counts[ON_TRIAL] - 1, 0
    if share > 1.0 + TIE:
        for slot in range(rank):
            active.coef[factor.qr.column[slot]] = factor.spare[2, slot]
        return False
    _advance(active, step, min(share, 1.0), first)
    if first == on_trial:  # only rounding called it in, so it is as if it had not moved
        counts[MOVES], counts[DROPS] = counts[MOVES] - 2, counts[DROPS] - 1
        bar(active, first)
    return True


@kernel
def _first_to_vanish(active: ActiveSet, step: Floats) -> tuple[int, float]:
    """The first column in whose slope this step, by slot, takes to zero; and at what multiple."""
    first, least = -1, math.inf
    for slot in range(active.counts[RANK]):
        column = active.factor.qr.column[slot]
        fall = -active.sign[column] * step[slot]
        if fall > 0.0 and abs(active.coef[column]) <= least * fall:
            first, least = column, abs(active.coef[column]) / fall
    return first, least


@kernel
def _advance(active: ActiveSet, step: Floats, multiple: float, vanishing: int) -> None:
    for slot in range(active.counts[RANK]):
        column = active.factor.qr.column[slot]
        moved = active.coef[column] + multiple * step[slot]
        active.coef[column] = 0.0 if active.sign[column] * moved < 0.0 else moved
    if vanishing >= 0:
        leave(active, vanishing)


@kernel
def _set_residual(active: ActiveSet, is_perfect: bool) -> None:
    factor, residual, length = active.factor, vectors(active.residual, 0), span(active.factor)
    clear(residual, length)
    if not is_perfect:
        add_multiple(residual, 1.0, vectors(factor.residual, 0), length)
    for slot in range(active.counts[RANK]):
        part = active.sums[LEVEL] * factor.spare[1, slot]
        add_multiple(residual, part, vectors(factor.basis, slot), length)
    active.counts[WORK] += active.counts[RANK] * len(active.residual)


@kernel
def _furthest_past(active: ActiveSet) -> int:
    noise = RANK_TOLERANCE * math.sqrt(square_of(active.factor, active.residual))
    first, level = -1, active.sums[LEVEL]
    for column in active.watched[: active.counts[WATCHED]]:
        size, weight = abs(active.correlation[column]), active.penalty[column]
        if size > (1 + TIE) * level * weight + noise and can_enter(active, column):
            first, level = column, size / weight
    return first


@kernel
def _bring_in(active: ActiveSet, column: int, sign: float) -> None:
    """Add a column. If it depends on those in, trade it against them at no cost to the fit.

    The trade goes the way that lowers the penalty, until one of the slopes meets zero.
    """
    qr, step = active.factor.qr, active.factor.spare[0]
    while not stage(active, column):
        saving = 0.0
        for slot in range(active.counts[RANK]):
            saving += sign * qr.solution[0, slot] * _signed_penalty(active, qr.column[slot])
        way = sign if saving > (1 + TIE) * active.penalty[column] else -sign
        for slot in range(active.counts[RANK]):
            step[slot] = -way * qr.solution[0, slot]
        first, multiple = _first_to_vanish(active, step)
        if way != sign and abs(active.coef[column]) <= multiple:
            _advance(active, step, abs(active.coef[column]), -1)
            active.coef[column] = 0.0
            return
        _advance(active, step, multiple, first)
        active.coef[column] += way * multiple
    enter(active, column, sign)
