"""Small cases, with answers known in closed form, that subset searches often get wrong."""

import numpy as np
import pytest
from checks import assert_finds, chosen, refused
from numpy.testing import assert_allclose
from oracle import CRITERIA, Oracle
from problems import gaussian
from scipy.linalg import hadamard

import fastsel as fs

W = hadamard(8).astype(float)


def test_nearly_redundant_columns_are_searched(method):
    X = np.column_stack([W[1], W[1] + 1e-6 * W[2], W[3]])
    result = fs.best_subsets(X, W[2] + 0.5 * W[3] + 0.1 * W[4], min_size=1, method=method)
    assert chosen(result) == [(2,), (0, 1), (0, 1, 2)]
    assert_allclose(result.sse, [8.08, 2.08, 0.08], rtol=1e-8)


def test_a_sum_of_other_columns_can_be_the_best(method):
    X, y = np.column_stack([W[1], W[2], W[1] + W[2]]), W[1] + W[2] + 0.1 * W[3]
    assert chosen(fs.best_subsets(X, y, method=method)) == [(), (2,), (0, 1)]
    assert_allclose(fs.all_sse(X, y), [16.08, 8.08, 8.08, 0.08, 0.08, 0.08, 0.08, np.nan])


def test_wide_data_gets_safe_defaults_and_says_so(method):
    X, noise = gaussian(0, 10, 20, 0, 0)
    y = 3 * X[:, 0] + 0.05 * noise
    result = fs.best_subsets(X, y, method=method)
    assert (result.criterion, result.sizes.max(), result.at(size=1).indices) == ("ebic", 4, (0,))
    assert "ebic and sizes stop at 4" in str(result)
    assert np.isnan([result.best.criteria["cp"], result.best.criteria["sawa_bic"]]).all()
    assert fs.best_subsets(X, y, max_size=6, method=method).sizes.max() == 6


@pytest.mark.parametrize("criterion", ["cp", "sawa_bic"])
def test_wide_data_needs_a_given_error_variance(criterion, method):
    X, y = gaussian(0, 10, 20)
    options = {"criterion": criterion, "max_size": 2, "top": 5, "method": method}
    with refused("sigma2"):
        fs.best_models(X, y, **options)
    expected = Oracle(X, y, max_size=2, sigma2=4).best_models(criterion, 5)
    assert_finds(fs.best_models(X, y, sigma2=4, **options), expected)


def test_undefined_criteria_are_nan_and_never_win(hald, method):
    result = fs.best_subsets(hald[:5], "y", max_size=4, method=method)
    assert np.isnan(result.values("adjr2")).tolist() == [False] * 4 + [True]
    assert np.isnan(result.values("aicc")).tolist() == [False] * 2 + [True] * 3
    assert result.best_by("aicc").p < 3
    assert all(result.best_by(criterion).p < 5 for criterion in ("r2", "adjr2", "aic", "sbc"))


def test_a_full_set_of_dummies_costs_its_rank(method):
    level, x = np.repeat([0, 1, 2], 4), np.tile([-1, 1], 6)
    y = 3 * level + x + 0.5 * np.tile([1, 1, -1, -1], 3)
    design = fs.Design(np.column_stack([np.eye(3)[level], x]), y, groups={"g": [0, 1, 2]})
    result = fs.best_subsets(design, nbest=9, method=method)
    assert_allclose(result.sse, [87, 15, 75, 3])
    assert [model.p for model in result.models] == [1, 3, 2, 4]


@pytest.mark.parametrize("names", [["x1", "x2", "x3", "x4"], ["a", "a1", "a10", "a11"]])
def test_every_forced_term_is_kept(hald, names, method):
    hald.columns = [*names, "y"]
    result = fs.best_subsets(hald, "y", include=names[2:], nbest=9, method=method)
    assert chosen(result) == [(2, 3), (0, 2, 3), (1, 2, 3), (0, 1, 2, 3)]
    assert_allclose(result.sse[:2], [175.7380, 50.8361], atol=5e-5)


def test_rivals_are_never_together(hald, method):
    rivals = [["x1", "x3"], ["x2", "x4"]]
    result = fs.best_models(hald, "y", at_most_one=rivals, top=99, method=method)
    assert (len(result), result.best.terms) == (9, ("x1", "x2"))


def test_the_empty_model_competes_unless_ruled_out(method):
    X, y = W[1:4].T, W[7] + [0.1, 0.2, 0.3] @ W[1:4]
    empty, single = (
        fs.best_models(X, y, criterion="sbc", min_size=size, method=method).best for size in (0, 1)
    )
    assert (empty.indices, single.indices) == ((), (2,))
    assert_allclose([empty.sse, single.sse], [9.12, 8.4])


@pytest.mark.parametrize("level", [5.0, 0.0, 0.1])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_constant_response_gives_the_empty_model(hald, level, criterion, method):
    for search in (fs.best_subsets, fs.best_models):
        best = search(hald.assign(y=level), "y", criterion=criterion, method=method).best
        assert (best.terms, best.sse, best.intercept) == ((), 0, pytest.approx(level))
        assert np.isnan(best.criteria["r2"])


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_smallest_perfect_fit_wins(criterion, method):
    X, _ = gaussian(1, 30, 8)
    best = fs.best_models(X, X[:, 2] - X[:, 6] + 7, criterion=criterion, method=method).best
    assert (best.indices, best.sse) == ((2, 6), 0)


def test_a_constant_column_is_reported_and_never_chosen(frame, method):
    result = fs.best_subsets(frame.assign(b=0.1), "y", method=method)
    assert not result.support[:, 1].any()
    assert "(rank 0): 'b'" in str(result)


def test_two_rows_give_the_mean_and_one_row_is_refused(method):
    X, y = np.array([[1.0, 5.0], [2.0, 3.0]]), np.array([1.0, 4.0])
    best = fs.best_subsets(X, y, method=method).best
    assert (best.terms, best.intercept) == ((), pytest.approx(2.5))
    assert_allclose(fs.all_sse(X, y), [4.5, 0, 0, np.nan])
    assert_allclose(fs.all_sse(X[:1], y[:1]), [0, np.nan, np.nan, np.nan])
    with refused("n = 1 is too few rows"):
        fs.best_subsets(X[:1], y[:1], method=method)
