"""One stepwise selection as a job: its first model, its slices of work, and its log."""

import numpy as np

from fastsel.constraints import NO_RULE, as_set, members
from fastsel.errors import InputError, listing
from fastsel.kernels import bits, moves
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.loss import Objective
from fastsel.kernels.moves import LOG_FIELDS, MODELS, MOST_GAIN, NONE, RUNNING, Plan, Walk
from fastsel.kernels.stepping import take_steps
from fastsel.kernels.swaps import new_swapping, take_swaps
from fastsel.kernels.tableau import new_tableau
from fastsel.names import Selection
from fastsel.problem import Problem
from fastsel.runtime import Job

ONE_TASK = np.zeros((1, 1), np.int64)
_WORK_A_SECOND = 2e10
_FIRST_LOG = 256
_MOST_LOG_WORDS = 1 << 25  # 256 MB


class StepJob(Job):
    """Each step depends on the last, so this is a single task, for the caller's own thread."""

    def __init__(
        self,
        problem: Problem,
        plan: Plan,
        objectives: tuple[Objective, Objective],
        start: list[int],
        max_steps: int | None,
    ) -> None:
        self.problem, self.start, self.status = problem, start, RUNNING
        self.most_steps = _MOST_LOG_WORDS // (LOG_FIELDS + problem.words)
        if max_steps is not None:
            self.most_steps = max_steps
        columns, terms = problem.for_kernels(join_partners=True)
        most = problem.rank
        if plan.enters and len(terms.owner) == len(terms.narrowest) and plan.max_size < most:
            most = plan.max_size + 1
        swaps = plan.ranking >= MOST_GAIN
        drops, most_t = plan.removes or swaps, problem.design.reduced.most_t
        tableau = new_tableau(columns, terms, most, plan.enters, drops, most_t, swaps)
        rows = min(_FIRST_LOG, self.most_steps + 1)
        log, masks = np.zeros((rows + 2, LOG_FIELDS)), np.zeros((rows + 1, problem.words), np.int64)
        self.walk = Walk(
            tableau,
            plan,
            objectives[0],
            objectives[1],
            np.array(start, np.int64),
            bits.pack([problem.constraints.taken], problem.words)[0],
            masks[0],
            np.zeros(3, np.int64),
            np.zeros(len(problem.bases)),
            log[:2],
            log[2:],
            masks[1:],
        )
        self._swapping = new_swapping(tableau, problem.words) if swaps else None

    @property
    def models(self) -> int:
        return int(self.walk.progress[MODELS])

    def advance(self, tasks: Ints, seconds: float) -> Ints:
        walk, budget = self.walk, int(seconds * _WORK_A_SECOND)
        if self.models == len(walk.log):
            more = (0, min(len(walk.log), self.most_steps + 1 - len(walk.log))), (0, 0)
            walk = walk._replace(log=np.pad(walk.log, more), masks=np.pad(walk.masks, more))
            self.walk = walk
        if self._swapping is None:
            self.status = take_steps(walk, budget)
        else:
            self.status = take_swaps(walk, self._swapping, budget)
        return tasks if self.status == RUNNING and self.models <= self.most_steps else tasks[:0]

    def share_done(self, left: Ints) -> float:
        """How far the size has come towards its limit. Selection may well stop short of it."""
        if not len(left) or not self.models:
            return float(not len(left))
        plan, first = (
            self.walk.plan,
            int(bits.sizes(self.walk.masks[0])),
        )
        last = plan.max_size if plan.enters else plan.min_size
        return (int(self.walk.progress[moves.SIZE]) - first) / (last - first or 1)

    def history(self) -> tuple[Floats, Ints]:
        """The log, and the mask of each model."""
        return self.walk.log[: self.models], self.walk.masks[: self.models]

    def note_those_left_out(self) -> None:
        problem = self.problem
        first = bits.as_integer(self.walk.masks[0])
        if first.bit_count() == len(self.start):
            return
        refused = {t for t, kept in zip(self.start, self.walk.start, strict=True) if kept == NONE}
        causes = {
            "as linearly dependent on earlier terms, or needing a term that is": sorted(refused),
            "to meet at_most_one": [
                term for term in sorted(self.start) if term not in refused and not first >> term & 1
            ],
        }
        for cause, terms in causes.items():
            if terms:
                names = [problem.design.terms[t] for term in terms for t in problem.partners(term)]
                problem.notes.append(f"Left out of the first model, {cause}: {listing(names, 50)}.")


def first_model(problem: Problem, start: Selection | None, everything: bool) -> list[int]:
    """The terms to begin with: forced ones first, and each after those it needs."""
    allowed = problem.constraints
    chosen = allowed.taken | (allowed.free if everything else 0)
    if start is not None:
        chosen = allowed.taken | as_set(problem.design.term_names.find_all("start", start))
        _check_start(problem, chosen)
    terms = [*members(allowed.taken), *members(chosen & ~allowed.taken)]
    if allowed.rules:
        terms = [term for term in terms if problem.partners(term)[0] == term]
        forced, rules = allowed.taken, allowed.rules
        terms.sort(key=lambda t: (not forced >> t & 1, rules.get(t, NO_RULE).needs.bit_count()))
    return terms


def _check_start(problem: Problem, chosen: int) -> None:
    allowed, names = problem.constraints, problem.design.terms
    for term in members(chosen):
        needs, bars, _ = allowed.rules.get(term, NO_RULE)
        if absent := [names[other] for other in members(needs & ~chosen)]:
            raise InputError(f"start has {names[term]!r} without {listing(absent)}, which it needs")
        if rivals := [names[other] for other in members(bars & chosen)]:
            raise InputError(
                f"the first model has {listing([names[term], rivals[0]])}, which at_most_one keeps"
                " apart"
            )
    problem.require_independent("start", list(members(chosen)))
    if barred := [names[term] for term in members(chosen & ~(allowed.taken | allowed.free))]:
        raise InputError(f"start has {listing(barred)}, which the constraints rule out")
