"""Public searches from a factor, on the same walker as `fastsel.best_subsets`."""

# numba has no _replace, and cannot unpack into a tuple display.
# ruff: noqa: RUF005
# mypy: disable-error-code="arg-type"

import math
import operator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints, kernel, public
from fastsel.kernels.leaderboard import CLOSED, close, new_board
from fastsel.kernels.loss import ADDED_TO_LOG, Objective
from fastsel.kernels.primitives import standardise
from fastsel.kernels.qr import Columns, append
from fastsel.kernels.ranking import CONTEST, SSE
from fastsel.kernels.search import Goal, Search, new_search
from fastsel.kernels.tree import single_terms
from fastsel.kernels.vector import vector_zeros
from fastsel.kernels.walker import walk_afresh

_MOST_STORED = 34  # columns: 137 GB
_RANK, _SST, _OUT = (Search._fields.index(name) for name in ("rank", "sst", "out"))
_AFTER_RANK, _AFTER_SST, _AFTER_OUT = _RANK + 1, _SST + 1, _OUT + 1


class Workspace(NamedTuple):
    search: Search
    limit: Floats
    root: Ints
    stack: Ints


def workspace(k: int) -> Workspace:
    """The memory for searches of k columns. Make it in Python, one for each thread."""
    if (k := operator.index(k)) < 1:
        raise ValueError("a workspace needs at least one column")
    words = bits.words_for(k)
    terms, no_cliques = single_terms(k, words), np.zeros(0, np.int64)
    columns = Columns(vector_zeros(k + 1, k + 2), np.ones(k + 1))
    goal = Goal(columns, terms, k, True, 1.0, np.zeros(1, np.int64), no_cliques)
    objective = Objective(ADDED_TO_LOG, np.zeros(k + 1), 1000.0, np.zeros(1))
    board = new_board(objective, np.zeros((k + 1, 1)), k + 1, 1, words)
    root, stack = bits.pack((0, (1 << k) - 1, 0), words), np.zeros((k + 3, 3, words), np.int64)
    return Workspace(new_search(goal, board), np.zeros((k + 1, 1)), root, stack)


@kernel
def _load(work: Workspace, R: Floats) -> tuple[int, float]:
    """Return the rank and the SST."""
    search = work.search
    columns, k = search.columns, len(work.limit) - 1
    if R.shape != (k + 1, k + 1):
        raise ValueError("R must be square, with one more column than the workspace has")
    search.qr.column[0], rank, norm = -1, 0, 0.0
    for j in range(k + 1):
        for i in range(k + 1):
            columns.values[j, i] = R[i, j]
        norm = standardise(columns, j, k + 1, False)
        if not math.isfinite(norm):
            raise ValueError("R must be finite, and its squares must fit in a float64")
        if j < k:
            rank += append(columns, search.qr, rank, j)
    for size in range(k + 1):
        work.limit[size, 0] = math.inf if size <= rank else CLOSED
    return rank, norm * norm


@public
def all_sse(work: Workspace, R: Floats) -> Floats:
    """The SSE of all 2^k subsets; bit j of the index is column j. A dependent subset has NaN."""
    if len(work.limit) - 1 > _MOST_STORED:
        raise ValueError("all_sse cannot store the subsets of more than 34 columns")
    out = np.full(1 << (len(work.limit) - 1), np.nan)
    search, (rank, sst) = work.search, _load(work, R)
    fields = search[:_RANK] + (rank, False, sst) + search[_AFTER_SST:_OUT] + (out,)
    walk_afresh(Search(*(fields + search[_AFTER_OUT:])), work.limit, work.root, work.stack)
    return out


@public
def best_subsets(work: Workspace, R: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """The least SSE of each size from 0 to k, and sizes × columns flags for those subsets.

    Sizes past the rank have NaN. It cannot be interrupted, so keep to sizes that finish.
    """
    search, (rank, sst) = work.search, _load(work, R)
    fields = search[:_RANK] + (rank,) + search[_AFTER_RANK:]
    walk_afresh(Search(*fields), work.limit, work.root, work.stack)
    board, k = search.board, len(work.limit) - 1
    sse, support = np.full(k + 1, np.nan), np.zeros((k + 1, k), np.bool_)
    for entry in range(close(board)):
        size = int(board.entries.rows[entry, CONTEST])
        sse[size] = board.entries.rows[entry, SSE] * sst
        for column in range(k):
            support[size, column] = bits.contains(board.entries.masks[entry], column)
    return sse, support
