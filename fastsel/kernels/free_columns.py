"""Carry the QR of a node's taken columns on through its free ones, and judge what it finds."""

import math
import sys

from fastsel.kernels import bits
from fastsel.kernels.blocks import row_start
from fastsel.kernels.bounds import room_left
from fastsel.kernels.jit import Floats, Ints, kernel
from fastsel.kernels.leaf import TERM, arrange
from fastsel.kernels.qr import (
    RANK_TOLERANCE,
    SAFE_CLEARANCE,
    amplification,
    append,
    project,
    solve,
)
from fastsel.kernels.search import WORK, Search
from fastsel.kernels.sweeps import ANCHOR, COUNT, SLOPES
from fastsel.kernels.tree import FREE, TAKEN, skip
from fastsel.kernels.vector import LANES, Vectors, lane_sum, spread, vectors

EPS = sys.float_info.epsilon
# A column skipped as dependent may be in another basis, whose span differs from this one's by the
# column's residual times that basis's condition. So a floor holds only if both are small.
_ROUNDED_CLEARANCE, _ILL_CONDITIONED = 0.03, 1e-4


@kernel
def project_free(search: Search, node: Ints, level: int, slopes: int, spanning: bool) -> float:
    """Find the residuals of the free columns and y, and the shifts that cover the rank test.

    Returns the most that any residual's relative rounding error was magnified; or -1, if halted
    or having ruled out the terms that depend on those taken. If only spans matter, such a column
    stays, with a residual of zero.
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
        elif column != response and spanning:
            for row in range(len(residual)):
                residual[row] = 0.0
        elif column != response:
            skip(terms, node, terms.owner[column])
            dependent = True
    return -1.0 if dependent else magnified


@kernel
def dot(rows: Floats, a: int, b: int) -> float:
    x, y = vectors(rows, a), vectors(rows, b)
    products = spread(0.0)
    for v in range(rows.shape[1] // LANES):
        products += x[v] * y[v]
    return float(lane_sum(products))


@kernel
def order_for_leaf(search: Search, node: Ints, level: int, free: int) -> None:
    """List the free columns from the top of the leaf down."""
    terms, leaf = search.terms, search.leaf
    arrange(leaf, terms, node[FREE], True)
    position = search.sweeps.levels[level, COUNT]
    for term in leaf.levels[TERM, :free]:
        for column in range(terms.first[term], terms.first[term + 1]):
            position -= 1
            search.sweeps.column[level, position] = column


@kernel
def factorise_free(
    search: Search, level: int, slopes: int, perfect: bool
) -> tuple[int, float, float, float]:
    """Go on factorising through the free columns and y.

    Returns the column most to blame for ill-conditioning; a bound on the relative error of any SSE
    in the node, infinite if some subset may be dependent or a perfect fit; when pruning, a lower
    bound on those SSEs; and a bound on ‖R⁻¹‖² over these columns. Leaves in `search.positions` the
    slot of y and then of each column, last first: -1 for one with no residual.
    """
    columns, qr, sweeps = search.columns, search.qr, search.sweeps
    count, response = sweeps.levels[level, COUNT], len(columns.values) - 1
    weakest, least_share, error, floor, inflation = -1, math.inf, 0.0, 0.0, 0.0
    slot, most_skipped = slopes, -1.0
    for position in range(count + 1):
        column = sweeps.column[level, position] if position < count else response
        square = dot(search.residuals, column, column)
        is_void = perfect if column == response else square == 0.0
        search.positions[count - position] = -1 if is_void else slot
        if is_void:
            continue
        search.spent[WORK] += (slot + 8) * (8 + columns.values.shape[1] // LANES)
        independent = append(columns, qr, slot, column)
        scale = solve(columns, qr, slot, column, qr.triangle[slot])
        pivot = abs(qr.triangle[slot, slot])
        clear = independent and pivot > SAFE_CLEARANCE * RANK_TOLERANCE * scale
        share = pivot**2 / square if clear else -1.0
        if share < least_share:
            least_share = share
            weakest = column if column != response else largest_part(search, slopes, slot)
        if search.halt[0] or not (clear or search.prune):
            break
        if independent:
            magnified = amplification(qr, slot) / pivot
            error, inflation = error + 8 * EPS * magnified, inflation + magnified**2
            slot += 1
        elif column != response:
            most_skipped = max(most_skipped, qr.clearance[slot])
        if least_share < 0.0 and independent:  # a column skipped as dependent may differ this much
            error += RANK_TOLERANCE * scale / pivot
        is_exact = most_skipped < _ROUNDED_CLEARANCE and error < _ILL_CONDITIONED
        if column == response and clear and (most_skipped < 0.0 or is_exact):
            floor = pivot**2 * max(1.0 - error, 0.0) ** 2
    return weakest, error if least_share >= 0.0 else math.inf, floor, inflation


@kernel
def room_above(search: Search, node: Ints, level: int, room: int, floor: float) -> int:
    """The room that is left, given that no SSE in the node is below `floor`."""
    size = bits.count(node[TAKEN])
    for more in range(1, room + 1):
        search.lowest[size + more] = floor
    has_groups = bits.count(node[FREE]) < search.sweeps.levels[level, COUNT]
    return room_left(search, node, level, room, has_groups)


@kernel
def largest_part(search: Search, first: int, stop: int) -> int:
    """Of the columns in these slots, the one that contributes most to the last solution."""
    best, most = search.qr.column[first], 0.0
    for slot in range(first, stop):
        column = search.qr.column[slot]
        part = search.qr.solution[0, slot] ** 2 * dot(search.residuals, column, column)
        if part > most:
            best, most = column, part
    return int(best)


@kernel
def load_rows(search: Search, block: Vectors, first: int, last: int) -> None:
    """Write rows of a block in orthogonal form, from the slots of R in `search.positions`."""
    triangle, slots = search.qr.triangle, search.positions
    for i in range(first, last + 1):
        slot, row = slots[i], row_start(i)
        pivot = triangle[slot, slot] if slot >= 0 else 1.0 * (i > 0)
        for j in range(i):
            related = slot >= 0 and slots[j] >= 0
            block[row + j] = spread(triangle[slots[j], slot] / pivot if related else 0.0)
        block[row + i] = spread(pivot * pivot)


@kernel
def last_free(node: Ints) -> int:
    """Branching from the top keeps each leaf's stores close together."""
    return bits.last_shared(node[FREE], node[FREE])
