"""Published results, and hard cases whose answers come from exact arithmetic."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastsel as fs

HARD_CASES = """constant dummy_trap duplicate filip lasso_duplicate lasso_near_collinear lasso_ties
    lasso_wide lasso_y_huge lasso_y_tiny longley near_collinear near_perfect offset perfect_fit
    polynomial scales sum_last suppressor ties wide"""
NIST_SETS = """filip longley noint1 noint2 norris pontius wampler1 wampler2 wampler3 wampler4
    wampler5"""


def read_numbers(path):
    """The header, the correctly rounded values, and the answers beside them."""
    header = path.read_text().partition("\n")[0].split(",")
    values = np.loadtxt(path, delimiter=",", skiprows=1)
    return pd.DataFrame(values, columns=header), json.loads(path.with_suffix(".json").read_text())


def reference(shared, name):
    path = shared / "reference" / f"{name}.csv"
    return pd.read_csv(path), json.loads(path.with_suffix(".json").read_text())["values"]


def assert_as_printed(found, published):
    value, half_unit = published["value"], published["half_unit"]
    if isinstance(value, dict):
        found = {re.sub(r"\[T\.(.*)\]", r"\1", name): number for name, number in found.items()}
        found, value, half_unit = ([part[n] for n in value] for part in (found, value, half_unit))
    assert np.all(np.abs(np.subtract(found, value)) <= half_unit), (found, value)


@pytest.mark.parametrize("name", HARD_CASES.split())
def test_hard_case_has_its_exact_answer(shared, name, method):
    table, answers = read_numbers(shared / "hard-cases" / f"{name}.csv")
    best, n, k = answers["best"], answers["n"], answers["k"]
    exact = [size["sse"] for size in best]
    close = {"rtol": 1e-6, "atol": 1e-20 * exact[0]}
    limits = [({}, int(n / np.log(n)) + 1), ({"max_size": k}, None)] if k >= n else [({}, None)]
    for options, count in limits:
        result = fs.best_subsets(table, "y", method=method, **options)
        assert [list(m.terms) for m in result.models] == [s["subsets"][0] for s in best[:count]]
        assert_allclose(result.sse, exact[:count], **close)
    sse, sizes = fs.all_sse(table, "y"), np.bitwise_count(np.arange(2**k))
    assert_allclose([np.nanmin(sse[sizes == size]) for size in range(len(best))], exact, **close)
    assert np.isnan(sse[sizes >= len(best)]).all()


@pytest.mark.parametrize("name", NIST_SETS.split())
def test_nist_set_is_within_a_digit_of_householder_qr(shared, name):
    table, answers = read_numbers(shared / "reference" / f"nist_{name}.csv")
    certified = {key: entry["value"] for key, entry in answers["values"].items()}
    intercept = "No intercept" not in answers["notes"]
    X = table.drop(columns="y").to_numpy()
    if X.shape[1] == 1:
        X = X ** np.arange(1, len(certified["coef"]) + 1 - intercept)
    model = fs.fit(X, table["y"], intercept=intercept)
    rtol = 10 ** (1 - certified["digits_float64_householder_qr"])
    assert_allclose(model.params, certified["coef"], rtol=rtol)
    assert_allclose(model.std_errors, certified["se"], rtol=rtol)
    assert_allclose([model.sse, model.criteria["r2"]], [certified["sse"], certified["r2"]], rtol)


def test_hald(shared, method):
    table, values = reference(shared, "hald")
    result = fs.best_subsets(table, "y", nbest=2, min_size=1, criterion="r2", method=method)
    assert [list(m.terms) for m in result.models] == values["rsquare_best2_models"]["value"]
    assert_as_printed(result.values("r2"), values["rsquare_best2_r2"])
    assert_as_printed(result.values("cp"), values["rsquare_best2_cp"])
    assert_as_printed(result.at(size=1).params, values["coef_x4"])
    assert_as_printed(result.models[3].params, values["coef_x1_x4"])
    assert_as_printed(result.models[3].std_errors, values["se_x1_x4"])


@pytest.mark.parametrize(("name", "response"), [("hald", "y"), ("fitness", "Oxygen")])
def test_every_subset_has_the_reference_criteria(shared, name, response):
    table, values = reference(shared, name)
    renamed = {"adjr2": "adjrsq", "aicc": "aicc_old", "sawa_bic": "bic_sawa"}
    for expected in values["all_subsets"]["value"]:
        model = fs.fit(table, response, terms=expected["model"])
        found = {**model.criteria, "sse": model.sse, "press": model.press}
        del found["ebic"]
        assert found == pytest.approx({key: expected[renamed.get(key, key)] for key in found})


def test_fitness(shared, method):
    table, values = reference(shared, "fitness")
    result = fs.best_subsets(table, "Oxygen", method=method)
    assert set(result.best.terms) == set(values["five_variable_model"]["value"])
    assert_as_printed(result.best.sse, values["five_sse"])
    for model, prefix in ((result.best, "five"), (result.at(size=6), "full")):
        assert_as_printed(model.params, values[f"{prefix}_coef"])
        assert_as_printed(model.std_errors, values[f"{prefix}_se"])
    assert re.search(r"Model +6 +722\.5436\d* +120\.4239\d* +22\.43 ", result.at(6).summary())


def test_hitters(shared, method):
    table, values = reference(shared, "hitters")
    with pytest.warns(fs.MissingRowsWarning, match="dropped 59 of 322"):
        result = fs.best_subsets(table, "Salary", method=method)
    assert_as_printed(result.values("r2")[1:], values["best_r2_by_size"])
    sizes = {"adjrsq": result.best.size} | {c: result.best_by(c).size for c in ("cp", "sbc")}
    assert sizes == values["best_size"]["value"]
    for size in (6, 7, 10):
        assert_as_printed(result.at(size=size).params, values[f"best{size}_coef"])


def test_prostate(shared, method):
    table, values = reference(shared, "prostate")
    X, y, train = table.iloc[:, :8], table["lpsa"], table["train"] == 1
    X = (X - X.mean()) / X.std()
    result = fs.best_subsets(X[train], y[train], method=method)
    assert list(result.at(size=2).terms) == values["best_size2"]["value"]
    assert_as_printed(result.at(size=2).params, values["best_size2_coef"])
    full = result.at(size=8)
    assert_as_printed(full.params, values["ls_coef"])
    assert_as_printed(full.params / full.std_errors, values["ls_z"])
    published = [values[f"{fit}_test_error_and_se"]["value"][0] for fit in ("best_size2", "ls")]
    assert_allclose(result.errors(X[~train], y[~train])[[2, 8]], published, atol=5.1e-4)
