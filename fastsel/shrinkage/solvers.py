"""Run the lasso's kernels as jobs, and read what they record."""

import math
import sys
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
    start_problem,
)
from fastsel.kernels.descent import descend, new_descent
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.quadratic import solve_bounded
from fastsel.kernels.record import POINTS, Limits, Record, new_record, with_room
from fastsel.runtime import Job, Runner, RunOptions
from fastsel.shrinkage.penalty import Penalty
from fastsel.shrinkage.points import Points

_WORK_A_SECOND = 1e10
_ITERATIONS_A_COLUMN = 1000  # far more than any solver has been seen to need
_HALVINGS = 60
_NO_LEVEL = -1.0  # a grid ends at its last point, which may repeat the one before
_COLUMNS_AN_ALPHA = 200
_TRIAL_SHARE = 1 / 8  # of the sweeps that an exact solution needs, a rough one takes about this
_ROUGH, _AS_IF_EXACT = 1e-2, 1e-13  # duality gaps

Work = Callable[[Record, int], int]  # a kernel, given the record and a budget


class Settings(NamedTuple):
    method: str  # "lars" or "lasso"
    solver: str
    refit: bool
    tol: float
    max_iter: int | None
    max_size: int | None


class _Slices(Job):
    """Each move depends on the last, so this is a single task, for the caller's own thread."""

    def __init__(self, active: ActiveSet, record: Record, work: Work) -> None:
        self.active, self.record, self.work = active, record, work
        self.is_finished, self.top = False, float(active.sums[LEVEL])
        self.is_last = True  # if not, its end is not the end of the progress bar

    def advance(self, tasks: Ints, seconds: float) -> Ints:
        self.record = with_room(self.record, self.active)
        self.is_finished = self.work(self.record, int(seconds * _WORK_A_SECOND)) == FINISHED
        return tasks[:0] if self.is_finished or self.active.counts[PATIENCE] <= 0 else tasks

    def share_done(self, left: Ints) -> float:
        """From how far the size or the level has come. Later moves cost more."""
        active, limits = self.active, self.record.limits
        share = (active.counts[RANK] / max(min(active.most, limits.slopes), 1)) ** 2
        if 0 < limits.level < active.sums[LEVEL] < self.top:
            fall = math.log(self.top / active.sums[LEVEL]) / math.log(self.top / limits.level)
            share = max(share, fall**2)
        elif limits.level < 0:
            share = (self.record.counts[POINTS] / len(self.record.levels)) ** 2
        return 1.0 if self.is_finished and self.is_last else min(float(share), 0.99)


class Solver:
    """One run, from the model with no penalised slopes downwards. Close its `runner` at the end.

    Attributes:
        settings: as given, but with the solver that "auto" has picked.
        top: the least alpha at which that model is optimal.
        stop_reason: "max_size" or "time limit", if one of them cut the run short.
    """

    def __init__(self, penalty: Penalty, settings: Settings, options: RunOptions) -> None:
        self.may_pick = settings.solver == "auto"
        self.settings = settings._replace(solver="homotopy") if self.may_pick else settings
        self.penalty, self.runner = penalty, Runner(options)
        self.runner.threads = 1
        self.stop_reason: str | None = None
        self._begin()

    def _begin(self) -> None:
        reduced, order = self.penalty.design.reduced, self.penalty.order
        columns, weights = reduced.columns, self.penalty.weights
        if order is not None:
            columns, weights = columns.only(order), weights[order]
        self.active = new_active_set(columns, reduced.height, weights)
        self.top = begin(self.active) * self.penalty.alpha_unit

    def knots(self, alpha: float = 0.0, t: float = math.inf, may_cut: bool = False) -> Points:
        """The path, to the first knot at or past `alpha` or `t`."""
        active = self.active
        path = homotopy.new_homotopy(active, self.settings.method == "lasso")
        record = new_record(self._limits(alpha, t), len(active.coef), min(2 * active.most + 2, 512))
        job = _Slices(active, record, lambda to, budget: homotopy.follow(active, to, path, budget))
        self._run("homotopy", job, may_cut)
        points = self._points(job.record)
        if not job.is_finished:
            self.stop_reason = "time limit"
            points = points.take(slice(homotopy.checked_knots(path)))
        return self._within_size(points)

    def at_alphas(self, alphas: Floats) -> Points:
        """At these falling alphas, or at those of them that keep to `max_size`."""
        if self.settings.solver == "descent":
            job = self._descent(alphas, math.inf, self.settings.tol)
            self._run("coordinate descent", job)
            return self._within_size(self._points(job.record, alphas))
        if self.may_pick and (points := self._quick_descent(alphas)) is not None:
            return points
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
            if self.stop_reason is not None and knots.norms(self.penalty)[-1] >= t:
                self.stop_reason = None
            return knots.at_norm(self.penalty, t)
        active = self.active
        if self.settings.solver == "descent":  # to just past the bound, and then back within it
            job = self._descent(self.top * 0.5 ** np.arange(1, _HALVINGS), t, self.settings.tol)
            job.is_last = False
            self._run("coordinate descent", job)
            if (reached := self._points(job.record).norms(self.penalty)[-1]) > t:
                active.coef[:] *= t / reached
            start_problem(active)
        bound = min(t / self.penalty.t_unit, sys.float_info.max)
        record = new_record(Limits(), len(active.coef), 1)
        job = _Slices(active, record, lambda to, budget: solve_bounded(active, to, bound, budget))
        self._run("active-set method", job)
        return self._points(job.record)

    def refitted(self, points: Points) -> Points:
        """Least squares on the support of each point."""
        wanted, sse = np.zeros(len(self.active.coef)), np.zeros(len(points.sse))
        slopes, order = np.zeros_like(points.slopes), self.penalty.order
        columns = points.columns if order is None else order.argsort()[points.columns]
        for row, shrunken in enumerate(points.slopes):
            wanted[columns] = shrunken
            sse[row], slopes[row] = refit(self.active, wanted), self.active.coef[columns]
        return points._replace(sse=np.minimum(sse, 1.0), slopes=slopes)

    def _quick_descent(self, alphas: Floats) -> Points | None:
        """Descent, where a short trial shows that it will beat the homotopy.

        It does for a few alphas on many weakly correlated columns. These are known to be well
        conditioned, so the solution is unique, and a tiny gap pins it down. The homotopy costs
        about a sweep for each slope.
        """
        active, share = self.active, _TRIAL_SHARE / len(alphas)
        is_limited = self.settings.max_size is not None or self.settings.max_iter is not None
        is_certified = self.penalty.design.reduced.most_t < math.inf
        if active.most < _COLUMNS_AN_ALPHA * len(alphas) or is_limited or not is_certified:
            return None
        trial, allowed = self._descent(alphas[-1:], math.inf, _ROUGH), int(share * active.most)
        trial.is_last = False
        self._attempt(trial, allowed)
        slopes = int(np.count_nonzero(active.coef))
        if trial.is_finished and allowed - active.counts[PATIENCE] <= share * slopes:
            job = self._descent(alphas, math.inf, _AS_IF_EXACT)
            self._attempt(job, slopes)
            if job.is_finished:
                self.settings = self.settings._replace(solver="descent", tol=_AS_IF_EXACT)
                return self._points(job.record, alphas)
        self._begin()
        return None

    def _descent(self, alphas: Floats, t: float, tol: float) -> _Slices:
        active, has_every_level = self.active, self.penalty.mixes is not None
        descent = new_descent(alphas / self.penalty.alpha_unit, tol, has_every_level)
        record = new_record(self._limits(_NO_LEVEL, t), len(active.coef), len(alphas))
        return _Slices(active, record, lambda to, budget: descend(active, to, descent, budget))

    def _limits(self, alpha: float, t: float) -> Limits:
        slopes, most = math.inf, self.settings.max_size
        if most is not None:  # more than the widest terms could hold
            slopes = 1.0 + np.sort(np.bincount(self.penalty.design.owners))[::-1][:most].sum()
        level, norm = alpha / self.penalty.alpha_unit, t / self.penalty.t_unit
        return Limits(float(level), float(norm), float(slopes))

    def _attempt(self, job: _Slices, iterations: int) -> bool:
        """Run a job for at most so many iterations, and say whether the time ran out first."""
        self.active.counts[PATIENCE] = min(iterations, 1 << 62)
        return len(self.runner.run(job, np.zeros((1, 1), np.int64))) > 0

    def _run(self, name: str, job: _Slices, may_cut: bool = False) -> None:
        size = len(job.record.seat) + len(job.record.levels)
        allowed = self.settings.max_iter or _ITERATIONS_A_COLUMN * size
        is_late = self._attempt(job, allowed)
        if is_late and not may_cut:
            limit = self.runner.time_limit
            raise ConvergenceError(f"the {name} did not converge within time_limit = {limit:g} s")
        if not (is_late or job.is_finished):
            raise ConvergenceError(f"the {name} did not converge within max_iter = {allowed:,}")

    def _points(self, record: Record, alphas: Floats | None = None) -> Points:
        """With the `alphas` that were asked for, as the levels are rounded."""
        (count, seats), order = record.counts.tolist(), self.penalty.order
        columns, used = np.empty(seats, np.int64), record.seat.nonzero()[0]
        columns[record.seat[used] - 1] = used if order is None else order[used]
        alphas = record.levels * self.penalty.alpha_unit if alphas is None else alphas
        sse = np.minimum(record.sse[:count], 1.0)
        return Points(alphas[:count], sse, record.slopes[:count, :seats], columns)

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
