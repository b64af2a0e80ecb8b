"""The result of least angle regression, or of the lasso at many values of alpha."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fastsel.counting import counted
from fastsel.criteria import Criterion
from fastsel.data.design import Design
from fastsel.errors import InputError, nonnegative_number
from fastsel.kernels import bits
from fastsel.kernels.jit import Floats
from fastsel.kernels.ranking import BARRED, FIELDS, SLOPES, SSE, TAG, Entries
from fastsel.problem import Problem
from fastsel.results import text
from fastsel.results.base import read_only
from fastsel.results.collection import Collection, Order
from fastsel.results.shrunken import TITLES, LassoModel
from fastsel.shrinkage.penalty import Penalty
from fastsel.shrinkage.points import Points
from fastsel.shrinkage.solvers import Settings, Solver

_SHOWN = ("r2", "adjr2", "cp", "aic", "aicc", "sbc")
_MOST_ROWS = 100
_MOST_NAMES = 3
_REASONS = {
    "least squares": "alpha has reached 0",
    "end of grid": "every alpha is solved",
    "max_size": "the next model has too many terms",
    "time limit": "the path was CUT SHORT",
}


@dataclass(frozen=True)
class PathStep:
    """A column enters or leaves: a number, or one level of a factor.

    Attributes:
        term, column: their names, which differ only for a factor or a group.
        point, alpha: the knot at which its slope leaves or reaches zero; on a grid, the first
            point at which the change shows.
    """

    action: Literal["enter", "remove"]
    term: str
    column: str
    point: int
    alpha: float


class Path(Collection):
    """Models at falling values of alpha: every knot of the path, or a grid.

    Attributes:
        method: "lars" or "lasso".
        solver: "homotopy" or "descent".
        has_knots: whether the points are the knots, between which the slopes are linear in alpha.
        stop_reason: "least squares", "end of grid", "max_size" or "time limit".
    """

    method: str
    solver: str
    refit: bool
    has_knots: bool
    stop_reason: str
    _penalty: Penalty
    _settings: Settings
    _points: Points
    _given: Criterion | None
    _usual_plot = "coefs"

    def __init__(
        self, solver: Solver, points: Points, has_knots: bool, criterion: Criterion | None
    ) -> None:
        # What the base class is given at once is left until it is needed: it costs a full fit.
        penalty, settings = solver.penalty, solver.settings
        self._set(_problem=penalty.problem, _penalty=penalty, _settings=settings, _points=points)
        self._set(method=settings.method, solver=settings.solver, refit=settings.refit)
        self._set(has_knots=has_knots, _given=criterion, _built={})
        self._set(
            stop_reason=solver.stop_reason or ("least squares" if has_knots else "end of grid")
        )

    def __len__(self) -> int:
        return len(self._points.alphas)

    @property
    def alphas(self) -> Floats:
        return read_only(self._points.alphas.view())

    @cached_property
    def norms(self) -> Floats:
        """Each model's t: Σ sⱼ|bⱼ| of the shrunken slopes, with any penalty factors."""
        return read_only(self._points.norms(self._penalty))

    @cached_property
    def gaps(self) -> Floats:
        """Each duality gap, over the objective with no slopes. NaN for least angle regression."""
        is_lasso = self.method == "lasso"
        return read_only(self._points.gaps(self._penalty) if is_lasso else self.alphas * math.nan)

    @property
    def finished(self) -> bool:
        return self.stop_reason != "time limit"

    @cached_property
    def support(self) -> NDArray[np.bool_]:
        return read_only(self._points.support(self._penalty))

    @cached_property
    def sse(self) -> Floats:
        return read_only(self._fits.sse * self._problem.design.sst)

    @cached_property
    def steps(self) -> tuple[PathStep, ...]:
        """The entries and drops, in order. Tied ones share a point."""
        points, owner, alphas = self._points, self._penalty.design.owners, self.alphas.tolist()
        held = (points.slopes != 0) & (self._penalty.weights[points.columns] > 0)
        held = held[:-1] | held[1:] if self.has_knots else held
        rows, seats = np.nonzero(np.diff(held, axis=0, prepend=False))
        moves = zip(
            rows.tolist(), held[rows, seats].tolist(), points.columns[seats].tolist(), strict=True
        )
        return tuple(
            PathStep(
                "enter" if enters else "remove",
                self.terms[owner[column]],
                self._penalty.design.columns[column],
                row,
                alphas[row],
            )
            for row, enters, column in sorted(moves)
        )

    @property
    def criterion(self) -> Criterion:  # type: ignore[override]
        return self._defaults[0]

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(self._defaults[1].notes)

    @property
    def best(self) -> LassoModel:
        return self.best_by(self.criterion)

    @property
    def best_step(self) -> int:
        """The position of `best` in `models`."""
        best = self.best
        return next(row for row, model in self._built.items() if model is best)

    def best_by(self, criterion: Criterion) -> LassoModel:
        return super().best_by(criterion)  # type: ignore[return-value]

    def at(
        self, size: int | None = None, *, alpha: float | None = None, t: float | None = None
    ) -> LassoModel:
        """The exact model at any `alpha` or `t`; or the best of these models with `size` terms."""
        if (size is None) + (alpha is None) + (t is None) != 2:
            raise InputError("give exactly one of size, alpha and t")
        if size is not None:
            return super().at(size)  # type: ignore[return-value]
        points, penalty, is_whole = self._points, self._penalty, self.alphas[-1] == 0
        if t is not None:
            t = nonnegative_number("t", t, math.inf)
            if self.has_knots and (is_whole or t <= self.norms.max()):
                return LassoModel(penalty, self._settings, points.at_norm(penalty, t))
            return LassoModel(penalty, self._settings, self._solver("homotopy").at_norm(t))
        alphas = np.array([nonnegative_number("alpha", alpha)])
        if len(rows := np.flatnonzero(self.alphas == alpha)):
            return self._model(int(rows[0]))  # type: ignore[return-value]
        is_between = self.has_knots and alphas[0] > self.alphas[-1]
        point = (points if is_between else self._solver(self.solver)).at_alphas(alphas)
        return LassoModel(penalty, self._settings, point)

    def _solver(self, name: str) -> Solver:
        settings = self._settings._replace(solver=name, max_size=None, max_iter=None)
        return Solver(self._penalty, settings, {"progress": False})

    @cached_property
    def _defaults(self) -> tuple[Criterion, Problem]:
        """The criterion, and the problem with the limit on size to which `best` is held."""
        self._problem.yardstick  # noqa: B018 - fitted once, for both
        problem = copy.copy(self._problem)
        problem.notes = list(problem.notes)
        most = self._settings.max_size
        return problem.settle_defaults(self._given, most, 0, "the best model's sizes"), problem

    @cached_property
    def _fits(self) -> Points:
        return self._solver("homotopy").refitted(self._points) if self.refit else self._points

    @cached_property
    def _entries(self) -> Entries:  # type: ignore[override]
        rows = np.zeros((len(self), FIELDS))
        rows[:, SSE], rows[:, TAG] = self._fits.sse, np.arange(len(self))
        rows[:, SLOPES] = np.count_nonzero(self._fits.slopes, axis=1).clip(max=self._problem.rank)
        return Entries(rows, bits.pack_flags(self.support))

    @cached_property
    def _fitted(self) -> Floats:
        return read_only(self._penalty.restated(self._by_level))

    @cached_property
    def _by_level(self) -> Floats:
        reduced, fits = self._penalty.design.reduced, self._fits
        fitted = np.zeros((len(self), len(reduced.norms)))
        slopes = fits.slopes * (reduced.norms[-1] / reduced.norms[fits.columns])
        fitted[:, 0] = reduced.means[-1] - slopes @ reduced.means[fits.columns]
        fitted[:, 1 + fits.columns] = slopes
        return fitted

    def _drawn_slopes(self) -> tuple[Design, Floats]:
        return self._penalty.design, self._by_level[:, 1:]

    def _fit(self, row: int) -> LassoModel:
        return LassoModel(self._penalty, self._settings, self._points.take(slice(row, row + 1)))

    def _winner(self, criterion: Criterion) -> int | None:
        most = max(self._defaults[1].constraints.max_size, self.sizes.min())
        first = self._ranked(criterion, np.flatnonzero(self.sizes <= most))
        return None if first[BARRED] else int(first[TAG])

    def _moves(self, action: str) -> list[tuple[str, ...]]:
        """The columns that enter, or that leave, at each point."""
        moves: list[tuple[str, ...]] = [()] * len(self)
        for step in self.steps:
            moves[step.point] += (step.column,) * (step.action == action)
        return moves

    def _order(self) -> Order:
        return Order("Alpha", self.alphas)

    def _frame_columns(self) -> dict[str, Any]:
        table = {"alpha": self.alphas, "t": self.norms}
        moves = {"entered": self._moves("enter"), "removed": self._moves("remove")}
        gaps = {"gap": self.gaps} if self.method == "lasso" else {}
        return table | moves | super()._frame_columns() | gaps

    def to_string(self, max_rows: int | None = None) -> str:
        """The printed table, with all its rows or only `max_rows` from its ends and the winners."""
        shown: list[Criterion] = [n for n in _SHOWN if self._problem.yardstick.is_available(n)]
        winners = {name: self._winner(name) for name in dict.fromkeys([*shown, self.criterion])}
        rows = list(range(len(self)))
        if max_rows is not None and max_rows < len(self):
            ends = rows[: (max_rows + 1) // 2] + rows[len(self) - max_rows // 2 :]
            rows = sorted({*ends, *(row for row in winners.values() if row is not None)})
        columns = {"Point": [str(row) for row in rows]}
        columns["Alpha"] = [f"{alpha:.6g}" for alpha in self.alphas[rows]]
        columns["t"] = [f"{t:.6g}" for t in self.norms[rows]]
        for heading, moves in (("Enters", self._moves("enter")), ("Leaves", self._moves("remove"))):
            if any(moves):
                columns[heading] = [_briefly(moves[row]) for row in rows]
        columns["Size"] = [str(size) for size in self.sizes[rows]]
        for name, winner in winners.items():
            values = self.values(name)
            columns[text.criterion_heading(name) + " "] = [
                text.criterion_value(name, values[row]) + " *"[row == winner] for row in rows
            ]
        lines = text.table(list(columns), zip(*columns.values(), strict=True), ["Enters", "Leaves"])
        lines += text.rest(len(self) - len(rows))
        outcome = self._outcome(winners[self.criterion])
        return text.joined([self._heading(), *self.notes, "", *lines, "", *outcome])

    def _heading(self) -> str:
        title = f"{TITLES[self.method]} for {text.one_line(self._problem.design.response)}"
        points = counted(len(self), "knot" if self.has_knots else "alpha")
        terms = counted(self._problem.yardstick.k, "term")
        return f"{title}{', refitted' * self.refit}: n = {self.n:,}, {terms}, {points}"

    def _outcome(self, row: int | None) -> list[str]:
        lines = [f"Stopped ({self.stop_reason}): {_REASONS[self.stop_reason]}."]
        if self.solver == "descent":
            lines.append(f"Largest duality gap: {self.gaps.max():.1e} of the null objective.")
        if row is not None:
            terms = text.term_list(self._terms_of(row), self._problem.design.intercept)
            lines.append(
                f"Selected (point {row}, by {text.criterion_heading(self.criterion)}): {terms}"
            )
        return [*lines, "* the best of these models by that criterion."]

    def __repr__(self) -> str:
        return self.to_string(_MOST_ROWS)


def _briefly(names: tuple[str, ...]) -> str:
    listed = ", ".join(map(text.one_line, names[:_MOST_NAMES]))
    return listed + f" and {len(names) - _MOST_NAMES:,} more" * (len(names) > _MOST_NAMES)
