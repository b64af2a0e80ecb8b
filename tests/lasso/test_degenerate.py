"""Small inputs on which other lasso solvers are wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import gaussian
from scipy.linalg import hadamard

import fastsel as fs

PLAIN = {"intercept": False, "standardize": False}
SOLVERS = ["homotopy", "descent"]


def test_cp_takes_its_variance_from_the_full_fit():
    W = hadamard(8)
    path = fs.lasso_path(W[:, 1:4], W[:, 1:5] @ [3, 2, 1, 0.5], standardize=False, criterion="cp")
    assert (path.best.size, path.best.criteria["cp"]) == (3, pytest.approx(4))
    assert path.values("cp")[0] == pytest.approx(path.sse[0] / 0.5 + 2 - 8)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("X", "y", "alpha", "expected"),
    [
        (np.eye(3), [2, 2, 1], 1 / 6, [1.5, 1.5, 0.5]),
        ([[1, 1], [1, 0]], [1, 0], 0.1, [0, 0.8]),
        ([[1, 1], [0, 1]], [1, 0], 0.1, [0.8, 0]),
    ],
)
def test_tied_correlations(X, y, alpha, expected, solver):
    assert_allclose(fs.lasso(X, y, alpha=alpha, solver=solver, **PLAIN).coef, expected, rtol=1e-9)
    assert_allclose(fs.lasso(X, y, t=sum(expected), solver="qp", **PLAIN).coef, expected)
    assert_allclose(fs.lasso_path(X, y, **PLAIN).at(alpha=alpha).coef, expected)


@pytest.mark.parametrize("scale", [1e-100, 1e-8, 1e-6, 1e8])
@pytest.mark.parametrize("method", [fs.lars, fs.lasso_path])
def test_scaling_y_only_scales_the_knots(method, scale):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((50, 5))
    y = X @ [3, 2, 1, 0, 0] + rng.standard_normal(50)
    path, scaled = method(X, y, **PLAIN), method(X, scale * y, **PLAIN)
    assert len(scaled) == 6
    assert_allclose(scaled.alphas, scale * path.alphas, rtol=1e-11)
    assert_allclose(scaled.coefs, scale * path.coefs, rtol=1e-10)


@pytest.mark.parametrize("value", [5.0, 0.0])
def test_a_constant_response_has_no_slopes(hald, value):
    table = hald.assign(y=value)
    models = [
        fs.lars(table, "y").best,
        fs.lasso(table, "y", t=1, solver="qp"),
        *(fs.lasso_path(table, "y", solver=solver).best for solver in SOLVERS),
        *(fs.lasso(table, "y", alpha=a, solver=solver) for solver in SOLVERS for a in (0, 1)),
    ]
    for model in models:
        assert (model.size, model.intercept, model.sse) == (0, value, 0)
        assert np.isnan(model.criteria["r2"])


@pytest.mark.parametrize("method", [fs.lars, fs.lasso_path])
def test_of_two_equal_columns_only_the_first_enters(hald, method):
    path, plain = method(hald.assign(x5=hald.x4), "y"), method(hald, "y")
    assert [step.term for step in path.steps] == [step.term for step in plain.steps]
    assert_allclose(path.sse, plain.sse)


def test_a_perfect_fit_ends_the_path():
    W = hadamard(8)
    path = fs.lasso_path(W[:, 1:5], 3 * W[:, 1] + W[:, 2])
    assert_allclose(path.alphas, [3, 1, 0])
    assert_allclose(path.sse, [80, 16, 0])
    assert path.best.terms == ("x0", "x1")


def test_float32_is_as_if_cast_first():
    X, y = (values.astype(np.float32) for values in gaussian(0, 20_000, 6))
    kept = X.copy()
    ours, cast = fs.lasso_path(X, y), fs.lasso_path(X.astype(float), y.astype(float))
    assert_allclose(ours.coefs, cast.coefs, rtol=1e-9)
    assert (kept == X).all()
