"""Terms of no column, or of several, are mapped to their columns alike by every method."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastsel as fs

FORMULAS = [
    "y ~ one + a + b",
    "y ~ one + a + g + b",  # as many columns as terms
    "y ~ poly(a, 2) + b + c",
    "y ~ b + bs(a, df=4) + c",
    "y ~ one + poly(a, 2) + g + b:c",
]


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("select", [fs.best_subsets, fs.forward, fs.lasso_path, fs.lars])
@pytest.mark.parametrize("copies", [1, 200])  # reduced by QR, and by a cross-product
def test_the_slopes_of_all_models_are_those_of_their_terms(frame, formula, select, copies):
    table = frame.assign(one="u").loc[np.tile(frame.index, copies)]
    result = select(formula, table)
    assert_allclose(result.coefs, [model.coef for model in result.models], atol=1e-10)
    assert_allclose(result.errors(table) * len(table), result.sse)
    for model, slopes in zip(result.models, result.coefs, strict=True):
        owners = {result.columns[column].partition("[")[0] for column in np.flatnonzero(slopes)}
        assert owners == set(model.terms)


def test_a_spline_is_one_term_to_the_lassos_options(frame):
    formula = "y ~ poly(a, 2) + b + c"
    path = fs.lasso_path(formula, frame, include="poly(a, 2)", exclude="c")
    assert_allclose(path.coefs[0], fs.fit(formula, frame, terms=[0]).coef)
    assert_allclose(path.coefs[-1], fs.fit(formula, frame, terms=[0, 1]).coef)
