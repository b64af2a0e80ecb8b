"""The tree walker: depth first, taking a term before skipping it, and resumable.

Its whole state is a stack of nodes, each just a few masks. So it can stop after any amount of work,
and what is left can go to any worker.
"""

from fastsel.kernels import bits
from fastsel.kernels.bounds import narrow
from fastsel.kernels.children import sweep_children
from fastsel.kernels.jit import Floats, Ints, entry_point, kernel
from fastsel.kernels.leaderboard import reopen
from fastsel.kernels.orthogonal_step import orthogonal_step
from fastsel.kernels.search import DONE, NODES, WORK, Search, open_room
from fastsel.kernels.sweep_step import sweep_step
from fastsel.kernels.sweeps import ABSENT, INVERTED, LARGEST, STATE
from fastsel.kernels.tree import FREE, TAKEN, copy_node, is_exhausted, split

UNLIMITED = 1 << 60


@entry_point
def walk(search: Search, nodes: Ints, count: int, effort: int, visits: int, largest: int) -> int:
    """Work on the first `count` nodes, and return how many are left.

    Stops after about `effort` nanoseconds, or so many `visits` to nodes. Looks only at models of
    at most `largest` terms. `nodes` is overwritten, and needs a spare place for each size allowed,
    and one more.
    """
    return walk_nodes(search, nodes, count, effort, visits, largest)


@kernel
def walk_nodes(
    search: Search, nodes: Ints, count: int, effort: int, visits: int, largest: int
) -> int:
    """Apart from the entry point, which would copy `search` for each kernel that it calls."""
    levels, spent = search.sweeps.levels, search.spent
    spent[WORK] = spent[NODES] = 0
    top = count - 1
    base = count  # nodes[base + level] goes with that level of the sweeps
    while top >= 0 and spent[WORK] < effort and spent[NODES] < visits and not search.halt[0]:
        node = nodes[top]
        size, free = bits.count(node[TAKEN]), bits.count(node[FREE])
        if not base <= top < base + len(levels) - 1:
            base = top
            levels[0, STATE], levels[0, LARGEST] = ABSENT, largest
        level = top - base
        spent[WORK] += 20
        spent[NODES] += 1

        room = open_room(search.board, search.terms, node, search.masks[1])
        room = -1 if is_exhausted(node) else min(room, levels[level, LARGEST] - size)
        term = DONE
        if room >= 0 and levels[level, STATE] == ABSENT:
            term = orthogonal_step(search, node, level, room)
        if levels[level, STATE] == INVERTED:
            room = narrow(search, node, level, room, free)
            levels[level, LARGEST] = size + room
            term = DONE
        if room > 0 and levels[level, STATE] != ABSENT:
            term = sweep_step(search, node, level, room, free)

        if term == DONE:
            top -= 1
        elif term >= 0:
            split(search.terms, nodes, top, term)
            levels[level + 1, STATE], levels[level + 1, LARGEST] = ABSENT, levels[level, LARGEST]
            absent = levels[level, STATE] == ABSENT
            top += absent or sweep_children(search, node, nodes[top + 1], level, room)
    return top + 1


@kernel
def walk_afresh(search: Search, limit: Floats, root: Ints, stack: Ints) -> bool:
    """A whole search with a used workspace, whose columns may have changed. False if halted."""
    search.qr.column[0] = -1
    reopen(search.board, limit)
    copy_node(stack[0], root)
    return walk_nodes(search, stack, 1, UNLIMITED, UNLIMITED, UNLIMITED) == 0
