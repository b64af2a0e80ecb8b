"""Every function against brute force, on random mixes of options and awkward data."""

from functools import cache

import numpy as np
import pytest
from checks import assert_finds, chosen
from numpy.testing import assert_allclose
from oracle import CRITERIA, Oracle
from problems import gaussian, random_problem

import fastsel as fs

SEEDS = [*range(200), *range(1000, 1012)]


@cache
def problem(seed):
    """Seeds from 1000 have 11 to 14 columns. The oracle fits its models only once."""
    X, y, options, criterion, oracle = random_problem(seed, *((11, 14) if seed >= 1000 else ()))
    oracle.models = cache(oracle.models)
    return X, y, options, criterion, oracle


def solvable(seed):
    *_, criterion, oracle = problem(seed)
    return any(oracle.may_win(criterion, fit) for fit in oracle.models())


@pytest.mark.parametrize("seed", SEEDS)
def test_searches_find_what_brute_force_finds(seed, method):
    X, y, options, criterion, oracle = problem(seed)
    options = {**options, "criterion": criterion, "method": method}
    keep = [1, 1, 2, 5, 40][seed % 5]
    if not solvable(seed):
        with pytest.raises(fs.InputError):
            fs.best_models(X, y, top=keep, **options)
        return
    by_size = fs.best_subsets(X, y, nbest=keep, **options)
    overall = fs.best_models(X, y, top=keep, **options)
    assert_finds(by_size, oracle.best_subsets(criterion, keep))
    assert_finds(overall, oracle.best_models(criterion, keep))
    assert by_size.best.indices == overall.best.indices == chosen(overall)[0]
    assert by_size.proved
    assert not by_size.gaps.any()


@pytest.mark.parametrize("seed", SEEDS)
def test_every_sse_is_that_of_least_squares(seed):
    X, y, options, _, oracle = problem(seed)
    options = {name: value for name, value in options.items() if name != "sigma2"}
    try:
        sse = fs.all_sse(X, y, **options)
    except fs.InputError:
        assert not oracle.models()
        return
    assert_allclose(sse, oracle.all_sse(), rtol=1e-6)
    [(masks, streamed)] = fs.iter_sse(X, y, **options)
    assert_allclose(streamed, sse[masks], rtol=1e-12)


@pytest.mark.parametrize("block", range(4))
def test_reported_criteria_and_predictions_follow_their_definitions(block, method):
    for seed in filter(solvable, SEEDS[block:120:4]):
        X, y, options, criterion, oracle = problem(seed)
        result = fs.best_subsets(X, y, criterion=criterion, method=method, **options)
        fits = oracle.best_subsets(criterion, 1)
        assert [model.p for model in result.models] == [fit.p for fit in fits]
        for name in CRITERIA:
            expected = [oracle.value(name, fit.sse, fit.p) for fit in fits]
            assert_allclose(result.values(name), expected, 1e-6, 1e-6, err_msg=f"{seed} {name}")
        used = oracle.root > 0
        fitted = np.column_stack([fit.fitted for fit in fits])
        assert_allclose(result.predict(X)[used], fitted[used], atol=1e-7, err_msg=str(seed))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("intercept", [True, False])
def test_each_criterion_ranks_all_models(criterion, intercept, method):
    X, y = gaussian(1, 25, 7)
    result = fs.best_models(X, y, top=1000, criterion=criterion, intercept=intercept, method=method)
    assert_finds(result, Oracle(X, y, intercept=intercept).best_models(criterion, 128))


@pytest.mark.parametrize("seed", range(60))
def test_fit_is_least_squares_or_refuses_dependent_terms(seed):
    X, y, options, _, constrained = problem(seed)
    data = {n: options[n] for n in ("intercept", "weights", "frequencies") if n in options}
    oracle = Oracle(X, y, constrained.terms, **data)
    design = fs.Design(X, y, groups=options.get("groups"), **data)
    picks = np.random.default_rng(seed).random(len(oracle.terms)) < 0.6
    terms = np.flatnonzero(picks).tolist()
    expected = oracle.model(terms)
    if expected is None:
        with pytest.raises(fs.InputError, match="linearly dependent"):
            fs.fit(design, terms=terms)
        return
    model, used = fs.fit(design, terms=terms[::-1]), oracle.root > 0
    assert (model.indices, model.p, model.n) == (expected.terms, expected.p, oracle.n)
    assert_allclose(model.sse, expected.sse, rtol=1e-6)
    assert_allclose((X @ model.coef + model.intercept)[used], expected.fitted[used], atol=1e-7)
