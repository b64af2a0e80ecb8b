"""Standard errors, tests and PRESS for a least-squares fit, and the report that shows them."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import solve_triangular

from fastsel.data.design import Design
from fastsel.errors import InputError
from fastsel.kernels.jit import Floats, Ints
from fastsel.results import text

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_FULL_LEVERAGE = 1 - 1e-10  # such a row cannot be predicted from the others


class Inference:
    def __init__(self, design: Design, columns: Ints, coef: Floats, intercept: float, sse: float):
        self.design, self.columns, self.sse = design, columns, sse
        self.coef, self.slopes, self.intercept = coef, coef[columns], intercept
        first = 0 if design.intercept else 1
        self.labels = ["Intercept", *(design.columns[column] for column in columns)][first:]
        self.estimates = np.append(intercept, self.slopes)[first:]
        self.error_df = design.n - len(self.estimates)
        self.mse = sse / self.error_df if self.error_df > 0 else math.nan

    @cached_property
    def _triangle(self) -> Floats:
        """R', for the model's centred, unit-norm columns."""
        count = len(self.columns)
        return np.tril(self.design.least_squares(self.columns).qr.triangle[:count, :count])

    def _variances(self, ones: Floats | float, centred: Floats) -> Floats:
        """x'(X'X)⁻¹x for each x: a multiple of the column of ones, and a row of centred values."""
        reduced = self.design.reduced
        whitened = (centred / reduced.norms[self.columns]).T
        if len(whitened):  # a design from covariances may have NaN for its means
            whitened = solve_triangular(self._triangle, whitened, lower=True, check_finite=False)
        base = self.design.intercept * np.square(ones) / reduced.total_weight
        return base + np.square(whitened).sum(axis=0)  # type: ignore[no-any-return]

    @cached_property
    def std_errors(self) -> Floats:
        reduced, count = self.design.reduced, len(self.columns)
        inverse = (
            solve_triangular(self._triangle, np.eye(count), lower=True) if count else np.eye(0)
        )
        errors = np.linalg.norm(inverse, axis=0) / reduced.norms[self.columns]
        if self.design.intercept:
            errors = np.append(
                np.sqrt(self._variances(1.0, reduced.means[None, self.columns])), errors
            )
        return math.sqrt(self.mse) * errors  # type: ignore[no-any-return]

    @property
    def t_values(self) -> Floats:
        # A perfect fit has no error to test against: a slope that should be 0 is rounding noise.
        return self.estimates / (self.std_errors if self.sse else math.nan)  # type: ignore[no-any-return]

    @property
    def p_values(self) -> Floats:
        from scipy.special import stdtr

        return 2 * stdtr(self.error_df, -np.abs(self.t_values))  # type: ignore[no-any-return]

    @cached_property
    def press(self) -> float:
        def fits(block: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
            centred = block[:, 1 + self.columns]
            residuals = block[:, -1] - centred @ self.slopes
            yield slice(1), residuals[None], self._variances(1.0, np.nan_to_num(centred))[None]

        return float(leave_one_out(self.design, np.array([self.sse]), fits)[0])


class Restated(Inference):
    """The same fit, with its estimates given for another coding of the factors."""

    def __init__(self, fit: Inference, design: Design, mixes: "csc_array") -> None:
        super().__init__(fit.design, fit.columns, fit.coef, fit.intercept, fit.sse)
        used = mixes[:, np.append(0, 1 + fit.columns)]
        shown = np.unique(used.nonzero()[0])[not design.intercept :]
        self._mixes = used[shown].toarray()
        self.labels = [design.columns[place - 1] if place else "Intercept" for place in shown]
        self.estimates = self._mixes @ np.append(fit.intercept, fit.slopes)

    @cached_property
    def std_errors(self) -> Floats:
        ones, means = self._mixes[:, 0], self.design.reduced.means[self.columns]
        return np.sqrt(self.mse * self._variances(ones, self._mixes[:, 1:] - np.outer(ones, means)))


def leave_one_out(
    design: Design, sse: Floats, fits: Callable[[Floats], Iterator[tuple[slice, Floats, Floats]]]
) -> Floats:
    """The PRESS of the models with these SSEs.

    For a block of centred rows, `fits` gives some of the models at a time, with their residuals
    and unweighted leverages as models × rows.
    """
    rows = design.require_rows("PRESS")
    press, found = np.zeros((2, len(sse)))
    for block, which in rows.blocks(design.reduced.means):
        for models, residuals, leverage in fits(block):
            squares = residuals**2
            if rows.weights is not None:
                squares, leverage = squares * rows.weights[which], leverage * rows.weights[which]
            if rows.frequencies is not None:  # one observation is left out, not all its copies
                leverage = leverage / np.maximum(rows.frequencies[which], 1.0)
            found[models] += squares.sum(axis=1)
            squares /= np.where(leverage < _FULL_LEVERAGE, 1 - leverage, np.nan) ** 2
            press[models] += squares.sum(axis=1)
    design.refuse_changed_rows("PRESS", found, sse)
    return np.where(sse > 0, press, 0 * press)


def estimates_table(fit: Inference, digits: int = 7) -> list[str]:
    rows = zip(map(text.one_line, fit.labels), text.numbers(fit.estimates, digits), strict=True)
    return text.table(["", "Estimate"], rows, [""])


def summarise(fit: Inference, criteria: dict[str, float]) -> list[str]:
    coefficients = zip(
        map(text.one_line, fit.labels),
        text.numbers(fit.estimates, 8),
        text.numbers(fit.std_errors, 7),
        [text.number(t, ".2f") for t in fit.t_values],
        map(text.p_value, fit.p_values),
        strict=True,
    )
    try:
        press = text.number(fit.press, ".8g")
    except InputError as reason:
        press = f"not available: {reason}"
    statistics = {
        "n": f"{fit.design.n:,}",
        "Root MSE": text.number(math.sqrt(fit.mse), ".6g"),
        **{text.HEADINGS[name]: text.criterion_value(name, criteria[name]) for name in criteria},
        "PRESS": press,
    }
    return [
        *text.table(["", "Estimate", "Std error", "t value", "Pr > |t|"], coefficients, [""]),
        "",
        "Analysis of variance",
        *_analysis_of_variance(fit),
        "",
        *(f"{name:<18}{value}" for name, value in statistics.items()),
        "",
        "These p-values ignore the selection: they are too small for terms chosen on these data.",
    ]


def _analysis_of_variance(fit: Inference) -> list[str]:
    from scipy.special import fdtrc

    design, model_df = fit.design, len(fit.columns)
    explained = design.sst - fit.sse
    mean_square = explained / model_df if model_df else math.nan
    f_value = mean_square / fit.mse if fit.mse else math.nan
    columns = (
        ["Model", "Error", "Corrected total" if design.intercept else "Uncorrected total"],
        [f"{df:,.10g}" for df in (model_df, fit.error_df, model_df + fit.error_df)],
        text.numbers([explained, fit.sse, design.sst], 9),
        [*text.numbers([mean_square, fit.mse], 8), ""],
        [text.number(f_value, ".2f"), "", ""],
        [text.p_value(fdtrc(model_df, fit.error_df, f_value)), "", ""],
    )
    headings = ["Source", "DF", "Sum of squares", "Mean square", "F value", "Pr > F"]
    return text.table(headings, zip(*columns, strict=True), ["Source"])
