"""Settle a node with room for at most two more single columns, with the columns in the lanes."""

import math

from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints, kernel
from fastsel.kernels.leaderboard import limit_at
from fastsel.kernels.search import WORK, Search, offer
from fastsel.kernels.sweeps import COUNT, SLOPES, row_length
from fastsel.kernels.tree import TAKEN, obeys_rule
from fastsel.kernels.vector import (
    ALL_LANES,
    LANE_BITS,
    LANES,
    Lanes,
    first_lanes,
    in_lane,
    keep_lanes,
    larger,
    lowest_bit,
    prefetch,
    spread,
    vector_count,
    vectors,
)

# Rows of Search.work, for each column taken alone.
_INVERSE, _COEFFICIENT, _SSE, _SLACK, _MULTIPLIER = range(5)


@kernel
def run_pairs(search: Search, node: Ints, level: int, source: int, room: int, first: int) -> None:
    """`source` is `level`; or the level above, if only `sweep_edges` has been done from there.

    The rest of that sweep is then done on the fly, and never stored. If `first` is not 0, `gram` is
    a strip, and only the pairs with a column from `first` on are tried.
    """
    sweeps, work = search.sweeps, search.work
    count, size = sweeps.levels[level, COUNT], bits.count(node[TAKEN])
    extra = sweeps.levels[level, SLOPES] - size
    diagonal, cross = vectors(sweeps.diagonal, level), vectors(sweeps.cross, level)
    search.spent[WORK] += 20 + count + (count - first) * (room - 1) * (2 + count // 16)

    for_one = spread(limit_at(search.board, size + 1, extra))
    for_two = spread(limit_at(search.board, size + 2, extra))
    for v in range(vector_count(count)):
        inverse = spread(1.0) / diagonal[v]
        sse = spread(sweeps.sse[level]) - cross[v] * inverse * cross[v]
        sse = keep_lanes(sse, diagonal[v] > spread(0.0))
        vectors(work, _INVERSE)[v], vectors(work, _COEFFICIENT)[v] = inverse, cross[v] * inverse
        # With a slack of zero, as with a pivot that is not positive, every partner is a suspect.
        vectors(work, _SSE)[v], vectors(work, _SLACK)[v] = sse, larger(sse - for_two, spread(0.0))
        hits = ~(sse > for_one) & first_lanes(count - v * LANES)
        while hits:
            i = v * LANES + lowest_bit(hits)
            hits &= hits - 1
            _offer_pair(search, node, level, source, i, i, work[_SSE, i])
    if room == 1:
        return

    pending = source < level
    pivots = vectors(sweeps.gram, (source, count)) if pending else cross
    scale = spread(1.0 / sweeps.diagonal[source, count] if pending else 0.0)
    for v in range(vector_count(count)):
        vectors(work, _MULTIPLIER)[v] = pivots[v] * scale
    stride = row_length(sweeps, count, first)
    ahead = (stride >> LANE_BITS) * (1 if count & 1 else -1)  # to the next row
    least = max(first, 1)
    for step in range(count - least):
        # Back the way it came, which is still in the cache.
        i = least + step if count & 1 else count - 1 - step
        row, last = vectors(sweeps.flat, (source, (i - first) * stride)), (i - 1) >> LANE_BITS
        slack = spread(work[_SLACK, i])
        pivot, product = _partners(work, i, row[last], pivots[last], diagonal[last], cross[last])
        clear = (slack * pivot > product * product) | ALL_LANES ^ first_lanes(i - last * LANES)
        for v in range(last):  # no call in this loop, so its values stay in registers
            prefetch(row, ahead + v)
            pivot, product = _partners(work, i, row[v], pivots[v], diagonal[v], cross[v])
            clear &= slack * pivot > product * product
        for v in range(0 if clear == ALL_LANES else last + 1):
            pivot, product = _partners(work, i, row[v], pivots[v], diagonal[v], cross[v])
            hits = ~(slack * pivot > product * product) & first_lanes(i - v * LANES)
            low = keep_lanes(spread(work[_SSE, i]) - product * product / pivot, pivot > spread(0.0))
            while hits:
                lane = lowest_bit(hits)
                hits &= hits - 1
                _offer_pair(search, node, level, source, i, v * LANES + lane, in_lane(low, lane))


@kernel
def _partners(
    work: Floats, i: int, row: Lanes, pivots: Lanes, diagonal: Lanes, cross: Lanes
) -> tuple[Lanes, Lanes]:
    """Other columns' pivots, and their products with y, once column i is taken."""
    between = row - spread(work[_MULTIPLIER, i]) * pivots
    pivot = diagonal - between * spread(work[_INVERSE, i]) * between
    return pivot, cross - between * spread(work[_COEFFICIENT, i])


@kernel
def _offer_pair(
    search: Search, node: Ints, level: int, source: int, i: int, j: int, low: float
) -> None:
    terms, mask, column = search.terms, search.masks[0], search.sweeps.column[source]
    first, second = terms.owner[column[i]], terms.owner[column[j]]
    bits.assign(mask, node[TAKEN])
    bits.insert(mask, first)
    bits.insert(mask, second)
    if obeys_rule(terms, mask, first) and obeys_rule(terms, mask, second):
        offer(search, mask, search.sweeps.levels[level, SLOPES] + 1 + (i != j), low, math.inf)
