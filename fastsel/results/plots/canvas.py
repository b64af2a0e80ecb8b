"""What every plot shares: its axes, its colours, and names drawn as plain text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastsel.extras import require
from fastsel.kernels.jit import Floats, Ints
from fastsel.results.text import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAIN, CHOSEN, FAINT = "#1f6fb2", "#d9541e", "#b8bcc2"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # a name may hold $ or a backslash
MOST_NAMES = 70
_LONGEST_NAME = 34
_INCHES_A_NAME = 0.17


def axes(ax: "Axes | None", names: int = 0) -> "Axes":
    """The caller's, or new ones that are tall enough for so many names."""
    if ax is None:
        size = 7.2, max(1.3 + _INCHES_A_NAME * names, 3.0 if names else 4.5)
        ax = require("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def short(name: str) -> str:
    """Cut in the middle, since the columns of one term differ at the end."""
    name, half = one_line(name), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def largest(sizes: Floats) -> Ints:
    """The positions of as many as can be named, the largest first."""
    return np.argsort(-sizes, kind="stable")[:MOST_NAMES]


def name_rows(ax: "Axes", names: Sequence[str], total: int) -> None:
    """One name for each of y = 0, 1, ..., from the top, small enough not to overlap."""
    points = ax.bbox.height * 72 / ax.figure.dpi / max(len(names), 1)
    ax.set_yticks(range(len(names)), list(map(short, names)), size=min(9, points), **LITERAL)
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    if len(names) < total:
        ax.set_ylabel(f"{len(names):,} of {total:,} shown")


def whole_ticks(ax: "Axes") -> None:
    ax.xaxis.set_major_locator(
        require("matplotlib.ticker", "plot").MaxNLocator(integer=True, min_n_ticks=1)
    )


def title(ax: "Axes", words: str, response: str) -> None:
    ax.set_title(f"{short(response)}: {words}", loc="left", size="medium", **LITERAL)


def mark(ax: "Axes", x: float, y: float, label: str) -> None:
    ax.plot(
        x, y, "o", color=CHOSEN, markersize=11, fillstyle="none", markeredgewidth=2, label=label
    )


def legend(ax: "Axes") -> None:
    """Framed, or its markers would pass for data."""
    ax.legend(edgecolor="0.85", fontsize=9)


def lay_out(ax: "Axes", label: str, values: Floats | Ints) -> None:
    """The x axis: whole numbers; or penalties, which fall to the right on a log scale."""
    ax.set_xlabel(label)
    if values.dtype.kind == "i":
        whole_ticks(ax)
        return
    positive = values[values > 0]
    if len(positive) == len(values):
        ax.set_xscale("log")
    elif len(positive):  # a path that ends at least squares
        linear = 10 ** np.floor(np.log10(max(positive.min(), 1e-3 * positive.max())))
        ax.set_xscale("symlog", linthresh=linear, linscale=0.3)
        ax.set_xlim(1.3 * positive.max(), -0.25 * linear)
    ax.xaxis.set_inverted(True)
