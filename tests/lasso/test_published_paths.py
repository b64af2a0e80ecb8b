"""The paths of Efron, Hastie, Johnstone and Tibshirani (2004), the prostate lasso, and peers."""

import numpy as np
import pytest
from checks import reference
from numpy.testing import assert_allclose
from problems import gaussian
from sklearn.linear_model import Lasso

import fastsel as fs

ROOT_N = 442**0.5  # their columns have unit norm, and ours unit standard deviation
ORDER = [3, 9, 4, 7, 2, 10, 5, 8, 6, 1]


def moves(path):
    """Columns from 1, and negative for a drop."""
    signs = {"enter": 1, "remove": -1}
    return [signs[step.action] * (1 + path.columns.index(step.column)) for step in path.steps]


def assert_same_path(path, expected):
    assert moves(path) == expected["moves"]
    assert_allclose(path.alphas * ROOT_N, expected["lambda_"], rtol=1e-7)
    assert_allclose(path.norms * ROOT_N, expected["t"], rtol=1e-7)
    assert_allclose(path.sse, expected["sse"], rtol=1e-10)


def test_the_order_of_entry_and_the_drop_and_return_of_variable_7():
    X, y = fs.datasets.diabetes()
    assert moves(fs.lars(X, y)) == ORDER
    assert moves(fs.lasso_path(X, y)) == [*ORDER, -7, 7]


@pytest.mark.parametrize("solver", ["auto", "homotopy", "descent", "qp"])
def test_the_model_at_t_1000(shared, solver):
    table, response, values = reference(shared, "diabetes")
    model = fs.lasso(table, response, t=1000 / ROOT_N, solver=solver)
    assert [index + 1 for index in model.indices] == values["active_at_t1000"]["value"]
    norms = table.drop(columns=response).std(ddof=0) * ROOT_N
    assert_allclose(model.coef * norms, list(values["coef_at_t1000"]["value"].values()), rtol=1e-10)


def test_the_printed_path_of_ten_columns(shared):
    table, response, values = reference(shared, "diabetes_quadratic")
    path = fs.lasso_path(table, response, predictors=range(10), criterion="cp")
    # R's lars still counts variable 7 at the knot where its slope reaches zero.
    leaving = np.arange(13) == 10
    ours = {
        "x10_t_max": path.norms[-1] * ROOT_N,
        "x10_lasso_df": leaving + [model.p for model in path.models],
        "x10_lasso_sse": path.sse,
        "x10_lasso_cp": 2 * leaving + path.values("cp"),
    }
    for key, value in ours.items():
        assert (np.abs(np.subtract(value, values[key]["value"])) <= values[key]["half_unit"]).all()
    assert path.best_step == 7
    assert_allclose(path.best.coef, list(values["x10_coef_step7"]["value"].values()), atol=5.1e-7)
    assert_same_path(path, values["x10_lasso_path"]["value"])


@pytest.mark.parametrize("name", ["diabetes", "diabetes_quadratic"])
def test_every_knot_of_both_paths(shared, name):
    table, response, values = reference(shared, name)
    assert_same_path(fs.lars(table, response), values["lar_path"]["value"])
    assert_same_path(fs.lasso_path(table, response), values["lasso_path"]["value"])


def test_the_prostate_lasso(shared):
    table, response, values = reference(shared, "prostate")
    y, is_train = table.pop(response), table.pop("train") == 1
    X = (table - table.mean()) / table.std()
    path = fs.lasso_path(X[is_train], y[is_train])
    model = path.at(t=0.375 * path.norms[-1])
    published = list(values["lasso_coef"]["value"].values())
    assert_allclose([model.intercept, *model.coef], published, atol=0.00051)
    squares = (model.predict(X[~is_train]) - y[~is_train]) ** 2
    published = values["lasso_test_error_and_se"]["value"]
    assert_allclose([squares.mean(), squares.sem()], published, atol=0.00051)


def test_without_standardising_alpha_is_scikit_learns():
    X, y = gaussian(0, 60, 8)
    X, weights = X * np.arange(1, 9), np.linspace(0.1, 3, 60)
    peer = Lasso(0.4, tol=1e-14, max_iter=100_000).fit(X, y, weights)
    model = fs.lasso(X, y, alpha=0.4, weights=weights, standardize=False)
    assert_allclose([model.intercept, *model.coef], [peer.intercept_, *peer.coef_], atol=1e-10)
