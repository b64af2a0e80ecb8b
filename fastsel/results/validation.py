"""The result of a cross-validation."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastsel.data.design import Design
from fastsel.errors import one_of
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.ranking import TIE_TOLERANCE
from fastsel.results import text
from fastsel.results.average import Average
from fastsel.results.base import Immutable
from fastsel.results.collection import Models, add_coefficients
from fastsel.results.ladder import Ladder
from fastsel.results.model import Model

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MOST_ROWS = 30
_ROUNDING = 1e-22  # of the response's variance: errors this small are all a perfect fit


class Scores(NamedTuple):
    errors: Floats
    std_errors: Floats
    fold_errors: Floats


class CrossValidation(Immutable):
    """The error on held-out rows at each size, step, rank or alpha. Arrays have an entry for each.

    Attributes:
        errors: the (weighted) mean squared error over all held-out rows.
        std_errors: from the spread of the folds; with one validation set, of its rows.
        fold_errors: folds × places.
        notes: what was done with the data or the defaults, as printed above the table.
    """

    plot_kinds = "errors", "folds"
    errors: Floats
    std_errors: Floats
    fold_errors: Floats
    notes: tuple[str, ...]
    _design: Design
    _ladder: Ladder
    _title: str

    def __init__(
        self, design: Design, ladder: Ladder, scores: Scores, title: str, notes: Sequence[str]
    ) -> None:
        self._set(_design=design, _ladder=ladder, _title=title, notes=tuple(notes))
        self._set(**scores._asdict())

    def __len__(self) -> int:
        return len(self.errors)

    @property
    def result(self) -> Any:
        """What the selector gives on all rows."""
        return self._ladder.result

    @property
    def by(self) -> str:
        """What the places are: "size", "step", "rank" or "alpha"."""
        return self._ladder.order.label.lower()

    @property
    def places(self) -> Floats | Ints:
        """The sizes, steps, ranks or alphas."""
        return self._ladder.order.values.copy()

    @property
    def sizes(self) -> Ints:
        return self._ladder.sizes

    @property
    def columns(self) -> tuple[str, ...]:
        return self._design.columns

    @property
    def n(self) -> float:
        return self._design.n

    @property
    def dropped(self) -> int:
        """The number of rows dropped for missing values."""
        return self._design.dropped

    @property
    def models(self) -> Sequence[Model]:
        """The model at each place, fitted on all rows."""
        return Models(len(self), self._ladder.model)

    @cached_property
    def best_index(self) -> int:
        return self._simplest_within(self.errors.min())

    @cached_property
    def one_se_index(self) -> int:
        best = self.best_index
        return self._simplest_within(self.errors[best] + np.nan_to_num(self.std_errors[best]))

    @cached_property
    def best(self) -> Model:
        """The model, fitted on all rows, at the place of least error."""
        return self.models[self.best_index]

    @cached_property
    def one_se(self) -> Model:
        """The simplest whose error is within one standard error of the least."""
        return self.models[self.one_se_index]

    def predict(self, X: Any) -> Floats:
        """The predictions of `best`."""
        return self.best.predict(X)

    def _simplest_within(self, error: float) -> int:
        variance = self._design.sst / self._design.reduced.total_weight
        near = np.flatnonzero(self.errors <= error * (1 + TIE_TOLERANCE) + _ROUNDING * variance)
        return int(near[np.lexsort((self.errors[near], self._ladder.complexity[near]))[0]])

    def to_frame(self, coef: bool = False) -> "pd.DataFrame":
        """A row for each place: its errors, and the terms and SSE of its model on all rows."""
        import pandas as pd

        models = list(self.models)
        table: dict[str, Any] = {self.by: self.places, "size": self.sizes}
        table["terms"] = [model.terms for model in models]
        table["sse"] = [getattr(model, "sse", np.nan) for model in models]  # an average has none
        table |= {"error": self.errors, "std_error": self.std_errors}
        if coef:
            fitted = np.array([[model.intercept, *model.coef] for model in models])
            add_coefficients(table, self._design, fitted)
        return pd.DataFrame(table)

    def plot(self, kind: str = "errors", *, ax: "Axes | None" = None) -> "Axes":
        """Draw the "errors", or those of all the "folds", on these matplotlib axes or new ones."""
        from fastsel.results.plots.validation import draw_errors

        with_folds = one_of("kind", kind, self.plot_kinds) == "folds"
        return draw_errors(self, self._design.response, with_folds, ax)

    def to_string(self, max_rows: int | None = None) -> str:
        """The printed table, with all its rows or about `max_rows` of them and the two chosen."""
        best, one_se, label = self.best_index, self.one_se_index, self._ladder.order.label
        stride = 1 if max_rows is None else -(-len(self) // max(max_rows, 1))
        rows = sorted({*range(0, len(self), stride), len(self) - 1, best, one_se})
        places = [f"{place:.6g}" for place in self.places]
        columns = {label: [places[row] for row in rows]}
        columns["Size"] = [str(size) for size in self.sizes[rows]]
        columns["Error "] = [
            error + ("*" if row == best else "+" if row == one_se else " ")
            for row, error in zip(rows, text.numbers(self.errors[rows]), strict=True)
        ]
        columns["Std error"] = text.numbers(self.std_errors[rows], 6)
        lines = text.table(list(columns), zip(*columns.values(), strict=True), [])
        lines += text.rest(len(self) - len(rows))
        outcome = [
            f"{what} ({self.by} {places[row]}): "
            + text.term_list(self.models[row].terms, self._design.intercept)
            for what, row in (("* Least error", best), ("+ One-standard-error rule", one_se))
        ]
        if isinstance(self.result, Average):
            outcome = ["* The average of all the models, with their mean size"]
        elif len(self) == 1:
            del outcome[1]
        heading = f"{self._title} for {text.one_line(self._design.response)}: n = {self.n:,}"
        return text.joined([heading, *self.notes, "", *lines, "", *outcome])

    def __repr__(self) -> str:
        return self.to_string(_MOST_ROWS)
