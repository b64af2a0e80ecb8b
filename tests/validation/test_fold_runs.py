"""Folds on threads, and searches that reuse another fold's plan, give what separate calls give."""

import sys
import threading

import numpy as np
import pandas as pd
import pytest
from checks import interruption_delays, refused
from numpy.testing import assert_allclose, assert_array_equal
from problems import gaussian

import fastsel as fs
from fastsel.methods import fold_runs, workers

X, Y = gaussian(2, 300, 12)


@pytest.fixture
def threads_used(monkeypatch):
    """Sends even the quickest folds to threads, and records which fitted them."""
    used, fitted = set(), fold_runs.Run._fitted

    def noted(*arguments):
        used.add(threading.current_thread())
        return fitted(*arguments)

    monkeypatch.setattr(fold_runs, "_SHORT", 0.0)
    monkeypatch.setattr(fold_runs, "_LONG", np.inf)
    monkeypatch.setattr(fold_runs.Run, "_fitted", noted)
    return used


@pytest.mark.parametrize(
    "select", [fs.best_subsets, fs.best_models, fs.stepwise, fs.lasso_path, fs.model_average]
)
def test_threads_change_no_error(threads_used, select):
    found = fs.cross_validate(select, X, Y, threads=3)
    assert threading.main_thread() not in threads_used
    assert_array_equal(found.fold_errors, fs.cross_validate(select, X, Y, threads=1).fold_errors)


@pytest.mark.parametrize("select", [fs.fit, lambda design: fs.forward(design)])
def test_a_function_without_the_option_of_threads_stays_on_the_callers(threads_used, select):
    fs.cross_validate(select, X, Y)
    assert threads_used == {threading.main_thread()}


def test_progress_on_threads_rises_once_and_is_reported_to_the_callers(threads_used, monkeypatch):
    monkeypatch.setattr(fold_runs, "_LONG", 0.0)
    calls = []

    def note(share):
        calls.append((share, threading.current_thread()))

    fs.cross_validate(fs.lasso_path, X, Y, threads=2, progress=note)
    shares, callers = zip(*calls, strict=True)
    assert (list(shares), shares[-1]) == (sorted(shares), 1)
    assert set(callers) == {threading.main_thread()} != threads_used


def test_an_error_on_a_thread_names_its_fold(threads_used):
    twins = np.column_stack([X, X[:, 0] + (np.arange(300) == 7)])
    with refused("on the training rows of fold 8"):
        fs.cross_validate(
            fs.forward, twins, Y, folds=np.arange(300) % 10, include=[0, 12], threads=2
        )


INTERRUPTED = """
import signal, time, fastsel as fs, problems
from fastsel.methods import fold_runs
signal.signal(signal.SIGINT, signal.default_int_handler)
fs.cross_validate(fs.best_subsets, *problems.gaussian(0, 30, 5))
endless = fs.Design(*problems.gaussian(0, 200, 76, 0, 0))

def select(design, **options):
    if design.n == 200:
        print("folds", flush=True)
        return fs.forward(design)
    return fs.best_subsets(design, time_limit=20, **options)

select.__module__, fold_runs._SHORT, fold_runs._LONG = "fastsel.test", 0, 0
fs.forward(endless)
try:
    fs.cross_validate(select, endless, threads=2)
except KeyboardInterrupt:
    print(time.monotonic(), flush=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_the_folds_in_progress(python):
    (delay,) = interruption_delays([*python, INTERRUPTED])
    assert delay < 2


@pytest.mark.parametrize("select", [fs.best_subsets, fs.best_models])
@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "cp"},
        {"criterion": "sawa_bic", "method": "enumerate"},
        {"include": "x3", "exclude": "x1", "max_size": 6, "requires": {"x0": ["g"]}},
        {"predictors": ["x0", "x1", "x2", "g", "rare"]},
    ],
)
def test_a_reused_plan_finds_what_a_new_one_does(select, options):
    table = pd.DataFrame(X).add_prefix("x").assign(g=list("abc") * 100, rare=np.arange(300) == 9)
    options = {"predictors": list(table)[:-1], "folds": 7} | options
    options["nbest" if select is fs.best_subsets else "top"] = 3
    found = fs.cross_validate(select, table, Y, **options)
    expected = fs.cross_validate(lambda design, **own: select(design, **own), table, Y, **options)
    assert_allclose(found.fold_errors, expected.fold_errors, rtol=1e-13)


def test_the_folds_of_a_search_share_one_workspace(monkeypatch):
    made, new_search = [], workers.new_search
    monkeypatch.setattr(workers, "new_search", lambda *own: made.append(1) or new_search(*own))
    fs.cross_validate(fs.best_subsets, X, Y, threads=1)
    assert len(made) == 2  # and one for all the rows
