"""How the columns of a table become design columns and terms, now and at prediction."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise, product
from typing import TYPE_CHECKING, Any

import numpy as np

from fastsel.data.factors import Factor
from fastsel.data.recoding import mixes_of
from fastsel.data.rows import Dummies, Part, Product
from fastsel.data.table import Numbers
from fastsel.errors import InputError, listing
from fastsel.names import Names, refuse_repeats

if TYPE_CHECKING:
    from scipy.sparse import csc_array

    from fastsel.data.formula import Formula

# A design column, as the level or label that it takes from each variable; None for a plain number.
Cell = tuple[tuple[int, Any], ...]


@dataclass(frozen=True)
class Encoding:
    """A variable is a predictor column of the table, or an expression in a formula.

    An effect is a variable, or in a formula a product of variables, and gives one or more design
    columns. Each effect is a term, unless it is in a group.
    """

    variables: tuple[str, ...]
    positions: Sequence[int]  # of the variables in the table
    table_width: int
    named: bool  # whether the table had names of its own
    levels: Mapping[int, tuple[Any, ...]]  # by variable, for the factors
    groups: Mapping[str, Sequence[int]]  # the effects in each
    intercept: bool
    formula: "Formula | None" = None
    labels: Mapping[int, tuple[str, ...]] = field(default_factory=dict)  # of a spline's columns
    every_level: bool = False  # has a column; but a lone factor's two levels would be one twice

    @property
    def effects(self) -> tuple[str, ...]:
        return self.variables if self.formula is None else self.formula.term_names

    @property
    def is_plain(self) -> bool:
        """Whether each term is one column."""
        return not (self.levels or self.groups or self.labels)

    @cached_property
    def products(self) -> Sequence[tuple[int, ...]]:
        """The variables of each effect."""
        if self.formula is None:
            return [(variable,) for variable in range(len(self.variables))]
        return self.formula.products

    @cached_property
    def _present(self) -> set[frozenset[int]]:
        return set(map(frozenset, self.products))

    def has_reference(self, variable: int, effect: tuple[int, ...]) -> bool:
        """A factor's first level has no column if the effect without that factor stands in."""
        if variable not in self.levels:
            return False
        if self.every_level and (len(effect) > 1 or len(self.levels[variable]) > 2):
            return False
        return (
            self.intercept if len(effect) == 1 else frozenset(effect) - {variable} in self._present
        )

    @cached_property
    def by_level(self) -> "tuple[Encoding, csc_array] | None":
        """The encoding with `every_level`, and its columns as mixes of these; None if no other."""
        if not self.levels:
            return None
        wider = replace(self, every_level=True)
        return None if wider.spans == self.spans else (wider, mixes_of(self, wider))

    def _keys(self, variable: int, effect: tuple[int, ...]) -> tuple[Any, ...]:
        if variable in self.levels:
            return self.levels[variable][self.has_reference(variable, effect) :]
        return self.labels.get(variable, (None,))

    @cached_property
    def spans(self) -> list[range]:
        """The design columns of each effect."""
        if self.formula is None and not self.levels:
            return [range(column, column + 1) for column in range(len(self.variables))]
        widths = (math.prod(len(self._keys(v, effect)) for v in effect) for effect in self.products)
        return [range(start, stop) for start, stop in pairwise(accumulate(widths, initial=0))]

    @cached_property
    def cells(self) -> list[Cell]:
        return [
            tuple(zip(effect, keys[::-1], strict=True))
            for effect in self.products
            for keys in product(*(self._keys(variable, effect) for variable in effect[::-1]))
        ]

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        if self.formula is None and not self.levels:
            return self.variables

        def name(variable: int, key: Any, cell: Cell) -> str:
            mark = "T." * self.has_reference(variable, tuple(v for v, _ in cell))
            return self.variables[variable] + f"[{mark}{_label(key)}]" * (key is not None)

        return tuple(":".join(name(*pair, cell) for pair in cell) for cell in self.cells)

    def part(self, effect: tuple[int, ...], values: Mapping[int, Numbers | Factor]) -> Part:
        """An effect's columns, from its variables' values."""
        parts: list[Part] = []
        for variable in effect:
            value = values[variable]
            if isinstance(value, Factor):
                first = int(self.has_reference(variable, effect))
                parts.append(Dummies(value.codes, range(first, len(value.levels))))
            else:
                parts.append(value)
        return parts[0] if len(parts) == 1 else Product(tuple(parts))

    @cached_property
    def _members(self) -> list[tuple[list[int], str]]:
        """Each term's effects and name. A group stands where its first effect does."""
        grouped = {effect for members in self.groups.values() for effect in members}
        terms = [(sorted(members), name) for name, members in self.groups.items()]
        terms += [([e], name) for e, name in enumerate(self.effects) if e not in grouped]
        return sorted(terms)

    def terms(self) -> tuple[tuple[str, ...], Sequence[Sequence[int]]]:
        """The terms' names and design columns."""
        if not self.groups:
            return self.effects, self.spans
        names = tuple(name for _, name in self._members)
        refuse_repeats("groups: a group and a column outside it are both named", names)
        return names, [[c for e in members for c in self.spans[e]] for members, _ in self._members]

    def lower_effects(self, hierarchy: bool) -> dict[int, list[int]]:
        """What each effect needs: all its lower terms, if it has a factor or under `hierarchy`."""
        from fastsel.data.hierarchy import Powers, lower_terms, powers_in, powers_in_name

        lower = lower_terms([Counter(effect) for effect in self.products])
        needs = {e: lower[e] for e in lower if any(v in self.levels for v in self.products[e])}
        if hierarchy:
            if self.formula is None:
                own = list(map(powers_in_name, self.variables))
            else:
                own = list(map(powers_in, self.formula.variables))
            nothing: Powers = Counter()
            powers = [sum((own[v] for v in effect), nothing) for effect in self.products]
            for effect, others in lower_terms(powers).items():
                needs[effect] = sorted({*others, *needs.get(effect, ())})
        return needs

    def lower_terms(self, hierarchy: bool) -> dict[int, list[int]]:
        """The same by term."""
        if not hierarchy and (self.formula is None or max(map(len, self.products)) == 1):
            return {}
        term_of = {e: term for term, (members, _) in enumerate(self._members) for e in members}
        needs: dict[int, list[int]] = {}
        for effect, others in self.lower_effects(hierarchy).items():
            needs.setdefault(term_of[effect], []).extend(term_of[other] for other in others)
        return {term: sorted(set(others)) for term, others in needs.items()}


def find_groups(groups: Any, columns: Names, positions: Sequence[int]) -> dict[str, list[int]]:
    """The effects in each of the user's groups."""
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
