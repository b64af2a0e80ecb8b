"""Lower bounds, size by size, on the SSEs in a node, and the choice of the term to branch on.

Both bounds give each free term a weight, so that the least SSE of a size follows from a sort.

- From the fit on all the terms. For any u, dropping D costs at least 2u'β - u'Vu, summed over D.
  Take uⱼ = tⱼ·zⱼ with zⱼ = βⱼ/Vⱼⱼ and t ≥ 0. Only the positive zᵢVᵢⱼzⱼ work against the bound, and
  tᵢtⱼ ≤ (tᵢ² + tⱼ²)/2 separates them: dropping j costs at least (zⱼβⱼ)² / Σᵢ max(zᵢVᵢⱼzⱼ, 0).
- From the fit on the taken terms, with c its residual's products with the columns. Adding K gains
  at most c'Vc summed over K, because a block of an inverse exceeds the inverse of that block.
"""

from fastsel.kernels import bits
from fastsel.kernels.inverses import (
    ABSOLUTE_ERROR,
    AGAINST,
    BETA,
    DIRECTION,
    FLOOR,
    HELD,
    HOME,
    RELATIVE_ERROR,
    VARIANCE,
    drop_past,
    floor_without_last,
    give_back,
)
from fastsel.kernels.jit import Ints, kernel
from fastsel.kernels.leaderboard import is_crowded, limit_at
from fastsel.kernels.search import WORK, Search, open_room
from fastsel.kernels.sorting import sort_descending
from fastsel.kernels.sweeps import BENIGN, COUNT, INVERTED, SLOPES, STATE
from fastsel.kernels.tree import FREE, TAKEN, copy_node, width
from fastsel.kernels.vector import (
    LANES,
    first_lanes,
    keep_lanes,
    lane_max,
    lane_sum,
    larger,
    lowest_bit,
    smaller,
    spread,
    vector_count,
    vectors,
)

# Rows of Search.work.
_WEIGHT, _SORTED, _BY_TERM, _BY_CLIQUE = range(4)

_LOW_INFLATION = 2.5  # the mean variance inflation below which the second bound pays for itself


@kernel
def narrow(search: Search, node: Ints, level: int, room: int, free: int) -> int:
    """The room that is left once the sizes that cannot place are closed.

    Leaves the bound for each size in `search.lowest`.
    """
    sweeps, fit = search.sweeps, search.inverses.fit[level]
    count, size = sweeps.levels[level, COUNT], bits.count(node[TAKEN])
    kept, slack = 1.0 - fit[RELATIVE_ERROR], fit[ABSOLUTE_ERROR]
    room = _catch_up(search, node, level, room, free < count)
    if room <= 0 or (room <= 2 and free == count):
        return room
    search.spent[WORK] += 30 + count * (2 + count // 16)

    total, inflation = _weigh_drops(search, level)
    room = min(room, _sort_terms(search, level, free))
    bound = fit[FLOOR] + total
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
def _catch_up(search: Search, node: Ints, level: int, room: int, has_groups: bool) -> int:
    """Drop from the inverse the columns that the node has left, unless it will not be needed."""
    inverses, fit = search.inverses, search.inverses.fit[level]
    count, size = search.sweeps.levels[level, COUNT], bits.count(node[TAKEN])
    home, held = inverses.state[level, HOME], inverses.state[level, HELD]
    if held == count:
        return room
    floor = (1.0 - fit[RELATIVE_ERROR]) * floor_without_last(inverses, level) - fit[ABSOLUTE_ERROR]
    while room > 0 and floor > limit_at(search.board, size + room, _extra(search, node, level)):
        room -= 1
    if room > 2 or (room > 0 and has_groups):
        drop_past(inverses, level, count)
    else:  # what is left of the node is for the kernel of pairs
        search.sweeps.levels[level, STATE] = BENIGN
    give_back(inverses, level, home, count, held)
    return room


@kernel
def _extra(search: Search, node: Ints, level: int) -> int:
    """The columns taken, less the terms."""
    return int(search.sweeps.levels[level, SLOPES] - bits.count(node[TAKEN]))


@kernel
def room_left(search: Search, node: Ints, level: int, room: int, has_groups: bool) -> int:
    """The most terms that can be added, by the bounds in `search.lowest`."""
    terms, size, extra = search.terms, bits.count(node[TAKEN]), _extra(search, node, level)
    if not has_groups:
        while room and search.lowest[size + room] > limit_at(search.board, size + room, extra):
            room -= 1
        return room
    left = place = 0
    for more in range(1, room + 1):  # the narrowest terms have the loosest limits
        while not bits.contains(node[FREE], terms.narrowest[place]):
            place += 1
        extra += width(terms, terms.narrowest[place]) - 1
        place += 1
        if not search.lowest[size + more] > limit_at(search.board, size + more, extra):
            left = more
    return left


@kernel
def _weigh_drops(search: Search, level: int) -> tuple[float, float]:
    """Weigh each column by the least it costs to drop.

    Returns the sum of the weights, and the mean variance inflation.
    """
    edges, count = search.inverses.edges[level], search.sweeps.levels[level, COUNT]
    total = inflation = spread(0.0)
    for v in range(vector_count(count)):
        alone = vectors(edges, DIRECTION)[v] * vectors(edges, BETA)[v]
        vectors(search.work, _WEIGHT)[v] = weight = alone * (alone / vectors(edges, AGAINST)[v])
        factor = vectors(edges, VARIANCE)[v] * vectors(search.sweeps.diagonal, level)[v]
        used = first_lanes(count - v * LANES)
        total, inflation = total + keep_lanes(weight, used), inflation + keep_lanes(factor, used)
    return lane_sum(total), lane_sum(inflation) / count


@kernel
def _weigh_gains(search: Search, level: int, most_columns: int) -> None:
    """Weigh each column by the most it can gain, when no more than so many are added."""
    matrix = search.inverses.matrix[search.inverses.state[level, HOME]]
    variance = search.inverses.edges[level, VARIANCE]
    count, cross = search.sweeps.levels[level, COUNT], search.sweeps.cross[level]
    for i in range(count):
        matrix[i, i] = 0.0
    for v in range(vector_count(count)):
        own, total, most = vectors(cross, 0)[v], spread(0.0), spread(0.0)
        for i in range(count):
            shared = larger(spread(cross[i]) * vectors(matrix, i)[v] * own, spread(0.0))
            total, most = total + shared, larger(most, shared)
        capped = smaller(total, spread(most_columns - 1.0) * most)
        vectors(search.work, _WEIGHT)[v] = own * own * vectors(variance, 0)[v] + capped
    for i in range(count):
        matrix[i, i] = variance[i]


@kernel
def _add_up_by_term(search: Search, level: int) -> None:
    work, owner, column = search.work, search.terms.owner, search.sweeps.column[level]
    count = search.sweeps.levels[level, COUNT]
    for i in range(count):
        work[_BY_TERM, owner[column[i]]] = 0.0
    for i in range(count):
        work[_BY_TERM, owner[column[i]]] += work[_WEIGHT, i]


@kernel
def _sort_terms(search: Search, level: int, free: int) -> int:
    """Put in _SORTED the weights of as many terms as one model can have; return their number."""
    work, terms, column = search.work, search.terms, search.sweeps.column[level]
    count = search.sweeps.levels[level, COUNT]
    if free < count or len(search.clique) or is_crowded(search.board):
        _add_up_by_term(search, level)
        if len(search.clique):
            for i in range(count):
                work[_BY_CLIQUE, search.clique[terms.owner[column[i]]]] = -1.0
        free = 0
        for i in range(count):
            term = terms.owner[column[i]]
            if column[i] == terms.first[term]:
                slot, weight = free, work[_BY_TERM, term]
                if len(search.clique):  # rivals share a slot, which the heaviest gets
                    if work[_BY_CLIQUE, search.clique[term]] >= 0.0:
                        slot = int(work[_BY_CLIQUE, search.clique[term]])
                        weight = max(weight, work[_WEIGHT, slot])
                    work[_BY_CLIQUE, search.clique[term]] = slot
                work[_WEIGHT, slot] = weight
                free += slot == free
    sort_descending(vectors(work, _WEIGHT), vectors(work, _SORTED), free)
    return free


@kernel
def _without_lost_ties(search: Search, node: Ints, level: int, room: int) -> int:
    """Close the sizes at which the node can only tie, and only with terms that come too late."""
    board, trial, size = search.board, search.trial, bits.count(node[TAKEN])
    extra = _extra(search, node, level)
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
    count, column = sweeps.levels[level, COUNT], sweeps.column[level]
    cross, diagonal = vectors(sweeps.cross, level), vectors(sweeps.diagonal, level)
    edges, weights = search.inverses.edges[level], vectors(work, _WEIGHT)
    for v in range(vector_count(count)):
        weights[v] = larger(cross[v] * cross[v] / diagonal[v], spread(0.0))
        if sweeps.levels[level, STATE] == INVERTED:
            weights[v] += vectors(edges, BETA)[v] * vectors(edges, DIRECTION)[v]
    if free < count:
        _add_up_by_term(search, level)
        for i in range(count):
            work[_WEIGHT, i] = work[_BY_TERM, owner[column[i]]]
    most = spread(0.0)
    for v in range(vector_count(count)):
        most = larger(keep_lanes(weights[v], first_lanes(count - v * LANES)), most)
    equal = spread(lane_max(most) * (1.0 - 1e-9) - 1e-20 * abs(sweeps.sse[level]))
    first = len(owner)  # equals are taken in tie order
    for v in range(vector_count(count)):
        hits = ~(equal > weights[v]) & first_lanes(count - v * LANES)
        while hits:
            first = min(first, column[v * LANES + lowest_bit(hits)])
            hits &= hits - 1
    return int(owner[first])
