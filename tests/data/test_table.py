"""Every kind of array and table gives the fit of its values."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from checks import assert_same_fit, refused
from numpy.testing import assert_array_equal
from problems import gaussian

import fastsel as fs

ARRAYS = {
    **{t: lambda X, t=t: X.astype(t) for t in ("f2", "f4", ">f8", "g", "i1", "u8", "O")},
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "masked": np.ma.array,
    "lists": np.ndarray.tolist,
    "decimals": lambda X: [list(map(Decimal, row)) for row in X.tolist()],
}


def arrow_dictionary(frame):
    table = pa.Table.from_pandas(frame)
    return table.set_column(3, "g", table["g"].dictionary_encode())


TABLES = {
    "pandas": lambda frame: frame,
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "object": lambda frame: frame.astype(object),
    "category": lambda frame: frame.astype({"g": "category"}),
    "dict": lambda frame: frame.to_dict("list"),
    "records": lambda frame: frame.to_records(index=False),
    "polars": pl.from_pandas,
    "polars categorical": lambda frame: pl.from_pandas(frame).cast({"g": pl.Categorical}),
    "arrow": pa.Table.from_pandas,
    "arrow chunks": lambda frame: pa.concat_tables(
        [(table := pa.Table.from_pandas(frame))[:7], table[7:]]
    ),
    "arrow batch": pa.RecordBatch.from_pandas,
    "arrow dictionary": arrow_dictionary,
}


@pytest.mark.parametrize("kind", ARRAYS)
def test_any_array_gives_the_fit_of_its_values(kind):
    X, y = gaussian(0, 40, 4)
    X = np.round(np.abs(30 * X))
    model = fs.fit(ARRAYS[kind](X), y.tolist())
    assert_same_fit(model, fs.fit(X, y))
    assert model.terms == ("x0", "x1", "x2", "x3")


@pytest.mark.parametrize("kind", TABLES)
def test_any_table_gives_the_fit_of_its_complete_rows(frame, kind):
    frame.loc[0, "g"], frame.loc[1, "a"], frame.loc[2, "y"] = None, np.nan, np.nan
    table, expected = TABLES[kind](frame), fs.fit(frame[3:], "y")
    with pytest.warns(fs.MissingRowsWarning, match="3 of 30 rows .* 'a', 'g', 'y'"):
        model = fs.fit(table, "y")
    assert (model.terms, model.n, model.sse) == (expected.terms, 27, pytest.approx(expected.sse))
    np.testing.assert_allclose(model.predict(table), expected.predict(frame))


@pytest.mark.parametrize("dtype", [bool, "boolean", object])
def test_booleans_are_numbers(frame, dtype):
    flag = frame.a > 0
    model = fs.fit(frame.assign(a=flag.astype(dtype)), "y")
    assert_same_fit(model, fs.fit(frame.assign(a=flag * 1.0), "y"))


@pytest.mark.parametrize("kind", ["polars", "arrow"])
def test_foreign_text_is_text_and_not_a_declared_factor(frame, kind):
    table = TABLES[kind](frame.assign(id=[f"row {row}" for row in range(30)]))
    with refused("'id' looks like an identifier"):
        fs.Design(table, "y")
    formula = "y ~ a + I(g > 'low')"
    assert_same_fit(fs.fit(formula, table), fs.fit(formula, frame))


@pytest.mark.parametrize("kind", ["polars", "arrow"])
def test_long_foreign_text_is_read_as_short_text_is(frame, kind):
    frame.loc[0, "g"] = " top "
    long = TABLES[kind](pd.concat([frame] * 200, ignore_index=True))
    for formula in ("y ~ .", "y ~ a + I(g > 'low')"):
        expected = fs.fit(formula, TABLES[kind](frame), frequencies=[200] * 30)
        assert_same_fit(fs.fit(formula, long), expected)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("has_text", [False, True])
def test_a_small_table_keeps_its_flags_and_long_integers(frame, convert, has_text):
    columns = {"a": frame.a, "flag": frame.b > 0, "id": 2**60 + np.arange(30) % 3, "y": frame.y}
    table = convert(columns | ({"g": frame.g.tolist()} if has_text else {}))
    assert fs.Design(table, "y", categorical="id").df["id"] == 2
    assert_same_fit(fs.fit("y ~ I(~flag)", table), fs.fit(frame.b <= 0, frame.y))


@pytest.mark.parametrize("kind", ["nullable", "polars", "arrow"])
def test_long_integer_labels_are_kept_apart_or_refused(frame, kind):
    ids = pd.array(2**60 + np.arange(30) % 3, "Int64")
    convert = {"nullable": pd.DataFrame, "polars": pl.from_pandas, "arrow": pa.table}[kind]
    table = frame.assign(id=ids, flag=pd.array(frame.a > 0, "boolean"))
    assert fs.Design(convert(table), "y", categorical="id").df["id"] == 2
    assert fs.Design("y ~ C(~flag)", convert(table)).columns == ("C(~flag)[T.True]",)
    with refused("too long to tell apart"):
        fs.Design("y ~ C(id)", convert(table))
    table.loc[0, "id"] = None
    with refused("'id' has labels such as 1152921504606846976"):
        fs.Design(convert(table), "y", categorical="id")


def test_lone_foreign_columns_keep_their_nulls_and_their_order(frame):
    levels = pl.Series(frame.g, dtype=pl.Enum(["top", "mid", "low"]))
    flags = pa.array([None, *(frame.a[1:] > 0)])
    with pytest.warns(fs.MissingRowsWarning, match="1 of 30"):
        design = fs.Design({"g": levels, "flag": flags}, pa.array(frame.y))
    assert design.columns == ("g[T.mid]", "g[T.low]", "flag")


def test_masked_values_are_missing():
    X, y = gaussian(0, 40, 3)
    kept = (X < 1.5).all(axis=1)
    with pytest.warns(fs.MissingRowsWarning):
        assert_same_fit(fs.fit(np.ma.masked_greater(X, 1.5), y), fs.fit(X[kept], y[kept]))


def test_a_single_column_may_be_one_dimensional(frame):
    model = fs.fit(frame.a, frame[["y"]])
    assert model.terms == ("a",)
    assert_same_fit(model, fs.fit(frame.a.to_numpy(), frame.y.to_numpy()))
    np.testing.assert_allclose([*model.coef, model.intercept], np.polyfit(frame.a, frame.y, 1))


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_the_response_taken_from_the_table_is_not_its_own_predictor(frame, kind):
    table = TABLES[kind](frame)
    assert_same_fit(fs.fit(table, table["y"]), fs.fit(frame, "y"))


def test_a_response_that_only_shares_a_name_leaves_the_column_in(frame):
    assert fs.Design(frame[["a", "b"]], frame.a + 1).terms == ("a", "b")


def test_columns_outside_the_predictors_are_ignored(frame):
    junk = pl.from_pandas(frame).with_columns(
        record=pl.struct("a", "b"), items=pl.concat_list("a", "b"), far=np.inf, none=None
    )
    model = fs.fit(junk, "y", predictors=["c", "a"])
    assert model.terms == ("c", "a")
    assert_same_fit(model, fs.fit(frame[["c", "a"]], frame.y))


def test_rows_with_the_same_labels_in_another_order_are_refused(frame):
    with refused("same row labels in different orders"):
        fs.Design(frame[["a"]], frame.y[::-1])
    with refused("'a' and 'y' have the same row labels in different orders"):
        fs.Design({"a": frame.a, "y": frame.y[::-1]}, "y")


@pytest.mark.parametrize("n", [8, 40, 30_000])
@pytest.mark.parametrize("order", ["C", "F"])
def test_inputs_are_never_changed(n, order):
    X, y = gaussian(0, n, 10)
    X, weights = np.asarray(X, order=order), np.linspace(0, 2, n)
    X[3, 2] = np.nan
    inputs = X, y, weights
    before = [array.copy() for array in inputs]
    with pytest.warns(fs.MissingRowsWarning):
        result = fs.best_subsets(X, y, weights=weights, frequencies=weights)
    result.errors(X, y), result.best.summary()
    for array, original in zip(inputs, before, strict=True):
        assert_array_equal(array, original)
        assert array.flags.writeable


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (pl.LazyFrame({"a": [1], "y": [1]}), "pass table.collect()"),
        (pa.table([[1], [2], [3]], names=["a", "a", "y"]), "more than one column is named 'a'"),
        (pd.DataFrame([[1, 2, 3]], columns=["a", "a", "y"]), "more than one column is named 'a'"),
        (pd.DataFrame([[1, 2, 3]], columns=["a", "y", "y"]), "more than one column is named 'y'"),
        (pd.DataFrame({"a": [], "y": []}), "no rows"),
        ({"a": [1, 2], "y": [1, 2, 3]}, "all of one length"),
        ({"y": [1, 2, 3]}, "no predictor columns"),
        ({"a": [1, 2], "Y": [1, 2]}, "no column 'y'; did you mean 'Y'?"),
        ({"a": [[1], [2]], "y": [1, 2]}, "'a' holds lists or records"),
        ("data.csv", "not the text 'data.csv'"),
    ],
)
def test_an_unusable_table_is_refused(table, words):
    with refused(words):
        fs.Design(table, "y")
