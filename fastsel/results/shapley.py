"""The Shapley split of R²."""

from typing import TYPE_CHECKING

import numpy as np

from fastsel.constraints import members
from fastsel.counting import counted
from fastsel.errors import one_of
from fastsel.kernels.jit import Floats
from fastsel.problem import Problem
from fastsel.results import text
from fastsel.results.base import Result
from fastsel.results.model import Model, least_squares_model

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Shapley(Result):
    """Each term's share of R².

    Attributes:
        values: one for each term; 0 for a forced or excluded one. They sum to `r2` - `forced_r2`.
        by_size: terms × sizes; the mean gain in R² when the term joins so many other free terms.
            This is conditional dominance, and `values` are the means of its rows.
    """

    plot_kinds = ("values",)
    values: Floats
    by_size: Floats

    def __init__(self, problem: Problem, gains: Floats) -> None:
        values = gains.sum(axis=1) / max(gains.shape[1], 1)
        self._set(_problem=problem, by_size=gains, values=values)

    @property
    def full(self) -> Model:
        """The least-squares fit on all the terms, whose R² is split."""
        allowed = self._problem.constraints
        return least_squares_model(self._problem, list(members(allowed.taken | allowed.free)))

    @property
    def r2(self) -> float:
        return self.full.criteria["r2"]

    @property
    def forced_r2(self) -> float:
        forced = list(members(self._problem.constraints.taken))
        return least_squares_model(self._problem, forced).criteria["r2"]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each term: its value, its share of their sum, and its gain at each size."""
        import pandas as pd

        gains = {f"gain_{size}": gain for size, gain in enumerate(self.by_size.T)}
        return pd.DataFrame(
            {"term": self.terms, "shapley": self.values, "share": self._shares(), **gains}
        )

    def plot(self, kind: str = "values", *, ax: "Axes | None" = None) -> "Axes":
        """Draw a bar for each term on these matplotlib axes, or on new ones."""
        from fastsel.results.plots.shares import draw_shares

        one_of("kind", kind, self.plot_kinds)
        return draw_shares(self._problem.design, self.values, "Shapley share of R²", ax)

    def _shares(self) -> Floats:
        return self.values / (self.values.sum() or np.nan)

    def to_string(self) -> str:
        allowed, shares = self._problem.constraints, self._shares()
        free = sorted(members(allowed.free), key=lambda term: -round(float(self.values[term]), 12))
        title = (
            f"Shapley split of R2 = {text.number(self.r2, '.4f')}"
            f" for {text.one_line(self._problem.design.response)}:"
            f" n = {self.n:,}, {counted(len(free), 'term')}, {counted(1 << len(free), 'subset')}"
        )
        notes = list(self.notes)
        if forced := [self.terms[term] for term in members(allowed.taken)]:
            r2 = text.number(self.forced_r2, ".4f")
            notes.append(f"Forced, with R2 = {r2}: {text.term_list(forced, True)}.")
        rows = [
            (
                text.one_line(self.terms[term]),
                f"{self.values[term]:.6f}",
                text.number(shares[term], ".1%"),
                *(f"{gain:.6f}" for gain in self.by_size[term, [0, -1]]),
            )
            for term in free
        ]
        headings = ["Term", "Shapley R2", "Share", "If first", "If last"]
        return text.joined([title, *notes, "", *text.table(headings, rows, ["Term"])])

    def __repr__(self) -> str:
        return self.to_string()
