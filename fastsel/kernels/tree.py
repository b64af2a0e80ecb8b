"""The tree of subsets. A node is the terms `taken` and the terms still `free`, as two masks.

Branching keeps every node consistent with the constraints, so no forbidden subset is ever visited.
"""

from typing import NamedTuple

from fastsel.kernels import bits
from fastsel.kernels.jit import Ints, kernel
from fastsel.kernels.vector import bit_count

TAKEN, FREE = 0, 1  # the rows of a node
NEEDS, BARS, NEEDED_BY = 0, 1, 2  # the rows of a rule


class Terms(NamedTuple):
    first: Ints  # term t owns the columns from first[t] to first[t + 1]
    owner: Ints  # the term of each column
    narrowest: Ints  # the terms by width, then by position
    rule_of: Ints  # an index into `rules`, or -1 for an unconstrained term
    rules: Ints  # (rules, 3, words), closed under implication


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
    for word in range(node.shape[1]):
        node[TAKEN, word], node[FREE, word] = source[TAKEN, word], source[FREE, word]


@kernel
def split(terms: Terms, nodes: Ints, top: int, term: int) -> None:
    """Make nodes[top] its child without `term`, and nodes[top + 1] its child with it."""
    copy_node(nodes[top + 1], nodes[top])
    take(terms, nodes[top + 1], term)
    skip(terms, nodes[top], term)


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
