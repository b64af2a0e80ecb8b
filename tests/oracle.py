"""Brute-force least squares, straight from the definitions. It imports nothing from fastsel."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

CRITERIA = ["r2", "adjr2", "aic", "aicc", "aicc_glmselect", "sawa_bic", "cp", "sbc", "ebic", 3.5]


@dataclass
class Fit:
    terms: tuple
    p: int
    sse: float
    fitted: np.ndarray


@dataclass
class Oracle:
    """For well-scaled data, where dependence is either exact or far off."""

    X: np.ndarray
    y: np.ndarray
    terms: list = None  # the columns of each term
    intercept: bool = True
    weights: np.ndarray = None
    frequencies: np.ndarray = None
    include: list = ()
    exclude: list = ()
    min_size: int = 0
    max_size: int = math.inf
    at_most_one: list = ()
    requires: dict = field(default_factory=dict)
    sigma2: float = None

    def __post_init__(self):
        rows, columns = self.X.shape
        self.terms = self.terms or [[column] for column in range(columns)]
        precision = np.ones(rows) if self.weights is None else self.weights
        counts = np.ones(rows) if self.frequencies is None else self.frequencies
        self.root = np.sqrt(precision * counts)
        self.n = counts[precision > 0].sum()
        self.total = np.sum((self.root * self.y) ** 2)
        self.sst = self.least_squares(()).sse
        self.candidates = [term for term in range(len(self.terms)) if term not in self.exclude]
        full = self.least_squares(self.candidates)
        self.saturated = self.n <= full.p
        self.s2 = self.sigma2 or (math.nan if self.saturated else full.sse / (self.n - full.p))
        self.df = [self._degrees_of_freedom(term) for term in range(len(self.terms))]

    def least_squares(self, terms):
        columns = self.X[:, [column for term in terms for column in self.terms[term]]]
        matrix = np.column_stack([np.ones((len(self.y), int(self.intercept))), columns])
        coef, _, rank, _ = np.linalg.lstsq(matrix * self.root[:, None], self.y * self.root, 1e-11)
        sse = np.sum((self.root * (self.y - matrix @ coef)) ** 2)
        return Fit(tuple(terms), int(rank), sse if sse > 1e-21 * self.total else 0.0, matrix @ coef)

    def _needs(self, term):
        found = {term}
        while more := {other for t in found for other in self.requires.get(t, ())} - found:
            found |= more
        return found

    def _degrees_of_freedom(self, term):
        given = [other for other in self._needs(term) if term not in self._needs(other)]
        return self.least_squares([*given, term]).p - self.least_squares(given).p

    def allows(self, terms):
        chosen = set(terms)
        return (
            chosen >= set(self.include)
            and not chosen & set(self.exclude)
            and self.min_size <= len(chosen) <= self.max_size
            and all(len(chosen & set(rivals)) <= 1 for rivals in self.at_most_one)
            and all(chosen >= set(needs) for t, needs in self.requires.items() if t in chosen)
        )

    def model(self, terms):
        """The fit, or None if these terms are not allowed or not independent."""
        if not self.allows(terms) or not all(self.df[term] for term in terms):
            return None
        fit = self.least_squares(terms)
        return fit if fit.p == self.intercept + sum(self.df[term] for term in terms) else None

    def models(self):
        count = len(self.terms)
        sizes = range(min(count, self.max_size) + 1)
        subsets = (s for size in sizes for s in itertools.combinations(range(count), size))
        return [fit for fit in map(self.model, subsets) if fit]

    def all_sse(self):
        sse = np.full(2 ** len(self.terms), np.nan)
        for fit in self.models():
            sse[sum(2**term for term in fit.terms)] = fit.sse
        return sse

    def value(self, criterion, sse, p):
        n, s2, i = self.n, self.s2, int(self.intercept)
        log_fit = n * math.log(sse / n) if sse else -math.inf
        r2 = 1 - sse / self.sst if self.sst else math.nan
        aicc = 1 + log_fit / n + 2 * (p + 1) / (n - p - 2) if n - p - 2 > 0 else math.nan
        q = n * s2 / sse if sse else 0 * s2
        ratio = 0 * s2 if sse == 0 else sse / s2 if s2 else math.inf
        sbc = log_fit + p * math.log(n)
        values = {
            "r2": r2,
            "adjr2": 1 - (1 - r2) * (n - i) / (n - p) if n > p else math.nan,
            "aic": log_fit + 2 * p,
            "aicc": aicc,
            "aicc_glmselect": n * aicc,
            "sawa_bic": log_fit + 2 * (p + 2) * q - 2 * q**2,
            "cp": ratio + 2 * p - n,
            "sbc": sbc,
            "ebic": sbc + 2 * (p - i) * math.log(len(self.candidates)),
        }
        return values[criterion] if isinstance(criterion, str) else log_fit + criterion * p

    def may_win(self, criterion, fit):
        return self.n - fit.p > (2 if criterion in ("aicc", "aicc_glmselect") else 0)

    def badness(self, criterion, fit, sse):
        if sse == 0:
            return -math.inf
        by_sse = criterion == "r2" or (criterion == "cp" and self.s2 == 0)
        if by_sse or not self.may_win(criterion, fit):
            return sse
        if criterion == "adjr2":
            return sse / (self.n - fit.p)
        return self.value(criterion, sse, fit.p)

    def ranked(self, fits, criterion, keep):
        """The best `keep`: each time, the first in tie order of those that tie with the best."""
        order = []
        for able in (True, False):
            left = [fit for fit in fits if self.may_win(criterion, fit) == able]
            left.sort(key=lambda fit: self.badness(criterion, fit, fit.sse))
            while left and len(order) < keep:
                best = left[0]
                edge = max(
                    self.badness(criterion, best, best.sse * f) for f in (1 - 1e-10, 1 + 1e-10)
                )
                ties = list(
                    itertools.takewhile(
                        lambda f, e=edge: self.badness(criterion, f, f.sse) <= e, left
                    )
                )
                order += sorted(ties, key=lambda fit: (fit.p, fit.terms))
                left = left[len(ties) :]
        return order[:keep]

    def best_subsets(self, criterion, nbest):
        by_size = itertools.groupby(self.models(), key=lambda fit: len(fit.terms))
        return [fit for _, fits in by_size for fit in self.ranked(list(fits), criterion, nbest)]

    def best_models(self, criterion, top):
        return self.ranked([f for f in self.models() if self.may_win(criterion, f)], criterion, top)
