from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from checks import assert_finds, assert_same_fit, refused
from numpy.testing import assert_allclose
from oracle import Oracle

import fastsel as fs


@pytest.mark.parametrize("intercept", [True, False])
def test_a_factor_is_one_term_made_of_its_dummies(frame, intercept, method):
    X = np.column_stack([frame[["a", "b", "c"]], pd.get_dummies(frame.g)]).astype(float)
    oracle = Oracle(X, frame.y.to_numpy(), [[0], [1], [2], [3, 4, 5]], intercept)
    design = fs.Design(frame, "y", intercept=intercept)
    assert design.df == {"a": 1, "b": 1, "c": 1, "g": 3 - intercept}
    result = fs.best_models(design, top=16, criterion="aic", method=method)
    assert_finds(result, oracle.best_models("aic", 16))


def test_levels_are_sorted_unless_the_column_has_its_own_order(frame):
    order = ["top", "unused", "mid", "low"]
    assert fs.Design(frame[["g"]], frame.y).columns == ("g[T.mid]", "g[T.top]")
    for table in (
        pd.DataFrame({"g": pd.Categorical(frame.g, order)}),
        {"g": pd.Categorical(frame.g, order)},
        pl.DataFrame({"g": pl.Series(frame.g.tolist(), dtype=pl.Enum(order))}),
    ):
        assert fs.Design(table, frame.y).columns == ("g[T.mid]", "g[T.low]")


def test_numbers_named_in_categorical_are_a_factor(frame):
    coded = frame.assign(g=frame.g.map({"low": 4.0, "mid": 6.0, "top": 10.0}))
    model = fs.fit(coded, "y", categorical="g")
    assert_same_fit(model, fs.fit(frame, "y"))
    assert list(model.params.index[-2:]) == ["g[T.6]", "g[T.10]"]
    array = coded.to_numpy()[:, [0, 3, 1, 2]]
    assert_allclose(fs.fit(array, frame.y, categorical=1).predict(array), model.predict(coded))


def test_a_level_only_in_unused_rows_costs_no_degree_of_freedom(frame):
    assert fs.Design(frame, "y", weights=frame.g != "low").df["g"] == 1


def test_padding_is_ignored_and_blank_text_is_missing(frame):
    messy = frame.assign(g=[" ", "low ", " top", *frame.g[3:]])
    with pytest.warns(fs.MissingRowsWarning):
        assert_same_fit(fs.fit(messy, "y"), fs.fit(frame[1:], "y"))


@pytest.mark.parametrize("levels", [127, 128, 129, 300])
def test_many_levels_each_get_their_own_mean(levels):
    codes = np.arange(2 * levels) % levels
    y = np.random.default_rng(0).normal(size=2 * levels)
    means = np.bincount(codes, y) / 2
    assert_allclose(fs.fit(codes, y, categorical=0).predict(codes), means[codes], atol=1e-12)


def test_a_group_stands_at_its_first_column_and_has_its_rank(frame):
    design = fs.Design(frame.assign(d=frame.b * 2), "y", groups={"mix": ["g", "d", "b"]})
    assert list(design.df.items()) == [("a", 1), ("mix", 3), ("c", 1)]


def test_a_terms_degrees_of_freedom_are_given_the_terms_it_requires(frame, method):
    nested = frame.assign(h=frame.g + np.repeat(["a", "b"], 15))
    full = fs.best_subsets(nested, "y", requires={"h": "g"}, method=method).at(size=5)
    assert full.p == 1 + 3 + 2 + 3
    assert full.sse == pytest.approx(fs.fit(nested, "y", terms=["a", "b", "c", "h"]).sse)


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ([f"id{row}" for row in range(30)], "looks like an identifier"),
        (["1.5", "2.5", "3.5"] * 9 + ["?"] * 3, "numbers, but also '?'"),
        (["0", "1"] + ["?"] * 28, "numbers, but also '?'"),
        (["0", "1"] + ["?", "-", "n/a", "refused"] * 7, "numbers, but also '-'"),
        (["$1,200", "$900"] * 15, "numbers as text"),
        (pd.to_datetime(["2020-01-01", "2021-01-01"] * 15), "datetime64"),
        (pd.to_timedelta([1, 2] * 15, unit="D"), "timedelta64"),
        ([date(2020, 1, 1), date(2021, 1, 1)] * 15, "of type date"),
    ],
)
def test_a_column_that_is_plainly_no_factor_is_refused_until_declared(frame, column, words):
    table = frame.assign(odd=column)
    with refused(words):
        fs.Design(table, "y")
    with pytest.raises(fs.InputError, match=r"'odd'.*predictors.*categorical"):
        fs.Design(table, "y")
    assert fs.Design(table, "y", categorical="odd").df["odd"] == len(set(column)) - 1


def test_one_number_among_words_is_a_level(frame):
    assert fs.Design(frame.assign(g=["Civic", "911", "Golf"] * 10), "y").df["g"] == 2


def test_levels_that_first_appear_late_in_a_long_column_are_kept():
    codes = np.arange(99_900) // 333
    y = np.random.default_rng(0).normal(size=300)[codes]
    assert_allclose(fs.fit(codes, y, categorical=0).predict(codes), y, atol=1e-9)


@pytest.mark.parametrize("kind", ["text", "category", "declared"])
def test_a_factor_of_a_vast_number_of_levels_is_refused(kind):
    codes = np.arange(60_000) // 3
    column = {"text": np.char.add("c", codes.astype(str)), "category": pd.Categorical(codes)}
    table = pd.DataFrame({"customer": column.get(kind, codes), "y": codes % 7})
    with refused("'customer' has 20,000 levels"):
        fs.Design(table, "y", categorical="customer" if kind == "declared" else None)
