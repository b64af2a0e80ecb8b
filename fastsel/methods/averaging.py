"""Exact model averaging."""

import math
from functools import partial
from typing import Any, Unpack

import numpy as np

from fastsel.constraints import ConstraintOptions, members
from fastsel.criteria import Criterion
from fastsel.data.design import as_design, refuse_unknown
from fastsel.data.sample import DataOptions
from fastsel.errors import whole_number
from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.leaderboard import CLOSED
from fastsel.kernels.moments import FIRST, LOG_PRIOR, SECOND, WEIGHT, Weighing
from fastsel.kernels.ranking import SLOPES, SSE, Entries
from fastsel.methods.subsets import found_by, plan_search
from fastsel.methods.sums import WeightSummer
from fastsel.methods.walking import TreeJob, refuse_endless
from fastsel.portable import Identity
from fastsel.posterior import ModelPrior, Posterior, posterior, read_evidence, read_prior
from fastsel.problem import Problem
from fastsel.results.average import Average, Estimates
from fastsel.runtime import LongRunOptions, Runner

# The share of the weight that may be skipped. The rank test keeps a standardised slope's second
# moment under 1e30, so a variance moves by less than 1e-20, and any result by less than 1e-10.
_NEGLIGIBLE = 1e-50


class AverageOptions(DataOptions, ConstraintOptions, LongRunOptions, total=False):
    pass


def model_average(
    data: Any,
    y: Any = None,
    *,
    g: float | None = None,
    model_prior: ModelPrior = "uniform",
    top: int = 10,
    criterion: Criterion | None = None,
    **options: Unpack[AverageOptions],
) -> Average:
    """Bayesian model averaging over every allowed subset, exactly, under Zellner's g-prior.

    A model with m slopes weighs (1 + g)^((n-1-m)/2) · (1 + g(1 - R²))^(-(n-1)/2), times its prior.

    Options:
        g: n by default.
        model_prior: "uniform"; `("bernoulli", p)` or just p, each term's prior probability; or
            `("beta-binomial", a, b)`, where "beta-binomial" alone makes all sizes equally likely.
        top: how many of the most probable models to keep.
        criterion: in place of the g-prior, weigh least-squares fits by exp(-criterion/2):
            "sbc", "aic", "aicc" (on the scale of AIC), "ebic", or a penalty for each parameter.

    The data, constraints and other options are those of `best_subsets`. A `time_limit` that passes
    raises TimeoutError.
    """
    refuse_unknown(options, AverageOptions)
    top, prior = whole_number("top", top, 1), read_prior(model_prior)
    criterion, runner = read_evidence(g, criterion), Runner(options)
    problem = Problem(as_design(data, y, options), options, None)
    if criterion is not None:  # unlike a g-prior, it has no bound as a fit becomes perfect
        problem.settle_defaults(criterion, options.get("max_size"))
    weights = posterior(problem, g, criterion, prior)
    by_size = bool(weights.log_prior.any())  # the search's criterion knows only of slopes
    search = plan_search(problem, weights.objective, criterion or "a g-prior", top, by_size, "auto")
    refuse_endless(search.counter.total(), "pass fewer predictors, or give a max_size")
    with runner:
        runner.finish(search, search.root, is_prelude=True)
        found, _ = found_by(search, runner.left)
        logs = _log_weights(weights, found)
        order = np.argsort(-logs, kind="stable") if by_size else np.arange(len(logs))
        order = order[~np.isnan(logs[order])][:top]  # NaN is a size that may not win
        leaders = Entries(found.rows[order], found.masks[order])
        job = _AveragingJob(problem, weights, leaders, str(prior))
        runner.finish(job, job.root)
    total, estimates = job.results()
    probabilities = np.exp(logs[order] - logs[order[0]]) / total
    return Average(problem, leaders, probabilities, estimates, weights.description)


def _log_weights(weights: Posterior, models: Entries) -> Floats:
    objective, sizes = weights.objective, bits.sizes(models.masks)
    sse, slopes = models.rows[:, SSE] + objective.offset, models.rows[:, SLOPES].astype(int)
    loss = np.log(sse / sse[0]) + objective.penalty[slopes]
    return weights.log_prior[sizes] - weights.power * loss  # type: ignore[no-any-return]


class _AveragingJob(TreeJob):
    """Weights are relative to that of the best model, so that none overflows."""

    def __init__(self, problem: Problem, weights: Posterior, leaders: Entries, prior: str) -> None:
        super().__init__(problem, weights.objective, 1, 1, prune=True)
        self._weights, self._prior = weights, prior
        usable = list(members(problem.constraints.taken | problem.constraints.free))
        self._columns: Ints = np.array(problem.columns_of(usable), np.int64)
        self._weighing = self._relative_to(list(members(bits.as_integer(leaders.masks[0]))))
        self.new_worker = partial(WeightSummer, self._weighing)
        self._close_negligible()

    def _relative_to(self, best: list[int]) -> Weighing:
        objective, power, log_prior, _, noise, _ = self._weights
        fit = self.problem.design.least_squares(self.problem.columns_of(best))
        centre = np.zeros(len(self.problem.design.columns))
        centre[fit.columns] = fit.qr.solution[0, : len(fit.columns)]
        unit = fit.relative_sse + objective.offset
        slopes = np.minimum(np.add.outer(*map(np.arange, self.limit.shape)), self.problem.rank)
        penalty = objective.penalty[slopes] - objective.penalty[len(fit.columns)]
        logs = (log_prior[:, None] - log_prior[len(best)] - power * penalty) / math.log(2)
        self.limit[np.isnan(logs)] = CLOSED
        is_open = self.limit != CLOSED
        noise = np.where(is_open & np.isfinite(noise[slopes]), unit * noise[slopes], 0.0)
        tables = np.array([np.where(is_open, logs, -np.inf), noise])
        return Weighing(tables, objective.offset, unit, power, centre[self._columns])

    def _close_negligible(self) -> None:
        """Set the limits to the SSEs past which all the models together could not matter."""
        tables, offset, unit, power, _ = self._weighing
        least = math.log2(_NEGLIGIBLE / self.counter.total())
        ratio = np.exp2(np.minimum((tables[LOG_PRIOR] - least) / power, 1000))
        with np.errstate(over="ignore"):
            np.minimum(self.limit, unit * ratio * (1 + 1e-9) - offset, out=self.limit)

    def identity(self) -> Identity:
        options, data = super().identity()
        objective = self.objective
        options |= {"method": "model_average", "model_prior": self._prior}
        evidence = [*np.nan_to_num(objective.penalty, nan=-1.0), math.log(objective.offset)]
        return Identity(options, np.concatenate([data, evidence, self._weights.log_prior]))

    def results(self) -> tuple[float, Estimates]:
        """The total weight, and what is averaged."""
        findings, design = self.findings(), self.problem.design
        tallies, parts = findings["tallies"].sum(axis=-1), findings["moments"]
        total = math.fsum(tallies[-1])
        sums, centre = parts[:-1].sum(axis=-1), findings["centre"]
        absent = (parts[-1, WEIGHT] - parts[:-1, WEIGHT]).sum(axis=-1)  # there, a slope is 0
        first = (sums[:, FIRST] - absent * centre) / total
        second = (sums[:, SECOND] + absent * centre**2) / total
        spread = np.sqrt(np.maximum(second - first**2, 0.0))
        if np.isinf(self._weights.noise[0]):
            spread[sums[:, WEIGHT] > 0] = np.inf
        with np.errstate(invalid="ignore"):
            sd, _ = design.reduced.in_units(self._columns, self._weights.shrinkage * spread)
        fitted = design.reduced.in_units(self._columns, self._weights.shrinkage * (centre + first))
        inclusion = np.minimum([math.fsum(row) / total for row in tallies[:-1]], 1.0)
        return total, Estimates(inclusion, tallies[-1] / total, *fitted, sd)
