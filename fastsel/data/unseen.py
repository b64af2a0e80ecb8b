"""Predictions for a level, or a cell of an interaction, that a fold's training rows lack.

Such a fit leaves some coefficients free, and setting them to zero would make the prediction depend
on the reference level. They are set so that each term adds as little variance to its lower terms
as it can, the highest first: an unseen level gets the mean of the others, and an unseen cell what
its lower terms give. The fitted values of the training rows stay as they are.
"""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import solve_triangular

from fastsel.data.design import Design
from fastsel.kernels.jit import Floats

_UNSEEN = 1e-7  # of a direction's length on all the rows: what rounding may leave on the training


def settle_unseen(whole: Design, training: Design, fitted: Floats) -> Floats:
    """`fitted` is models × (the intercept, and the slopes)."""
    encoding = whole.encoding
    if not (encoding.levels or encoding.groups) or training.reduced.most_t < np.inf:
        return fitted
    needs, fitted = encoding.lower_terms(False), fitted.copy()
    for family in _families(len(whole.terms), needs):
        columns = _columns(whole, family)
        if len(columns) == 1 or not fitted[:, 1:][:, columns].any():
            continue
        if len(training.basis(columns)) == len(whole.basis(columns)):
            continue
        has_slope = [fitted[:, 1:][:, whole.term_columns[term]].any(axis=1) for term in family]
        patterns, pattern_of = np.unique(np.transpose(has_slope), axis=0, return_inverse=True)
        for number in np.flatnonzero(patterns.any(axis=1)):
            held = [term for term, has in zip(family, patterns[number], strict=True) if has]
            terms = sorted({*held, *(lower for term in held for lower in needs.get(term, ()))})
            models = pattern_of.ravel() == number
            fitted[models] = _settled(whole, training, terms, needs, fitted[models])
    return fitted


def _families(count: int, needs: dict[int, list[int]]) -> list[list[int]]:
    """The terms, parted so that none needs a term of another part."""
    family = [{term} for term in range(count)]
    for term, lower in needs.items():
        joined = family[term].union(*(family[other] for other in lower))
        for member in joined:
            family[member] = joined
    return [sorted(members) for term, members in enumerate(family) if term == min(members)]


def _columns(design: Design, terms: Iterable[int]) -> list[int]:
    return [column for term in terms for column in design.term_columns[term]]


def _settled(
    whole: Design, training: Design, terms: list[int], needs: dict[int, list[int]], fitted: Floats
) -> Floats:
    """For models that have just these terms of their family."""
    columns, parts, heights = _columns(whole, terms), [], []
    for term in terms:
        lower = [other for other in needs.get(term, ()) if term not in needs.get(other, ())]
        parts.append(_own_part(whole, _columns(whole, [term]), _columns(whole, lower))[columns])
        heights += [len(lower)] * parts[-1].shape[1]
    directions, slopes = np.hstack(parts), fitted[:, 1:][:, columns].T

    centred = _centred(whole, columns)
    start = np.linalg.lstsq(centred @ directions, centred @ slopes, _UNSEEN)[0]
    free, amounts = _null_space(_centred(training, columns) @ directions), start.copy()
    for height in sorted(set(heights), reverse=True):
        own = np.equal(heights, height)
        left, sizes, right = np.linalg.svd(free[own])
        rank = np.count_nonzero(sizes > _UNSEEN)
        amounts -= free @ right[:rank].T / sizes[:rank] @ (left[:, :rank].T @ amounts[own])
        free = free @ right[rank:].T

    change = (directions @ (amounts - start)).T
    fitted[:, 1 + np.array(columns)] += change
    fitted[:, 0] -= change @ training.reduced.means[columns]
    return fitted


def _own_part(design: Design, own: list[int], lower: list[int]) -> Floats:
    """Slopes for orthonormal directions that span what these columns add to the lower ones."""
    fit = design.least_squares([*lower, *own])
    count, norms = len(fit.columns), design.reduced.norms
    added = np.eye(count)[:, np.isin(fit.columns, own)]
    slopes = np.zeros((len(norms) - 1, added.shape[1]))
    if added.size:
        inverse = solve_triangular(fit.qr.triangle[:count, :count].T, added)
        slopes[fit.columns] = inverse / norms[fit.columns, None]
    return slopes


def _centred(design: Design, columns: list[int]) -> Floats:
    return design.reduced.columns.values[columns].T * design.reduced.norms[columns]


def _null_space(matrix: Floats) -> Floats:
    _, sizes, right = np.linalg.svd(matrix, full_matrices=len(matrix) < matrix.shape[1])
    return right[np.count_nonzero(sizes > _UNSEEN) :].T
