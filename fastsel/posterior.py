"""The weight of a model in an average: its prior, times its evidence."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastsel.criteria import Criterion, check_criterion
from fastsel.errors import InputError, listing, positive_number
from fastsel.kernels.jit import Floats
from fastsel.kernels.loss import Objective
from fastsel.problem import Problem

ModelPrior = str | float | tuple[Any, ...]

_WEIGHABLE = ("sbc", "aic", "aicc", "aicc_glmselect", "ebic")
_PERFECT = 1e-60  # in place of an SSE of 0, whose weight would be infinite; far below any other


class Prior(NamedTuple):
    name: str
    parameters: tuple[float, ...]

    def log_probabilities(self, terms: int, sizes: int) -> Floats:
        """Of one model that has 0, 1, ... of so many terms, but for a constant."""
        if self.name == "beta-binomial":
            a, b = self.parameters
            fewer = np.arange(sizes - 1)  # by ratios: log-gammas of a large a or b would cancel
            return np.append(0.0, np.cumsum(np.log(a + fewer) - np.log(b + (terms - 1 - fewer))))
        [chance] = self.parameters or [0.5]
        return np.arange(sizes, dtype=np.float64) * (math.log(chance) - math.log1p(-chance))

    def __str__(self) -> str:
        values = ", ".join(f"{value:g}" for value in self.parameters)
        return f"{self.name}({values})" if values else self.name


def read_prior(given: ModelPrior) -> Prior:
    name, *values = given if isinstance(given, tuple | list) and given else [given]
    if isinstance(name, Real):
        name, values = "bernoulli", [name, *values]
    name = str(name).lower().replace("_", "-")
    values = values or ([1, 1] if name == "beta-binomial" else [])
    if (name, len(values)) not in (("uniform", 0), ("bernoulli", 1), ("beta-binomial", 2)):
        raise InputError(
            "model_prior must be 'uniform', 'beta-binomial', ('beta-binomial', a, b), or"
            f" ('bernoulli', p) with p each term's prior probability; not {given!r}"
        )
    numbers = tuple(positive_number(f"a parameter of the {name} model_prior", v) for v in values)
    if name == "bernoulli" and numbers[0] >= 1:
        raise InputError(f"a Bernoulli model_prior needs a probability below 1, not {numbers[0]:g}")
    return Prior(name, numbers)


def read_evidence(g: float | None, criterion: Criterion | None) -> Criterion | None:
    if criterion is None:
        if g is not None:
            positive_number("g", g)
        return None
    if g is not None:
        raise InputError("give g for Zellner's prior, or criterion for weights from it; not both")
    checked = check_criterion(criterion)
    if isinstance(checked, str) and checked not in _WEIGHABLE:
        raise InputError(
            f"criterion must be on the scale of a likelihood: {listing(_WEIGHABLE)}, or a"
            f" number; not {checked!r}"
        )
    return checked


class Posterior(NamedTuple):
    """With r = SSE/SST, a model weighs exp(log_prior[size] - power·loss).

    The loss is ln(r + offset) + penalty[slopes]. Given the model, the slopes have the mean
    shrinkage·b and the covariance shrinkage²·(r + offset)·SST·noise[slopes]·(X'X)⁻¹.
    """

    objective: Objective
    power: float
    log_prior: Floats
    shrinkage: float
    noise: Floats  # infinite if there are too few rows for a variance
    description: str


def posterior(
    problem: Problem, g: float | None, criterion: Criterion | None, prior: Prior
) -> Posterior:
    allowed, n = problem.constraints, float(problem.design.n)
    forced = allowed.taken.bit_count()
    log_prior = np.zeros(allowed.max_size + 1)
    log_prior[forced:] = prior.log_probabilities(allowed.free.bit_count(), len(log_prior) - forced)
    slopes, df = np.arange(problem.rank + 1), n - problem.design.intercept
    if df <= 0:
        raise InputError(f"n = {problem.design.n} is too few rows to weigh any model")
    if criterion is not None:
        objective = problem.objective(criterion)._replace(offset=_PERFECT)
        noise = 1 / np.where(df > slopes, df - slopes, np.nan)
        name = criterion.upper() if isinstance(criterion, str) else f"IC({criterion:g})"
        return Posterior(objective, n / 2, log_prior, 1.0, noise, f"{name} weights, {prior} prior")
    g = n if g is None else float(g)
    penalty = np.where(slopes <= df, slopes * math.log1p(g) / df, np.nan)
    objective = problem.objective("r2")._replace(penalty=penalty, offset=1 / g)
    noise = np.full(len(slopes), 1 / (df - 2) if df > 2 else math.inf)
    return Posterior(objective, df / 2, log_prior, g / (1 + g), noise, f"g = {g:g}, {prior} prior")
