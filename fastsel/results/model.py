"""One fitted model."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fastsel.criteria import NAMES
from fastsel.data.prediction import combine
from fastsel.data.table import Table
from fastsel.errors import one_of
from fastsel.kernels.jit import Floats, Ints
from fastsel.problem import Problem
from fastsel.results import text
from fastsel.results.base import Result
from fastsel.results.export import model_rows, to_statsmodels
from fastsel.results.inference import Inference, estimates_table, summarise

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Model(Result):
    """A linear model.

    Attributes:
        terms, indices: the names and positions of its terms, in column order.
        coef: a slope for each design column, zero when out, in the caller's units.
        intercept: 0 if none was fitted.
        sse: the (weighted) sum of squared residuals.
    """

    plot_kinds = "coefs", "residuals"
    indices: tuple[int, ...]
    coef: Floats
    intercept: float
    sse: float
    _columns: Ints

    def __init__(
        self,
        problem: Problem,
        indices: Sequence[int],
        columns: Ints,
        fitted: tuple[Floats, float],
        sse: float,
    ) -> None:
        self._set(_problem=problem, indices=tuple(indices), _columns=columns)
        self._set(coef=fitted[0], intercept=fitted[1], sse=sse)

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(self._problem.design.terms[term] for term in self.indices)

    @property
    def size(self) -> int:
        """The number of terms, without the intercept."""
        return len(self.indices)

    @property
    def p(self) -> int:
        """The number of fitted parameters, with the intercept."""
        return len(self._columns) + self._problem.design.intercept

    @property
    def criteria(self) -> dict[str, float]:
        """Every criterion, by name; NaN where it is undefined."""
        values = self._problem.yardstick.values
        return {name: float(values(name, self.sse, len(self._columns))) for name in NAMES}

    @property
    def params(self) -> "pd.Series[float]":
        """The intercept and the slopes of the columns in the model, labelled."""
        return labelled(self._reported, self._reported.estimates)

    @property
    def std_errors(self) -> "pd.Series[float]":
        """The standard errors of `params`, as if the terms had been fixed in advance."""
        return labelled(self._reported, self._reported.std_errors)

    @property
    def p_values(self) -> "pd.Series[float]":
        """Two-sided p-values of `params`. They ignore the selection."""
        return labelled(self._reported, self._reported.p_values)

    @property
    def press(self) -> float:
        """The sum of squared leave-one-out errors. It needs the rows, and says so without them."""
        return self._inference.press

    def predict(self, X: Any) -> Floats:
        """Predictions for new rows. A table needs only the columns that the model uses."""
        return predict(self._problem, X, self.coef[None], self.intercept)[:, 0]

    def summary(self) -> str:
        """The coefficients with their tests, the analysis of variance, and the fit statistics."""
        lines = summarise(self._reported, self.criteria)
        return text.joined([self._title(), *self._problem.notes, "", *lines])

    def to_statsmodels(self) -> Any:
        """The least-squares fit of these columns as statsmodels' results, for its diagnostics."""
        fit = self._inference
        return to_statsmodels(fit.design, fit.columns, fit.labels)

    def plot(self, kind: str = "coefs", *, ax: "Axes | None" = None) -> "Axes":
        """Draw the "coefs" or the "residuals" on these matplotlib axes, or on new ones."""
        from fastsel.results.plots.model import draw_residuals, draw_slopes

        fit = self._inference
        if one_of("kind", kind, self.plot_kinds) == "coefs":
            return draw_slopes(fit.design, fit.columns, fit.coef, self._margins(), ax)
        X, y, _ = model_rows(fit.design, fit.columns, "a plot of residuals")
        return draw_residuals(fit.design, y, X @ [fit.intercept, *fit.slopes], ax)

    def _margins(self) -> Floats | None:
        """Half the width of each slope's 95% interval."""
        from scipy.special import stdtrit

        fit = self._inference
        if fit.error_df <= 0:
            return None
        return stdtrit(fit.error_df, 0.975) * fit.std_errors[int(fit.design.intercept) :]  # type: ignore[no-any-return]

    @cached_property
    def _inference(self) -> Inference:
        return Inference(self._problem.design, self._columns, self.coef, self.intercept, self.sse)

    @property
    def _reported(self) -> Inference:
        """The fit in terms of `coef`, which the lasso's is not."""
        return self._inference

    def _title(self) -> str:
        design = self._problem.design
        terms = text.term_list(self.terms, design.intercept)
        return f"Model for {text.one_line(design.response)}: {terms}"

    def __repr__(self) -> str:
        criteria = self.criteria
        shown = [
            f"{text.HEADINGS[name]} = {text.criterion_value(name, criteria[name])}"
            for name in ("r2", "adjr2", "aic", "sbc")
        ]
        statistics = ", ".join([f"n = {self.n:,}", f"SSE = {self.sse:.7g}", *shown])
        return text.joined([self._title(), statistics, *estimates_table(self._reported)])


def labelled(fit: Inference, values: Floats) -> "pd.Series[float]":
    import pandas as pd

    return pd.Series(values, index=fit.labels, dtype=float, copy=True)


def least_squares_model(problem: Problem, terms: Sequence[int], refine: bool = False) -> Model:
    design = problem.design
    fit = design.least_squares(problem.columns_of(terms))
    fitted = design.reduced.coefficients(fit)
    if refine:
        fitted = design.refined(fit.columns, *fitted)
    return Model(problem, terms, fit.columns, fitted, fit.relative_sse * design.sst)


def predict(problem: Problem, X: Any, coefs: Floats, intercepts: Floats | float) -> Floats:
    """Rows × models."""
    predictions = combine(problem.design.encoding, Table(X), coefs)
    predictions += intercepts
    return predictions
