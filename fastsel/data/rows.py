"""The rows of a design, read a block at a time from where the caller keeps them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from fastsel.data.table import SMALL, Numbers
from fastsel.kernels.jit import Floats, Ints

# A longer block would let the rounding of a long sum of equal values defeat the rank test.
_LONGEST_BLOCK = 4096
_ROWS_A_PART = 40
# Of so many rows, the means are taken from a run in each period.
_SAMPLED_FROM, _RUN, _PERIOD = 8192, 64, 1021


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
        levels = np.arange(part.levels.start, part.levels.stop)
        return (levels[:, None] == part.codes[rows]).T  # type: ignore[no-any-return]
    if not isinstance(part, Product):
        return part[rows] if isinstance(rows, slice) else gathered(part, rows)
    values = values_of(part.parts[0], rows).astype(float)
    for other in part.parts[1:]:
        values = (values_of(other, rows)[:, :, None] * values[:, None, :]).reshape(len(values), -1)
    return values


def gathered(matrix: Numbers, rows: Ints) -> Numbers:
    """`take` is several times faster than indexing, but copies a matrix that is not contiguous."""
    if matrix.flags.c_contiguous:
        return matrix.take(rows, axis=0)
    return matrix.T.take(rows, axis=1).T if matrix.flags.f_contiguous else matrix[rows]


def _copied(part: Part, rows: Ints | None = None) -> Part:
    if isinstance(part, Dummies):  # the codes are never the caller's
        return part if rows is None else Dummies(part.codes[rows], part.levels)
    if isinstance(part, Product):
        return Product(tuple(_copied(other, rows) for other in part.parts))
    return part.copy() if rows is None else gathered(part, rows)


def tidy_count(n: float) -> float:
    """A sum of frequencies, without rounding error that would pass for a degree of freedom."""
    if not n.is_integer():
        n = float(f"{n:.13g}")
    return int(n) if n.is_integer() and n < 2**53 else n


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
        parts = tuple(map(_copied, self.parts))
        weights = None if self.weights is None else self.weights.copy()
        frequencies = None if self.frequencies is None else self.frequencies.copy()
        return Rows(parts, self.width, self.used, self.keep, weights, frequencies, self.labels)

    @property
    def positions(self) -> Ints:
        """Of the rows in use."""
        return np.arange(self.length) if self.keep is None else np.flatnonzero(self.keep)

    @property
    def indicators(self) -> Numbers:
        """Whether each column marks one level of a factor."""
        widths = [values_of(part, slice(1)).shape[1] for part in self.parts]
        return np.repeat([isinstance(part, Dummies) for part in self.parts], widths)

    @property
    def weight(self) -> float:
        return self.used if self.weights is None else self._sum(self.weights)

    @property
    def n(self) -> float:
        return self.used if self.frequencies is None else tidy_count(self._sum(self.frequencies))

    def _sum(self, values: Floats) -> float:
        return float(values.sum(where=True if self.keep is None else self.keep))

    def only(self, rows: Ints) -> "Rows":
        """With these rows in use, all of which are so now. Nothing is copied."""
        keep = np.zeros(self.length, bool)
        keep[rows] = True
        return self._replace(used=len(rows), keep=keep)

    def packed(self) -> "Rows":
        """A copy of only the rows in use."""
        rows = self.positions
        weights, counts = (v if v is None else v[rows] for v in (self.weights, self.frequencies))
        parts = tuple([_copied(part, rows) for part in self.parts])
        return Rows(parts, self.width, self.used, None, weights, counts)

    def without(self, rows: Ints) -> "Rows":
        keep = np.ones(self.length, bool) if self.keep is None else self.keep.copy()
        keep[rows] = False
        return self._replace(used=self.used - len(rows), keep=keep)

    def blocks(self, shift: Floats) -> Iterator[tuple[Floats, slice | Ints]]:
        """Unweighted blocks of [1, X - shift, y - shift], each with the rows that it holds.

        A block is overwritten by the next.
        """
        # Where few rows are in use, it is quicker to gather them than to pass over the rest.
        few = self.positions if 2 * self.used <= self.length else None
        length = self.length if few is None else self.used
        # A block should fit the cache, unless it has many parts, each of which costs a call.
        for_parts = min(_ROWS_A_PART * len(self.parts), length // 16)
        step = min(max(SMALL // 2 // self.width, 2 * self.width, for_parts), _LONGEST_BLOCK, length)
        first = self.parts[0]
        by_rows = isinstance(first, np.ndarray) and first.shape[1] > 1 and not first.flags.fnc
        order: Literal["C", "F"] = "C" if by_rows and step < length else "F"
        block = np.empty((step, self.width + 1), order=order)
        for start in range(0, length, step):
            rows = slice(start, start + step) if few is None else few[start : start + step]
            if start + step > length:
                block = np.empty((length - start, self.width + 1), order=order)
            self._fill(block, rows, shift)
            if self.keep is None or few is not None:
                yield block, rows
            elif len(kept := np.flatnonzero(self.keep[rows])):
                yield (block, rows) if len(kept) == len(block) else (block[kept], start + kept)

    def _fill(self, block: Floats, rows: slice | Ints, shift: Floats) -> None:
        block[:, 0] = 1.0
        start = 0
        for part in self.parts:
            values = values_of(part, rows)
            stop = start + values.shape[1]
            np.subtract(values, shift[start:stop], out=block[:, start + 1 : stop + 1])
            start = stop

    def means(self) -> Floats:
        """Weighted means, good enough to shift by; the reduction corrects them.

        Rows with a share s of the weight miss them by at most 1/√s standard deviations.
        """
        sums, source = np.zeros(self.width + 1), self
        if self.used > _SAMPLED_FROM:
            keep = np.resize(np.arange(_PERIOD) < _RUN, self.length)
            keep &= True if self.keep is None else self.keep
            sample = self._replace(used=int(np.count_nonzero(keep)), keep=keep)
            source = sample if sample.weight >= 0.5 * _RUN / _PERIOD * self.weight else self
        for block, rows in source.blocks(np.zeros(self.width)):
            if self.weights is not None:
                block *= self.weights[rows, None]
            sums += block.sum(axis=0)
        return sums[1:] / sums[0]  # type: ignore[no-any-return]
