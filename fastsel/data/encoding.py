"""How the columns of a table become design columns and terms, now and at prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastsel.data.factors import as_factor, recode, require_numbers
from fastsel.data.table import Numbers, Table
from fastsel.errors import InputError, listing
from fastsel.kernels.jit import Floats
from fastsel.names import Names, refuse_repeats


@dataclass(frozen=True)
class Encoding:
    """A variable is a predictor column of the table; a factor gives several design columns."""

    variables: tuple[str, ...]
    positions: Sequence[int]  # of the variables in the table
    table_width: int
    named: bool  # whether the table had names of its own
    levels: Mapping[int, tuple[Any, ...]]  # by variable, for the factors
    groups: Mapping[str, Sequence[int]]  # the variables in each
    intercept: bool

    def dummy_codes(self, variable: int) -> range:
        """With an intercept, the first level is the reference and has no column."""
        return range(int(self.intercept), len(self.levels[variable]))

    @cached_property
    def spans(self) -> list[range]:
        """The design columns of each variable."""
        spans, start = [], 0
        for variable in range(len(self.variables)):
            stop = start + (len(self.dummy_codes(variable)) if variable in self.levels else 1)
            spans.append(range(start, stop))
            start = stop
        return spans

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        names, mark = [], "T." if self.intercept else ""
        for variable, name in enumerate(self.variables):
            if variable in self.levels:
                levels = self.levels[variable][int(self.intercept) :]
                names += [f"{name}[{mark}{_label(level)}]" for level in levels]
            else:
                names.append(name)
        return tuple(names)

    def terms(self) -> tuple[tuple[str, ...], Sequence[Sequence[int]]]:
        """The terms' names and design columns. A group stands where its first column does."""
        if not self.groups:
            return self.variables, self.spans
        grouped = {variable for members in self.groups.values() for variable in members}
        terms = [(sorted(members), name) for name, members in self.groups.items()]
        terms += [([v], name) for v, name in enumerate(self.variables) if v not in grouped]
        terms.sort()
        names = tuple(name for _, name in terms)
        refuse_repeats("groups: a group and a column outside it are both named", names)
        return names, [[c for v in members for c in self.spans[v]] for members, _ in terms]

    def combine(self, table: Table, coefs: Floats) -> Floats:
        """X·coefs' for a new table, one column for each row of `coefs`.

        Only the variables with a nonzero coefficient are read, and a missing value makes NaN of
        only those results that use it.
        """
        used = np.count_nonzero(coefs, axis=0)
        needed = [v for v, span in enumerate(self.spans) if used[span.start : span.stop].any()]
        positions = dict(zip(needed, self._locate(table, needed), strict=True))
        numeric = [variable for variable in needed if variable not in self.levels]
        values = np.empty((table.length, len(numeric)), order="F")
        for slot, variable in enumerate(numeric):
            column = table.column(positions[variable])
            values[:, slot] = require_numbers("column", self.variables[variable], column)
            refuse_infinity(self.variables[variable], values[:, slot])
        slopes = coefs[:, [self.spans[variable].start for variable in numeric]].T
        missing = np.isnan(values)
        values[missing] = 0.0
        result = values @ slopes
        if missing.any():
            result[missing @ (slopes != 0)] = np.nan
        for variable in needed:
            if variable in self.levels:
                result += self._factor_effects(variable, table.column(positions[variable]), coefs)
        return result

    def _factor_effects(self, variable: int, column: Any, coefs: Floats) -> Floats:
        name, levels = self.variables[variable], self.levels[variable]
        factor, known = as_factor(name, column), set(levels)
        if unseen := [level for level in factor.levels if level not in known]:
            raise InputError(
                f"column {name!r} has the level {listing(unseen, 3)}, which the model was not"
                f" fitted on; its levels are {listing(levels)}"
            )
        effects = np.zeros((len(levels) + 1, len(coefs)))
        effects[self.dummy_codes(variable)] = coefs[:, self.spans[variable]].T
        effects[-1, effects.any(axis=0)] = np.nan
        return effects[recode(factor, levels).codes]

    def _locate(self, table: Table, needed: list[int]) -> list[int]:
        if table.is_named and (self.named or self._shares_names_with(table)):
            return [table.columns.find("predict", self.variables[variable]) for variable in needed]
        width = len(table.columns.names)
        if width == self.table_width and not self.named:
            return [self.positions[variable] for variable in needed]
        if width == len(self.variables):
            return needed
        raise InputError(
            f"X has {width} column{'s' * (width != 1)}, but the model was fitted on"
            f" {len(self.variables)}: {listing(self.variables)}"
            + "; give a single row as [row]"
            * (width == 1)
        )

    def _shares_names_with(self, table: Table) -> bool:
        """A mere overlap is no sign: a table's x1, x2, ... are an array's x0, x1, ..."""
        own, given = set(self.variables), set(table.columns.names)
        return own <= given or given <= own


def find_groups(groups: Any, columns: Names, positions: Sequence[int]) -> dict[str, list[int]]:
    """The variables in each of the user's groups."""
    if groups is None:
        return {}
    if not isinstance(groups, Mapping):
        raise InputError("groups must map each group's name to its columns, as {'g': ['a', 'b']}")
    found = {
        str(name): variables_at(f"group {name!r}", members, columns, positions)
        for name, members in groups.items()
    }
    if empty := [name for name, members in found.items() if not members]:
        raise InputError(f"group {empty[0]!r} has no columns")
    members = [columns.names[positions[v]] for variables in found.values() for v in variables]
    refuse_repeats("groups: more than one group has the column", members)
    return found


def variables_at(option: str, given: Any, columns: Names, positions: Sequence[int]) -> list[int]:
    found = columns.find_all(option, given)
    if others := [columns.names[position] for position in found if position not in positions]:
        raise InputError(f"{option}: {listing(others)} is not among the predictors")
    return [positions.index(position) for position in found]


def refuse_infinity(name: str, values: Numbers) -> None:
    infinite = np.isinf(values)
    if infinite.any():
        raise InputError(f"{name!r} is infinite in row {infinite.argmax():,} (counting from 0)")


def _label(level: Any) -> str:
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)
