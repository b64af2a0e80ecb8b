"""What fastsel raises and warns, and the small checks that many options share."""

import math
import sys
import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np


class InputError(ValueError):
    """The data or the options cannot be used. The message is one line, and names the cause."""


class ConvergenceError(RuntimeError):
    """A solver reached a limit before the optimum, so there is no result."""


class MissingRowsWarning(UserWarning):
    """Rows with missing values were left out of every model."""


def warn(warning: Warning) -> None:
    """Warn from the line that called into fastsel."""
    package, frame, level = str(Path(__file__).parent), sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


def listing(names: Sequence[object], most: int = 8) -> str:
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def suggestion(name: str, known: Sequence[str]) -> str:
    """The end of a message about an unknown name."""
    from difflib import get_close_matches

    folded = {other.strip().casefold(): other for other in known}
    close = get_close_matches(name.strip().casefold(), folded, n=1, cutoff=0.75)
    return f"did you mean {folded[close[0]]!r}?" if close else f"the choices are {listing(known)}"


def whole_number(option: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | Integral) or int(value) < least:
        raise InputError(f"{option} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def positive_number(option: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{option} must be a positive number, not {value!r}")
    return float(value)


def nonnegative_number(option: str, value: Any, most: float = sys.float_info.max) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= most:
        raise InputError(f"{option} must be a number of at least 0, not {value!r}")
    return float(value)


def one_of(option: str, value: Any, choices: Sequence[Any]) -> Any:
    if isinstance(value, np.ndarray) or value not in choices:
        raise InputError(f"{option} must be one of {listing(choices)}, not {value!r}")
    return value
