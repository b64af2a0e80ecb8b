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


def test_the_manuals_conversions_give_other_softwares_values(hald):
    criteria, n = fs.fit(hald, "y", terms=["x1", "x2"]).criteria, 13
    aic, sbc, constant = criteria["aic"], criteria["sbc"], n * (1 + math.log(2 * math.pi))
    converted = {
        40.4200: aic + n + 2,  # GLMSELECT
        62.3124: aic + constant,  # statsmodels
        64.3124: aic + constant + 2,  # R's AIC
        66.5722: sbc + constant + math.log(n),  # R's BIC
        -42.3296: sbc - n * math.log(2715.7631 / n),  # leaps
    }
    assert list(converted.values()) == pytest.approx(list(converted), abs=1e-4)


def test_error_variance_ignores_max_size_but_not_exclude(hald, method):
    limited = fs.best_subsets(hald, "y", max_size=2, method=method)
    assert limited.best.criteria["cp"] == pytest.approx(2.6782, abs=5e-5)
    fewer = fs.best_subsets(hald, "y", exclude=["x3", "x4"], method=method)
    assert fewer.best.criteria["cp"] == pytest.approx(3)


def test_names_are_read_in_any_case(hald):
    assert fs.best_models(hald, "y", criterion="SBC").criterion == "sbc"


def test_a_value_that_overflows_is_infinite_without_a_warning(hald):
    assert fs.fit(hald, "y", sigma2=1e-320).criteria["cp"] == math.inf
