"""What each option of LARS and the lasso means."""

import numpy as np
import pytest
from checks import assert_same_fit, refused
from numpy.testing import assert_allclose
from optimality import Conditions
from problems import gaussian

import fastsel as fs

X, Y = gaussian(0, 60, 8)
SOLVERS = ["homotopy", "descent"]


@pytest.mark.parametrize("solver", [*SOLVERS, "qp"])
def test_a_bound_at_or_past_the_least_squares_norm_gives_least_squares(solver):
    full = fs.fit(X, Y)
    norm = np.abs(full.coef) @ X.std(axis=0)
    for t in (norm, 2 * norm, np.inf):
        model = fs.lasso(X, Y, t=t, solver=solver)
        assert_same_fit(model, full)
        assert (model.alpha, model.t) == pytest.approx((0, norm))
    assert fs.lasso(X, Y, t=0, solver=solver).size == 0


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_grid_is_exactly_the_one_asked_for(solver):
    path = fs.lasso_path(X, Y, alphas=[0.1, 7, 0.1, 0.3], solver=solver)
    assert path.alphas.tolist() == [7, 0.3, 0.1, 0.1]
    top = fs.lasso_path(X, Y).alphas[0]
    path = fs.lasso_path(X, Y, n_alphas=7, solver=solver)
    assert_allclose(path.alphas, np.geomspace(top, 1e-3 * top, 7))
    assert path.sizes[0] == 0 < path.sizes[1]
    wide = fs.lasso_path(X[:8], Y[:8], n_alphas=3, solver=solver).alphas
    assert_allclose(wide / wide[0], [1, 0.1, 0.01])
    assert len(fs.lasso_path(X, Y, alpha_min_ratio=0.5, solver=solver)) == 100


def test_frequencies_repeat_rows_and_weights_have_no_scale():
    counts = np.arange(60) % 4
    repeated = fs.lasso(X.repeat(counts, axis=0), Y.repeat(counts), alpha=0.2)
    assert_same_fit(fs.lasso(X, Y, alpha=0.2, frequencies=counts), repeated)
    assert_allclose(fs.lasso(X, Y, alpha=0.2, weights=1e6 * counts).coef, repeated.coef)


def test_included_terms_are_not_penalised_and_excluded_ones_not_used():
    path = fs.lasso_path(X, Y, include=["x1", "x5"], exclude=["x0", "x2"])
    assert_same_fit(path.models[0], fs.fit(X, Y, terms=[1, 5]))
    assert_same_fit(path.models[-1], fs.fit(X, Y, terms=[1, 3, 4, 5, 6, 7]))
    assert path.norms[0] == 0
    assert {step.term for step in path.steps} == {"x3", "x4", "x6", "x7"}


def test_the_adaptive_lasso_is_the_lasso_on_rescaled_columns():
    scales = np.abs(fs.fit(X, Y).coef)
    model = fs.lasso(X, Y, alpha=0.1, penalty_factors=1 / scales, standardize=False)
    assert_allclose(model.coef, scales * fs.lasso(X * scales, Y, alpha=0.1, standardize=False).coef)


@pytest.mark.parametrize("grid", [{}, {"n_alphas": 30}, {"n_alphas": 30, "solver": "descent"}])
def test_max_size_ends_the_path_before_a_larger_model(grid):
    whole, path = fs.lasso_path(X, Y, **grid), fs.lasso_path(X, Y, max_size=3, **grid)
    assert path.stop_reason == "max_size"
    assert_allclose(path.coefs, whole.coefs[: np.argmax(whole.sizes > 3)], atol=1e-9)


def test_a_model_that_max_size_cuts_short_says_so():
    model = fs.lasso(X, Y, alpha=1e-3, max_size=3)
    assert_same_fit(model, fs.lasso_path(X, Y, max_size=3).models[-1])
    assert "max_size stopped the path short of alpha = 0.001" in model.summary()
    assert "max_size stopped" in repr(model)
    assert not fs.lasso(X, Y, t=0.99 * model.t, max_size=3).notes


def test_refit_is_least_squares_on_each_support():
    X, y = fs.datasets.diabetes()
    path, shrunken = fs.lasso_path(X, y, refit=True), fs.lasso_path(X, y)
    assert (path.support == shrunken.support).all()
    for row, model in enumerate(path.models):
        expected = fs.fit(X, y, terms=model.terms)
        assert_same_fit(model, expected)
        assert_allclose([path.sse[row], *path.coefs[row]], [expected.sse, *expected.coef])
        assert path.values("sbc")[row] == pytest.approx(expected.criteria["sbc"])
    assert_allclose(path.best.std_errors, fs.fit(X, y, terms=path.best.terms).std_errors)


def test_descent_stops_on_the_gap_that_it_reports():
    X, y = gaussian(1, 400, 150, 0.3, 100)
    truth = Conditions(X, y)
    loose, tight = (fs.lasso(X, y, alpha=0.02, solver="descent", tol=tol) for tol in (1e-2, 1e-10))
    assert tight.gap < 1e-10 < loose.gap < 1e-2
    assert loose.gap == pytest.approx(truth.gap(0.02, loose.coef), rel=1e-6)


@pytest.mark.parametrize(("shared_part", "solver"), [(0, "descent"), (2, "homotopy")])
def test_auto_takes_descent_only_where_it_is_quick(shared_part, solver):
    X, y = gaussian(0, 3000, 400, 0, 300)
    design = fs.Design(X + shared_part * X[:, :1], y)
    model = fs.lasso(design, alpha=0.01)
    assert model.solver == solver
    assert_allclose(model.coef, fs.lasso(design, alpha=0.01, solver="homotopy").coef, atol=1e-11)
    few, exact = (fs.lasso_path(design, alphas=[0.5, 0.01], solver=s) for s in ("auto", "homotopy"))
    assert_allclose(few.coefs, exact.coefs, atol=1e-11)
    assert fs.lasso_path(design, n_alphas=100).solver == "homotopy"


@pytest.mark.parametrize(
    ("function", "options", "words"),
    [
        (fs.lasso, {}, "exactly one of alpha and t"),
        (fs.lasso, {"alpha": 1, "t": 1}, "exactly one of alpha and t"),
        (fs.lasso, {"alpha": -1}, "alpha must be a number of at least 0"),
        (fs.lasso, {"t": np.nan}, "t must be a number of at least 0"),
        (fs.lasso, {"alpha": 1, "solver": "qp"}, "give t in place of alpha"),
        (fs.lasso, {"alpha": 1, "solver": "cd"}, "solver must be one of"),
        (fs.lasso, {"t": 1, "solver": "qp", "max_size": 2}, "max_size follows the path"),
        (fs.lasso_path, {"solver": "qp"}, "'qp' is for one bound"),
        (fs.lasso_path, {"alphas": []}, "at least one number"),
        (fs.lasso_path, {"alphas": np.array([1, np.nan])}, "each of alphas must be"),
        (fs.lasso_path, {"alphas": [1, "2"]}, "each of alphas must be"),
        (fs.lasso_path, {"alphas": [1], "n_alphas": 5}, "alphas is the whole grid"),
        (fs.lasso_path, {"alphas": [0.01], "max_size": 1}, "the path has more terms"),
        (fs.lasso_path, {"n_alphas": 10**9}, "n_alphas must be at most"),
        (fs.lasso_path, {"alpha_min_ratio": 1}, "must be below 1"),
        (fs.lasso_path, {"tol": 0}, "tol must be a positive number"),
        (fs.lars, {"standardize": "no"}, "standardize must be one of"),
        (fs.lars, {"penalty_factors": [1, 2]}, "has 2 values, but there are 8 terms"),
        (fs.lars, {"penalty_factors": {"x1": -1}}, "numbers of at least 0, not -1"),
        (fs.lars, {"penalty_factors": {"x9": 1}}, "there is no term 'x9'"),
        (fs.lars, {"penalty_factors": [1e-200, 1e200] * 4}, "differ too much for float64"),
    ],
)
def test_bad_options_are_refused(function, options, words):
    with refused(words):
        function(X, Y, **options)
