"""Every method takes the steps that refitting each candidate would take."""

import os
from itertools import pairwise

import numpy as np
import pytest
from checks import assert_finds
from naive_steps import ExactOracle, NaiveSteps
from numpy.testing import assert_allclose
from oracle import CRITERIA, Oracle
from problems import gaussian, random_problem

import fastsel as fs

SEEDS = range(int(os.environ.get("FASTSEL_SEEDS", "250")))
METHODS = ["forward", "backward", "stepwise", "maxr", "minr"]
HARD_CASES = """constant dummy_trap duplicate filip lasso_duplicate lasso_near_collinear lasso_ties
    lasso_wide lasso_y_huge lasso_y_tiny longley near_collinear near_perfect offset perfect_fit
    polynomial scales sum_last suppressor ties wide"""


def whole_path(naive, method):
    """The options for a method's longest path, and the fits on it."""
    if method == "forward":
        return {"slentry": 1}, naive.steps((), slentry=1)
    if method == "backward":
        return {"slstay": 0}, naive.steps(naive.full_model(), slstay=0)
    if method == "stepwise":
        return {}, naive.steps((), 0.15, 0.15)
    return {}, naive.swaps((), method == "minr")


def random_rules(rng, method, criterion, oracle):
    """fastsel's options for some way to rank and to stop, and the fits that they should give."""
    naive, rules, start = NaiveSteps(oracle), {}, ()
    if method != "backward" and rng.random() < 0.3:
        start = np.flatnonzero(rng.random(len(oracle.terms)) < 0.4).tolist()
        first = frozenset(start) | naive.forced
        if (
            naive.is_model(first)
            and len(first) <= oracle.max_size
            and naive.fit(first).p < oracle.n
        ):
            rules["start"] = start
        else:
            start = ()
    if method in ("maxr", "minr"):
        return rules, naive.swaps(start, method == "minr")
    levels = {"slentry": rng.choice([0.05, 0.3, 0.7, 1]), "slstay": rng.choice([0, 0.05, 0.3, 0.7])}
    levels.pop({"forward": "slstay", "backward": "slentry"}.get(method), None)
    if rng.random() < 0.3:
        rules["stop"] = naive.stop = rng.choice(CRITERIA[:4]).item()
    if rng.random() < 0.5:
        rules |= levels
    else:
        rules["criterion"] = naive.criterion = criterion
        levels = dict.fromkeys(levels, 0.5)
        if naive.stop:
            levels |= {"slstay": 0} if method == "backward" else {"slentry": 1}
        if method == "stepwise":
            rules["competitive"] = levels["competitive"] = rng.random() < 0.5
    return rules, naive.steps(naive.full_model() if method == "backward" else start, **levels)


def is_possible(method, oracle):
    naive = NaiveSteps(oracle)
    return (
        naive.is_model(naive.forced)
        and len(naive.forced) <= oracle.max_size
        and naive.fit(naive.forced).p < oracle.n
        and not (method == "backward" and oracle.saturated)
    )


@pytest.mark.parametrize("name", METHODS)
def test_random_problems_with_every_option(name):
    compared = 0
    for seed in SEEDS:
        X, y, options, criterion, oracle = random_problem(seed)
        rules, path = {}, None
        if is_possible(name, oracle):
            rules, path = random_rules(np.random.default_rng(seed), name, criterion, oracle)
        if path is None or not oracle.min_size <= len(path[-1].terms) <= oracle.max_size:
            with pytest.raises(fs.InputError):
                getattr(fs, name)(X, y, **options, **rules)
            continue
        print("seed", seed)
        result = getattr(fs, name)(X, y, **options, **rules)
        assert_finds(result, path)
        if name not in ("maxr", "minr"):
            tests = [NaiveSteps(oracle).f_test(*path[i : i + 2]) for i in range(len(path) - 1)]
            found = [(step.f_value, step.p_value) for step in result.steps]
            assert_allclose(found, tests, rtol=1e-6, atol=1e-6)
        compared += 1
    assert compared > 0.4 * len(SEEDS)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("correlation", [0.5, 0.999])
def test_long_paths(name, correlation):
    X, y = gaussian(1, 80, 12 if name == "minr" else 24, correlation, 10)
    rules, path = whole_path(NaiveSteps(Oracle(X, y)), name)
    assert_finds(getattr(fs, name)(X, y, **rules), path)


@pytest.mark.parametrize("name", ["forward", "stepwise", "maxr"])
def test_wide_data_to_the_last_degree_of_freedom(name):
    X, y = gaussian(2, 9, 150)
    rules, path = whole_path(NaiveSteps(Oracle(X, y)), name)
    assert_finds(getattr(fs, name)(X, y, max_size=150, **rules), path)


@pytest.mark.parametrize("case", HARD_CASES.split())
def test_hard_cases_against_exact_arithmetic(shared, case):
    values = np.loadtxt(shared / "hard-cases" / f"{case}.csv", delimiter=",", skiprows=1)
    X, y = values[:, :-1], values[:, -1]
    naive = NaiveSteps(ExactOracle(X, y))
    for name in METHODS:
        if is_possible(name, naive.oracle):
            print(name)
            rules, path = whole_path(naive, name)
            assert_finds(getattr(fs, name)(X, y, max_size=X.shape[1], **rules), path)


@pytest.mark.parametrize("name", METHODS)
def test_a_group_that_is_itself_ill_conditioned(name):
    X, y = gaussian(3, 40, 9)
    X[:, :5] = np.linspace(3, 4, 40)[:, None] ** np.arange(1, 6)
    terms = [[0, 1, 2, 3, 4], [5], [6, 7], [8]]
    rules, path = whole_path(NaiveSteps(ExactOracle(X, y, terms)), name)
    result = getattr(fs, name)(X, y, groups={"powers": terms[0], "pair": terms[2]}, **rules)
    assert_finds(result, path)


@pytest.mark.parametrize("name", ["maxr", "minr"])
@pytest.mark.parametrize("seed", range(12))
def test_swaps_among_terms_of_many_widths(name, seed):
    X, y = gaussian(seed, 90, 22, [0.3, 0.9, 0.9999][seed % 3], 12)
    if seed % 4 == 0:
        X[:, 5] = X[:, 0] - X[:, 20]  # a group that overlaps two other terms
    terms = [list(range(*ends)) for ends in pairwise([0, 1, 2, 3, 7, 8, 10, 13, 14, 19, 21, 22])]
    groups = {f"g{term[0]}": term for term in terms if len(term) > 1}
    start = (3, 4, 6) if seed % 2 else ()
    path = NaiveSteps(Oracle(X, y, terms)).swaps(start, name == "minr")
    assert_finds(getattr(fs, name)(X, y, groups=groups, start=start), path)


@pytest.mark.parametrize("noise", [1.0, 1e-4])
@pytest.mark.parametrize("correlation", [0.5, 0.99])
def test_forward_from_a_cross_product_is_within_the_tie_tolerance(correlation, noise):
    X, y = gaussian(4, 6000, 140, correlation, 0)
    y = X[:, ::3].sum(axis=1) + noise * y
    design = fs.Design(X, y)
    assert design.reduced.most_t < np.inf
    result = fs.forward(design, slentry=1)
    order = [design.terms.index(step.term) for step in result.steps]
    along = np.linalg.qr(np.column_stack([np.ones(6000), X[:, order], y]), "r")[1:, -1]
    assert_allclose(result.sse, np.cumsum(along[::-1] ** 2)[::-1], rtol=5e-11)
    sweep = fs.Sweep(design)
    for term, sse in zip(order, result.sse[1:], strict=True):
        assert sse <= sweep.sse_if_toggled().min() * (1 + 2e-10)
        sweep.add(term)
