"""Plots of one model: its coefficients, and its residuals."""

from typing import TYPE_CHECKING

import numpy as np

from fastsel.data.design import Design
from fastsel.kernels.jit import Floats, Ints
from fastsel.results.plots import canvas
from fastsel.results.plots.canvas import MAIN

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_slopes(
    design: Design, columns: Ints, coef: Floats, margins: Floats | None, ax: "Axes | None"
) -> "Axes":
    """`margins` are the half-widths of the slopes' intervals, if they have any."""
    spreads = design.spreads[columns]
    slopes = coef[columns] * spreads
    shown = canvas.largest(np.abs(slopes))
    ax = canvas.axes(ax, len(shown))
    ax.axvline(0, color="0.4", linewidth=0.8)
    bars = None if margins is None else (margins * spreads)[shown]
    ax.errorbar(slopes[shown], np.arange(len(shown)), xerr=bars, fmt="o", color=MAIN, markersize=4)
    canvas.name_rows(ax, [design.columns[column] for column in columns[shown]], len(columns))
    ax.set_xlabel("Coefficient × standard deviation")
    intervals = ", with 95% intervals that ignore the selection" * (margins is not None)
    canvas.title(ax, f"coefficients{intervals}", design.response)
    return ax


def draw_residuals(design: Design, values: Floats, fitted: Floats, ax: "Axes | None") -> "Axes":
    ax = canvas.axes(ax)
    ax.axhline(0, color="0.4", linewidth=0.8)
    many = len(fitted) > 2000
    style = {"markersize": 1.5 if many else 4, "alpha": 0.3 if many else 0.7, "rasterized": many}
    ax.plot(fitted, values - fitted, "o", color=MAIN, markeredgewidth=0, **style)  # type: ignore[arg-type]
    ax.set(xlabel="Fitted value", ylabel="Residual")
    canvas.title(ax, "residuals against fitted values", design.response)
    return ax
