"""The result of model averaging."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastsel.counting import counted
from fastsel.errors import one_of
from fastsel.kernels.jit import Floats
from fastsel.kernels.ranking import Entries
from fastsel.problem import Problem
from fastsel.results import text
from fastsel.results.base import Result
from fastsel.results.model import Model, predict
from fastsel.results.subsets import Subsets

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MOST_ROWS = 100


class Estimates(NamedTuple):
    inclusion: Floats
    size_probabilities: Floats
    coef: Floats
    intercept: float
    coef_sd: Floats


class Average(Result):
    """An average over all the allowed models.

    Attributes:
        inclusion: for each term, the probability of the models that have it.
        size_probabilities: the probability of each size, from 0.
        coef, coef_sd: for each design column, the mean and standard deviation of its slope, which
            counts as 0 in a model without it.
        intercept: the mean intercept.
        models, probabilities: the most probable models, as least-squares fits, best first.
    """

    plot_kinds = "inclusion", "size"
    inclusion: Floats
    size_probabilities: Floats
    coef: Floats
    coef_sd: Floats
    intercept: float
    probabilities: Floats
    _top: Subsets
    _description: str

    def __init__(
        self,
        problem: Problem,
        leaders: Entries,
        probabilities: Floats,
        estimates: Estimates,
        description: str,
    ) -> None:
        top = Subsets(problem, "r2", leaders, False, None)
        self._set(_problem=problem, _top=top, _description=description)
        self._set(probabilities=probabilities, **estimates._asdict())

    @property
    def models(self) -> Sequence[Model]:
        return self._top.models

    @property
    def support(self) -> NDArray[np.bool_]:
        """`models` × terms; True where the term is in."""
        return self._top.support

    @property
    def best(self) -> Model:
        """The most probable model."""
        return self.models[0]

    @property
    def mean_size(self) -> float:
        return float(self.inclusion.sum())

    def predict(self, X: Any) -> Floats:
        """The averaged prediction for each new row."""
        return predict(self._problem, X, self.coef[None], self.intercept)[:, 0]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each design column: its term, that term's probability, and its slope."""
        import pandas as pd

        owners = self._problem.design.owners
        table = {"column": self.columns, "term": [self.terms[term] for term in owners]}
        values = {"inclusion": self.inclusion[owners], "coef": self.coef, "coef_sd": self.coef_sd}
        return pd.DataFrame({**table, **values})

    def plot(self, kind: str = "inclusion", *, ax: "Axes | None" = None) -> "Axes":
        """Draw the "inclusion" or the "size" probabilities on these axes, or on new ones."""
        from fastsel.results.plots.shares import draw_shares, draw_sizes

        design = self._problem.design
        if one_of("kind", kind, self.plot_kinds) == "size":
            return draw_sizes(design, self.size_probabilities, ax)
        ax = draw_shares(design, self.inclusion, "Posterior inclusion probability", ax)
        ax.set_xlim(0, 1)
        return ax

    def to_string(self, max_rows: int | None = None) -> str:
        """The printed tables, with all their rows or only the first `max_rows` of each."""
        design, inclusion = self._problem.design, self.inclusion[self._problem.design.owners]
        title = (
            f"Model average for {text.one_line(design.response)}: n = {self.n:,},"
            f" {counted(self._problem.yardstick.k, 'term')},"
            f" {counted(self._top.n_subsets, 'subset')}, {self._description}"
        )
        order = np.argsort(-inclusion.round(12), kind="stable")[:max_rows]
        slopes = zip(
            (text.one_line(self.columns[column]) for column in order),
            (f"{value:.4f}" for value in inclusion[order]),
            *(text.numbers(values[order], 6) for values in (self.coef, self.coef_sd)),
            strict=True,
        )
        models = [
            (
                f"{row + 1}",
                f"{probability:.4g}",
                f"{self._top.sizes[row]}",
                text.term_list([self.terms[t] for t in np.flatnonzero(support)], design.intercept),
            )
            for row, (probability, support) in enumerate(
                zip(self.probabilities[:max_rows], self.support, strict=False)
            )
        ]
        intercept = f", intercept {self.intercept:.6g}" * design.intercept
        return text.joined(
            [
                title,
                *self.notes,
                "",
                *text.table(["Column", "Inclusion", "Mean", "SD"], slopes, ["Column"]),
                *text.rest(len(self.columns) - len(order)),
                "",
                f"Mean size {self.mean_size:.2f}{intercept}. The most probable models:",
                *text.table(["Rank", "Probability", "Size", "Terms"], models, ["Terms"]),
            ]
        )

    def __repr__(self) -> str:
        return self.to_string(_MOST_ROWS)
