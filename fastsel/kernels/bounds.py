"""Lower bounds, size by size, on the SSEs in a node, and the choice of the term to branch on.

Both bounds give each free term a weight, so that the least SSE of a size follows from a sort.

- From the fit on all the terms. For any u, dropping D costs at least 2u'β - u'Vu, summed over D.
  Take uⱼ = tⱼ·zⱼ with zⱼ = βⱼ/Vⱼⱼ and t ≥ 0. Only the positive zᵢVᵢⱼzⱼ work against the bound, and
  tᵢtⱼ ≤ (tᵢ² + tⱼ²)/2 separates them: dropping j costs at least (zⱼβⱼ)² / Σᵢ max(zᵢVᵢⱼzⱼ, 0).
- From the fit on the taken terms, with c its residual's products with the columns. Adding K gains
  at most c'Vc summed over K, because a block of an inverse exceeds the inverse of that block.
"""

from fastsel.kernels import bits
from fastsel.kernels.inverses import ABSOLUTE_ERROR, FLOOR, RELATIVE_ERROR
from fastsel.kernels.jit import Floats, Ints, kernel
from fastsel.kernels.leaderboard import is_crowded, limit_at
from fastsel.kernels.search import WORK, Search, open_room
from fastsel.kernels.sweeps import COUNT, INVERTED, SLOPES, STATE
from fastsel.kernels.tree import FREE, TAKEN, copy_node, width
from fastsel.kernels.vector import keep_lanes, larger, spread, vector_count, vectors

# Rows of Search.work.
_VARIANCE, _DIRECTION, _WEIGHT, _PLACE, _SORTED, _BY_TERM = range(6)

_TINY = 1e-300
_LOW_INFLATION = 2.5  # the mean variance inflation below which the second bound pays for itself


@kernel
def narrow(search: Search, node: Ints, level: int, room: int, free: int) -> int:
    """The room that is left once the sizes that cannot place are closed.

    Leaves the bound for each size in `search.lowest`.
    """
    sweeps, fit = search.sweeps, search.inverses.fit[level]
    count, size = sweeps.levels[level, COUNT], bits.count(node[TAKEN])
    kept, slack = 1.0 - fit[RELATIVE_ERROR], fit[ABSOLUTE_ERROR]
    search.spent[WORK] += 30 + count * (3 + count // 12)

    inflation = _weigh_drops(search, level)
    bound = fit[FLOOR] + _sort_terms(search, level, free)
    for more in range(room):
        bound -= search.work[_SORTED, more]
        search.lowest[size + more + 1] = kept * bound - slack
    room = room_left(search, node, level, room, free < count)
    if is_crowded(search.board):
        room = _without_lost_ties(search, node, level, room)

    if room > 2 and inflation < _LOW_INFLATION:
        _weigh_gains(search, level, room if free == count else count)
        _sort_terms(search, level, free)
        bound = kept * sweeps.sse[level] - slack
        for more in range(room):
            bound -= search.work[_SORTED, more]
            search.lowest[size + more + 1] = max(search.lowest[size + more + 1], bound)
        room = room_left(search, node, level, room, free < count)
    return room


@kernel
def room_left(search: Search, node: Ints, level: int, room: int, has_groups: bool) -> int:
    """The most terms that can be added, by the bounds in `search.lowest`."""
    terms, size = search.terms, bits.count(node[TAKEN])
    extra = search.sweeps.levels[level, SLOPES] - size
    left = place = 0
    for more in range(1, room + 1):
        if has_groups:  # the narrowest terms have the loosest limits
            while not bits.contains(node[FREE], terms.narrowest[place]):
                place += 1
            extra += width(terms, terms.narrowest[place]) - 1
            place += 1
        if not search.lowest[size + more] > limit_at(search.board, size + more, extra):
            left = more
    return left


@kernel
def _weigh_drops(search: Search, level: int) -> float:
    """Weigh each column by the least it costs to drop; return the mean variance inflation."""
    work, matrix = search.work, search.inverses.matrix[level]
    count, inflation = search.sweeps.levels[level, COUNT], 0.0
    for i in range(count):
        work[_VARIANCE, i] = matrix[i, i]
        inflation += matrix[i, i] * search.sweeps.diagonal[level, i]
    beta, variance = vectors(search.inverses.beta, level), vectors(work, _VARIANCE)
    z, weight = vectors(work, _DIRECTION), vectors(work, _WEIGHT)
    for v in range(vector_count(count)):
        z[v] = beta[v] / variance[v]
    for v in range(vector_count(count)):
        own, against = z[v], spread(_TINY)
        for i in range(count):
            against += larger(
                spread(work[_DIRECTION, i]) * vectors(matrix, i)[v] * own, spread(0.0)
            )
        weight[v] = own * beta[v] * (own * beta[v] / against)
    return float(inflation / count)


@kernel
def _weigh_gains(search: Search, level: int, most_columns: int) -> None:
    """Weigh each column by the most it can gain, when no more than so many are added."""
    work, matrix = search.work, search.inverses.matrix[level]
    count, cross = search.sweeps.levels[level, COUNT], search.sweeps.cross[level]
    for i in range(count):
        matrix[i, i] = 0.0
    for v in range(vector_count(count)):
        own, total, most = vectors(cross, 0)[v], spread(0.0), spread(0.0)
        for i in range(count):
            shared = larger(spread(cross[i]) * vectors(matrix, i)[v] * own, spread(0.0))
            total, most = total + shared, larger(most, shared)
        excess = larger(total - spread(most_columns - 1.0) * most, spread(0.0))
        vectors(work, _WEIGHT)[v] = own * own * vectors(work, _VARIANCE)[v] + (total - excess)
    for i in range(count):
        matrix[i, i] = work[_VARIANCE, i]


@kernel
def _add_up_by_term(search: Search, level: int) -> None:
    work, owner, column = search.work, search.terms.owner, search.sweeps.column[level]
    count = search.sweeps.levels[level, COUNT]
    for i in range(count):
        work[_BY_TERM, owner[column[i]]] = 0.0
    for i in range(count):
        work[_BY_TERM, owner[column[i]]] += work[_WEIGHT, i]


@kernel
def _sort_terms(search: Search, level: int, free: int) -> float:
    """Put the terms' weights in _SORTED, largest first, and return their sum."""
    work, terms, column = search.work, search.terms, search.sweeps.column[level]
    count = search.sweeps.levels[level, COUNT]
    if free < count or is_crowded(search.board):
        _add_up_by_term(search, level)
        slot = 0
        for i in range(count):
            term = terms.owner[column[i]]
            if column[i] == terms.first[term]:
                work[_WEIGHT, slot] = work[_BY_TERM, term]
                slot += 1
    return _sort_weights(work, free)


@kernel
def _sort_weights(work: Floats, count: int) -> float:
    """A weight's place is the number that are larger: O(count²), but in vectors, with no branch."""
    for v in range(vector_count(count)):
        own, place = vectors(work, _WEIGHT)[v], spread(0.0)
        for i in range(count):
            place += keep_lanes(spread(1.0), spread(work[_WEIGHT, i]) > own)
        vectors(work, _PLACE)[v], vectors(work, _SORTED)[v] = place, spread(-1.0)
    total = 0.0
    for i in range(count):
        work[_SORTED, int(work[_PLACE, i])] = work[_WEIGHT, i]
        total += work[_WEIGHT, i]
    for i in range(1, count):
        if work[_SORTED, i] < 0.0:  # equal weights share a place
            work[_SORTED, i] = work[_SORTED, i - 1]
    return total


@kernel
def _without_lost_ties(search: Search, node: Ints, level: int, room: int) -> int:
    """Close the sizes at which the node can only tie, and only with terms that come too late."""
    board, trial, size = search.board, search.trial, bits.count(node[TAKEN])
    extra = search.sweeps.levels[level, SLOPES] - size
    while room > 0:
        lowest = search.lowest[size + room]
        spare = board.limit[size + room, extra] - lowest
        if spare >= 0.0:
            if not lowest > board.strict_limit[size + room, extra]:
                break
            copy_node(trial, node)
            term = bits.next_member(node[FREE], -1)
            while term >= 0:
                if search.work[_BY_TERM, term] < search.work[_SORTED, room - 1] - 2 * spare:
                    bits.discard(trial[FREE], term)
                term = bits.next_member(node[FREE], term)
            open_room(board, search.terms, trial, search.masks[1])
            if not board.loses_ties[size + room]:
                break
        room -= 1
    open_room(board, search.terms, node, search.masks[1])
    return room


@kernel
def strongest(search: Search, level: int, free: int) -> int:
    """The term that matters most: taking it finds good models, and leaving it raises the bounds."""
    sweeps, work, owner = search.sweeps, search.work, search.terms.owner
    count, inverted = sweeps.levels[level, COUNT], sweeps.levels[level, STATE] == INVERTED
    cross, diagonal = vectors(sweeps.cross, level), vectors(sweeps.diagonal, level)
    for v in range(vector_count(count)):
        weight = cross[v] * cross[v] / diagonal[v]
        if inverted:  # `narrow` has just been run
            weight += vectors(search.inverses.beta, level)[v] * vectors(work, _DIRECTION)[v]
        vectors(work, _WEIGHT)[v] = weight
    if free < count:
        _add_up_by_term(search, level)
    best, most, negligible = owner[sweeps.column[level, 0]], 0.0, 1e-12 * sweeps.sse[level]
    for i in range(count):
        term = owner[sweeps.column[level, i]]
        weight = work[_BY_TERM, term] if free < count else work[_WEIGHT, i]
        weight = (weight + negligible) * (1.0 - 1e-9 * term)  # equals are taken in tie order
        if weight > most:
            best, most = term, weight
    return int(best)
