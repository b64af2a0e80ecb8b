"""The best subsets for each of many responses on one X."""

import copy
import math
import time
from typing import Any, Unpack, get_args

import numpy as np

from fastsel.constraints import ConstraintOptions
from fastsel.criteria import Criterion
from fastsel.data.design import data_options, refuse_unknown
from fastsel.data.responses import Responses
from fastsel.data.sample import DataOptions
from fastsel.errors import InputError, one_of, whole_number
from fastsel.kernels.batch import Batch, search_each
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.qr import Columns
from fastsel.kernels.ranking import FIELDS
from fastsel.memory import require_memory
from fastsel.methods.subset_job import SubsetJob
from fastsel.methods.subsets import NO_MODEL, Method, plan_search, refuse_endless_search, search
from fastsel.methods.workers import Searcher, stack_for
from fastsel.problem import Problem
from fastsel.results.many import ManySubsets
from fastsel.runtime import Job, Runner, RunOptions

_BRIEF_TERMS = 16  # a whole search of so many is over at once


class ManyOptions(DataOptions, ConstraintOptions, RunOptions, total=False):
    sigma2: float | None


def best_subsets_many(
    X: Any,
    Y: Any,
    *,
    nbest: int = 1,
    criterion: Criterion | None = None,
    method: Method = "auto",
    **options: Unpack[ManyOptions],
) -> ManySubsets:
    """What `best_subsets` gives for each response, with the work on X shared.

    Y is an array or a table with a response in each column, or a list of names of columns of X. A
    `time_limit` that passes raises TimeoutError.
    """
    return _search_many(X, Y, whole_number("nbest", nbest, 1), True, criterion, method, options)


def best_models_many(
    X: Any,
    Y: Any,
    *,
    top: int = 1,
    criterion: Criterion | None = None,
    method: Method = "auto",
    **options: Unpack[ManyOptions],
) -> ManySubsets:
    """What `best_models` gives for each response. Y is as for `best_subsets_many`."""
    return _search_many(X, Y, whole_number("top", top, 1), False, criterion, method, options)


def _search_many(
    X: Any,
    Y: Any,
    keep: int,
    by_size: bool,
    criterion: Criterion | None,
    method: Method,
    options: ManyOptions,
) -> ManySubsets:
    refuse_unknown(options, ManyOptions)
    one_of("method", method, get_args(Method))
    runner, responses = Runner(options), Responses(X, Y, data_options(options))
    problem = Problem(responses.design(-1), options, options.get("sigma2"))
    settled = problem.settle_defaults(criterion, options.get("max_size"))
    plan = plan_search(problem, problem.objective(settled), settled, keep, by_size, method)
    refuse_endless_search(plan)

    apart, deadline = {}, math.inf
    given: Any = {**options, **responses.options, "progress": False}
    for response in np.flatnonzero(~responses.is_regular).tolist():
        name, y = responses.names[response], responses.values[:, response]
        try:
            apart[response] = search(X, y, keep, by_size, criterion, method, given)
        except InputError as error:
            raise InputError(f"for the response {name!r}: {error}") from error
        if not apart[response].proved or time.monotonic() > deadline:
            raise TimeoutError(f"the time_limit passed in the search for the response {name!r}")
        deadline = min(deadline, time.monotonic() + runner.time_limit)  # from after any compilation
    job = _BatchJob(plan, responses, options.get("sigma2"))
    with runner:
        runner.finish(job, _runs_of(responses.is_regular))
    if not job.batch.counts[responses.is_regular].all():
        raise InputError(NO_MODEL)
    return ManySubsets(problem, responses, settled, by_size, job.batch, apart)


def _runs_of(flags: Any) -> Ints:
    """The first and the stop of each run of True."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


class _BatchJob(Job):
    """Each task is a range of responses. A search, once begun, runs to its end."""

    def __init__(self, plan: SubsetJob, responses: Responses, sigma2: float | None) -> None:
        self._plan = plan
        self._idle: list[Searcher] = []
        self.is_brief = plan.is_brief and plan.problem.constraints.free.bit_count() <= _BRIEF_TERMS
        self.is_brief &= plan.keep < 1000
        own = Columns(*(part[responses.width :] for part in responses.reduced.columns))
        shape = len(own.values), plan.keep * plan.contests
        require_memory(
            8 * shape[0] * shape[1] * (FIELDS + plan.problem.words),
            f"keeping {shape[1]:,} models for each of {shape[0]:,} responses",
            "ask for fewer, or pass fewer responses at a time",
        )
        self.batch = Batch(
            own,
            _variances(
                plan.problem, own.values, responses.reduced.norms[responses.width :], sigma2
            ),
            plan.limit,
            plan.root[0],
            np.full((*shape, FIELDS), np.nan),
            np.zeros((*shape, plan.problem.words), np.int64),
            np.zeros(shape[0], np.int64),
        )

    def advance(self, tasks: Ints, seconds: float) -> Ints:
        try:
            worker = self._idle.pop()
        except IndexError:  # each overwrites its own response and variance, but hears one halt
            halt = self._plan.goal.halt
            worker = Searcher(
                copy.deepcopy(self._plan.plan, {id(halt): halt}), self._plan.limit.copy()
            )
        first, stop = tasks[0].tolist() if len(tasks) else (0, 0)
        stack = stack_for(worker.search, self._plan.root)
        first = search_each(worker.search, self.batch, stack, first, stop, int(1e9 * seconds))
        self._idle.append(worker)
        return np.vstack([(first, stop), tasks[1:]]) if first < stop else tasks[1:]

    def split(self, tasks: Ints) -> tuple[Ints, Ints] | None:
        first, stop = tasks[0].tolist()
        if len(tasks) > 1 or stop - first == 1:
            return super().split(tasks)
        middle = (first + stop) // 2
        return np.array([[first, middle]]), np.array([[middle, stop]])

    def halt(self) -> None:
        super().halt()
        self._plan.halt()

    def share_done(self, left: Ints) -> float:
        return 1 - int((left[:, 1] - left[:, 0]).sum()) / len(self.batch.counts)


def _variances(problem: Problem, values: Floats, norms: Floats, sigma2: float | None) -> Floats:
    """s²/SST for each response."""
    with np.errstate(all="ignore"):
        if sigma2 is not None:
            return sigma2 / norms**2
        basis = np.linalg.qr(problem.design.reduced.columns.values[problem.full_columns].T).Q
        residuals = values - values @ basis @ basis.T
        return np.einsum("ij,ij->i", residuals, residuals) / np.float64(problem.residual_df)  # type: ignore[no-any-return]
