"""One thread's or one remote task's state in a walk of the subset tree."""

import copy
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.leaderboard import held, new_board
from fastsel.kernels.loss import Objective
from fastsel.kernels.search import Goal, Search, new_search, renew_search
from fastsel.kernels.tree import TAKEN
from fastsel.kernels.walker import UNLIMITED, walk
from fastsel.portable import Findings

_REMOTE_STEP = 0.01  # seconds between looks at the clock
_MOST_FOR_DEPTH = 0.02  # seconds added to a slice, which Ctrl-C may have to wait for


class Plan(NamedTuple):
    """All that a worker needs, but for the limits, which change."""

    goal: Goal
    objective: Objective
    contests: int
    keep: int
    words: int
    start_up: float  # seconds, at the start of each slice
    depth: int  # about how many nodes a slice leaves

    def lengthened(self, seconds: float) -> float:
        """Each node resumed needs a cross-product, which must not be most of a slice's work."""
        deepest = min(self.depth * self.start_up, _MOST_FOR_DEPTH)
        return seconds + max(10 * self.start_up, deepest)


class Worker(ABC):
    def __init__(self, plan: Plan, limit: Floats, used: Search | None = None) -> None:
        board = new_board(plan.objective, limit, plan.contests, plan.keep, plan.words)
        self.plan = plan
        self.search = renew_search(used, plan.goal, board) if used else new_search(plan.goal, board)

    @abstractmethod
    def advance(self, nodes: Ints, seconds: float) -> Ints:
        """Work for about so long, and return the nodes left."""

    @abstractmethod
    def findings(self) -> Findings: ...

    @abstractmethod
    def absorb(self, findings: Findings) -> None: ...


NewWorker = Callable[[Plan, Floats], Worker]


class Searcher(Worker):
    """Keeps the best models."""

    def advance(self, nodes: Ints, seconds: float) -> Ints:
        return walk_for(self.search, nodes, self.plan.lengthened(seconds))

    def findings(self) -> Findings:
        return {"models": held([self.search.board]).masks}

    def absorb(self, findings: Findings) -> None:
        """Fit the models again here, so that no SSE depends on the machine that found it."""
        nodes = np.zeros((len(findings["models"]), 3, self.plan.words), np.int64)
        nodes[:, TAKEN] = findings["models"]
        while len(nodes) and not self.search.halt[0]:
            nodes = walk_for(self.search, nodes, _REMOTE_STEP)


def stack_for(search: Search, nodes: Ints) -> Ints:
    """A copy of the nodes, with room to grow."""
    stack = np.empty((len(nodes) + len(search.lowest) + 1, *nodes.shape[1:]), np.int64)
    stack[: len(nodes)] = nodes
    return stack


def walk_for(
    search: Search, nodes: Ints, seconds: float, visits: int = UNLIMITED, largest: int = UNLIMITED
) -> Ints:
    """The nodes left after a call of the walker."""
    stack = stack_for(search, nodes)
    return stack[: walk(search, stack, len(nodes), int(1e9 * seconds), visits, largest)]


def run_errand(
    fixed: tuple[NewWorker, Plan], limit: Floats, nodes: Ints, seconds: float
) -> tuple[Ints, Findings]:
    """A slice in any process. Arrays may arrive read-only, or shared with other tasks."""
    new_worker, plan = copy.deepcopy(fixed)
    worker, deadline = new_worker(plan, limit.copy()), time.monotonic() + seconds
    while len(nodes := worker.advance(nodes, min(seconds, _REMOTE_STEP))):
        if time.monotonic() > deadline:
            break
    return nodes.copy(), worker.findings()
