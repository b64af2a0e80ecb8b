"""Improve the leading models by adding, dropping or swapping one term.

A depth-first search leaves most sizes for last. This gives each a good model early, which tightens
the limits and makes a search that is cut short worth having. A neighbourhood is a set of shallow
nodes, so the walker sees to groups, constraints and rank here as anywhere.
"""

import math
from collections import deque

from fastsel.constraints import members
from fastsel.kernels import bits
from fastsel.kernels.jit import Ints
from fastsel.kernels.leaderboard import leaders
from fastsel.kernels.search import WORK, Search
from fastsel.kernels.tree import FREE
from fastsel.methods.workers import walk_for
from fastsel.problem import Problem

_PYTHON_COST = 3e-5  # seconds for each node


class Swaps:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._seen: set[int] = set()
        # Models to which every one term is yet to be added: leaders, and leaders less a term.
        self._leaders: deque[int] = deque()
        self._reduced: deque[int] = deque()

    def improve(self, search: Search, seconds: float) -> None:
        """New leaders go first, so this starts as a forward selection."""
        base = None
        while seconds > 0 and not search.halt[0]:
            if not self._leaders and (base is None or base in self._seen or not self._reduced):
                self._queue_new_leaders(search)
            try:
                base = (self._leaders or self._reduced).popleft()
            except IndexError:
                return
            walk_for(search, self._around(base), seconds, largest=base.bit_count() + 1)
            seconds -= 1e-9 * search.spent[WORK] + _PYTHON_COST

    def crowd(self, search: Search, keep: int) -> tuple[Ints, int]:
        """A node, and a size, that hold about `keep` models: the leader with a few more terms."""
        leader = next(map(bits.as_integer, leaders(search.board)), self._problem.constraints.taken)
        node = self._around(leader)
        free = bits.as_integer(node[0, FREE]).bit_count()
        more = next((more for more in range(free) if math.comb(free + 1, more) >= keep), free)
        return node, leader.bit_count() + more

    def _queue_new_leaders(self, search: Search) -> None:
        allowed = self._problem.constraints
        models = [m for m in map(bits.as_integer, leaders(search.board)) if m not in self._seen]
        self._seen.update(models)
        self._leaders.extend(models)
        for model in models:
            self._reduced.extend([allowed.skip(model, t) for t in members(model & allowed.free)])

    def _around(self, model: int) -> Ints:
        allowed = self._problem.constraints
        taken, free = model, allowed.free & ~model
        for term in members(model) if allowed.rules else ():
            taken, free = allowed.take(taken, free, term)
        return self._problem.node(taken, free)
