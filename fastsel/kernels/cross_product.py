"""X'X for a tall block. BLAS builds often stop short of the widest vectors, at half the speed."""

from fastsel.kernels.jit import Floats, entry_point, kernel
from fastsel.kernels.vector import LANES, spread, strided, vector_zeros, vectors

_DEPTH = 128  # rows at a time, so that a strip of them stays in the first cache
_STRIP = 3 * LANES  # a tile is 4 rows of the product by a strip: twelve vectors of sums


def new_product(columns: int) -> tuple[Floats, Floats]:
    """A product of zeros with padding, and the `panels` to work in."""
    padded = -(-columns // _STRIP) * _STRIP
    return vector_zeros(padded, padded), vector_zeros(padded // LANES, _DEPTH * LANES)


@entry_point
def add_cross_product(
    values: Floats, columns: int, by_rows: bool, product: Floats, panels: Floats
) -> None:
    """Add to the lower triangle of `product`, and a little beyond. `values` is the block, flat."""
    rows = len(values) // columns
    for first in range(0, rows, _DEPTH):
        depth = min(_DEPTH, rows - first)
        _pack(values, columns, by_rows, first, depth, panels)
        for strip in range(0, columns, _STRIP):
            for top in range(strip, columns, 4):
                _add_tile(panels, depth, top, strip, product)


@kernel
def _pack(
    values: Floats, columns: int, by_rows: bool, first: int, depth: int, panels: Floats
) -> None:
    """Each panel gets LANES columns, row after row."""
    whole = columns // LANES
    down, across = (columns, 1) if by_rows else (1, len(values) // columns)
    if by_rows:
        for group in range(0, depth, 8):
            for panel in range(whole):
                target = vectors(panels, panel)
                for row in range(group, min(group + 8, depth)):
                    target[row] = vectors(values, (first + row) * columns)[panel]
    else:
        for panel in range(whole):
            target, start = vectors(panels, panel), first + panel * LANES * across
            for row in range(depth):
                target[row] = strided(vectors(values, start + row), across)
    for column in range(whole * LANES, columns):
        source, panel_values = values[first * down + column * across :], panels[column // LANES]
        for row in range(depth):
            panel_values[row * LANES + column % LANES] = source[row * down]


@kernel
def _add_tile(panels: Floats, depth: int, top: int, strip: int, product: Floats) -> None:
    panel, numbers = strip // LANES, panels[top // LANES, top % LANES :]
    left, middle = vectors(panels, panel), vectors(panels, panel + 1)
    right = vectors(panels, panel + 2)
    a0 = a1 = a2 = b0 = b1 = b2 = c0 = c1 = c2 = d0 = d1 = d2 = spread(0.0)
    for row in range(depth):
        x0, x1, x2 = left[row], middle[row], right[row]
        a, b = spread(numbers[row * LANES]), spread(numbers[row * LANES + 1])
        a0, a1, a2 = a0 + a * x0, a1 + a * x1, a2 + a * x2
        b0, b1, b2 = b0 + b * x0, b1 + b * x1, b2 + b * x2
        c, d = spread(numbers[row * LANES + 2]), spread(numbers[row * LANES + 3])
        c0, c1, c2 = c0 + c * x0, c1 + c * x1, c2 + c * x2
        d0, d1, d2 = d0 + d * x0, d1 + d * x1, d2 + d * x2
    for offset, sums in enumerate(((a0, a1, a2), (b0, b1, b2), (c0, c1, c2), (d0, d1, d2))):
        target = vectors(product, (top + offset, strip))
        for v in range(3):
            target[v] += sums[v]
