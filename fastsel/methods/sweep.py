"""A least-squares fit that changes one term at a time."""

from typing import Any, Unpack

import numpy as np

from fastsel.data.design import as_design, refuse_unknown
from fastsel.errors import InputError
from fastsel.kernels.jit import Floats
from fastsel.kernels.pricing import NO_PRICES, PRICE, START, TOGGLE, operate
from fastsel.kernels.tableau import RANK, SSE, new_tableau
from fastsel.methods.fit import FitOptions
from fastsel.names import Name, Selection
from fastsel.problem import Problem
from fastsel.results import text
from fastsel.results.model import Model, least_squares_model


class Sweep:
    """A least-squares fit to which terms are added, and from which they are dropped, one by one.

    Give the data as `(X, y)`, `(table, "response")` or a `Design`, with any option of `Design`.
    It starts from the terms in `start`, or from none. It stays as accurate as a fresh fit, however
    many moves are made. Use it from one thread at a time; `copy.deepcopy` gives a separate one.

    Attributes:
        design: the data. `design.terms` names every term, in the order of `sse_if_toggled()`.
    """

    def __init__(
        self,
        data: Any,
        y: Any = None,
        *,
        start: Selection | None = None,
        **options: Unpack[FitOptions],
    ) -> None:
        refuse_unknown(options, FitOptions)
        self.design = as_design(data, y, options)
        self._problem = problem = Problem(self.design, {}, options.get("sigma2"))
        columns, terms = problem.for_kernels()
        self._tableau = new_tableau(
            columns, terms, problem.rank, prices_entries=True, allows_drops=True
        )
        self._design_columns = np.array(problem.columns_of(range(len(self.design.terms))), np.int64)
        operate(self._tableau, START, 0, NO_PRICES)
        for term in self.design.term_names.find_all("start", start):
            self._add("start", term)

    def add(self, term: Name) -> None:
        """Put a term in, by name or position. One that depends on those in is refused."""
        self._add("add", self.design.term_names.find("add", term))

    def _add(self, option: str, term: int) -> None:
        name = self.design.terms[term]
        if self._tableau.inside[term]:
            raise InputError(f"{option}: {name!r} is already in the model")
        if not (self._problem.bases[term] and operate(self._tableau, TOGGLE, term, NO_PRICES)):
            raise InputError(
                f"{option}: {name!r} is linearly dependent on the terms in the model or the"
                " intercept"
            )

    def drop(self, term: Name) -> None:
        """Take a term out, by name or position."""
        position = self.design.term_names.find("drop", term)
        if not self._tableau.inside[position]:
            raise InputError(f"drop: {self.design.terms[position]!r} is not in the model")
        operate(self._tableau, TOGGLE, position, NO_PRICES)

    def sse_if_toggled(self) -> Floats:
        """For each term, the SSE if it alone were added or dropped; NaN if it cannot be added."""
        prices = np.full(len(self.design.terms), np.nan)
        operate(self._tableau, PRICE, 0, prices)
        prices *= self.design.sst
        return prices

    def __contains__(self, term: Name) -> bool:
        return bool(self._tableau.inside[self.design.term_names.find("in", term)])

    @property
    def indices(self) -> tuple[int, ...]:
        """The positions of the terms in the model."""
        return tuple(np.flatnonzero(self._tableau.inside).tolist())

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of the terms in the model, in column order."""
        return tuple(self.design.terms[term] for term in self.indices)

    @property
    def sse(self) -> float:
        """The (weighted) sum of squared residuals."""
        return float(self._tableau.sums[SSE]) * self.design.sst

    @property
    def coef(self) -> Floats:
        """A slope for each design column, zero when out, in the caller's units."""
        return self._coefficients()[0]

    @property
    def intercept(self) -> float:
        return self._coefficients()[1]

    def _coefficients(self) -> tuple[Floats, float]:
        tableau = self._tableau
        columns = tableau.factor.qr.column[: tableau.counts[RANK]]
        return self.design.reduced.in_units(self._design_columns[columns], tableau.vector[columns])

    def model(self) -> Model:
        """The current fit, with its criteria, summary and predictions."""
        return least_squares_model(self._problem, self.indices)

    def __repr__(self) -> str:
        terms = text.term_list(self.terms, self.design.intercept)
        return f"Sweep for {text.one_line(self.design.response)}: {terms}; SSE = {self.sse:.7g}"
