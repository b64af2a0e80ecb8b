"""What every search of the subset tree shares: workers, slices of work, and the size limit."""

import math
from functools import cached_property, reduce

import numpy as np

from fastsel.constraints import members
from fastsel.counting import SubsetCounter, describe_count
from fastsel.errors import InputError
from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.leaderboard import CLOSED, new_board
from fastsel.kernels.loss import Objective
from fastsel.kernels.search import Goal, Search, new_search
from fastsel.kernels.sweeps import MOST_COLUMNS
from fastsel.kernels.walker import walk
from fastsel.problem import Problem
from fastsel.runtime import Job

MOST_MODELS_LOG2 = 50  # days on a desktop
_MODELS_A_SECOND = 3e9  # on one core; only to say how long a refused search would take
_BRIEF_STEP = 0.005  # seconds
UNLIMITED = 1 << 60


class TreeJob(Job):
    """A job whose tasks are nodes of the subset tree. Each thread borrows a worker's state."""

    def __init__(
        self, problem: Problem, objective: Objective, contests: int, keep: int, prune: bool = False
    ) -> None:
        self.problem, self.objective, self.contests, self.keep = problem, objective, contests, keep
        columns, self.terms = problem.for_kernels()
        halt = np.zeros(1, np.int64)
        sst, cliques = problem.design.sst, _cliques(problem)
        self.goal = Goal(columns, self.terms, problem.rank, prune, sst, halt, cliques)
        self.limit = self._open_limits()
        self.workers: list[Search] = []
        self._idle: list[Search] = []
        # Each slice starts by forming a cross-product, which must not be most of its work.
        count, rows = columns.values.shape
        max_size = problem.constraints.max_size
        products = count if max_size > 1 and count <= MOST_COLUMNS else 16
        inverted = count**3 if prune and max_size > 3 and count <= rows else 0
        self.start_up = 2e-11 * (rows * count * products + 2 * inverted)
        self.is_brief = self.start_up < _BRIEF_STEP

    def _open_limits(self) -> Floats:
        allowed, first = self.problem.constraints, self.terms.first
        extra = 0
        if len(self.terms.owner) > len(self.terms.narrowest):
            widest = self.terms.narrowest[::-1][: allowed.max_size]
            extra = int((first[widest + 1] - first[widest] - 1).sum())
        limit = np.full((allowed.max_size + 1, extra + 1), math.inf)
        limit[: allowed.min_size] = CLOSED
        if allowed.rules:  # an empty size would never get a limit, and so would keep nodes open
            counts = self.counter.by_size(allowed.taken, allowed.free)
            limit[[size not in counts for size in range(len(limit))]] = CLOSED
        if allowed.max_size + extra > self.problem.rank:
            self.close_from(limit, self.problem.rank + 1)
        return limit

    @staticmethod
    def close_from(limit: Floats, slopes: int) -> None:
        """Rule out every model with at least this many slopes."""
        limit[np.add.outer(*map(np.arange, limit.shape)) >= slopes] = CLOSED

    def advance(self, tasks: Ints, seconds: float) -> Ints:
        try:
            search = self._idle.pop()
        except IndexError:
            words = self.problem.words
            board = new_board(self.objective, self.limit, self.contests, self.keep, words)
            search = new_search(self.goal, board)
            self.workers.append(search)
        left = self.work(search, tasks, seconds)
        self._idle.append(search)
        return left

    def work(self, search: Search, tasks: Ints, seconds: float) -> Ints:
        return walk_for(search, tasks, seconds + 10 * self.start_up)

    def halt(self) -> None:
        super().halt()
        self.goal.halt[0] = 1

    @cached_property
    def counter(self) -> SubsetCounter:
        return SubsetCounter(self.problem.constraints)

    def share_done(self, left: Ints) -> float:
        total = max(self.counter.total(), 1)
        return 1 - min(sum(map(self.count_subsets, left)), total) / total

    def count_subsets(self, node: Ints) -> int:
        taken, free, one_of = map(bits.as_integer, node)
        count = self.counter.count(taken, free)
        return count - self.counter.count(taken, self.without(free, one_of)) if one_of else count

    def without(self, free: int, terms: int) -> int:
        return reduce(self.problem.constraints.skip, members(terms & free), free)


def _cliques(problem: Problem) -> Ints:
    """Part the terms into sets of mutual rivals, each named by its first; empty if none has any."""
    bars = {term: rule.bars for term, rule in problem.constraints.rules.items() if rule.bars}
    clique = np.arange(len(problem.bases) if bars else 0)
    unplaced = problem.constraints.free
    for first in sorted(bars):
        candidates = unplaced & (bars[first] | 1 << first) if unplaced >> first & 1 else 0
        while candidates:
            term = next(members(candidates))
            clique[term], unplaced = first, unplaced ^ 1 << term
            candidates &= bars.get(term, 0)
    return clique


def walk_for(
    search: Search, nodes: Ints, seconds: float, visits: int = UNLIMITED, largest: int = UNLIMITED
) -> Ints:
    """The nodes left after a call of the walker."""
    stack = np.empty((len(nodes) + len(search.lowest) + 1, *nodes.shape[1:]), np.int64)
    stack[: len(nodes)] = nodes
    return stack[: walk(search, stack, len(nodes), int(1e9 * seconds), visits, largest)]


def refuse_endless(count: int, alternative: str) -> None:
    if count > 1 << MOST_MODELS_LOG2:
        days = count // int(_MODELS_A_SECOND * 86_400)
        time = f"{days} days" if days < 730 else f"{describe_count(days // 365)} years"
        raise InputError(
            f"enumerating {describe_count(count)} models would take about {time} on one core,"
            f" and the limit is 2^{MOST_MODELS_LOG2} models; {alternative}"
        )
