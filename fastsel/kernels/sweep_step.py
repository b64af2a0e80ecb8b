"""The walker's step at a node that has a Schur complement."""

from fastsel.kernels.blocks import row_start
from fastsel.kernels.bounds import strongest
from fastsel.kernels.inverses import invert
from fastsel.kernels.jit import Ints, kernel
from fastsel.kernels.leaderboard import is_crowded
from fastsel.kernels.leaf import LANE_START, LEAF_COLUMNS, LEAF_TERMS, TERM, Leaf, arrange
from fastsel.kernels.pairs import run_pairs
from fastsel.kernels.ranking import TIE_TOLERANCE
from fastsel.kernels.reducers import run_leaf
from fastsel.kernels.search import AGAIN, DONE, WORK, Search
from fastsel.kernels.sweeps import (
    ABSENT,
    ANCHOR,
    BENIGN,
    BOUNDING,
    COUNT,
    INVERTED,
    SLOPES,
    STATE,
    Sweeps,
    entry,
    response_shift,
)
from fastsel.kernels.tree import FREE, Terms, due_term, most_linked, width
from fastsel.kernels.vector import LANES, spread, vectors


@kernel
def sweep_step(search: Search, node: Ints, level: int, room: int, free: int) -> int:
    """Settle the node with a vector kernel, or return the term to branch on, or AGAIN."""
    terms, sweeps = search.terms, search.sweeps
    count, slopes = sweeps.levels[level, COUNT], sweeps.levels[level, SLOPES]
    state, due = sweeps.levels[level, STATE], due_term(node)
    if due >= 0 and room > 1:
        return due
    if room <= 2 and free == count:
        run_pairs(search, node, level, level, room, 0)
        return DONE
    if is_crowded(search.board) and _blurs_ties(sweeps, level):
        sweeps.levels[level, STATE] = ABSENT
        return AGAIN
    if state == INVERTED:
        return strongest(search, level, free)
    if search.prune and room > 3 and count < search.rank - slopes:  # now narrow enough to bound
        if not certify(search, level):
            sweeps.levels[level, STATE] = ABSENT
        return AGAIN

    linked = most_linked(terms, node[FREE])
    if linked >= 0:
        return linked
    # The leaf computes all 2^free subsets, which pays only if enough of them are small enough.
    fits_leaf = free <= min(LEAF_TERMS, 6 + 2 * room) and count <= LEAF_COLUMNS
    if (
        fits_leaf
        and count <= search.rank - slopes
        and (state != BOUNDING or certify(search, level))
    ):
        arrange(search.leaf, terms, node[FREE], False)
        _load_leaf(search.leaf, terms, sweeps, level, free, search.positions)
        run_leaf(search, node, slopes, 1.0, 1.0 + 4.0 / search.headroom)
        return DONE
    if free < count and (room <= 3 or count > LEAF_COLUMNS):  # clear the way for those kernels
        for position in range(count):
            term = terms.owner[sweeps.column[level, position]]
            if width(terms, term) > 1:
                return int(term)
    return strongest(search, level, free)


@kernel
def certify(search: Search, level: int) -> bool:
    """Raise the level's state if its complement is benign."""
    count = search.sweeps.levels[level, COUNT]
    search.spent[WORK] += count * count * (2 + count // (3 * LANES))
    if not invert(search.inverses, search.sweeps, level, search.headroom, search.halt):
        return False
    search.sweeps.levels[level, STATE] = INVERTED if search.prune else BENIGN
    return True


@kernel
def _blurs_ties(sweeps: Sweeps, level: int) -> bool:
    """Whether the shift is too large to tell a tie, and an orthogonal step would shrink it."""
    sse, anchor = sweeps.sse[level], sweeps.levels[level, ANCHOR]
    too_large = response_shift(sweeps, level) > TIE_TOLERANCE / 64 * sse
    return bool(too_large and anchor != level and 2 * sse < sweeps.sse[anchor])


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
