"""Chunks, merged designs and Dask tables give the design of all their rows."""

import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from checks import assert_same_fit, chosen, peak_bytes, refused
from numpy.testing import assert_allclose
from problems import gaussian

import fastsel as fs


def cut(rows, *ends):
    return [rows[start:stop] for start, stop in zip((0, *ends), (*ends, None), strict=True)]


def assert_same_design(design, expected, rtol=1e-9):
    for name in ("terms", "columns", "df", "n", "dropped", "response"):
        assert getattr(design, name) == getattr(expected, name)
    ours, theirs = fs.best_subsets(design), fs.best_subsets(expected)
    assert chosen(ours) == chosen(theirs)
    assert_allclose(ours.sse, theirs.sse, rtol)
    assert_allclose(ours.coefs, theirs.coefs, 100 * rtol)
    assert_allclose(ours.intercepts, theirs.intercepts, 100 * rtol)


@pytest.fixture
def table():
    """Sorted so that each part lacks levels, and the reference level of g comes last."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(5, 1, 200), "z": rng.random(200), "w": rng.random(200)})
    rows["g"], rows["h"] = np.repeat(list("dcba"), 50), rng.choice(list("uvw"), 200)
    rows.loc[rows.g == "c", "h"] = rng.choice(list("vw"), 50)  # an empty cell at the reference
    rows.loc[rows.g == "b", "h"] = rng.choice(list("uv"), 50)  # and one elsewhere
    return rows.assign(y=rows.x * (rows.g < "c") + (rows.h == "v") + rng.normal(size=200))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("ends", [(), (1, 2, 5), (0, 0, 1500, 3000), tuple(range(7, 3000, 97))])
def test_chunks_of_any_length_give_the_design_of_all_rows(ends, intercept):
    (X, y), weights = gaussian(0, 3000, 8), np.linspace(0, 2, 3000)
    expected = fs.Design(X, y, weights=weights, intercept=intercept)
    chunks = list(zip(cut(X, *ends), cut(y, *ends), cut(weights, *ends), strict=True))
    assert_same_design(fs.Design.from_chunks(iter(chunks), intercept=intercept), expected)
    designs = (fs.Design(X, y, weights=w, intercept=intercept) for X, y, w in chunks if w.any())
    assert_same_design(fs.Design.merge(designs), expected)


FORMULAS = [
    "y ~ .",
    "y ~ x * g",
    "y ~ g * h",
    "y ~ 0 + g * h + x",
    "y ~ x:g + g:h",
    "y ~ z + g*h*x",
]
FORMULAS += ["log(w) ~ C(z > 0.5) + bs(z, knots=[0.5], lower_bound=0, upper_bound=1) + I(x**2)"]


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("ends", [(50, 100, 150), (1, 30, 120, 199), (110,)])
def test_levels_are_consistent_whichever_chunk_shows_them(table, formula, ends):
    expected, chunks = fs.Design(formula, table), cut(table, *ends)
    streamed = fs.Design.from_chunks(chunks, formula=formula)
    assert_same_design(streamed, expected)
    assert_same_design(fs.Design.merge([fs.Design(formula, c) for c in chunks]), expected)
    restored = pickle.loads(pickle.dumps(streamed))
    assert_allclose(fs.forward(restored).predict(table), fs.forward(expected).predict(table))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.RecordBatch.from_pandas])
def test_tables_take_the_data_options(table, convert):
    table["count"], table["code"] = np.arange(200) % 3 / 2, np.arange(200) // 70
    options = {"weights": "w", "frequencies": "count", "categorical": "code"}
    options["groups"] = {"xz": ["x", "z"]}
    streamed = fs.Design.from_chunks(map(convert, cut(table, 60, 197)), "y", **options)
    assert_same_design(streamed, fs.Design(table, "y", **options))


def test_a_categorical_keeps_its_own_order_though_no_chunk_shows_it(table):
    table["g"] = pd.Categorical(table.g, list("cedab"))
    streamed = fs.Design.from_chunks(cut(table, 50, 100, 150), "y")
    assert_same_design(streamed, fs.Design(table, "y"))


def test_missing_rows_are_reported_once_even_if_a_chunk_has_no_others(table):
    table.loc[:59, "h"], table.loc[150, "x"] = None, np.nan
    with pytest.warns(fs.MissingRowsWarning, match="61 of 200 rows .* 'h', 'x'") as caught:
        streamed = fs.Design.from_chunks(cut(table, 50, 100), "y")
    assert (len(caught), streamed.dropped, streamed.n) == (1, 61, 139)
    assert_same_fit(fs.fit(streamed), fs.fit(table.dropna(), "y"))
    with refused("every row has missing values in 'h'"):
        fs.Design.from_chunks(cut(table[:60], 30), "y")


def streamed(X, y):
    return fs.Design.from_chunks(zip(np.array_split(X, 37), np.array_split(y, 37), strict=True))


def merged(X, y):
    return fs.Design.merge(map(fs.Design, np.array_split(X, 37), np.array_split(y, 37)))


@pytest.mark.parametrize("build", [streamed, merged])
def test_a_large_offset_and_a_trend_cost_no_digits(build):
    X, y = gaussian(1, 20_000, 5)
    X, y = X[np.argsort(X[:, 0])] + 1e10, y[np.argsort(X[:, 0])] + 1e10
    assert_allclose(
        fs.best_subsets(build(X, y)).sse, fs.best_subsets(X - 1e10, y - 1e10).sse, 1e-12
    )


@pytest.mark.parametrize("build", [streamed, merged])
def test_rank_is_judged_on_all_the_rows(build):
    X, y = gaussian(2, 20_000, 6)
    X[:, 0] = 0.1  # constant
    X[:, 1] = np.arange(20_000) >= 20_000 - 540  # constant in each chunk, but not over them
    X[:, 2] += 1.7e9
    X[:, 3] += X[:, 2]
    X[:, 4] = X[:, 3] - X[:, 2]
    design = build(X, y)
    assert list(design.df.values()) == [0, 1, 1, 1, 1, 1]
    assert fs.best_subsets(design).sizes.max() == 4


def test_memory_does_not_grow_with_the_chunks():
    X, y = gaussian(0, 2000, 20)

    def peak(count):
        return peak_bytes(lambda: fs.Design.from_chunks((X + 0.0, y) for _ in range(count)))

    assert peak(200) < 1.2 * peak(4)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda t: t.drop(columns="z"), "chunk 2: the chunks must have the same columns, but only"),
        (lambda t: t[t.columns[::-1]], "their order differs"),
        (lambda t: t.assign(x="n/a"), "'x' holds numbers in some chunks, and levels such as 'n/a'"),
        (lambda t: t.assign(x=np.inf), "chunk 2: 'x' is infinite in row 0"),
        (lambda t: t.assign(g=[f"id{row}" for row in t.index]), "'g' looks like an identifier"),
        (lambda t: (t, "y"), "give the response once"),
    ],
)
def test_chunks_that_do_not_belong_together_are_refused(table, change, words):
    with refused(words):
        fs.Design.from_chunks([table[:50], change(table[50:])], "y")


@pytest.mark.parametrize("term", ["scale(x)", "bs(x, df=4)", "I(x - x.mean())", "lag(x)"])
@pytest.mark.filterwarnings("ignore::fastsel.MissingRowsWarning")
def test_a_transform_that_would_differ_between_chunks_is_refused(table, term):
    with refused("depends on the other rows"):
        fs.Design.from_chunks(cut(table, 100), formula=f"y ~ z + {term}")


def test_what_cannot_be_merged_or_needs_the_rows_is_refused(table):
    design = fs.Design(table, "y")
    for call, words in (
        (lambda: fs.Design.from_chunks([]), "no chunks"),
        (lambda: fs.Design.from_chunks([table]), "each chunk must be (X, y)"),
        (lambda: fs.Design.from_chunks([table], "y", weights=table.w), "must name a column"),
        (lambda: fs.Design.merge([table]), "list of one or more Designs"),
        (lambda: fs.Design.merge([design, fs.Design(table, "y", intercept=False)]), "intercept"),
        (lambda: fs.fit(fs.Design.merge([design])).press, "PRESS needs the rows"),
        (lambda: fs.cross_validate(fs.lars, fs.Design.merge([design])), "needs the rows"),
    ):
        with refused(words):
            call()


def test_a_streamed_design_is_validated_on_separate_rows(table):
    train, test = table[::2], table[1::2]
    found = fs.cross_validate(fs.forward, fs.Design.from_chunks([train], "y"), validation=test)
    assert_allclose(found.errors, fs.forward(train, "y").errors(test))


@pytest.mark.parametrize("y_chunks", [None, 250, 999])
def test_a_dask_array_is_data(y_chunks):
    (X, y), weights = gaussian(0, 3000, 8), np.linspace(0, 2, 3000)
    lazy_y = y if y_chunks is None else da.from_array(y, y_chunks)
    design = fs.Design(da.from_array(X, (250, 3)), lazy_y, weights=da.from_array(weights, 700))
    assert_same_design(design, fs.Design(X, y, weights=weights))


def test_a_dask_frame_is_data_in_every_form(table):
    def twice(x):
        return 2 * x

    lazy, formula = dd.from_pandas(table, npartitions=11), "y ~ twice(x) * g"
    X, expected = lazy.drop(columns="y"), fs.Design(table, "y")
    for data in ((lazy, "y"), (X, lazy.y), (lazy, lazy.y), (X, table.y.to_numpy())):
        assert_same_design(fs.Design(*data), expected)
    assert_same_design(
        fs.Design(formula, lazy, weights="w"), fs.Design(formula, table, weights="w")
    )
    assert fs.forward(lazy[lazy.g > "a"], "y").n == 150  # with empty partitions
    with refused("partition them alike"):
        fs.Design(X, lazy.y.repartition(npartitions=2))
    with refused("pass table.compute()"):
        fs.fit(lazy, "y").predict(lazy)


def test_each_dask_partition_is_computed_once():
    X, y = gaussian(0, 400, 3)
    calls = []

    @dask.delayed
    def load(part):
        calls.append(part)
        return np.c_[X, y][100 * part :][:100]

    rows = da.vstack([da.from_delayed(load(part), (100, 4), float) for part in range(4)])
    assert_same_fit(fs.fit(rows[:, :3], rows[:, 3]), fs.fit(X, y))
    assert sorted(calls) == [0, 1, 2, 3]
