"""The vector leaf: every subset of up to LEAF_TERMS terms, in Gray-code order.

From the top down, the leaf's terms are the lane terms, whose subsets are the lanes; the stepped
terms, of which each step flips one; and the unrolled terms, which make up one block. A flip redoes
only the levels below it, from the unchanged block above, so rounding never accumulates.
"""

from typing import NamedTuple

import numpy as np

from fastsel.kernels import bits, blocks
from fastsel.kernels.blocks import BOTTOMS, DEEPEST, row_start
from fastsel.kernels.jit import Floats, Ints, kernel
from fastsel.kernels.tree import Terms, width
from fastsel.kernels.vector import (
    ALL_LANES,
    LANE_BITS,
    LANES,
    Vectors,
    bit_count,
    keep_lanes,
    lowest_bit,
    spread,
    vector_zeros,
    vectors,
)

LEAF_TERMS = 17  # enough to hide the set-up, and still over in microseconds
LEAF_COLUMNS = 64

# Rows of Leaf.levels. Level i holds a term, and the state once that term is decided.
TERM, WIDTH, END, BLOCK, CELL = range(5)
# Items of Leaf.layout: levels below UNROLLED are unrolled, those from LANE_START on are lanes.
UNROLLED, LANE_START, COUNT, ORTHOGONAL, BOTTOM = range(5)


class Leaf(NamedTuple):
    blocks: Floats  # (levels, packed triangle, LANES); the leaf starts from blocks[LANE_START]
    limits: Floats  # (cells, LANES): by the size and extra columns taken below the lanes
    sse: Floats  # (2^DEEPEST, LANES): the block in hand
    levels: Ints  # term; width; its last column; the block that is current there; its cell
    layout: Ints
    scratch: Ints


def new_leaf(terms: int, columns: int, most_terms: int = LEAF_TERMS) -> Leaf:
    extra = min(columns - terms, LEAF_COLUMNS)
    terms = min(terms, most_terms)
    triangle = row_start(min(terms + extra, LEAF_COLUMNS) + 1)
    return Leaf(
        blocks=vector_zeros(max(terms - LANE_BITS, 0) + 1, triangle, LANES),
        limits=vector_zeros((terms + 1) * (extra + 1), LANES),
        sse=vector_zeros(1 << DEEPEST, LANES),
        levels=np.zeros((5, most_terms + 1), np.int64),
        layout=np.zeros(5, np.int64),
        scratch=np.zeros((1 << DEEPEST) + LANES, np.int64),
    )


@kernel
def arrange(leaf: Leaf, terms: Terms, free: Ints, orthogonal: bool) -> None:
    """Give each free term a level. The widest make the lanes, where width costs nothing."""
    levels, layout = leaf.levels, leaf.layout
    count = 0
    for term in terms.narrowest:
        if bits.contains(free, term):
            levels[TERM, count], levels[WIDTH, count] = term, width(terms, term)
            count += 1
    lane_start = max(count - LANE_BITS, 0)
    layout[LANE_START], layout[COUNT], layout[ORTHOGONAL] = lane_start, count, orthogonal
    layout[BOTTOM], layout[UNROLLED] = _choose_bottom(levels, lane_start)
    levels[BLOCK, lane_start], levels[CELL, lane_start] = lane_start, 0
    columns = 0
    for level in range(count):
        columns += levels[WIDTH, level]
        levels[END, level] = columns


@kernel
def _choose_bottom(levels: Ints, count: int) -> tuple[int, int]:
    """Move to the bottom the first of BOTTOMS that these terms can fill; give it and its depth."""
    for bottom in range(len(BOTTOMS) - 1):
        wide, depth = BOTTOMS[bottom]
        first = 0
        while first < count and levels[WIDTH, first] < wide:
            first += 1
        if first + depth <= count and levels[WIDTH, first + depth - 1] == wide:
            for level in range(depth):
                for row in (TERM, WIDTH):
                    own, other = levels[row, level], levels[row, first + level]
                    levels[row, level], levels[row, first + level] = other, own
            return bottom, depth
    return len(BOTTOMS) - 1, 0


@kernel
def _update(leaf: Leaf, level: int, source: int, target: int, lanes: int) -> None:
    """Apply a level's rank-one updates in these lanes, and its free move in the others."""
    block, result = vectors(leaf.blocks, source), vectors(leaf.blocks, target)
    gate = keep_lanes(spread(1.0), lanes)
    for column in range(leaf.levels[WIDTH, level]):
        last = leaf.levels[END, level] - column
        if leaf.layout[ORTHOGONAL]:
            blocks.rotate_out(block, result, last, gate, spread(1.0))
        else:
            blocks.sweep_in(block, result, last, gate)
        block = result


@kernel
def lanes_taking(leaf: Leaf, level: int) -> int:
    """Lane l takes the lane terms in the bits of l."""
    taking = 0
    for lane in range(LANES):
        taking |= (lane >> (level - leaf.layout[LANE_START]) & 1) << lane
    return taking


@kernel
def decide_lanes(leaf: Leaf, level: int) -> None:
    start, taking = leaf.layout[LANE_START], lanes_taking(leaf, level)
    _update(leaf, level, start, start, ~taking if leaf.layout[ORTHOGONAL] else taking)


@kernel
def fan_out(leaf: Leaf) -> None:
    """Decide the lane terms, in the starting block."""
    start = leaf.layout[LANE_START]
    for level in range(leaf.layout[COUNT] - 1, start - 1, -1):
        decide_lanes(leaf, level)


@kernel
def cell_of(leaf: Leaf, size: int, extra: int) -> int:
    return int(size + extra * (leaf.layout[LANE_START] + 1))


@kernel
def cell_stride(leaf: Leaf, level: int) -> int:
    """How far the cell moves when this level's term is taken."""
    return cell_of(leaf, 1, leaf.levels[WIDTH, level] - 1)


@kernel
def extra_columns(leaf: Leaf, chosen: int) -> int:
    """Columns less terms, over the levels in the bits of `chosen`."""
    extra = 0
    while chosen:
        extra += leaf.levels[WIDTH, lowest_bit(chosen)] - 1
        chosen &= chosen - 1
    return extra


@kernel
def lanes_in_use(leaf: Leaf) -> int:
    return 1 << int(leaf.layout[COUNT] - leaf.layout[LANE_START])


@kernel
def gray(step: int) -> int:
    return step ^ (step >> 1)


@kernel
def steps(leaf: Leaf) -> int:
    return 1 << int(leaf.layout[LANE_START] - leaf.layout[UNROLLED])


@kernel
def step_to(leaf: Leaf, step: int) -> Vectors:
    """Go from the step before to this one, and return its block for the unrolled terms."""
    levels, depth, start = leaf.levels, leaf.layout[UNROLLED], leaf.layout[LANE_START]
    taken = gray(step) << depth
    for level in range(min(depth + lowest_bit(step), start - 1), depth - 1, -1):
        taking = taken >> level & 1
        levels[CELL, level] = levels[CELL, level + 1] + taking * cell_stride(leaf, level)
        levels[BLOCK, level] = levels[BLOCK, level + 1]
        if taking != leaf.layout[ORTHOGONAL]:
            _update(leaf, level, levels[BLOCK, level + 1], level, ALL_LANES)
            levels[BLOCK, level] = level
    return vectors(leaf.blocks, levels[BLOCK, depth])


@kernel
def store_block(leaf: Leaf, block: Vectors) -> None:
    """Put a block's SSEs in `leaf.sse`."""
    if leaf.layout[ORTHOGONAL]:
        blocks.store_by_rotations(leaf.layout[BOTTOM], block, vectors(leaf.sse, 0))
    else:
        blocks.store_by_sweeps(leaf.layout[BOTTOM], block, vectors(leaf.sse, 0))


@kernel
def next_block(leaf: Leaf, step: int) -> int:
    """Go on from `step` to the next block in which a model may meet its limit; -1 at the end.

    That block's SSEs are left in `leaf.sse`. Its stepped terms are the bits of gray(its step).
    """
    depth, bottom, stride = leaf.layout[UNROLLED], leaf.layout[BOTTOM], cell_stride(leaf, 0)
    sse, screened = vectors(leaf.sse, 0), bottom < blocks.SCREENED and not leaf.layout[ORTHOGONAL]
    last = steps(leaf)
    while step < last:
        block = step_to(leaf, step)
        limits = vectors(leaf.limits, leaf.levels[CELL, depth])
        if screened and not blocks.screen(bottom, block, limits):
            step += 1
            continue
        store_block(leaf, block)
        clear = ALL_LANES
        for mask in range(1 << depth):
            clear &= sse[mask] > limits[bit_count(mask) * stride]
        if clear != ALL_LANES:
            return step
        step += 1
    return -1
