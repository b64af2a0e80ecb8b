"""Many responses at once must give what a loop gives."""

import pickle

import numpy as np
import pytest
from checks import assert_same_fit, chosen, refused
from numpy.testing import assert_allclose, assert_array_equal
from problems import gaussian, random_problem

import fastsel as fs

PAIRS = [
    (fs.best_subsets_many, fs.best_subsets, "nbest"),
    (fs.best_models_many, fs.best_models, "top"),
]


@pytest.mark.parametrize(("many", "one", "keep"), PAIRS)
@pytest.mark.parametrize("seed", range(80))
def test_each_response_gets_what_it_gets_alone(seed, many, one, keep):
    X, y, options, criterion, _ = random_problem(seed, 1, 14)
    noise = np.random.default_rng(seed).normal(size=len(y))
    Y = np.column_stack([y, 1e6 * noise, 3 * X[:, 0], 0.1 * (y + noise), np.ones(len(y)), y + 100])
    options |= {"criterion": criterion, keep: [1, 3, 20][seed % 3]}
    try:
        expected = [one(X, response, **options) for response in Y.T]
    except fs.InputError:
        with pytest.raises(fs.InputError):
            many(X, Y, **options)
        return
    results = many(X, Y, **options)
    for row, (result, alone) in enumerate(zip(results, expected, strict=True)):
        assert chosen(result) == chosen(alone)
        assert result.best.indices == alone.best.indices
        assert_allclose(result.sse, alone.sse, 1e-7)
        assert_allclose(result.predict(X), alone.predict(X), 1e-6, 1e-7 * np.abs(Y[:, row]).max())
        assert_array_equal(results.support[row, : len(result)], result.support)
        assert_allclose(results.sse[row, : len(result)], result.sse)


@pytest.mark.parametrize("k", [12, 24])
def test_answer_is_identical_on_any_number_of_threads(k):
    X, _ = gaussian(0, 60, k)
    Y = np.random.default_rng(0).normal(size=(60, 700))
    one, many = (fs.best_models_many(X, Y, criterion="cp", threads=t) for t in (1, 4))
    assert_array_equal(one.support, many.support)
    assert_array_equal(one.sse, many.sse)
    assert_same_fit(many[-1].best, fs.best_models(X, Y[:, -1], criterion="cp").best)


def test_a_response_with_missing_values_loses_only_its_own_rows():
    X, y = gaussian(1, 30, 4)
    Y = np.column_stack([y, y, y])
    Y[:3, 1] = np.nan
    with pytest.warns(fs.MissingRowsWarning):
        results = fs.best_subsets_many(X, Y)
    assert [result.n for result in results] == [30, 27, 30]
    assert_allclose(results.sse[1], fs.best_subsets(X[3:], y[3:]).sse)


def test_responses_can_be_named_columns_or_a_table(frame):
    table = frame.assign(z=frame["a"] - frame["y"] ** 2, w=np.arange(1.0, 31))
    named = fs.best_models_many(table, ["z", "y"], weights="w")
    apart = fs.best_models_many(frame.drop(columns="y"), table[["z", "y"]], weights=table["w"])
    alone = fs.best_models(table.drop(columns="y"), "z", weights="w")
    for results in (named, pickle.loads(pickle.dumps(apart))):
        assert results.responses == ("z", "y")
        assert results[0].best.summary() == alone.best.summary()
        assert str(results).splitlines()[3].startswith("z ")


def test_no_response_is_its_own_predictor(frame):
    results = fs.best_models_many(frame, frame[["y", "a"]])
    assert results.terms == ("b", "c", "g")
    assert_same_fit(results["a"].best, fs.best_models(frame.drop(columns="y"), "a").best)
    with refused("'a' is both a response and one of the predictors"):
        fs.best_models_many(frame, ["y", "a"], predictors=["a", "b"])
    with refused("no response 'z'"):
        results["z"]


def test_rows_that_every_response_lacks_are_dropped_once():
    X, y = gaussian(1, 30, 4)
    Y = np.column_stack([y, y**2, y**3])
    Y[:3] = np.nan
    with pytest.warns(fs.MissingRowsWarning) as warnings:
        results = fs.best_subsets_many(X, Y)
    assert len(warnings) == 1
    assert results[2].dropped == 3
    assert_same_fit(results[2].best, fs.best_subsets(X[3:], y[3:] ** 3).best)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", ["plain", "weighted", "dependent"])
def test_tall_responses_get_what_they_get_alone(kind, intercept):
    X, y = gaussian(5, 50_000, 6)
    X[:, 5] = X[:, 4] if kind == "dependent" else X[:, 5] + 3
    weights = np.arange(50_000) % 4 if kind == "weighted" else None
    close = X[:, 1] + 1e-6 * y**2
    Y = np.column_stack([close, y, y**2 + 1e9, 1e-100 * y, X[:, 0] - X[:, 2], np.full(50_000, 0.1)])
    results = fs.best_subsets_many(X, Y, weights=weights, intercept=intercept)
    for result, response in zip(results, Y.T, strict=True):
        alone = fs.best_subsets(X, response, weights=weights, intercept=intercept)
        assert chosen(result) == chosen(alone)
        assert_allclose(result.sse, alone.sse, 1e-9)
        assert_allclose(result.intercepts, alone.intercepts, 1e-7, 1e-9 * np.abs(response).max())


def test_the_time_limit_covers_all_the_responses_that_are_searched_apart():
    X, y = gaussian(4, 5_000, 4)
    Y = np.where(np.eye(5_000, 1_000), np.nan, y[:, None])
    with pytest.raises(TimeoutError), pytest.warns(fs.MissingRowsWarning):
        fs.best_models_many(X, Y, time_limit=0.02)


def test_results_do_not_change_with_the_callers_array():
    X, y = gaussian(2, 30, 4)
    Y = np.column_stack([y, -y])
    results, expected = fs.best_models_many(X, Y), fs.best_models(X, y).best.press
    X[:], Y[:] = 0, 0
    assert_allclose(results[0].best.press, expected)


def test_bad_responses_are_named(frame):
    X, y = gaussian(3, 30, 4)
    with refused("a column for each response"):
        fs.best_models_many(X, y)
    with refused("not all of one length"):
        fs.best_models_many(X, [[1, 2], [3]])
    with refused("X has 30 rows, but Y has 29"):
        fs.best_models_many(X, np.ones((29, 2)))
    with refused("for the response 'y1'"):
        fs.best_models_many(X, np.column_stack([y, np.where(y > 0, y, np.inf)]))
    with refused("'g'"):
        fs.best_models_many(X, frame)
    with refused("in different orders"):
        fs.best_models_many(frame[["a", "b"]], frame[["c", "y"]][::-1])


def test_a_time_limit_stops_a_search_in_the_middle():
    X, y = gaussian(4, 200, 110, true_terms=0)
    fs.best_subsets_many(X[:, :3], y[:, None])
    with pytest.raises(TimeoutError):
        fs.best_subsets_many(X, np.column_stack([y, -y]), time_limit=0.1)
