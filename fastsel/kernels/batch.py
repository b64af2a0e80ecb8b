"""One search for each of many responses, without a return to Python between them."""

from typing import NamedTuple

from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints, entry_point, kernel
from fastsel.kernels.leaderboard import close
from fastsel.kernels.qr import Columns
from fastsel.kernels.ranking import FIELDS
from fastsel.kernels.search import WORK, Search
from fastsel.kernels.walker import walk_afresh


class Batch(NamedTuple):
    responses: Columns  # in the same rows as the search's columns
    variances: Floats  # each one's s²/SST
    limit: Floats  # at the start of each search
    root: Ints
    # The results.
    rows: Floats  # (responses, most models, FIELDS)
    masks: Ints
    counts: Ints


@entry_point
def search_each(
    search: Search, batch: Batch, stack: Ints, first: int, stop: int, effort: int
) -> int:
    """Search for these responses in turn, for about `effort`; return the first that is not done."""
    return _search_each(search, batch, stack, first, stop, effort)


@kernel
def _search_each(
    search: Search, batch: Batch, stack: Ints, first: int, stop: int, effort: int
) -> int:
    columns, board = search.columns, search.board
    while first < stop and effort > 0:
        for row in range(columns.values.shape[1]):
            columns.values[-1, row] = batch.responses.values[first, row]
        columns.magnitude[-1] = batch.responses.magnitude[first]
        board.objective.variance[0] = batch.variances[first]
        if not walk_afresh(search, batch.limit, batch.root, stack):
            break
        batch.counts[first] = close(board)
        for entry in range(batch.counts[first]):
            bits.assign(batch.masks[first, entry], board.entries.masks[entry])
            for field in range(FIELDS):
                batch.rows[first, entry, field] = board.entries.rows[entry, field]
        first, effort = first + 1, effort - search.spent[WORK]
    return first
