"""Least squares for many subsets in one call. Neighbours share the QR of their common prefix."""

from numpy import bool_
from numpy.typing import NDArray

from fastsel.kernels.jit import Floats, Ints, entry_point
from fastsel.kernels.qr import QR, Columns, append, response_sse, solve


@entry_point
def fit_each(
    columns: Columns, qr: QR, order: Ints, held: NDArray[bool_], norms: Floats, fitted: Floats
) -> None:
    """Fit model i on each column order[j] with held[i, j], passing over dependent ones.

    The slope of column c goes to fitted[i, 1 + c], in the units that the columns' `norms` restore.
    """
    for model in range(len(held)):
        rank = 0
        for place in range(len(order)):
            if held[model, place] and append(columns, qr, rank, order[place]):
                rank += 1
        response_sse(columns, qr, rank)
        solve(columns, qr, rank, len(columns.values) - 1, qr.triangle[rank])
        for slot in range(rank):
            column = qr.column[slot]
            fitted[model, 1 + column] = qr.solution[0, slot] * (
                norms[len(norms) - 1] / norms[column]
            )
