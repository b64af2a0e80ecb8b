"""One worker's state in a search, and what it does with a model that might matter.

Fast arithmetic only ever nominates a model. The SSE that ranks it, and the decision that it is a
model at all, come from a QR of its own columns, so they do not depend on the route to it.
"""

from typing import NamedTuple

import numpy as np

from fastsel.kernels import bits
from fastsel.kernels.inverses import Inverses, new_inverses
from fastsel.kernels.jit import Floats, Ints, kernel
from fastsel.kernels.leaderboard import (
    CLOSED,
    Board,
    enter,
    is_crowded,
    limit_at,
    loses_tie,
)
from fastsel.kernels.leaf import Leaf, new_leaf
from fastsel.kernels.loss import SAWA, least_loss, loss_of
from fastsel.kernels.qr import QR, Columns, append, new_qr, passes_in_any_order, response_sse
from fastsel.kernels.sweeps import Sweeps, new_sweeps
from fastsel.kernels.tree import FREE, TAKEN, Terms, width
from fastsel.kernels.vector import vector_zeros

DONE = -1  # in place of a term to branch on: the node is settled
AGAIN = -2  # the node has changed, and needs another look


WORK, NODES = range(2)  # items of Search.spent: in rough nanoseconds, and in visits


class Goal(NamedTuple):
    """What all the workers on one search share."""

    columns: Columns
    terms: Terms
    rank: int  # of all the columns
    prune: bool
    sst: float
    halt: Ints  # any thread may set [0], to end every call soon; no node is lost
    clique: Ints  # if not empty, a term for each term; no model has two with the same one


class Search(NamedTuple):
    columns: Columns
    terms: Terms
    rank: int
    prune: bool
    sst: float
    halt: Ints
    clique: Ints
    headroom: float  # see inverses.invert
    board: Board
    out: Floats  # if not empty, every SSE is stored here, at its mask's low bits
    qr: QR
    residuals: Floats  # (columns, rows): a node's free columns and y, given its taken
    sweeps: Sweeps
    inverses: Inverses
    leaf: Leaf
    lowest: Floats  # by size, a bound on the SSEs of the last node that was bounded
    spent: Ints  # in this call
    # Scratch space.
    work: Floats
    positions: Ints
    masks: Ints
    trial: Ints  # a node


def new_search(goal: Goal, board: Board) -> Search:
    count, max_size = len(goal.columns.values) - 1, len(board.limit) - 1
    sweeps = new_sweeps(count, max_size)
    masks = np.zeros((5, board.entries.masks.shape[1]), np.int64)
    return Search(
        *goal,
        _headroom(board),
        board,
        np.zeros(0),
        new_qr(goal.columns, count),
        vector_zeros(*goal.columns.values.shape),
        sweeps,
        new_inverses(len(sweeps.levels), min(goal.rank, sweeps.gram.shape[1])),
        new_leaf(len(goal.terms.narrowest), count),
        np.zeros(max_size + 1),
        np.zeros(2, np.int64),
        vector_zeros(5, max(count, len(goal.terms.rule_of))),
        np.zeros(count + 1, np.int64),
        masks[:2],
        masks[2:],
    )


def renew_search(used: Search, goal: Goal, board: Board) -> Search:
    """The same without the cost of allocating, from a search of the same terms on like rows."""
    used.qr.column[0] = -1
    shared = *goal, _headroom(board), board
    return Search._make(shared + used[len(shared) :])


def _headroom(board: Board) -> float:
    """Rivals differ by about 1/n of the SSE, so tall data needs tighter bounds to part them."""
    return min(max(10.0 * board.objective.n, 1e3), 1e7)


@kernel
def factorise(search: Search, mask: Ints, spanning: bool) -> int:
    """Factorise these terms' columns, and return their rank.

    If they are dependent, that is -1, unless only their span is wanted.
    """
    rank, first = 0, search.terms.first
    term = bits.next_member(mask, -1)
    while term >= 0:
        for column in range(first[term], first[term + 1]):
            if append(search.columns, search.qr, rank, column):
                rank += 1
            elif not spanning:
                return -1
        term = bits.next_member(mask, term)
    return rank if spanning or passes_in_any_order(search.columns, search.qr, rank) else -1


@kernel
def offer(search: Search, mask: Ints, slopes: int, low: float, high: float) -> bool:
    """Enter a model whose SSE is from `low` to `high`, if it earns a place; say if it did."""
    board = search.board
    size = bits.count(mask)
    search.spent[WORK] += 20
    if size >= len(board.limit) or slopes - size >= board.limit.shape[1]:
        return False
    limit = board.limit[size, slopes - size]
    if loses_tie(board, mask, size, slopes):
        limit = min(limit, board.strict_limit[size, slopes - size])
    low = max(low, 0.0)
    if low > limit:
        return False
    if board.objective.shape == SAWA and limit < 1.0:  # a smaller SSE is not always better
        needed = loss_of(board.objective, slopes, limit) + 1e-12
        if least_loss(board.objective, slopes, low, high) > needed:
            return False
    search.spent[WORK] += (slopes + 2) ** 2 * (4 + search.residuals.shape[1] // 16)
    if factorise(search, mask, False) < 0:
        return False
    sse = response_sse(search.columns, search.qr, slopes)
    if sse > limit:
        return False
    if len(search.out):
        search.out[mask[0] & (len(search.out) - 1)] = sse * search.sst
    else:
        enter(board, mask, size, slopes, sse)
    return True


@kernel
def open_room(board: Board, terms: Terms, node: Ints, first: Ints) -> int:
    """How many more terms a model of interest in this node can have; -1 if there is none.

    Makes this the node in hand for `limit_at`. `first` is a scratch mask.
    """
    size = bits.count(node[TAKEN])
    largest = min(size + bits.count(node[FREE]), len(board.limit) - 1)
    if is_crowded(board) and size <= largest:
        _mark_lost_ties(board, terms, node, first, size, largest)
    while largest >= size and limit_at(board, largest, 0) == CLOSED:
        largest -= 1
    return max(largest - size, -1)


@kernel
def _mark_lost_ties(
    board: Board, terms: Terms, node: Ints, first: Ints, size: int, largest: int
) -> None:
    """A node loses every tie of a size if the first of its models in tie order does."""
    bits.assign(first, node[TAKEN])
    slopes = 0
    term = bits.next_member(first, -1)
    while term >= 0:
        slopes += width(terms, term)
        term = bits.next_member(first, term)
    board.loses_ties[size] = loses_tie(board, first, size, slopes)
    for term in terms.narrowest:
        if size == largest:
            break
        if bits.contains(node[FREE], term):
            bits.insert(first, term)
            size += 1
            slopes += width(terms, term)
            board.loses_ties[size] = loses_tie(board, first, size, slopes)
