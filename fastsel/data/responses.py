"""Many responses on one X: reduced together, with one factorisation of X."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.linalg
from scipy.linalg import lapack

from fastsel.data.design import RESPONSE_RANGE, Design
from fastsel.data.factors import require_numbers
from fastsel.data.reduction import Piece, column_norms, shift_for
from fastsel.data.sample import DataOptions, select_sample
from fastsel.data.table import SMALL, Numbers, Table, as_array, is_table
from fastsel.data.triangles import MOST_T, cholesky_factor, stacked, weighted_blocks
from fastsel.errors import InputError
from fastsel.kernels.jit import Floats
from fastsel.kernels.qr import Columns


class Responses:
    """The designs of the columns of Y.

    Attributes:
        reduced: X and then every response. Only the products of X with each response are right.
        is_regular: False for a response with values that only its own `Design` can judge.
    """

    def __init__(self, X: Any, Y: Any, options: DataOptions) -> None:
        if isinstance(X, str | Design):
            raise InputError(
                "X must be an array or a table; a formula or a Design has one response"
            )
        self.names, Y, self.options, labels = _read(X, Y, options)
        with np.errstate(all="ignore"):
            self.is_regular, absent = _completeness(Y)
        sample = select_sample(X, _stand_in(absent, labels), self.options)
        rows = sample.rows
        self.values = Y.copy() if rows.is_small else Y
        self._sample = sample._replace(rows=rows.copy() if rows.is_small else rows)
        self.width = rows.width - 1
        shift = shift_for(rows, sample.encoding.intercept, sample.means)
        with np.errstate(all="ignore"):
            piece = None if rows.is_small else self._by_cross_product(shift)
            self.reduced = (piece or self._by_qr(shift)).reduced()
        norms, (low, high) = self.reduced.norms[self.width :], RESPONSE_RANGE
        self.is_regular &= (norms > low) & (norms < high)

    def _by_cross_product(self, shift: Floats) -> Piece | None:
        """One pass over tall data; None if X is too ill-conditioned for that.

        A response fitted too closely for it is left as zeros, and so is not regular.
        """
        rows, ones = self._sample.rows, int(self._sample.encoding.intercept)
        height, count = self.width + ones, self.values.shape[1]
        if rows.used <= height:
            return None
        means = ones * self.values[rows.positions[:: 1 + rows.used // 256]].mean(0, float)
        of_x, with_y = np.zeros((height, height), order="F"), np.zeros((height, count))
        squares = np.zeros(count)
        for block, which in rows.blocks(shift):
            X = block[:, 1 - ones : -1]
            root = None if rows.weights is None else np.sqrt(rows.weights[which, None])
            X = X if root is None else X * root
            of_x += X.T @ X
            for some in _slices(count, len(X)):
                Y = self.values[which, some] - means[some]
                Y = Y if root is None else Y * root
                with_y[:, some] += X.T @ Y
                squares[some] += np.einsum("ij,ij->j", Y, Y)
        if (triangle := cholesky_factor(of_x, None)) is None:
            return None
        along = scipy.linalg.solve_triangular(triangle, with_y, "T", check_finite=False)
        sse = squares - np.einsum("ij,ij->j", along, along)
        inverse = lapack.dtrtri(triangle / column_norms(triangle))[0]
        own_t = (squares + np.square(inverse @ along).sum(axis=0)) / sse
        is_safe = (sse > 0) & (np.square(inverse).sum() + own_t <= MOST_T)
        responses = np.where(is_safe, np.vstack([along, np.sqrt(sse)]), 0.0)
        factor = np.hstack([np.pad(triangle, ((0, 1), (0, 0))), responses])
        return Piece(factor, np.append(shift[:-1], means), rows.weight)

    def _by_qr(self, shift: Floats) -> Piece:
        rows, intercept = self._sample.rows, self._sample.encoding.intercept
        matrix = stacked(weighted_blocks(rows, shift, intercept), rows.used)[:, :-1]
        basis, triangle = scipy.linalg.qr(matrix, True, mode="economic", check_finite=False)
        kept = slice(None) if rows.keep is None else rows.keep
        weights = np.ones(rows.used) if rows.weights is None else rows.weights[kept]
        height, count = len(triangle), self.values.shape[1]
        factor = np.zeros((min(height + 1, rows.used), matrix.shape[1] + count))
        factor[:height, : matrix.shape[1]], means = triangle, np.zeros(count)
        for some in _slices(count, rows.used):
            block = self.values[kept, some].astype(float)
            if intercept:
                means[some] = weights / rows.weight @ block
            block = (block - means[some]) * np.sqrt(weights)[:, None]
            target = factor[:, matrix.shape[1] :][:, some]
            target[:height] = basis.T @ block
            block -= basis @ target[:height]
            target[height:] = column_norms(block)
        return Piece(factor, np.append(shift[:-1], means), rows.weight)

    def design(self, response: int) -> Design:
        """That of one regular response. With -1, that of X and a constant."""
        reduced, rows = self.reduced, self._sample.rows
        own = [*range(self.width), self.width + max(response, 0)]
        columns = Columns(reduced.columns.values[own], reduced.columns.magnitude[own])
        means, remainders, norms = (
            v[own] for v in (reduced.means, reduced.remainders, reduced.norms)
        )
        if response < 0:
            columns.values[-1], columns.magnitude[-1], means[-1], norms[-1] = 0.0, 1.0, 0.0, 0.0
        reduced = reduced._replace(columns=columns, means=means, remainders=remainders, norms=norms)
        if response >= 0:
            rows = rows._replace(parts=(*rows.parts[:-1], self.values[:, response, None]))
        sample = self._sample._replace(response=self.names[response], rows=rows)
        return Design.of_sample(sample, reduced)


def _slices(responses: int, rows: int) -> list[slice]:
    step = max(SMALL // rows, 8)
    return [slice(first, first + step) for first in range(0, responses, step)]


def _completeness(Y: Numbers) -> tuple[Numbers, Numbers]:
    """Which responses are finite, but for the rows that all of them lack; and those rows."""
    is_finite, absent = np.isfinite(Y.sum(axis=0, dtype=float)), np.zeros(len(Y), bool)
    if not is_finite.any():
        np.isnan(Y).all(axis=1, out=absent)
        is_finite = np.isfinite(Y.sum(axis=0, dtype=float, where=~absent[:, None]))
    return is_finite, absent


def _stand_in(absent: Numbers, labels: Any) -> Any:
    """A response of zeros, with Y's row labels so that rows in another order are noticed."""
    zeros = np.where(absent, np.nan, 0.0)
    if labels is None:
        return zeros
    import pandas as pd

    return pd.Series(zeros, labels)


def _read(X: Any, Y: Any, options: DataOptions) -> tuple[Sequence[str], Numbers, DataOptions, Any]:
    """The responses' names and values, the options for X, and Y's row labels."""
    is_by_name = isinstance(Y, list | tuple) and Y and all(isinstance(name, str) for name in Y)
    if not (is_by_name or is_table(Y) or (Y := as_array("Y", Y)).ndim == 2):
        raise InputError("Y must have a column for each response, or be a list of names in X")
    given = Table(X)
    table = given if is_by_name else Table(Y)
    everything = list(range(len(table.columns.names)))
    positions = table.columns.find_all("Y", Y) if is_by_name else everything
    if not positions:
        raise InputError("Y has no columns")
    if table.length != given.length:
        raise InputError(f"X has {given.length:,} rows, but Y has {table.length:,}")
    names = [table.columns.names[p] if table.is_named else f"y{p}" for p in positions]
    if table.matrix is not None and not table.apart and positions == everything:
        values = table.matrix
    else:
        read = zip(names, map(table.column, positions), strict=True)
        values = np.column_stack([require_numbers("Y", name, column) for name, column in read])
    if not is_by_name:  # as in (frame, frame[["y", "z"]])
        found = map(given.position_of, names, values.T) if table.is_named else ()
        positions = [position for position in found if position is not None]
    return names, values, _without_responses(given, positions, options), table.row_labels


def _without_responses(table: Table, responses: list[int], options: DataOptions) -> DataOptions:
    """The options, with `predictors` such that no response is its own best predictor."""
    if not responses:
        return options
    columns, used = table.columns, set(responses)
    if (chosen := options.get("predictors")) is not None:
        if clash := [columns.names[p] for p in columns.find_all("predictors", chosen) if p in used]:
            raise InputError(f"{clash[0]!r} is both a response and one of the predictors")
        return options
    for role in ("weights", "frequencies"):
        if isinstance(name := options.get(role), str | int | np.integer):
            used.add(columns.find(role, name))
    others = [p for p in range(len(columns.names)) if p not in used]
    return {**options, "predictors": [columns.names[p] if table.is_named else p for p in others]}
