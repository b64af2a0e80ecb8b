"""The result of an all-subsets search."""

from typing import Any

import numpy as np

from fastsel.counting import SubsetCounter, counted
from fastsel.criteria import Criterion
from fastsel.kernels.jit import Floats
from fastsel.kernels.ranking import Entries
from fastsel.problem import Problem
from fastsel.results import text
from fastsel.results.collection import Collection, Order

_SHOWN = ("r2", "adjr2", "aic", "aicc", "sawa_bic", "cp", "sbc")
_MOST_ROWS = 100


class Subsets(Collection):
    """The best subsets: by size and then rank from `best_subsets`, best first from `best_models`.

    Attributes:
        proved: False only if a limit cut the search short.
        gaps: for each model, the share by which a better one's SSE could be lower; 0 if proved.
    """

    proved: bool
    gaps: Floats
    _by_size: bool

    def __init__(
        self,
        problem: Problem,
        criterion: Criterion,
        entries: Entries,
        by_size: bool,
        gaps: Floats | None,
    ) -> None:
        super().__init__(problem, criterion, entries)
        self._set(_by_size=by_size, proved=gaps is None)
        self._set(gaps=np.zeros(len(self)) if gaps is None else gaps)

    @property
    def n_subsets(self) -> int:
        """How many subsets the constraints allow."""
        return SubsetCounter(self._problem.constraints).total()

    def _order(self) -> Order:
        return (
            Order("Size", self.sizes) if self._by_size else Order("Rank", np.arange(len(self)) + 1)
        )

    def _frame_columns(self) -> dict[str, Any]:
        return super()._frame_columns() | ({} if self.proved else {"gap": self.gaps})

    def to_string(self, max_rows: int | None = None) -> str:
        """The printed table, with all its rows or only the first `max_rows` and the winners."""
        design, yardstick = self._problem.design, self._problem.yardstick
        criteria = [name for name in _SHOWN if yardstick.is_available(name)]
        winners = {
            criterion: self._winner(criterion)
            for criterion in dict.fromkeys([*criteria, self.criterion])
        }
        marked = {row for row in winners.values() if row is not None}
        rows = sorted({*range(len(self))[:max_rows], *marked})
        columns = {} if self._by_size else {"Rank": [str(row + 1) for row in rows]}
        columns["Size"] = [str(size) for size in self.sizes[rows]]
        columns["SSE"] = text.numbers(self.sse[rows])
        if not self.proved:
            columns["Gap"] = [f"{gap:.2%}" for gap in self.gaps[rows]]
        for criterion, winner in winners.items():
            values = self.values(criterion)
            columns[text.criterion_heading(criterion) + " "] = [
                text.criterion_value(criterion, values[row]) + ("*" if row == winner else " ")
                for row in rows
            ]
        columns["Terms"] = [text.term_list(self._terms_of(row), design.intercept) for row in rows]
        lines = text.table(list(columns), zip(*columns.values(), strict=True), ["Terms"])
        lines += text.rest(len(self) - len(rows))
        legend = "* the best of these models by that criterion"
        return text.joined([*self._heading(), *self.notes, "", *lines, "", legend])

    def _heading(self) -> list[str]:
        design = self._problem.design
        what = "Best subsets of each size" if self._by_size else "Best models"
        title = (
            f"{what} for {text.one_line(design.response)},"
            f" by {text.criterion_heading(self.criterion)}: n = {self.n:,},"
            f" {counted(self._problem.yardstick.k, 'term')}, {counted(self.n_subsets, 'subset')}"
        )
        if self.proved:
            return [f"{title}, proved optimal"]
        cut = (
            "NOT PROVED OPTIMAL: a limit cut the search short."
            " A better model's SSE could be lower by as much as the gap."
        )
        return [cut, title]

    def __repr__(self) -> str:
        return self.to_string(_MOST_ROWS)
