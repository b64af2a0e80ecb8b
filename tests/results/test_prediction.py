import numpy as np
import pandas as pd
import pytest
from checks import refused
from numpy.testing import assert_allclose

import fastsel as fs


def test_a_table_is_read_by_name_and_needs_only_the_models_columns(frame):
    model = fs.fit(frame, "y", terms=["b", "g"])
    base, slope, _, top = model.params
    new = {"other": ["?", "?"], "g": ["top", "low"], "b": [2, 3]}
    assert_allclose(model.predict(new), [base + 2 * slope + top, base + 3 * slope])


def test_an_unused_category_in_new_rows_is_no_unseen_level(frame):
    model = fs.fit(frame, "y")
    new = frame.assign(g=pd.Categorical(frame.g, ["top", "new", "low", "mid"]))
    assert_allclose(model.predict(new), model.predict(frame))


def test_an_array_is_read_by_position(hald):
    X = hald.to_numpy()
    expected = fs.fit(hald, "y", terms=[1, 3]).predict(hald)
    assert_allclose(fs.fit(hald, "y", terms=[1, 3]).predict(X[:, :4]), expected)
    model = fs.fit(X, hald.y, predictors=[3, 1])
    assert_allclose(model.predict(X), expected)
    assert_allclose(model.predict(X[:, [3, 1]]), expected)
    assert model.predict(X[:0]).shape == (0,)


def test_a_tables_x1_is_not_mistaken_for_an_arrays_x1(hald):
    table = hald.drop(columns="y")
    model = fs.fit(table.to_numpy(), hald.y, terms=[1, 2])
    expected = model.predict(table.to_numpy())
    assert_allclose(model.predict(table), expected)
    renamed = pd.DataFrame(table.to_numpy(), columns=["x0", "x1", "x2", "x3"])
    assert_allclose(model.predict(renamed.iloc[:, ::-1]), expected)
    assert_allclose(model.predict(renamed[["x2", "x1"]]), expected)


def test_a_missing_value_spoils_only_the_models_that_use_it(frame):
    result = fs.best_subsets(frame, "y", nbest=6)
    new = frame[:3].assign(a=[np.nan, 1, 1], g=["low", None, "top"])
    expected = [result.support[:, 0], result.support[:, 3], np.zeros(len(result), bool)]
    assert np.array_equal(np.isnan(result.predict(new)), expected)


def test_errors_are_mean_squares_over_the_complete_rows(frame):
    result, held_out = fs.best_subsets(frame[:20], "y"), frame[20:]
    expected = [np.mean((model.predict(held_out) - held_out.y) ** 2) for model in result.models]
    assert_allclose(result.errors(held_out, "y"), expected)
    padded = pd.concat([held_out, frame[:1].assign(a=np.nan), frame[1:2].assign(y=np.nan)])
    assert_allclose(result.errors(padded.drop(columns="y"), padded.y.to_numpy()), expected)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda frame: frame.drop(columns="b"), "no column 'b'"),
        (lambda frame: frame.assign(g="new"), "level 'new', which the model was not fitted on"),
        (lambda frame: frame.assign(a=np.inf), "'a' is infinite"),
        (lambda frame: frame.assign(a="one"), "'a' must be numeric"),
        (lambda frame: np.ones((5, 2)), "X has 2 columns, but the model was fitted on 4"),
        (lambda frame: np.ones(4), "give a single row as [row]"),
    ],
)
def test_unusable_new_rows_are_refused(frame, change, words):
    with refused(words):
        fs.fit(frame, "y").predict(change(frame))


def test_a_level_of_another_type_is_shown_as_such(frame):
    model = fs.fit(frame.assign(g=["4", "6", "8"] * 10), "y")
    with refused("level 4.0, which the model was not fitted on; its levels are '4', '6', '8'"):
        model.predict(frame.assign(g=4.0))
