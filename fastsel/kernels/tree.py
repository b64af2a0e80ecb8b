"""The tree of subsets. A node is the terms TAKEN and the terms still FREE, as masks.

A third mask, ONE_OF, is usually empty. If not, the node is only those of its subsets that have one
of these terms: that is how a node with thousands of small children is shared between workers.

Branching keeps every node consistent with the constraints, so no forbidden subset is ever visited.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastsel.kernels import bits
from fastsel.kernels.jit import Ints, kernel
from fastsel.kernels.vector import bit_count

TAKEN, FREE, ONE_OF = 0, 1, 2  # the rows of a node
NEEDS, BARS, NEEDED_BY = 0, 1, 2  # the rows of a rule


class Terms(NamedTuple):
    first: Ints  # term t owns the columns from first[t] to first[t + 1]
    owner: Ints  # the term of each column
    narrowest: Ints  # the terms by width, then by position
    rule_of: Ints  # an index into `rules`, or -1 for an unconstrained term
    rules: Ints  # (rules, 3, words), closed under implication


@lru_cache(8)
def single_terms(count: int, words: int) -> Terms:
    """The layout of terms that are one column each, with no rules. Kernels only read it."""
    each, no_rules = np.arange(count), np.zeros((0, 3, words), np.int64)
    return Terms(np.arange(count + 1), each, each, np.full(count, -1), no_rules)


@kernel
def width(terms: Terms, term: int) -> int:
    return int(terms.first[term + 1] - terms.first[term])


@kernel
def take(terms: Terms, node: Ints, term: int) -> None:
    """Move a free term in, with the terms it needs, and rule out the terms it bars."""
    bits.insert(node[TAKEN], term)
    bits.discard(node[FREE], term)
    rule = terms.rule_of[term]
    if rule >= 0:
        for word in range(node.shape[1]):
            needs = terms.rules[rule, NEEDS, word]
            node[TAKEN, word] |= needs
            node[FREE, word] &= ~(needs | terms.rules[rule, BARS, word])


@kernel
def skip(terms: Terms, node: Ints, term: int) -> None:
    """Rule out a free term, and the terms that need it."""
    bits.discard(node[FREE], term)
    rule = terms.rule_of[term]
    if rule >= 0:
        for word in range(node.shape[1]):
            node[FREE, word] &= ~terms.rules[rule, NEEDED_BY, word]


@kernel
def copy_node(node: Ints, source: Ints) -> None:
    for row in range(len(node)):
        bits.assign(node[row], source[row])


@kernel
def split(terms: Terms, nodes: Ints, top: int, term: int) -> None:
    """Make nodes[top] its child without `term`, and nodes[top + 1] its child with it."""
    taking = nodes[top + 1]
    copy_node(taking, nodes[top])
    take(terms, taking, term)
    skip(terms, nodes[top], term)
    if bits.last_shared(taking[ONE_OF], taking[TAKEN]) >= 0:
        bits.clear(taking[ONE_OF])


@kernel
def due_term(node: Ints) -> int:
    """A free term in ONE_OF, or -1."""
    return bits.last_shared(node[ONE_OF], node[FREE])


@kernel
def is_exhausted(node: Ints) -> bool:
    return bits.count(node[ONE_OF]) > 0 and due_term(node) < 0


@kernel
def obeys_rule(terms: Terms, mask: Ints, term: int) -> bool:
    """Whether `mask` has all that `term` needs, and nothing that it bars."""
    rule, broken = terms.rule_of[term], 0
    for word in range(len(mask) if rule >= 0 else 0):
        broken |= terms.rules[rule, NEEDS, word] & ~mask[word]
        broken |= terms.rules[rule, BARS, word] & mask[word]
    return broken == 0


@kernel
def most_linked(terms: Terms, free: Ints) -> int:
    """The free term whose rules touch most other free terms; -1 if all are free of each other."""
    best, most = -1, 0
    term = bits.next_member(free, -1) if len(terms.rules) else -1
    while term >= 0:
        rule = terms.rule_of[term]
        if rule >= 0:
            links = 0
            for word in range(len(free)):
                related = terms.rules[rule, BARS, word] | terms.rules[rule, NEEDED_BY, word]
                links += bit_count(related & free[word])
            if links > most:
                best, most = term, links
        term = bits.next_member(free, term)
    return best
