"""The primitives that other people's compiled code may call."""

import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import Oracle
from problems import gaussian, random_problem

from fastsel import kernels


@pytest.mark.parametrize("seed", range(40))
def test_searches_from_a_factor_find_what_brute_force_finds(seed):
    X, y, *_ = random_problem(seed)
    X, intercept = np.ascontiguousarray(X), seed % 4 > 0
    oracle, work = Oracle(X, y, intercept=intercept), kernels.workspace(X.shape[1])
    kernels.best_subsets(work, kernels.factorise(X[::-1].copy(), y, True))  # leaves nothing behind
    R = kernels.factorise(X, y, intercept)
    assert_allclose(kernels.all_sse(work, R), oracle.all_sse(), 1e-6)
    sse, support = kernels.best_subsets(work, R)
    fits = oracle.best_subsets("r2", 1)
    assert [tuple(np.flatnonzero(row)) for row in support[: len(fits)]] == [f.terms for f in fits]
    assert_allclose(sse, [*(fit.sse for fit in fits), *[np.nan] * (len(sse) - len(fits))], 1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_adds_and_drops_keep_the_least_squares_fit(seed):
    X, y, *_ = random_problem(seed)
    X, k = np.ascontiguousarray(X), X.shape[1]
    oracle, R, order, size, model = (
        Oracle(X, y),
        kernels.factorise(X, y, True),
        np.arange(k),
        0,
        set(),
    )
    for column in np.random.default_rng(seed).integers(k, size=60):
        size = (kernels.drop if column in model else kernels.add)(R, order, size, column)
        if oracle.model(sorted(model ^ {column})):
            model ^= {column}
        assert set(order[:size]) == model
        fit = oracle.model(sorted(model))
        assert_allclose(kernels.sse(R, size), fit.sse, 1e-7, 1e-20)
        fitted = (X - X.mean(axis=0)) @ kernels.coefficients(R, order, size) + y.mean()
        assert_allclose(fitted, fit.fitted, atol=1e-8)


def test_a_difference_of_large_columns_is_dependent():
    start, duration = np.random.default_rng(0).uniform(0, 100, (2, 50))
    X = np.column_stack([1e9 + start, 1e9 + start + duration, duration])
    sse, _ = kernels.best_subsets(kernels.workspace(3), kernels.factorise(X, np.sin(start), True))
    assert np.isnan(sse).tolist() == [False, False, False, True]


def test_a_sweep_fits_and_a_second_undoes_it():
    X, y = gaussian(0, 30, 4)
    data = np.column_stack([X, y])
    matrix = data.T @ data
    for pivot in (2, 1, 0, 1):
        kernels.sweep(matrix, pivot)
    slopes, sse, *_ = np.linalg.lstsq(X[:, [0, 2]], y)
    assert_allclose(matrix[[0, 2, 4], 4], [*slopes, *sse])


def test_wrong_shapes_raise_and_never_corrupt_memory():
    X, y = gaussian(0, 30, 4)
    R, order = kernels.factorise(X, y, True), np.arange(4)
    for call, words in [
        (lambda: kernels.factorise(X, y[1:], True), "same number of rows"),
        (lambda: kernels.factorise(X, y * np.nan, True), "finite"),
        (lambda: kernels.best_subsets(kernels.workspace(3), R), "one more column"),
        (lambda: kernels.all_sse(kernels.workspace(4), R * np.nan), "finite"),
        (lambda: kernels.all_sse(kernels.workspace(40), R), "34 columns"),
        (lambda: kernels.add(R, order, 0, 4), "no such column"),
        (lambda: kernels.drop(R, order, 5, 0), "one more column"),
        (lambda: kernels.sweep(R, 5), "a pivot within it"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()


def test_what_would_give_a_wrong_number_raises():
    X, y = gaussian(0, 20, 3)
    X = np.ascontiguousarray(X)
    with pytest.raises(ValueError, match="squares must fit"):
        kernels.factorise(1e-170 * X, y, True)
    with pytest.raises(ValueError, match="float64"):
        kernels.sweep(np.array([[4, 2], [2, 3]]), 0)
    X[:, 1] = X[:, 0]
    with pytest.raises(ValueError, match="dependent"):
        kernels.sse(kernels.factorise(X, y, True), 3)


CALLER = """
import numba, numpy as np
from fastsel import kernels

@numba.njit(cache=True, nogil=True)
def fit(X, y):
    R, order = kernels.factorise(X, y, True), np.arange(1)
    return kernels.sse(R, kernels.add(R, order, 0, 0))

print(fit(np.array([[0.0], [1], [2]]), np.array([0.0, 1, 3])), len(fit.stats.cache_hits))
"""


def test_a_callers_own_function_can_be_cached(python, tmp_path):
    (script := tmp_path / "caller.py").write_text(CALLER)
    for hits in (0, 1):
        printed = subprocess.check_output([python[0], script]).split()
        assert list(map(float, printed)) == [pytest.approx(1 / 6), hits]
