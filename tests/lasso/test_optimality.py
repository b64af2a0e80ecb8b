"""Every solver against the optimality conditions, on awkward problems."""

import numpy as np
import pytest
from checks import reference
from optimality import KINDS, Conditions, awkward, bumps

import fastsel as fs

EXACT = 1e-10  # a correlation; the largest alpha is 0.1 to 1 on that scale


def check_knots(X, y, options):
    truth = Conditions(X, y, **options)
    sst = truth.sse(np.zeros(X.shape[1]))
    for method in (fs.lars, fs.lasso_path):
        path = method(X, y, **options)
        assert (np.diff(path.alphas) < 0).all()
        assert path.alphas[-1] == 0
        amplified = max(1.0, 1e-5 * largest_slope(truth, path))
        assert truth.along(path.alphas, path.coefs, method is fs.lasso_path) < EXACT * amplified
        assert path.sse == pytest.approx([truth.sse(coef) for coef in path.coefs], abs=1e-8 * sst)
        assert path.sse[-1] == pytest.approx(truth.least_sse(), abs=1e-8 * sst)
    return truth, path


def largest_slope(truth, path):
    """Rounding a slope of this many standard deviations to a float64 already moves the fit."""
    return (np.abs(path.coefs) @ truth.spread).max() / (np.sqrt(2 * truth.null) or 1.0)


def check_solvers(X, y, options):
    truth, path = check_knots(X, y, options)
    amplified = max(1.0, 1e-5 * largest_slope(truth, path))
    middle = path.alphas[len(path) // 2]
    alphas = [*path.alphas[0] * np.array([1.5, 1, 0.7, 0.2, 0.03, 1e-4, 0]), middle]
    exact = fs.lasso_path(X, y, alphas=alphas, solver="homotopy", **options)
    descent = fs.lasso_path(X, y, alphas=alphas, solver="descent", **options)
    assert max(exact.gaps.max(), descent.gaps.max()) < 2e-10 * amplified
    for alpha, coef, other in zip(exact.alphas, exact.coefs, descent.coefs, strict=True):
        assert truth.violation(alpha, coef) < EXACT * amplified
        assert truth.violation(alpha, other) < 2 * EXACT * amplified
        assert truth.distance(coef, other) < 2e-5
    cold = fs.lasso(X, y, alpha=0.7 * middle, solver="descent", **options)
    assert truth.violation(cold.alpha, cold.coef) < 2 * EXACT * amplified

    for t in (*path.norms[-1] * np.array([1e-9, 0.3, 0.9, 2]), np.inf, path.norms[len(path) // 2]):
        expected = path.at(t=t)
        for solver in ("homotopy", "qp", "descent"):
            model = fs.lasso(X, y, t=t, solver=solver, **options)
            assert truth.violation(model.alpha, model.coef) < EXACT * amplified
            assert truth.distance(model.coef, expected.coef) < 1e-7
            assert truth.norm(model.coef) <= t * (1 + 1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_knots_are_optimal_and_end_at_least_squares(kind):
    for seed in range(25):
        check_knots(*awkward(kind, seed))


@pytest.mark.parametrize("kind", KINDS)
def test_the_three_solvers_agree(kind):
    for seed in range(100, 108):
        check_solvers(*awkward(kind, seed))


@pytest.mark.parametrize("kind", KINDS)
def test_screening_misses_no_column(kind):
    check_solvers(*awkward(kind, 200, size=10))


def excess(X, y, method, standardize):
    path, truth = method(X, y, standardize=standardize), Conditions(X, y, standardize=standardize)
    return truth.along(path.alphas, path.coefs, method is fs.lasso_path, Conditions.excess)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "near"])
@pytest.mark.parametrize("standardize", [True, False])
def test_the_conditions_hold_to_a_billionth_of_the_largest_alpha(kind, standardize):
    for seed in range(300, 315):
        X, y, _ = awkward(kind, seed)
        if fs.lars(X, y).alphas[0] > 0:
            assert excess(X, y, fs.lasso_path, standardize) < 1e-9
            assert excess(X, y, fs.lars, standardize) < 1e-9


@pytest.mark.parametrize(
    "name", ["duplicate", "near_collinear", "ties", "wide", "y_huge", "y_tiny"]
)
@pytest.mark.parametrize("standardize", [True, False])
def test_the_hard_cases(shared, name, standardize):
    table, response, exact = reference(shared, f"lasso_{name}", "hard-cases")
    X, y = table.drop(columns=response).to_numpy(float), table[response].to_numpy(float)
    check_solvers(X, y, {"standardize": standardize})
    for method in (fs.lars, fs.lasso_path):
        assert excess(X, y, method, standardize) < 1e-9
        last = method(X, y, standardize=standardize).sse[-1]
        assert last == pytest.approx(exact["best"][-1]["sse"], rel=1e-6, abs=0)


@pytest.mark.parametrize("seed", [4, 7, 43, 52, 101, 284, 463, 508, 548, 758, 759, 760])
def test_no_solver_cycles_or_drifts_on_smooth_singular_columns(seed):
    X, y = bumps(seed)
    truth, spread = Conditions(X, y), y.std()
    models = [
        *fs.lasso_path(X, y).models,
        *fs.lasso_path(X, y, alpha_min_ratio=1e-10, solver="descent").models,
        *fs.lasso_path(X, y, alphas=[1e-7, 0], solver="descent").models,
        *(fs.lasso(X, y, t=t, solver="qp") for t in (1e2, 1e6, 1e11)),
    ]
    for model in models:
        assert truth.violation(model.alpha, model.coef) < EXACT * max(1, 1e-5 * model.t / spread)


def test_many_exact_ties_at_once():
    """Every column ties at the first knot, and only some of them may enter."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 150)), rng.normal(size=60)
    X += np.outer(y, (1 - y @ X) / (y @ y))
    options = {"intercept": False, "standardize": False}
    _, path = check_knots(X, y, options)
    assert 1 < sum(step.point == 0 for step in path.steps) <= 60
