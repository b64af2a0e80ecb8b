"""Run a vector leaf, and store its SSEs or offer those that meet their limits."""

from fastsel.kernels import bits
from fastsel.kernels.jit import Ints, kernel
from fastsel.kernels.leaderboard import CLOSED, limit_at
from fastsel.kernels.leaf import (
    BOTTOM,
    CELL,
    LANE_START,
    ORTHOGONAL,
    TERM,
    UNROLLED,
    Leaf,
    cell_of,
    cell_stride,
    extra_columns,
    fan_out,
    gray,
    lanes_in_use,
    next_block,
)
from fastsel.kernels.search import WORK, Search, offer, open_room
from fastsel.kernels.tree import TAKEN
from fastsel.kernels.vector import ALL_LANES, LANES, bit_count, lowest_bit, vectors


@kernel
def run_leaf(search: Search, node: Ints, slopes: int, below: float, above: float) -> None:
    """Settle a node whose block is loaded. True SSEs are `below` to `above` times the leaf's."""
    leaf = search.leaf
    fan_out(leaf)
    cost = (1 + leaf.layout[ORTHOGONAL]) * (1 if leaf.layout[BOTTOM] == 0 else 8)
    search.spent[WORK] += 300 + (cost << leaf.layout[LANE_START])
    step, limits_moved = 0, True
    while True:
        if limits_moved:
            _set_limits(search, node, slopes, below)
        step = next_block(leaf, step)
        if step < 0:
            return
        stepped = gray(step) << leaf.layout[UNROLLED]
        if len(search.out):
            _store_block(search, node[TAKEN, 0], stepped, limits_moved)
            limits_moved = False
        else:
            limits_moved = _offer_block(search, node, slopes, stepped, below, above)
        step += 1


@kernel
def _set_limits(search: Search, node: Ints, slopes: int, below: float) -> None:
    leaf, board = search.leaf, search.board
    open_room(board, search.terms, node, search.masks[1])
    start, size = leaf.layout[LANE_START], bits.count(node[TAKEN])
    most_extra = extra_columns(leaf, (1 << start) - 1)
    stretch = 1.0 / below
    for lane in range(LANES):
        in_use = lane < lanes_in_use(leaf)
        lane_size = size + bit_count(lane)
        lane_extra = slopes - size + extra_columns(leaf, lane << start) if in_use else 0
        for extra in range(most_extra + 1):
            for more in range(start + 1):
                limit = limit_at(board, lane_size + more, lane_extra + extra) if in_use else CLOSED
                leaf.limits[cell_of(leaf, more, extra), lane] = limit * stretch


@kernel
def _offer_block(
    search: Search, node: Ints, slopes: int, stepped: int, below: float, above: float
) -> bool:
    leaf, mask = search.leaf, search.masks[0]
    depth = leaf.layout[UNROLLED]
    sse, limits = vectors(leaf.sse, 0), vectors(leaf.limits, leaf.levels[CELL, depth])
    entered = False
    for low in range(1 << depth):
        hits = ALL_LANES ^ (sse[low] > limits[bit_count(low) * cell_stride(leaf, 0)])
        while hits:
            lane = lowest_bit(hits)
            hits &= hits - 1
            chosen = low | stepped | lane << leaf.layout[LANE_START]
            columns = slopes + bit_count(chosen) + extra_columns(leaf, chosen)
            bits.assign(mask, node[TAKEN])
            _insert_levels(leaf, mask, chosen)
            value = leaf.sse[low, lane]
            entered |= offer(search, mask, columns, value * below, value * above)
    return entered


@kernel
def _insert_levels(leaf: Leaf, mask: Ints, chosen: int) -> None:
    while chosen:
        bits.insert(mask, leaf.levels[TERM, lowest_bit(chosen)])
        chosen &= chosen - 1


@kernel
def _store_block(search: Search, taken: int, stepped: int, first_block: bool) -> None:
    leaf, mask, out = search.leaf, search.masks[0], search.out
    depth, offsets = leaf.layout[UNROLLED], leaf.scratch
    lows = 1 << depth
    lanes = lanes_in_use(leaf)
    if first_block:  # the bits of the index that each unrolled subset, then each lane, sets
        for item in range(lows + lanes):
            mask[0] = 0
            _insert_levels(
                leaf, mask, item if item < lows else item - lows << leaf.layout[LANE_START]
            )
            offsets[item] = mask[0]
    mask[0] = taken
    _insert_levels(leaf, mask, stepped)
    limits, stride = leaf.limits[leaf.levels[CELL, depth] :], cell_stride(leaf, 0)
    for lane in range(lanes):
        base = (mask[0] | offsets[lows + lane]) & (len(out) - 1)
        for low in range(lows):
            if limits[bit_count(low) * stride, lane] != CLOSED:
                out[base | offsets[low]] = leaf.sse[low, lane] * search.sst
    search.spent[WORK] += 2 * lows * lanes
