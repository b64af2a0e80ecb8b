"""Least angle regression and the exact lasso path, from knot to knot.

Between knots the fit moves straight towards least squares on the columns in, which it would reach
at level zero. So a step only mixes the present fit with that one, in the ratio 1 : odds, and the
next knot is the event of least odds: a correlation meets its bound, or a slope meets zero. Nothing
is divided by a small pivot, and each error shrinks with the level. Tied events have odds of zero.
They are taken one at a time, lowest column first, which is Murty's rule.

Only the watched columns are priced at each knot. After a round of knots, one pass over the others
shows that none passed its bound; if one did, the path goes back to the knot before.
"""

import math
from typing import NamedTuple

import numpy as np

from fastsel.kernels.active_set import (
    FINISHED,
    LEVEL,
    PATIENCE,
    RANK,
    ROUNDING,
    RUNNING,
    TIE,
    WATCHED,
    WORK,
    ActiveSet,
    admit,
    can_enter,
    closes_cycle,
    enter,
    hold,
    leave,
    solve_for,
    square_of,
    start_problem,
)
from fastsel.kernels.factor import SQUARE, dot, span, two_dots
from fastsel.kernels.jit import Floats, Ints, entry_point, kernel
from fastsel.kernels.qr import RANK_TOLERANCE, amplification
from fastsel.kernels.record import POINTS, Record, erase_after, has_room, slope_at, write
from fastsel.kernels.screening import watch
from fastsel.kernels.vector import LANES, copy, spread, vector_zeros, vectors

_SHORTEST_STEP = 1 - 1e-15  # keeps the knots distinct
_PAUSED = 2
_ROUND = 32  # knots, at most
_SWERVE = 0.1  # how far a correlation is expected to leave its course, as a share of its bound
_LEAST_EXTRA = 32


class Homotopy(NamedTuple):
    allows_drops: bool  # if not, this is least angle regression
    extra: int  # columns out to watch
    round: Floats  # the knot that it began at, and the level at which its watch is out of date
    aim: Floats  # by column out: its correlation at least squares on the columns in
    missed: Ints  # by column: 1 + the knot at which it was found past its bound
    trail: Floats  # the residual at each knot of the round
    bend: Floats  # by knot of the round: that residual's distance from the chord


def new_homotopy(active: ActiveSet, allows_drops: bool) -> Homotopy:
    count = len(active.penalty)
    extra = max(_LEAST_EXTRA, math.isqrt(count))  # balances the knots' cost against the passes'
    trail = vector_zeros(_ROUND + 1, len(active.residual))
    by_column = np.zeros(count), np.zeros(count, np.int64)
    return Homotopy(allows_drops, extra, np.zeros(2), *by_column, trail, np.zeros(_ROUND + 1))


@entry_point
def follow(active: ActiveSet, record: Record, path: Homotopy, budget: int) -> int:
    """Record knots until a limit is reached, or the budget of work or the record's room is used."""
    counts = active.counts
    counts[WORK] = 0
    if record.counts[POINTS] == 0:
        is_perfect = solve_for(active, active.factor.along)
        if write(record, active, is_perfect):
            return FINISHED
        for column in range(len(path.aim)):
            path.aim[column] = active.correlation[column]
        _start_round(active, record, path)
    while counts[WORK] < budget and counts[PATIENCE] > 0 and has_room(record, active):
        counts[PATIENCE] -= 1
        status = _move(active, record, path)
        if status != RUNNING or record.counts[POINTS] - int(path.round[0]) == len(path.trail):
            wrong = _check_round(active, record, path)
            if wrong < record.counts[POINTS]:
                _go_back(active, record, path, wrong - 1)
            elif status == FINISHED:
                return FINISHED
            _start_round(active, record, path)
    return RUNNING


def checked_knots(path: Homotopy) -> int:
    """How many of the recorded knots are sure, while the path is unfinished."""
    return int(path.round[0]) + 1


@kernel
def _move(active: ActiveSet, record: Record, path: Homotopy) -> int:
    """Go to the next event, and make its entry or drop."""
    is_perfect = solve_for(active, active.factor.along)
    target, first = active.factor.spare[0], int(path.round[0])
    _tidy_target(active, target)
    column, odds = _next_event(active, path, is_perfect)
    if path.allows_drops:
        column, odds = _earlier_drop(active, target, column, odds)
    if active.sums[LEVEL] < path.round[1] * (1 + odds) and record.counts[POINTS] > first + 1:
        return _PAUSED
    enters = column >= 0 and not active.inside[column]
    if enters and not admit(active, column, math.copysign(1.0, path.aim[column])):
        return RUNNING
    if enters and odds == 0.0 and closes_cycle(active, column):
        return RUNNING
    has_ended = False
    if odds > 0.0:
        start_problem(active)
        _step(active, path, target, odds)
        row = vectors(path.trail, record.counts[POINTS] - first)
        copy(row, vectors(active.residual, 0), span(active.factor))
        has_ended = write(record, active, is_perfect and column < 0)
    if enters:
        enter(active, column, math.copysign(1.0, path.aim[column]))
    elif column >= 0:
        leave(active, column)
        bound = active.sums[LEVEL] * active.penalty[column]
        active.correlation[column] = active.sign[column] * bound
    return FINISHED if has_ended else RUNNING


@kernel
def _tidy_target(active: ActiveSet, target: Floats) -> None:
    """Copy the least-squares slopes, with zero for those that are rounding error."""
    qr, rank = active.factor.qr, active.counts[RANK]
    noise = RANK_TOLERANCE * amplification(qr, rank)
    for slot in range(rank):
        target[slot] = qr.solution[0, slot] if abs(qr.solution[0, slot]) > noise else 0.0


@kernel
def _slack(bound: float, signed_correlation: float, noise: float) -> float:
    slack = bound - signed_correlation
    return slack if slack > TIE * bound + noise else 0.0


@kernel
def _slack_after(
    active: ActiveSet, path: Homotopy, column: int, odds: float, noise: float
) -> float:
    """The slack on the side that a column heads for, after a step at these odds, × (1 + odds)."""
    aim, bound = path.aim[column], active.sums[LEVEL] * active.penalty[column]
    signed = math.copysign(1.0, aim) * active.correlation[column] + odds * abs(aim)
    return _slack(bound, signed, (1.0 + odds) * noise)


@kernel
def _next_event(active: ActiveSet, path: Homotopy, is_perfect: bool) -> tuple[int, float]:
    """Price the watched columns, and return the first to meet its bound with its odds.

    Of several that meet theirs together, it is the lowest, whichever rounding favours.
    """
    residual = vectors(active.factor.residual, 0)
    noise, first, least, work = ROUNDING * math.sqrt(active.sums[SQUARE]), -1, math.inf, 0
    for column in active.watched[: active.counts[WATCHED]]:
        if active.inside[column]:
            continue
        aim = dot(vectors(active.columns.values, column), residual, active.reach[column])
        path.aim[column], work = aim, work + LANES * active.reach[column] + 100
        slack = _slack_after(active, path, column, 0.0, noise)
        if slack < least * abs(aim) and abs(aim) > noise and can_enter(active, column):
            least = slack / abs(aim)
            if first < 0 or _slack_after(active, path, first, least, noise) > 0.0:
                first = column
    active.counts[WORK] += work
    return (-1, math.inf) if is_perfect else (first, least)


@kernel
def _earlier_drop(active: ActiveSet, target: Floats, first: int, least: float) -> tuple[int, float]:
    for slot in range(active.counts[RANK]):
        column = active.factor.qr.column[slot]
        if active.sign[column] * target[slot] < 0.0:
            odds = abs(active.coef[column] / target[slot])
            if odds < least or (odds == least and column < first):
                first, least = column, odds
    return first, least


@kernel
def _step(active: ActiveSet, path: Homotopy, target: Floats, odds: float) -> None:
    kept, gone = 1.0 / (1.0 + odds), 1.0 / (1.0 + 1.0 / odds)
    for slot in range(active.counts[RANK]):
        column = active.factor.qr.column[slot]
        old = kept * active.coef[column]
        new = old + gone * target[slot]
        active.coef[column] = new if abs(new) > 0.1 * TIE * abs(old) else 0.0
    for column in active.watched[: active.counts[WATCHED]]:
        active.correlation[column] = kept * active.correlation[column] + gone * path.aim[column]
    residual, fitted = vectors(active.residual, 0), vectors(active.factor.residual, 0)
    for v in range(span(active.factor)):
        residual[v] = spread(kept) * residual[v] + spread(gone) * fitted[v]
    active.sums[LEVEL] *= min(kept, _SHORTEST_STEP)


@kernel
def _start_round(active: ActiveSet, record: Record, path: Homotopy) -> None:
    """Watch the columns that would soonest meet a bound, if they swerved towards it."""
    level, knot = active.sums[LEVEL], record.counts[POINTS] - 1
    for column in range(len(path.aim)):
        bound, urgency = level * active.penalty[column], math.inf
        if not (active.inside[column] or path.missed[column] > knot):
            correlation, aim = active.correlation[column], path.aim[column]
            upwards = (_SWERVE * bound + aim) / _slack(bound, correlation, 1e-300)
            downwards = (_SWERVE * bound - aim) / _slack(bound, -correlation, 1e-300)
            if abs(correlation) < (1 - TIE) * bound:
                urgency = max(upwards, downwards) if bound < math.inf else 0.0
        active.urgency[column] = urgency if active.penalty[column] < math.inf else 0.0
    enough = watch(active, path.extra)
    path.round[0], path.round[1] = knot, level * enough / (1.0 + enough)
    copy(vectors(path.trail, 0), vectors(active.residual, 0), span(active.factor))


@kernel
def _check_round(active: ActiveSet, record: Record, path: Homotopy) -> int:
    """Price the columns not watched, and return the first knot at which one is past its bound.

    Along the chord of the round's residuals a correlation is linear, and at a knot it differs from
    that by no more than the bend. So few columns need pricing at each knot.
    """
    first, wrong = int(path.round[0]), record.counts[POINTS]
    levels, now = record.levels[first:wrong], vectors(active.residual, 0)
    fitted, sharpest = vectors(active.factor.residual, 0), _measure_bends(active, path, levels)
    noise = 5 * ROUNDING * math.sqrt(square_of(active.factor, path.trail[0]))
    for column in range(len(path.aim)):
        weight, before = active.penalty[column], abs(active.correlation[column])
        if active.urgency[column] > 0.0 or weight == math.inf:
            continue
        x, reach = vectors(active.columns.values, column), active.reach[column]
        active.correlation[column], path.aim[column] = two_dots(x, now, fitted, reach)
        active.counts[WORK] += 2 * LANES * reach
        at_start = levels[0] * weight - before
        at_end = levels[-1] * weight - abs(active.correlation[column])
        if min(at_start, at_end) >= sharpest:
            continue
        for knot in range(1, min(len(levels), wrong - first + 1)):
            share = (levels[0] - levels[knot]) / (levels[0] - levels[-1])
            if (1 - share) * at_start + share * at_end < path.bend[knot]:
                size = abs(dot(x, vectors(path.trail, knot), reach))
                if size > (1 + TIE) * levels[knot] * weight + noise:
                    wrong = first + knot
                    path.missed[column] = wrong + 1
                    break
    return int(wrong)


@kernel
def _measure_bends(active: ActiveSet, path: Homotopy, levels: Floats) -> float:
    start, end, sharpest = vectors(path.trail, 0), vectors(path.trail, len(levels) - 1), 0.0
    offset = vectors(active.factor.spare, 0)
    for knot in range(1, len(levels)):
        share, here = (
            (levels[0] - levels[knot]) / (levels[0] - levels[-1]),
            vectors(path.trail, knot),
        )
        for v in range(span(active.factor)):
            offset[v] = here[v] - spread(1 - share) * start[v] - spread(share) * end[v]
        path.bend[knot] = math.sqrt(dot(offset, offset, span(active.factor)))
        sharpest = max(sharpest, path.bend[knot])
    return sharpest


@kernel
def _go_back(active: ActiveSet, record: Record, path: Homotopy, knot: int) -> None:
    """Return to a knot of this round, with the columns that were in just after it."""
    for column in range(len(path.aim)):
        here = slope_at(record, knot, column)
        active.scratch[column] = here if here != 0.0 else slope_at(record, knot + 1, column)
    hold(active, active.scratch, False)
    erase_after(record, knot)
    start_problem(active)
    active.sums[LEVEL], row = record.levels[knot], vectors(path.trail, knot - int(path.round[0]))
    now, fitted = vectors(active.residual, 0), vectors(active.factor.residual, 0)
    copy(now, row, span(active.factor))
    for column in range(len(path.aim)):
        active.coef[column] = slope_at(record, knot, column)
        x, reach = vectors(active.columns.values, column), active.reach[column]
        active.correlation[column], path.aim[column] = two_dots(x, now, fitted, reach)
        active.counts[WORK] += 2 * LANES * reach
