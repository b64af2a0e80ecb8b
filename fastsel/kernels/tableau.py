"""Add or drop one term of a least-squares fit, and keep what prices every next move.

Sweeping the cross-product on the model's columns leaves a block B and a vector v for each term:

    term out:  B = the cross-product of its residuals,  v = their products with y's residual
    term in:   B = its block of (X'X)⁻¹,                v = its coefficients

and toggling the term changes the SSE by v'B⁻¹v. Only these are stored, so there is no k × k
matrix. A column joins or leaves the model along one unit direction q of the QR factor, and every
block changes by an outer product. The vectors are computed afresh at each move; a block is
recomputed from the factor when its updates may have cost it three digits.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from fastsel.kernels.factor import (
    PEAK,
    SQUARE,
    Factor,
    absorb,
    dot,
    dual,
    is_independent,
    move_to_end,
    new_factor,
    place,
    reach_of,
    release,
    span,
    split,
    two_dots,
)
from fastsel.kernels.jit import Floats, Ints, kernel
from fastsel.kernels.qr import RANK_TOLERANCE, Columns, amplification, negligible, solve
from fastsel.kernels.tree import Terms, width
from fastsel.kernels.vector import Vectors, vector_zeros, vectors

_EPS = sys.float_info.epsilon
_MOST_DRIFT = 1e3
_HARMLESS_GROWTH = 1e4  # a loose bound below this is not worth a solve to tighten
_FAR_FROM_PERFECT = 100.0
_DROPS_BETWEEN_REBUILDS = 256

# `counts`: the columns in; the drops ever, and at the last rebuild; multiply-adds done, roughly.
RANK, DROPS, REBUILT_AT, WORK = range(4)
# `sums`, after the factor's two: SSE/SST, zero for a perfect fit; a bound on Σ|c_i|·‖x_i‖ for any
# unit vector; 1 + Σ|coefficient|; a bound on the residual that the rank test takes for none.
SSE, SENSITIVITY, AMPLIFICATION, NOISE = range(2, 6)


class Tableau(NamedTuple):
    columns: Columns
    terms: Terms
    factor: Factor
    most: int  # the columns that a model can hold
    prices_entries: bool  # if not, the blocks and vectors of terms out are left to go stale
    allows_drops: bool  # if not, the blocks and vectors of terms in are not kept
    is_benign: bool  # every model is known to be well conditioned, and none is ever left
    counts: Ints
    sums: Floats
    inside: Ints  # by term: 1 if in
    corner: Ints  # by term: where its block, row after row, starts in `blocks`
    dependent_at: Ints  # by term: 1 + DROPS when it last failed the rank test
    reach: Ints  # by column: vectors past this hold only zeros
    blocks: Floats
    vector: Floats  # by column: v
    drift: Floats  # by column: the size of the updates to its diagonal entry, since it was fresh
    # Of the last move: a row for each of its directions q, or only for the last.
    loading: Floats  # by column in: q, as a combination of the model's columns
    overlap: Floats  # by column out: its product with q
    scratch: Floats  # a row for each column of the widest term


def new_tableau(
    columns: Columns,
    terms: Terms,
    most: int,
    prices_entries: bool,
    allows_drops: bool,
    most_t: float = math.inf,
    keeps_directions: bool = False,
) -> Tableau:
    """Room for models of up to `most` columns. Call `reset` before any move.

    `most_t` is given where the columns came from a cross-product, and bounds ‖R⁻¹‖². One pass of
    Gram-Schmidt then loses no more than that did.
    """
    count, rows = columns.values.shape
    entries, widest = count - 1, 1
    if entries > len(terms.narrowest):
        widths = np.diff(terms.first)
        entries, widest = int(widths @ widths), int(widths.max())
    whole = np.zeros((4, max(len(terms.first), count, 4)), np.int64)
    kept = widest if keeps_directions else 1
    real = vector_zeros(3 + 2 * kept, max(count, 6))
    is_benign = most_t < math.inf and not allows_drops
    if is_benign:
        real[0, SENSITIVITY] = math.sqrt(most_t * (columns.magnitude @ columns.magnitude))
    return Tableau(
        columns,
        terms,
        new_factor(columns, most, 1 if is_benign else 3),
        most,
        prices_entries,
        allows_drops,
        is_benign,
        np.zeros(4, np.int64),
        real[0],
        whole[0],
        whole[1],
        whole[2],
        whole[3],
        np.zeros(entries),
        real[1],
        real[2],
        real[3 : 3 + kept],
        real[3 + kept :],
        vector_zeros(widest, rows),
    )


@kernel
def reset(tableau: Tableau) -> None:
    """Set up a new tableau for the empty model."""
    terms = tableau.terms
    _rebuild(tableau)
    for term in range(len(terms.first) - 1):
        count = width(terms, term)
        tableau.corner[term + 1] = tableau.corner[term] + count * count
        if count == 1:  # of unit norm
            tableau.blocks[tableau.corner[term]], tableau.drift[terms.first[term]] = 1.0, 0.0
    for column in range(len(terms.owner)):
        tableau.reach[column] = reach_of(tableau.columns, column)
    _update_outside(tableau, vectors(tableau.factor.basis, 0), 1.0, 0)  # q is still zero
    _settle(tableau)


@kernel
def stage(tableau: Tableau, term: int, test: bool) -> bool:
    """Factorise a term in the spare slots. With `test`, say whether it passes the rank test."""
    columns, factor, slot = tableau.columns, tableau.factor, tableau.counts[RANK]
    if slot + width(tableau.terms, term) > tableau.most:
        return False
    for column in range(tableau.terms.first[term], tableau.terms.first[term + 1]):
        tableau.counts[WORK] += 4 * (slot + 1) * len(factor.residual)
        square = place(columns, factor, slot, column)
        along = factor.qr.triangle[slot]
        if test and not is_independent(columns, factor, slot, column, along, square):
            tableau.dependent_at[term] = 1 + tableau.counts[DROPS]
            return False
        slot += 1
    return True


@kernel
def add(tableau: Tableau, term: int) -> float:
    """Add the term just staged, and return the fall in SSE."""
    factor, gain = tableau.factor, 0.0
    _switch(tableau, term)
    for step in range(width(tableau.terms, term)):
        slot = tableau.counts[RANK]
        tableau.counts[RANK] += 1
        absorb(factor, slot, tableau.sums)
        gain += factor.along[slot] ** 2
        _update_blocks(tableau, slot, 1.0, step)
    _settle(tableau)
    return gain


@kernel
def retire(tableau: Tableau, term: int) -> float:
    """Rotate a term into the last slots, and return the rise in SSE if they were given up."""
    factor, rank, rise = tableau.factor, tableau.counts[RANK], 0.0
    for column in range(tableau.terms.first[term], tableau.terms.first[term + 1]):
        tableau.counts[WORK] += 4 * rank * len(factor.residual)
        move_to_end(factor, rank, column)
    for slot in range(rank - width(tableau.terms, term), rank):
        rise += factor.along[slot] ** 2
    return rise


@kernel
def drop(tableau: Tableau, term: int) -> float:
    """Drop a term, and return the rise in SSE."""
    counts, rise = tableau.counts, retire(tableau, term)
    _switch(tableau, term)
    for step in range(width(tableau.terms, term)):
        counts[RANK] -= 1
        release(tableau.factor, counts[RANK], tableau.sums)
        _update_blocks(tableau, counts[RANK], -1.0, step)
    counts[DROPS] += 1
    if counts[DROPS] - counts[REBUILT_AT] >= _DROPS_BETWEEN_REBUILDS + 2 * counts[RANK]:
        _rebuild(tableau)
    _settle(tableau)
    return rise


@kernel
def refresh(tableau: Tableau, term: int) -> None:
    """Recompute a term's block from the factor, if it has drifted."""
    first, count = tableau.terms.first[term], width(tableau.terms, term)
    for i in range(count):
        if has_drifted(tableau, first + i, tableau.corner[term] + i * (count + 1)):
            _recompute(tableau, term)


@kernel
def has_drifted(tableau: Tableau, column: int, diagonal_entry: int) -> bool:
    return not tableau.drift[column] <= _MOST_DRIFT * tableau.blocks[diagonal_entry]


@kernel
def slot_of(tableau: Tableau, column: int) -> int:
    slot = 0
    while tableau.factor.qr.column[slot] != column:
        slot += 1
    return slot


@kernel
def _recompute(tableau: Tableau, term: int) -> None:
    factor, rank, scratch = tableau.factor, tableau.counts[RANK], tableau.scratch
    first, count = tableau.terms.first[term], width(tableau.terms, term)
    corner = tableau.corner[term]
    tableau.counts[WORK] += count * (4 * rank + count) * len(factor.residual)
    for i in range(count):
        if tableau.inside[term]:
            dual(factor, rank, slot_of(tableau, first + i), scratch[i])
        else:
            split(tableau.columns, factor, rank, first + i, vectors(scratch, i), factor.spare[0])
        tableau.drift[first + i] = 0.0
        for j in range(i + 1):
            entry = dot(vectors(scratch, i), vectors(scratch, j), span(factor))
            tableau.blocks[corner + i * count + j] = tableau.blocks[corner + j * count + i] = entry


@kernel
def _switch(tableau: Tableau, term: int) -> None:
    """Move a term to the other side, where the outer products of its own columns are its block."""
    tableau.inside[term] ^= 1
    for entry in range(tableau.corner[term], tableau.corner[term + 1]):
        tableau.blocks[entry] = 0.0
    for column in range(tableau.terms.first[term], tableau.terms.first[term + 1]):
        tableau.drift[column] = 0.0
        for row in range(len(tableau.loading)):
            tableau.loading[row, column] = tableau.overlap[row, column] = 0.0


@kernel
def _update_blocks(tableau: Tableau, slot: int, sign: float, step: int) -> None:
    """Account for the last slot's direction q joining the model (sign 1) or leaving it (-1)."""
    row = min(step, len(tableau.loading) - 1)
    if tableau.allows_drops:
        _update_inside(tableau, slot, sign, row)
    elif not tableau.is_benign:
        _bound_growth(tableau, slot)
    if tableau.prices_entries:
        _update_outside(tableau, vectors(tableau.factor.basis, slot), sign, row)


@kernel
def _bound_growth(tableau: Tableau, slot: int) -> None:
    """Keep SENSITIVITY without the blocks: it is the norm of each q's Σ|c_i|·‖x_i‖."""
    qr, column = tableau.factor.qr, tableau.factor.qr.column[slot]
    scale = tableau.columns.magnitude[column]
    for earlier in range(slot):
        scale += abs(qr.triangle[slot, earlier]) * qr.growth[earlier]
    if scale > _HARMLESS_GROWTH * qr.triangle[slot, slot]:
        scale = solve(tableau.columns, qr, slot, column, qr.triangle[slot])
    qr.growth[slot] = scale / qr.triangle[slot, slot]
    tableau.sums[SENSITIVITY] = math.sqrt(tableau.sums[SENSITIVITY] ** 2 + qr.growth[slot] ** 2)


@kernel
def _update_inside(tableau: Tableau, slot: int, sign: float, row: int) -> None:
    qr, terms, loading = tableau.factor.qr, tableau.terms, tableau.loading[row]
    solve(tableau.columns, qr, slot, qr.column[slot], qr.triangle[slot])
    scale = 1.0 / qr.triangle[slot, slot]
    magnified = amplification(qr, slot) * abs(scale)
    for earlier in range(slot):
        loading[qr.column[earlier]] = -qr.solution[0, earlier] * scale
    loading[qr.column[slot]] = scale
    for column in qr.column[: slot + 1]:
        if tableau.inside[terms.owner[column]]:
            larger = _update_row(tableau, column, loading, sign)
            tableau.drift[column] += abs(loading[column]) * math.sqrt(larger) * magnified


@kernel
def _update_outside(tableau: Tableau, q: Vectors, sign: float, row: int) -> None:
    """The one pass over the data that a move makes."""
    owner, residual = tableau.terms.owner, vectors(tableau.factor.residual, 0)
    for column in range(len(owner)):
        term = owner[column]
        if tableau.inside[term]:
            continue
        overlap, tableau.vector[column] = two_dots(
            vectors(tableau.columns.values, column), q, residual, tableau.reach[column]
        )
        tableau.overlap[row, column] = overlap
        tableau.drift[column] += overlap * overlap
        if width(tableau.terms, term) == 1:
            tableau.blocks[tableau.corner[term]] -= sign * overlap * overlap
        elif column + 1 == tableau.terms.first[term + 1]:
            for own in range(tableau.terms.first[term], column + 1):
                _update_row(tableau, own, tableau.overlap[row], -sign)
    tableau.counts[WORK] += len(owner) * (len(tableau.factor.residual) + 100)


@kernel
def _update_row(tableau: Tableau, column: int, u: Floats, sign: float) -> float:
    """A column's row of B += sign·uu'. Returns the larger of its diagonal before and after."""
    term = tableau.terms.owner[column]
    first, count = tableau.terms.first[term], width(tableau.terms, term)
    row = tableau.corner[term] + (column - first) * count
    before = tableau.blocks[row + column - first]
    for j in range(count):
        tableau.blocks[row + j] += sign * u[column] * u[first + j]
    return float(max(abs(before), tableau.blocks[row + column - first]))


@kernel
def _rebuild(tableau: Tableau) -> None:
    """Factorise the model afresh, so that rounding cannot build up however many moves are made."""
    columns, factor, rank = tableau.columns, tableau.factor, tableau.counts[RANK]
    for slot in range(rank):
        place(columns, factor, slot, factor.qr.column[slot])
    response, residual = len(columns.values) - 1, vectors(factor.residual, 0)
    square = split(columns, factor, rank, response, residual, factor.along)
    tableau.sums[SQUARE] = tableau.sums[PEAK] = square
    tableau.counts[REBUILT_AT] = tableau.counts[DROPS]
    for column in range(response):
        tableau.drift[column] = math.inf


@kernel
def _settle(tableau: Tableau) -> None:
    """Solve for the coefficients, and see whether the fit is perfect."""
    columns, factor, terms, sums = tableau.columns, tableau.factor, tableau.terms, tableau.sums
    rank, response = tableau.counts[RANK], len(columns.values) - 1
    sums[SSE] = min(sums[SQUARE], 1.0) if rank else 1.0
    sums[NOISE] = RANK_TOLERANCE * (columns.magnitude[response] + sums[SENSITIVITY])
    if tableau.allows_drops or not sums[SQUARE] > (_FAR_FROM_PERFECT * sums[NOISE]) ** 2:
        scale = solve(columns, factor.qr, rank, response, factor.along)
        sums[NOISE] = RANK_TOLERANCE * scale
        if not math.sqrt(sums[SQUARE]) > negligible(columns, response, scale):
            sums[SSE] = 0.0
    if not tableau.allows_drops:
        return
    sums[AMPLIFICATION] = amplification(factor.qr, rank)
    for slot in range(rank):
        tableau.vector[factor.qr.column[slot]] = factor.qr.solution[0, slot]
    sensitivity = 0.0
    for column in factor.qr.column[:rank]:  # a unit vector's coefficient is at most √B_ii
        term = terms.owner[column]
        if _EPS * tableau.drift[column] > 1e-3:  # too far gone to serve even as a bound
            refresh(tableau, term)
        entry = tableau.corner[term] + (column - terms.first[term]) * (width(terms, term) + 1)
        sensitivity += math.sqrt(tableau.blocks[entry]) * columns.magnitude[column]
    sums[SENSITIVITY] = sensitivity
