"""The two rank-one updates of a trailing block, and the unrolled bottom of the tree built on them.

A block describes y (index 0) and the undecided columns (1 to `last`), given the terms decided so
far. It is a packed lower triangle, so the block without its last column is a prefix of it. Every
entry is a Lanes value: each lane follows another subtree.

- Sweep form: the Schur complement of the cross-product. Taking the last column is an update;
  leaving it is free.
- Orthogonal form: that matrix as Σ dᵢ·lᵢlᵢ', with row i holding lᵢ and, in place of its unit
  entry, dᵢ. Taking the last column is free; leaving it is an update by square-root-free Givens
  rotations, which only ever adds squares.

In both, entry 0 is the SSE.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from fastsel.kernels.jit import kernel
from fastsel.kernels.vector import Lanes, Vectors, unrolled

# The bottoms that are unrolled, best first: so many terms, each of this width.
BOTTOMS = ((1, 7), (1, 3), (2, 4), (3, 3), (1, 0))  # (width, depth)
SCREENED = 2  # how many of them have single columns
DEEPEST = max(depth for _, depth in BOTTOMS)
_UNTESTED = 5  # the margins of so many levels are merged before they are tested


@kernel
def row_start(row: int) -> int:
    return row * (row + 1) // 2


@kernel
def sweep_in(block: Vectors, result: Vectors, last: int, gate: Lanes) -> None:
    """Sweep form: take column `last` where `gate` is 1, and leave it where 0. May be in place."""
    pivot_row = row_start(last)
    inverse = gate / block[pivot_row + last]
    for i in range(last):
        multiplier = block[pivot_row + i] * inverse
        row = row_start(i)
        for j in range(i + 1):
            result[row + j] = block[row + j] - multiplier * block[pivot_row + j]


@kernel
def rotate_out(block: Vectors, result: Vectors, last: int, gate: Lanes, one: Lanes) -> None:
    """Orthogonal form: leave column `last` where `gate` is 1, and take it where 0.

    May be in place. Row `last` of `result` is scratch for the row being rotated away.
    """
    spare = row_start(last)
    weight = gate * block[spare + last]
    for j in range(last):
        result[spare + j] = block[spare + j]
    for i in range(last - 1, 0, -1):
        row = row_start(i)
        lead, old_pivot = result[spare + i], block[row + i]
        weighted = weight * lead
        pivot = old_pivot + weighted * lead
        inverse = one / pivot
        cosine, sine = old_pivot * inverse, weighted * inverse
        result[row + i] = pivot
        weight = weight * cosine
        for j in range(i):
            entry, rest = block[row + j], result[spare + j]
            result[row + j] = cosine * entry + sine * rest
            result[spare + j] = rest - lead * entry
    result[0] = block[0] + weight * result[spare] * result[spare]


def _margins(
    block: Vectors, limits: Vectors, one: Lanes, last: int, size: int, margin: Lanes
) -> Iterator[Lanes]:
    """Values that go negative if a model with some of columns 1 to `last` is below its limit.

    The first also covers `margin`.
    """
    if last == 2:
        yield margin | _last_two_margins(block, limits[size + 1], limits[size + 2])
        return
    taken: dict[int, Lanes] = {}
    sweep_in(block, taken, last, one)
    # Testing this model now starts its division long before its subtree needs the result.
    margin |= taken[0] - limits[size + 1]
    without = _margins(block, limits, one, last - 1, size, margin)
    if last <= _UNTESTED:
        (margin,) = without
    else:
        yield from without
        margin = one
    yield from _margins(taken, limits, one, last - 1, size + 1, margin)


def _last_two_margins(block: Vectors, limit_for_one: Lanes, limit_for_two: Lanes) -> Lanes:
    """Three quarters of all models are here, so multiply by the pivots and never divide."""
    sse, cross_1, pivot_1, cross_2, between, pivot_2 = (block[entry] for entry in range(6))
    slack, square_2 = sse - limit_for_one, cross_2 * cross_2
    singly = slack * pivot_1 - cross_1 * cross_1 | slack * pivot_2 - square_2
    slack = (sse - limit_for_two) * pivot_2 - square_2
    cross = cross_1 * pivot_2 - between * cross_2
    pivot = pivot_1 * pivot_2 - between * between
    return singly | slack * pivot - cross * cross


def _screen(block: Vectors, limits: Vectors, one: Lanes, depth: int) -> Iterator[Lanes]:
    return _margins(block, limits, one, depth, 0, block[0] - limits[0])


def updated(block: Vectors, one: Lanes, width: int, depth: int, orthogonal: bool) -> Vectors:
    """The block after the updates of the last of `depth` terms. Only for unrolled code."""
    result: dict[int, Lanes] = {}
    for last in range(depth * width, (depth - 1) * width, -1):
        if orthogonal:
            rotate_out(block, result, last, one, one)
        else:
            sweep_in(block, result, last, one)
        block = result
    return result


def store(
    block: Vectors, sse: Vectors, one: Lanes, width: int, depth: int, orthogonal: bool, mask: int
) -> None:
    """Write the SSE of each subset to sse[`mask` | its own]. Only for unrolled code."""
    if depth == 0:
        sse[mask] = block[0]
        return
    other = updated(block, one, width, depth, orthogonal)
    without, taken = (other, block) if orthogonal else (block, other)
    store(without, sse, one, width, depth - 1, orthogonal, mask)
    store(taken, sse, one, width, depth - 1, orthogonal, mask | 1 << (depth - 1))


def for_bottoms(function: Callable[..., Any], **fixed: Any) -> Callable[..., int]:
    """`function`, unrolled for each of BOTTOMS."""
    return unrolled([partial(function, width=w, depth=d, **fixed) for w, d in BOTTOMS])


# screen(bottom, block, limits by size) says whether some model is below its limit.
screen = unrolled([partial(_screen, depth=depth) for _, depth in BOTTOMS[:SCREENED]])
# These take (bottom, block, sse), and write the SSE of each subset of the terms to sse[its mask].
store_by_sweeps = for_bottoms(store, orthogonal=False, mask=0)
store_by_rotations = for_bottoms(store, orthogonal=True, mask=0)


@kernel
def to_sweep_form(block: Vectors, last: int) -> None:
    """Multiply out a block in orthogonal form, in place."""
    for i in range(last + 1):
        row = row_start(i)
        for j in range(i + 1):
            total = block[row + i] * block[row + j] if j < i else block[row + i]
            for other in range(i + 1, last + 1):
                start = row_start(other)
                total += block[start + other] * block[start + i] * block[start + j]
            block[row + j] = total
