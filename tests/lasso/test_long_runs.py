"""Limits, progress, Ctrl-C and memory."""

import sys

import numpy as np
import pytest
from checks import interruption_delays, peak_bytes
from numpy.testing import assert_allclose
from optimality import Conditions
from problems import gaussian

import fastsel as fs

CALLS = [
    (fs.lasso, {"alpha": 1e-3, "solver": "homotopy"}),
    (fs.lasso, {"t": 50, "solver": "qp"}),
    (fs.lasso, {"t": 50, "solver": "descent"}),
    (fs.lasso_path, {"solver": "descent"}),
]


@pytest.fixture(scope="module")
def large():
    return fs.Design(*gaussian(0, 400, 600))


@pytest.mark.parametrize(("function", "options"), CALLS)
@pytest.mark.parametrize("limit", [{"max_iter": 5}, {"time_limit": 1e-9}])
def test_a_solver_that_has_not_converged_raises(large, function, options, limit):
    with pytest.raises(fs.ConvergenceError, match=f"within {next(iter(limit))} = "):
        function(large, **options, **limit)


@pytest.mark.parametrize("method", [fs.lars, fs.lasso_path])
def test_a_time_limit_leaves_the_knots_that_are_sure(large, method):
    whole, cut = method(large), method(large, time_limit=1e-9)
    assert (cut.finished, cut.stop_reason) == (False, "time limit")
    assert 1 <= len(cut) < len(whole)
    assert_allclose(cut.coefs, whole.coefs[: len(cut)])
    assert "CUT SHORT" in str(cut)


@pytest.mark.parametrize(("function", "options"), [*CALLS, (fs.lars, {})])
def test_progress_rises_and_reaches_one_only_at_the_end(large, function, options):
    shares = []
    function(large, progress=shares.append, **options)
    assert shares == sorted(shares)
    assert 0 <= shares[0] <= shares[-2] < shares[-1] == 1


INTERRUPTED = """
import signal, time, fastsel as fs, problems
signal.signal(signal.SIGINT, signal.default_int_handler)
small, large = (fs.Design(*problems.gaussian(0, n, n)) for n in (5, 2500))
for solver in "homotopy", "descent", "qp":
    fs.lasso(small, t=0.1, solver=solver)
    try:
        print("solving", flush=True)
        fs.lasso(large, t=1e9, solver=solver, time_limit=20)
    except KeyboardInterrupt:
        print(time.monotonic(), flush=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_is_answered_promptly(python):
    delays = interruption_delays([*python, INTERRUPTED])
    assert len(delays) == 3
    assert np.median(delays) < 0.2  # one may meet a busy machine


def test_wide_data_needs_no_matrix_of_every_pair_of_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 50_000))
    y = X[:, -3:].sum(axis=1) + rng.normal(size=200) / 3
    paths = []
    assert peak_bytes(lambda: paths.append(fs.lasso_path(X, y))) < 3 * X.nbytes
    [path], truth = paths, Conditions(X, y)
    assert (path.best.indices, path.sizes[-1]) == ((49_997, 49_998, 49_999), 199)
    assert max(truth.excess(model.alpha, model.coef) for model in path.models[::20]) < 1e-9
