"""fastsel as a backend: in other people's threads, workers and locked-down installs."""

import multiprocessing
import shutil
import subprocess
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from problems import gaussian

import fastsel as fs

CALLS = """
X, y = problems.gaussian(0, 60, 22)
for name in "best_subsets best_models stepwise lasso_path model_average shapley_r2".split():
    str(getattr(fs, name)(X, y))
str(fs.best_models_many(X, X[:, :3] + y[:, None]))
result = fs.best_subsets(X, y, weights=X[:, 0] ** 2, groups={"g": [1, 2]})
result.best.summary(), result.errors(X, y), fs.all_sse(X[:, :5], y), str(fs.fit(X, y))
str(fs.cross_validate(fs.best_subsets, X.tolist(), y)), fs.Design.from_chunks([(X, y), (X, y)])
"""


def everything(seed):
    X, y = gaussian(seed, 60, 23)
    return np.concatenate(
        [
            fs.best_subsets(X, y, method="enumerate").sse,
            fs.best_models(X, y, top=5).sse,
            fs.stepwise(X, y).sse,
            fs.lasso_path(X, y).sse,
            fs.model_average(X, y).coef,
            fs.shapley_r2(X, y).values,
            fs.best_models_many(X, X[:, :3] + y[:, None]).sse[:, 0],
        ]
    ).tolist()


@pytest.fixture(scope="module")
def expected():
    return [everything(seed) for seed in range(8)]


def test_many_threads_can_call_at_once(expected):
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(everything, range(8))) == expected


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_can_call_after_their_parent_has(expected, start):
    if start not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {start}")
    data = [gaussian(seed, 60, 23) for seed in range(4)]
    with ProcessPoolExecutor(2, multiprocessing.get_context(start)) as workers:
        averages = list(workers.map(fs.model_average, *zip(*data, strict=True), timeout=120))
    for average, own in zip(averages, data, strict=True):
        assert average.coef.tolist() == fs.model_average(*own).coef.tolist()


def test_array_calls_are_silent_and_change_and_import_nothing_else(expected, python):
    script = f"""
import gc, os, signal, sys, threading, warnings, numba, numpy as np, scipy.linalg, scipy.special
import problems

def state():
    return (dict(os.environ), np.geterr(), np.get_printoptions(), np.random.get_state()[1].tolist(),
            list(warnings.filters), signal.getsignal(signal.SIGINT), threading.active_count(),
            gc.isenabled(), sys.getrecursionlimit())

numba.njit(lambda: 0)()
before = state()
import fastsel as fs
{CALLS}
assert state() == before
assert not {{"pandas", "polars", "tqdm", *fs.extras.PACKAGES}} & set(sys.modules)
"""
    done = subprocess.run([*python, script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_it_runs_where_no_cache_can_be_written(python, tmp_path, monkeypatch):
    package = shutil.copytree(
        Path(fs.__file__).parent, tmp_path / "fastsel", ignore=shutil.ignore_patterns("__pycache__")
    )
    blocker = package / "kernels" / "__pycache__"
    blocker.touch()  # a file in the way stops even the superuser
    for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
        monkeypatch.setenv(name, str(blocker))
    script = "import fastsel as fs; print(fs.fit([[0.], [1], [2]], [0, 1, 3], terms=[0]).sse)"
    printed = subprocess.check_output([*python, script], cwd=tmp_path, stderr=subprocess.STDOUT)
    assert float(printed) == pytest.approx(1 / 6)
    assert not list(tmp_path.rglob("*.nb[ic]"))
