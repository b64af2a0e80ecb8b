"""Logarithms and powers of 2 for unrolled code.

Each takes a list of Lanes and works through it a step at a time, so that the long chains of
dependent operations overlap.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from fastsel.kernels.vector import Lanes

_LARGEST_Z = (math.sqrt(2) - 1) / (math.sqrt(2) + 1)


@cache
def _coefficients(function: Callable[[Any], Any], degree: int, low: float, high: float) -> Any:
    """Of a polynomial near the best on this interval, from the highest power down."""
    series = np.polynomial.Chebyshev.interpolate(function, degree, [low, high])
    return series.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist()


def _polynomial(coefficients: list[float], numbers: list[Lanes]) -> list[Lanes]:
    values = [x * coefficients[0] + coefficients[1] for x in numbers]
    for coefficient in coefficients[2:]:
        values = [value * x + coefficient for value, x in zip(values, numbers, strict=True)]
    return values


def _log_over_z(square: Any) -> Any:
    return 2 * np.arctanh(np.sqrt(square)) / np.sqrt(square) / math.log(2)


def log2(numbers: list[Lanes]) -> list[Lanes]:
    """For positive numbers, within about 3e-16. It uses ln m = 2·atanh(z), z = (m - 1)/(m + 1)."""
    parts = [number.frexp() for number in numbers]
    ratios = [(mantissa - 1.0) / (mantissa + 1.0) for mantissa, _ in parts]
    series = _coefficients(_log_over_z, 6, 0.0, _LARGEST_Z**2)
    factors = _polynomial(series, [z * z for z in ratios])
    return [z * f + whole for z, f, (_, whole) in zip(ratios, factors, parts, strict=True)]


def exp2(numbers: list[Lanes]) -> list[Lanes]:
    """For numbers below 1,023, within a relative 2e-14; exactly 0 below -1,023."""
    parts = [number.whole_power_of_two() for number in numbers]
    factors = _polynomial(_coefficients(np.exp2, 9, -0.5, 0.5), [rest for _, rest in parts])
    return [whole * factor for (whole, _), factor in zip(parts, factors, strict=True)]
