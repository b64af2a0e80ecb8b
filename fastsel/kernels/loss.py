"""A criterion as the kernels see it: a loss on the scale of ln(SSE), and its inverse.

SSE is relative to SST here. A perfect fit has the loss -inf under every criterion.
"""

import math
from typing import NamedTuple, TypeVar

from fastsel.kernels.jit import Floats, kernel

ADDED_TO_LOG = 0  # ln(SSE) + penalty
ADDED_TO_SSE = 1  # ln(SSE + penalty·variance)
SAWA = 2  # ln(SSE) + sawa_penalty / n, with p as the penalty

_BEYOND_SST = 2.0

Number = TypeVar("Number", float, Floats)


class Objective(NamedTuple):
    shape: int
    penalty: Floats  # by the number of slopes; NaN where the criterion may not win
    n: float
    variance: Floats  # [0] is s² / SST; in an array, so that it can change with the response
    offset: float = 0.0  # added to every SSE first, as a g-prior does


@kernel
def sawa_penalty(p: Number, q: Number) -> Number:
    """What Sawa's BIC adds to n·ln(SSE/n), with q = n·s²/SSE."""
    return 2 * (p + 2) * q - 2 * q * q


@kernel
def loss_of(objective: Objective, slopes: int, sse: float) -> float:
    """The loss of a fit. Where the criterion may not win, fits are ranked by SSE alone."""
    penalty, sse = objective.penalty[slopes], sse + objective.offset
    if sse <= 0.0:
        return -math.inf
    if math.isnan(penalty):
        return math.log(sse)
    if objective.shape == ADDED_TO_SSE:
        return math.log(sse + penalty * objective.variance[0])
    if objective.shape == SAWA:
        penalty = sawa_penalty(penalty, objective.n * objective.variance[0] / sse) / objective.n
    return float(math.log(sse) + penalty)


@kernel
def local_minimum(objective: Objective, slopes: int) -> float:
    """The SSE at which the loss stops falling, or 0: only Sawa's falls, once p + 2 > 2√n."""
    width = objective.penalty[slopes] + 2
    discriminant = width * width - 4 * objective.n
    if objective.shape != SAWA or not discriminant > 0:
        return 0.0
    return float(objective.variance[0] * (width + math.sqrt(discriminant)))


@kernel
def least_loss(objective: Objective, slopes: int, low: float, high: float) -> float:
    """The least loss of any SSE from `low` to `high`."""
    least = loss_of(objective, slopes, low)
    turn = local_minimum(objective, slopes)
    return min(least, loss_of(objective, slopes, min(turn, high))) if turn > low else least


@kernel
def largest_sse(objective: Objective, slopes: int, loss: float) -> float:
    """The largest SSE whose loss is at most `loss`."""
    penalty = objective.penalty[slopes]
    if math.isnan(penalty):
        return math.exp(loss) - objective.offset
    if objective.shape == ADDED_TO_LOG:
        return math.exp(loss - penalty) - objective.offset
    if objective.shape == ADDED_TO_SSE:
        return float(max(math.exp(loss) - penalty * objective.variance[0], 0.0))
    low, high = 0.0, _BEYOND_SST
    while high - low > 1e-14 * high and loss > -math.inf:
        middle = 0.5 * (low + high)
        if least_loss(objective, slopes, middle, _BEYOND_SST) <= loss:
            low = middle
        else:
            high = middle
    return low
