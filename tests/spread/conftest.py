from functools import partial
from types import SimpleNamespace

import pytest
from numpy.testing import assert_array_equal
from problems import gaussian

import fastsel as fs

# Each runs for a few tenths of a second: the function, its columns, and what must be the same.
JOBS = {
    "enumerate": (partial(fs.best_subsets, method="enumerate", nbest=2), 31, ("support", "sse")),
    "bound": (partial(fs.best_subsets, nbest=2), 62, ("support", "sse")),
    "top": (partial(fs.best_models, top=3000), 60, ("support", "sse")),
    "average": (fs.model_average, 28, ("inclusion", "coef", "coef_sd", "probabilities")),
    "shapley": (fs.shapley_r2, 30, ("by_size",)),
}


@pytest.fixture(scope="session", params=JOBS)
def job(request):
    """`run(**options)`, and `check(result)` against a run on one thread."""
    function, k, names = JOBS[request.param]
    run = partial(function, fs.Design(*gaussian(0, 200, k, 0.35, 0)))
    expected = run(threads=1)

    def check(result):
        for name in names:
            assert_array_equal(getattr(result, name), getattr(expected, name))

    return SimpleNamespace(run=run, check=check)
