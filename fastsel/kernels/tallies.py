"""Sum a value of each model by size: over all models, and over those that have each term.

A term's sum is added once for each subtree that takes it, so a model costs about three additions
however many terms there are.
"""

from typing import NamedTuple

import numpy as np

from fastsel.kernels import bits
from fastsel.kernels.blocks import for_bottoms
from fastsel.kernels.jit import Floats, Ints, kernel
from fastsel.kernels.leaf import (
    BOTTOM,
    COUNT,
    LANE_START,
    TERM,
    UNROLLED,
    Leaf,
    gray,
    lanes_in_use,
    lanes_taking,
)
from fastsel.kernels.vector import (
    ALL_LANES,
    LANES,
    Lanes,
    Vectors,
    bit_count,
    lowest_bit,
    spread,
    vector_zeros,
    vectors,
)

SUMMED_TERMS = 20  # in a leaf; more than in a search, since each leaf here starts with a QR
_SIZES = SUMMED_TERMS + 1
_BLOCK, _ALL, _LEVELS = range(3)  # rows of Tallies.leaf; the last is the first of many


class Tallies(NamedTuple):
    leaf: Floats  # (rows, sizes below the lanes, LANES)
    totals: Floats  # (terms + 1, sizes, 2), for `add_exactly`; the last row is over all models


def new_tallies(terms: int, max_size: int) -> Tallies:
    return Tallies(
        vector_zeros(_LEVELS + SUMMED_TERMS, _SIZES, LANES), np.zeros((terms + 1, max_size + 1, 2))
    )


@kernel
def add_exactly(total: Floats, value: float) -> None:
    """Add to a sum held in two numbers, so that the order of the additions does not show in it."""
    rounded = total[0] + value
    added = rounded - total[0]
    total[1] += (total[0] - (rounded - added)) + (value - added)
    total[0] = rounded


def _by_size(values: Vectors, rows: Vectors, depth: int, mask: int) -> list[Lanes]:
    if depth == 0:
        return [values[mask]]
    without = _by_size(values, rows, depth - 1, mask)
    taken = _by_size(values, rows, depth - 1, mask | 1 << (depth - 1))
    for size, value in enumerate(taken, mask.bit_count() + 1):
        rows[(_LEVELS + depth - 1) * _SIZES + size] += value
    return [without[0], *(a + b for a, b in zip(without[1:], taken[:-1], strict=True)), taken[-1]]


def _fold(values: Vectors, rows: Vectors, one: Lanes, width: int, depth: int) -> None:
    for size, value in enumerate(_by_size(values, rows, depth, 0)):
        rows[_BLOCK * _SIZES + size] = value


_fold_bottom = for_bottoms(_fold)


@kernel
def tally_block(tallies: Tallies, leaf: Leaf, values: Vectors, step: int) -> None:
    """Add the `values` of a block's models, which are in the order of their masks."""
    depth, size = leaf.layout[UNROLLED], bit_count(gray(step))
    block = vectors(tallies.leaf, (_BLOCK, size))
    _fold_bottom(leaf.layout[BOTTOM], values, block)
    rows = 1 << _ALL | gray(step) << (depth + _LEVELS)
    while rows:
        sums = vectors(tallies.leaf, (lowest_bit(rows), size))
        rows &= rows - 1
        for more in range(depth + 1):
            sums[more] += block[more]


@kernel
def tally_leaf(tallies: Tallies, leaf: Leaf, taken: Ints) -> None:
    """Move the sums of a finished leaf to the totals."""
    start, size = leaf.layout[LANE_START], bits.count(taken)
    _add_row(tallies, leaf, _ALL, ALL_LANES, len(tallies.totals) - 1, size)
    term = bits.next_member(taken, -1)
    while term >= 0:
        _add_row(tallies, leaf, _ALL, ALL_LANES, term, size)
        term = bits.next_member(taken, term)
    for level in range(leaf.layout[COUNT]):
        row = _LEVELS + level if level < start else _ALL
        lanes = ALL_LANES if level < start else lanes_taking(leaf, level)
        _add_row(tallies, leaf, row, lanes, leaf.levels[TERM, level], size)
    for row in range(_ALL, _LEVELS + start):
        for more in range(start + 1):
            vectors(tallies.leaf, row)[more] = spread(0.0)


@kernel
def _add_row(tallies: Tallies, leaf: Leaf, row: int, lanes: int, term: int, size: int) -> None:
    for more in range(min(leaf.layout[COUNT] + 1, tallies.totals.shape[1] - size)):
        total = 0.0
        for lane in range(lanes_in_use(leaf)):
            below = more - bit_count(lane)
            if lanes >> lane & 1 and 0 <= below <= leaf.layout[LANE_START]:
                total += tallies.leaf[row, below, lane]
        add_exactly(tallies.totals[term, size + more], total)
