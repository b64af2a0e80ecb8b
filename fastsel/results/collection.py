"""What every result with several models shares."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from fastsel.criteria import NAMES, Criterion, check_criterion
from fastsel.data.encoding import refuse_infinity
from fastsel.data.factors import require_numbers
from fastsel.data.table import Table
from fastsel.errors import InputError
from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.ranking import BARRED, FIELDS, SLOPES, SSE, TAG, Entries, rank
from fastsel.problem import Problem
from fastsel.results.base import Immutable, read_only
from fastsel.results.model import Model, least_squares_model, predict

if TYPE_CHECKING:
    import pandas as pd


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


class Collection(Immutable):
    """Models of one response. Each array has a row for each model.

    Attributes:
        criterion: the one that picks `best`.
        support: models × terms; True where the term is in.
        sse: the (weighted) sums of squared residuals.
    """

    criterion: Criterion
    support: NDArray[np.bool_]
    sse: Floats
    _problem: Problem
    _built: dict[int, Model]

    def __init__(
        self, problem: Problem, criterion: Criterion, support: NDArray[np.bool_], sse: Floats
    ) -> None:
        self._set(_problem=problem, criterion=criterion, support=support, sse=sse, _built={})

    def __len__(self) -> int:
        return len(self.sse)

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of all candidate terms: the columns of `support`."""
        return self._problem.design.terms

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the design columns: the columns of `coefs`."""
        return self._problem.design.columns

    @property
    def n(self) -> float:
        return self._problem.design.n

    @property
    def dropped(self) -> int:
        """The number of rows dropped for missing values."""
        return self._problem.design.dropped

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done with the data or the defaults, as printed above the table."""
        return tuple(self._problem.notes)

    @property
    def models(self) -> Sequence[Model]:
        return Models(len(self), self._model)

    @property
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
        return read_only(self.support.sum(axis=1))

    @property
    def coefs(self) -> Floats:
        """Models × design columns."""
        return self._fitted[:, 1:]

    @property
    def intercepts(self) -> Floats:
        return self._fitted[:, 0]

    def values(self, criterion: Criterion) -> Floats:
        """Each model's value of a criterion."""
        return self._problem.yardstick.values(check_criterion(criterion), self.sse, self._slopes)

    def predict(self, X: Any) -> Floats:
        """Rows × models."""
        return predict(self._problem, X, self.coefs, self.intercepts)

    def errors(self, X: Any, y: Any) -> Floats:
        """Each model's mean squared error, on the rows that all of them can predict."""
        name, _, column = Table(X).vector("y", y)
        observed = require_numbers("y", name, column)
        refuse_infinity(name, observed)
        residuals = self.predict(X) - observed[:, None]
        residuals = residuals[~np.isnan(residuals).any(axis=1)]
        if not len(residuals):
            raise InputError("no row is complete, so there is no error to measure")
        return np.square(residuals).mean(axis=0)  # type: ignore[no-any-return]

    def to_frame(self, coef: bool = False) -> "pd.DataFrame":
        """A row for each model: its size, terms, SSE and criteria, and its coefficients if asked."""
        import pandas as pd

        table = self._frame_columns()
        if coef:
            names = ["Intercept", *self.columns]
            for name, values in list(zip(names, self._fitted.T, strict=True))[
                not self._problem.design.intercept :
            ]:
                while name in table:
                    name = f"coef_{name}"
                table[name] = values
        return pd.DataFrame(table)

    def _frame_columns(self) -> dict[str, Any]:
        criteria = {name: self.values(name) for name in NAMES}
        if not isinstance(self.criterion, str):
            criteria["criterion"] = self.values(self.criterion)
        terms = [self._terms_of(row) for row in range(len(self))]
        return {"size": self.sizes, "terms": terms, "sse": self.sse, **criteria}

    def _terms_of(self, row: int) -> tuple[str, ...]:
        return tuple(map(self.terms.__getitem__, self.support[row].nonzero()[0].tolist()))

    def _model(self, row: int) -> Model:
        if row not in self._built:
            self._built[row] = self._fit(row)
        return self._built[row]

    def _fit(self, row: int) -> Model:
        return least_squares_model(self._problem, self.support[row].nonzero()[0].tolist())

    @cached_property
    def _fitted(self) -> Floats:
        fitted = np.empty((len(self), 1 + len(self.columns)))
        for row in range(len(self)):
            model = self._fit(row)
            fitted[row, 0], fitted[row, 1:] = model.intercept, model.coef
        return read_only(fitted)

    @cached_property
    def _slopes(self) -> Ints:
        return np.einsum("mt,t->m", self.support, [len(basis) for basis in self._problem.bases])  # type: ignore[no-any-return]

    def _winner(self, criterion: Criterion) -> int | None:
        first = self._ranked(criterion, np.arange(len(self)))
        return None if first[BARRED] else int(first[TAG])

    def _ranked(self, criterion: Criterion, rows: Ints) -> Floats:
        """The entry of the best of these rows, by the same rules as in a search."""
        problem = self._problem
        entries = Entries(np.zeros((len(rows), FIELDS)), bits.pack_flags(self.support[rows]))
        entries.rows[:, SLOPES], entries.rows[:, TAG] = self._slopes[rows], rows
        entries.rows[:, SSE] = self.sse[rows] / (problem.design.sst or 1.0)
        rank(problem.yardstick.objective(criterion, problem.rank), entries, 1)
        return entries.rows[0]  # type: ignore[no-any-return]
