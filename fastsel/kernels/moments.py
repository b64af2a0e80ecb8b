"""Weigh every model of a leaf, and sum its weighted coefficients without solving for any.

For a model, let u = (1, -β) over y and the undecided columns, and let V be the inverse of their
cross-product. Its moments are w·(uu' + σ²V), packed like a block, with w·σ² just before them. A
column that is taken has u = -l'u over the rows before it, with l its row in the orthogonal form. As
that is linear, it can be applied once to the sum of a whole subtree, on the way back up.
"""

import math
from typing import NamedTuple

import numpy as np

from fastsel.kernels import bits, blocks, powers
from fastsel.kernels.blocks import BOTTOMS, DEEPEST, for_bottoms, row_start
from fastsel.kernels.free_columns import load_rows
from fastsel.kernels.jit import Floats, Ints, kernel
from fastsel.kernels.leaf import (
    BLOCK,
    BOTTOM,
    CELL,
    COUNT,
    END,
    LANE_START,
    UNROLLED,
    Leaf,
    cell_of,
    cell_stride,
    decide_lanes,
    extra_columns,
    gray,
    lanes_in_use,
    lanes_taking,
    step_to,
    steps,
)
from fastsel.kernels.qr import project
from fastsel.kernels.search import Search
from fastsel.kernels.tallies import Tallies, add_exactly, tally_block
from fastsel.kernels.vector import (
    LANES,
    Lanes,
    Vectors,
    bit_count,
    in_either,
    keep_lanes,
    lane_sum,
    spread,
    vector_zeros,
    vectors,
)

_NOISE = -1  # the index of w·σ² in a set of moments
LOG_PRIOR, NOISE_FACTOR = range(2)  # rows of Weighing.tables
WEIGHT, FIRST, SECOND = range(3)  # columns of Moments.totals

# Where things are in Moments.work. The tables are by the number of unrolled terms taken.
_SCALE, _OFFSET, _POWER, _TABLES = range(4)
_WEIGHTS = _TABLES + 2 * (DEEPEST + 1)
_RESULT = _WEIGHTS + (1 << DEEPEST) + 1
_TOGETHER = 3  # so many levels' weights are computed side by side


class Weighing(NamedTuple):
    """With x = (SSE + offset)/unit, w = 2^LOG_PRIOR·x^-power and σ² = NOISE_FACTOR·x."""

    tables: Floats  # (2, sizes, extra columns)
    offset: float
    unit: float
    power: float
    centre: Floats  # the sums are of β less this, which keeps their digits when β is well known


class Moments(NamedTuple):
    work: Floats
    tables: Floats  # (2, cells, LANES)
    levels: Floats  # [level]: of the part of its subtree that is done
    top: Floats  # (2, triangle, LANES): the leaf's moments, and the rows that lift them
    totals: Floats  # (columns + 1, 3, 2): over the leaves that have each column, then over all


def new_moments(leaf: Leaf, columns: int, most_in_node: int) -> Moments:
    return Moments(
        vector_zeros(_RESULT + row_start(max(w * d for w, d in BOTTOMS) + 1), LANES),
        vector_zeros(2, *leaf.limits.shape),
        vector_zeros(len(leaf.blocks), leaf.blocks.shape[1] + 1, LANES),
        vector_zeros(2, row_start(min(columns, most_in_node) + 1) + 1, LANES),
        np.zeros((columns + 1, 3, 2)),
    )


@kernel
def _lift(moments: Vectors, block: Vectors, last: int, one: Lanes) -> None:
    """Add the row of column `last`, which all these models take."""
    row = row_start(last)
    square = moments[_NOISE] * (one / block[row + last])
    for i in range(last):
        total = block[row] * moments[row_start(i)]
        for j in range(1, last):
            total += block[row + j] * moments[row_start(max(i, j)) + min(i, j)]
        moments[row + i] = -total
        square += block[row + i] * total
    moments[row + last] = square


def _weigh(
    block: Vectors, work: Vectors, one: Lanes, width: int, depth: int, mask: int
) -> dict[int, Vectors]:
    """The moments of each model on its own, by mask."""
    sse: dict[int, Lanes] = {}
    blocks.store(block, sse, one, width, depth, True, mask)
    cells = [_TABLES + 2 * model.bit_count() for model in sse]
    scaled = [value * work[_SCALE] + work[_OFFSET] for value in sse.values()]
    logs = zip(cells, powers.log2(scaled), strict=True)
    weights = powers.exp2([work[cell + LOG_PRIOR] - work[_POWER] * log for cell, log in logs])
    moments = {}
    for model, cell, x, weight in zip(sse, cells, scaled, weights, strict=True):
        work[_WEIGHTS + model] = weight
        moments[model] = {_NOISE: x * work[cell + NOISE_FACTOR] * weight, 0: weight}
    return moments


def _subtree(
    block: Vectors, work: Vectors, one: Lanes, width: int, depth: int, mask: int, models: Vectors
) -> Vectors:
    """The sum of the moments. Its rotations repeat those of `_weigh`, and LLVM merges the two."""
    if models is None and depth <= _TOGETHER:
        models = _weigh(block, work, one, width, depth, mask)
    if depth == 0:
        return models[mask]
    taken = _subtree(block, work, one, width, depth - 1, mask | 1 << (depth - 1), models)
    for last in range((depth - 1) * width + 1, depth * width + 1):
        _lift(taken, block, last, one)
    without = blocks.updated(block, one, width, depth, True)
    for entry, value in _subtree(without, work, one, width, depth - 1, mask, models).items():
        taken[entry] += value
    return taken


def _bottom(source: Vectors, work: Vectors, one: Lanes, width: int, depth: int) -> None:
    block = [source[entry] for entry in range(row_start(width * depth + 1))]
    for entry, value in _subtree(block, work, one, width, depth, 0, None).items():
        work[_RESULT + entry] = value


_weigh_bottom = for_bottoms(_bottom)


@kernel
def weigh_leaf(
    search: Search, weighing: Weighing, moments: Moments, tallies: Tallies, taken: Ints, slopes: int
) -> None:
    """Tally the weights of a loaded leaf, and add its moments to the totals."""
    leaf, work = search.leaf, vectors(moments.work, 0)
    depth = leaf.layout[UNROLLED]
    work[_SCALE], work[_POWER] = spread(1.0 / weighing.unit), spread(weighing.power)
    work[_OFFSET] = spread(weighing.offset / weighing.unit)
    _spread_tables(leaf, weighing, moments, bits.count(taken), slopes)
    _fan_out(leaf, vectors(moments.top, 1))
    for step in range(steps(leaf)):
        block = step_to(leaf, step)
        for more in range(depth + 1):
            cell = leaf.levels[CELL, depth] + more * cell_stride(leaf, 0)
            for table in range(2):
                work[_TABLES + 2 * more + table] = vectors(moments.tables, table)[cell]
        _weigh_bottom(leaf.layout[BOTTOM], block, work)
        tally_block(tallies, leaf, vectors(moments.work, _WEIGHTS), step)
        _carry(leaf, moments, step)
    _add_to_totals(search, weighing.centre, moments, slopes)


@kernel
def _spread_tables(
    leaf: Leaf, weighing: Weighing, moments: Moments, size: int, slopes: int
) -> None:
    start, tables = leaf.layout[LANE_START], weighing.tables
    for lane in range(LANES):
        in_use = lane < lanes_in_use(leaf)
        lane_extra = slopes - size + extra_columns(leaf, lane << start) if in_use else 0
        for extra in range(extra_columns(leaf, (1 << start) - 1) + 1):
            for more in range(start + 1):
                row, column = size + bit_count(lane) + more, lane_extra + extra
                prior, noise = -math.inf, 0.0
                if in_use and row < tables.shape[1] and column < tables.shape[2]:
                    prior, noise = tables[LOG_PRIOR, row, column], tables[NOISE_FACTOR, row, column]
                moments.tables[LOG_PRIOR, cell_of(leaf, more, extra), lane] = prior
                moments.tables[NOISE_FACTOR, cell_of(leaf, more, extra), lane] = noise


@kernel
def _columns_below(leaf: Leaf, level: int) -> int:
    return int(leaf.levels[END, level - 1]) if level else 0


@kernel
def _fan_out(leaf: Leaf, rows: Vectors) -> None:
    """Decide the lane terms, and keep their rows; where one is left out, a row that lifts to 0."""
    block = vectors(leaf.blocks, leaf.layout[LANE_START])
    for level in range(leaf.layout[COUNT] - 1, leaf.layout[LANE_START] - 1, -1):
        taking = lanes_taking(leaf, level)
        for last in range(_columns_below(leaf, level) + 1, leaf.levels[END, level] + 1):
            row = row_start(last)
            for j in range(last):
                rows[row + j] = keep_lanes(block[row + j], taking)
            rows[row + last] = in_either(block[row + last], spread(math.inf), taking)
        decide_lanes(leaf, level)


@kernel
def _carry(leaf: Leaf, moments: Moments, step: int) -> None:
    """Pass a block's moments up through every subtree that it completes."""
    depth, start = leaf.layout[UNROLLED], leaf.layout[LANE_START]
    done = vectors(moments.work, _RESULT)
    for level in range(depth, start):
        parent = vectors(moments.levels, (level, 1))
        below, end = _columns_below(leaf, level), leaf.levels[END, level]
        is_first = not step >> (level - depth) & 1
        if gray(step) >> (level - depth) & 1:
            lifted = vectors(moments.top, (0, 1))
            _assign(lifted, done, below, below)
            for last in range(below + 1, end + 1):
                _lift(
                    lifted, vectors(leaf.blocks, leaf.levels[BLOCK, level + 1]), last, spread(1.0)
                )
            done, below = lifted, end
        if is_first:
            _assign(parent, done, below, end)
            return
        for entry in range(_NOISE, row_start(below + 1)):
            parent[entry] += done[entry]
        done = parent
    below = _columns_below(leaf, start)
    _assign(vectors(moments.top, (0, 1)), done, below, below)


@kernel
def _assign(target: Vectors, source: Vectors, columns: int, padded_to: int) -> None:
    for entry in range(_NOISE, row_start(columns + 1)):
        target[entry] = source[entry]
    for entry in range(row_start(columns + 1), row_start(padded_to + 1)):
        target[entry] = spread(0.0)


@kernel
def _add_to_totals(search: Search, centre: Floats, moments: Moments, slopes: int) -> None:
    """Lift the leaf's moments through its lane terms and then the node's taken columns."""
    leaf, slots, column = search.leaf, search.positions, search.qr.column
    top, rows = vectors(moments.top, (0, 1)), vectors(moments.top, 1)
    count = _columns_below(leaf, leaf.layout[COUNT])
    for slot in range(slopes):
        slots[count + slopes - slot] = slot
    load_rows(search, rows, count + 1, count + slopes)
    response = search.residuals[len(centre)]  # it has no slot if these columns fit it perfectly
    project(search.columns, search.qr, slopes, len(centre), response)
    for last in range(count + 1, count + slopes + 1):  # so that these lift to centred values
        row, slot = row_start(last), slots[last]
        rows[row] = spread(response[slot] / search.qr.triangle[slot, slot] - centre[column[slot]])
        for j in range(count + 1, last):
            rows[row] -= rows[row + j] * spread(centre[column[slots[j]]])
    for last in range(_columns_below(leaf, leaf.layout[LANE_START]) + 1, count + slopes + 1):
        _lift(top, rows, last, spread(1.0))
    weight = lane_sum(top[0])
    for i in range(1, count + slopes + 1):
        shift = centre[column[slots[i]]] if i <= count else 0.0
        first, second = -lane_sum(top[row_start(i)]), lane_sum(top[row_start(i) + i])
        totals = moments.totals[column[slots[i]]]
        add_exactly(totals[WEIGHT], weight)
        add_exactly(totals[FIRST], first - shift * weight)
        add_exactly(totals[SECOND], second - shift * (2 * first - shift * weight))
    add_exactly(moments.totals[len(centre), WEIGHT], weight)
