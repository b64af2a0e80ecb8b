"""Forward, backward and stepwise selection: one loop, with entries or removals turned off."""

import math

from fastsel.kernels.jit import entry_point, kernel
from fastsel.kernels.loss import Objective
from fastsel.kernels.moves import (
    BY_P_VALUE,
    CYCLE,
    ENTERED,
    ENTRY,
    EXHAUSTED,
    LOG_P,
    MODELS,
    NEW_SLOPES,
    NEW_SSE,
    NO_GAIN,
    NONE,
    PERFECT_FIT,
    REMOVAL,
    REMOVED,
    RUNNING,
    SIZE,
    STOP_CRITERION,
    Walk,
    best_move,
    describe,
    judged,
    load_start,
    mark,
    record,
    slopes_after,
    toggle,
)
from fastsel.kernels.ranking import TIE_TOLERANCE
from fastsel.kernels.tableau import RANK, SSE, WORK


@entry_point
def take_steps(walk: Walk, budget: int) -> int:
    """Step until selection ends, and say why; or RUNNING once the budget or the log is used up."""
    counts = walk.tableau.counts
    counts[WORK] = 0
    status = RUNNING
    if load_start(walk, budget):
        while status == RUNNING and counts[WORK] < budget and walk.progress[MODELS] < len(walk.log):
            status = _step(walk)
    return status


@kernel
def _step(walk: Walk) -> int:
    plan, size, sse = walk.plan, walk.progress[SIZE], walk.tableau.sums[SSE]
    too_small, too_large = size < plan.min_size, size > plan.max_size
    leaving = _candidate(walk, REMOVAL, plan.removes)
    term = leaving if leaving != NONE and (too_large or _passes(walk, REMOVAL)) else NONE
    may_enter = plan.enters and (term == NONE or plan.competitive) and (sse > 0.0 or too_small)
    entering = _candidate(walk, ENTRY, may_enter)
    if entering != NONE and (too_small or _passes(walk, ENTRY)):
        slopes, price = slopes_after(walk, entering), walk.prices[entering]
        if term == NONE or _beats(
            walk.criterion, slopes, price, slopes_after(walk, term), walk.declined[REMOVAL, NEW_SSE]
        ):
            term = entering
    if term == NONE:
        if sse == 0.0:
            return PERFECT_FIT
        return EXHAUSTED if (entering if plan.enters else leaving) == NONE else NO_GAIN
    kind = ENTRY if term == entering else REMOVAL
    if plan.has_stop and not (too_small or too_large or _improves(walk, walk.stop, kind)):
        return PERFECT_FIT if sse == 0.0 else STOP_CRITERION
    if kind == ENTRY and plan.removes and _was_visited(walk, term):
        return CYCLE
    change = toggle(walk, term)
    record(walk, term if kind == ENTRY else NONE, NONE if kind == ENTRY else term, change, sse)
    return RUNNING


@kernel
def _candidate(walk: Walk, kind: int, wanted: bool) -> int:
    """The best move of a kind, described in `walk.declined` until it is made."""
    term = best_move(walk, kind, NONE, 0.0) if wanted else NONE
    row = walk.declined[kind]
    row[ENTERED] = term if kind == ENTRY else NONE
    row[REMOVED] = NONE if kind == ENTRY else term
    if term != NONE:
        rank, now = walk.tableau.counts[RANK], walk.tableau.sums[SSE]
        slopes, sse = slopes_after(walk, term), walk.prices[term]
        row[NEW_SLOPES], row[NEW_SSE] = slopes, sse
        describe(walk, row, term, max(rank, slopes), abs(now - sse), min(now, sse))
    return term


@kernel
def _passes(walk: Walk, kind: int) -> bool:
    """Whether the candidate meets the significance level, or improves the criterion."""
    level = walk.plan.entry_level if kind == ENTRY else walk.plan.stay_level
    if math.isinf(level):
        return True
    if walk.plan.ranking != BY_P_VALUE:
        return _improves(walk, walk.criterion, kind)
    log_p = walk.declined[kind, LOG_P]
    return bool(log_p < level if kind == ENTRY else log_p > level)


@kernel
def _improves(walk: Walk, objective: Objective, kind: int) -> bool:
    rank, now = walk.tableau.counts[RANK], walk.tableau.sums[SSE]
    slopes, sse = int(walk.declined[kind, NEW_SLOPES]), walk.declined[kind, NEW_SSE]
    if kind == ENTRY:
        return _beats(objective, slopes, sse, rank, now)
    return not _beats(objective, rank, now, slopes, sse)


@kernel
def _beats(objective: Objective, slopes: int, sse: float, fewer: int, other_sse: float) -> bool:
    """Whether a model is better than a smaller one. A tie goes to the smaller."""
    if math.isnan(objective.penalty[slopes]):
        return False
    return judged(objective, slopes, sse * (1 + TIE_TOLERANCE)) < judged(
        objective, fewer, other_sse
    )


@kernel
def _was_visited(walk: Walk, term: int) -> bool:
    """Whether this entry leads to an earlier model, from which the same steps would follow."""
    slopes, visited = slopes_after(walk, term), False
    mark(walk, term)
    for index in range(walk.progress[MODELS]):
        if walk.log[index, NEW_SLOPES] == slopes:
            different = 0
            for word in range(len(walk.mask)):
                different |= walk.mask[word] ^ walk.masks[index, word]
            visited |= different == 0
    mark(walk, term)
    return visited
