"""model_average against brute force, published values, and itself by other routes."""

import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from checks import peak_bytes, refused
from numpy.testing import assert_allclose, assert_array_equal
from oracle import Oracle
from oracle_sums import average
from problems import gaussian, random_problem
from scipy.special import softmax

import fastsel as fs

PRIORS = ["uniform", ("bernoulli", 0.2), ("beta-binomial", 1.5, 4)]


def assert_agrees(result, expected, with_slopes=True):
    assert_allclose(result.inclusion, expected.inclusion, atol=1e-9)
    sizes = np.trim_zeros(expected.sizes, "b")
    assert_allclose(result.size_probabilities[: len(sizes)], sizes, atol=1e-9)
    ranked = sorted(expected.probabilities.values(), reverse=True)
    assert_allclose(result.probabilities, ranked[:10], atol=1e-9)
    own = [expected.probabilities[model.indices] for model in result.models]
    assert_allclose(result.probabilities, own, atol=1e-9)
    if with_slopes:
        assert_allclose(result.coef, expected.coef, 1e-7, 1e-9)
        known = ~np.isnan(expected.coef_sd)
        assert_allclose(result.coef_sd[known], expected.coef_sd[known], 1e-7, 1e-9)


@pytest.mark.parametrize("seed", [*range(150), *range(1000, 1008)])
def test_average_is_that_of_brute_force(seed):
    X, y, options, _, oracle = random_problem(seed, *((11, 13) if seed >= 1000 else ()))
    options.pop("sigma2", None)
    fits = oracle.models()
    if not fits or not oracle.sst:
        return assert_nothing_to_explain(X, y, options, fits)
    criterion = [None, None, "sbc", "aic"][seed % 4] if min(f.sse for f in fits) > 0 else None
    g = None if criterion or seed % 8 else 3.5
    # The prior is over the terms that can vary; with none of these, that is all of them.
    plain = all(oracle.df) and not {"include", "exclude", "requires"} & set(options)
    prior = PRIORS[seed % 3 if plain else seed % 2]
    if not any(f.p <= oracle.n - bool(criterion) for f in fits):
        with pytest.raises(fs.InputError):
            fs.model_average(X, y, g=g, criterion=criterion, **options)
        return None
    result = fs.model_average(X, y, g=g, criterion=criterion, model_prior=prior, **options)
    expected = average(oracle, g, criterion, prior)
    full_rank_terms = all(df in (0, len(t)) for df, t in zip(oracle.df, oracle.terms, strict=True))
    assert_agrees(result, expected, full_rank_terms)
    if criterion:
        used = oracle.root > 0
        assert_allclose(result.predict(X)[used], expected.fitted[used], atol=1e-7)
    return None


def assert_nothing_to_explain(X, y, options, fits):
    if fits:
        result = fs.model_average(X, y, **options)
        assert not result.coef.any()
        assert_allclose(result.size_probabilities.sum(), 1)
    else:
        with pytest.raises(fs.InputError):
            fs.model_average(X, y, **options)


def test_the_prior_is_over_the_terms_that_are_free():
    X, y = gaussian(1, 40, 8)
    options = {"include": [2], "exclude": [5, 6]}
    result = fs.model_average(X, y, model_prior="beta-binomial", **options)
    prior = ("beta-binomial", 1, 1)
    assert_agrees(result, average(Oracle(X, y, **options), prior=prior, forced=1, free=5))


@pytest.mark.parametrize("widths", [[1] * 23, [2] * 12, [3] * 10, [1, 2, 1, 4, 3] * 3])
def test_many_terms_agree_with_weights_from_all_sse(widths):
    edges = np.cumsum([0, *widths]).tolist()
    groups = {f"g{a}": range(a, b) for a, b in itertools.pairwise(edges) if b > a + 1}
    X, y = gaussian(2, 90, edges[-1])
    design = fs.Design(X, y, groups=groups)
    sse, masks = fs.all_sse(design), np.arange(1 << len(widths), dtype=np.int32)
    slopes = sum((masks >> term & 1) * width for term, width in enumerate(widths))
    weights = softmax(-slopes / 2 * np.log(91) - 44.5 * np.log1p(90 * sse / sse[0]))
    result = fs.model_average(design)
    expected = [weights[masks >> term & 1 == 1].sum() for term in range(len(widths))]
    assert_allclose(result.inclusion, expected, 1e-10)
    assert_allclose(result.size_probabilities, np.bincount(np.bitwise_count(masks), weights), 1e-9)

    # The moments must be those of a mixture of the two halves of the models.
    halves = [fs.model_average(design, **{option: [0]}) for option in ("include", "exclude")]
    shares = np.array([expected[0], 1 - expected[0]])
    assert_allclose(result.coef, shares @ [half.coef for half in halves], 1e-9, 1e-12)
    squares = [half.coef_sd**2 + (half.coef - result.coef) ** 2 for half in halves]
    assert_allclose(result.coef_sd**2, shares @ squares, 1e-9)


@pytest.mark.parametrize("criterion", [None, "sbc"])
@pytest.mark.parametrize("noise", [1, 1e-4])
def test_a_million_rows_neither_overflow_nor_lose_the_variances(criterion, noise):
    X, errors = gaussian(3, 200, 9, true_terms=0)
    y = X[:, :4].sum(axis=1) + noise * errors
    counts = np.full(200, 5000.0)
    result = fs.model_average(X, y, frequencies=counts, criterion=criterion)
    expected = average(Oracle(X, y, frequencies=counts), criterion=criterion)
    assert_allclose(result.inclusion, expected.inclusion, atol=1e-5)  # n·eps/noise, in the oracle
    assert_allclose(result.coef_sd, expected.coef_sd, 1e-4)


def test_strong_terms_spare_most_of_a_large_average():
    X, errors = gaussian(4, 2000, 46, 0, 0)
    result = fs.model_average(X, X[:, :30].sum(axis=1) + errors / 2, time_limit=60)
    rest = fs.model_average(X, X[:, :30].sum(axis=1) + errors / 2, include=range(30))
    assert_allclose(result.inclusion, rest.inclusion, atol=1e-10)
    assert_allclose(result.coef_sd, rest.coef_sd, 1e-8)


def test_small_models_among_more_columns_than_rows():
    X, y = gaussian(5, 20, 70)
    result = fs.model_average(X, y, max_size=2)
    assert_agrees(result, average(Oracle(X, y, max_size=2)))


def test_a_dependent_subset_weighs_nothing():
    X, y = gaussian(6, 30, 2)
    result = fs.model_average(np.column_stack([X, X.sum(axis=1)]), y)
    assert len(result.models) == 7
    assert_allclose(result.probabilities.sum(), 1)
    assert np.isfinite(result.coef_sd).all()


def test_perfect_fits_share_the_weight_of_a_criterion_by_their_penalties():
    X, _ = gaussian(7, 50, 6)
    result = fs.model_average(X, X[:, 1] - X[:, 4], criterion="sbc")
    extra = 1 / (1 + 50**0.5)
    assert_allclose(result.inclusion, [extra, 1, extra, extra, 1, extra])
    assert_allclose(result.coef, [0, 1, 0, 0, -1, 0], atol=1e-12)


@pytest.mark.parametrize("options", [{}, {"criterion": "aic"}, {"model_prior": "beta-binomial"}])
def test_millions_of_perfect_fits_do_not_stall_an_average(options):
    X, _ = gaussian(7, 300, 27)
    result = fs.model_average(X, X[:, 1] - X[:, 4], time_limit=20, **options)
    assert [model.indices for model in result.models[:3]] == [(1, 4), (0, 1, 4), (1, 2, 4)]
    assert_allclose(np.delete(result.inclusion, [1, 4]), result.inclusion[0])


def test_answer_is_identical_on_any_number_of_threads():
    design = fs.Design(*gaussian(8, 80, 25))
    one, *others = (fs.model_average(design, threads=t) for t in (1, 2, 5))
    for other in others:
        for name in ("inclusion", "coef", "coef_sd", "probabilities"):
            assert_array_equal(getattr(other, name), getattr(one, name))


def test_memory_does_not_grow_with_the_number_of_subsets():
    X, y = gaussian(0, 100, 27)
    fs.model_average(X[:, :5], y)
    few, many = (peak_bytes(lambda k=k: fs.model_average(X[:, :k], y, threads=1)) for k in (21, 27))
    assert many < 2 * few


@pytest.mark.parametrize(
    ("name", "response", "key", "options"),
    [
        ("attitude", "rating", "g_equals_n_pip", {}),
        ("uscrime", "y", "g_equals_n_pip", {}),
        ("uscrime", "y", "sbc_weight_pip", {"criterion": "sbc"}),
    ],
)
def test_reference_inclusion_probabilities(shared, name, response, key, options):
    table = pd.read_csv(shared / f"reference/{name}.csv")
    if name == "uscrime":
        table = np.log(table.drop(columns="So")).assign(So=table["So"])
    expected = json.loads((shared / f"reference/{name}.json").read_text())["values"][key]["value"]
    result = fs.model_average(table, response, **options)
    tolerance = 5.1e-8 if name == "attitude" else 1e-11
    assert_allclose(result.inclusion, [expected[term] for term in result.terms], 0, tolerance)


def test_result_prints_pickles_and_plots(frame):
    result = pickle.loads(pickle.dumps(fs.model_average(frame, "y", top=3)))
    table = result.to_frame()
    assert table["term"].tolist() == ["a", "b", "c", "g", "g"]
    assert_array_equal(table["inclusion"], result.inclusion[[0, 1, 2, 3, 3]])
    assert str(result).startswith("Model average for y: n = 30, 4 terms, 16 subsets, g = 30")
    assert f"{result.probabilities[2]:.4g}" in str(result).splitlines()[-1]
    assert_allclose(result.predict(frame).mean(), frame["y"].mean())
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots(2)
    widths = [bar.get_width() for bar in result.plot(ax=axes[0]).patches]
    assert widths == sorted(result.inclusion, reverse=True)
    heights = [bar.get_height() for bar in result.plot("size", ax=axes[1]).patches]
    assert heights == result.size_probabilities.tolist()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"g": 0}, "g must be a positive number"),
        ({"g": 5, "criterion": "aic"}, "not both"),
        ({"criterion": "adjr2"}, "on the scale of a likelihood"),
        ({"criterion": "bic"}, "ambiguous"),
        ({"model_prior": "bernoulli"}, "('bernoulli', p)"),
        ({"model_prior": 1.0}, "below 1"),
        ({"model_prior": ("beta-binomial", 1, -2)}, "must be a positive number"),
        ({"top": 0}, "top must be"),
    ],
)
def test_a_bad_option_is_named(hald, options, words):
    with refused(words):
        fs.model_average(hald, "y", **options)


def test_an_average_is_whole_or_is_not_given():
    with refused("give a max_size"):
        fs.model_average(*gaussian(0, 100, 60))
    with pytest.raises(TimeoutError, match="time_limit"):
        fs.model_average(*gaussian(0, 100, 44, true_terms=0), time_limit=0.1)


def test_a_sharp_beta_binomial_prior_is_a_bernoulli():
    X, y = gaussian(0, 30, 6)
    sharp = fs.model_average(X, y, model_prior=("beta-binomial", 1e17, 3e17))
    assert_allclose(sharp.inclusion, fs.model_average(X, y, model_prior=0.25).inclusion)


def test_weights_from_a_criterion_do_not_go_to_saturated_models():
    result = fs.model_average(*gaussian(0, 10, 14), criterion="sbc")
    assert len(result.size_probabilities) == 1 + 4
    assert "sizes stop at 4" in str(result)
