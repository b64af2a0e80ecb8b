"""The walker's step at a node that has no Schur complement: a fresh QR of its taken columns.

It makes the rank decisions, and then does the first of these that is safe: hand the node to sweeps;
run the vector leaf in orthogonal form; branch on a term that is the cause of the trouble.
"""

import math

from fastsel.kernels import bits
from fastsel.kernels.free_columns import (
    EPS,
    dot,
    factorise_free,
    last_free,
    load_rows,
    order_for_leaf,
    project_free,
    room_above,
)
from fastsel.kernels.jit import Ints, kernel
from fastsel.kernels.leaf import LANE_START, LEAF_COLUMNS, LEAF_TERMS
from fastsel.kernels.pairs import run_pairs
from fastsel.kernels.qr import (
    response_sse,
)
from fastsel.kernels.reducers import run_leaf
from fastsel.kernels.search import AGAIN, DONE, WORK, Search, factorise, offer
from fastsel.kernels.sweep_step import certify
from fastsel.kernels.sweeps import ABSENT, BOUNDING, COUNT, LARGEST, SLOPES, STATE, row_length
from fastsel.kernels.tree import FREE, TAKEN, due_term, most_linked, skip
from fastsel.kernels.vector import LANES, lane_sum, spread, vectors

_PANEL = 1 << 15  # numbers
_STRIP = 256  # columns: enough to hide the cost of projecting all the others again


@kernel
def orthogonal_step(search: Search, node: Ints, level: int, room: int) -> int:
    """Return the term to branch on, DONE or AGAIN; or give the level a Schur complement."""
    terms, sweeps = search.terms, search.sweeps
    slopes = factorise(search, node[TAKEN], False)
    search.spent[WORK] += 500
    if slopes < 0:
        return DONE
    sse = response_sse(search.columns, search.qr, slopes)
    offer(search, node[TAKEN], slopes, sse, sse)
    if room == 0:
        return DONE
    storing = len(search.out) > 0
    if sse == 0.0 and not storing:  # every model here ties, so go in tie order
        for term in terms.narrowest:
            if bits.contains(node[FREE], term):
                return int(term)

    magnified = project_free(search, node, level, slopes, False)
    if magnified < 0.0:
        return AGAIN
    free, count = bits.count(node[FREE]), sweeps.levels[level, COUNT]
    if not storing:
        if room == 2 and free == count > 2 * _STRIP:
            _settle_strip(search, node, level, magnified)
            return AGAIN
        singles_only = room == 1 and free == count
        if not singles_only and count > sweeps.gram.shape[1]:
            return due_term(node) if due_term(node) >= 0 else last_free(node)
        if _hand_to_sweeps(search, level, room, free, magnified, singles_only):
            return AGAIN

    linked = most_linked(terms, node[FREE])
    fits_leaf = linked < 0 and free <= LEAF_TERMS and count <= LEAF_COLUMNS
    if fits_leaf:
        order_for_leaf(search, node, level, free)
    weakest, error, floor, _ = factorise_free(search, level, slopes, sse == 0.0)
    if search.halt[0]:  # any of the long loops may have been left unfinished
        return AGAIN
    if search.prune:
        room = room_above(search, node, level, room, floor)
        sweeps.levels[level, LARGEST] = bits.count(node[TAKEN]) + room
        if room == 0:
            return DONE
    if error == math.inf or not (storing or fits_leaf):
        return int(terms.owner[weakest])
    if not fits_leaf:
        return linked if linked >= 0 else last_free(node)
    load_rows(search, vectors(search.leaf.blocks, search.leaf.layout[LANE_START]), 0, count)
    run_leaf(search, node, slopes, 1.0 / (1.0 + error), 1.0 + error)
    return DONE


@kernel
def _hand_to_sweeps(
    search: Search, level: int, room: int, free: int, magnified: float, singles_only: bool
) -> bool:
    sweeps = search.sweeps
    count, spare = sweeps.levels[level, COUNT], search.rank - sweeps.levels[level, SLOPES]
    # Small subsets are mostly benign even in a singular node, and the shift exposes the others.
    small = room <= 3 and free > LEAF_TERMS
    wide = (count > spare + 4 and room < spare) or (count > LEAF_COLUMNS and not search.prune)
    if not (singles_only or small or wide or count <= spare):
        return False
    _form_edges(search, level, magnified)
    if not singles_only:
        _fill_gram(search, level, 0)
    sweeps.levels[level, STATE] = BOUNDING
    if not search.halt[0] and (singles_only or small or wide or certify(search, level)):
        return True
    sweeps.levels[level, STATE] = ABSENT
    return False


@kernel
def _settle_strip(search: Search, node: Ints, level: int, magnified: float) -> None:
    """Try every pair with one of the last columns, and rule those out. It needs no whole matrix."""
    sweeps, count = search.sweeps, search.sweeps.levels[level, COUNT]
    first = count - min(_STRIP, sweeps.flat.shape[1] // row_length(sweeps, count, 1))
    _form_edges(search, level, magnified)
    _fill_gram(search, level, first)
    if not search.halt[0]:
        run_pairs(search, node, level, level, 2, first)
        for position in range(first, count):
            skip(search.terms, node, search.terms.owner[sweeps.column[level, position]])


@kernel
def _form_edges(search: Search, level: int, magnified: float) -> None:
    """The residuals' products with y, and their squares, each lowered by its shift."""
    sweeps, residuals = search.sweeps, search.residuals
    count, response = sweeps.levels[level, COUNT], len(residuals) - 1
    # The backward errors of the sweeps to come, and of the orthogonal steps so far.
    error = EPS * (16 + 2 * min(count, residuals.shape[1]) + 8 * magnified)
    for i in range(count + 1):
        column = sweeps.column[level, i] if i < count else response
        square = dot(residuals, column, column)
        sweeps.shift[level, column] += error * square
        if i == count:
            sweeps.sse[level] = square - sweeps.shift[level, column]
        else:
            sweeps.diagonal[level, i] = square - sweeps.shift[level, column]
            sweeps.cross[level, i] = dot(residuals, column, response)


@kernel
def _fill_gram(search: Search, level: int, first: int) -> None:
    """The rows from `first` on, a panel of columns at a time, which stays in the cache."""
    count, rows = search.sweeps.levels[level, COUNT], search.residuals.shape[1]
    search.spent[WORK] += count * (count - first) * (1 + rows // (8 * LANES))
    panel = max(_PANEL // rows, 4)
    for start in range(0, count, panel):
        for row in range(max(first, start), count, 4):
            if search.halt[0]:
                return
            _fill_four_rows(search, level, first, row, start, start + panel)


@kernel
def _fill_four_rows(search: Search, level: int, first: int, a: int, start: int, stop: int) -> None:
    """Each residual that is loaded serves four products."""
    sweeps, residuals = search.sweeps, search.residuals
    count, column, gram = sweeps.levels[level, COUNT], sweeps.column[level], sweeps.flat[level]
    stride = row_length(sweeps, count, first)
    b, c, d = min(a + 1, count - 1), min(a + 2, count - 1), min(a + 3, count - 1)
    xa, xb = vectors(residuals, column[a]), vectors(residuals, column[b])
    xc, xd = vectors(residuals, column[c]), vectors(residuals, column[d])
    for j in range(start, min(stop, d)):
        other = vectors(residuals, column[j])
        sa = sb = sc = sd = spread(0.0)
        for v in range(residuals.shape[1] // LANES):
            sa, sb = sa + xa[v] * other[v], sb + xb[v] * other[v]
            sc, sd = sc + xc[v] * other[v], sd + xd[v] * other[v]
        at = j - first * stride
        gram[at + a * stride], gram[at + b * stride] = lane_sum(sa), lane_sum(sb)
        gram[at + c * stride], gram[at + d * stride] = lane_sum(sc), lane_sum(sd)
