"""The lasso on a falling grid of levels, by coordinate descent on working sets.

Each level starts from the solution before it, and ends when the duality gap is small enough. On
correlated columns that can take thousands of sweeps, so once the sweeps have cost as much as an
exact solve on their support would, the active-set method finishes the level.
"""

import math
from typing import Any, NamedTuple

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
    correlate,
    correlate_all,
    square_of,
    start_problem,
)
from fastsel.kernels.factor import add_multiple
from fastsel.kernels.jit import Floats, entry_point, kernel
from fastsel.kernels.quadratic import PERFECT, PIVOTING, clear_noise, pivot
from fastsel.kernels.record import POINTS, Record, has_room, write
from fastsel.kernels.screening import watch_correlated
from fastsel.kernels.vector import vectors

# `state`: the phase; the work of the sweeps since the last exact solve; the change in a sweep at
# which to look beyond the working set.
PHASE, SPENT, LOOK_UP_AT = range(3)
_STARTING, _SWEEPING, _FINISHING = range(3)
_LEAST_EXTRA = 32


class Descent(NamedTuple):
    levels: Floats
    tolerance: float  # of the gap, as a share of the objective with no slopes
    keeps_independent: bool  # sweeps alone may spread a fit over dependent columns
    state: Floats


def new_descent(levels: Floats, tolerance: float, keeps_independent: bool) -> Descent:
    return Descent(levels, tolerance, keeps_independent, np.zeros(3))


@kernel
def relative_gap(square: Any, scale: Any, penalty: Any, explained: Any) -> Any:
    """The duality gap over ½‖y‖², from ‖r‖², level·Σ w_j|b_j| and b·c.

    The dual point is the residual times `scale`, which must bring every c_j within its bound.
    """
    return (1.0 - scale) ** 2 * square + 2.0 * (penalty - scale * explained)


@entry_point
def descend(active: ActiveSet, record: Record, descent: Descent, budget: int) -> int:
    """Record a solution at each level, until the budget of work or the record's room is used."""
    counts, state = active.counts, descent.state
    counts[WORK] = 0
    while counts[WORK] < budget and counts[PATIENCE] > 0 and has_room(record, active):
        outcome = PIVOTING
        if state[PHASE] == _STARTING:
            _start(active, descent, descent.levels[record.counts[POINTS]])
            continue
        counts[PATIENCE] -= 1
        if state[PHASE] == _SWEEPING:
            is_done = _sweep_and_test(active, descent)
        else:
            outcome = pivot(active, math.inf)
            is_done = outcome != PIVOTING
        if is_done:
            state[PHASE] = _STARTING
            clear_noise(active)
            has_ended = write(record, active, outcome == PERFECT)
            if has_ended or record.counts[POINTS] == len(descent.levels):
                return FINISHED
    return RUNNING


@kernel
def _start(active: ActiveSet, descent: Descent, level: float) -> None:
    """Watch by the strong rule: a correlation seldom changes faster than its bound."""
    before, active.sums[LEVEL] = active.sums[LEVEL], level
    start_problem(active)
    descent.state[PHASE] = _SWEEPING if level > 0.0 else _FINISHING
    _widen(active, descent, max(2.0 - before / level, 0.0) if 0.0 < level < before else 1.0)


@kernel
def _widen(active: ActiveSet, descent: Descent, share: float) -> None:
    """While columns past their bounds are left unwatched, a rough solution is enough."""
    extra = max(_LEAST_EXTRA, active.counts[WATCHED] // 2)
    left_out = watch_correlated(active, share, extra) - (1.0 - share) * active.sums[LEVEL]
    lightest = math.inf
    for column in active.watched[: active.counts[WATCHED]]:
        if active.penalty[column] > 0.0:
            lightest = min(lightest, active.penalty[column])
    descent.state[LOOK_UP_AT] = 0.1 * left_out * lightest if left_out > 0.0 else 0.0


@kernel
def _sweep_and_test(active: ActiveSet, descent: Descent) -> bool:
    state, before = descent.state, active.counts[WORK]
    change, norm, newcomers = _sweep(active)
    is_settled = 2.0 * change * max(norm, 1.0) <= descent.tolerance
    if is_settled or change <= state[LOOK_UP_AT]:
        correlate_all(active)
        if is_settled and _gap(active) <= descent.tolerance:
            if descent.keeps_independent and newcomers:
                state[PHASE] = _FINISHING
            return bool(state[PHASE] == _SWEEPING)
        _widen(active, descent, 1.0)
    state[SPENT] += active.counts[WORK] - before
    rank = active.counts[RANK] + newcomers // 2 + 1
    if state[SPENT] > (2 * newcomers + 2) * rank * (len(active.residual) + rank):
        state[PHASE], state[SPENT] = _FINISHING, 0.0
    return False


@kernel
def _sweep(active: ActiveSet) -> tuple[float, float, int]:
    """Minimise over each watched slope in turn.

    Returns the largest change, Σ|b_j|, and the number of slopes that are not in the factor.
    """
    residual, change, norm, newcomers = vectors(active.residual, 0), 0.0, 0.0, 0
    for column in active.watched[: active.counts[WATCHED]]:
        old, bound = active.coef[column], active.sums[LEVEL] * active.penalty[column]
        free = old + correlate(active, column)
        excess = abs(free) - bound
        new = math.copysign(excess, free) if excess > TIE * bound + ROUNDING else 0.0
        if new != old:
            x = vectors(active.columns.values, column)
            add_multiple(residual, old - new, x, active.reach[column])
            active.coef[column], change = new, max(change, abs(new - old))
            if active.inside[column] and bound > 0.0 and new != 0.0:
                active.sign[column] = math.copysign(1.0, new)
        norm += abs(new)
        newcomers += new != 0.0 and not active.inside[column]
    return change, norm, newcomers


@kernel
def _gap(active: ActiveSet) -> float:
    scale, penalty, explained = 1.0, 0.0, 0.0
    for column in range(len(active.penalty)):
        if active.penalty[column] < math.inf:
            bound = active.sums[LEVEL] * active.penalty[column]
            correlation, slope = active.correlation[column], active.coef[column]
            if scale * abs(correlation) > bound + ROUNDING:
                scale = (bound + ROUNDING) / abs(correlation)
            penalty, explained = penalty + bound * abs(slope), explained + slope * correlation
    return float(relative_gap(square_of(active.factor, active.residual), scale, penalty, explained))
