"""The logarithm of an F test's p-value. Plain p-values underflow, and then cannot rank terms."""

import math

from fastsel.kernels.jit import kernel

_TINY = 1e-300
_MOST_TERMS = 20_000
_STIRLING_FROM = 1e3


@kernel
def log_p_value(change: float, sse: float, df: int, error_df: float) -> float:
    """ln P(F > (change/df) / (sse/error_df)), for the larger model's SSE and error df.

    The tail is the incomplete beta function I_x(error_df/2, df/2) at x = sse/(sse + change).
    """
    if not change > 0.0:
        return 0.0
    if sse == 0.0:
        return -math.inf
    a, b, total = 0.5 * error_df, 0.5 * df, sse + change
    front = -a * math.log1p(change / sse) + b * math.log(change / total) - _log_beta(a, b)
    if change / total > (b + 1) / (a + b + 2):
        return front + math.log(_continued_fraction(a, b, sse / total) / a)
    return math.log1p(-math.exp(front) * _continued_fraction(b, a, change / total) / b)


@kernel
def _log_beta(a: float, b: float) -> float:
    if a < _STIRLING_FROM:
        return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    # ln Γ(a + b) - ln Γ(a) by Stirling's series, as the two nearly cancel.
    rise = (a - 0.5) * math.log1p(b / a) + b * (math.log(a + b) - 1) - b / (12 * a * (a + b))
    return math.lgamma(b) - rise


@kernel
def _continued_fraction(a: float, b: float, x: float) -> float:
    """1/(1 + d₁/(1 + d₂/…)) for the incomplete beta function, by Lentz's method."""
    value, upper, lower = 1.0, 1.0 / _TINY, 1.0
    for index in range(1, _MOST_TERMS):
        m = index >> 1
        d = -(a + m) * (a + b + m) if index & 1 else m * (b - m)
        d *= x / ((a + index - 1) * (a + index))
        upper, lower = 1.0 + d / upper + _TINY, 1.0 / (1.0 + d * lower + _TINY)
        value *= upper * lower
        if index & 1 and abs(upper * lower - 1.0) < 1e-15:
            break
    return value
