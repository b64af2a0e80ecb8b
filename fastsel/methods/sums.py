"""The workers that sum over all models."""

from abc import abstractmethod

import numpy as np

from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.leaf import LEAF_COLUMNS, new_leaf
from fastsel.kernels.moments import Weighing, new_moments
from fastsel.kernels.summing import sum_sse, sum_weights
from fastsel.kernels.tallies import SUMMED_TERMS, add_exactly, new_tallies
from fastsel.methods.workers import Plan, Worker, stack_for
from fastsel.portable import Findings


class _Summer(Worker):
    """Its findings are totals in the two parts of `add_exactly`."""

    def __init__(self, plan: Plan, limit: Floats) -> None:
        super().__init__(plan, limit)
        terms = plan.goal.terms
        leaf = new_leaf(len(terms.narrowest), len(terms.owner), SUMMED_TERMS)
        self.search = self.search._replace(leaf=leaf)
        self.tallies = new_tallies(len(terms.rule_of), len(limit) - 1)

    @abstractmethod
    def _walk(self, stack: Ints, count: int, effort: int) -> int: ...

    def advance(self, nodes: Ints, seconds: float) -> Ints:
        stack = stack_for(self.search, nodes)
        return stack[: self._walk(stack, len(nodes), int(1e9 * seconds))]

    def findings(self) -> Findings:
        return {"tallies": self.tallies.totals}

    def absorb(self, findings: Findings) -> None:
        _add(self.tallies.totals, findings["tallies"])


class SseSummer(_Summer):
    def _walk(self, stack: Ints, count: int, effort: int) -> int:
        return sum_sse(self.search, self.tallies, stack, count, effort)


class WeightSummer(_Summer):
    def __init__(self, weighing: Weighing, plan: Plan, limit: Floats) -> None:
        super().__init__(plan, limit)
        most_in_node = min(plan.goal.rank, sum(limit.shape) + LEAF_COLUMNS)
        self.weighing = weighing
        self.moments = new_moments(self.search.leaf, len(weighing.centre), most_in_node)

    def _walk(self, stack: Ints, count: int, effort: int) -> int:
        state = self.search, self.weighing, self.moments, self.tallies
        return sum_weights(*state, stack, count, effort)

    def findings(self) -> Findings:
        return super().findings() | {"moments": self.moments.totals, "centre": self.weighing.centre}

    def absorb(self, findings: Findings) -> None:
        super().absorb(findings)
        _add(self.moments.totals, findings["moments"])
        self.weighing.centre[:] = findings["centre"]  # a resumed run keeps the one it began with


def _add(totals: Floats, more: Floats) -> None:
    for part in np.moveaxis(more, -1, 0):
        add_exactly(np.moveaxis(totals, -1, 0), part)
