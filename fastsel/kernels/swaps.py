"""MAXR and MINR: add a term, then swap terms in and out while that lowers the SSE.

A swap is priced by dropping the one term and pricing the entries. A screen spares nearly all of
that: only the terms whose best swap could win are tried.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints, entry_point, kernel
from fastsel.kernels.moves import (
    ENTRY,
    EXHAUSTED,
    LEAST_GAIN,
    MODELS,
    NONE,
    PERFECT_FIT,
    RUNNING,
    SIZE,
    STOP_CRITERION,
    Walk,
    best_move,
    judged,
    load_start,
    mark,
    record,
    slopes_after,
    toggle,
)
from fastsel.kernels.ranking import TIE_TOLERANCE, wins_tie
from fastsel.kernels.swap_screen import Screen, follow_move, new_screen, set_promises
from fastsel.kernels.tableau import AMPLIFICATION, RANK, SSE, WORK, Tableau

_EPS = sys.float_info.epsilon

# `marks`: the SSE that any swap must get below, and that this one must; the stop criterion's loss
# for the last size; the SSE before this search, or zero outside one; its best SSE and merit.
CEILING, TO_BEAT, LAST_LOSS, BEFORE, BEST_SSE, MERIT = range(6)
LEAVING, ENTERING, SLOPES = range(3)  # `best`: the best swap of this search so far


class Swapping(NamedTuple):
    screen: Screen
    best: Ints
    best_mask: Ints
    marks: Floats


def new_swapping(tableau: Tableau, words: int) -> Swapping:
    marks = np.array([math.inf, math.inf, math.inf, 0.0, 0.0, 0.0])
    return Swapping(new_screen(tableau), np.zeros(3, np.int64), np.zeros(words, np.int64), marks)


@entry_point
def take_swaps(walk: Walk, swapping: Swapping, budget: int) -> int:
    """Step until selection ends, and say why; or RUNNING once the budget or the log is used up."""
    counts = walk.tableau.counts
    counts[WORK] = 0
    status = RUNNING
    if load_start(walk, budget):
        while status == RUNNING and counts[WORK] < budget and walk.progress[MODELS] < len(walk.log):
            status = RUNNING if _work_on_swap(walk, swapping) else _grow(walk, swapping)
    return status


@kernel
def _ceiling(tableau: Tableau) -> float:
    """An SSE must be below this to count as lower: beyond a tie, and beyond rounding."""
    sse = tableau.sums[SSE]
    rounding = 16 * _EPS * tableau.sums[AMPLIFICATION] * math.sqrt(sse)
    return float(sse * (1 - TIE_TOLERANCE) - rounding)


@kernel
def _grow(walk: Walk, swapping: Swapping) -> int:
    tableau, sse = walk.tableau, walk.tableau.sums[SSE]
    if walk.progress[SIZE] >= walk.plan.min_size:
        if sse == 0.0:
            return PERFECT_FIT
        if walk.plan.has_stop:
            loss = judged(walk.stop, tableau.counts[RANK], sse)
            if not loss < swapping.marks[LAST_LOSS]:
                return STOP_CRITERION
            swapping.marks[LAST_LOSS] = loss - TIE_TOLERANCE
    term = best_move(walk, ENTRY, NONE, _ceiling(tableau))
    if term == NONE:
        return EXHAUSTED
    record(walk, term, NONE, _move(walk, swapping, term), sse)
    swapping.marks[CEILING] = math.inf
    return RUNNING


@kernel
def _work_on_swap(walk: Walk, swapping: Swapping) -> bool:
    """Try one more term, or make the best swap found. False if no swap lowers the SSE.

    A whole search can cost a move for each term, which is too long to hold off Ctrl-C.
    """
    tableau, marks, best = walk.tableau, swapping.marks, swapping.best
    if marks[BEFORE] == 0.0:
        marks[TO_BEAT] = min(_ceiling(tableau), marks[CEILING])
        if not marks[TO_BEAT] > 0.0:
            return False
        marks[BEFORE], marks[MERIT], best[LEAVING] = tableau.sums[SSE], 0.0, NONE
        set_promises(walk, swapping.screen)
    term, promise = NONE, max(marks[MERIT] - 2 * TIE_TOLERANCE, 0.0)
    for column in tableau.factor.qr.column[: tableau.counts[RANK]]:
        other = tableau.terms.owner[column]
        if swapping.screen.promise[other] > promise:
            term, promise = other, swapping.screen.promise[other]
    if term != NONE:
        _try_without(walk, swapping, term)
        return True
    marks[BEFORE] = 0.0
    if best[LEAVING] == NONE:
        return False
    _move(walk, swapping, best[LEAVING])
    without = tableau.sums[SSE]
    record(walk, best[ENTERING], best[LEAVING], _move(walk, swapping, best[ENTERING]), without)
    marks[CEILING] = marks[BEST_SSE] * (1 - TIE_TOLERANCE)  # so that swaps must come to an end
    return True


@kernel
def _try_without(walk: Walk, swapping: Swapping, term: int) -> None:
    """Drop a term, note its best swap if that is the best so far, and put it back."""
    marks, best, size = swapping.marks, swapping.best, walk.progress[SIZE]
    sign = -1.0 if walk.plan.ranking == LEAST_GAIN else 1.0
    swapping.screen.promise[term] = 0.0
    toggle(walk, term)
    other = best_move(walk, ENTRY, term, marks[TO_BEAT])
    if other != NONE and walk.prices[other] < marks[TO_BEAT]:
        slopes, price, best_sse = slopes_after(walk, other), walk.prices[other], marks[BEST_SSE]
        mark(walk, other)
        better = best[LEAVING] == NONE or sign * price < sign * best_sse
        if best[LEAVING] != NONE and abs(price - best_sse) <= TIE_TOLERANCE * best_sse:
            better = wins_tie(float(slopes), walk.mask, float(best[SLOPES]), swapping.best_mask)
        if better and walk.progress[SIZE] >= size:
            best[LEAVING], best[ENTERING], best[SLOPES] = term, other, slopes
            marks[BEST_SSE], marks[MERIT] = price, 2.0 + sign * (1.0 - price / marks[BEFORE])
            bits.assign(swapping.best_mask, walk.mask)
        mark(walk, other)
    toggle(walk, term)


@kernel
def _move(walk: Walk, swapping: Swapping, term: int) -> float:
    change = toggle(walk, term)
    follow_move(walk.tableau, swapping.screen, term)
    return change
