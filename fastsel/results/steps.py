"""The result of a stepwise selection."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from fastsel.counting import counted
from fastsel.criteria import Criterion
from fastsel.errors import InputError
from fastsel.kernels.jit import Floats, Ints
from fastsel.kernels.moves import ENTERED, F_VALUE, LOG_P, NEW_SLOPES, NEW_SSE, NONE, REMOVED
from fastsel.kernels.ranking import BARRED, FIELDS, SLOPES, SSE, TAG, TIE_TOLERANCE, Entries
from fastsel.problem import Problem
from fastsel.results import text
from fastsel.results.base import read_only
from fastsel.results.collection import Collection, Order
from fastsel.results.model import Model
from fastsel.results.replay import Replay

_SHOWN = ("r2", "adjr2", "cp", "aic", "aicc", "sawa_bic", "sbc")
_MOST_ROWS = 100
_TITLES = {
    "forward": "Forward selection",
    "backward": "Backward elimination",
    "stepwise": "Stepwise selection",
    "maxr": "Maximum R2 improvement",
    "minr": "Minimum R2 improvement",
}
_REASONS = {
    "slentry": "no other term is significant enough to enter",
    "slstay": "every term that could leave is significant enough to stay",
    "local optimum": "no step improves the criterion",
    "stop criterion": "going on does not improve it",
    "perfect fit": "the model leaves no residual",
    "cycle": "the next entry would lead back to an earlier model",
    "no candidates": "no other term can move",
    "no degrees of freedom": "another term would leave none for the error",
    "max_size": "the model is as large as is allowed",
    "min_size": "the model is as small as is allowed",
    "time limit": "selection was CUT SHORT",
    "step limit": "selection was CUT SHORT; see max_steps",
}


@dataclass(frozen=True)
class Step:
    """One move, with the F test of `term` in the larger model. The test ignores the selection.

    Attributes:
        term: the term that entered or left; for a swap, the one that entered.
        replaced: the term that left in a swap.
        df: the term's degrees of freedom.
        log_p_value: the natural logarithm of `p_value`, which does not underflow.
    """

    action: Literal["enter", "remove", "swap"]
    term: str
    f_value: float
    p_value: float
    df: int
    log_p_value: float
    replaced: str | None = None


class Procedure(NamedTuple):
    """The rules that were in force."""

    method: str
    criterion: Criterion | None
    slentry: float | None
    slstay: float | None
    competitive: bool
    stop: Criterion | None
    choose: Criterion | None

    @property
    def swaps(self) -> bool:
        return self.method in ("maxr", "minr")


class Ending(NamedTuple):
    reason: str
    finished: bool


class Steps(Collection):
    """The models that a selection visited: `models[0]` is the start, `models[i]` follows step i.

    Attributes:
        method: "forward", "backward", "stepwise", "maxr" or "minr".
        stop_reason: "slentry", "slstay", "local optimum", "stop criterion", "perfect fit", "cycle",
            "no candidates", "no degrees of freedom", "max_size", "min_size", "time limit" or
            "step limit".
        finished: False only if one of those two limits cut the selection short.
    """

    method: str
    stop_reason: str
    finished: bool
    _procedure: Procedure
    _log: Floats
    _declined: Floats

    def __init__(
        self,
        problem: Problem,
        criterion: Criterion,
        procedure: Procedure,
        ending: Ending,
        log: Floats,
        masks: Ints,
        declined: Floats,
    ) -> None:
        rows = np.zeros((len(log), FIELDS))
        rows[:, SLOPES], rows[:, SSE] = log[:, NEW_SLOPES], log[:, NEW_SSE]
        super().__init__(problem, criterion, Entries(rows, masks))
        self._set(method=procedure.method, stop_reason=ending.reason, finished=ending.finished)
        self._set(_procedure=procedure, _log=log, _declined=declined)
        allowed, size = problem.constraints, len(self._indices_of(len(log) - 1))
        if not allowed.min_size <= size <= allowed.max_size:
            limit = "min_size" if size < allowed.min_size else "max_size"
            raise InputError(
                f"{limit} is {getattr(allowed, limit)}, but {self.method} stopped at size {size}"
                f" ({ending.reason})"
            )

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        return tuple(map(self._step, self._log[1:].tolist()))

    @property
    def declined(self) -> tuple[Step, ...]:
        """The best entry and the best removal that were open when selection stopped."""
        rows = [row for row in self._declined.tolist() if max(row[ENTERED], row[REMOVED]) > NONE]
        return tuple(map(self._step, rows))

    @property
    def best(self) -> Model:
        """The last model, or the one picked by `choose`; for MAXR and MINR, by the criterion."""
        return self._model(self.best_step)

    @cached_property
    def best_step(self) -> int:
        """The position of `best` in `models`."""
        choose = self._procedure.choose
        return len(self) - 1 if choose is None else self._chosen_by(choose)

    def best_by(self, criterion: Criterion) -> Model:
        """The best of the models of an allowed size, by any criterion or by "press"."""
        if isinstance(criterion, str) and criterion.lower() == "press":
            return self._model(self._chosen_by("press"))
        return super().best_by(criterion)

    @cached_property
    def press(self) -> Floats:
        """Each model's sum of squared leave-one-out errors. It needs the rows."""
        if self._replay.is_well_conditioned:
            return read_only(self._replay.press(self.sse))
        return read_only(np.array([self._fit(row).press for row in range(len(self))]))

    @cached_property
    def _replay(self) -> Replay:
        return Replay(self._problem, self.support)

    @cached_property
    def _fitted(self) -> Floats:
        if self._procedure.swaps or self._problem.design.reduced.most_t == math.inf:
            return read_only(self._replay.fitted())
        return super()._fitted

    @property
    def partial_r2(self) -> Floats:
        """The size of each step's change in R²; NaN for the first model."""
        return np.append(np.nan, np.abs(np.diff(self._log[:, NEW_SSE])))

    def _step(self, row: list[float]) -> Step:
        entered, removed = int(row[ENTERED]), int(row[REMOVED])
        term = removed if entered == NONE else entered
        return Step(
            "remove" if entered == NONE else "enter" if removed == NONE else "swap",
            self._name(term),
            row[F_VALUE],
            math.exp(row[LOG_P]),
            len(self._problem.columns_of(self._problem.partners(term))),
            row[LOG_P],
            None if NONE in (entered, removed) else self._name(removed),
        )

    def _name(self, term: int) -> str:
        return " + ".join(self.terms[partner] for partner in self._problem.partners(term))

    def _eligible_rows(self) -> Ints:
        allowed = self._problem.constraints
        return np.flatnonzero((allowed.min_size <= self.sizes) & (self.sizes <= allowed.max_size))

    def _winner(self, criterion: Criterion) -> int | None:
        rows = self._eligible_rows()
        if criterion == "press":
            press = self.press[rows]
            if np.isnan(press).all():
                return None
            tied = rows[press <= np.nanmin(press) * (1 + TIE_TOLERANCE)]
            return int(tied[self._log[tied, NEW_SLOPES].argmin()])
        first = self._ranked(criterion, rows)
        if first[BARRED]:
            return None
        masks = self._entries.masks  # a model met twice is credited to its first visit
        return int((masks == masks[int(first[TAG])]).all(axis=1).argmax())

    def _chosen_by(self, criterion: Criterion) -> int:
        row = self._winner(criterion)
        if row is None:
            raise InputError(f"with these rows, {criterion} is undefined for all these models")
        return row

    def _order(self) -> Order:
        return Order("Step", np.arange(len(self)))

    def _comparable(self) -> tuple[Order, Ints]:
        rows = self._eligible_rows()
        if self.method == "stepwise":
            return Order("Step", rows), rows
        sizes, last = np.unique(self.sizes[rows[::-1]], return_index=True)  # swaps only improve
        return Order("Size", sizes), rows[::-1][last]

    def _plotted(self, criterion: Criterion | None) -> tuple[Criterion, Floats, int | None]:
        shown = self._procedure.choose if criterion is None else criterion
        if isinstance(shown, str) and shown.lower() == "press":
            return "press", self.press, self._winner("press")
        shown, values, winner = super()._plotted(criterion)
        return shown, values, self.best_step if criterion is None else winner

    def _frame_columns(self) -> dict[str, Any]:
        steps = self.steps
        table: dict[str, Any] = {
            "step": np.arange(len(self)),
            "action": ["start", *(step.action for step in steps)],
            "term": [None, *(step.term for step in steps)],
        }
        if self._procedure.swaps:
            table["replaced"] = [None, *(step.replaced for step in steps)]
        table["f_value"] = np.array([np.nan, *(step.f_value for step in steps)])
        table["p_value"] = np.array([np.nan, *(step.p_value for step in steps)])
        table["partial_r2"] = self.partial_r2
        press = {"press": self.press} if self._procedure.choose == "press" else {}
        return table | super()._frame_columns() | press

    def to_string(self, max_rows: int | None = None) -> str:
        """The printed table, with all its rows or only `max_rows` from its ends and the winners."""
        procedure, yardstick = self._procedure, self._problem.yardstick
        criteria: list[Criterion] = [name for name in _SHOWN if yardstick.is_available(name)]
        used = procedure.criterion, procedure.stop, procedure.choose
        criteria += [rule for rule in used if rule not in (None, "never")]
        if self.criterion == "ebic":
            criteria.append("ebic")
        winners = {criterion: self._winner(criterion) for criterion in dict.fromkeys(criteria)}
        rows = list(range(len(self)))
        if max_rows is not None and max_rows < len(self):
            ends = rows[: (max_rows + 1) // 2] + rows[len(self) - max_rows // 2 :]
            rows = sorted({*ends, *(row for row in winners.values() if row is not None)})
        columns = self._step_columns(rows)
        for criterion, winner in winners.items():
            values = self.press if criterion == "press" else self.values(criterion)
            shown = [text.criterion_value(criterion, values[row]) for row in rows]
            shown = text.numbers(values[rows]) if criterion == "press" else shown
            columns[
                ("Model R2" if criterion == "r2" else text.criterion_heading(criterion)) + " "
            ] = [
                value + ("*" if row == winner else " ")
                for row, value in zip(rows, shown, strict=True)
            ]
        lines = text.table(
            list(columns), zip(*columns.values(), strict=True), ["Entered", "Removed"]
        )
        lines += text.rest(len(self) - len(rows))
        legend = "* the best of these models by that criterion. The p-values ignore the selection."
        return text.joined(
            [*self._heading(), *self.notes, "", *lines, "", *self._outcome(), legend]
        )

    def _step_columns(self, rows: list[int]) -> dict[str, list[str]]:
        log, partial = self._log[rows], self.partial_r2[rows]
        columns = {"Step": [str(row) for row in rows]}
        for heading, field in (("Entered", ENTERED), ("Removed", REMOVED)):
            terms = log[:, field].astype(int).tolist()
            if max(terms, default=NONE) > NONE:
                columns[heading] = [
                    "" if t == NONE else text.one_line(self._name(t)) for t in terms
                ]
        columns["Size"] = [str(size) for size in self.sizes[rows]]
        if (log[:, NEW_SLOPES] != self.sizes[rows]).any():
            intercept = self._problem.design.intercept
            columns["Parms"] = [f"{slopes + intercept:.0f}" for slopes in log[:, NEW_SLOPES]]
        tests = {
            "F value": [_f_value(value) for value in log[:, F_VALUE]],
            "Pr > F": [text.p_value(math.exp(value)) for value in log[:, LOG_P]],
            "Partial R2": [text.number(value, ".4f") for value in partial],
        }
        for heading, cells in tests.items():
            columns[heading] = [cell if row else "" for row, cell in zip(rows, cells, strict=True)]
        return columns

    def _heading(self) -> list[str]:
        procedure, design = self._procedure, self._problem.design
        levels = {"slentry": procedure.slentry, "slstay": procedure.slstay}
        rules = [f"{name} = {level:g}" for name, level in levels.items() if level is not None]
        if procedure.criterion is not None:
            rules.append(f"by {text.criterion_heading(procedure.criterion)}")
        rules += ["competitive"] * procedure.competitive
        if procedure.stop is not None:
            stop = procedure.stop
            rules.append(
                "never stopping"
                if stop == "never"
                else f"stopping by {text.criterion_heading(stop)}"
            )
        title = ", ".join([f"{_TITLES[self.method]} for {text.one_line(design.response)}", *rules])
        lines = [f"{title}: n = {self.n:,}, {counted(self._problem.yardstick.k, 'term')}"]
        if first := self._terms_of(0):
            everything = len(first) == len(self.terms)
            lines.append(f"Start: {'all terms' if everything else self._listed(0)}")
        return lines

    def _outcome(self) -> list[str]:
        lines = [f"Stopped ({self.stop_reason}): {_REASONS[self.stop_reason]}."]
        for step in self.declined:
            lines.append(
                f"Next to {'enter' if step.action == 'enter' else 'leave'}:"
                f" {text.one_line(step.term)}, F = {_f_value(step.f_value)},"
                f" Pr > F {'' if step.p_value < 1e-4 else '= '}{text.p_value(step.p_value)}"
            )
        choose = self._procedure.choose
        row = len(self) - 1 if choose is None else self._winner(choose)
        if row is not None:
            how = "" if choose is None else f", by {text.criterion_heading(choose)}"
            lines.append(f"Selected (step {row}{how}): {self._listed(row)}")
        return lines

    def _listed(self, row: int) -> str:
        return text.term_list(self._terms_of(row), self._problem.design.intercept)

    def __repr__(self) -> str:
        return self.to_string(_MOST_ROWS)


def _f_value(value: float) -> str:
    return text.number(value, ".2f" if value < 1e10 else ".4g")
