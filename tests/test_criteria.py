import math

import pytest

import fastsel as fs


def test_criteria_follow_the_sas_conventions(hald):
    expected = {
        "r2": 0.9787,
        "adjr2": 0.9744,
        "aic": 25.4200,
        "aicc": 3.4938,
        "aicc_glmselect": 45.4200,
        "sawa_bic": 29.2437,
        "cp": 2.6782,
        "sbc": 27.1148,
        "ebic": 27.11484 + 4 * math.log(4),
    }
    assert fs.fit(hald, "y", terms=["x1", "x2"]).criteria == pytest.approx(expected, abs=5e-5)


def test_error_variance_ignores_max_size_but_not_exclude(hald, method):
    limited = fs.best_subsets(hald, "y", max_size=2, method=method)
    assert limited.best.criteria["cp"] == pytest.approx(2.6782, abs=5e-5)
    fewer = fs.best_subsets(hald, "y", exclude=["x3", "x4"], method=method)
    assert fewer.best.criteria["cp"] == pytest.approx(3)


def test_names_are_read_in_any_case(hald):
    assert fs.best_models(hald, "y", criterion="SBC").criterion == "sbc"


def test_a_value_that_overflows_is_infinite_without_a_warning(hald):
    assert fs.fit(hald, "y", sigma2=1e-320).criteria["cp"] == math.inf
