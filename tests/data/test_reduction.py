"""The one pass over the rows: its accuracy and its memory."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from checks import assert_finds, assert_same_fit, chosen, peak_bytes
from numpy.testing import assert_allclose
from oracle import Oracle
from problems import gaussian

import fastsel as fs
from fastsel.data import rows, triangles

TALL_KINDS = "C F float32 pandas polars masked weights missing some dependent factor"


@pytest.fixture(scope="module")
def tall():
    rng = np.random.default_rng(0)
    return rng.random((200_000, 20)), rng.random(200_000)


@pytest.mark.filterwarnings("ignore::fastsel.MissingRowsWarning")
@pytest.mark.parametrize("kind", TALL_KINDS.split())
def test_a_tall_table_is_reduced_in_a_quarter_of_its_size(tall, kind):
    X, y = tall
    X = X.astype("f4" if kind in ("float32", "weights") else "f8", "F" if kind == "F" else "C")
    options = {"weights": {"weights": y}, "some": {"predictors": range(0, 20, 2)}}.get(kind, {})
    if kind == "missing":
        X[::50, 3] = np.nan
    elif kind == "dependent":
        X[:, 0] = X[:, 1]
    elif kind == "factor":
        X[:, :4] = X[:, :4] > 0.5
        options = {"categorical": range(4)}
    kinds = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "masked": np.ma.array}
    table = kinds.get(kind, np.asarray)(X)
    assert peak_bytes(lambda: fs.Design(table, y, **options)) < X.nbytes / 4


@pytest.mark.parametrize("dtype", ["str", "object", "category", "float"])
def test_a_narrow_table_with_a_factor_is_reduced_in_a_quarter_of_its_size(dtype):
    rng = np.random.default_rng(0)
    levels = np.array([1, 2, 3] if dtype == "float" else ["a", "b", "c"], object)
    table = pd.DataFrame(rng.random((500_000, 4)), columns=list("abcd"))
    table["g"] = pd.Series(rng.choice(levels, 500_000), dtype=dtype)
    y, declared = rng.random(500_000), "g" if dtype == "float" else None
    assert peak_bytes(lambda: fs.Design(table, y, categorical=declared)) < 5 * y.nbytes / 4


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_table_of_text_alone_is_reduced_in_a_quarter_of_its_size_as_numbers(convert):
    rng = np.random.default_rng(0)
    table = convert({name: rng.choice(list("abcd"), 500_000) for name in "ghijk"})
    y = rng.random(500_000)
    assert peak_bytes(lambda: fs.Design(table, y)) < 5 * y.nbytes / 4


def test_a_categorical_column_is_read_by_its_codes(tall):
    X, y = tall
    table = pd.DataFrame(X[:, :8]).assign(g=pd.Categorical(y > 0.5))
    assert peak_bytes(lambda: fs.Design(table, y)) < X[:, :8].nbytes / 4


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
def test_cross_product_and_qr_routes_both_give_least_squares(monkeypatch, intercept, weighted):
    X, y = gaussian(1, 21_000, 4)
    weights = np.where(np.arange(21_000) < 9000, 0, y**2) if weighted else None
    options = {"intercept": intercept, "weights": weights}
    expected = Oracle(X + 3, y, **options).all_sse()
    for closed, stand_in in (("_orthogonal_factor", None), ("cholesky_factor", lambda *_: None)):
        with monkeypatch.context() as patch:
            patch.setattr(triangles, closed, stand_in)
            assert_allclose(fs.all_sse(X + 3, y, **options), expected, rtol=1e-11)


@pytest.mark.parametrize("kind", ["periodic", "heavy rows", "gaps"])
def test_rows_that_mislead_a_sample_of_their_means_cost_no_digits(kind):
    X, y = gaussian(0, 20_000, 3)
    is_sampled, weights = np.arange(20_000) % rows._PERIOD < rows._RUN, np.ones(20_000)
    X[is_sampled] += 1e3 if kind == "periodic" else 1e9
    weights[is_sampled] = {"periodic": 1, "heavy rows": 1e-30, "gaps": 0}[kind]
    root, centred = np.sqrt(weights), X - np.average(X, 0, weights)
    expected = np.linalg.lstsq(root[:, None] * centred, root * (y - np.average(y, 0, weights)))[0]
    assert_allclose(fs.fit(X, y, weights=weights).coef, expected, rtol=1e-9)


def test_tall_ill_conditioned_data_keeps_its_digits():
    X, y = gaussian(2, 20_000, 4)
    X = X[:, :1] + 1e-6 * X
    assert_allclose(fs.all_sse(X, y), Oracle(X, y).all_sse(), rtol=1e-8)


@pytest.mark.parametrize("kind", ["dummies", "sorted dummies", "duration", "constant"])
def test_dependence_is_still_seen_in_a_million_rows(kind):
    rng, n = np.random.default_rng(3), 1_000_000
    if kind == "duration":
        start = 1.7e9 + 3e7 * rng.random(n)
        end = start + 100 * rng.random(n)
        X = np.column_stack([start, end, end - start])
    elif kind == "constant":
        X = np.column_stack([rng.random((n, 2)), np.full(n, 0.1)])
    else:
        level = rng.choice(3, n, p=[0.9, 0.09, 0.01])
        X = np.eye(3, dtype=bool)[np.sort(level) if kind == "sorted dummies" else level]
    dependent = np.flatnonzero(np.isnan(fs.all_sse(X, rng.random(n)))).tolist()
    assert dependent == ([4, 5, 6, 7] if kind == "constant" else [7])


def test_float32_gives_the_result_of_its_values_in_float64():
    rng = np.random.default_rng(4)
    X = rng.random((20_000, 6), np.float32)
    X[:, 4:] = X[:, 4:] < 0.01
    y = X[:, 0] + rng.standard_normal(20_000, np.float32)
    assert_same_fit(fs.fit(X, y), fs.fit(X.astype(float), y.astype(float)), rtol=1e-11)


@pytest.mark.parametrize("n", [4, 40, 20_000])
@pytest.mark.parametrize(("y_scale", "weight"), [(1e-100, 1), (1e100, 1), (1, 1e-100), (1, 1e100)])
def test_units_do_not_change_the_answer(n, y_scale, weight, method):
    X, y = gaussian(5, n, 5)
    scales = np.array([1e-180, 1e180, 1, 1e-8, 1e8])
    plain = fs.best_subsets(X, y, method=method)
    scaled = fs.best_subsets(X * scales, y * y_scale, weights=np.full(n, weight), method=method)
    assert chosen(scaled) == chosen(plain)
    assert_allclose(scaled.sse / (y_scale**2 * weight), plain.sse, rtol=1e-9)
    assert_allclose(scaled.coefs * scales / y_scale, plain.coefs, rtol=1e-8)
    errors = scaled.at(size=2).std_errors[1:] * scales[list(scaled.at(size=2).indices)] / y_scale
    assert_allclose(errors, plain.at(size=2).std_errors[1:], rtol=1e-8)


@pytest.mark.parametrize("n", [40, 20_000])
def test_a_large_offset_costs_no_digits(n):
    X, y = (np.round(100 * values) for values in gaussian(6, n, 5))
    assert_allclose(fs.all_sse(X + 1e13, y - 1e13), fs.all_sse(X, y), rtol=1e-11)


@pytest.mark.parametrize("weight", [1e12, 1e20])
def test_a_vast_weight_pins_the_fit_to_its_row(weight):
    X, y = gaussian(7, 30, 4)
    pinned = Oracle(X[:-1] - X[-1], y[:-1] - y[-1], intercept=False).all_sse()
    assert_allclose(fs.all_sse(X, y, weights=[1] * 29 + [weight]), pinned, rtol=1e-8)


def test_weights_may_fade_to_nothing():
    X, y = gaussian(8, 2000, 4)
    weights = 0.8 ** np.arange(2000)
    assert_allclose(fs.all_sse(X, y, weights=weights), Oracle(X, y, weights=weights).all_sse())


def test_very_wide_data_is_searched_exactly(method):
    X, y = gaussian(9, 15, 1500)
    expected = Oracle(X, y, max_size=1).best_subsets("r2", 3)
    assert_finds(fs.best_subsets(X, y, max_size=1, nbest=3, method=method), expected)
