"""Sums over all models: the walk cuts the tree into leaves, so that each model is in just one.

Every leaf starts from its own QR. A search can make do with bounds, but a sum needs the values.
"""

import math

from fastsel.kernels import bits
from fastsel.kernels.blocks import to_sweep_form
from fastsel.kernels.free_columns import (
    factorise_free,
    largest_part,
    last_free,
    load_rows,
    order_for_leaf,
    project_free,
    room_above,
)
from fastsel.kernels.jit import Ints, entry_point, kernel
from fastsel.kernels.leaf import (
    BOTTOM,
    LANE_START,
    LEAF_COLUMNS,
    ORTHOGONAL,
    fan_out,
    step_to,
    steps,
    store_block,
)
from fastsel.kernels.moments import Moments, Weighing, weigh_leaf
from fastsel.kernels.qr import response_sse
from fastsel.kernels.search import AGAIN, DONE, WORK, Search, factorise, open_room
from fastsel.kernels.sweeps import COUNT, SLOPES
from fastsel.kernels.tallies import SUMMED_TERMS, Tallies, tally_block, tally_leaf
from fastsel.kernels.tree import FREE, TAKEN, most_linked, split
from fastsel.kernels.vector import vectors

_LOADED = -3  # in place of a term to branch on: the node is in the leaf
_MOST_INFLATION = 3e5  # sweeps lose up to 1.4·eps times this of an SSE, which is 1e-10
_MOST_T_SQUARED = 1e6  # a variance loses eps times this, if such a coefficient is in the leaf


@entry_point
def sum_sse(search: Search, tallies: Tallies, nodes: Ints, count: int, effort: int) -> int:
    """Tally the SSE of the span of every subset in the nodes. Otherwise like `walk`."""
    search.spent[WORK] = 0
    while True:
        count, is_loaded = _next_leaf(search, nodes, count, effort, True)
        if not is_loaded:
            return count
        _tally_sse(search, tallies, nodes[count, TAKEN])


@entry_point
def sum_weights(
    search: Search,
    weighing: Weighing,
    moments: Moments,
    tallies: Tallies,
    nodes: Ints,
    count: int,
    effort: int,
) -> int:
    """Sum the weights and moments of the models, but for nodes that are all past their limits."""
    search.spent[WORK] = 0
    while True:
        count, is_loaded = _next_leaf(search, nodes, count, effort, False)
        if not is_loaded:
            return count
        taken = nodes[count, TAKEN]
        weigh_leaf(search, weighing, moments, tallies, taken, search.sweeps.levels[0, SLOPES])
        tally_leaf(tallies, search.leaf, taken)


@kernel
def _tally_sse(search: Search, tallies: Tallies, taken: Ints) -> None:
    leaf = search.leaf
    fan_out(leaf)
    for step in range(steps(leaf)):
        store_block(leaf, step_to(leaf, step))
        tally_block(tallies, leaf, vectors(leaf.sse, 0), step)
    tally_leaf(tallies, leaf, taken)


@kernel
def _next_leaf(
    search: Search, nodes: Ints, count: int, effort: int, spanning: bool
) -> tuple[int, bool]:
    """Load the next leaf, unless it is time to stop. Its node is just above those left."""
    while count and search.spent[WORK] < effort and not search.halt[0]:
        search.spent[WORK] += 50
        term = _step(search, nodes[count - 1], spanning)
        if term == _LOADED:
            return count - 1, True
        if term == DONE:
            count -= 1
        elif term >= 0:
            split(search.terms, nodes, count - 1, term)
            count += 1
    return count, False


@kernel
def _step(search: Search, node: Ints, spanning: bool) -> int:
    terms, objective = search.terms, search.board.objective
    room = open_room(search.board, terms, node, search.masks[1])
    if room < 0:
        return DONE
    if room == 0:
        bits.clear(node[FREE])
    free, linked = bits.count(node[FREE]), most_linked(terms, node[FREE])
    if linked >= 0:
        return linked
    # The leaf computes all 2^free subsets, which pays only if enough of them are small enough.
    small = free <= min(SUMMED_TERMS, 10 + 2 * room)
    if not (small or (search.prune and room > 3 and free < search.rank)):
        return last_free(node)

    slopes = factorise(search, node[TAKEN], spanning)
    sse = response_sse(search.columns, search.qr, slopes) if slopes >= 0 else 0.0
    if slopes < 0 or (spanning and sse == 0.0):
        return DONE
    if project_free(search, node, 0, slopes, spanning) < 0.0:
        return AGAIN
    count = search.sweeps.levels[0, COUNT]
    fits_leaf = small and count <= LEAF_COLUMNS
    if fits_leaf:
        order_for_leaf(search, node, 0, free)
    weakest, error, floor, inflation = factorise_free(search, 0, slopes, sse == 0.0)
    if search.halt[0]:
        return AGAIN
    if search.prune and free and room_above(search, node, 0, room, floor) == 0:
        bits.clear(node[FREE])
        return AGAIN
    # y itself is blamed only if no free column adds anything, and then nothing can go wrong.
    if free and error == math.inf and weakest < len(terms.owner):
        return int(terms.owner[weakest])
    if free and sse > 0.0 and not spanning:
        t_squared = objective.n * (sse - floor) / (floor + objective.offset)
        if not fits_leaf or t_squared > _MOST_T_SQUARED:  # leaving out a strong term also prunes
            return int(terms.owner[largest_part(search, slopes, slopes + count)])
    if not fits_leaf:
        return last_free(node)
    _load(search, count, spanning and inflation < _MOST_INFLATION)
    return _LOADED


@kernel
def _load(search: Search, count: int, for_sweeps: bool) -> None:
    layout = search.leaf.layout
    block = vectors(search.leaf.blocks, layout[LANE_START])
    load_rows(search, block, 0, count)
    if for_sweeps:
        to_sweep_form(block, count)
        layout[ORTHOGONAL] = False
    cost = (2 if for_sweeps else 8) * (1 if layout[BOTTOM] == 0 else 4)
    search.spent[WORK] += 500 + (cost << layout[LANE_START])
