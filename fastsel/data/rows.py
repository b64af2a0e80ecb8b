"""The rows of a design, read a block at a time from where the caller keeps them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from fastsel.data.table import SMALL, Numbers
from fastsel.kernels.jit import Floats, Ints

# A longer block would let the rounding of a long sum of equal values defeat the rank test.
_LONGEST_BLOCK = 4096


@dataclass(frozen=True)
class Dummies:
    codes: Numbers
    levels: range  # the codes that get a column


@dataclass(frozen=True)
class Product:
    """Every product of one column from each part. The first part's column changes fastest."""

    parts: tuple["Part", ...]


Part = Numbers | Dummies | Product  # an array here is 2-D


def values_of(part: Part, rows: slice | Ints) -> Numbers:
    if isinstance(part, Dummies):
        return part.codes[rows, None] == np.arange(part.levels.start, part.levels.stop)  # type: ignore[no-any-return]
    if not isinstance(part, Product):
        return part[rows]
    values = values_of(part.parts[0], rows).astype(float)
    for other in part.parts[1:]:
        values = (values_of(other, rows)[:, :, None] * values[:, None, :]).reshape(len(values), -1)
    return values


def _taken(part: Part, rows: Ints | slice) -> Part:
    """A copy of some of its rows."""
    if isinstance(part, Dummies):
        return Dummies(part.codes[rows], part.levels)
    if isinstance(part, Product):
        return Product(tuple(_taken(other, rows) for other in part.parts))
    return part[rows].copy() if isinstance(rows, slice) else part[rows]


class Rows(NamedTuple):
    parts: tuple[Part, ...]  # side by side; the response last
    width: int  # of them all
    used: int  # how many rows are
    keep: Numbers | None  # which rows are used, if not all
    weights: Floats | None  # precision times frequency
    frequencies: Floats | None
    labels: Any = None  # a pandas table's index

    @property
    def length(self) -> int:
        return len(self.parts[-1])  # type: ignore[arg-type]

    @property
    def is_small(self) -> bool:
        return self.length * self.width <= SMALL

    def copy(self) -> "Rows":
        parts = tuple([_taken(part, slice(None)) for part in self.parts])
        weights = None if self.weights is None else self.weights.copy()
        frequencies = None if self.frequencies is None else self.frequencies.copy()
        return Rows(parts, self.width, self.used, self.keep, weights, frequencies, self.labels)

    def take(self, rows: Ints) -> "Rows":
        """A copy of these rows, all of which must be in use."""
        parts = tuple(_taken(part, rows) for part in self.parts)
        weights, frequencies = (
            v if v is None else v[rows] for v in (self.weights, self.frequencies)
        )
        return Rows(parts, self.width, len(rows), None, weights, frequencies)

    def blocks(self, shift: Floats) -> Iterator[tuple[Floats, slice | Ints]]:
        """Unweighted blocks of [1, X - shift, y - shift], each with the rows that it holds.

        A block is overwritten by the next.
        """
        step = min(max(SMALL // 2 // self.width, 2 * self.width), _LONGEST_BLOCK, self.length)
        first = self.parts[0]
        by_rows = isinstance(first, np.ndarray) and first.shape[1] > 1 and not first.flags.fnc
        order: Literal["C", "F"] = "C" if by_rows and step < self.length else "F"
        block = np.empty((step, self.width + 1), order=order)
        for start in range(0, self.length, step):
            rows = slice(start, start + step)
            if start + step > self.length:
                block = np.empty((self.length - start, self.width + 1), order=order)
            self._fill(block, rows, shift)
            if self.keep is None:
                yield block, rows
            elif len(kept := np.flatnonzero(self.keep[rows])):
                yield (block, rows) if len(kept) == len(block) else (block[kept], start + kept)

    def _fill(self, block: Floats, rows: slice, shift: Floats) -> None:
        block[:, 0] = 1.0
        start = 0
        for part in self.parts:
            values = values_of(part, rows)
            stop = start + values.shape[1]
            np.subtract(values, shift[start:stop], out=block[:, start + 1 : stop + 1])
            start = stop

    def means(self) -> Floats:
        """Weighted means, good enough to shift by; the reduction corrects them."""
        sums = np.zeros(self.width + 1)
        for block, rows in self.blocks(np.zeros(self.width)):
            if self.weights is not None:
                block *= self.weights[rows, None]
            sums += block.sum(axis=0)
        return sums[1:] / sums[0]  # type: ignore[no-any-return]
