"""One point of a LARS or lasso path, as a model."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, cast

import numpy as np

from fastsel.errors import InputError
from fastsel.kernels.jit import Floats
from fastsel.results import text
from fastsel.results.collection import add_coefficients
from fastsel.results.inference import Inference, Restated, estimates_table
from fastsel.results.model import Model, labelled
from fastsel.shrinkage.penalty import Penalty
from fastsel.shrinkage.points import Points
from fastsel.shrinkage.solvers import Settings

if TYPE_CHECKING:
    import pandas as pd

TITLES = {"lars": "Least angle regression", "lasso": "Lasso"}


class LassoModel(Model):
    """A model from `lasso` or from a `Path`."""

    _penalty: Penalty
    _settings: Settings
    _point: Points
    _by_level: tuple[Floats, float]

    def __init__(self, penalty: Penalty, settings: Settings, point: Points) -> None:
        design, held = penalty.design, point.slopes[0].nonzero()[0]
        held = held[point.columns[held].argsort()]
        point = Points(point.alphas, point.sse, point.slopes.take(held, 1), point.columns[held])
        if settings.refit:
            fit = design.least_squares(point.columns)
            columns, fitted, sse = fit.columns, design.reduced.coefficients(fit), fit.relative_sse
        else:
            columns, sse = point.columns, float(point.sse[0])
            fitted = design.reduced.in_units(columns, point.slopes[0])
        terms = point.support(penalty).nonzero()[1].tolist()
        self._set(_penalty=penalty, _settings=settings, _point=point, _by_level=fitted)
        if penalty.mixes is not None:
            restated = penalty.restated(np.append(fitted[1], fitted[0]))
            fitted = restated[1:], float(restated[0])
        super().__init__(penalty.problem, terms, columns, fitted, sse * design.sst)

    @property
    def alpha(self) -> float:
        """The penalty at which it is optimal; for a bound `t`, that bound's multiplier."""
        return float(self._point.alphas[0])

    @property
    def t(self) -> float:
        """Σ sⱼ|bⱼ| of the shrunken slopes, with any penalty factors."""
        return float(self._point.norms(self._penalty)[0])

    @property
    def params_by_level(self) -> "pd.Series[float]":
        """`params` as they are penalised: a factor's levels each alone, and not as contrasts."""
        return labelled(self._inference, self._inference.estimates)

    @property
    def refit(self) -> bool:
        """Whether `coef` and `sse` are those of least squares on the chosen columns."""
        return self._settings.refit

    @property
    def solver(self) -> str:
        return self._settings.solver

    @cached_property
    def gap(self) -> float:
        """The duality gap, over the objective with no slopes. NaN for least angle regression."""
        is_lasso = self._settings.method == "lasso"
        return float(self._point.gaps(self._penalty)[0]) if is_lasso else math.nan

    @property
    def std_errors(self) -> "pd.Series[float]":
        return super().std_errors if self.refit else _refuse("standard errors")

    @property
    def p_values(self) -> "pd.Series[float]":
        return super().p_values if self.refit else _refuse("p-values")

    @property
    def press(self) -> float:
        return super().press if self.refit else _refuse("PRESS")

    def summary(self) -> str:
        """The coefficients and the fit statistics; with `refit`, all that least squares reports."""
        lines = cast(text.Text, super().summary()).lines if self.refit else self._shrunken_lines()
        if np.array_equal(self._reported.estimates, self._inference.estimates):
            return text.joined(lines)
        heading = "The same fit by level, as it is penalised:"
        return text.joined([*lines, "", heading, *estimates_table(self._inference, 8)])

    def _shrunken_lines(self) -> list[str]:
        statistics: dict[str, Any] = {"n": f"{self.n:,}", "SSE": f"{self.sse:.8g}"}
        for name, value in self.criteria.items():
            statistics[text.HEADINGS[name]] = text.criterion_value(name, value)
        if not math.isnan(self.gap):
            statistics["Duality gap"] = f"{self.gap:.1e}"
        return [
            self._title(),
            *self._problem.notes,
            "",
            *estimates_table(self._reported, 8),
            "",
            *(f"{name:<18}{value}" for name, value in statistics.items()),
            "",
            "The estimates are shrunken, so least-squares tests and PRESS do not apply.",
        ]

    def to_frame(self, coef: bool = False) -> "pd.DataFrame":
        """One row, as in a path's frame."""
        import pandas as pd

        row = {"alpha": self.alpha, "t": self.t, "size": self.size, "terms": self.terms}
        row |= {"sse": self.sse, **self.criteria, "gap": self.gap}
        table = {name: [value] for name, value in row.items()}
        if coef:
            add_coefficients(table, self._problem.design, np.r_[self.intercept, self.coef][None])
        return pd.DataFrame(table)

    def to_statsmodels(self) -> Any:
        return super().to_statsmodels() if self.refit else _refuse("diagnostics")

    @cached_property
    def _inference(self) -> Inference:
        return Inference(self._penalty.design, self._columns, *self._by_level, self.sse)

    @cached_property
    def _reported(self) -> Inference:
        fit, mixes = self._inference, self._penalty.mixes
        return fit if mixes is None else Restated(fit, self._problem.design, mixes)

    def _margins(self) -> Floats | None:
        return super()._margins() if self.refit else None

    def _title(self) -> str:
        how = f"{TITLES[self._settings.method]} at alpha = {self.alpha:.6g}, t = {self.t:.6g}"
        return f"{super()._title()}\n{how}{', refitted by least squares' * self.refit}"

    def __repr__(self) -> str:
        return text.joined([*cast(text.Text, super().__repr__()).lines, *self.notes])


def _refuse(what: str) -> NoReturn:
    raise InputError(
        f"a shrunken fit has no least-squares {what}; give refit=True for least squares on its"
        " columns"
    )
