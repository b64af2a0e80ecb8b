"""The training rows of each fold, reduced by merging one summary of every other fold."""

import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from fastsel.data.reduction import (
    Piece,
    Reduced,
    merge_pieces,
    piece_of_rows,
    shift_for,
)
from fastsel.data.rows import Rows
from fastsel.data.splits import Split
from fastsel.data.triangles import MOST_T, cholesky_factor, close_fit, cross_product, cross_products
from fastsel.kernels.jit import Floats
from fastsel.kernels.ranking import TIE_TOLERANCE

_MOST_KEPT = 1 << 23  # values in all the folds' cross-products; past this, each is formed twice
_MOST_IN_ONE_PASS = 20  # folds; with more, each has too few of a block's rows
_LEAST_SHARE_LEFT = 0.4  # of a column's squares: a larger subtraction would cost digits


class Fold:
    """Some held-out rows. `shift` is near the means of all the rows; zero with no intercept."""

    product: Floats | None = None  # the upper triangle of the cross-product, if it is kept
    slopes: Floats | None = None  # if given, that has the residuals of this fit in place of y

    def __init__(self, rows: Rows, intercept: bool, shift: Floats, split: Split) -> None:
        self._all, self._intercept, self._shift, self.split = rows, intercept, shift, split
        weights = rows.weights
        self.weight = len(split.test) if weights is None else float(weights[split.test].sum())

    @property
    def rows(self) -> Rows:
        return self._all.only(self.split.test)

    @property
    def training_rows(self) -> Rows:
        test, train = self.split
        return self._all.without(test) if train is None else self._all.only(train)

    @cached_property
    def piece(self) -> Piece:
        # About its own means: a column that is constant here must be exactly so.
        rows = self.rows
        is_short = 8 * rows.used <= rows.length  # and so, gathered once for its several passes
        return piece_of_rows(rows.packed() if is_short else rows, self._intercept, needs_qr=True)

    def sse(self, fitted: Floats) -> Floats:
        """`fitted` is models × (the intercept, and the slopes)."""
        first = int(not self._intercept)
        if self.product is not None and len(self.split.test) > self._all.width // 2:
            residual, squares = _residual(fitted, self._shift)[first:], self.product.diagonal()
            if self.slopes is not None:
                residual[:-1] -= self.slopes[:, None]
            sse: Floats = 2 * np.einsum("ij,ij->j", residual, self.product @ residual)
            sse -= squares @ residual**2
            rounding = sys.float_info.epsilon * (np.sqrt(squares) @ np.abs(residual)) ** 2
            if (rounding <= TIE_TOLERANCE * sse).all():
                return sse
        if "piece" in vars(self):
            residuals = self.piece.factor @ _residual(fitted, self.piece.shift)[first:]
            return np.square(residuals).sum(axis=0)  # type: ignore[no-any-return]
        return sum(weights @ squares for squares, weights, _ in self.squares(fitted))  # type: ignore[return-value]

    def squares(self, fitted: Floats) -> Iterator[tuple[Floats, Floats, Floats]]:
        """A block at a time: squared errors as rows × models, and the rows' weights and counts."""
        rows, used = self.rows, np.flatnonzero(np.concatenate([[True], fitted[:, 1:].any(axis=0)]))
        used_and_y = np.append(used, -1)  # wide models use few of the columns
        residual = _residual(fitted[:, used], self._shift[np.append(used[1:] - 1, -1)])
        for block, which in rows.blocks(self._shift):
            weights, counts = (
                np.ones(len(block)) if values is None else values[which]
                for values in (rows.weights, rows.frequencies)
            )
            yield np.square(block[:, used_and_y] @ residual), weights, counts


def _residual(fitted: Floats, shift: Floats) -> Floats:
    """For each model, a column that takes [1, X - shift, y - shift] to minus its residuals."""
    residual = np.empty((fitted.shape[1] + 1, len(fitted)))
    residual[:-1], residual[-1] = fitted.T, -1.0
    residual[0] += shift @ residual[1:]
    return residual


class Round:
    """Folds whose training rows have to be reduced one by one."""

    needs_qr = False  # whether their cross-products are known to be of no use

    def __init__(self, rows: Rows, intercept: bool, shift: Floats, splits: list[Split]) -> None:
        self.rows, self.intercept, self.shift = rows, intercept, shift
        self.folds = [Fold(rows, intercept, shift, split) for split in splits]

    def merged(self, without: Fold | None = None) -> Reduced | None:
        """The rows of all the folds, or of all but one; None if merging would not pay."""
        return None

    def training(self, fold: Fold) -> tuple[Rows, Reduced]:
        rows, reduced = fold.training_rows, self.merged(fold)
        return rows, reduced or piece_of_rows(rows, self.intercept, None, self.needs_qr).reduced()


class Partition(Round):
    """Folds that hold out every row once.

    They merge by their cross-products where that is as accurate, and otherwise by a QR.
    """

    def __init__(
        self, rows: Rows, intercept: bool, shift: Floats, splits: list[Split], keeps: bool
    ) -> None:
        # A rare level's column is not shifted, so that it is exactly 0 where it is absent.
        is_indicator = rows.indicators & (shift < 0.5)
        super().__init__(rows, intercept, np.where(is_indicator, 0.0, shift), splits)
        self._is_indicator = np.append(np.zeros(int(intercept), bool), is_indicator)
        self._keeps, self._weight = keeps, sum(fold.weight for fold in self.folds)
        self._summarise(rows, self.shift, None)
        if self._whole is None and (slopes := close_fit(self._total)) is not None:
            self._summarise(self._residuals(slopes), np.append(self.shift[:-1], 0.0), slopes)
        self.needs_qr = self._whole is None

    def _summarise(self, rows: Rows, shift: Floats, slopes: Floats | None) -> None:
        """Form the cross-products. Given `slopes`, the rows hold that fit's residuals."""
        self._source, self._slopes = (rows, shift), slopes
        if self._keeps and len(self.folds) <= _MOST_IN_ONE_PASS:
            labels = np.zeros(rows.length, np.uint8)
            for label, fold in enumerate(self.folds):
                labels[fold.split.test] = label
            products = iter(cross_products(rows, shift, self.intercept, labels))
        else:
            products = map(self._product, self.folds)
        self._total = np.zeros((rows.width + self.intercept,) * 2, order="F")
        for fold, product in zip(self.folds, products, strict=True):
            self._total += product
            fold.product, fold.slopes = product if self._keeps else None, slopes
        self._whole = self._certified(self._total.copy("F"), self._weight)

    def _product(self, fold: Fold) -> Floats:
        rows, shift = self._source
        return cross_product(rows.only(fold.split.test), shift, self.intercept, rows.used)

    def _residuals(self, slopes: Floats) -> Rows:
        """The rows with these in place of y: a close fit then costs the cross-product no digits."""
        rows, mix = self.rows, np.append(-slopes, 1.0)
        residuals = np.zeros((rows.length, 1))
        for block, which in rows.blocks(self.shift):
            residuals[which, 0] = block[:, int(not self.intercept) :] @ mix
        return rows._replace(parts=(*rows.parts[:-1], residuals))

    def merged(self, without: Fold | None = None) -> Reduced | None:
        piece = self._whole if self._whole is None or without is None else self._less(without)
        # With short folds, their pieces would be no smaller than their rows.
        if piece is None and self.rows.used >= 2 * len(self.folds) * self.rows.width:
            piece = merge_pieces([fold.piece for fold in self.folds if fold is not without])
        return None if piece is None else piece.reduced()

    def _less(self, fold: Fold) -> Piece | None:
        rest = self._total - (self._product(fold) if fold.product is None else fold.product)
        weight = self._weight - fold.weight
        shares = [*(rest.diagonal() / self._total.diagonal()).tolist(), weight / self._weight]
        if min(shares) < _LEAST_SHARE_LEFT:
            if not self._keeps:
                return None
            others: list[Any] = [other for other in self.folds if other is not fold]
            rest, weight = np.sum([o.product for o in others], 0), sum(o.weight for o in others)
        return self._certified(rest, weight)

    def _certified(self, product: Floats, weight: float) -> Piece | None:
        """None if the cross-product would lose a tie. The column of an absent level is all zero."""
        present = (product.diagonal() > 0) | ~self._is_indicator
        is_full = present.all()
        found = cholesky_factor(product if is_full else product[np.ix_(present, present)], None)
        if found is None:
            return None
        factor = found if is_full else np.zeros((len(found), len(product)))
        if not is_full:
            factor[:, present] = found
        if self._slopes is not None:
            factor[:, -1] += factor[:, :-1] @ self._slopes
        return Piece(factor, self.shift, weight, MOST_T if is_full else np.inf)


@np.errstate(all="ignore")  # the design reports overflow by name
def make_rounds(
    rows: Rows, intercept: bool, means: Floats | None, splits: list[Split]
) -> list[Round]:
    """The splits in runs. Each repeat of k folds is a run that can be merged."""
    shift = shift_for(rows, intercept, means)
    rounds: list[Round] = []
    first, held, keeps = 0, 0, len(splits) * rows.width**2 <= _MOST_KEPT
    for last, split in enumerate(splits, 1):
        held += len(split.test)
        if held >= rows.used or last == len(splits):
            run = splits[first:last]
            # A design that is no taller than wide is its rows, so there is nothing to merge.
            is_tall = rows.used - max(len(test) for test, _ in run) > rows.width
            if held == rows.used and is_tall and _covers(rows, run):
                rounds.append(Partition(rows, intercept, shift, run, keeps))
            else:
                rounds.append(Round(rows, intercept, shift, run))
            first, held = last, 0
    return rounds


def _covers(rows: Rows, splits: list[Split]) -> bool:
    seen = np.zeros(rows.length, bool)
    for test, _ in splits:
        seen[test] = True
    return np.count_nonzero(seen) == rows.used and all(train is None for _, train in splits)
