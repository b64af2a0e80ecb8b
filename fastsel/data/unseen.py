"""Predictions for a level, or a cell of an interaction, that a fold's training rows lack.

Such a fit leaves some coefficients free, and setting them to zero would make the prediction depend
on the reference level. They are set so that each term adds as little variance to its lower terms
as it can, the highest first: an unseen level gets the mean of the others, and an unseen cell what
its lower terms give. The fitted values of the training rows stay as they are.
"""

from collections.abc import Iterable
from functools import cached_property
from itertools import compress

import numpy as np
from scipy.linalg import solve_triangular

from fastsel.data.design import Design
from fastsel.data.triangles import triangle_of
from fastsel.kernels.jit import Floats

_ROUNDING = 1e-9  # of a direction's length
_SHARED = 1e-12  # an eigenvalue so small is a direction that terms have in common


class Unseen:
    """Settles the fits of any fold of this design."""

    def __init__(self, whole: Design) -> None:
        self._whole = whole
        self._splits: dict[tuple[int, ...], _Split] = {}

    @cached_property
    def _needs(self) -> dict[int, list[int]]:
        return self._whole.encoding.lower_terms(False)

    @cached_property
    def _wide_families(self) -> list[tuple[list[int], list[int], int]]:
        """Those of several columns, with their columns and their rank on all the rows."""
        whole = self._whole
        parts = ((f, _columns(whole, f)) for f in _families(len(whole.terms), self._needs))
        return [(family, own, len(whole.basis(own))) for family, own in parts if len(own) > 1]

    def settle(self, training: Design, fitted: Floats) -> Floats:
        """`fitted` is models × (the intercept, and the slopes)."""
        encoding = self._whole.encoding
        if not (encoding.levels or encoding.groups) or training.reduced.most_t < np.inf:
            return fitted
        fitted = fitted.copy()
        for family, columns, rank in self._wide_families:
            if not fitted[:, 1:][:, columns].any() or len(training.basis(columns)) == rank:
                continue
            for terms, models in self._by_terms(family, fitted).items():
                if terms not in self._splits:
                    self._splits[terms] = _Split(self._whole, terms, self._needs)
                fitted[models] = self._splits[terms].settled(training, fitted[models])
        return fitted

    def _by_terms(self, family: list[int], fitted: Floats) -> dict[tuple[int, ...], list[int]]:
        """The models that have any of a family's terms, under those terms and their lower ones."""
        has = [fitted[:, 1:][:, self._whole.term_columns[term]].any(axis=1) for term in family]
        models: dict[tuple[int, ...], list[int]] = {}
        for model, flags in enumerate(np.transpose(has).tolist()):
            if held := list(compress(family, flags)):
                terms = {*held, *(lower for term in held for lower in self._needs.get(term, ()))}
                models.setdefault(tuple(sorted(terms)), []).append(model)
        return models


class _Split:
    """A fit to some terms as amounts of directions: for each term, orthonormal ones that span what
    it adds to its lower terms on all the rows. No coding of the factors changes their squares.
    """

    def __init__(self, whole: Design, terms: tuple[int, ...], needs: dict[int, list[int]]) -> None:
        self._columns, parts, heights = _columns(whole, terms), [], []
        for term in terms:
            lower = [other for other in needs.get(term, ()) if term not in needs.get(other, ())]
            part = _own_part(whole, _columns(whole, [term]), _columns(whole, lower))
            parts.append(part[self._columns])
            heights += [len(lower)] * part.shape[1]
        self._heights, self._slopes = np.array(heights), np.hstack(parts)
        self._norms = whole.reduced.norms[self._columns]

        centred = whole.reduced.columns.values[self._columns].T * self._norms
        directions = centred @ self._slopes
        self._amounts, self._shared = directions.T @ centred, np.zeros((len(heights), 0))
        if len(terms) > 1:
            sizes, axes = np.linalg.eigh(directions.T @ directions)
            self._shared, own = axes[:, sizes <= _SHARED], axes[:, sizes > _SHARED]
            self._amounts = own / sizes[sizes > _SHARED] @ (own.T @ self._amounts)

    def settled(self, training: Design, fitted: Floats) -> Floats:
        columns, lost = self._columns, _dependences(training, self._columns)
        lengths = np.linalg.norm(lost * self._norms[:, None], axis=0)
        free = np.hstack(
            [self._amounts @ lost[:, lengths > 0] / lengths[lengths > 0], self._shared]
        )
        free, sizes, _ = np.linalg.svd(free, full_matrices=False)
        free, start = free[:, sizes > _ROUNDING], self._amounts @ fitted[:, 1:][:, columns].T
        moves = np.zeros_like(start)
        for height in np.unique(self._heights)[::-1]:
            own = self._heights == height
            left, sizes, right = np.linalg.svd(free[own], own.sum() < free.shape[1])
            rank = np.count_nonzero(sizes > _ROUNDING)
            moves -= (
                free @ right[:rank].T / sizes[:rank] @ (left[:, :rank].T @ (start + moves)[own])
            )
            free = free @ right[rank:].T
        change = (self._slopes @ moves).T
        fitted[:, 1 + np.array(columns)] += change
        fitted[:, 0] -= change @ training.reduced.means[columns]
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


def _dependences(design: Design, columns: list[int]) -> Floats:
    """Slopes for these columns that change no fitted value, one set for each dependent column."""
    is_seen = np.isin(columns, design.least_squares(columns).columns)
    values, norms = design.reduced.columns.values[columns], design.reduced.norms[columns]
    rank, slopes = np.count_nonzero(is_seen), np.eye(len(columns))[:, ~is_seen]
    if rank and values[~is_seen].any():
        triangle = triangle_of(np.vstack([values[is_seen], values[~is_seen]]).T)[:rank]
        on_seen = solve_triangular(triangle[:, :rank], triangle[:, rank:])
        slopes[is_seen] = -on_seen * norms[~is_seen] / norms[is_seen, None]
    return slopes
