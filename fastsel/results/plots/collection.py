"""Plots of several models: their criterion, their terms, their Cp and their coefficients."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastsel.criteria import Criterion
from fastsel.data.design import Design
from fastsel.errors import InputError
from fastsel.extras import require
from fastsel.kernels.jit import Floats, Ints
from fastsel.results import text
from fastsel.results.plots import canvas
from fastsel.results.plots.canvas import CHOSEN, FAINT, LITERAL, MAIN

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastsel.results.collection import Collection, Order

_MOST_LABELLED = 10  # coefficient paths: one for each colour of the cycle
_CELL_COLOURS = ["#f1f2f4", MAIN, "#f9d9cb", CHOSEN]  # out and in; the same in the chosen model
_MOST_RULED = 80  # models in a map with lines between them


class View(NamedTuple):
    result: "Collection"
    design: Design
    order: "Order"
    p: Floats
    criterion: Criterion
    values: Floats  # of the criterion
    chosen: int | None  # the row to mark

    @property
    def heading(self) -> str:
        return text.criterion_heading(self.criterion)

    @property
    def leaders(self) -> Ints:
        """The first model at each place; the others there are runners-up."""
        return np.sort(np.unique(self.order.values, return_index=True)[1])

    def mark(self, ax: "Axes", x: Floats | Ints, y: Floats) -> None:
        if self.chosen is not None:
            size = self.result.sizes[self.chosen]
            canvas.mark(ax, x[self.chosen], y[self.chosen], f"chosen: size {size}")


def draw_criterion(view: View, ax: "Axes | None") -> "Axes":
    if not np.isfinite(view.values).any():
        raise InputError(
            f"{view.heading} is undefined for all these models; plot another criterion"
        )
    ax, x = canvas.axes(ax), view.order.values
    _leaders_and_rest(view, ax, x, view.values)
    canvas.lay_out(ax, *view.order)
    ax.set_ylabel(view.heading)
    canvas.title(ax, f"{view.heading} by {view.order.label.lower()}", view.design.response)
    return ax


def draw_cp(view: View, ax: "Axes | None") -> "Axes":
    cp, p = view.result.values("cp"), view.p
    if not np.isfinite(cp).any():
        raise InputError("Cp needs sigma2, since the full model has no residual degrees of freedom")
    ax = canvas.axes(ax)
    ax.plot([p.min(), p.max()], [p.min(), p.max()], "--", color="0.4", linewidth=1, label="Cp = p")
    _leaders_and_rest(view, ax, p, cp)
    # The small models would squash the part that matters, near the line.
    marked = [] if view.chosen is None else [cp[view.chosen]]
    bottom = min(np.nanmin(cp), p.min())
    top = max(
        [1.3 * p.max() + 5, *(1.3 * value for value in (np.nanmedian(cp[view.leaders]), *marked))]
    )
    if hidden := int((cp > top).sum()):
        ax.set_ylim(bottom - 0.05 * (top - bottom), top)
    canvas.whole_ticks(ax)
    ax.set(xlabel="p (parameters)", ylabel="Cp" + f" ({hidden:,} off the top)" * bool(hidden))
    canvas.title(ax, "Mallows' Cp against p", view.design.response)
    return ax


def draw_map(view: View, ax: "Axes | None") -> "Axes":
    support, names = view.result.support, view.result.terms
    counts = support.sum(axis=0).astype(float)
    terms = canvas.largest(counts)
    if len(names) > canvas.MOST_NAMES and counts.any():
        terms = terms[counts[terms] > 0]
    ax = canvas.axes(ax, len(terms))
    cells = support[:, terms].T.astype(int)
    if view.chosen is not None:
        cells[:, view.chosen] += 2
    colours = require("matplotlib.colors", "plot").ListedColormap(_CELL_COLOURS)
    ax.imshow(cells, colours, aspect="auto", interpolation="nearest", vmin=0, vmax=3)
    ax.hlines(np.arange(len(terms) - 1) + 0.5, -0.5, len(support) - 0.5, "white", linewidth=1)
    if len(support) <= _MOST_RULED:
        ax.vlines(np.arange(len(support) - 1) + 0.5, -0.5, len(terms) - 0.5, "white", linewidth=1)
    canvas.name_rows(ax, [names[term] for term in terms], len(names))
    ticks = view.leaders[:: 1 + len(view.leaders) // (22 if _is_whole(view) else 8)]
    ax.set_xticks(
        ticks, [f"{value:.{6 if _is_whole(view) else 3}g}" for value in view.order.values[ticks]]
    )
    ax.set(xlabel=view.order.label, xlim=(-0.5, len(support) - 0.5))
    canvas.title(ax, "the terms in each model, with the chosen one in orange", view.design.response)
    return ax


def draw_coefs(view: View, ax: "Axes | None") -> "Axes":
    ax, rows = canvas.axes(ax), view.leaders
    design, slopes = view.result._drawn_slopes()
    x, paths = view.order.values[rows], slopes[rows] * design.spreads
    if not _is_whole(view) and (x > 0).any():  # linear in alpha, so curved on a log scale
        knots, x = x[::-1], np.union1d(x, np.geomspace(x[x > 0].min(), x.max(), 200))
        paths = np.transpose([np.interp(x, knots, path[::-1]) for path in paths.T])
    reference = slopes[-1 if view.chosen is None else view.chosen] * design.spreads
    reach = np.abs(paths).max(axis=0)
    ranked = np.lexsort((-reach, -np.abs(reference)))[: np.count_nonzero(reach)]
    ax.axhline(0, color="0.4", linewidth=0.6)
    if len(ranked) > _MOST_LABELLED:
        ax.plot(x, paths[:, ranked[_MOST_LABELLED:]], color=FAINT, linewidth=0.7)
    named = ranked[:_MOST_LABELLED]
    lines = [ax.plot(x, paths[:, column], linewidth=1.6)[0] for column in named]
    if view.chosen is not None:
        ax.axvline(view.order.values[view.chosen], color="0.25", linestyle="--", linewidth=1)
    if lines:
        legend = ax.legend(
            lines,
            ["x"] * len(lines),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            fontsize=9,
        )
        for label, column in zip(legend.get_texts(), named, strict=True):
            label.set(text=canvas.short(design.columns[column]), **LITERAL)
    canvas.lay_out(ax, *view.order)
    # Collinear columns can run off to sizes that would flatten the chosen model's slopes.
    limit = 3 * np.abs(reference).max()
    if is_cut := bool(0 < 2 * limit < reach.max()):
        ax.set_ylim(max(-limit, ax.get_ylim()[0]), min(limit, ax.get_ylim()[1]))
    ax.set_ylabel("Coefficient × standard deviation" + " (cut off)" * is_cut)
    canvas.title(ax, "coefficients, with the chosen model dashed", view.design.response)
    return ax


def _is_whole(view: View) -> bool:
    return view.order.values.dtype.kind == "i"


def _leaders_and_rest(view: View, ax: "Axes", x: Floats | Ints, y: Floats) -> None:
    leaders = view.leaders
    if len(leaders) < len(x):
        ax.plot(np.delete(x, leaders), np.delete(y, leaders), ".", color=FAINT, label="runners-up")
    is_monotone = len(np.unique(np.sign(np.diff(x[leaders])))) <= 1
    style = "o-" if is_monotone else "o"
    ax.plot(x[leaders], y[leaders], style, color=MAIN, markersize=4 if len(leaders) < 100 else 2)
    view.mark(ax, x, y)
    if ax.get_legend_handles_labels()[0]:
        canvas.legend(ax)


KINDS = {"criterion": draw_criterion, "map": draw_map, "cp": draw_cp, "coefs": draw_coefs}
