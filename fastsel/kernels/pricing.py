"""The SSE after adding or dropping a term: from its block where that is safe, else from the factor.

The block is not trusted near the rank test, near a perfect fit, or where the answer is a small
difference of large numbers.
"""

import math

import numpy as np

from fastsel.kernels.factor import SQUARE, add_multiple, is_independent, orthogonalise, span
from fastsel.kernels.jit import Floats, entry_point, kernel
from fastsel.kernels.qr import RANK_TOLERANCE, SAFE_CLEARANCE
from fastsel.kernels.tableau import (
    DROPS,
    NOISE,
    RANK,
    SENSITIVITY,
    SSE,
    WORK,
    Tableau,
    add,
    drop,
    has_drifted,
    refresh,
    reset,
    retire,
    stage,
)
from fastsel.kernels.tree import width
from fastsel.kernels.vector import LANES, copy, vectors

_MOST_CANCELLATION = 100.0
_LEAST_PIVOT = 1e-6  # within a block, as a share of the diagonal entry


@kernel
def sse_if_toggled(tableau: Tableau, term: int) -> float:
    """SSE/SST with this term's place reversed; NaN if it depends on the model."""
    inside, sums = tableau.inside[term], tableau.sums
    first, count = tableau.terms.first[term], width(tableau.terms, term)
    if not inside and (
        tableau.dependent_at[term] > tableau.counts[DROPS]
        or tableau.counts[RANK] + count > tableau.most
    ):
        return math.nan
    if count == 1:
        if has_drifted(tableau, first, tableau.corner[term]):
            refresh(tableau, term)
        diagonal, v = tableau.blocks[tableau.corner[term]], tableau.vector[first]
        change = gross = v * v / diagonal
        scale, least_pivot = tableau.columns.magnitude[first], diagonal
    else:
        change, gross, scale, least_pivot = _price_block(tableau, term)
    # Rounding error in a column's residual; and, squared, the most it adds to that in y's.
    noise = RANK_TOLERANCE * (scale + count * sums[SENSITIVITY])
    added_noise = noise * noise * (change if inside else gross / least_pivot)
    sse = sums[SQUARE] + (change if inside else -change)
    if (
        (inside or least_pivot > (SAFE_CLEARANCE * noise) ** 2)
        and sse > 3 * (sums[NOISE] ** 2 + added_noise)
        and gross < _MOST_CANCELLATION * sse
    ):
        return float(sse if inside else min(sse, sums[SSE]))
    return _sse_without(tableau, term) if inside else _sse_with(tableau, term)


@kernel
def _price_block(tableau: Tableau, term: int) -> tuple[float, float, float, float]:
    """v'B⁻¹v; the same without its cancellation; Σ‖x_i‖; a floor under the pivots. Or NaNs."""
    first, count = tableau.terms.first[term], width(tableau.terms, term)
    refresh(tableau, term)
    if not _solve_block(tableau, term):
        return math.nan, math.nan, math.nan, math.nan
    change, gross, scale, least = 0.0, 0.0, 0.0, math.inf
    for i in range(count):
        x, diagonal = (
            tableau.scratch[i, count],
            tableau.blocks[tableau.corner[term] + i * (count + 1)],
        )
        change += x * tableau.vector[first + i]
        gross += x * x * diagonal
        scale += tableau.columns.magnitude[first + i]
        least = min(least, diagonal)
    return change, gross, scale, _LEAST_PIVOT * least


@kernel
def _solve_block(tableau: Tableau, term: int) -> bool:
    """Gauss-Jordan on [B v], leaving B⁻¹v in the scratch rows. False if B is nearly singular."""
    first, count = tableau.terms.first[term], width(tableau.terms, term)
    rows, corner = tableau.scratch, tableau.corner[term]
    tableau.counts[WORK] += count * count * (count + 20)
    for i in range(count):
        rows[i, count] = tableau.vector[first + i]
        for j in range(count):
            rows[i, j] = tableau.blocks[corner + i * count + j]
    for i in range(count):
        if not rows[i, i] > _LEAST_PIVOT * tableau.blocks[corner + i * (count + 1)]:
            return False
        start = i // LANES * LANES
        pivot_row, length = vectors(rows, (i, start)), (count - start) // LANES + 1
        for j in range(count):
            if j != i:
                add_multiple(vectors(rows, (j, start)), -rows[j, i] / rows[i, i], pivot_row, length)
    for i in range(count):
        rows[i, count] /= rows[i, i]
    return True


@kernel
def _sse_with(tableau: Tableau, term: int) -> float:
    if not stage(tableau, term, True):
        return math.nan
    factor, rank = tableau.factor, tableau.counts[RANK]
    residual, along = vectors(factor.spare, 0), factor.spare[1]
    copy(residual, vectors(factor.residual, 0), span(factor))
    for slot in range(rank + width(tableau.terms, term)):
        along[slot] = factor.along[slot] if slot < rank else 0.0
    rank += width(tableau.terms, term)
    square = orthogonalise(factor, rank, residual, along)
    return float(min(_unless_perfect(tableau, rank, along, square), tableau.sums[SSE]))


@kernel
def _sse_without(tableau: Tableau, term: int) -> float:
    square = tableau.sums[SQUARE] + retire(tableau, term)
    rank = tableau.counts[RANK] - width(tableau.terms, term)
    return _unless_perfect(tableau, rank, tableau.factor.along, square)


@kernel
def _unless_perfect(tableau: Tableau, rank: int, along: Floats, square: float) -> float:
    columns, response = tableau.columns, len(tableau.columns.values) - 1
    return square if is_independent(columns, tableau.factor, rank, response, along, square) else 0.0


START, TOGGLE, TOGGLE_UNTESTED, PRICE = range(4)
NO_PRICES = np.zeros(0)


@entry_point
def operate(tableau: Tableau, action: int, term: int, prices: Floats) -> bool:
    """START a new tableau; TOGGLE a term, or give False if it is dependent; PRICE every term."""
    if action == START:
        reset(tableau)
    elif action == PRICE:
        for other in tableau.terms.narrowest:
            prices[other] = sse_if_toggled(tableau, other)
    elif tableau.inside[term]:
        drop(tableau, term)
    elif stage(tableau, term, action == TOGGLE):
        add(tableau, term)
    else:
        return False
    return True
