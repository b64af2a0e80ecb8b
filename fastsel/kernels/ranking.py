"""The order of models: by loss, then, among ties, by fewer parameters and by position.

"Within 1e-10" is not transitive, so ties are formed in runs: the best model not yet placed, and all
that are within tolerance of it. That makes the order a function of the set of models alone, however
they were found.
"""

import math
from typing import NamedTuple

from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints, entry_point, kernel
from fastsel.kernels.loss import Objective, loss_of

TIE_TOLERANCE = 1e-10

# The fields of a row. Models are ranked within a CONTEST; those BARRED from winning come last.
CONTEST, BARRED, LOSS, SLOPES, SSE, TAG = range(6)
FIELDS = 6


class Entries(NamedTuple):
    rows: Floats  # (entries, FIELDS)
    masks: Ints  # (entries, words)


@kernel
def set_loss(objective: Objective, row: Floats) -> None:
    slopes = int(row[SLOPES])
    row[BARRED] = math.isnan(objective.penalty[slopes])
    row[LOSS] = loss_of(objective, slopes, row[SSE])


@kernel
def tie_width(objective: Objective, row: Floats) -> float:
    """How much greater than this row's a loss may be and still tie with it."""
    margin = (row[SSE] + objective.offset) * TIE_TOLERANCE
    if margin == 0.0:
        return 0.0
    return float(abs(loss_of(objective, int(row[SLOPES]), row[SSE] + margin) - row[LOSS]))


@kernel
def wins_tie(slopes: float, mask: Ints, other_slopes: float, other_mask: Ints) -> bool:
    if slopes != other_slopes:
        return slopes < other_slopes
    return bits.comes_first(mask, other_mask)


@kernel
def _before(entries: Entries, a: int, b: int, first_field: int) -> bool:
    rows, masks = entries.rows, entries.masks
    for field in range(first_field, SLOPES):
        if rows[a, field] != rows[b, field]:
            return bool(rows[a, field] < rows[b, field])
    return wins_tie(rows[a, SLOPES], masks[a], rows[b, SLOPES], masks[b])


@kernel
def swap(entries: Entries, a: int, b: int) -> None:
    rows, masks = entries.rows, entries.masks
    for field in range(FIELDS):
        rows[a, field], rows[b, field] = rows[b, field], rows[a, field]
    for word in range(masks.shape[1]):
        masks[a, word], masks[b, word] = masks[b, word], masks[a, word]


@kernel
def sort(entries: Entries, start: int, stop: int, first_field: int) -> None:
    """Heapsort on the fields from `first_field` to SLOPES, then on position."""
    length = stop - start
    unbuilt = length // 2
    while length > 1:
        if unbuilt > 0:
            unbuilt -= 1
        else:
            length -= 1
            swap(entries, start, start + length)
        parent = unbuilt
        while 2 * parent + 1 < length:
            child = 2 * parent + 1
            if child + 1 < length:
                child += _before(entries, start + child, start + child + 1, first_field)
            if not _before(entries, start + parent, start + child, first_field):
                break
            swap(entries, start + parent, start + child)
            parent = child


@kernel
def sort_distinct(entries: Entries, start: int, stop: int) -> int:
    """Sort by loss, drop any model entered twice, and return the new `stop`."""
    sort(entries, start, stop, CONTEST)
    end = min(start + 1, stop)
    for entry in range(start + 1, stop):
        if _before(entries, end - 1, entry, CONTEST):
            swap(entries, end, entry)
            end += 1
    return end


@kernel
def end_of_ties(objective: Objective, rows: Floats, first: int, stop: int) -> int:
    """Where the run of sorted rows that tie with row `first` ends."""
    edge = rows[first, LOSS] + tie_width(objective, rows[first])
    end = first + 1
    while (
        end < stop
        and rows[end, LOSS] <= edge
        and rows[end, BARRED] == rows[first, BARRED]
        and rows[end, CONTEST] == rows[first, CONTEST]
    ):
        end += 1
    return end


@entry_point
def rank(objective: Objective, entries: Entries, keep: int) -> int:
    """Move the best `keep` of each contest to the front, in order, and return their number.

    CONTEST, SLOPES and SSE must be set.
    """
    for entry in range(len(entries.rows)):
        set_loss(objective, entries.rows[entry])
    return rank_first(objective, entries, len(entries.rows), keep)


@kernel
def rank_first(objective: Objective, entries: Entries, count: int, keep: int) -> int:
    """`rank`, for the first `count` entries, whose losses are set."""
    rows, stop = entries.rows, sort_distinct(entries, 0, count)
    first = kept = place = 0
    contest = -1.0
    while first < stop:
        end = end_of_ties(objective, rows, first, stop)
        sort(entries, first, end, SLOPES)
        if rows[first, CONTEST] != contest:
            contest, place = rows[first, CONTEST], 0
        for entry in range(first, min(end, first + keep - place)):
            swap(entries, kept, entry)
            kept += 1
            place += 1
        first = end
    return kept
