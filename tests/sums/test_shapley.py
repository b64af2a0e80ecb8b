"""shapley_r2 against brute force, and against the properties that define it."""

import math
import pickle

import numpy as np
import pytest
from checks import refused
from numpy.testing import assert_allclose, assert_array_equal
from oracle import Oracle
from oracle_sums import gains_by_size
from problems import gaussian, random_problem

import fastsel as fs

KEPT = ("intercept", "weights", "frequencies", "include", "exclude")


@pytest.mark.parametrize("seed", [*range(120), *range(1000, 1006)])
def test_gains_are_those_of_brute_force(seed):
    X, y, given, _, constrained = random_problem(seed, *((11, 13) if seed >= 1000 else ()))
    options = {name: given[name] for name in KEPT if name in given}
    oracle = Oracle(X, y, constrained.terms, **options)
    if oracle.model(sorted(oracle.include)) is None:
        with pytest.raises(fs.InputError):
            fs.shapley_r2(X, y, groups=given.get("groups"), **options)
        return
    result = fs.shapley_r2(X, y, groups=given.get("groups"), **options)
    if not oracle.sst:
        assert not result.values.any()
        return
    free = [t for t in oracle.candidates if oracle.df[t] and t not in oracle.include]
    assert_allclose(result.by_size, gains_by_size(oracle, free), atol=1e-10)
    assert_allclose(result.values.sum(), result.r2 - result.forced_r2, atol=1e-10)


@pytest.mark.parametrize("kind", ["plain", "ill-conditioned"])
def test_many_terms_agree_with_all_sse(kind):
    X, y = gaussian(1, 90, 22)
    X = X if kind == "plain" else X[:, :1] + 1e-5 * X
    sse = fs.all_sse(X, y)
    sizes = np.bitwise_count(np.arange(len(sse)))
    chances = np.array([1 / (22 * math.comb(21, size)) for size in range(22)])
    expected = []
    for term in range(22):
        pairs, others = (v.reshape(-1, 2, 1 << term) for v in (sse, sizes))
        expected.append((chances[others[:, 0]] * (pairs[:, 0] - pairs[:, 1])).sum() / sse[0])
    assert_allclose(fs.shapley_r2(X, y).values, expected, 1e-8)


def test_copies_of_a_column_share_equally():
    X, y = gaussian(2, 60, 22)
    result = fs.shapley_r2(np.column_stack([X, -3 * X[:, 4]]), y)
    assert_allclose(result.values[4], result.values[22])
    assert_allclose(result.by_size[4, -1], 0, atol=1e-13)
    assert_allclose(result.values.sum(), fs.fit(X, y, terms=range(22)).criteria["r2"])


def test_answer_is_identical_on_any_number_of_threads():
    design = fs.Design(*gaussian(3, 80, 26))
    one = fs.shapley_r2(design, threads=1).by_size
    for threads in (2, 5):
        assert_array_equal(fs.shapley_r2(design, threads=threads).by_size, one)


def test_result_prints_pickles_and_plots(frame):
    result = pickle.loads(pickle.dumps(fs.shapley_r2(frame, "y", include="b")))
    table = result.to_frame()
    assert list(table) == ["term", "shapley", "share", "gain_0", "gain_1", "gain_2"]
    assert_allclose(table["share"].sum(), 1)
    lines = str(result).splitlines()
    assert lines[1] == f"Forced, with R2 = {fs.fit(frame, 'y', terms='b').criteria['r2']:.4f}: b."
    assert lines[4].split()[:2] == ["g", f"{result.values[3]:.6f}"]
    ax = pytest.importorskip("matplotlib.figure").Figure().subplots()
    widths = [bar.get_width() for bar in result.plot(ax=ax).patches]
    assert widths == sorted(result.values, reverse=True)


def test_terms_that_need_others_are_refused_unless_those_are_forced(frame):
    with refused("'a:g' needs 'a'"):
        fs.shapley_r2("y ~ a * g + b", frame)
    result = fs.shapley_r2("y ~ a * g + b", frame, include=["a", "g"])
    assert_allclose(result.values.sum(), result.r2 - result.forced_r2)


def test_a_split_with_no_end_is_refused():
    with refused("join some in groups"):
        fs.shapley_r2(*gaussian(0, 100, 60))
