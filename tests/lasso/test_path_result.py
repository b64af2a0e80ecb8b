"""The Path and its models."""

import pickle

import numpy as np
import pytest
from checks import assert_same_fit, refused
from numpy.testing import assert_allclose
from optimality import Conditions
from problems import gaussian

import fastsel as fs

X, Y = fs.datasets.diabetes()


@pytest.mark.parametrize("options", [{}, {"n_alphas": 4}, {"solver": "descent"}, {"max_size": 2}])
def test_at_is_exact_wherever_the_path_was_solved(options):
    path, truth = fs.lasso_path(X, Y, **options), Conditions(X, Y)
    for alpha in (100, 20, 0.08, 0.001):
        model = path.at(alpha=alpha)
        assert model.alpha == alpha
        assert truth.violation(alpha, model.coef) < 1e-10
        assert model.sse == pytest.approx(truth.sse(model.coef), rel=1e-10)
        assert_allclose(path.at(t=model.t).coef, model.coef, atol=1e-7)


def test_t_bends_where_a_slope_of_lars_changes_sign():
    path, truth = fs.lars(X, Y), Conditions(X, Y)
    assert path.coefs[-2, 6] < 0 < path.coefs[-1, 6]
    for t in np.linspace(*path.norms[-2:], 9):
        model = path.at(t=t)
        assert truth.norm(model.coef) == pytest.approx(t, rel=1e-12)
        assert truth.violation(model.alpha, model.coef, signs=False) < 1e-12


def test_a_step_has_the_knot_at_which_its_slope_leaves_or_reaches_zero():
    path = fs.lasso_path(X, Y)
    for step in path.steps:
        slopes = path.coefs[:, path.columns.index(step.column)]
        other = step.point + (1 if step.action == "enter" else -1)
        assert slopes[step.point] == 0 != slopes[other]
        assert step.alpha == path.alphas[step.point]


@pytest.mark.parametrize("criterion", ["aic", "aicc", "cp", "sbc", "sawa_bic", "ebic"])
def test_any_criterion_picks_a_point(criterion):
    path = fs.lasso_path(X, Y, criterion=criterion)
    values = [model.criteria[criterion] for model in path.models]
    assert_allclose(path.values(criterion), values)
    assert path.best is path.models[np.argmin(values)]


def test_criteria_count_the_nonzero_slopes_and_use_the_shrunken_fit():
    model = fs.lasso(X, Y, alpha=5)
    sse, p = np.square(Y - model.predict(X)).sum(), np.count_nonzero(model.coef) + 1
    assert model.criteria["aic"] == pytest.approx(442 * np.log(sse / 442) + 2 * p)


def test_a_wide_path_runs_on_but_its_best_is_held_small():
    X, y = gaussian(0, 30, 200, 0, 2)
    path = fs.lasso_path(X, y, criterion="aic")
    assert (path.sizes[-1], path.sse[-1]) == (29, 0)
    assert path.best.size <= 8 < fs.lasso_path(X, y, criterion="aic", max_size=29).best.size
    assert fs.lasso_path(X, y).criterion == "ebic"
    assert "sizes stop at 8" in str(path)


def test_the_arrays_and_the_frame_agree_with_the_models():
    path = fs.lasso_path(X, Y)
    assert_allclose(path.predict(X).T, [model.predict(X) for model in path.models])
    assert_allclose(442 * path.errors(X, Y), path.sse)
    frame = path.to_frame(coef=True)
    assert (frame["entered"][0], frame["removed"][10]) == (("bmi",), ("hdl",))
    row = path.models[5].to_frame(coef=True).select_dtypes("number")
    assert_allclose(row, frame.loc[[5], list(row)], atol=1e-12)
    assert path.at(size=9) is path.models[11]


def test_results_are_immutable_and_survive_pickling():
    path = pickle.loads(pickle.dumps(fs.lasso_path(X, Y)))
    model = pickle.loads(pickle.dumps(path.at(t=50)))
    assert_same_fit(model, fs.lasso(X, Y, t=50))
    with pytest.raises(ValueError, match="read-only"):
        path.alphas[0] = 1
    with pytest.raises(AttributeError, match="immutable"):
        model.alpha = 1


def test_the_printed_path():
    lines = str(fs.lasso_path(X, Y, criterion="cp")).splitlines()
    assert lines[0] == "Lasso for y: n = 442, 10 terms, 13 knots"
    assert lines[13].split()[:5] == ["10", "0.1038", "133.295", "hdl", "9"]
    assert "Selected (point 7, by Cp): sex, bmi, map, tc, hdl, ltg, glu" in lines
    assert "Largest duality gap" in str(fs.lasso_path(X, Y, solver="descent"))
    assert "not shown; to_frame()" in str(fs.lasso_path(X, Y, n_alphas=500))


def test_a_shrunken_fit_has_no_least_squares_tests():
    model = fs.lasso(X, Y, alpha=5)
    for name in ("std_errors", "p_values", "press"):
        with refused("give refit=True"):
            getattr(model, name)
    with refused("exactly one of size, alpha and t"):
        fs.lars(X, Y).at(alpha=1, t=1)
