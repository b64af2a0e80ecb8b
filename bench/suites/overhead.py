"""What a call costs besides its search: start-up, compilation, small calls and memory."""

import os
import subprocess
import sys
import tempfile
import tracemalloc

import numpy as np

import fastsel as fs
from bench.measure import timed
from bench.problems import load

FUNCTIONS = ["best_subsets", "best_models", "forward", "backward", "stepwise", "lars", "lasso_path"]
FIRST_CALL = """
import numpy as np, fastsel as fs
data = np.random.default_rng(0).normal(size=(100, 11))
print(fs.{}(data[:, 1:], data[:, 0]))
"""


def fresh_process(script, **environment):
    command, environment = [sys.executable, "-c", script], {**os.environ, **environment}
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)


def run(report, seed):
    report.heading("A call on 100 x 10, over the time of numpy.linalg.lstsq")
    X, y = load("ar-10", seed, 100)
    for name in FUNCTIONS:
        getattr(fs, name)(X, y)
        ours = timed(getattr(fs, name), X, y, budget=0.3).seconds
        lstsq = timed(np.linalg.lstsq, X, y, budget=0.3).seconds
        detail = f"{1e6 * ours:6.0f} µs  lstsq {1e6 * lstsq:.0f} µs"
        report.figure(name, ours / lstsq, most=10, detail=detail)

    report.heading("A fresh process to its first result, over importing numba and scipy.linalg")
    imports = timed(fresh_process, "import numba, scipy.linalg", budget=2).seconds
    for name in ("best_subsets", "stepwise", "lasso_path"):
        ours = timed(fresh_process, FIRST_CALL.format(name), budget=2).seconds
        report.figure(name, ours / imports, most=2.5, detail=f"{ours:7.2f} s  {imports:.2f} s")

    report.heading("The first call ever, compiling")
    for name in ("best_subsets", "stepwise", "lasso_path", "model_average", "shapley_r2"):
        with tempfile.TemporaryDirectory() as cache:
            first = timed(
                fresh_process, FIRST_CALL.format(name), NUMBA_CACHE_DIR=cache, budget=1e-9
            )
        report.figure(name, first.seconds, "s", most=20)

    report.heading("Peak memory, as a share of X")
    X, y = load("ar-30", seed, 200_000)
    fs.Design(X, y)  # so that compiling is not counted
    tracemalloc.start()
    fs.best_subsets(X, y, method="enumerate")
    report.figure(
        "200,000 x 30, enumerated", tracemalloc.get_traced_memory()[1] / X.nbytes, "", most=0.25
    )
    tracemalloc.stop()
