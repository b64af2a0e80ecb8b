"""What every result with several models shares."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from fastsel.constraints import members
from fastsel.criteria import NAMES, Criterion, check_criterion
from fastsel.data.design import Design
from fastsel.data.prediction import read_response
from fastsel.data.table import Table
from fastsel.errors import InputError, one_of
from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.ranking import BARRED, CONTEST, SLOPES, SSE, TAG, Entries, rank
from fastsel.problem import Problem
from fastsel.results.base import Result, read_only
from fastsel.results.coefficients import fit_all
from fastsel.results.model import Model, least_squares_model, predict

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Order(NamedTuple):
    """What a result's models are laid out by, in a plot."""

    label: str
    values: Floats | Ints  # for each model


class Models(Sequence[Model]):
    """A sequence whose models are fitted when they are asked for."""

    def __init__(self, length: int, build: Callable[[int], Model]) -> None:
        self._rows, self._build = range(length), build

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Model: ...
    @overload
    def __getitem__(self, index: slice) -> list[Model]: ...
    def __getitem__(self, index: int | slice) -> Model | list[Model]:
        if isinstance(index, slice):
            return [self._build(row) for row in self._rows[index]]
        return self._build(self._rows[index])

    def __repr__(self) -> str:
        return f"<{len(self):,} models>"


class Collection(Result):
    """Models of one response, of which `criterion` picks `best`. Arrays have a row for each."""

    plot_kinds = "criterion", "map", "cp", "coefs"
    criterion: Criterion
    _entries: Entries
    _built: dict[int, Model]
    _usual_plot = "criterion"

    def __init__(self, problem: Problem, criterion: Criterion, entries: Entries) -> None:
        """`entries` has each model's mask, SLOPES and SSE, and is kept."""
        entries.rows[:, CONTEST], entries.rows[:, TAG] = 0, np.arange(len(entries.rows))
        self._set(_problem=problem, criterion=criterion, _entries=entries, _built={})

    def __len__(self) -> int:
        return len(self._entries.rows)

    @cached_property
    def support(self) -> NDArray[np.bool_]:
        """Models × terms; True where the term is in."""
        return read_only(bits.unpack(self._entries.masks, len(self.terms)))

    @cached_property
    def sse(self) -> Floats:
        """The (weighted) sums of squared residuals."""
        return read_only(self._entries.rows[:, SSE] * self._problem.design.sst)

    @property
    def models(self) -> Sequence[Model]:
        return Models(len(self), self._model)

    @cached_property
    def best(self) -> Model:
        return self.best_by(self.criterion)

    def best_by(self, criterion: Criterion) -> Model:
        """The best of these models by any criterion."""
        row = self._winner(check_criterion(criterion))
        if row is None:
            raise InputError(f"with n = {self.n}, {criterion} is undefined for all these models")
        return self._model(row)

    def at(self, size: int) -> Model:
        """The best of these models that has `size` terms."""
        rows = np.flatnonzero(self.sizes == size)
        if not len(rows):
            raise InputError(
                f"there is no model of size {size!r}; sizes are {np.unique(self.sizes).tolist()}"
            )
        return self._model(int(self._ranked(self.criterion, rows)[TAG]))

    @cached_property
    def sizes(self) -> Ints:
        return read_only(np.array(self.support.sum(axis=1), np.int64))

    @property
    def coefs(self) -> Floats:
        """Models × design columns."""
        return self._fitted[:, 1:]

    @property
    def intercepts(self) -> Floats:
        return self._fitted[:, 0]

    def values(self, criterion: Criterion) -> Floats:
        """Each model's value of a criterion."""
        return self._problem.yardstick.values(
            check_criterion(criterion), self.sse, self._entries.rows[:, SLOPES]
        )

    def predict(self, X: Any) -> Floats:
        """Rows × models."""
        return predict(self._problem, X, self.coefs, self.intercepts)

    def errors(self, X: Any, y: Any = None) -> Floats:
        """Each model's mean squared error, on the rows that all of them can predict.

        Without `y`, the response is read from the table as it was for the fit.
        """
        design = self._problem.design
        observed = read_response(design.encoding, design.response, Table(X), y)
        residuals = self.predict(X) - observed[:, None]
        residuals = residuals[~np.isnan(residuals).any(axis=1)]
        if not len(residuals):
            raise InputError("no row is complete, so there is no error to measure")
        return np.square(residuals).mean(axis=0)  # type: ignore[no-any-return]

    def to_frame(self, coef: bool = False) -> "pd.DataFrame":
        """A row for each model: size, terms, SSE and criteria, and the coefficients if asked."""
        import pandas as pd

        table = self._frame_columns()
        if coef:
            add_coefficients(table, self._problem.design, self._fitted)
        return pd.DataFrame(table)

    def plot(
        self,
        kind: str | None = None,
        *,
        ax: "Axes | None" = None,
        criterion: Criterion | None = None,
    ) -> "Axes":
        """Draw on these matplotlib axes, or on new ones, and return them.

        Options:
            kind: "criterion", "map" (the terms in each model), "cp" (Cp against p) or "coefs".
            criterion: the one to draw, and whose winner to mark. By default, `best` is marked.
        """
        from fastsel.results.plots.collection import KINDS, View

        draw = KINDS[one_of("kind", self._usual_plot if kind is None else kind, self.plot_kinds)]
        design = self._problem.design
        p = self._entries.rows[:, SLOPES] + design.intercept
        return draw(View(self, design, self._order(), p, *self._plotted(criterion)), ax)

    def _order(self) -> Order:
        return Order("Size", self.sizes)

    def _drawn_slopes(self) -> tuple[Design, Floats]:
        """The columns of a plot of coefficients, and their slopes in each model."""
        return self._problem.design, self.coefs

    def _comparable(self) -> tuple[Order, Ints]:
        """The places at which fits to other rows are compared with this, and the row at each."""
        label, values = self._order()
        rows = np.concatenate(([True], values[1:] != values[:-1])).nonzero()[0]
        return Order(label, values[rows]), rows

    def _plotted(self, criterion: Criterion | None) -> tuple[Criterion, Floats, int | None]:
        """The criterion to draw, its values, and the row to mark."""
        shown = self.criterion if criterion is None else check_criterion(criterion)
        return shown, self.values(shown), self._winner(shown)

    def _frame_columns(self) -> dict[str, Any]:
        criteria = {name: self.values(name) for name in NAMES}
        if not isinstance(self.criterion, str):
            criteria["criterion"] = self.values(self.criterion)
        terms = [self._terms_of(row) for row in range(len(self))]
        return {"size": self.sizes, "terms": terms, "sse": self.sse, **criteria}

    def _terms_of(self, row: int) -> tuple[str, ...]:
        return tuple(map(self.terms.__getitem__, self._indices_of(row)))

    def _indices_of(self, row: int) -> list[int]:
        return list(members(bits.as_integer(self._entries.masks[row])))

    def _model(self, row: int) -> Model:
        if row not in self._built:
            self._built[row] = self._fit(row)
        return self._built[row]

    def _fit(self, row: int) -> Model:
        return least_squares_model(self._problem, self._indices_of(row))

    @cached_property
    def _fitted(self) -> Floats:
        return read_only(fit_all(self._problem, self.support))

    def _winner(self, criterion: Criterion) -> int | None:
        first = self._ranked(criterion, slice(None))
        return None if first[BARRED] else int(first[TAG])

    def _ranked(self, criterion: Criterion, rows: Ints | slice) -> Floats:
        """The entry of the best of these rows, by the same rules as in a search."""
        entries = Entries(self._entries.rows[rows].copy(), self._entries.masks[rows].copy())
        rank(self._problem.objective(criterion), entries, 1)
        return entries.rows[0]  # type: ignore[no-any-return]


def add_coefficients(table: dict[str, Any], design: Design, fitted: Floats) -> None:
    """`fitted` is models × (the intercept, and the slopes). A name already in use is prefixed."""
    named = list(zip(["Intercept", *design.columns], fitted.T, strict=True))
    for name, values in named[not design.intercept :]:
        while name in table:
            name = f"coef_{name}"
        table[name] = values
