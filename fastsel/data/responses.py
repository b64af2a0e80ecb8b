"""Many responses on one X: reduced together, by one QR of X."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.linalg

from fastsel.data.design import RESPONSE_RANGE, Design
from fastsel.data.factors import require_numbers
from fastsel.data.reduction import Piece, Reduced, column_norms, shift_for
from fastsel.data.sample import DataOptions, select_sample
from fastsel.data.table import SMALL, Numbers, Table, is_table
from fastsel.data.triangles import stacked, weighted_blocks
from fastsel.errors import InputError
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
        self.names, Y, options, rows_like = _read(X, Y, options)
        self.options = options
        sample = select_sample(X, rows_like, options)
        rows = sample.rows
        self.values = Y.copy() if rows.is_small else Y
        self._sample = sample._replace(rows=rows.copy() if rows.is_small else rows)
        self.width = rows.width - 1
        with np.errstate(all="ignore"):
            self.reduced = self._reduce()
            self.is_regular = np.isfinite(Y.sum(axis=0, dtype=float))
        norms, (low, high) = self.reduced.norms[self.width :], RESPONSE_RANGE
        self.is_regular &= (norms > low) & (norms < high)

    def _reduce(self) -> Reduced:
        rows, intercept = self._sample.rows, self._sample.encoding.intercept
        shift = shift_for(rows, intercept, self._sample.means)
        matrix = stacked(weighted_blocks(rows, shift, intercept), rows.used)[:, :-1]
        basis, triangle = scipy.linalg.qr(matrix, True, mode="economic", check_finite=False)
        kept = slice(None) if rows.keep is None else rows.keep
        weights = np.ones(rows.used) if rows.weights is None else rows.weights[kept]
        height, count = len(triangle), self.values.shape[1]
        factor = np.zeros((min(height + 1, rows.used), matrix.shape[1] + count))
        factor[:height, : matrix.shape[1]], means = triangle, np.zeros(count)
        step = max(SMALL // rows.used, 8)
        for first in range(0, count, step):
            some = slice(first, first + step)
            block = self.values[kept, some].astype(float)
            if intercept:
                means[some] = weights / rows.weight @ block
            block = (block - means[some]) * np.sqrt(weights)[:, None]
            target = factor[:, matrix.shape[1] :][:, some]
            target[:height] = basis.T @ block
            block -= basis @ target[:height]
            target[height:] = column_norms(block)
        return Piece(factor, np.append(shift[:-1], means), rows.weight).reduced()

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


def _read(X: Any, Y: Any, options: DataOptions) -> tuple[Sequence[str], Numbers, DataOptions, Any]:
    """The responses' names and values, the options for X, and zeros with Y's row labels."""
    if isinstance(Y, list | tuple) and Y and all(isinstance(name, str) for name in Y):
        table = Table(X)
        positions = table.columns.find_all("Y", Y)
        if options.get("predictors") is None:
            roles = [options.get("weights"), options.get("frequencies")]
            used = {
                *positions,
                *(table.columns.find("weights", r) for r in roles if isinstance(r, str)),
            }
            others = [p for p in range(len(table.columns.names)) if p not in used]
            options = {**options, "predictors": others}
    elif is_table(Y) or np.ndim(Y) == 2:
        table = Table(Y)
        positions = list(range(len(table.columns.names)))
    else:
        raise InputError("Y must have a column for each response, or be a list of names in X")
    if not positions:
        raise InputError("Y has no columns")
    names = [table.columns.names[p] if table.is_named else f"y{p}" for p in positions]
    if table.matrix is not None and positions == list(range(table.matrix.shape[1])):
        values = table.matrix
    else:
        read = zip(names, map(table.column, positions), strict=True)
        values = np.column_stack([require_numbers("Y", name, column) for name, column in read])
    zeros: Any = np.zeros(table.length)
    if table.row_labels is not None:  # so that rows in another order are noticed
        import pandas as pd

        zeros = pd.Series(zeros, table.row_labels)
    return names, values, options, zeros
