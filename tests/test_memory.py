"""What is too large for the memory at hand is refused before any of it is taken."""

import subprocess
import sys

import pytest

SCRIPT = """
import resource, numpy as np, pandas as pd, fastsel as fs
X, codes = np.random.default_rng(0).normal(size=(100, 31)), np.arange(40_000)
factors = pd.DataFrame({j: pd.Categorical(codes % (4_000 + j)) for j in range(5)})
fs.best_models_many(X[:, :3], X[:, 3:])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 10**9, used + 10**9))
for call in (
    lambda: fs.all_sse(X[:, 1:], X[:, 0]),
    lambda: fs.best_models_many(X[:, :20], np.tile(X[:, 20:30], 100), top=100_000),
    lambda: fs.forward(factors, np.sin(codes)),
):
    try:
        call()
    except fs.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says how much memory is left")
def test_each_refusal_under_a_cap_gives_the_size(python):
    refusals = subprocess.check_output([*python, SCRIPT], text=True).splitlines()
    starts = [
        "all_sse needs 8.6 GB",
        "keeping 100,000 models for each of 1,000 responses needs 5.6 GB",
        "a design of 20,005 columns needs 6.4 GB",
    ]
    for refusal, start in zip(refusals, starts, strict=True):
        assert refusal.startswith(start)
        assert "B of memory is available" in refusal
