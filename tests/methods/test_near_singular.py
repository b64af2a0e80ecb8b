"""Columns that barely pass the rank test have huge slopes, which must not excuse a residual."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastsel as fs


def smooth_columns(seed):
    rng = np.random.default_rng(seed)
    k, n = rng.integers(18, 70), rng.integers(15, 60)
    x = rng.uniform(0, 1, (n, 1))
    bumps = np.exp(-(((x - np.linspace(0, 1, k)) / 0.3) ** 2))
    return x ** np.arange(1, k + 1) if seed % 2 else bumps, np.sin(9 * x[:, 0]) + rng.normal(
        size=n
    ) / 50


@pytest.mark.parametrize(
    "select",
    [
        partial(fs.best_subsets, max_nodes=3000),
        partial(fs.forward, slentry=1),
        fs.backward,
        fs.maxr,
        fs.lars,
    ],
)
def test_a_fit_is_called_perfect_only_if_it_is(select):
    checked = 0
    for seed in range(100):
        X, y = smooth_columns(seed)
        try:
            result = select(X, y)
        except fs.InputError:  # backward has no full fit to start from
            continue
        checked += 1
        assert (result.sse[result.sizes < len(y) - 3] > 0).all()
    assert checked > 50


def singular_problem(seed):
    """Numerically singular in many directions, with subsets on both sides of the rank test."""
    rng = np.random.default_rng(seed)
    k, n = rng.integers(8, 15), rng.integers(8, 60)
    x, noise = rng.uniform(0, 1, (n, 1)), 10.0 ** -rng.integers(12, 16) * rng.normal(size=(n, k))
    X = [
        (x + 1) ** np.arange(1, k + 1),
        np.exp(-((x - np.linspace(0, 1, k)) ** 2)),
        x + noise,
        rng.normal(size=(n, k // 2)) @ rng.normal(size=(k // 2, k)) + noise,
    ][seed % 4]
    y = X[:, :3].sum(axis=1) if seed % 3 else np.sin(9 * x[:, 0])
    return X, y + rng.choice([1, 1e-2, 1e-7, 1e-12]) * rng.normal(size=n)


# The last two have a residual smaller than the shift of the cross-product.
@pytest.mark.parametrize("seeds", [range(200), range(200, 400), (1004, 2548)])
def test_the_methods_agree_at_the_edge_of_the_rank_test(seeds):
    for seed in seeds:
        X, y = singular_problem(seed)
        options = {"nbest": 3, "criterion": "r2", "max_size": 20, "max_nodes": 10**7}
        bound, every = (fs.best_subsets(X, y, method=m, **options) for m in ("bound", "enumerate"))
        assert bound.proved
        assert every.proved
        assert_allclose(bound.sse, every.sse, 1e-3, err_msg=str(seed))  # such a fit's own rounding
        assert np.isfinite(fs.shapley_r2(X[:, :9], y).values).all()


def test_a_difference_of_large_columns_is_still_a_perfect_fit():
    rng = np.random.default_rng(0)
    start, duration, other = rng.uniform(0, 1, (3, 200)) * [[1e7], [100], [1]]
    X = np.column_stack([1.7e9 + start, 1.7e9 + start + duration, other])
    best = fs.best_models(X, duration).best
    assert (best.indices, best.sse) == ((0, 1), 0)
