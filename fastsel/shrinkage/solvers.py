"""Run the lasso's kernels as jobs, and read what they record."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastsel.errors import ConvergenceError
from fastsel.kernels import homotopy
from fastsel.kernels.active_set import (
    FINISHED,
    LEVEL,
    PATIENCE,
    RANK,
    ActiveSet,
    begin,
    new_active_set,
    refit,
)
from fastsel.kernels.descent import descend, new_descent
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.quadratic import solve_bounded
from fastsel.kernels.record import POINTS, SEATS, Limits, Record, new_record, with_room
from fastsel.runtime import Job, Runner, RunOptions
from fastsel.shrinkage.penalty import Penalty
from fastsel.shrinkage.points import Points

_WORK_A_SECOND = 1e10
_ITERATIONS_A_COLUMN = 1000  # far more than any solver has been seen to need
_HALVINGS = 60


class Settings(NamedTuple):
    method: str  # "lars" or "lasso"
    solver: str
    refit: bool
    tol: float
    max_iter: int | None
    max_size: int | None


class _Slices(Job):
    """Each move depends on the last, so this is a single task, for the caller's own thread."""

    def __init__(self, active: ActiveSet, record: Record, work: Callable[[Record, int], int]):
        self.active, self.record, self.work = active, record, work
        self.is_finished, self.top = False, float(active.sums[LEVEL])

    def advance(self, tasks: Ints, seconds: float) -> Ints:
        self.record = with_room(self.record, self.active)
        self.is_finished = self.work(self.record, int(seconds * _WORK_A_SECOND)) == FINISHED
        return tasks[:0] if self.is_finished or self.active.counts[PATIENCE] <= 0 else tasks

    def share_done(self, left: Ints) -> float:
        """How far the size or the level has come towards its limit."""
        active, limits = self.active, self.record.limits
        share = active.counts[RANK] / max(min(active.most, limits.slopes), 1)
        if 0 < limits.level < active.sums[LEVEL] < self.top:
            fall = math.log(self.top / active.sums[LEVEL]) / math.log(self.top / limits.level)
            share = max(share, fall)
        return min(float(share), 0.99) if len(left) else 1.0


class Solver:
    """One run, from the model with no penalised slopes downwards.

    Attributes:
        top: the least alpha at which that model is optimal.
        stop_reason: "max_size" or "time limit", if one of them cut the run short.
    """

    def __init__(self, penalty: Penalty, settings: Settings, options: RunOptions) -> None:
        self.penalty, self.settings, self.runner = penalty, settings, Runner(options)
        self.runner.threads, reduced = 1, penalty.problem.design.reduced
        self.active = new_active_set(reduced.columns, reduced.height, penalty.weights)
        self.top = begin(self.active) * penalty.alpha_unit
        self.stop_reason: str | None = None

    def knots(self, alpha: float = 0.0, t: float = math.inf, may_cut: bool = False) -> Points:
        """The path, to the first knot at or past `alpha` or `t`."""
        active, penalty = self.active, self.penalty
        path = homotopy.new_homotopy(active, self.settings.method == "lasso")
        record = new_record(
            self._limits(alpha, t), len(penalty.weights), min(2 * active.most + 2, 512)
        )
        job = self._run(
            "homotopy",
            record,
            lambda *more: homotopy.follow(active, more[0], path, more[1]),
            0,
            may_cut,
        )
        points = self._points(job.record)
        if not job.is_finished:
            self.stop_reason = "time limit"
            points = points.take(slice(homotopy.checked_knots(path)))
        return self._within_size(points)

    def at_alphas(self, alphas: Floats) -> Points:
        """At these falling alphas, or at those of them that keep to `max_size`."""
        if self.settings.solver == "descent":
            return self._within_size(self._descend(alphas, math.inf))
        knots = self.knots(alphas[-1])
        if self.stop_reason is not None:
            if knots.alphas[-1] > alphas[0]:
                return knots.take(slice(-1, None))
            if knots.alphas[-1] <= alphas[-1]:
                self.stop_reason = None
            alphas = alphas[alphas >= knots.alphas[-1]]
        return knots.at_alphas(alphas)

    def at_norm(self, t: float) -> Points:
        """Least squares within the bound t."""
        if self.settings.solver == "homotopy" or t == 0 or self.top == 0:
            knots = self.knots(t=t)
            if knots.norms(self.penalty)[-1] >= t:
                self.stop_reason = None
            return knots.at_norm(self.penalty, t)
        active, name = self.active, "active-set method"
        if self.settings.solver == "descent":  # to just past the bound, and then back within it
            last = self._descend(self.top * 0.5 ** np.arange(1, _HALVINGS), t).take(slice(-1, None))
            active.coef[:] *= t / max(last.norms(self.penalty)[0], t)
        bound, record = t / self.penalty.t_unit, new_record(Limits(), len(active.coef), 1)
        job = self._run(name, record, lambda *more: solve_bounded(active, more[0], bound, more[1]))
        return self._points(job.record)

    def refitted(self, points: Points) -> Points:
        """Least squares on the support of each point."""
        wanted, sse = np.zeros(len(self.active.coef)), np.zeros(len(points.sse))
        slopes = np.zeros_like(points.slopes)
        for row, shrunken in enumerate(points.slopes):
            wanted[points.columns] = shrunken
            sse[row], slopes[row] = refit(self.active, wanted), self.active.coef[points.columns]
        return points._replace(sse=np.minimum(sse, 1.0), slopes=slopes)

    def _descend(self, alphas: Floats, t: float) -> Points:
        active, descent = (
            self.active,
            new_descent(alphas / self.penalty.alpha_unit, self.settings.tol),
        )
        record = new_record(self._limits(-1.0, t), len(active.coef), len(alphas))
        job = self._run(
            "coordinate descent",
            record,
            lambda *more: descend(active, more[0], descent, more[1]),
            len(alphas),
        )
        points = self._points(job.record)
        return points._replace(alphas=alphas[: len(points.alphas)])

    def _limits(self, alpha: float, t: float) -> Limits:
        slopes, most = math.inf, self.settings.max_size
        if most is not None:  # more than the widest terms could hold
            slopes = 1.0 + np.sort(np.bincount(self.penalty.owner))[::-1][:most].sum()
        level, norm = alpha / self.penalty.alpha_unit, t / self.penalty.t_unit
        return Limits(float(level), float(norm), float(slopes))

    def _run(
        self,
        name: str,
        record: Record,
        work: Callable[[Record, int], int],
        points: int = 0,
        may_cut: bool = False,
    ) -> _Slices:
        allowed = self.settings.max_iter or _ITERATIONS_A_COLUMN * (len(record.seat) + points + 10)
        self.active.counts[PATIENCE] = min(allowed, 1 << 62)
        job = _Slices(self.active, record, work)
        with self.runner:
            is_late = len(self.runner.run(job, np.zeros((1, 1), np.int64))) > 0
        if not (job.is_finished or (is_late and may_cut)):
            limit = (
                f"time_limit = {self.runner.time_limit:g} s"
                if is_late
                else f"max_iter = {allowed:,}"
            )
            raise ConvergenceError(f"the {name} did not converge within {limit}")
        return job

    def _points(self, record: Record) -> Points:
        count, seats = record.counts[POINTS], record.counts[SEATS]
        columns, used = np.empty(seats, np.int64), np.flatnonzero(record.seat)
        columns[record.seat[used] - 1] = used
        alphas = record.levels[:count] * self.penalty.alpha_unit
        sse = np.minimum(record.sse[:count], 1.0)
        return Points(alphas, sse, record.slopes[:count, :seats], columns)

    def _within_size(self, points: Points) -> Points:
        if self.settings.max_size is None:
            return points
        too_large = np.flatnonzero(
            points.support(self.penalty).sum(axis=1) > self.settings.max_size
        )
        if not len(too_large):
            return points
        self.stop_reason = "max_size"
        return points.take(slice(too_large[0]))
