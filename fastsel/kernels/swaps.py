"""MAXR and MINR: add a term, then swap terms in and out while that lowers the SSE.

A swap is priced by dropping the one term and pricing the entries. To spare nearly all of that, a
screen keeps the swept rows, the coefficients C of every column on the model's. With column i
dropped, column j would gain

    (v_j + g·h)² / (B_j + g²),  where g = C_ij/√B_i and h = v_i/√B_i,

against a loss of h². Only the terms whose best swap could win, within a margin, are then tried.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from fastsel.kernels import bits
from fastsel.kernels.factor import add_multiple, clear, dot, dual, span
from fastsel.kernels.jit import Floats, Ints, entry_point, kernel
from fastsel.kernels.moves import (
    ENTRY,
    EXHAUSTED,
    LEAST_GAIN,
    MODELS,
    NONE,
    PERFECT_FIT,
    REMOVAL,
    RUNNING,
    SIZE,
    STOP_CRITERION,
    Walk,
    best_move,
    is_allowed,
    judged,
    load_start,
    mark,
    record,
    slopes_after,
    toggle,
)
from fastsel.kernels.pricing import sse_if_toggled
from fastsel.kernels.ranking import TIE_TOLERANCE, wins_tie
from fastsel.kernels.tableau import AMPLIFICATION, RANK, SSE, WORK, Tableau, refresh, slot_of
from fastsel.kernels.vector import LANES, in_lane, keep_lanes, larger, spread, vector_zeros, vectors

_EPS = sys.float_info.epsilon
_MARGIN = 1e-9  # on the error of g, and of a gain as a share of the SSE without column i
_MOST_GROWTH = 1e5  # of rounding errors in a swept row; past it, the margin would not cover them

# `marks`: the SSE that any swap must get below, and that this one must; the stop criterion's loss
# for the last size; the SSE before this search, or zero outside one; its best SSE and merit.
CEILING, TO_BEAT, LAST_LOSS, BEFORE, BEST_SSE, MERIT = range(6)
LEAVING, ENTERING, SLOPES = range(3)  # `best`: the best swap of this search so far


class Screen(NamedTuple):
    swept: Floats  # a row of C for each term in; no rows if any term has several columns
    holder: Ints  # by row: its term, or NONE
    growth: Floats  # by row: a bound on its errors, in units of eps; infinite if it is not set
    cross: Floats  # by column: v
    square: Floats  # by column: B; infinite for one that cannot gain by a swap
    margin: Floats  # by column
    promise: Floats  # by term: a bound on the merit of its best swap
    best: Ints
    best_mask: Ints
    marks: Floats


def new_screen(tableau: Tableau, words: int) -> Screen:
    count = len(tableau.terms.owner)
    rows = tableau.most if count == len(tableau.terms.narrowest) else 0
    real = vector_zeros(rows + 3, count)
    return Screen(
        real[3:],
        np.full(rows, NONE, np.int64),
        np.zeros(rows),
        real[0],
        real[1],
        real[2],
        np.zeros(len(tableau.terms.first)),
        np.zeros(3, np.int64),
        np.zeros(words, np.int64),
        np.array([math.inf, math.inf, math.inf, 0.0, 0.0, 0.0]),
    )


@entry_point
def take_swaps(walk: Walk, screen: Screen, budget: int) -> int:
    """Step until selection ends, and say why; or RUNNING once the budget or the log is used up."""
    counts = walk.tableau.counts
    counts[WORK] = 0
    status = RUNNING
    if load_start(walk, budget):
        while status == RUNNING and counts[WORK] < budget and walk.progress[MODELS] < len(walk.log):
            status = RUNNING if _work_on_swap(walk, screen) else _grow(walk, screen)
    return status


@kernel
def _ceiling(tableau: Tableau) -> float:
    """An SSE must be below this to count as lower: beyond a tie, and beyond rounding."""
    sse = tableau.sums[SSE]
    rounding = 16 * _EPS * tableau.sums[AMPLIFICATION] * math.sqrt(sse)
    return float(sse * (1 - TIE_TOLERANCE) - rounding)


@kernel
def _grow(walk: Walk, screen: Screen) -> int:
    tableau, sse = walk.tableau, walk.tableau.sums[SSE]
    if walk.progress[SIZE] >= walk.plan.min_size:
        if sse == 0.0:
            return PERFECT_FIT
        if walk.plan.has_stop:
            loss = judged(walk.stop, tableau.counts[RANK], sse)
            if not loss < screen.marks[LAST_LOSS]:
                return STOP_CRITERION
            screen.marks[LAST_LOSS] = loss - TIE_TOLERANCE
    term = best_move(walk, ENTRY, NONE, _ceiling(tableau))
    if term == NONE:
        return EXHAUSTED
    record(walk, term, NONE, _move(walk, screen, term), sse)
    screen.marks[CEILING] = math.inf
    return RUNNING


@kernel
def _work_on_swap(walk: Walk, screen: Screen) -> bool:
    """Try one more term, or make the best swap found. False if no swap lowers the SSE.

    A whole search can cost a move for each term, which is too long to hold off Ctrl-C.
    """
    tableau, marks, best = walk.tableau, screen.marks, screen.best
    if marks[BEFORE] == 0.0:
        marks[TO_BEAT] = min(_ceiling(tableau), marks[CEILING])
        if not marks[TO_BEAT] > 0.0:
            return False
        marks[BEFORE], marks[MERIT], best[LEAVING] = tableau.sums[SSE], 0.0, NONE
        _set_promises(walk, screen)
    term, promise = NONE, max(marks[MERIT] - 2 * TIE_TOLERANCE, 0.0)
    for column in tableau.factor.qr.column[: tableau.counts[RANK]]:
        other = tableau.terms.owner[column]
        if screen.promise[other] > promise:
            term, promise = other, screen.promise[other]
    if term != NONE:
        _try_without(walk, screen, term)
        return True
    marks[BEFORE] = 0.0
    if best[LEAVING] == NONE:
        return False
    _move(walk, screen, best[LEAVING])
    without = tableau.sums[SSE]
    record(walk, best[ENTERING], best[LEAVING], _move(walk, screen, best[ENTERING]), without)
    marks[CEILING] = marks[BEST_SSE] * (1 - TIE_TOLERANCE)  # so that swaps must come to an end
    return True


@kernel
def _try_without(walk: Walk, screen: Screen, term: int) -> None:
    """Drop a term, note its best swap if that is the best so far, and put it back."""
    marks, best, size = screen.marks, screen.best, walk.progress[SIZE]
    sign = -1.0 if walk.plan.ranking == LEAST_GAIN else 1.0
    screen.promise[term] = 0.0
    toggle(walk, term)
    other = best_move(walk, ENTRY, term, marks[TO_BEAT])
    if other != NONE and walk.prices[other] < marks[TO_BEAT]:
        slopes, price, best_sse = slopes_after(walk, other), walk.prices[other], marks[BEST_SSE]
        mark(walk, other)
        better = best[LEAVING] == NONE or sign * price < sign * best_sse
        if best[LEAVING] != NONE and abs(price - best_sse) <= TIE_TOLERANCE * best_sse:
            better = wins_tie(float(slopes), walk.mask, float(best[SLOPES]), screen.best_mask)
        if better and walk.progress[SIZE] >= size:
            best[LEAVING], best[ENTERING], best[SLOPES] = term, other, slopes
            marks[BEST_SSE], marks[MERIT] = price, 2.0 + sign * (1.0 - price / marks[BEFORE])
            bits.assign(screen.best_mask, walk.mask)
        mark(walk, other)
    toggle(walk, term)


@kernel
def _move(walk: Walk, screen: Screen, term: int) -> float:
    """Toggle a term, and update the swept rows: C changes by loading × overlap."""
    tableau, change = walk.tableau, toggle(walk, term)
    sign = 1.0 if tableau.inside[term] else -1.0
    moved, length = tableau.terms.first[term], screen.swept.shape[1] // LANES
    magnified = abs(tableau.loading[moved])
    for column in tableau.factor.qr.column[: tableau.counts[RANK]]:
        magnified += abs(tableau.loading[column])
    homeless = sign > 0
    for row in range(len(screen.holder)):
        if screen.holder[row] == term:
            screen.holder[row] = NONE
        elif screen.holder[row] == NONE and homeless:
            screen.holder[row], screen.growth[row], homeless = term, 0.0, False
            clear(vectors(screen.swept, row), length)
        if screen.holder[row] != NONE:
            column = tableau.terms.first[screen.holder[row]]
            multiple = sign * tableau.loading[column]
            add_multiple(vectors(screen.swept, row), multiple, vectors(tableau.overlap, 0), length)
            screen.growth[row] += (abs(multiple) + _root(tableau, screen.holder[row])) * magnified
            if sign > 0:
                screen.swept[row, moved] = 0.0
    return change


@kernel
def _root(tableau: Tableau, term: int) -> float:
    return math.sqrt(abs(tableau.blocks[tableau.corner[term]]))


@kernel
def _set_promises(walk: Walk, screen: Screen) -> None:
    """Bound the merit of each term's swaps: 2 ± the share of SSE gained, or 0 if none gains."""
    tableau, terms = walk.tableau, walk.tableau.terms
    for column in tableau.factor.qr.column[: tableau.counts[RANK]]:
        term = terms.owner[column]
        screen.promise[term] = math.inf if is_allowed(walk, REMOVAL, term) else 0.0
    if len(screen.holder) == 0:
        return
    for column in range(len(screen.square)):
        screen.cross[column], screen.square[column], screen.margin[column] = 0.0, math.inf, 0.0
        if column < len(terms.owner):
            term = terms.owner[column]
            # No swap for a column that the model spans can lower the SSE.
            if not tableau.inside[term] and not math.isnan(sse_if_toggled(tableau, term)):
                screen.cross[column] = tableau.vector[column]
                screen.square[column] = tableau.blocks[tableau.corner[term]]
                screen.margin[column] = _MARGIN / _root(tableau, term)
    _house_start(walk, screen)
    for row in range(len(screen.holder)):
        term = screen.holder[row]
        if term != NONE and screen.promise[term] > 0.0:
            refresh(tableau, term)
            if not screen.growth[row] < _MOST_GROWTH * _root(tableau, term):
                _recompute(tableau, screen, row)
            if screen.growth[row] < _MOST_GROWTH * _root(tableau, term):
                screen.promise[term] = _promise(walk, screen, row)


@kernel
def _house_start(walk: Walk, screen: Screen) -> None:
    """Give rows to the terms of the first model."""
    tableau = walk.tableau
    for slot in range(tableau.counts[RANK] if walk.progress[MODELS] == 1 else 0):
        screen.holder[slot] = tableau.terms.owner[tableau.factor.qr.column[slot]]
        screen.growth[slot] = math.inf


@kernel
def _recompute(tableau: Tableau, screen: Screen, row: int) -> None:
    factor, terms, rank = tableau.factor, tableau.terms, tableau.counts[RANK]
    term, direction = screen.holder[row], vectors(factor.spare, 1)
    dual(factor, rank, slot_of(tableau, terms.first[term]), factor.spare[0])
    clear(direction, span(factor))
    magnified = 0.0
    for slot in range(rank):
        add_multiple(direction, factor.spare[0, slot], vectors(factor.basis, slot), span(factor))
        magnified += _root(tableau, terms.owner[factor.qr.column[slot]])
    screen.growth[row] = magnified * _root(tableau, term)
    tableau.counts[WORK] += len(terms.owner) * len(factor.residual)
    for column in range(len(terms.owner)):
        length = 0 if tableau.inside[terms.owner[column]] else tableau.reach[column]
        screen.swept[row, column] = dot(vectors(tableau.columns.values, column), direction, length)


@kernel
def _promise(walk: Walk, screen: Screen, row: int) -> float:
    tableau, term = walk.tableau, screen.holder[row]
    sse, scale = tableau.sums[SSE], 1.0 / _root(tableau, term)
    h = tableau.vector[tableau.terms.first[term]] * scale
    sign = spread(-1.0 if walk.plan.ranking == LEAST_GAIN else 1.0)
    swept, cross = vectors(screen.swept, row), vectors(screen.cross, 0)
    square, margins = vectors(screen.square, 0), vectors(screen.margin, 0)
    best = spread(0.0)
    tableau.counts[WORK] += 8 * len(screen.square)
    for v in range(len(screen.square) // LANES):
        g = swept[v] * spread(scale)
        product = cross[v] + g * spread(h)
        gain = (product * product / (square[v] + g * g) - spread(h * h)) * spread(1.0 / sse)
        margin = margins[v] * spread(1.0 + h * h / sse)
        merit = larger(spread(2.0) + sign * gain + margin, spread(1.0))
        best = larger(keep_lanes(merit, gain + margin > spread(0.0)), best)
    promise = 0.0
    for lane in range(LANES):
        promise = max(promise, in_lane(best, lane))
    return promise
