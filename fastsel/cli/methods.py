"""The methods that the command offers. A new one needs only an entry in `METHODS`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from fastsel.cli.options import CONSTRAINTS, CRITERION, DATA, NBEST, RUNNING, SEARCH, TOP, Options
from fastsel.methods.subsets import best_models, best_subsets


class Method(NamedTuple):
    function: Callable[..., Any]
    summary: str
    sections: dict[str, Options]  # its options beyond the data's, under their headings in --help

    @property
    def keywords(self) -> list[str]:
        return [keyword for options in (DATA, *self.sections.values()) for keyword in options]


def _subset_search(how_many: Options) -> dict[str, Options]:
    return {"search": how_many | CRITERION | SEARCH, "constraints": CONSTRAINTS, "running": RUNNING}


METHODS = {
    "best": Method(best_subsets, "the best models of each size", _subset_search(NBEST)),
    "top": Method(best_models, "the best models of any size, best first", _subset_search(TOP)),
}
