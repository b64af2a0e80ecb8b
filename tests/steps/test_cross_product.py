import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastsel.kernels.cross_product import add_cross_product, new_product


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(1, 1), (5, 3), (128, 24), (131, 25), (300, 71)])
def test_the_cross_product_of_any_shape_and_layout_adds_up(order, shape):
    block = np.random.default_rng(0).normal(size=shape)
    product, panels = new_product(shape[1])
    for _ in range(2):
        add_cross_product(block.ravel(order), shape[1], order == "C", product, panels)
    found = product[: shape[1], : shape[1]]
    assert_allclose(np.tril(found), np.tril(2 * block.T @ block), atol=1e-11)
