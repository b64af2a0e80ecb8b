"""The compiled core. The names here are stable, and a caller's own `@njit` code can call them.

They work on a factor: a matrix R whose R'R is the cross-product of [X y], with y last. Every other
module in this package is private.
"""

from fastsel.kernels.primitives import add, coefficients, drop, factorise, sse, sweep
from fastsel.kernels.public_search import all_sse, best_subsets, workspace

__all__ = [
    "add",
    "all_sse",
    "best_subsets",
    "coefficients",
    "drop",
    "factorise",
    "sse",
    "sweep",
    "workspace",
]
