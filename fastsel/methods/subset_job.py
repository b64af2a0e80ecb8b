"""The job behind best_subsets and best_models, and what it can say when it is cut short."""

import math
from itertools import islice

import numpy as np

from fastsel.constraints import as_set, members
from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.leaderboard import held
from fastsel.kernels.loss import ADDED_TO_LOG, Objective
from fastsel.kernels.ranking import SSE, TIE_TOLERANCE, Entries, rank
from fastsel.kernels.search import NODES, WORK, Search
from fastsel.methods.swaps import Swaps
from fastsel.methods.walking import TreeJob
from fastsel.methods.workers import Searcher, Worker, walk_for
from fastsel.portable import Findings, Identity
from fastsel.problem import Problem

# In seconds of work, as the kernels estimate it.
_SWAPS_AFTER = 0.1  # a search that ends sooner would gain nothing from them
_REPEATABLE_SLICE = 0.01
_LAST_TOUCH = 0.03  # for each of: forward selection, swaps, and the bounds of the nodes left
_LONG_LIST = 100  # models


class SubsetJob(TreeJob):
    def __init__(
        self, problem: Problem, objective: Objective, contests: int, keep: int, prune: bool
    ) -> None:
        super().__init__(problem, objective, contests, keep, prune)
        self.nodes_left: int | None = None
        self.has_started = False
        self._swaps = Swaps(problem)
        self._worked = 0.0
        self._crowd: tuple[Ints, int] | None = None

    def take_workspace(self, done: "SubsetJob") -> None:
        """From a finished job for the same terms, on rows that reduce to the same shape."""
        self.workers.append(Searcher(self.plan, self.limit, done.workers[0].search))
        self._idle.append(self.workers[0])

    def work(self, worker: Worker, tasks: Ints, seconds: float) -> Ints:
        search = worker.search
        if not (self.is_brief or self.has_started) and len(tasks):
            self._seed(search)
        if self.nodes_left is None:
            if len(tasks) and self._fill_board(search, seconds):
                return tasks
            left = worker.advance(tasks, seconds)
        else:
            seconds = _REPEATABLE_SLICE
            left = walk_for(search, tasks, self.plan.lengthened(seconds), self.nodes_left)
            self.nodes_left -= int(search.spent[NODES])
            self.is_halted |= self.nodes_left == 0
        self.has_started |= bool(len(tasks))
        self._worked += seconds
        if self._worked > _SWAPS_AFTER and len(left):
            self._swaps.improve(search, seconds / 16 + self.start_up)
        return left

    def _fill_board(self, search: Search, seconds: float) -> bool:
        """Start a long list with good models; the walk would offer millions of poor ones first."""
        if self.contests > 1 or self.keep < _LONG_LIST or search is not self.workers[0].search:
            return False
        if self._crowd is None:
            self._select_forward(search)
            self._crowd = self._swaps.crowd(search, self.keep)
        nodes, largest = self._crowd
        if len(nodes):
            left = walk_for(search, nodes, self.plan.lengthened(seconds), largest=largest)
            self._crowd, self.has_started = (left, largest), True
        return bool(len(nodes))

    def _seed(self, search: Search) -> None:
        """Find some good models without the cross-product, which a time limit may not allow."""
        self.has_started = True
        walk_for(search, self.root, _LAST_TOUCH, largest=self.problem.constraints.taken.bit_count())
        self._swaps.improve(search, self.start_up)

    def _select_forward(self, search: Search) -> None:
        """The walk's first descent is a forward selection."""
        walk_for(search, self.root, _LAST_TOUCH, 2 * len(self.limit))

    def split(self, tasks: Ints) -> tuple[Ints, Ints] | None:
        """The bottom node is the largest. If its children are many and small, halve their list."""
        taken, free, one_of = map(bits.as_integer, tasks[0])
        room, count = self.problem.constraints.max_size - taken.bit_count(), free.bit_count()
        unbounded = not self.goal.prune or room <= 3 or count > self.problem.rank
        due = free & one_of if one_of else free
        if not (unbounded and 2 <= room < count / 8 and due.bit_count() > 1):
            return super().split(tasks)
        if self.count_subsets(tasks[0]) < 2e10 * self.start_up:  # not worth another start
            return super().split(tasks)
        others = count - due.bit_count()
        lower = count * ((1 + (others / count) ** room) / 2) ** (1 / room) - others
        upper = as_set(islice(members(due), min(max(round(lower), 1), due.bit_count() - 1), None))
        first = np.concatenate([self.problem.node(taken, free, upper), tasks[1:]])
        return first, self.problem.node(taken, self.without(free, upper), one_of & ~upper)

    def findings(self) -> Findings:
        return {"models": held([worker.search.board for worker in self.workers]).masks}

    def absorb(self, findings: Findings) -> None:
        super().absorb(findings)
        self.has_started |= bool(len(findings["models"]))

    def identity(self) -> Identity:
        options, data = super().identity()
        shape, penalty, _, variance, _ = self.objective
        options |= {"method": "best_subsets" if self.contests > 1 else "best_models"}
        options |= {"nbest or top": self.keep, "criterion": shape}
        used = variance[: shape != ADDED_TO_LOG]
        return Identity(options, np.concatenate([data, np.nan_to_num(penalty, nan=-1.0), used]))

    def results(self, left: Ints, hurry: bool = False) -> tuple[Entries, Floats | None]:
        """The models in order; and, unless they are proved best, their gaps."""
        lowest = None
        if len(left):
            self.goal.halt[0] = 0
            search = self.workers[0].search
            if not (self.has_started or hurry):  # an executor has returned nothing yet
                self._seed(search)
            if not hurry:
                if self.is_brief and (self._worked < _SWAPS_AFTER or self.nodes_left is not None):
                    self._select_forward(search)
                self._swaps.improve(search, _LAST_TOUCH)
            lowest = self._lowest_by_size(search._replace(prune=True), left)
        rows, masks = found = held([worker.search.board for worker in self.workers])
        count = rank(self.objective, found, self.keep)
        found = Entries(rows[:count], masks[:count])
        return found, None if lowest is None else self._gaps(found, lowest)

    def _lowest_by_size(self, search: Search, left: Ints) -> Floats:
        """A lower bound on the SSE of any model of interest in these nodes."""
        lowest, budget = np.full(len(self.limit), math.inf), _LAST_TOUCH
        for node in left:
            taken, free, _ = map(bits.as_integer, node)
            search.lowest.fill(0.0)
            if budget > self.start_up:
                walk_for(search, node[None], budget, 1)
                budget -= max(1e-9 * search.spent[WORK], 1e-5)
                search.lowest[taken.bit_count()] = math.inf  # that model has now been entered
            sizes = slice(taken.bit_count(), (taken | free).bit_count() + 1)
            lowest[sizes] = np.minimum(lowest[sizes], search.lowest[sizes])
        if self.problem.rank == len(self.terms.owner):  # else a subset may span a little more
            lowest = np.maximum(lowest, self.problem.full_sse * (1 - 1e-6))
        return np.where(lowest <= self.limit.max(axis=1), lowest, math.inf)

    def _gaps(self, found: Entries, lowest: Floats) -> Floats:
        sse = found.rows[:, SSE]
        sizes = bits.sizes(found.masks)
        rival = np.minimum(lowest[sizes] if self.contests > 1 else lowest.min(), sse)
        gaps: Floats = 1 - np.divide(rival, sse, out=np.ones_like(sse), where=sse > 0)
        gaps[gaps < TIE_TOLERANCE] = 0.0
        return gaps
