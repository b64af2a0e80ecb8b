"""The best subsets of each size, and the best of all."""

import math
from typing import Any, Literal, Unpack

import numpy as np

from fastsel.constraints import ConstraintOptions, members
from fastsel.criteria import Criterion, check_criterion
from fastsel.data.design import as_design, refuse_unknown
from fastsel.data.sample import DataOptions
from fastsel.errors import InputError, one_of, whole_number
from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.leaderboard import held
from fastsel.kernels.ranking import SSE, TIE_TOLERANCE, Entries, rank
from fastsel.methods.walking import MOST_MODELS_LOG2, TreeJob, refuse_endless
from fastsel.problem import Problem
from fastsel.results.subsets import Subsets
from fastsel.runtime import Runner, RunOptions

Method = Literal["auto", "enumerate"]
MOST_KEPT = 10_000_000


class SearchOptions(DataOptions, ConstraintOptions, RunOptions, total=False):
    sigma2: float | None


def best_subsets(
    data: Any,
    y: Any = None,
    *,
    nbest: int = 1,
    criterion: Criterion | None = None,
    method: Method = "auto",
    **options: Unpack[SearchOptions],
) -> Subsets:
    """The `nbest` models of each size by the criterion, ordered by size, then rank.

    Give the data as `(X, y)`, `(table, "response")` or a `Design`, with any option of `Design`.

    Options:
        criterion: "adjr2" by default, or "ebic" if the full model has no residual degrees of
            freedom. Also "r2", "aic", "aicc", "aicc_glmselect", "sawa_bic", "cp", "sbc", or a
            number c for n·ln(SSE/n) + c·p.
        sigma2: the error variance for Cp and Sawa's BIC; by default the full model's MSE.
        include, exclude: terms in every model, or in none.
        min_size, max_size: in terms, counting those included.
        at_most_one: `[[terms], ...]`; no model has two from one list.
        requires: `{term: [terms]}`; a model with the term has the others too.
        threads: by default, the cores this process may use.
        progress: True, False, or a function of the share done. By default, a bar appears on a
            terminal or in a notebook after a second.
        time_limit: in seconds. A search that is cut short has `proved` false.
    """
    return _search(data, y, whole_number("nbest", nbest, 1), True, criterion, method, options)


def best_models(
    data: Any,
    y: Any = None,
    *,
    top: int = 1,
    criterion: Criterion | None = None,
    method: Method = "auto",
    **options: Unpack[SearchOptions],
) -> Subsets:
    """The `top` models of any size by the criterion, best first. Options are `best_subsets`'s."""
    return _search(data, y, whole_number("top", top, 1), False, criterion, method, options)


def _search(
    data: Any,
    y: Any,
    keep: int,
    by_size: bool,
    criterion: Criterion | None,
    method: Method,
    options: SearchOptions,
) -> Subsets:
    refuse_unknown(options, SearchOptions)
    one_of("method", method, ("auto", "enumerate"))
    if criterion is not None:
        check_criterion(criterion)  # before the data, which may be large, is read
    runner = Runner(options)
    problem = Problem(as_design(data, y, options), options, options.get("sigma2"))
    criterion = problem.settle_defaults(criterion, options.get("max_size"))
    job = _plan(problem, criterion, keep, by_size)
    allowed = problem.constraints
    if allowed.free.bit_count() > MOST_MODELS_LOG2 and runner.time_limit == math.inf:
        refuse_endless(job.counter.total(), "give a smaller max_size, fewer terms, or a time_limit")

    with runner:
        left = runner.run(job, problem.node(allowed.taken, allowed.free))
    rows, masks = found = held([worker.board for worker in job.workers])
    count = rank(job.objective, found, job.keep)
    if count == 0:
        raise InputError(
            "the time limit passed before any allowed model was found; give a longer time_limit"
            if len(left)
            else "no subset of independent terms meets all the constraints"
        )
    found = Entries(rows[:count], masks[:count])
    return Subsets(
        problem, criterion, found, by_size, _gaps(job, found, left) if len(left) else None
    )


def _plan(problem: Problem, criterion: Criterion, keep: int, by_size: bool) -> TreeJob:
    allowed = problem.constraints
    objective = problem.objective(criterion)
    barred = [math.isnan(penalty) for penalty in objective.penalty.tolist()]
    forced_slopes = len(problem.columns_of(list(members(allowed.taken))))
    if barred[min(forced_slopes + allowed.min_size - allowed.taken.bit_count(), problem.rank)]:
        raise InputError(
            f"n = {problem.design.n} is too few rows for {criterion} to judge even the smallest"
            " allowed model"
        )
    contests = allowed.max_size + 1 if by_size else 1
    free = allowed.free.bit_count()
    if keep > 1:
        room = allowed.max_size - allowed.taken.bit_count()
        of_one_size = math.comb(free, min(room, free // 2))
        keep = min(keep, of_one_size * (1 if by_size else room + 1))
        if keep * contests * problem.words > MOST_KEPT:
            raise InputError(
                f"{'nbest' if by_size else 'top'} asks to keep {keep * contests:,} models, and the"
                f" limit is {MOST_KEPT // problem.words:,}; ask for fewer, or use iter_sse"
            )
    job = TreeJob(problem, objective, contests, keep)
    if not by_size and barred[-1]:
        job.close_from(job.limit, barred.index(True))
    return job


def _gaps(job: TreeJob, found: Entries, left: Ints) -> Floats:
    """For each model, the share by which the SSE of a better one in the nodes left could be lower.

    No model in a node fits better than all of the node's terms together.
    """
    problem, sse = job.problem, found.rows[:, SSE]
    sizes = np.bitwise_count(found.masks).sum(axis=1)
    lowest = sse.copy()
    for node in left:
        taken, free = map(bits.as_integer, node)
        columns = problem.columns_of(list(members(taken | free)))
        bound = problem.design.least_squares(columns).relative_sse * (1 - TIE_TOLERANCE)
        rivalled = (taken.bit_count() <= sizes) & (sizes <= (taken | free).bit_count())
        np.minimum(lowest, bound, out=lowest, where=rivalled | (job.contests == 1))
    return 1 - np.divide(lowest, sse, out=np.ones_like(sse), where=sse > 0)
