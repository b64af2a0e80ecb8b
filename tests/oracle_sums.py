"""Averages and Shapley values by brute force, from their definitions, on an `Oracle`."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
from scipy.special import betaln, softmax


def _log_prior(prior, size, count):
    if prior == "uniform":
        return 0.0
    if prior[0] == "bernoulli":
        return size * math.log(prior[1]) + (count - size) * math.log(1 - prior[1])
    return betaln(prior[1] + size, prior[2] + count - size)


def _slopes(oracle, fit):
    """The least-squares slopes, and the diagonal of (X'X)⁻¹, for every column."""
    columns = [column for term in fit.terms for column in oracle.terms[term]]
    data = np.column_stack([oracle.X[:, columns], oracle.y])
    if oracle.intercept:
        data = data - np.average(data, axis=0, weights=oracle.root**2)
    data = data * oracle.root[:, None]
    inverse = np.linalg.pinv(data[:, :-1], 1e-11)
    slopes, variances = np.zeros((2, oracle.X.shape[1]))
    slopes[columns], variances[columns] = inverse @ data[:, -1], (inverse**2).sum(axis=1)
    return slopes, variances


def average(oracle, g=None, criterion=None, prior="uniform", forced=0, free=None):
    """`forced` and `free` count the terms that every model has, and that the prior is over."""
    df, g = oracle.n - oracle.intercept, g or oracle.n
    shrinkage = 1.0 if criterion else g / (1 + g)
    fits, logs, means, variances = [], [], [], []
    for fit in oracle.models():
        m, r2 = fit.p - oracle.intercept, 1 - fit.sse / oracle.sst
        if criterion and oracle.may_win(criterion, fit):
            log, noise = -oracle.value(criterion, fit.sse, fit.p) / 2, fit.sse / (oracle.n - fit.p)
        elif not criterion and m <= df:
            log = (df - m) / 2 * math.log1p(g) - df / 2 * math.log1p(g * (1 - r2))
            noise = shrinkage * oracle.sst * (1 - shrinkage * r2) / (df - 2) if df > 2 else math.nan
        else:
            continue
        slopes, diagonal = _slopes(oracle, fit)
        fits.append(fit)
        logs.append(log + _log_prior(prior, len(fit.terms) - forced, free or len(oracle.terms)))
        means.append(shrinkage * slopes)
        variances.append(noise * diagonal)
    weights, count = softmax(logs), len(oracle.terms)
    coef = weights @ means
    return SimpleNamespace(
        probabilities=dict(zip([fit.terms for fit in fits], weights, strict=True)),
        inclusion=weights @ [[term in fit.terms for term in range(count)] for fit in fits],
        sizes=np.bincount([len(fit.terms) for fit in fits], weights),
        coef=coef,
        coef_sd=np.sqrt(weights @ (variances + np.square(means - coef))),
        fitted=weights @ [fit.fitted for fit in fits],
    )


def gains_by_size(oracle, free):
    """Terms × sizes: the mean gain in R² on joining the forced terms and so many of `free`."""
    subsets = [s for size in range(len(free) + 1) for s in itertools.combinations(free, size)]
    sse = {frozenset(s): oracle.least_squares([*oracle.include, *s]).sse for s in subsets}
    gains = np.zeros((len(oracle.terms), len(free)))
    for others, before in sse.items():
        for term in set(free) - others:
            gain = (before - sse[others | {term}]) / oracle.sst
            gains[term, len(others)] += gain / math.comb(len(free) - 1, len(others))
    return gains
