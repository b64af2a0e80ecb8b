"""The walker's step at a node that has no Schur complement: a fresh QR of its taken columns.

It makes the rank decisions, and then does the first of these that is safe: hand the node to sweeps;
run the vector leaf in orthogonal form; branch on a term that is the cause of the trouble.
"""

import math
import sys

from fastsel.kernels import bits
from fastsel.kernels.blocks import row_start
from fastsel.kernels.bounds import room_left
from fastsel.kernels.jit import Floats, Ints, kernel
from fastsel.kernels.leaf import LANE_START, LEAF_COLUMNS, LEAF_TERMS, TERM, arrange
from fastsel.kernels.qr import (
    RANK_TOLERANCE,
    SAFE_CLEARANCE,
    amplification,
    append,
    project,
    response_sse,
    solve,
)
from fastsel.kernels.reducers import run_leaf
from fastsel.kernels.search import AGAIN, DONE, WORK, Search, factorise, offer
from fastsel.kernels.sweep_step import certify
from fastsel.kernels.sweeps import ABSENT, ANCHOR, BOUNDING, COUNT, LARGEST, SLOPES, STATE
from fastsel.kernels.tree import FREE, TAKEN, due_term, most_linked, skip
from fastsel.kernels.vector import LANES, lane_sum, spread, vectors

_EPS = sys.float_info.epsilon


@kernel
def orthogonal_step(search: Search, node: Ints, level: int, room: int) -> int:
    """Return the term to branch on, DONE or AGAIN; or give the level a Schur complement."""
    terms, sweeps = search.terms, search.sweeps
    slopes = factorise(search.columns, terms, search.qr, node[TAKEN])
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

    magnified = _project_free(search, node, level, slopes)
    if magnified < 0.0:
        return AGAIN
    free, count = bits.count(node[FREE]), sweeps.levels[level, COUNT]
    if not storing:
        singles_only = room == 1 and free == count
        if not singles_only and count > sweeps.gram.shape[1]:
            return due_term(node) if due_term(node) >= 0 else _last_member(node)
        if _hand_to_sweeps(search, level, room, free, magnified, singles_only):
            return AGAIN

    linked = most_linked(terms, node[FREE])
    fits_leaf = linked < 0 and free <= LEAF_TERMS and count <= LEAF_COLUMNS
    if fits_leaf:
        _order_for_leaf(search, node, level, free)
    weakest, error, floor = _factorise_free(search, level, slopes, sse == 0.0)
    if search.halt[0]:  # any of the long loops may have been left unfinished
        return AGAIN
    if search.prune:
        size = bits.count(node[TAKEN])
        for more in range(1, room + 1):
            search.lowest[size + more] = floor
        room = room_left(search, node, level, room, free < count)
        sweeps.levels[level, LARGEST] = size + room
        if room == 0:
            return DONE
    if error == math.inf or not (storing or fits_leaf):
        return int(terms.owner[weakest])
    if not fits_leaf:
        return linked if linked >= 0 else _last_member(node)
    _load_leaf(search, slopes, count, sse == 0.0)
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
    _form_complement(search, level, magnified, not singles_only)
    sweeps.levels[level, STATE] = BOUNDING
    if not search.halt[0] and (singles_only or small or wide or certify(search, level)):
        return True
    sweeps.levels[level, STATE] = ABSENT
    return False


@kernel
def _project_free(search: Search, node: Ints, level: int, slopes: int) -> float:
    """Find the residuals of the free columns and y, and the shifts that cover the rank test.

    Returns the most that any residual's relative rounding error was magnified; or -1, if halted
    or having ruled out the terms that depend on those taken.
    """
    columns, terms, sweeps = search.columns, search.terms, search.sweeps
    response = len(columns.values) - 1
    count = 0
    term = bits.next_member(node[FREE], -1)
    while term >= 0:
        for column in range(terms.first[term], terms.first[term + 1]):
            sweeps.column[level, count] = column
            count += 1
        term = bits.next_member(node[FREE], term)
    sweeps.levels[level, COUNT], sweeps.levels[level, SLOPES] = count, slopes
    sweeps.levels[level, ANCHOR] = level
    search.spent[WORK] += count * (slopes + 2) * (4 + columns.values.shape[1] // LANES)

    magnified, dependent = 1.0, False
    for position in range(count + 1):
        column = sweeps.column[level, position] if position < count else response
        if search.halt[0]:
            return -1.0
        residual = search.residuals[column]
        norm = project(columns, search.qr, slopes, column, residual)
        noise = RANK_TOLERANCE * solve(columns, search.qr, slopes, column, residual)
        sweeps.shift[level, column] = 2 * min(count + 1, len(residual)) * noise**2
        for slot in range(slopes):
            residual[slot] = 0.0
        if norm > noise:
            magnified = max(magnified, amplification(search.qr, slopes) / norm)
        elif column != response:
            skip(terms, node, terms.owner[column])
            dependent = True
    return -1.0 if dependent else magnified


@kernel
def _dot(rows: Floats, a: int, b: int) -> float:
    x, y = vectors(rows, a), vectors(rows, b)
    products = spread(0.0)
    for v in range(rows.shape[1] // LANES):
        products += x[v] * y[v]
    return float(lane_sum(products))


@kernel
def _form_complement(search: Search, level: int, magnified: float, in_full: bool) -> None:
    """The cross-product of the residuals, with each diagonal entry lowered by its shift."""
    sweeps, residuals = search.sweeps, search.residuals
    count, response = sweeps.levels[level, COUNT], len(residuals) - 1
    # The backward errors of the sweeps to come, and of the orthogonal steps so far.
    error = _EPS * (16 + 2 * min(count, residuals.shape[1]) + 8 * magnified)
    for i in range(count + 1):
        column = sweeps.column[level, i] if i < count else response
        square = _dot(residuals, column, column)
        sweeps.shift[level, column] += error * square
        if i == count:
            sweeps.sse[level] = square - sweeps.shift[level, column]
        else:
            sweeps.diagonal[level, i] = square - sweeps.shift[level, column]
            sweeps.cross[level, i] = _dot(residuals, column, response)
    if in_full:
        _fill_gram(search, level)


@kernel
def _fill_gram(search: Search, level: int) -> None:
    """Four rows at a time, so that each residual that is loaded serves four products."""
    residuals, column, gram = (
        search.residuals,
        search.sweeps.column[level],
        search.sweeps.gram[level],
    )
    count = search.sweeps.levels[level, COUNT]
    search.spent[WORK] += count * count * (1 + residuals.shape[1] // (8 * LANES))
    for a in range(0, count, 4):
        if search.halt[0]:
            return
        b, c, d = min(a + 1, count - 1), min(a + 2, count - 1), min(a + 3, count - 1)
        xa, xb = vectors(residuals, column[a]), vectors(residuals, column[b])
        xc, xd = vectors(residuals, column[c]), vectors(residuals, column[d])
        for j in range(d):
            other = vectors(residuals, column[j])
            sa = sb = sc = sd = spread(0.0)
            for v in range(residuals.shape[1] // LANES):
                sa, sb = sa + xa[v] * other[v], sb + xb[v] * other[v]
                sc, sd = sc + xc[v] * other[v], sd + xd[v] * other[v]
            gram[a, j], gram[b, j] = lane_sum(sa), lane_sum(sb)
            gram[c, j], gram[d, j] = lane_sum(sc), lane_sum(sd)


@kernel
def _order_for_leaf(search: Search, node: Ints, level: int, free: int) -> None:
    """List the free columns from the top of the leaf down."""
    terms, leaf = search.terms, search.leaf
    arrange(leaf, terms, node[FREE], True)
    position = search.sweeps.levels[level, COUNT]
    for term in leaf.levels[TERM, :free]:
        for column in range(terms.first[term], terms.first[term + 1]):
            position -= 1
            search.sweeps.column[level, position] = column


@kernel
def _factorise_free(
    search: Search, level: int, slopes: int, perfect: bool
) -> tuple[int, float, float]:
    """Go on factorising through the free columns and y.

    Returns the column most to blame for ill-conditioning; a bound on the relative error of any SSE
    in the node, infinite if some subset may be dependent or a perfect fit; and, when pruning, a
    lower bound on those SSEs.
    """
    columns, qr, sweeps = search.columns, search.qr, search.sweeps
    count, response = sweeps.levels[level, COUNT], len(columns.values) - 1
    weakest, least_share, error, floor = -1, math.inf, 0.0, 0.0
    slot = slopes
    for position in range(count if perfect else count + 1):
        column = sweeps.column[level, position] if position < count else response
        search.spent[WORK] += (slot + 8) * (8 + columns.values.shape[1] // LANES)
        independent = append(columns, qr, slot, column)
        clear = qr.clearance[slot] > SAFE_CLEARANCE
        scale = solve(columns, qr, slot, column, qr.triangle[slot])
        pivot = abs(qr.triangle[slot, slot])
        share = pivot**2 / _dot(search.residuals, column, column) if clear else -1.0
        if share < least_share:
            least_share = share
            weakest = column if column != response else _largest_part(search, slopes, slot)
        if search.halt[0] or not (clear or search.prune):
            break
        if independent:
            error += 8 * _EPS * amplification(qr, slot) / pivot
            slot += 1
        if least_share < 0.0 and independent:  # a column skipped as dependent may differ this much
            error += RANK_TOLERANCE * scale / pivot
        if column == response and clear:
            floor = pivot**2 * max(1.0 - error, 0.0) ** 2
    return weakest, error if least_share >= 0.0 else math.inf, floor


@kernel
def _largest_part(search: Search, first: int, stop: int) -> int:
    """Of the columns in these slots, the one that contributes most to the last solution."""
    best, most = search.qr.column[first], 0.0
    for slot in range(first, stop):
        column = search.qr.column[slot]
        part = search.qr.solution[0, slot] ** 2 * _dot(search.residuals, column, column)
        if part > most:
            best, most = column, part
    return int(best)


@kernel
def _load_leaf(search: Search, slopes: int, count: int, perfect: bool) -> None:
    """Turn the trailing triangle of R into a block in orthogonal form."""
    triangle = search.qr.triangle
    block = vectors(search.leaf.blocks, search.leaf.layout[LANE_START])
    response = slopes + count
    for i in range(count + 1):
        slot, row = response - i, row_start(i)
        pivot = triangle[slot, slot]
        for j in range(i):
            block[row + j] = spread(triangle[response - j, slot] / pivot)
        block[row + i] = spread(pivot * pivot)
        if perfect:
            block[row] = spread(0.0)


@kernel
def _last_member(node: Ints) -> int:
    """Branching from the top keeps each leaf's stores close together."""
    return bits.last_shared(node[FREE], node[FREE])
