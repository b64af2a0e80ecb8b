"""Stepwise selection by refitting every candidate. It imports nothing from fastsel."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property

import numpy as np
from oracle import Fit, Oracle
from scipy.special import fdtrc

TIE = 1e-10


class ExactOracle(Oracle):
    """Unweighted fits with an intercept, in rational arithmetic on the float64 values."""

    @cached_property
    def gram(self):
        rows = [[Fraction(1), *map(Fraction, row)] for row in np.column_stack([self.X, self.y])]
        return np.array(rows).T @ np.array(rows)

    def least_squares(self, terms):
        chosen = [0, *(1 + column for term in terms for column in self.terms[term]), -1]
        block, rank, sse = self.gram[np.ix_(chosen, chosen)], 0, 0.0
        for column in chosen:
            pivot = block[0, 0]
            if pivot <= self.gram[column, column] / 10**28:  # only the rounding of the data is left
                block = block[1:, 1:]
            elif column == -1:
                sse = float(pivot)
            else:
                block, rank = block[1:, 1:] - np.outer(block[0, 1:], block[0, 1:]) / pivot, rank + 1
        return Fit(tuple(terms), rank, sse, None)


@dataclass
class NaiveSteps:
    """Each method gives the fits visited."""

    oracle: Oracle
    criterion: object = None
    stop: object = None

    def __post_init__(self):
        oracle = self.oracle
        self.fit = cache(lambda terms: oracle.least_squares(sorted(terms)))
        self.needs = [frozenset(oracle._needs(term)) for term in range(len(oracle.terms))]
        self.units = sorted(
            {
                frozenset(other for other in needs if term in self.needs[other])
                for term, needs in enumerate(self.needs)
            },
            key=min,
        )
        self.forced = frozenset().union(*(self.needs[term] for term in oracle.include))

    def is_model(self, terms, clashing=False):
        oracle = self.oracle
        return (
            terms >= self.forced
            and not terms & set(oracle.exclude)
            and all(oracle.df[term] and self.needs[term] <= terms for term in terms)
            and (clashing or not self.clashes(terms))
            and self.fit(terms).p == oracle.intercept + sum(oracle.df[term] for term in terms)
        )

    def clashes(self, terms):
        return any(len(terms & set(rivals)) > 1 for rivals in self.oracle.at_most_one)

    def entries(self, terms):
        larger = [terms | unit for unit in self.units if not unit & terms]
        fits = [self.fit(t) for t in larger if len(t) <= self.oracle.max_size and self.is_model(t)]
        return [fit for fit in fits if fit.p < self.oracle.n]

    def removals(self, terms, fewest):
        smaller = [terms - unit for unit in self.units if unit <= terms]
        return [self.fit(t) for t in smaller if len(t) >= fewest and self.is_model(t, True)]

    def f_test(self, one, other):
        small, large = sorted([one, other], key=lambda fit: fit.p)
        return f_test(small.sse, large.sse, large.p - small.p, self.oracle.n - large.p)

    def badness(self, criterion, fit, sse):
        return not self.oracle.may_win(criterion, fit), self.oracle.badness(criterion, fit, sse)

    def beats(self, criterion, large, small):
        worst = self.badness(criterion, large, large.sse * (1 + TIE))
        return not worst[0] and worst < self.badness(criterion, small, small.sse)

    def best_move(self, now, fits):
        def key(fit, sse):
            if self.criterion is not None:
                return self.badness(self.criterion, fit, sse)
            if now.sse == 0:
                return sse
            p = self.f_test(now, Fit(fit.terms, fit.p, sse, None))[1]
            return (p if fit.p > now.p else -p, sse)

        return first_of(fits, key)

    def full_model(self):
        terms = self.forced
        for unit in sorted(self.units, key=lambda unit: len(self.needs[min(unit)])):
            alone = self.forced | self.needs[min(unit)]
            if not self.clashes(alone) and self.is_model(terms | unit, True):
                terms |= unit
        while self.clashes(terms):
            fits = [
                fit
                for fit in self.removals(terms, 0)
                for lost in [self.needs[min(terms - set(fit.terms))]]
                if any(self.clashes(lost | self.needs[other]) for other in fit.terms)
            ]
            terms = frozenset(self.best_move(self.fit(terms), fits).terms)
        return terms

    def steps(self, start, slentry=None, slstay=None, competitive=False):
        """A level of None turns that kind of move off; 1 to enter, or 0 to stay, passes all."""
        oracle, path = self.oracle, [self.fit(frozenset(start) | self.forced)]
        while True:
            now, terms = path[-1], frozenset(path[-1].terms)
            too_small, too_large = len(terms) < oracle.min_size, len(terms) > oracle.max_size
            move = None
            if slstay is not None and (fits := self.removals(terms, oracle.min_size)):
                fit = self.best_move(now, fits)
                if too_large or slstay == 0 or self.leaves(now, fit, slstay):
                    move = fit
            may_enter = slentry is not None and (not move or competitive) and (now.sse or too_small)
            if may_enter and (fits := self.entries(terms)):
                fit = self.best_move(now, fits)
                passes = too_small or slentry == 1 or self.enters(now, fit, slentry)
                if passes and (not move or self.beats(self.criterion, fit, move)):
                    move = fit
            if not move:
                return path
            if self.stop is not None and not (too_small or too_large):
                grows = move.p > now.p
                if grows != self.beats(self.stop, *((move, now) if grows else (now, move))):
                    return path
            if move.p > now.p and move.terms in [fit.terms for fit in path]:
                return path
            path.append(move)

    def enters(self, now, fit, level):
        if self.criterion is None:
            return self.f_test(now, fit)[1] < level
        return self.beats(self.criterion, fit, now)

    def leaves(self, now, fit, level):
        if self.criterion is None:
            return self.f_test(now, fit)[1] > level
        return not self.beats(self.criterion, now, fit)

    def swaps(self, start, least):
        """MAXR, or with `least`, MINR."""
        path = [self.fit(frozenset(start) | self.forced)]
        while True:
            now, terms = path[-1], frozenset(path[-1].terms)
            ceiling = now.sse * (1 - TIE)
            fits = [
                fit
                for smaller in self.removals(terms, 0)
                for fit in self.entries(frozenset(smaller.terms))
                if fit.sse < ceiling and len(fit.terms) >= len(terms)
            ]
            if not fits and (now.sse or len(terms) < self.oracle.min_size):
                fits = self.entries(terms)
            if not fits:
                return path
            if not least:
                path.append(first_of(fits, lambda fit, sse: sse))
            elif gaining := [fit for fit in fits if fit.sse < ceiling]:
                path.append(first_of(gaining, lambda fit, sse: -sse))
            else:
                path.append(first_of(fits, lambda fit, sse: 0))


def first_of(fits, key):
    """Of those that tie for the least key, the one with fewest parameters, then earliest terms."""
    best = min(fits, key=lambda fit: key(fit, fit.sse))
    edge = max(key(best, best.sse * factor) for factor in (1 - TIE, 1, 1 + TIE))
    return min((fit for fit in fits if key(fit, fit.sse) <= edge), key=lambda f: (f.p, f.terms))


def f_test(small_sse, large_sse, df, error_df):
    change = max(small_sse - large_sse, 0.0)
    f = change / df / (large_sse / error_df) if large_sse else math.inf if change else 0.0
    return f, fdtrc(df, error_df, f)
