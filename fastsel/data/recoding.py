"""The columns of one coding of the factors, as mixes of those of another."""

from collections import Counter
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any

from fastsel.data.rows import Dummies, Part, Product

if TYPE_CHECKING:
    from scipy.sparse import csc_array

    from fastsel.data.encoding import Encoding

_Cell = frozenset[tuple[int, Any]]


def mixes_of(source: "Encoding", target: "Encoding") -> "csc_array":
    """M such that [1, the target's columns] = [1, the source's columns]·M."""
    from scipy.sparse import csc_array

    places = {frozenset(cell): at for at, cell in enumerate(chain([()], source.cells))}
    known = {variable: set(levels) for variable, levels in source.levels.items()}

    def mix(cell: _Cell) -> dict[int, int]:
        return {places[cell]: 1} if cell in places else left_over(cell)

    @cache
    def left_over(cell: _Cell) -> dict[int, int]:
        """A reference level has no column: it is what the other levels leave."""
        if not all(key in known[v] for v, key in cell if v in known):
            return {}
        effect = tuple(v for v, _ in cell)
        v, key = next(
            (v, key)
            for v, key in cell
            if source.has_reference(v, effect) and key == source.levels[v][0]
        )
        rest = cell - {(v, key)}
        total = Counter(mix(rest))
        for level in source.levels[v][1:]:
            total.subtract(mix(rest | {(v, level)}))
        return total

    multiples: list[int] = []
    rows: list[int] = []
    starts = [0]
    for cell in chain([()], target.cells):
        column = mix(frozenset(cell))
        rows += column.keys()
        multiples += column.values()
        starts.append(len(rows))
    return csc_array((multiples, rows, starts), (len(places), len(starts) - 1), float)


def with_every_level(part: Part, is_alone: bool = True) -> Part:
    """An effect's rows as `Encoding.every_level` codes them."""
    if isinstance(part, Product):
        return Product(tuple(with_every_level(factor, False) for factor in part.parts))
    if isinstance(part, Dummies) and not (is_alone and part.levels.stop <= 2):
        return Dummies(part.codes, range(part.levels.stop))
    return part
