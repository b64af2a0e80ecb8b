"""The Shapley split of R²."""

import math
from typing import Any, Unpack

import numpy as np

from fastsel.constraints import members
from fastsel.data.design import as_design, refuse_unknown
from fastsel.data.sample import DataOptions
from fastsel.errors import InputError
from fastsel.kernels.jit import Floats
from fastsel.methods.sums import SseSummer
from fastsel.methods.walking import TreeJob, refuse_endless
from fastsel.names import Selection
from fastsel.portable import Identity
from fastsel.problem import Problem
from fastsel.results.shapley import Shapley
from fastsel.runtime import LongRunOptions, Runner


class ShapleyOptions(DataOptions, LongRunOptions, total=False):
    include: Selection | None
    exclude: Selection | None


def shapley_r2(data: Any, y: Any = None, **options: Unpack[ShapleyOptions]) -> Shapley:
    """Split R² among the terms: each gets its gain in R², averaged over every order of entry.

    This is the LMG measure, and general dominance. Terms in `include` enter first and get no share.
    A term that depends on those before it gains nothing. The data and other options are those of
    `best_subsets`. A `time_limit` that passes raises TimeoutError.
    """
    refuse_unknown(options, ShapleyOptions)
    runner = Runner(options)
    forced: Any = {name: options.get(name) for name in ("include", "exclude")}
    problem = Problem(as_design(data, y, options), forced, None, cap_at_rank=False)
    _refuse_ordered_terms(problem)
    allowed = problem.constraints
    refuse_endless(1 << allowed.free.bit_count(), "pass fewer predictors, or join some in groups")
    job = _ShapleyJob(problem)
    with runner:
        runner.finish(job, job.root)
    return Shapley(problem, job.gains())


def _refuse_ordered_terms(problem: Problem) -> None:
    names, free = problem.design.terms, problem.constraints.free
    for term, rule in problem.constraints.rules.items():
        if free >> term & 1 and rule.needs & free:
            raise InputError(
                f"{names[term]!r} needs {names[next(members(rule.needs & free))]!r}, so the terms"
                " cannot enter in any order; join them in groups, or include the lower terms"
            )


class _ShapleyJob(TreeJob):
    new_worker = SseSummer

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, problem.objective("r2"), 1, 1)
        self.limit.fill(math.inf)  # a dependent subset counts too, by its span

    def identity(self) -> Identity:
        options, data = super().identity()
        return Identity(options | {"method": "shapley_r2"}, data)

    def gains(self) -> Floats:
        """Terms × sizes: the mean gain in R² on joining so many of the other free terms."""
        allowed = self.problem.constraints
        free = list(members(allowed.free))
        sums = self.findings()["tallies"].sum(axis=-1)[:, allowed.taken.bit_count() :]
        subsets = [float(math.comb(len(free) - 1, size)) for size in range(len(free))]
        gains = np.zeros((len(sums) - 1, len(free)))
        gains[free] = (sums[-1, :-1] - sums[free, :-1] - sums[free, 1:]) / subsets
        return np.maximum(gains, 0.0)
