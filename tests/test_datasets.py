import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes

import fastsel as fs


def test_cement_gives_the_textbook_sums_of_squares():
    X, y = fs.datasets.cement()
    assert (list(X.columns), y.name, len(y)) == (["x1", "x2", "x3", "x4"], "y", 13)
    expected = [2715.7631, 883.8669, 57.9045, 47.9727, 47.8636]
    assert fs.best_subsets(X, y).sse == pytest.approx(expected, abs=5e-5)


def test_diabetes_equals_scikit_learns_unscaled_copy():
    X, y = fs.datasets.diabetes()
    expected_X, expected_y = load_diabetes(return_X_y=True, scaled=False)
    np.testing.assert_allclose(X, expected_X, 1e-15)  # older copies differ in the last bit
    np.testing.assert_array_equal(y, expected_y)


def test_quadratic_columns_are_centred_with_unit_norm():
    X, _ = fs.datasets.diabetes(quadratic=True)
    assert X.shape == (442, 64)
    np.testing.assert_allclose(X.mean(), 0, atol=1e-14)
    np.testing.assert_allclose(np.linalg.norm(X, axis=0), 1)


@pytest.mark.parametrize(("quadratic", "file"), [(False, "diabetes"), (True, "diabetes_quadratic")])
def test_diabetes_agrees_with_the_reference_file(shared, quadratic, file):
    X, y = fs.datasets.diabetes(quadratic)
    reference = pd.read_csv(shared / "reference" / f"{file}.csv", dtype=float)
    pd.testing.assert_frame_equal(X.assign(y=y), reference, rtol=0, atol=1e-4)


def test_importing_the_package_and_its_command_leaves_pandas_unloaded():
    code = "import sys, fastsel.cli; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
