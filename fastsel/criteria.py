"""The selection criteria. Each formula stands here once; the kernels' losses derive from it."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastsel.errors import InputError, suggestion
from fastsel.kernels.jit import Floats
from fastsel.kernels.loss import ADDED_TO_LOG, ADDED_TO_SSE, SAWA, Objective, sawa_penalty

Criterion = str | float


class Fits(NamedTuple):
    """Some fits of one response: what the formulas are written in."""

    sse: Any
    p: Any  # fitted parameters, with the intercept
    n: float
    sst: float
    s2: float
    intercept: int
    k: int  # candidate terms


def _log_fit(f: Fits) -> Any:
    return f.n * np.log(f.sse / f.n)


def _positive(denominator: Any) -> Any:
    return np.where(denominator > 0, denominator, np.nan)


def _r2(f: Fits) -> Any:
    return 1 - f.sse / f.sst


def _adjr2(f: Fits) -> Any:
    return 1 - f.sse / f.sst * (f.n - f.intercept) / _positive(f.n - f.p)


def _aicc(f: Fits) -> Any:
    return 1 + np.log(f.sse / f.n) + 2 * (f.p + 1) / _positive(f.n - f.p - 2)


def _sawa_bic(f: Fits) -> Any:
    q = np.where(f.sse == 0, 0 * f.s2, f.n * f.s2 / f.sse)  # a perfect fit is -inf, as under AIC
    return _log_fit(f) + sawa_penalty(f.p, q)


def _cp(f: Fits) -> Any:
    return np.where(f.sse == 0, 0 * f.s2, f.sse / f.s2) + 2 * f.p - f.n


def _sbc(f: Fits) -> Any:
    return _log_fit(f) + f.p * math.log(f.n)


_FORMULAS: dict[str, Callable[[Fits], Any]] = {
    "r2": _r2,
    "adjr2": _adjr2,
    "aic": lambda f: _log_fit(f) + 2 * f.p,
    "aicc": _aicc,
    "aicc_glmselect": lambda f: f.n * _aicc(f),
    "sawa_bic": _sawa_bic,
    "cp": _cp,
    "sbc": _sbc,
    "ebic": lambda f: _sbc(f) + 2 * (f.p - f.intercept) * math.log(max(f.k, 1)),
}
NAMES = tuple(_FORMULAS)


def check_criterion(criterion: Any, option: str = "criterion") -> Criterion:
    if isinstance(criterion, str):
        name = criterion.lower()
        if name == "bic":
            raise InputError(
                f"{option} 'bic' is ambiguous: use 'sbc' for Schwarz's, which R and statsmodels"
                " call BIC, or 'sawa_bic' for Sawa's, which SAS calls BIC"
            )
        if name not in NAMES:
            raise InputError(f"there is no {option} {criterion!r}; {suggestion(name, NAMES)}")
        return name
    if (
        isinstance(criterion, bool)
        or not isinstance(criterion, Real)
        or not 0 <= float(criterion) < math.inf
    ):
        raise InputError(f"{option} must be a name, or a penalty of at least 0, not {criterion!r}")
    return float(criterion)


def _evaluate(criterion: Criterion, fits: Fits) -> Any:
    if isinstance(criterion, str):
        return _FORMULAS[criterion](fits)
    return _log_fit(fits) + criterion * fits.p


class Yardstick(NamedTuple):
    """What the criteria need to know besides a model's own SSE and number of slopes."""

    n: float
    sst: float
    s2: float  # NaN if the full model has no residual degrees of freedom and none was given
    intercept: bool
    k: int

    def values(self, criterion: Criterion, sse: Any, slopes: Any) -> Floats:
        i = int(self.intercept)
        fits = Fits(np.asarray(sse), np.asarray(slopes) + i, self.n, self.sst, self.s2, i, self.k)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.asarray(_evaluate(criterion, fits), float)

    def is_available(self, criterion: Criterion) -> bool:
        return criterion not in ("cp", "sawa_bic") or not math.isnan(self.s2)

    def objective(self, criterion: Criterion, most_slopes: int) -> Objective:
        """The criterion as a loss that orders models the same way, for SSEs relative to SST."""
        if not self.is_available(criterion):
            raise InputError(
                f"{criterion} needs an estimate of the error variance, and the full model has no"
                " residual degrees of freedom: give sigma2, or choose another criterion"
            )
        i, n = int(self.intercept), float(self.n)
        p = np.arange(i, most_slopes + i + 1.0)
        variance = self.s2 / self.sst if self.sst else 0.0
        shape = ADDED_TO_LOG
        # With these inputs a formula's fit term vanishes, and leaves its penalty.
        bare = Fits(n, p, n, n, 1.0, i, self.k)
        if criterion == "sawa_bic":
            shape, penalty = SAWA, p.copy()
        elif criterion == "cp":
            shape, penalty = ADDED_TO_SSE, _cp(bare._replace(sse=0.0)) + n
        elif criterion in ("r2", "adjr2"):
            penalty = np.log(1 - _evaluate(criterion, bare) + 0 * p)
        else:
            penalty = _evaluate(criterion, bare) / (1 if criterion == "aicc" else n)
        penalty[max(math.ceil(n) - i, 0) :] = np.nan  # a fit with p >= n never wins
        return Objective(shape, penalty, n, np.array([variance]))
