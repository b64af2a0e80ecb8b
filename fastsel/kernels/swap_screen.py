"""Bound the gain of each term's best swap, without dropping the term.

The screen keeps the swept rows: the coefficients C of every column on the model's. Let a term in
have the block B = LL' and the vector v of the tableau, and put G = L⁻¹C and h = L⁻¹v. Dropping it
loses h'h, and a term out then gains

    (v + G'h)'(B + G'G)⁻¹(v + G'h),  with its own B, v and columns of G.
"""

import math
from typing import NamedTuple

import numpy as np

from fastsel.kernels.factor import add_multiple, clear, dot, dual, span
from fastsel.kernels.jit import Floats, Ints, kernel
from fastsel.kernels.moves import LEAST_GAIN, MODELS, NONE, REMOVAL, Walk, is_allowed
from fastsel.kernels.pricing import sse_if_toggled
from fastsel.kernels.tableau import RANK, SSE, WORK, Tableau, refresh, slot_of
from fastsel.kernels.tree import width
from fastsel.kernels.vector import LANES, in_lane, keep_lanes, larger, spread, vector_zeros, vectors

_MARGIN = 1e-9  # on the error of G, and of a gain as a share of the SSE without the term
_MOST_GROWTH = 1e5  # of rounding errors in a swept row; past it, the margin would not cover them
_MOST_INFLATION = 1e6  # the same, for the inverse of a block
_WIDEST = 64  # columns in a term; screening a wider one would hold off Ctrl-C


class Screen(NamedTuple):
    swept: Floats  # a row of C for each column in
    holder: Ints  # by row: its column, or NONE
    row_of: Ints  # by column in
    growth: Floats  # by row: a bound on its errors, in units of eps; infinite if it is not set
    cross: Floats  # by column: v
    square: Floats  # by column: B; infinite unless it is a term by itself, and can gain by a swap
    margin: Floats  # by column
    promise: Floats  # by term: a bound on the merit of its best swap
    # Of the term being screened.
    g: Floats
    h: Floats
    block: Floats  # room for a block, and one more row


def new_screen(tableau: Tableau) -> Screen:
    count, rows = len(tableau.terms.owner), tableau.most
    widest = min(len(tableau.scratch), _WIDEST)
    real = vector_zeros(3 + widest + rows, count)
    return Screen(
        real[3 + widest :],
        np.full(rows, NONE, np.int64),
        np.zeros(count, np.int64),
        np.zeros(rows),
        real[0],
        real[1],
        real[2],
        np.zeros(len(tableau.terms.first)),
        real[3 : 3 + widest],
        np.zeros(widest),
        np.zeros((widest + 1, widest)),
    )


@kernel
def follow_move(tableau: Tableau, screen: Screen, term: int) -> None:
    """Update the swept rows for the term just toggled: by loading × overlap, for each direction."""
    first, stop = tableau.terms.first[term], tableau.terms.first[term + 1]
    sign, length = 1.0 if tableau.inside[term] else -1.0, screen.swept.shape[1] // LANES
    row = 0
    for column in range(first, stop):
        if sign < 0:
            screen.holder[screen.row_of[column]] = NONE
            continue
        while screen.holder[row] != NONE:
            row += 1
        screen.holder[row], screen.row_of[column], screen.growth[row] = column, row, 0.0
        clear(vectors(screen.swept, row), length)
    model = tableau.factor.qr.column[: tableau.counts[RANK]]
    for step in range(stop - first):
        loading, overlap, magnified = tableau.loading[step], vectors(tableau.overlap, step), 0.0
        for column in range(first, stop):
            magnified += abs(loading[column])
        for column in model:
            magnified += abs(loading[column])
        for column in model:
            row = screen.row_of[column]
            add_multiple(vectors(screen.swept, row), sign * loading[column], overlap, length)
            screen.growth[row] += (abs(loading[column]) + _root(tableau, column)) * magnified
    for moved in range(first, stop if sign > 0 else first):
        for column in model:
            screen.swept[screen.row_of[column], moved] = 0.0


@kernel
def _root(tableau: Tableau, column: int) -> float:
    """Of a column's diagonal entry."""
    terms, term = tableau.terms, tableau.terms.owner[column]
    entry = tableau.corner[term] + (column - terms.first[term]) * (width(terms, term) + 1)
    return math.sqrt(abs(tableau.blocks[entry]))


@kernel
def set_promises(walk: Walk, screen: Screen) -> None:
    """Bound the merit of each term's swaps: 2 ± the share of SSE gained, or 0 if none gains."""
    tableau, terms = walk.tableau, walk.tableau.terms
    for column in range(len(screen.square)):
        screen.cross[column], screen.square[column], screen.margin[column] = 0.0, math.inf, 0.0
    for term in terms.narrowest:
        column = terms.first[term]
        if tableau.inside[term] or width(terms, term) > 1:
            refresh(tableau, term)
        # No swap for a column that the model spans can lower the SSE.
        elif not math.isnan(sse_if_toggled(tableau, term)):
            screen.cross[column] = tableau.vector[column]
            screen.square[column] = tableau.blocks[tableau.corner[term]]
            screen.margin[column] = _MARGIN / _root(tableau, column)
    for slot in range(tableau.counts[RANK] if walk.progress[MODELS] == 1 else 0):
        column = tableau.factor.qr.column[slot]  # of the first model, which no move has led to
        screen.holder[slot], screen.row_of[column], screen.growth[slot] = column, slot, math.inf
    for term in terms.narrowest:
        screen.promise[term] = 0.0
        if tableau.inside[term] and is_allowed(walk, REMOVAL, term):
            is_screened = width(terms, term) <= _WIDEST and _has_sound_rows(tableau, screen, term)
            screen.promise[term] = _promise(walk, screen, term) if is_screened else math.inf


@kernel
def _has_sound_rows(tableau: Tableau, screen: Screen, term: int) -> bool:
    for column in range(tableau.terms.first[term], tableau.terms.first[term + 1]):
        row, most = screen.row_of[column], _MOST_GROWTH * _root(tableau, column)
        if not screen.growth[row] < most:
            _recompute(tableau, screen, row)
            if not screen.growth[row] < most:
                return False
    return True


@kernel
def _recompute(tableau: Tableau, screen: Screen, row: int) -> None:
    factor, terms, rank = tableau.factor, tableau.terms, tableau.counts[RANK]
    direction = vectors(factor.spare, 1)
    dual(factor, rank, slot_of(tableau, screen.holder[row]), factor.spare[0])
    clear(direction, span(factor))
    magnified = 0.0
    for slot in range(rank):
        add_multiple(direction, factor.spare[0, slot], vectors(factor.basis, slot), span(factor))
        magnified += _root(tableau, factor.qr.column[slot])
    screen.growth[row] = magnified * _root(tableau, screen.holder[row])
    tableau.counts[WORK] += len(terms.owner) * len(factor.residual)
    for column in range(len(terms.owner)):
        length = 0 if tableau.inside[terms.owner[column]] else tableau.reach[column]
        screen.swept[row, column] = dot(vectors(tableau.columns.values, column), direction, length)


@kernel
def _promise(walk: Walk, screen: Screen, term: int) -> float:
    tableau, terms, sse = walk.tableau, walk.tableau.terms, walk.tableau.sums[SSE]
    count, inflation = width(terms, term), _whiten(tableau, screen, term)
    if not inflation < _MOST_INFLATION:
        return math.inf
    loss = 0.0
    for i in range(count):
        loss += screen.h[i] ** 2
    sign, slack = -1.0 if walk.plan.ranking == LEAST_GAIN else 1.0, inflation * (1.0 + loss / sse)
    cross, square = vectors(screen.cross, 0), vectors(screen.square, 0)
    margins, best = vectors(screen.margin, 0), spread(0.0)
    tableau.counts[WORK] += (8 + count * count) * len(screen.square)
    for v in range(len(screen.square) // LANES):
        product, pivot = cross[v], square[v]
        for i in range(count):
            g = vectors(screen.g, i)[v]
            product, pivot = product + g * spread(screen.h[i]), pivot + g * g
        gains = (product * product / pivot - spread(loss)) * spread(1.0 / sse)
        margin = margins[v] * spread(slack)
        merit = larger(spread(2.0) + spread(sign) * gains + margin, spread(1.0))
        best = larger(keep_lanes(merit, gains + margin > spread(0.0)), best)
    promise = 0.0
    for lane in range(LANES):
        promise = max(promise, in_lane(best, lane))
    for index in range(len(terms.narrowest) - 1, -1, -1):
        other = terms.narrowest[index]
        if width(terms, other) == 1:
            break
        if not tableau.inside[other]:
            gain, inflation = _gain_of_block(tableau, screen, count, other)
            if not inflation < _MOST_INFLATION:
                return math.inf
            share, error = (gain - loss) / sse, _MARGIN * inflation * slack
            if share + error > 0.0:
                promise = max(promise, 2.0 + sign * share + error, 1.0)
    return promise


@kernel
def _whiten(tableau: Tableau, screen: Screen, term: int) -> float:
    """Set G and h for a term in. Return how much its block inflates errors: 1 for one column."""
    first, count = tableau.terms.first[term], width(tableau.terms, term)
    inverse, corner, inflation = screen.block, tableau.corner[term], 0.0
    for i in range(count):
        for j in range(i + 1):
            inverse[i, j] = tableau.blocks[corner + i * count + j]
    _invert_root(inverse, count)
    for i in range(count):
        g, screen.h[i] = vectors(screen.g, i), 0.0
        for j in range(i + 1):
            swept, multiple = vectors(screen.swept, screen.row_of[first + j]), inverse[i, j]
            for v in range(len(screen.square) // LANES):
                g[v] = spread(multiple) * swept[v] + (g[v] if j else spread(0.0))
            screen.h[i] += multiple * tableau.vector[first + j]
            inflation += multiple * multiple * tableau.blocks[corner + j * (count + 1)]
    return inflation


@kernel
def _gain_of_block(tableau: Tableau, screen: Screen, rows: int, term: int) -> tuple[float, float]:
    """What a term out gains without the one whitened, and the trace of its block's inverse then."""
    first, count = tableau.terms.first[term], width(tableau.terms, term)
    if count > _WIDEST:
        return 0.0, math.inf
    block, g, vector = screen.block, screen.g, screen.block[count]
    tableau.counts[WORK] += 8 * count * count * (count + rows)
    for i in range(count):
        vector[i] = tableau.vector[first + i]
        for row in range(rows):
            vector[i] += g[row, first + i] * screen.h[row]
        for j in range(i + 1):
            entry = tableau.blocks[tableau.corner[term] + i * count + j]
            for row in range(rows):
                entry += g[row, first + i] * g[row, first + j]
            block[i, j] = entry
    _invert_root(block, count)
    gain = trace = 0.0
    for i in range(count):
        part = 0.0
        for j in range(i + 1):
            part, trace = part + block[i, j] * vector[j], trace + block[i, j] ** 2
        gain += part * part
    return gain, trace


@kernel
def _invert_root(block: Floats, count: int) -> None:
    """Turn the lower triangle of B = LL' into L⁻¹, a row at a time. NaN if B is not positive."""
    for i in range(count):
        pivot = block[i, i]
        for j in range(i - 1, -1, -1):  # row i of L
            entry = 0.0
            for inner in range(j + 1):
                entry += block[j, inner] * block[i, inner]
            block[i, j], pivot = entry, pivot - entry * entry
        block[i, i] = 1.0 / math.sqrt(pivot)
        for j in range(i):
            entry = 0.0
            for inner in range(j, i):
                entry += block[i, inner] * block[inner, j]
            block[i, j] = -entry * block[i, i]
