"""Finding columns and terms by name or by position."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import Any

from fastsel.errors import InputError, listing, suggestion

Name = str | int
Selection = Name | Iterable[Name]


class Names:
    """The names of some columns or terms; `kind` says which, for messages."""

    def __init__(self, kind: str, names: tuple[str, ...]) -> None:
        self.kind, self.names = kind, names

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def find(self, option: str, name: Any) -> int:
        if isinstance(name, str):
            if name not in self:
                hint = suggestion(name, self.names)
                raise InputError(f"{option}: there is no {self.kind} {name!r}; {hint}")
            if len(self._positions) < len(self.names) and self.names.count(name) > 1:
                raise InputError(f"{option}: more than one {self.kind} is named {name!r}")
            return self._positions[name]
        if isinstance(name, bool) or not isinstance(name, Integral):
            raise InputError(f"{option}: give a {self.kind} by name or position, not as {name!r}")
        position = int(name)
        if self._positions.get(str(position), position) != position:
            raise InputError(
                f"{option}: {position} is the name of one {self.kind} and the position of another;"
                f" write '{position}' for the name"
            )
        if not 0 <= position < len(self.names):
            raise InputError(
                f"{option}: there is no {self.kind} at position {position};"
                f" there are {len(self.names)}, counted from 0"
            )
        return position

    def find_all(self, option: str, names: Selection | None) -> list[int]:
        if names is None:
            return []
        several = isinstance(names, Iterable) and not isinstance(names, str)
        found = [self.find(option, name) for name in (names if several else [names])]  # type: ignore[union-attr]
        refuse_repeats(f"{option} repeats", [self.names[position] for position in found])
        return found


class FormulaNames(Names):
    """Terms of a formula, which may be typed with other spacing, or as b:a for a:b."""

    @cached_property
    def _by_parts(self) -> dict[frozenset[str], str]:
        return {_parts(name): name for name in self.names}

    def find(self, option: str, name: Any) -> int:
        if isinstance(name, str) and name not in self:
            name = self._by_parts.get(_parts(name), name)
        return super().find(option, name)


def _parts(term: str) -> frozenset[str]:
    return frozenset("".join(term.replace("`", "").replace('"', "'").split()).split(":"))


def refuse_repeats(complaint: str, names: list[str] | tuple[str, ...]) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"{complaint} {listing(repeated)}")
