"""What every walk of the subset tree shares: its workers, its progress, and the size limit."""

import math
from functools import cached_property, reduce
from typing import Any

import numpy as np

from fastsel.constraints import members
from fastsel.counting import SubsetCounter, describe_count
from fastsel.errors import InputError
from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.leaderboard import CLOSED
from fastsel.kernels.loss import Objective
from fastsel.kernels.search import Goal
from fastsel.kernels.sweeps import MOST_COLUMNS
from fastsel.methods.workers import NewWorker, Plan, Searcher, Worker, run_errand
from fastsel.portable import Errand, Findings, Identity, Portable
from fastsel.problem import Problem
from fastsel.runtime import Job

MOST_MODELS_LOG2 = 50  # days on a desktop
_MODELS_A_SECOND = 3e9  # on one core; only to say how long a refused search would take
_BRIEF_STEP = 0.005  # seconds


class TreeJob(Job, Portable):
    """A job whose tasks are nodes of the subset tree. Each thread borrows a worker."""

    new_worker: NewWorker = Searcher

    def __init__(
        self, problem: Problem, objective: Objective, contests: int, keep: int, prune: bool = False
    ) -> None:
        self.problem, self.objective, self.contests, self.keep = problem, objective, contests, keep
        columns, self.terms = problem.for_kernels()
        halt = np.zeros(1, np.int64)
        sst, cliques = problem.design.sst, _cliques(problem)
        self.goal = Goal(columns, self.terms, problem.rank, prune, sst, halt, cliques)
        self.root = problem.node(problem.constraints.taken, problem.constraints.free)
        self.limit = self._open_limits()
        self.workers: list[Worker] = []
        self._idle: list[Worker] = []
        count, rows = columns.values.shape
        max_size = problem.constraints.max_size
        products = count if max_size > 2 and count <= MOST_COLUMNS else 16
        inverted = count**3 if prune and max_size > 3 and count <= rows else 0
        self.start_up = 2e-11 * (rows * count * products + 2 * inverted)
        self.is_brief = self.start_up < _BRIEF_STEP
        depth = min(max_size, count // 2)
        self.plan = Plan(self.goal, objective, contests, keep, problem.words, self.start_up, depth)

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
            worker = self._idle.pop()
        except IndexError:
            worker = self.new_worker(self.plan, self.limit)
            self.workers.append(worker)
        left = self.work(worker, tasks, seconds)
        self._idle.append(worker)
        return left

    def work(self, worker: Worker, tasks: Ints, seconds: float) -> Ints:
        return worker.advance(tasks, seconds)

    def errand(self) -> Errand:
        return Errand(run_errand, (self.new_worker, self.plan), self.limit)

    def findings(self) -> Findings:
        if len(self.workers) == 1:
            return self.workers[0].findings()
        merged = self.new_worker(self.plan, self.limit)
        for worker in self.workers:
            merged.absorb(worker.findings())
        return merged.findings()

    def absorb(self, findings: Findings) -> None:
        self.workers[0].absorb(findings)

    def identity(self) -> Identity:
        design, allowed = self.problem.design, self.problem.constraints
        options: dict[str, Any] = {
            "terms": [design.terms, self.terms.first.tolist()],
            "constraints": [
                *map(hex, (allowed.taken, allowed.free)),
                allowed.min_size,
                allowed.max_size,
                [[term, *map(hex, rule)] for term, rule in sorted(allowed.rules.items())],
            ],
        }
        values = self.goal.columns.values
        probe = np.sin(np.arange(1.0, len(values) + 1)) / math.sqrt(len(values))
        sizes = np.log([design.n, design.sst or 1.0])
        return Identity(options, np.concatenate([sizes, values @ (probe @ values)]))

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


def refuse_endless(count: int, alternative: str) -> None:
    if count > 1 << MOST_MODELS_LOG2:
        days = count // int(_MODELS_A_SECOND * 86_400)
        time = f"{days} days" if days < 730 else f"{describe_count(days // 365)} years"
        raise InputError(
            f"enumerating {describe_count(count)} models would take about {time} on one core,"
            f" and the limit is 2^{MOST_MODELS_LOG2} models; {alternative}"
        )
