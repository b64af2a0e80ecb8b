"""Predictions for a level, or a cell of an interaction, that a fold's training rows lack.

Such a fit leaves some coefficients free, and setting them to zero would make the prediction depend
on the reference level. They are set so that the term adds as little variance as it can: an unseen
level gets the mean of the others. The fitted values of the training rows stay as they are.
"""

import numpy as np

from fastsel.data.design import Design
from fastsel.kernels.jit import Floats


def settle_unseen(whole: Design, training: Design, fitted: Floats) -> Floats:
    """`fitted` is models × (the intercept, and the slopes)."""
    encoding = whole.encoding
    if not (encoding.levels or encoding.groups) or training.reduced.most_t < np.inf:
        return fitted
    needs = encoding.lower_terms(False)

    def columns_of(terms: list[int]) -> list[int]:
        return [column for term in terms for column in whole.term_columns[term]]

    centred = whole.reduced.columns.values[:-1].T * whole.reduced.norms[:-1]
    for term in sorted(range(len(whole.terms)), key=lambda term: -len(needs.get(term, ()))):
        own, lower = columns_of([term]), columns_of(needs.get(term, []))
        if len(own) == 1 and not lower:
            continue
        free = _free_directions(whole, training, lower, own)
        higher = [other for other, below in needs.items() if term in below]
        models = np.flatnonzero(fitted[:, 1:][:, columns_of([term, *higher])].any(axis=1))
        if not (len(free) and len(models)):
            continue
        family = columns_of(sorted({term, *higher, *(t for h in higher for t in needs[h])}))
        family = sorted({*family, *lower})
        added = centred[:, family] @ np.vstack([free, fitted[models]])[:, 1:][:, family].T
        added -= centred[:, lower] @ _solve(centred[:, lower], added)
        fitted = fitted.copy()
        fitted[models] -= _solve(added[:, : len(free)], added[:, len(free) :]).T @ free
    return fitted


def _free_directions(whole: Design, training: Design, lower: list[int], own: list[int]) -> Floats:
    """Changes to the intercept and slopes that move held-out predictions, but no training one."""
    seen = training.least_squares([*lower, *own]).columns.tolist()
    lost = whole.basis([column for column in own if column not in seen], [*lower, *seen])
    reduced = training.reduced
    centred = reduced.columns.values[:-1].T * reduced.norms[:-1]
    free = np.zeros((len(lost), len(reduced.norms)))
    free[range(len(lost)), 1 + np.array(lost, int)] = 1.0
    free[:, 1 + np.array(seen, int)] = -_solve(centred[:, seen], centred[:, lost]).T
    free[:, 0] = -free[:, 1:] @ reduced.means[:-1]
    return free


def _solve(matrix: Floats, targets: Floats) -> Floats:
    """Least squares, whatever the units of the columns."""
    norms = np.linalg.norm(matrix, axis=0)
    norms[norms == 0] = 1.0
    return np.linalg.lstsq(matrix / norms, targets, 1e-11)[0] / norms[:, None]  # type: ignore[no-any-return]
