import pickle

import numpy as np
import pytest
import statsmodels.formula.api as smf
from checks import refused
from numpy.testing import assert_allclose
from problems import gaussian

import fastsel as fs


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("role", [None, "weights", "frequencies"])
def test_statsmodels_agrees_with_the_model(frame, intercept, role):
    options = {role: np.arange(30) % 4} if role else {}
    model = fs.fit(frame, "y", terms=["a", "g"], intercept=intercept, **options)
    fit = model.to_statsmodels()
    assert (list(fit.params.index), fit.nobs) == (list(model.params.index), model.n)
    assert_allclose([fit.params, fit.bse], [model.params, model.std_errors])
    assert_allclose([fit.ssr, fit.rsquared], [model.sse, model.criteria["r2"]])


def test_diagnostics_keep_the_labels_of_the_rows_used(frame):
    frame.index = [f"row {i}" for i in range(30)]
    frame.loc[["row 2", "row 9"], "c"] = np.nan
    with pytest.warns(fs.MissingRowsWarning):
        fit = fs.fit("y ~ a * g + c", frame).to_statsmodels()
    peer = smf.ols("y ~ a * g + c", frame).fit()
    assert list(fit.resid.index) == list(peer.resid.index)
    assert_allclose(fit.get_influence().cooks_distance[0], peer.get_influence().cooks_distance[0])


def test_rows_that_are_gone_or_changed_are_refused():
    X, y = gaussian(0, 100_000, 3)
    model = fs.fit(X, y)
    with refused("to_statsmodels needs the rows"):
        pickle.loads(pickle.dumps(model)).to_statsmodels()
    y *= 2
    with refused("changed since the fit"):
        model.to_statsmodels()


def test_fractional_frequencies_are_refused(frame):
    with refused("must be whole"):
        fs.fit(frame, "y", frequencies=np.full(30, 1.5)).to_statsmodels()
