"""Carry a node's Schur complement, and its inverse, to its two children."""

import math

from fastsel.kernels import bits, inverses
from fastsel.kernels.jit import Ints, kernel
from fastsel.kernels.leaderboard import limit_at
from fastsel.kernels.pairs import run_pairs
from fastsel.kernels.search import WORK, Search, offer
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
    column_shift,
    exchange,
    gather,
    response_shift,
    sweep_edges,
    sweep_last,
)
from fastsel.kernels.tree import FREE, TAKEN
from fastsel.kernels.vector import LANES

_WORN = 1e4  # an entry within this factor of its shift has too few digits left to screen with


@kernel
def sweep_children(search: Search, without: Ints, taking: Ints, level: int, room: int) -> bool:
    """After a split, leave the child `without` at this level and put `taking` at the next.

    Returns False if `taking` was small enough to settle at once.
    """
    sweeps, child = search.sweeps, level + 1
    count, state = sweeps.levels[level, COUNT], sweeps.levels[level, STATE]
    kept = _set_aside(search, without[FREE], level)
    size = bits.count(taking[TAKEN])
    room -= size - bits.count(without[TAKEN])
    sweeps.levels[child, ANCHOR] = sweeps.levels[level, ANCHOR]
    # The usual case: one column is taken, and all the others, still free, are terms of their own.
    plain = kept == count - 1 == bits.count(taking[FREE])
    direct = plain and room <= 2
    if direct:
        sweep_edges(sweeps, level, child)
        worn = state == BOUNDING and _is_worn(sweeps, level, kept)
    else:
        worn = _sweep_taken(search, taking, level, room, plain)
    if state == BOUNDING and (worn or _is_worn_out(sweeps, level if direct else child, child)):
        sweeps.levels[child, STATE], direct = ABSENT, False
    else:
        slopes = sweeps.levels[child, SLOPES]
        if not sweeps.sse[child] > limit_at(search.board, size, slopes - size):
            offer(search, taking[TAKEN], slopes, sweeps.sse[child], math.inf)
        if direct and room > 0:
            run_pairs(search, taking, child, level, room, 0)
    sweeps.levels[level, COUNT] = kept
    return not direct


@kernel
def _set_aside(search: Search, free: Ints, level: int) -> int:
    """Move to the end the columns of the terms that are not `free`; return how many others."""
    sweeps = search.sweeps
    count = kept = sweeps.levels[level, COUNT]
    search.spent[WORK] += 20 + 2 * count
    terms = bits.count(free)
    for position in range(count - 1, -1, -1):
        if not bits.contains(free, search.terms.owner[sweeps.column[level, position]]):
            kept -= 1
            if position < kept:
                exchange(sweeps, level, position, kept)
            if sweeps.levels[level, STATE] == INVERTED:
                inverses.set_aside(search.inverses, level, position, kept)
            if kept == terms:
                break
    return int(kept)


@kernel
def _sweep_taken(search: Search, taking: Ints, level: int, room: int, plain: bool) -> bool:
    """Fill in the next level, and say whether a pivot was worn."""
    sweeps, positions, child = search.sweeps, search.positions, level + 1
    count, state = sweeps.levels[level, COUNT], sweeps.levels[level, STATE]
    if room <= 0:
        bits.clear(taking[FREE])
    free = count - 1 if plain else _list_columns(search, taking[FREE], level, 0)
    wanted = count if plain else _list_columns(search, taking[TAKEN], level, free)
    in_order = plain or (wanted == count and positions[free] == free)
    search.spent[WORK] += 20 + wanted * (wanted - free) * (2 + wanted // LANES)

    sweeps.levels[child, STATE] = state
    if state == INVERTED and room <= 0:
        sweeps.levels[child, STATE] = BENIGN
    elif state == INVERTED:
        listed = wanted
        for position in range(count if wanted < count else 0):  # those that are ruled out
            term = search.terms.owner[sweeps.column[level, position]]
            if not (bits.contains(taking[FREE], term) or bits.contains(taking[TAKEN], term)):
                positions[listed] = position
                listed += 1
        inverses.hand_down(search.inverses, level, positions, in_order)
        inverses.drop_past(search.inverses, child, wanted)
        inverses.take_past(search.inverses, child, free)

    source, worn = level, False
    if not in_order:
        gather(sweeps, level, positions, wanted)
        source = child
    for last in range(wanted - 1, free - 1, -1):
        worn |= _is_worn(sweeps, source, last)
        sweep_last(sweeps, source, child)
        source = child
    return worn


@kernel
def _list_columns(search: Search, mask: Ints, level: int, listed: int) -> int:
    """Add to `search.positions` those of these terms' columns, and return the new length."""
    for position in range(search.sweeps.levels[level, COUNT]):
        if bits.contains(mask, search.terms.owner[search.sweeps.column[level, position]]):
            search.positions[listed] = position
            listed += 1
    return listed


@kernel
def _is_worn(sweeps: Sweeps, level: int, position: int) -> bool:
    return not sweeps.diagonal[level, position] > _WORN * column_shift(sweeps, level, position)


@kernel
def _is_worn_out(sweeps: Sweeps, columns_at: int, level: int) -> bool:
    """Whether so many bounds would be useless that an orthogonal step is the cheaper way on."""
    count, worn = sweeps.levels[level, COUNT], 0
    for position in range(count):
        shift = column_shift(sweeps, columns_at, position)
        worn += not sweeps.diagonal[level, position] > _WORN * shift
    return 8 * worn > count or not sweeps.sse[level] > _WORN * response_shift(sweeps, level)
