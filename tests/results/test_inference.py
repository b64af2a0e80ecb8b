import pickle

import numpy as np
import pytest
from checks import refused
from numpy.testing import assert_allclose
from problems import gaussian
from scipy import stats

import fastsel as fs


def solve(A, y, weights):
    return np.linalg.solve(A.T @ (A * weights[:, None]), A.T @ (y * weights))


@pytest.fixture(params=["plain", "no intercept", "weights", "frequencies", "both", "fractions"])
def case(request):
    """A model, and its matrix, response, precision weights and frequencies."""
    X, y = gaussian(0, 25, 5)
    X, rng, options = X * [1, 10, 0.1, 1, 1] + 2, np.random.default_rng(1), {}
    if request.param in ("weights", "both"):
        options["weights"] = rng.uniform(0.2, 3, 25)
    if request.param in ("frequencies", "both", "fractions"):
        options["frequencies"] = rng.integers(1, 4, 25) / (2 if request.param == "fractions" else 1)
    intercept = request.param != "no intercept"
    model = fs.fit(X, y, terms=[0, 1, 2, 4], intercept=intercept, **options)
    A = np.column_stack([np.ones((25, int(intercept))), X[:, [0, 1, 2, 4]]])
    return model, A, y, *(options.get(name, np.ones(25)) for name in ("weights", "frequencies"))


def test_estimates_and_tests_are_those_of_the_normal_equations(case):
    model, A, y, precision, counts = case
    weights, df = precision * counts, counts.sum() - A.shape[1]
    params = solve(A, y, weights)
    mse = weights @ (y - A @ params) ** 2 / df
    errors = np.sqrt(mse * np.linalg.inv(A.T @ (A * weights[:, None])).diagonal())
    assert_allclose(model.params, params, rtol=1e-9)
    assert_allclose(model.std_errors, errors, rtol=1e-9)
    assert_allclose(model.p_values, 2 * stats.t.sf(np.abs(params / errors), df), rtol=1e-8)


def test_press_leaves_out_one_observation_at_a_time(case):
    model, A, y, precision, counts = case
    press = 0
    for row, left_out in enumerate(np.diag(np.minimum(counts, 1))):
        params = solve(A, y, precision * (counts - left_out))
        press += precision[row] * counts[row] * (y[row] - A[row] @ params) ** 2
    assert model.press == pytest.approx(press, rel=1e-9)


def test_press_is_undefined_if_a_row_cannot_be_predicted_from_the_others(frame):
    assert np.isnan(fs.fit(frame.assign(g=["alone", *frame.g[1:]]), "y").press)


def test_a_small_result_outlives_changes_to_its_data():
    X, y = gaussian(0, 25, 3)
    weights = np.linspace(1, 2, 25)
    expected, model = fs.fit(X, y, weights=weights).press, fs.fit(X, y, weights=weights)
    X[:], y[:], weights[:] = 0, 0, 1
    assert model.press == expected


def test_press_on_many_rows_is_right_or_says_why_it_cannot_be_had():
    X, y = gaussian(0, 70_000, 4)
    design = fs.Design(X, y)
    Q = np.linalg.qr(np.column_stack([np.ones(len(y)), X]))[0]
    expected = np.sum(((y - Q @ (Q.T @ y)) / (1 - (Q**2).sum(axis=1))) ** 2)
    assert fs.fit(design).press == pytest.approx(expected, rel=1e-10)

    pickled = pickle.dumps(fs.fit(design))
    assert len(pickled) < 20_000
    assert "not available: PRESS needs the rows" in pickle.loads(pickled).summary()
    y *= 2
    with refused("changed since the fit"):
        _ = fs.fit(design).press


def test_summary_shows_the_textbook_analysis(hald):
    lines = [
        " ".join(line.split()) for line in fs.fit(hald, "y", terms=[0, 1]).summary().split("\n")
    ]
    assert {
        "Model for y: x1, x2",
        "Intercept 52.577349 2.286174 23.00 <.0001",
        "x1 1.468306 0.121301 12.10 <.0001",
        "Model 2 2657.85859 1328.92930 229.50 <.0001",
        "Error 10 57.90448 5.79045",
        "Corrected total 12 2715.76308",
        "PRESS 93.882546",
    } <= set(lines)
    assert "p-values ignore the selection" in lines[-1]


@pytest.mark.parametrize("rows", [3, 13])
def test_a_perfect_fit_has_no_tests(hald, rows):
    model = fs.fit(hald[:rows].assign(y=hald.x1 + 1), "y", terms=["x1", "x2"])
    assert model.p_values.isna().all()
    assert "nan" not in model.summary()
