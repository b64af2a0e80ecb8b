"""What every search of the subset tree shares: workers, slices of work, and the size limit."""

import math
from functools import cached_property

import numpy as np

from fastsel.counting import SubsetCounter, describe_count
from fastsel.errors import InputError
from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.leaderboard import CLOSED, new_board
from fastsel.kernels.loss import Objective
from fastsel.kernels.search import Search, new_search
from fastsel.kernels.sweeps import MOST_COLUMNS
from fastsel.kernels.walker import walk
from fastsel.problem import Problem

MOST_MODELS_LOG2 = 50  # days on a desktop
_MODELS_A_SECOND = 3e9  # on one core; only to say how long a refused search would take
_BRIEF_STEP = 0.005  # seconds
_NO_OUTPUT = np.zeros(0)


class TreeJob:
    """A job whose tasks are nodes of the subset tree. Each thread borrows a worker's state."""

    def __init__(self, problem: Problem, objective: Objective, contests: int, keep: int) -> None:
        self.problem, self.objective, self.contests, self.keep = problem, objective, contests, keep
        self.columns, self.terms = problem.for_kernels()
        self.limit = self._open_limits()
        self.workers: list[Search] = []
        self._idle: list[Search] = []
        count, rows = self.columns.values.shape
        # Each slice starts by forming a cross-product, which must not be most of its work.
        pairs = problem.constraints.max_size > 1 and count <= MOST_COLUMNS
        self._start_up = 1e-10 * rows * count * (count if pairs else 8)
        self.is_brief = self._start_up < _BRIEF_STEP

    def _open_limits(self) -> Floats:
        allowed, first = self.problem.constraints, self.terms.first
        extra = 0
        if len(self.terms.owner) > len(self.terms.narrowest):
            widest = self.terms.narrowest[::-1][: allowed.max_size]
            extra = int((first[widest + 1] - first[widest] - 1).sum())
        limit = np.full((allowed.max_size + 1, extra + 1), math.inf)
        limit[: allowed.min_size] = CLOSED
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
            problem = self.problem
            board = new_board(self.objective, self.limit, self.contests, self.keep, problem.words)
            sst = problem.design.sst
            search = new_search(self.columns, self.terms, problem.rank, board, _NO_OUTPUT, sst)
            self.workers.append(search)
        left = self.work(search, tasks, seconds)
        self._idle.append(search)
        return left

    def work(self, search: Search, tasks: Ints, seconds: float) -> Ints:
        stack = np.empty((len(tasks) + len(self.limit) + 1, *tasks.shape[1:]), np.int64)
        stack[: len(tasks)] = tasks
        return stack[: walk(search, stack, len(tasks), int(1e9 * (seconds + 4 * self._start_up)))]

    @cached_property
    def counter(self) -> SubsetCounter:
        return SubsetCounter(self.problem.constraints)

    def share_done(self, left: Ints) -> float:
        count = sum(self.counter.count(*map(bits.as_integer, node)) for node in left)
        return 1 - min(count, total := max(self.counter.total(), 1)) / total


def refuse_endless(count: int, alternative: str) -> None:
    if count > 1 << MOST_MODELS_LOG2:
        days = count // int(_MODELS_A_SECOND * 86_400)
        time = f"{days} days" if days < 730 else f"{describe_count(days // 365)} years"
        raise InputError(
            f"enumerating {describe_count(count)} models would take about {time} on one core,"
            f" and the limit is 2^{MOST_MODELS_LOG2} models; {alternative}"
        )
