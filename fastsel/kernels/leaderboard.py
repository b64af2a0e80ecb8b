"""The best models so far, and the SSE limits that a model must meet to join them.

Limits are indexed by [size, extra], where extra = slopes - size, so no criterion is evaluated in a
hot loop. Everything that might tie is kept, until a contest is crowded with ties; from then on a
model that would lose the tie must meet a stricter limit.
"""

import math
from typing import NamedTuple

import numpy as np

from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints, kernel
from fastsel.kernels.loss import Objective, largest_sse
from fastsel.kernels.ranking import (
    BARRED,
    CONTEST,
    FIELDS,
    LOSS,
    SLOPES,
    SSE,
    Entries,
    end_of_ties,
    rank_first,
    set_loss,
    sort,
    sort_distinct,
    swap,
    tie_width,
    wins_tie,
)

CROWD = 64  # how many surplus ties make a crowd
CLOSED = -math.inf  # the limit of a size that no model may have

# Columns of Board.contests.
_STOP, _TIDY_AT, _LAST_TIE = range(3)


class Board(NamedTuple):
    """One worker's table. There is a contest for each size, or one for all."""

    objective: Objective
    keep: int
    capacity: int  # contest c owns the entries from c * capacity
    entries: Entries
    contests: Ints  # the end of its entries, the end at which to tidy, the tie to beat or -1
    limit: Floats  # shared by all workers: any value that one of them writes is valid for all
    strict_limit: Floats
    loses_ties: Ints  # by size, for the node in hand; the last item says if any contest is crowded


def new_board(objective: Objective, limit: Floats, contests: int, keep: int, words: int) -> Board:
    capacity = keep + 2 * (keep // 4) + CROWD + 2
    entries = Entries(
        np.empty((contests * capacity, FIELDS)), np.empty((contests * capacity, words), np.int64)
    )
    starts = range(0, contests * capacity, capacity)
    state = np.array([x for start in starts for x in (start, start + keep, -1)]).reshape(-1, 3)
    loses_ties = np.zeros(len(limit) + 1, np.int64)
    return Board(objective, keep, capacity, entries, state, limit, limit.copy(), loses_ties)


def held(boards: list[Board]) -> Entries:
    """A copy of every entry on these boards."""
    rows, masks = [], []
    for board in boards:
        stops = board.contests[:, _STOP].tolist()
        used = np.array(
            [i for c, stop in enumerate(stops) for i in range(c * board.capacity, stop)], np.int64
        )
        rows.append(board.entries.rows.take(used, axis=0))
        masks.append(board.entries.masks.take(used, axis=0))
    return Entries(np.concatenate(rows), np.concatenate(masks))


def leaders(board: Board) -> Ints:
    """The mask of the entry with the least loss in each contest that has one."""
    loss, starts = board.entries.rows[:, LOSS], range(0, len(board.entries.rows), board.capacity)
    spans = zip(starts, board.contests[:, _STOP].tolist(), strict=True)
    return board.entries.masks[[a + loss[a:b].argmin() for a, b in spans if a < b]]


@kernel
def reopen(board: Board, limit: Floats) -> None:
    """Empty the board, and give it these limits."""
    for contest in range(len(board.contests)):
        state, start = board.contests[contest], contest * board.capacity
        state[_STOP], state[_TIDY_AT], state[_LAST_TIE] = start, start + board.keep, -1
    for size in range(len(limit)):
        for extra in range(limit.shape[1]):
            board.limit[size, extra] = board.strict_limit[size, extra] = limit[size, extra]
    bits.clear(board.loses_ties)


@kernel
def close(board: Board) -> int:
    """Move the models that place to the front, in order, and return their number."""
    count = 0
    for contest in range(len(board.contests)):
        for entry in range(contest * board.capacity, board.contests[contest, _STOP]):
            swap(board.entries, count, entry)
            count += 1
    return rank_first(board.objective, board.entries, count, board.keep)


@kernel
def contest_of(board: Board, size: int) -> int:
    return size if len(board.contests) > 1 else 0


@kernel
def limit_at(board: Board, size: int, extra: int) -> float:
    """The largest SSE of interest in the node in hand."""
    if size >= board.limit.shape[0] or extra >= board.limit.shape[1]:
        return CLOSED
    if board.loses_ties[size]:
        return float(min(board.limit[size, extra], board.strict_limit[size, extra]))
    return float(board.limit[size, extra])


@kernel
def is_crowded(board: Board) -> bool:
    return bool(board.loses_ties[-1])


@kernel
def loses_tie(board: Board, mask: Ints, size: int, slopes: int) -> bool:
    """Whether this model's contest is crowded, and full of ties that come before it."""
    last = board.contests[contest_of(board, size), _LAST_TIE]
    rows, masks = board.entries.rows, board.entries.masks
    return bool(last >= 0 and not wins_tie(float(slopes), mask, rows[last, SLOPES], masks[last]))


@kernel
def enter(board: Board, mask: Ints, size: int, slopes: int, sse: float) -> None:
    contest = contest_of(board, size)
    entry = board.contests[contest, _STOP]
    row = board.entries.rows[entry]
    row[CONTEST], row[SLOPES], row[SSE] = contest, slopes, sse
    set_loss(board.objective, row)
    bits.assign(board.entries.masks[entry], mask)
    board.contests[contest, _STOP] = entry + 1
    if entry + 1 >= board.contests[contest, _TIDY_AT]:
        _tidy(board, contest)


@kernel
def _tidy(board: Board, contest: int) -> None:
    """Drop the entries that can no longer place, and tighten the limits."""
    state, rows = board.contests[contest], board.entries.rows
    start = contest * board.capacity
    full = start + board.keep
    stop = sort_distinct(board.entries, start, state[_STOP])
    if stop >= full:
        barred, edge = rows[full - 1, BARRED], -math.inf
        for entry in range(start, full):
            if rows[entry, BARRED] == barred:
                edge = max(edge, rows[entry, LOSS] + tie_width(board.objective, rows[entry]))
        while rows[stop - 1, BARRED] > barred or (stop > full and rows[stop - 1, LOSS] > edge):
            stop -= 1
        _tighten(board, board.limit, contest, barred, edge, False)
        exact_ties = edge == -math.inf or state[_LAST_TIE] >= 0
        state[_LAST_TIE] = -1
        if stop > full + (0 if exact_ties else CROWD + board.keep // 4):
            _thin_crowd(board, contest, stop)
            stop = full + 1
    state[_STOP], state[_TIDY_AT] = stop, max(stop, full - 1) + 1 + board.keep // 4


@kernel
def _thin_crowd(board: Board, contest: int, stop: int) -> None:
    """Put the ties that place first, and make the next one the tie to beat."""
    rows = board.entries.rows
    first = end = contest * board.capacity
    full = first + board.keep
    while end < full:
        first, end = end, end_of_ties(board.objective, rows, end, stop)
    if end > full:
        sort(board.entries, first + 1, end, SLOPES)  # the first stays: it defines the run
        floor = rows[first, LOSS] - 0.25 * tie_width(board.objective, rows[first])
        _tighten(board, board.strict_limit, contest, rows[first, BARRED], floor, True)
        board.contests[contest, _LAST_TIE] = full
        for size in range(len(board.loses_ties)):  # judged against the old tie to beat
            board.loses_ties[size] = 0
        board.loses_ties[-1] = 1


@kernel
def _tighten(
    board: Board, limit: Floats, contest: int, barred: float, loss: float, strictly: bool
) -> None:
    """Lower a contest's limits to what ranks no worse than this loss, or strictly better."""
    penalty = board.objective.penalty
    sizes, extras = limit.shape
    low, high = (contest, contest + 1) if len(board.contests) > 1 else (0, sizes)
    for slopes in range(low, min(high + extras - 1, len(penalty))):
        if math.isnan(penalty[slopes]) != barred:
            sse = math.inf if barred else CLOSED
        elif strictly and loss == -math.inf:
            sse = CLOSED
        else:
            sse = largest_sse(board.objective, slopes, loss)
            sse = CLOSED if sse < 0.0 else sse  # with an offset, even a perfect fit can fall short
        for size in range(max(low, slopes - extras + 1), min(high, slopes + 1)):
            if sse < limit[size, slopes - size]:
                limit[size, slopes - size] = sse
