"""Forward, backward and stepwise selection, MAXR and MINR."""

import math
from numbers import Real
from typing import Any, Literal, NamedTuple, Unpack

from fastsel.constraints import ConstraintOptions
from fastsel.criteria import Criterion, check_criterion
from fastsel.data.design import as_design, refuse_unknown
from fastsel.data.sample import DataOptions
from fastsel.errors import InputError, one_of, whole_number
from fastsel.kernels import moves
from fastsel.kernels.moves import Plan
from fastsel.methods.stepping import ONE_TASK, StepJob, first_model
from fastsel.names import Selection
from fastsel.problem import Problem
from fastsel.results.steps import Ending, Procedure, Steps
from fastsel.runtime import Runner, RunOptions


class StepOptions(DataOptions, ConstraintOptions, RunOptions, total=False):
    sigma2: float | None
    criterion: Criterion | None
    stop: Criterion | Literal["never"] | None
    choose: Criterion | Literal["press"] | None
    start: Selection | None
    max_steps: int | None


class _Default(float):
    """A significance level that the caller did not give, and so `stop` may replace."""


_FORWARD_ENTRY, _BACKWARD_STAY, _STEPWISE_LEVEL = _Default(0.50), _Default(0.10), _Default(0.15)


def forward(
    data: Any, y: Any = None, *, slentry: float = _FORWARD_ENTRY, **options: Unpack[StepOptions]
) -> Steps:
    """Add the term with the smallest p-value, for as long as that is below `slentry`.

    `slentry=1` runs the whole path. The data and the options are those of `stepwise`.
    """
    return _select(data, y, _read("forward", slentry, None, False, options), options)


def backward(
    data: Any, y: Any = None, *, slstay: float = _BACKWARD_STAY, **options: Unpack[StepOptions]
) -> Steps:
    """From all terms, remove the one with the largest p-value, while that is above `slstay`.

    `slstay=0` runs the whole path. Terms that depend on earlier ones are left out at the start,
    and the result says which. The data and the options are those of `stepwise`.
    """
    return _select(data, y, _read("backward", None, slstay, False, options), options)


def stepwise(
    data: Any,
    y: Any = None,
    *,
    slentry: float = _STEPWISE_LEVEL,
    slstay: float = _STEPWISE_LEVEL,
    competitive: bool = False,
    **options: Unpack[StepOptions],
) -> Steps:
    """Forward selection in which, before each entry, terms with p-values above `slstay` leave.

    Give the data as `(X, y)`, `(table, "response")` or a `Design`, with any option of `Design`,
    and with the constraints, `sigma2`, `progress` and `time_limit` of `best_subsets`.

    Options:
        slentry, slstay: the significance levels to enter and to stay.
        criterion: move by a criterion in place of p-values, and stop at its first local optimum.
        competitive: with a criterion, make the best of all entries and removals, as R's `step`
            does. By default any removal that improves it comes first, as in SAS.
        stop: a criterion, to stop before the first step that does not improve it; or "never".
        choose: a criterion or "press", by which `best` is picked. By default it is the last model.
        start: the terms of the first model, besides those in `include`.
        max_steps: stop after so many steps.
    """
    one_of("competitive", competitive, (True, False))
    return _select(data, y, _read("stepwise", slentry, slstay, bool(competitive), options), options)


def maxr(data: Any, y: Any = None, **options: Unpack[StepOptions]) -> Steps:
    """Add the term that raises R² most; make the swap that raises it most until none does; repeat.

    It need not find the best subset of a size, as `best_subsets` does. `criterion` picks `best`
    from the models visited, and `stop` ends the path at the first size that does not improve it.
    The data and the other options are those of `stepwise`.
    """
    return _select(data, y, _read("maxr", None, None, False, options), options)


def minr(data: Any, y: Any = None, **options: Unpack[StepOptions]) -> Steps:
    """As `maxr`, but by the entries and swaps that raise R² least, so it visits far more models."""
    return _select(data, y, _read("minr", None, None, False, options), options)


class _Request(NamedTuple):
    procedure: Procedure
    ranking: int
    entry_level: float
    stay_level: float


def _read(
    method: str,
    slentry: float | None,
    slstay: float | None,
    competitive: bool,
    options: StepOptions,
) -> _Request:
    """Check the options, before the data, which may be large, is read."""
    refuse_unknown(options, StepOptions)
    criterion, stop = _rule(options, "criterion", None), _rule(options, "stop", "never")
    choose = _rule(options, "choose", "press")
    if competitive and criterion is None:
        raise InputError("competitive needs a criterion, such as 'aic', for moves to compete on")
    if method in ("maxr", "minr"):
        ranking = moves.MOST_GAIN if method == "maxr" else moves.LEAST_GAIN
        choose = criterion if choose is None else choose
        procedure = Procedure(method, None, None, None, False, stop, choose)
        return _Request(procedure, ranking, math.inf, -math.inf)
    # Stepwise needs its test to stay, and by default its test to enter, to know which way to move.
    both_ways = method == "stepwise"
    keeps_entry = stop is None or (both_ways and stop != "never" and criterion is None)
    keeps_stay = stop is None or both_ways
    if method != "backward":
        slentry = _level("slentry", slentry, criterion, stop, keeps_entry)
    if method != "forward":
        slstay = _level("slstay", slstay, criterion, stop, keeps_stay)
    procedure = Procedure(method, criterion, slentry, slstay, competitive, stop, choose)
    if criterion is not None:
        levels = 0.0 if keeps_entry else math.inf, 0.0 if keeps_stay else -math.inf
        return _Request(procedure, moves.BY_CRITERION, *levels)
    entry = math.inf if slentry in (None, 1) else math.log(slentry) if slentry else -1e300
    return _Request(procedure, moves.BY_P_VALUE, entry, math.log(slstay) if slstay else -math.inf)


def _rule(options: Any, option: str, special: str | None) -> Criterion | None:
    given = options.get(option)
    if given is None:
        return None
    word = given.lower() if isinstance(given, str) else ""
    if word == "press" != special:
        raise InputError(f"{option} 'press' can only choose among the steps: give it as choose")
    return special if word == special else check_criterion(given, option)


def _level(
    option: str, level: Any, criterion: Criterion | None, stop: Criterion | None, kept: bool
) -> float | None:
    """The significance level in force, if any. One that was given is never ignored."""
    if isinstance(level, _Default):
        return float(level) if kept and criterion is None else None
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 <= float(level) <= 1:
        raise InputError(f"{option} must be a number from 0 to 1, not {level!r}")
    if criterion is not None:
        raise InputError(
            f"{option} is for moves by p-value, so it cannot go with criterion; to pick among"
            " those steps by a criterion, use choose"
        )
    if stop == "never" and not kept:
        raise InputError(f"{option} would stop the path, so it cannot go with stop='never'")
    return float(level)


def _select(data: Any, y: Any, request: _Request, options: StepOptions) -> Steps:
    procedure = request.procedure
    max_steps = options.get("max_steps")
    max_steps = None if max_steps is None else whole_number("max_steps", max_steps, 0)
    runner = Runner(options)
    runner.threads = 1
    problem = Problem(as_design(data, y, options), options, options.get("sigma2"))
    start = _start(problem, procedure, options)
    criterion = _settle_criterion(problem, procedure, options, start)
    if procedure.swaps and procedure.choose is None:
        procedure = procedure._replace(choose=criterion)

    stop = None if procedure.stop == "never" else procedure.stop
    moving = problem.objective(criterion if procedure.criterion is None else procedure.criterion)
    objectives = moving, moving if stop is None else problem.objective(stop)
    plan = Plan(
        ranking=request.ranking,
        enters=procedure.method != "backward",
        removes=procedure.method in ("backward", "stepwise"),
        competitive=procedure.competitive,
        entry_level=request.entry_level,
        stay_level=request.stay_level,
        has_stop=stop is not None,
        min_size=problem.constraints.min_size,
        max_size=problem.constraints.max_size,
        total_df=float(problem.design.n - problem.design.intercept),
    )
    job = StepJob(problem, plan, objectives, start, max_steps)
    with runner:
        left = runner.run(job, ONE_TASK)
    if not job.models:
        raise InputError("the time limit passed before the first model was fitted")
    job.note_those_left_out()
    ending = Ending(_stop_reason(job, procedure, bool(len(left))), job.status != moves.RUNNING)
    log, masks = job.history()
    declined = job.walk.declined if ending.finished and not procedure.swaps else log[:0]
    return Steps(problem, criterion, procedure, ending, log, masks, declined)


def _start(problem: Problem, procedure: Procedure, options: StepOptions) -> list[int]:
    design, given = problem.design, options.get("start")
    everything = procedure.method == "backward" and given is None
    if everything and problem.residual_df <= 0:
        raise InputError(
            f"backward selection starts from the full model, and with n = {design.n:,} that has no"
            " residual degrees of freedom; use forward or stepwise, or give a smaller start"
        )
    start = first_model(problem, given, everything)
    if start and not everything:
        terms = [partner for term in start for partner in problem.partners(term)]
        if len(problem.columns_of(terms)) + design.intercept >= design.n:
            raise InputError(
                f"with n = {design.n:,}, the first model has no residual degrees of freedom; give"
                " fewer terms in start or include"
            )
        most = options.get("max_size")
        if procedure.method != "backward" and most is not None and len(terms) > most:
            raise InputError(f"max_size is {most}, but the first model has {len(terms)} terms")
    return start


def _settle_criterion(
    problem: Problem, procedure: Procedure, options: StepOptions, start: list[int]
) -> Criterion:
    """The criterion that compares the models visited; and the default limit on size, if needed."""
    given = [procedure.choose, procedure.criterion, procedure.stop]
    named = [rule for rule in given if rule not in (None, "never", "press")]
    by_p_value = procedure.criterion is None and not procedure.swaps
    if by_p_value and problem.residual_df <= 0 and not named:
        named = ["ebic"]
        if procedure.choose is None:
            problem.notes.append(
                "Among so many candidates, noise passes F tests: choosing by ebic is safer."
            )
    size = sum(len(problem.partners(term)) for term in start) if problem.residual_df <= 0 else 0
    criterion = problem.settle_defaults(named[0] if named else None, options.get("max_size"), size)
    problem.objective(criterion)  # fails now if it needs sigma2
    return criterion


def _stop_reason(job: StepJob, procedure: Procedure, out_of_time: bool) -> str:
    if job.status == moves.RUNNING:
        return "time limit" if out_of_time else "step limit"
    if job.status == moves.NO_GAIN:
        if procedure.criterion is not None:
            return "local optimum"
        return "slstay" if procedure.method == "backward" else "slentry"
    if job.status != moves.EXHAUSTED:
        reasons = {moves.PERFECT_FIT: "perfect fit", moves.STOP_CRITERION: "stop criterion"}
        return reasons.get(job.status, "cycle")
    allowed, plan = job.problem.constraints, job.walk.plan
    size, slopes = job.walk.progress[moves.SIZE], job.walk.log[job.models - 1, moves.NEW_SLOPES]
    if not plan.enters:
        return "min_size" if allowed.taken.bit_count() < size == plan.min_size else "no candidates"
    if size == (allowed.taken | allowed.free).bit_count():
        return "no candidates"
    if slopes + 1 >= plan.total_df:
        return "no degrees of freedom"
    return "max_size" if size == plan.max_size and slopes < job.problem.rank else "no candidates"
