"""Assertions and measurements that several test files share."""

import json
import re
import signal
import subprocess
import time
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastsel as fs


def reference(shared, name, folder="reference"):
    """A shared table, its response, and the values known for it."""
    path = shared / folder / f"{name}.csv"
    about = json.loads(path.with_suffix(".json").read_text())
    return pd.read_csv(path), about.get("response", "y"), about.get("values", about)


def chosen(result):
    """The positions of each model's terms."""
    return [tuple(np.flatnonzero(row).tolist()) for row in result.support]


def assert_finds(result, fits):
    """The result holds the oracle's fits, in order."""
    assert chosen(result) == [fit.terms for fit in fits]
    assert_allclose(result.sse, [fit.sse for fit in fits], rtol=1e-6)


def assert_same_fit(model, expected, rtol=1e-9):
    assert model.n == expected.n
    assert_allclose(model.sse, expected.sse, rtol=rtol)
    assert_allclose(model.coef, expected.coef, rtol=rtol)
    assert_allclose(model.intercept, expected.intercept, rtol=rtol)


@contextmanager
def refused(words):
    """The block raises an InputError of one line, with these words in it."""
    with pytest.raises(fs.InputError, match=re.escape(words)) as caught:
        yield
    assert "\n" not in str(caught.value)


def interruption_delays(command):
    """The script prints a line as it starts each long call, and the time when Ctrl-C ends it."""
    delays = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while process.stdout.readline():
            time.sleep(0.3)
            sent = time.monotonic()
            process.send_signal(signal.SIGINT)
            delays.append(float(process.stdout.readline()) - sent)
    assert process.returncode == 0
    return delays


def peak_bytes(function):
    """The most that Python and numpy hold at once during a call. Kernels never allocate."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
