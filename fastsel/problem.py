"""A selection problem: a design, the subsets that are allowed, and the yardstick to judge them."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from fastsel.constraints import (
    NO_RULE,
    ConstraintOptions,
    Rule,
    as_set,
    build_constraints,
    members,
    read_rules,
)
from fastsel.criteria import Criterion, Yardstick, check_criterion
from fastsel.data.design import Design
from fastsel.errors import InputError, listing, one_of, positive_number
from fastsel.kernels import bits
from fastsel.kernels.jit import Ints
from fastsel.kernels.loss import Objective
from fastsel.kernels.qr import Columns
from fastsel.kernels.tree import Terms, single_terms


class Problem:
    """The full model is fitted on first need, which is at once if sizes are capped at its rank."""

    def __init__(
        self,
        design: Design,
        options: ConstraintOptions,
        sigma2: float | None,
        cap_at_rank: bool = True,
    ) -> None:
        self.design = design
        names = design.term_names
        hierarchy = one_of("hierarchy", options.get("hierarchy", False), (True, False))
        lower_terms = design.encoding.lower_terms(hierarchy)
        rules, impossible = read_rules(names, options, lower_terms)
        excluded = as_set(names.find_all("exclude", options.get("exclude")))
        self.bases = _bases_given_needs(design, rules) if rules else design.bases
        lacking = () if all(self.bases) else (t for t, basis in enumerate(self.bases) if not basis)
        empty = as_set(lacking) & ~excluded
        unusable = {
            "is also in exclude": excluded,
            "has no degrees of freedom (it is constant, or follows from what it requires)": empty,
            "requires terms that at_most_one keeps apart": impossible,
        }
        self.constraints = build_constraints(names, options, rules, unusable)
        self.words = bits.words_for(len(design.terms))
        forced = self.constraints.taken
        if forced:
            self.require_independent("include", list(members(forced)))

        self._candidates = design.term_columns
        if excluded:
            left_out = set(members(excluded))
            self._candidates = [c for t, c in enumerate(self._candidates) if t not in left_out]
        self._sigma2 = None if sigma2 is None else positive_number("sigma2", sigma2)
        if cap_at_rank:
            if self.constraints.min_size > self.rank:
                raise InputError(
                    f"min_size is {self.constraints.min_size}, but no more than {self.rank} of the"
                    " terms are linearly independent"
                )
            self._limit_size(self.rank)

        self._objectives: dict[Criterion, Objective] = {}
        self.notes: list[str] = []
        if design.dropped:
            self.notes.append(f"Rows dropped for missing values: {design.dropped:,}.")
        if hierarchy and not lower_terms:
            self.notes.append("hierarchy has no effect: no term is a product or power of another.")
        if empty:
            never = listing([design.terms[term] for term in members(empty)])
            self.notes.append(f"Never chosen, having no degrees of freedom (rank 0): {never}.")

    @cached_property
    def _full_fit(self) -> tuple[Ints, float]:
        fit = self.design.least_squares([c for columns in self._candidates for c in columns])
        return fit.columns, fit.relative_sse

    @property
    def full_columns(self) -> Ints:
        """Independent columns that span all the terms that are not excluded."""
        return self._full_fit[0]

    @property
    def rank(self) -> int:
        return len(self._full_fit[0])

    @property
    def full_sse(self) -> float:
        """SSE/SST on all the terms that are not excluded."""
        return self._full_fit[1]

    @property
    def residual_df(self) -> float:
        return self.design.n - self.rank - self.design.intercept

    @property
    def is_regular(self) -> bool:
        """Whether the columns that are not excluded are independent, with rows to spare."""
        return self.rank == sum(map(len, self._candidates)) and self.residual_df > 0

    @cached_property
    def yardstick(self) -> Yardstick:
        design, s2 = self.design, self._sigma2
        if s2 is None:
            s2 = self.full_sse * design.sst / self.residual_df if self.residual_df > 0 else math.nan
        return Yardstick(design.n, design.sst, s2, design.intercept, len(self._candidates))

    def for_design(self, design: Design) -> "Problem":
        """The same problem on a design whose columns depend on each other just as these do."""
        other = copy.copy(self)
        other.design, other._objectives = design, {}
        for of_data in ("_full_fit", "yardstick"):
            vars(other).pop(of_data, None)
        return other

    def _limit_size(self, most: int) -> None:
        if most < self.constraints.max_size:
            self.constraints = self.constraints._replace(max_size=most)

    def settle_defaults(
        self,
        criterion: Criterion | None,
        max_size: int | None,
        start_size: int = 0,
        limited: str = "sizes",
    ) -> Criterion:
        """The criterion to use. Where the usual defaults would fit noise, sets safer ones."""
        chosen = None if criterion is None else check_criterion(criterion)
        if self.residual_df > 0:
            return "adjr2" if chosen is None else chosen
        changes = ["the default criterion is ebic"] if chosen is None else []
        n = self.design.n
        most = max(
            math.floor(n / math.log(n)) if n > 1 else 0, self.constraints.min_size, start_size
        )
        if max_size is None and most < self.constraints.max_size:
            self._limit_size(most)
            changes.append(f"{limited} stop at {most} (n/ln n) unless max_size is given")
        if changes:
            cause = "The full model has no residual degrees of freedom"
            self.notes.append(f"{cause}, so {' and '.join(changes)}.")
        return "ebic" if chosen is None else chosen

    def objective(self, criterion: Criterion) -> Objective:
        if criterion not in self._objectives:
            self._objectives[criterion] = self.yardstick.objective(criterion, self.rank)
        return self._objectives[criterion]

    def columns_of(self, terms: Sequence[int]) -> list[int]:
        return [column for term in terms for column in self.bases[term]]

    def require_independent(self, option: str, terms: Sequence[int]) -> None:
        kept = set(self.design.least_squares(self.columns_of(terms)).columns.tolist())
        for term in terms:
            if not self.bases[term] or not kept.issuperset(self.bases[term]):
                raise InputError(
                    f"{option}: {self.design.terms[term]!r} is linearly dependent on the terms"
                    " before it or the intercept, so these terms are not a model"
                )

    def node(self, taken: int, free: int, one_of: int = 0) -> Ints:
        """A stack of one node, for the walker."""
        return bits.pack((taken, free, one_of), self.words)[None]

    def partners(self, term: int) -> list[int]:
        """A term, with those that it needs and that need it: no model has one without the rest."""
        rule = self.constraints.rules.get(term, NO_RULE)
        return sorted([term, *members(rule.needs & rule.needed_by)])

    def for_kernels(self, join_partners: bool = False) -> tuple[Columns, Terms]:
        """The columns of the terms that can be chosen, side by side, and the terms' layout.

        With `join_partners`, the first of some partners holds the columns of them all.
        """
        usable, rules = self.constraints.taken | self.constraints.free, self.constraints.rules
        count = len(self.bases)  # a usable term has a column, so here each has just one
        is_plain = not (rules or self.design.encoding.groups)
        if is_plain and usable.bit_count() == count == len(self.design.reduced.norms) - 1:
            return self.design.reduced.columns, single_terms(count, self.words)
        bases = list(self.bases)
        for term in rules if join_partners else ():
            partners = self.partners(term)
            bases[term] = self.columns_of(partners) if term == partners[0] else []
        for term in members(~usable & (1 << len(bases)) - 1):
            bases[term] = []
        widths = list(map(len, bases))
        live = [term for term, width in enumerate(widths) if width]
        columns, chosen = self.design.reduced.columns, [c for term in live for c in bases[term]]
        if chosen != list(range(len(columns.values) - 1)):
            columns = columns.only(chosen)
        rule_of = [-1] * len(widths)
        for index, term in enumerate(rules):
            rule_of[term] = index
        return columns, Terms(
            first=np.array([0, *accumulate(widths)], np.int64),
            owner=np.array([term for term in live for _ in range(widths[term])], np.int64),
            narrowest=np.array(sorted(live, key=widths.__getitem__), np.int64),
            rule_of=np.array(rule_of, np.int64),
            rules=bits.pack([s for rule in rules.values() for s in rule], self.words).reshape(
                -1, 3, self.words
            ),
        )


def _bases_given_needs(design: Design, rules: dict[int, Rule]) -> list[Sequence[int]]:
    """A term's df is its rank given the terms it needs, other than those that need it back."""
    bases = list(design.bases)
    for term in range(len(bases)):
        needs, _, needed_by = rules.get(term, NO_RULE)
        if given := [c for other in members(needs & ~needed_by) for c in design.bases[other]]:
            bases[term] = design.basis(bases[term], given)
    return bases
