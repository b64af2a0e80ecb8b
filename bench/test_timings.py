"""pytest-benchmark cases, to compare one commit with another: `pytest bench`."""

import pytest

import fastsel as fs
from bench.problems import load

CASES = {
    "small call": (fs.best_subsets, "ar-10", {}),
    "enumerate": (fs.best_subsets, "ar-28", {"method": "enumerate", "threads": 1}),
    "enumerate orthogonally": (fs.best_subsets, "ill-26", {"method": "enumerate", "threads": 1}),
    "store every SSE": (fs.all_sse, "ar-22", {"threads": 1}),
    "every size": (fs.best_subsets, "diabetes-50", {"threads": 1}),
    "best SBC": (fs.best_models, "diabetes-64", {"criterion": "sbc", "threads": 1}),
    "best three of many": (fs.best_subsets, "null-500", {"max_size": 3, "threads": 1}),
    "stepwise": (fs.stepwise, "ar-300", {}),
    "lasso path": (fs.lasso_path, "equi-1000", {}),
}


@pytest.mark.parametrize("case", CASES)
def test_timing(benchmark, case):
    function, problem, options = CASES[case]
    X, y = load(problem)
    first = function(X, y, **options)  # compiles
    assert str(benchmark(function, X, y, **options)) == str(first)
