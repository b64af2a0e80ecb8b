"""Improve the leading models by adding, dropping or swapping one term.

A depth-first search leaves most sizes for last. This gives each a good model early, which tightens
the limits and makes a search that is cut short worth having. A neighbourhood is a set of shallow
nodes, so the walker sees to groups, constraints and rank here as anywhere.
"""

from collections import deque

from fastsel.constraints import members
from fastsel.kernels import bits
from fastsel.kernels.leaderboard import leaders
from fastsel.kernels.search import WORK, Search
from fastsel.methods.walking import walk_for
from fastsel.problem import Problem

_PYTHON_COST = 5e-6  # seconds for each node


class Swaps:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._seen: set[int] = set()
        self._bases: deque[int] = deque()  # models to which every one term is yet to be added

    def improve(self, search: Search, seconds: float) -> None:
        while seconds > 0 and not search.halt[0]:
            try:
                base = self._bases.popleft()
            except IndexError:
                if not self._queue_new_leaders(search):
                    return
                continue
            walk_for(search, self._problem.node(*self._node_of(base)), seconds, reach=1)
            seconds -= 1e-9 * search.spent[WORK] + _PYTHON_COST

    def _queue_new_leaders(self, search: Search) -> bool:
        allowed = self._problem.constraints
        models = [m for m in map(bits.as_integer, leaders(search.board)) if m not in self._seen]
        self._seen.update(models)
        self._bases.extend(models)
        for model in models:
            self._bases.extend([allowed.skip(model, t) for t in members(model & allowed.free)])
        return bool(models)

    def _node_of(self, model: int) -> tuple[int, int]:
        allowed = self._problem.constraints
        taken, free = model, allowed.free & ~model
        for term in members(model) if allowed.rules else ():
            taken, free = allowed.take(taken, free, term)
        return taken, free
