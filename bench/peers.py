"""Run a peer in R, on one thread, timed there from a matrix in memory to its result."""

import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from bench.measure import Timed
from bench.problems import load

_ADAPTERS = Path(__file__).with_name("peers.R")


@functools.cache
def r_version(package):
    """The installed version, or None."""
    if not shutil.which("Rscript"):
        return None
    command = ["Rscript", "-e", f'cat(format(packageVersion("{package}")))']
    return subprocess.run(command, capture_output=True, text=True).stdout or None


@functools.cache
def unpruned_rate():
    """The models a second of lmSubsets without its pruning; None if it is not installed."""
    k = 26  # its rate is the same at k = 30
    peer = run_r("lmSubsets", "unpruned", *load(f"iid-{k}"))
    return peer and 2**k / peer.seconds


def run_r(package, adapter, X, y, timeout=120):
    """Time one of the adapters in peers.R; None if its package is not installed."""
    if r_version(package) is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data")
        np.column_stack([X, y]).T.tofile(data)
        command = ["Rscript", str(_ADAPTERS), package, adapter, str(data), str(len(y))]
        one_thread = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        try:
            printed = subprocess.check_output(command, env=one_thread, timeout=timeout, text=True)
        except subprocess.TimeoutExpired:
            return Timed(timeout, None)
    seconds, *answer = map(float, printed.split())
    return Timed(seconds, np.array(answer))
