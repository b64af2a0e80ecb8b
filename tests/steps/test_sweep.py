import copy
import pickle

import numpy as np
import pytest
from checks import refused
from naive_steps import ExactOracle
from numpy.testing import assert_allclose
from oracle import Oracle
from problems import gaussian, random_problem

import fastsel as fs


def toggle(sweep, term):
    (sweep.drop if term in sweep else sweep.add)(term)


def toggled(oracle, terms):
    fits = [oracle.model(sorted({term} ^ set(terms))) for term in range(len(oracle.terms))]
    return [fit.sse if fit else np.nan for fit in fits]


def test_the_textbook_fit(hald):
    sweep = fs.Sweep(hald, "y", start=["x4", "x2"])
    sweep.add(0)
    sweep.drop("x4")
    assert (sweep.terms, repr(sweep)) == (("x1", "x2"), "Sweep for y: x1, x2; SSE = 57.90448")
    assert_allclose(
        [sweep.intercept, *sweep.coef], [52.577349, 1.468306, 0.662250, 0, 0], atol=1e-6
    )
    assert_allclose(sweep.sse_if_toggled(), [906.3363, 1265.6867, 48.1106, 47.9727], atol=1e-4)
    assert sweep.model().criteria["cp"] == pytest.approx(2.6782, abs=1e-4)


def test_random_moves_on_awkward_data_agree_with_refitting():
    for seed in range(120):
        X, y, options, _, full = random_problem(seed)
        data = {
            key: options[key] for key in ("intercept", "weights", "frequencies") if key in options
        }
        sweep = fs.Sweep(X, y, groups=options.get("groups"), **data)
        oracle, rng = Oracle(X, y, full.terms, **data), np.random.default_rng(seed)
        for term in rng.integers(len(full.terms), size=12).tolist():
            expected = toggled(oracle, sweep.indices)
            assert_allclose(sweep.sse_if_toggled(), expected, rtol=1e-7)
            if np.isnan(expected[term]):
                with refused("linearly dependent"):
                    sweep.add(term)
            else:
                toggle(sweep, term)
                assert_allclose(sweep.sse, expected[term], rtol=1e-7)
                assert_allclose(
                    sweep.intercept + X @ sweep.coef, oracle.model(sweep.indices).fitted, atol=1e-7
                )


def test_a_million_moves_leave_it_as_good_as_a_fresh_fit():
    X, y = gaussian(0, 100, 20, 0.99)
    X[:, 1] = X[:, 0] + 1e-7 * X[:, 1] ** 2  # a quarter of the models are nearly singular
    sweep, inside = fs.Sweep(X, y), [False] * 20
    for term in np.random.default_rng(0).integers(20, size=1_000_000).tolist():
        (sweep.drop if inside[term] else sweep.add)(term)
        inside[term] ^= True
    for term in (0, 1):
        if term in sweep:
            sweep.drop(term)
    fresh = fs.fit(X, y, terms=sweep.terms)
    assert_allclose(sweep.sse, fresh.sse, rtol=1e-13)
    assert_allclose(sweep.coef, fresh.coef, rtol=1e-11)
    assert_allclose(sweep.sse_if_toggled(), toggled(Oracle(X, y), sweep.indices), rtol=1e-11)


def test_a_nearly_singular_model_leaves_no_trace():
    X, y = gaussian(1, 30, 6)
    X[:, 1] = X[:, 0] + 1e-11 * X[:, 1]
    sweep = fs.Sweep(X, y, start=[2, 0, 1, 3, 4])
    sweep.drop(1)
    expected = np.delete(toggled(ExactOracle(X, y), sweep.indices), 1)
    assert_allclose(np.delete(sweep.sse_if_toggled(), 1), expected, rtol=1e-12)


def test_copies_move_on_their_own(hald):
    sweep = fs.Sweep(hald, "y", start=["x1"])
    for other in (copy.deepcopy(sweep), pickle.loads(pickle.dumps(sweep))):
        other.add("x2")
        assert (other.sse, sweep.sse) == pytest.approx((57.90448, 1265.68675))


def test_a_refused_move_changes_nothing(hald):
    sweep = fs.Sweep(hald.assign(twin=hald.x1, flat=1.0), "y", start="x1")
    before = sweep.sse_if_toggled()
    for move, term, words in [
        (sweep.add, "x1", "'x1' is already in the model"),
        (sweep.drop, "x2", "'x2' is not in the model"),
        (sweep.add, "twin", "'twin' is linearly dependent"),
        (sweep.add, "flat", "'flat' is linearly dependent"),
        (sweep.add, "x9", "there is no term 'x9'"),
    ]:
        with refused(words):
            move(term)
    assert_allclose(sweep.sse_if_toggled(), before, rtol=1e-14)
