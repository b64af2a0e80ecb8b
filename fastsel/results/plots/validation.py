"""The cross-validation curve."""

from typing import TYPE_CHECKING

import numpy as np

from fastsel.results.plots import canvas
from fastsel.results.plots.canvas import CHOSEN, FAINT, MAIN

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastsel.results.validation import CrossValidation

_MOST_DOTS = 70


def draw_errors(
    result: "CrossValidation", response: str, with_folds: bool, ax: "Axes | None"
) -> "Axes":
    ax, x = canvas.axes(ax), result.places
    errors, margins = result.errors, np.nan_to_num(result.std_errors)
    best, one_se = result.best_index, result.one_se_index
    if with_folds:
        ax.plot(x, result.fold_errors.T, color=FAINT, linewidth=0.7)
    if len(x) <= _MOST_DOTS:
        ax.errorbar(x, errors, margins, fmt="none", color=MAIN, alpha=0.45, linewidth=1)
    else:
        ax.fill_between(x, errors - margins, errors + margins, color=MAIN, alpha=0.15, linewidth=0)
    ax.plot(x, errors, "o-" if len(x) <= _MOST_DOTS else "-", color=MAIN, markersize=4)
    ax.axhline(errors[best] + margins[best], color="0.4", linestyle=":", linewidth=1)
    canvas.mark(ax, x[best], errors[best], f"least error: size {result.sizes[best]}")
    rule = f"one-standard-error rule: size {result.sizes[one_se]}"
    ax.plot(x[one_se], errors[one_se], "D", color=CHOSEN, markersize=6, label=rule)
    canvas.lay_out(ax, result.by.capitalize(), x)
    # A model that nearly interpolates can predict so badly as to flatten the rest.
    simplest = result.sizes.argmin()
    top = 1.5 * (errors[simplest] + margins[simplest])
    if is_cut := bool(not with_folds and 0 < 2 * top < (errors + margins).max()):
        ax.set_ylim(0.9 * max(errors[best] - margins[best], 0.0), top)
    ax.set_ylabel("Mean squared error ± one standard error" + " (cut off)" * is_cut)
    canvas.legend(ax)
    canvas.title(ax, f"error on held-out rows by {result.by}", response)
    return ax
