"""The tree walker: depth first, taking a term before skipping it, and resumable.

Its whole state is a stack of nodes, each just two masks. So it can stop after any amount of work,
and what is left can go to any worker.
"""

from fastsel.kernels.jit import Ints, entry_point
from fastsel.kernels.orthogonal_step import orthogonal_step
from fastsel.kernels.search import DONE, Search, open_room
from fastsel.kernels.sweep_step import sweep_children, sweep_step
from fastsel.kernels.sweeps import ABSENT, STATE
from fastsel.kernels.tree import split


@entry_point
def walk(search: Search, nodes: Ints, count: int, effort: int) -> int:
    """Work on the first `count` nodes for about `effort` nanoseconds; return how many are left.

    `nodes` is overwritten, and needs a spare place for each size allowed, and one more.
    """
    state = search.sweeps.levels[:, STATE]
    search.spent[0] = 0
    top = count - 1
    base = count  # nodes[base + level] goes with that level of the sweeps
    while top >= 0 and search.spent[0] < effort:
        if not base <= top < base + len(state) - 1:
            base = top
            state[0] = ABSENT
        node, level = nodes[top], top - base
        room = open_room(search.board, search.terms, node, search.masks[1])
        search.spent[0] += 20
        term = DONE
        if room >= 0 and state[level] == ABSENT:
            term = orthogonal_step(search, node, level, room)
        if room > 0 and state[level] != ABSENT:
            term = sweep_step(search, node, level, room)
        if term == DONE:
            top -= 1
        elif term >= 0:
            split(search.terms, nodes, top, term)
            if state[level] == ABSENT:
                state[level + 1] = ABSENT
            else:
                sweep_children(search, node, nodes[top + 1], level, room)
            top += 1
    return top + 1
