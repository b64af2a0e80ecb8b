"""Plots of sums over all models: a bar for each term, or for each size."""

from typing import TYPE_CHECKING

import numpy as np

from fastsel.data.design import Design
from fastsel.kernels.jit import Floats
from fastsel.results.plots import canvas
from fastsel.results.plots.canvas import MAIN

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_shares(design: Design, shares: Floats, label: str, ax: "Axes | None") -> "Axes":
    shown = canvas.largest(shares)
    ax = canvas.axes(ax, len(shown))
    ax.barh(np.arange(len(shown)), shares[shown], color=MAIN, height=0.7)
    canvas.name_rows(ax, [design.terms[term] for term in shown], len(shares))
    ax.set_xlabel(label)
    canvas.title(ax, "the terms, over all models", design.response)
    return ax


def draw_sizes(design: Design, probabilities: Floats, ax: "Axes | None") -> "Axes":
    ax = canvas.axes(ax)
    sizes = np.arange(len(probabilities))
    ax.bar(sizes, probabilities, color=MAIN)
    canvas.lay_out(ax, "Size", sizes)
    ax.set_ylabel("Posterior probability")
    canvas.title(ax, "the size of the model", design.response)
    return ax
