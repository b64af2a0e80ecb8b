"""Designs from cross-products and from covariances."""

import numpy as np
import pytest
from checks import assert_same_fit, chosen, refused
from numpy.testing import assert_allclose
from problems import gaussian

import fastsel as fs


def gram(X, y, **options):
    return fs.Design.from_gram(X.T @ X, X.T @ y, y @ y, len(y), **options)


def covariance(X, y):
    rows = np.c_[X, y]
    return fs.Design.from_covariance(np.cov(rows.T), len(y), rows.mean(axis=0))


def problem(kind, seed):
    X, y = gaussian(seed, 8 if kind == "wide" else 500, 10)
    if kind == "dependent":
        X[:, 3], X[:, 7] = X[:, 0] - 0.3 * X[:, 1], X[:, 5]
    elif kind == "perfect":
        y = X[:, 1] - 3 * X[:, 6]
    elif kind == "zero":
        X[:, 2] = 0.0
    return X * 10.0 ** np.arange(-5, 5), y


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["plain", "dependent", "perfect", "zero", "wide"])
@pytest.mark.parametrize("build", [gram, covariance])
def test_moments_select_as_the_rows_do(build, kind, seed):
    X, y = problem(kind, seed)
    design, expected = build(X, y), fs.Design(X, y, intercept=build is covariance)
    for select in (fs.best_subsets, fs.forward, fs.lasso_path):
        ours, theirs = select(design), select(expected)
        assert ours.best.size == theirs.best.size
        assert_allclose(ours.best.predict(X), theirs.best.predict(X), atol=1e-9)
        if select is not fs.lasso_path:
            assert chosen(ours) == chosen(theirs)
            assert_allclose(ours.sse, theirs.sse, rtol=1e-8)


def test_a_tables_labels_name_the_terms_and_match_the_means(hald):
    design = fs.Design.from_covariance(hald.cov(), 13, hald.mean()[::-1])
    model = fs.best_models(design, criterion="sbc").best
    assert (model.terms, design.response) == (("x1", "x2"), "y")
    assert_same_fit(model, fs.fit(hald, "y", terms=["x1", "x2"]))
    assert_allclose(model.predict(hald[["x2", "x1"]]), model.predict(hald.to_numpy()[:, :4]))
    X, y = gaussian(0, 20, 3)
    assert gram(X, y, names=["a", "b", "c"], groups={"g": ["a", "c"]}).df == {"g": 2, "b": 1}


def test_without_means_the_intercept_counts_but_is_unknown(hald):
    model, expected = fs.fit(fs.Design.from_covariance(hald.cov(), 13)), fs.fit(hald, "y")
    assert model.criteria == pytest.approx(expected.criteria)
    assert np.isnan(model.intercept)
    assert_allclose(model.std_errors, [np.nan, *expected.std_errors[1:]])
    assert "not available" in model.summary()
    with refused("only if it was given means"):
        fs.Design.merge([fs.Design.from_covariance(hald.cov(), 13)] * 2)


@pytest.mark.parametrize("kind", ["plain", "dependent"])
def test_moments_merge(kind):
    X, y = problem(kind, 0)
    design = fs.Design.merge([covariance(X[:200], y[:200]), covariance(X[200:], y[200:])])
    assert_allclose(fs.best_subsets(design).sse, fs.best_subsets(X, y).sse)


def test_the_rounding_of_a_constant_is_no_variance():
    X, y = gaussian(0, 500, 3)
    X[:, 1] = 0.1
    assert covariance(X, y).df["x1"] == 0


def test_single_precision_is_judged_by_its_own_rounding():
    X, y = problem("dependent", 0)
    rows = np.c_[X, y].astype(np.float32)
    design = fs.Design.from_covariance(np.cov(rows.T, dtype=np.float32), 500)
    assert_allclose(fs.best_subsets(design).sse, fs.best_subsets(X, y).sse, rtol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([[1, 0.5], [0.4, 1]], 9), "not symmetric at 'x0' and 'y'"),
        (([[1, 2], [2, 1]], 9), "'x0' and 'y' have a correlation beyond"),
        (([[0, 1], [1, 1]], 9), "correlation beyond"),
        (([[1, 0], [0, -1]], 9), "negative at 'y'"),
        (([[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]], 9), "negative variance"),
        (([[1, np.nan], [np.nan, 1]], 9), "missing or infinite"),
        ((np.ones((2, 3)), 9), "square matrix"),
        (("cov", 9), "array of numbers"),
        (([[1]], 9), "at least one predictor"),
        ((np.eye(4), 4), "too high for n = 4"),
        ((np.eye(2), 1), "more than 1"),
        ((np.eye(3), 9, [0, 0]), "means has 2 values"),
    ],
)
def test_what_is_no_covariance_matrix_is_refused(arguments, words):
    with refused(words):
        fs.Design.from_covariance(*arguments)


def test_what_are_no_cross_products_are_refused():
    X, y = gaussian(0, 50, 3)
    with refused("not the cross-products of any data"):
        fs.Design.from_gram(X.T @ X, X.T @ y, y @ y / 10, 50)
    with refused("Xty must have as many values"):
        fs.Design.from_gram(X.T @ X, y, y @ y, 50)
