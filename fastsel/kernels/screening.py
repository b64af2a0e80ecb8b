"""The working set of a lasso solver. Screening only saves work: every result is checked in full."""

import math

from fastsel.kernels.active_set import LEVEL, WATCHED, WORK, ActiveSet
from fastsel.kernels.jit import Floats, kernel


@kernel
def watch(active: ActiveSet, extra: int) -> float:
    """Watch the columns of infinite urgency, and the `extra` most urgent of those above zero.

    Returns the least urgency that was enough, or zero if there was room for all.
    """
    urgency, count = active.urgency, 0
    for column in range(len(urgency)):
        active.scratch[count] = urgency[column]
        count += 0.0 < urgency[column] < math.inf
    enough = _nth_largest(active.scratch, count, extra - 1) if count > extra else 0.0
    count = 0
    for column in range(len(urgency)):
        if urgency[column] >= enough and urgency[column] > 0.0:
            active.watched[count] = column
            count += 1
        else:
            urgency[column] = 0.0
    active.counts[WATCHED] = count
    active.counts[WORK] += 100 * len(urgency)
    return enough


@kernel
def watch_correlated(active: ActiveSet, share: float, extra: int) -> float:
    """Watch the columns in use, and those of the rest that most exceed `share` of their bound."""
    least = share * active.sums[LEVEL]
    for column in range(len(active.penalty)):
        if active.inside[column] or active.coef[column] != 0.0:
            active.urgency[column] = math.inf
        else:
            active.urgency[column] = (
                abs(active.correlation[column]) / active.penalty[column] - least
            )
    return watch(active, extra)


@kernel
def _nth_largest(values: Floats, count: int, n: int) -> float:
    """Hoare's selection among the first `count` values, which it reorders."""
    low, high = 0, count - 1
    while low < high:
        pivot, left, right = values[(low + high) // 2], low, high
        while left <= right:
            while values[left] > pivot:
                left += 1
            while values[right] < pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < n:
            low = left
        if n < left:
            high = right
    return float(values[n])
