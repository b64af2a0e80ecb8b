"""Which rows count, and for how much."""

import numpy as np
import pytest
from checks import assert_same_fit, refused
from numpy.testing import assert_allclose
from problems import gaussian
from scipy import sparse

import fastsel as fs

X, Y = gaussian(0, 20, 3)


def changed(values, index, value):
    values = values.copy()
    values[index] = value
    return values


def test_frequencies_are_repeated_rows(frame):
    counts = np.arange(30) % 4
    model = fs.fit(frame.assign(count=counts), "y", frequencies="count")
    expected = fs.fit(frame.loc[frame.index.repeat(counts)], "y")
    assert_same_fit(model, expected)
    assert model.summary() == expected.summary()


def test_rows_of_zero_weight_do_not_count():
    weights = np.arange(20.0)
    model = fs.fit(changed(X, 0, 1e200), Y, weights=weights)
    assert_same_fit(model, fs.fit(X[1:], Y[1:], weights=weights[1:]))
    assert model.n == 19


def test_rounding_in_a_sum_of_frequencies_is_no_degree_of_freedom():
    frequencies = np.full(20, 0.2)
    assert frequencies.sum() > 4
    result = fs.best_subsets(X, Y, frequencies=frequencies)
    assert (result.n, result.criterion) == (4, "ebic")


def test_frequencies_may_sum_beyond_64_bits():
    model = fs.fit(X, Y, frequencies=np.full(20, 1e18))
    assert model.n == 2e19
    assert model.criteria["adjr2"] == pytest.approx(fs.fit(X, Y).criteria["r2"])


def test_incomplete_rows_are_dropped_once_for_all_models(hald, method):
    hald.loc[:1, "x3"] = np.nan
    with pytest.warns(fs.MissingRowsWarning, match="dropped 2 of 13 rows.*'x3'") as caught:
        result = fs.best_subsets(hald, "y", exclude="x3", method=method)
    assert [warning.filename for warning in caught] == [__file__]
    assert (result.n, result.dropped) == (11, 2)
    assert_allclose(result.sse, fs.best_subsets(hald[2:], "y", exclude="x3").sse)
    assert "dropped for missing values: 2" in str(result)
    assert "dropped for missing values: 2" in result.best.summary()


def test_a_missing_weight_drops_its_row():
    with pytest.warns(fs.MissingRowsWarning, match="'weights'"):
        model = fs.fit(X, Y, weights=changed(np.ones(20), 0, np.nan))
    assert_same_fit(model, fs.fit(X[1:], Y[1:]))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"y": None}, "the response is missing"),
        ({"y": Y[1:]}, "X has 20 rows, but y has 19"),
        ({"y": X}, "y must be one column of values, but has shape (20, 3)"),
        ({"y": ["yes", "no"] * 10}, "y must be numeric"),
        ({"y": Y + 1j}, "y must be numeric"),
        ({"y": changed(Y, 4, np.inf)}, "'y' is infinite in row 4"),
        ({"y": Y * 1e200}, "squares of 'y' do not fit"),
        ({"data": X[None]}, "has shape (1, 20, 3)"),
        ({"data": X[:0], "y": Y[:0]}, "no rows"),
        ({"data": X[:, :0]}, "no predictor columns"),
        ({"data": [[1, 2], [3]], "y": [1, 2]}, "not all of one length"),
        ({"data": X + 1j}, "complex"),
        ({"data": sparse.csr_array(X)}, "X.toarray()"),
        ({"data": changed(X, (5, 1), -np.inf)}, "'x1' is infinite in row 5"),
        ({"data": changed(X, (..., 2), np.nan)}, "'x2' has no values"),
        ({"data": changed(X, (5, 1), np.nan), "missing": "raise"}, "'x1' is missing in 1 of 20"),
        ({"data": np.abs(X) * 5e307}, "too large for float64"),
        ({"data": X * [1, 1e-310, 1]}, "'x1' are too small"),
        ({"data": X * [1, 1e-250, 1], "y": Y * 1e100}, "'x1' are too small"),
        ({"missing": "impute"}, "missing must be one of"),
        ({"intercept": "no"}, "intercept must be one of"),
        ({"weights": changed(np.ones(20), 7, -1)}, "weights must not be negative, but row 7"),
        ({"frequencies": -np.ones(20)}, "frequencies must not be negative"),
        ({"weights": changed(np.ones(20), 7, np.inf)}, "'weights' is infinite"),
        ({"weights": np.zeros(20)}, "none has a positive weight"),
        ({"weights": np.ones(3)}, "but weights has 3"),
        ({"weights": np.full(20, 1e308)}, "weights are too large"),
        ({"weights": changed(np.ones(20), 7, 1e40)}, "lost to rounding"),
        ({"data": X * 1e-200, "weights": np.full(20, 1e-280)}, "lost to rounding"),
        ({"predictors": ["x0", "x0"]}, "predictors repeats 'x0'"),
        ({"y": "x0", "predictors": [0, 1]}, "both the response and one of the predictors"),
        ({"predictors": [0], "categorical": [1]}, "'x1' is not among the predictors"),
        ({"groups": [[0, 1]]}, "groups must map"),
        ({"groups": {"g": []}}, "'g' has no columns"),
        ({"groups": {"g": [0, 1], "h": [1, 2]}}, "more than one group has the column 'x1'"),
        ({"groups": {"x2": [0, 1]}}, "both named 'x2'"),
    ],
)
def test_bad_data_is_refused_by_name(arguments, words):
    with refused(words):
        fs.Design(**{"data": X, "y": Y, **arguments})
