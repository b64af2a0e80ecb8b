"""The places at which cross-validation compares fits to different rows: sizes, steps or alphas."""

from typing import Any

import numpy as np

from fastsel.errors import InputError
from fastsel.kernels.jit import Floats, Ints
from fastsel.results.average import Average
from fastsel.results.base import Immutable
from fastsel.results.collection import Collection, Order
from fastsel.results.model import Model
from fastsel.results.path import Path

_ALPHAS_BETWEEN = 100  # the least error seldom lies at a knot


class Ladder(Immutable):
    """The rungs of the fit to all rows. This one has a single rung, for a single model or average.

    Attributes:
        order: what each rung is.
        sizes: the size there of the fit to all rows.
    """

    result: Any
    order: Order
    sizes: Ints

    def __init__(self, result: Any) -> None:
        sizes = np.array([result.size if isinstance(result, Model) else round(result.mean_size)])
        self._set(result=result, order=Order("Size", sizes), sizes=sizes)

    @property
    def complexity(self) -> Ints:
        """Lower is simpler."""
        return self.sizes

    def model(self, rung: int) -> Model:
        return self.result  # type: ignore[no-any-return]

    def options_for_folds(self, options: dict[str, Any]) -> dict[str, Any]:
        return options

    def fitted(self, other: Any, short: int = 0) -> Floats:
        """Rungs × (intercept, slopes) of a fit to other rows, with `short` fewer forced terms."""
        return np.append(other.intercept, other.coef)[None]


class _Places(Ladder):
    """Where another fit has no model at a place, as when it stops sooner, the nearest stands in."""

    _rows: Ints

    def __init__(self, result: Collection) -> None:
        order, rows = result._comparable()
        self._set(result=result, order=order, sizes=result.sizes[rows], _rows=rows)

    def model(self, rung: int) -> Model:
        return self.result.models[self._rows[rung]]  # type: ignore[no-any-return]

    def fitted(self, other: Collection, short: int = 0) -> Floats:
        order, rows = other._comparable()
        places = order.values + short * (order.label == "Size")
        nearest: Ints = abs(self.order.values[:, None] - places).argmin(axis=1)
        return other._fitted[rows[nearest]]


class _Alphas(Ladder):
    def __init__(self, path: Path) -> None:
        alphas, support = path.alphas, path.support
        if path.has_knots and not path.refit and alphas[0] > 0:
            lowest = alphas[-1] or min(alphas[-2], 1e-3 * alphas[0])
            grid = np.geomspace(alphas[0], max(lowest, 1e-4 * alphas[0]), _ALPHAS_BETWEEN)
            alphas = np.union1d(alphas, grid[1:-1].clip(alphas[-1], alphas[0]))[::-1]
            support = _between_knots(path.alphas, support[:, support.any(axis=0)], alphas) > 0
        self._set(result=path, order=Order("Alpha", alphas), sizes=support.sum(axis=1))

    @property
    def complexity(self) -> Ints:
        return np.arange(len(self.sizes))

    def model(self, rung: int) -> Model:
        return self.result.at(alpha=float(self.order.values[rung]))  # type: ignore[no-any-return]

    def options_for_folds(self, options: dict[str, Any]) -> dict[str, Any]:
        if self.result.has_knots:
            return options
        settled = ("n_alphas", "alpha_min_ratio", "max_size")  # by the fit to all rows
        kept = {name: value for name, value in options.items() if name not in settled}
        return kept | {"alphas": self.order.values}

    def fitted(self, other: Path, short: int = 0) -> Floats:
        alphas = np.asarray(self.order.values, float)
        if not (other.refit and other.has_knots):
            if np.array_equal(other.alphas, alphas):
                return other._fitted
            fitted, used = (
                np.zeros((len(alphas), 1 + len(other.columns))),
                other._fitted.any(axis=0),
            )
            fitted[:, used] = _between_knots(other.alphas, other._fitted[:, used], alphas)
            return fitted
        models = (other.at(alpha=alpha) for alpha in alphas.clip(other.alphas[-1]).tolist())
        return np.array([[model.intercept, *model.coef] for model in models])


def _between_knots(knots: Floats, values: Any, alphas: Floats) -> Floats:
    """Rows of `values`, which are linear between falling knots and constant beyond them."""
    place = np.interp(-alphas, -knots, np.arange(len(knots)))
    earlier = place.astype(int)
    share = (place - earlier)[:, None]
    later = np.minimum(earlier + 1, len(knots) - 1)
    return (1 - share) * values[earlier] + share * values[later]  # type: ignore[no-any-return]


def ladder_of(result: Any) -> Ladder:
    if isinstance(result, Path):
        return _Alphas(result)
    if isinstance(result, Collection):
        return _Places(result)
    if isinstance(result, Model | Average):
        return Ladder(result)
    raise InputError(
        f"the selector gives {type(result).__name__}, which predicts nothing; cross-validate a"
        " function such as best_subsets, forward or lasso_path"
    )
