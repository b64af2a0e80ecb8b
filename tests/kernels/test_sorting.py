import numba
import numpy as np
import pytest

from fastsel.kernels.sorting import sort_descending
from fastsel.kernels.vector import vector_zeros, vectors


@numba.njit
def sort(values, result, count):
    sort_descending(vectors(values, 0), vectors(result, 0), count)


@pytest.mark.parametrize("distinct", [3, 1000])
def test_vectors_of_any_length_are_sorted(distinct):
    rng = np.random.default_rng(0)
    for count in range(1, 140):
        values, result = vector_zeros(2, 256)
        values[:] = rng.integers(distinct, size=256)
        expected = sorted(values[:count], reverse=True)
        sort(values, result, count)
        assert result[:count].tolist() == expected
