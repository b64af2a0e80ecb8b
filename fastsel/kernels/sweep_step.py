"""The walker's step at a node that has a Schur complement."""

import math

from fastsel.kernels import bits
from fastsel.kernels.blocks import row_start
from fastsel.kernels.jit import Ints, kernel
from fastsel.kernels.leaf import LANE_START, LEAF_COLUMNS, LEAF_TERMS, TERM, Leaf, arrange
from fastsel.kernels.pairs import run_pairs
from fastsel.kernels.reducers import run_leaf
from fastsel.kernels.search import DONE, Search, offer
from fastsel.kernels.sweeps import (
    ABSENT,
    BENIGN,
    COUNT,
    SLOPES,
    STATE,
    Sweeps,
    certify,
    entry,
    exchange,
    gather,
    strongest,
    sweep_last,
)
from fastsel.kernels.tree import FREE, TAKEN, Terms, most_linked, width
from fastsel.kernels.vector import LANES, spread, vectors

_WORN = 1e4  # an entry within this factor of its shift has too few digits left to screen with


@kernel
def sweep_step(search: Search, node: Ints, level: int, room: int) -> int:
    """Settle the node with a vector kernel, or return the term to branch on."""
    terms, sweeps = search.terms, search.sweeps
    linked = most_linked(terms, node[FREE])
    if linked >= 0:
        return linked
    free, count = bits.count(node[FREE]), sweeps.levels[level, COUNT]
    slopes = sweeps.levels[level, SLOPES]
    if room <= 2 and free == count:
        run_pairs(search, node, level, room)
        return DONE
    # The leaf computes all 2^free subsets, which pays only if enough of them are small enough.
    if free <= min(LEAF_TERMS, 8 + 2 * room) and count <= min(LEAF_COLUMNS, search.rank - slopes):
        benign = sweeps.levels[level, STATE] == BENIGN
        if benign or certify(sweeps, level, search.headroom, search.positions):
            arrange(search.leaf, terms, node[FREE], False)
            _load_leaf(search.leaf, terms, sweeps, level, free, search.positions)
            run_leaf(search, node, slopes, 1.0, 1.0 + 4.0 / search.headroom)
            return DONE
    if free < count and (room <= 3 or count > LEAF_COLUMNS):  # clear the way for those kernels
        for position in range(count):
            term = terms.owner[sweeps.column[level, position]]
            if width(terms, term) > 1:
                return int(term)
    return int(terms.owner[strongest(sweeps, level)])


@kernel
def _load_leaf(
    leaf: Leaf, terms: Terms, sweeps: Sweeps, level: int, free: int, position_of: Ints
) -> None:
    for position in range(sweeps.levels[level, COUNT]):
        position_of[sweeps.column[level, position]] = position
    block, order = vectors(leaf.blocks, leaf.layout[LANE_START]), leaf.scratch
    block[0] = spread(sweeps.sse[level])
    i = 0
    for term in leaf.levels[TERM, :free]:
        for column in range(terms.first[term], terms.first[term + 1]):
            order[i] = position_of[column]
            row = row_start(i + 1)
            block[row] = spread(sweeps.cross[level, order[i]])
            for j in range(i + 1):
                block[row + 1 + j] = spread(entry(sweeps, level, order[i], order[j]))
            i += 1


@kernel
def sweep_children(search: Search, without: Ints, taking: Ints, level: int, room: int) -> None:
    """After a split, leave the child `without` at this level and put `taking` at the next."""
    sweeps, owner = search.sweeps, search.terms.owner
    count = kept = sweeps.levels[level, COUNT]
    for position in range(count - 1, -1, -1):
        if not bits.contains(without[FREE], owner[sweeps.column[level, position]]):
            kept -= 1
            exchange(sweeps, level, position, kept)
    if bits.count(taking[TAKEN]) - bits.count(without[TAKEN]) >= room:
        for word in range(taking.shape[1]):
            taking[FREE, word] = 0

    wanted = free = 0  # the child's columns: those free, then those just taken
    for row in (FREE, TAKEN):
        free = wanted
        for position in range(count):
            if bits.contains(taking[row], owner[sweeps.column[level, position]]):
                search.positions[wanted] = position
                wanted += 1
    source = level
    if wanted < count or search.positions[free] != free:
        gather(sweeps, level, search.positions, wanted)
        source = level + 1
    state = sweeps.levels[level, STATE]
    for last in range(wanted - 1, free - 1, -1):
        if state != BENIGN and _is_worn(sweeps, source, last):
            state = ABSENT
        sweep_last(sweeps, source, level + 1)
        source = level + 1
    if state != BENIGN and _is_worn_out(sweeps, level + 1):
        state = ABSENT
    sweeps.levels[level, COUNT], sweeps.levels[level + 1, STATE] = kept, state
    search.spent[0] += 40 + wanted * (4 + wanted // LANES)
    if state != ABSENT:
        slopes = sweeps.levels[level + 1, SLOPES]
        offer(search, taking[TAKEN], slopes, sweeps.sse[level + 1], math.inf)


@kernel
def _is_worn(sweeps: Sweeps, level: int, position: int) -> bool:
    shift = sweeps.shift[sweeps.column[level, position]]
    return not sweeps.diagonal[level, position] > _WORN * shift


@kernel
def _is_worn_out(sweeps: Sweeps, level: int) -> bool:
    """Whether so many bounds would be useless that an orthogonal step is the cheaper way on."""
    count, worn = sweeps.levels[level, COUNT], 0
    for position in range(count):
        worn += _is_worn(sweeps, level, position)
    return 8 * worn > count or not sweeps.sse[level] > _WORN * sweeps.shift[sweeps.column.shape[1]]
