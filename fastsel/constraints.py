"""Which subsets are allowed. Sets of terms are Python integers, with bit j for term j."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from operator import or_
from typing import NamedTuple, TypedDict

from fastsel.errors import InputError, listing, whole_number
from fastsel.names import Name, Names, Selection


class ConstraintOptions(TypedDict, total=False):
    include: Selection | None
    exclude: Selection | None
    min_size: int | None
    max_size: int | None
    at_most_one: Iterable[Selection] | None
    requires: Mapping[Name, Selection] | None
    hierarchy: bool


class Rule(NamedTuple):
    """All that follows, at any remove, from deciding one term. No set holds the term itself."""

    needs: int
    bars: int
    needed_by: int


NO_RULE = Rule(0, 0, 0)


def members(terms: int) -> Iterator[int]:
    while terms:
        lowest = terms & -terms
        yield lowest.bit_length() - 1
        terms ^= lowest


def as_set(terms: Iterable[int]) -> int:
    return sum(1 << term for term in terms)


class Constraints(NamedTuple):
    """Every allowed subset holds `taken`, any of `free` that the rules allow, and nothing else."""

    taken: int
    free: int
    rules: Mapping[int, Rule]
    min_size: int
    max_size: int

    def take(self, taken: int, free: int, term: int) -> tuple[int, int]:
        rule = self.rules.get(term, NO_RULE)
        taken |= rule.needs | 1 << term
        return taken, free & ~(taken | rule.bars)

    def skip(self, free: int, term: int) -> int:
        return free & ~(self.rules.get(term, NO_RULE).needed_by | 1 << term)


def read_rules(
    names: Names, options: ConstraintOptions, lower_terms: Mapping[int, Iterable[int]]
) -> tuple[dict[int, Rule], int]:
    """The rules of the constrained terms, and the set of terms whose own rules contradict."""
    needs = {term: as_set(others) for term, others in lower_terms.items()}
    needs, rivals = _with_requires(needs, names, options), _read_rivals(names, options)
    needed_by: dict[int, int] = {}
    for term, others in needs.items():
        for other in members(others):
            needed_by[other] = needed_by.get(other, 0) | 1 << term
    rules, impossible = {}, 0
    for term in {*needs, *rivals, *needed_by}:
        together, bars = needs.get(term, 0) | 1 << term, 0
        for member in members(together):
            bars |= rivals.get(member, 0)
        for rival in members(bars):
            bars |= needed_by.get(rival, 0)
        impossible |= 1 << term if bars & together else 0
        rules[term] = Rule(needs.get(term, 0), bars & ~together, needed_by.get(term, 0))
    return rules, impossible


def _with_requires(
    needs: dict[int, int], names: Names, options: ConstraintOptions
) -> dict[int, int]:
    requires = options.get("requires")
    if requires is None:
        if not needs:
            return needs
        requires = {}
    if not isinstance(requires, Mapping):
        raise InputError("requires must map a term to the terms it needs, as {'ab': ['a', 'b']}")
    for name, others in requires.items():
        term = names.find("requires", name)
        needs[term] = needs.get(term, 0) | as_set(names.find_all("requires", others))
    needed = reduce(or_, needs.values(), 0)
    for via in needs.keys() & members(needed):  # Warshall's transitive closure
        for term in needs:
            if needs[term] >> via & 1:
                needs[term] |= needs[via]
    return {term: others & ~(1 << term) for term, others in needs.items()}


def _read_rivals(names: Names, options: ConstraintOptions) -> dict[int, int]:
    given = options.get("at_most_one")
    rivals: dict[int, int] = {}
    for choice in () if given is None else given if isinstance(given, Iterable) else [given]:
        if isinstance(choice, str) or not isinstance(choice, Iterable):
            raise InputError("at_most_one must be a list of lists of terms, as [['a', 'b']]")
        terms = as_set(names.find_all("at_most_one", choice))
        for term in members(terms):
            rivals[term] = rivals.get(term, 0) | terms & ~(1 << term)
    return rivals


def build_constraints(
    names: Names, options: ConstraintOptions, rules: Mapping[int, Rule], unusable: dict[str, int]
) -> Constraints:
    """`unusable` gives the terms that no model may have, under the reason why."""
    open_tree = Constraints(0, (1 << len(names.names)) - 1, rules, 0, 0)
    taken, free = 0, open_tree.free
    forced = names.find_all("include", options.get("include"))
    for term in forced:
        taken, free = open_tree.take(taken, free, term)
    for reason, terms in unusable.items():
        for term in members(terms):
            if taken >> term & 1:
                how = "is in include" if term in forced else "is required by a term in include"
                raise InputError(f"{names.names[term]!r} {how}, but {reason}")
            free = open_tree.skip(free, term)
    for term in forced:
        if clash := rules.get(term, NO_RULE).bars & as_set(forced):
            pair = [names.names[term], names.names[next(members(clash))]]
            raise InputError(f"include has {listing(pair)}, which at_most_one keeps apart")

    least, most = taken.bit_count(), (taken | free).bit_count()
    min_size, max_size = options.get("min_size"), options.get("max_size")
    min_size = least if min_size is None else whole_number("min_size", min_size, 0)
    if min_size > most:
        raise InputError(f"min_size is {min_size}, but only {most} terms can be chosen")
    max_size = most if max_size is None else whole_number("max_size", max_size, 0)
    if max_size < least:
        raise InputError(f"max_size is {max_size}, but include forces {least} terms")
    if max_size < min_size:
        raise InputError(f"min_size is {min_size}, which is more than max_size, {max_size}")
    return Constraints(taken, free, rules, max(min_size, least), min(max_size, most))
