import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from problems import gaussian

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data and hard cases, which is not distributed with the project."""
    if not (SHARED / "reference").is_dir():
        pytest.skip("the reference data in ../shared is absent")
    return SHARED


@pytest.fixture(params=["enumerate", "bound"])
def method(request):
    """Each way to search. All must give the same answer."""
    return request.param


@pytest.fixture
def hald():
    """The cement data of Woods, Steinour and Starke (1932)."""
    y = [78.5, 74.3, 104.3, 87.6, 95.9, 109.2, 102.7, 72.5, 93.1, 115.9, 83.8, 113.3, 109.4]
    columns = {
        "x1": [7, 1, 11, 11, 7, 11, 3, 1, 2, 21, 1, 11, 10],
        "x2": [26, 29, 56, 31, 52, 55, 71, 31, 54, 47, 40, 66, 68],
        "x3": [6, 15, 8, 8, 6, 9, 17, 22, 18, 4, 23, 9, 8],
        "x4": [60, 52, 20, 47, 33, 22, 6, 44, 22, 26, 34, 12, 12],
    }
    return pd.DataFrame({**columns, "y": y}, dtype=float)


@pytest.fixture
def frame():
    """30 rows of numbers a, b, c, a factor g of three levels, and the response y."""
    X, y = gaussian(0, 30, 3)
    table = pd.DataFrame(X, columns=["a", "b", "c"])
    return table.assign(g=["mid", "low", "top"] * 10, y=y + np.tile([0.0, -4.0, 4.0], 10))


@pytest.fixture
def python(monkeypatch):
    """The command that runs a script in a fresh process, with this checkout importable."""
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), str(ROOT / "tests")]))
    return [sys.executable, "-c"]


@pytest.fixture(autouse=True)
def no_figures_left():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
