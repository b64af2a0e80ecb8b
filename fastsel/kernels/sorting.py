"""Sort a few dozen numbers, largest first, without a branch that depends on them."""

import math

from fastsel.kernels.jit import kernel
from fastsel.kernels.vector import (
    LANES,
    Vectors,
    first_lanes,
    in_either,
    larger,
    merge_lanes,
    reverse_lanes,
    smaller,
    sort_lanes,
    spread,
    vector_count,
)


@kernel
def sort_descending(source: Vectors, target: Vectors, count: int) -> None:
    """A bitonic network. Every comparison has the same direction, so any length will do."""
    length = vector_count(count)
    for v in range(length):
        used = first_lanes(count - v * LANES)
        target[v] = sort_lanes(in_either(source[v], spread(-math.inf), used))
    run = 1
    while run < length:
        for v in range(run, length):
            if v & run:
                mirror = v ^ (2 * run - 1)
                a, b = target[mirror], reverse_lanes(target[v])
                target[mirror], target[v] = larger(a, b), reverse_lanes(smaller(a, b))
        gap = run >> 1
        while gap:
            for v in range(gap, length):
                if v & gap:
                    a, b = target[v - gap], target[v]
                    target[v - gap], target[v] = larger(a, b), smaller(a, b)
            gap >>= 1
        for v in range(length):
            target[v] = merge_lanes(target[v])
        run *= 2
