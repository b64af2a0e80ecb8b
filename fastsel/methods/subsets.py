"""The best subsets of each size, and the best of all."""

import math
from collections.abc import Callable
from typing import Any, Literal, Unpack, cast, get_args

from fastsel.constraints import ConstraintOptions, members
from fastsel.criteria import Criterion, check_criterion
from fastsel.data.design import Design, as_design, refuse_unknown
from fastsel.data.sample import DataOptions
from fastsel.errors import InputError, one_of, whole_number
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.loss import Objective
from fastsel.kernels.ranking import Entries
from fastsel.methods.subset_job import SubsetJob
from fastsel.methods.walking import MOST_MODELS_LOG2, refuse_endless
from fastsel.problem import Problem
from fastsel.results.subsets import Subsets
from fastsel.runtime import LongRunOptions, Runner

Method = Literal["auto", "enumerate", "bound"]
MOST_KEPT = 10_000_000
NO_MODEL = "no subset of independent terms meets all the constraints"
_WITHIN_REACH = (
    "fastsel: the best models so far are this exception's .result"
    " (at a prompt, sys.last_value.result)"
)


class SearchOptions(DataOptions, ConstraintOptions, LongRunOptions, total=False):
    sigma2: float | None
    max_nodes: int | None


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
        method: "enumerate" computes every SSE, and "bound" proves most of them needless. The
            answers are the same. "auto" is "bound", which enumerates where bounds do not help.
        sigma2: the error variance for Cp and Sawa's BIC; by default the full model's MSE.
        include, exclude: terms in every model, or in none.
        min_size, max_size: in terms, counting those included.
        at_most_one: `[[terms], ...]`; no model has two from one list.
        requires: `{term: [terms]}`; a model with the term has the others too.
        threads: by default, the cores this process may use.
        progress: True, False, or a function of the share done. By default, a bar appears on a
            terminal or in a notebook after a second.
        time_limit: in seconds. A search that is cut short has `proved` false, and `gaps`.
        max_nodes: a limit on the nodes searched, on one thread, so that the result repeats.
        executor: a `concurrent.futures.Executor` or a `dask.distributed.Client` to do the work.
        checkpoint: a file in which to save the search every few seconds. The same call resumes it.

    Ctrl-C raises KeyboardInterrupt, with the models so far as its `result`.
    """
    return search(data, y, whole_number("nbest", nbest, 1), True, criterion, method, options)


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
    return search(data, y, whole_number("top", top, 1), False, criterion, method, options)


def search(
    data: Any,
    y: Any,
    keep: int,
    by_size: bool,
    criterion: Criterion | None,
    method: Method,
    options: SearchOptions,
    done: list[SubsetJob] | None = None,
) -> Subsets:
    """`done` has jobs of this same call on other rows; it uses one of them, and leaves its own."""
    refuse_unknown(options, SearchOptions)
    one_of("method", method, get_args(Method))
    if criterion is not None:
        check_criterion(criterion)  # before the data, which may be large, is read
    runner, max_nodes = Runner(options), options.get("max_nodes")
    if max_nodes is not None:
        if options.get("executor") is not None:
            raise InputError(
                "max_nodes is a limit for one thread; with an executor, use time_limit"
            )
        max_nodes, runner.threads = whole_number("max_nodes", max_nodes, 1), 1
    design = as_design(data, y, options)
    problem, earlier = _like(done, design) or (
        Problem(design, options, options.get("sigma2")),
        None,
    )
    criterion = problem.settle_defaults(criterion, options.get("max_size"))
    job = plan_search(problem, problem.objective(criterion), criterion, keep, by_size, method)
    job.nodes_left = max_nodes
    if earlier is not None:
        job.take_workspace(earlier)
    if runner.time_limit == math.inf and max_nodes is None:
        refuse_endless_search(job)

    try:
        with runner:
            left = runner.run(job, job.root)
    except KeyboardInterrupt as interrupt:
        if job.has_started:
            found, gaps = job.results(runner.left, hurry=True)
            interrupt.result = Subsets(problem, criterion, found, by_size, gaps)  # type: ignore[attr-defined]
            interrupt.add_note(_WITHIN_REACH)
        raise
    found, gaps = found_by(job, left)
    if done is not None and problem.is_regular and gaps is None:
        done.append(job)
    return Subsets(problem, criterion, found, by_size, gaps)


def _like(done: list[SubsetJob] | None, design: Design) -> tuple[Problem, SubsetJob] | None:
    """A finished job's problem on this design, and that job; if the rows change only numbers."""
    try:
        job = (done or []).pop()  # other threads may be taking them too
    except IndexError:
        return None
    problem, height = job.problem.for_design(design), job.problem.design.reduced.height
    return (problem, job) if problem.is_regular and design.reduced.height == height else None


def repeatable(selector: Callable[..., Any]) -> Callable[..., Any]:
    """The selector, for calls that differ only in their rows. A search then plans only once."""
    if selector not in (best_subsets, best_models):
        return selector
    by_size = selector is best_subsets
    done: list[SubsetJob] = []

    def again(
        design: Design, criterion: Criterion | None = None, method: Method = "auto", **options: Any
    ) -> Subsets:
        keep = int(options.pop("nbest" if by_size else "top", 1))
        return search(
            design, None, keep, by_size, criterion, method, cast(SearchOptions, options), done
        )

    return again


def found_by(job: SubsetJob, left: Ints) -> tuple[Entries, Floats | None]:
    """The job's results, which must have a model."""
    found, gaps = job.results(left)
    if not len(found.rows):
        raise InputError(
            NO_MODEL
            if gaps is None
            else "no allowed model was found within the limit; raise time_limit or max_nodes"
        )
    return found, gaps


def refuse_endless_search(job: SubsetJob) -> None:
    problem = job.problem
    if problem.constraints.free.bit_count() <= MOST_MODELS_LOG2:
        return
    limits = "give a smaller max_size, or a time_limit"
    if (
        len(job.terms.owner) > problem.rank == problem.design.reduced.height
        and not problem.full_sse
    ):
        wide = "with more columns than rows, no bound can spare it"
        refuse_endless(job.counter.total(), f"{wide}: {limits}")
    elif not job.goal.prune:
        refuse_endless(job.counter.total(), f"use method='bound', or {limits}")


def plan_search(
    problem: Problem,
    objective: Objective,
    criterion: Criterion,
    keep: int,
    by_size: bool,
    method: Method,
) -> SubsetJob:
    allowed = problem.constraints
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
    job = SubsetJob(problem, objective, contests, keep, prune=method != "enumerate")
    if not by_size and barred[-1]:
        job.close_from(job.limit, barred.index(True))
    return job
