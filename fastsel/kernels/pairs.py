"""Settle a node with room for at most two more single columns, with the columns in the lanes."""

import math

from fastsel.kernels import bits
from fastsel.kernels.jit import Ints, kernel
from fastsel.kernels.leaderboard import limit_at
from fastsel.kernels.search import Search, offer
from fastsel.kernels.sweeps import COUNT, SLOPES
from fastsel.kernels.tree import TAKEN
from fastsel.kernels.vector import ALL_LANES, LANES, in_lane, lowest_bit, spread, vectors


@kernel
def run_pairs(search: Search, node: Ints, level: int, room: int) -> None:
    sweeps = search.sweeps
    count, size = sweeps.levels[level, COUNT], bits.count(node[TAKEN])
    extra = sweeps.levels[level, SLOPES] - size
    diagonal, cross = vectors(sweeps.diagonal, level), vectors(sweeps.cross, level)
    search.spent[0] += count * (3 + (room - 1) * count // LANES)
    for i in range(count):
        inverse = 1.0 / sweeps.diagonal[level, i]
        coefficient = sweeps.cross[level, i] * inverse
        sse = sweeps.sse[level] - sweeps.cross[level, i] * coefficient
        if not sweeps.diagonal[level, i] > 0.0:
            sse = 0.0
        if not sse > limit_at(search.board, size + 1, extra):
            _offer_pair(search, node, level, i, i, sse)
        if room == 1:
            continue
        # With a slack of zero, as with a pivot that is not positive, every partner is a suspect.
        slack = spread(max(sse - limit_at(search.board, size + 2, extra), 0.0))
        row = vectors(sweeps.gram, (level, i))
        for v in range((i + LANES - 1) // LANES):
            pivot = diagonal[v] - row[v] * spread(inverse) * row[v]
            product = cross[v] - row[v] * spread(coefficient)
            hits = ALL_LANES ^ (slack * pivot > product * product)
            hits &= (1 << min(i - v * LANES, LANES)) - 1
            while hits:
                lane = lowest_bit(hits)
                hits &= hits - 1
                low = 0.0
                if in_lane(pivot, lane) > 0.0:
                    low = sse - in_lane(product, lane) ** 2 / in_lane(pivot, lane)
                _offer_pair(search, node, level, i, v * LANES + lane, low)


@kernel
def _offer_pair(search: Search, node: Ints, level: int, i: int, j: int, low: float) -> None:
    mask, column = search.masks[0], search.sweeps.column[level]
    bits.assign(mask, node[TAKEN])
    bits.insert(mask, search.terms.owner[column[i]])
    bits.insert(mask, search.terms.owner[column[j]])
    offer(search, mask, search.sweeps.levels[level, SLOPES] + 1 + (i != j), low, math.inf)
