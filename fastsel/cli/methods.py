"""The methods that the command offers. A new one needs only an entry in `METHODS`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from fastsel.cli.lasso import lasso
from fastsel.cli.options import (
    AVERAGING,
    COMPETITIVE,
    CONSTRAINTS,
    CRITERION,
    DATA,
    GRID,
    LONG_RUNNING,
    MOVES,
    NBEST,
    ONE_MODEL,
    RUNNING,
    SEARCH,
    SHRINKING,
    SLENTRY,
    SLSTAY,
    SOLVER,
    STEPS,
    SUMMING,
    TOP,
    Options,
)
from fastsel.methods.averaging import model_average
from fastsel.methods.lasso import lars
from fastsel.methods.shapley import shapley_r2
from fastsel.methods.stepwise import backward, forward, maxr, minr, stepwise
from fastsel.methods.subsets import best_models, best_subsets
from fastsel.results.average import Average
from fastsel.results.collection import Collection
from fastsel.results.shapley import Shapley


class Method(NamedTuple):
    function: Callable[..., Any]
    summary: str
    sections: dict[str, Options]  # its options beyond the data's, under their headings in --help
    result: type[Collection | Average | Shapley] = Collection

    @property
    def predicts(self) -> bool:
        """Whether it can be cross-validated."""
        return self.result is not Shapley

    @property
    def keywords(self) -> list[str]:
        return [keyword for options in (DATA, *self.sections.values()) for keyword in options]


def _subset_search(how_many: Options) -> dict[str, Options]:
    return {
        "search": how_many | CRITERION | SEARCH,
        "constraints": CONSTRAINTS,
        "running": LONG_RUNNING,
    }


def _stepping(rules: Options) -> dict[str, Options]:
    return {"steps": rules | STEPS, "constraints": CONSTRAINTS, "running": RUNNING}


def _shrinking(path: Options) -> dict[str, Options]:
    return {"path": path | CRITERION, "penalty": SHRINKING, "running": RUNNING}


METHODS = {
    "best": Method(best_subsets, "the best models of each size", _subset_search(NBEST)),
    "top": Method(best_models, "the best models of any size, best first", _subset_search(TOP)),
    "forward": Method(forward, "a model by adding terms", _stepping(SLENTRY | MOVES)),
    "backward": Method(backward, "a model by removing terms", _stepping(SLSTAY | MOVES)),
    "stepwise": Method(
        stepwise,
        "a model by adding and removing terms",
        _stepping(SLENTRY | SLSTAY | MOVES | COMPETITIVE),
    ),
    "maxr": Method(maxr, "models by the swaps that raise R2 most", _stepping(CRITERION)),
    "minr": Method(minr, "models by the swaps that raise R2 least", _stepping(CRITERION)),
    "lars": Method(lars, "the path of least angle regression", _shrinking({})),
    "lasso": Method(
        lasso, "the lasso path, or one model on it", _shrinking(ONE_MODEL | GRID | SOLVER)
    ),
    "average": Method(
        model_average,
        "the Bayesian average of all the models",
        {"weights of the models": AVERAGING, "constraints": CONSTRAINTS, "running": SUMMING},
        Average,
    ),
    "shapley": Method(
        shapley_r2,
        "each term's Shapley share of R2",
        {
            "constraints": {name: CONSTRAINTS[name] for name in ("include", "exclude")},
            "running": SUMMING,
        },
        Shapley,
    ),
}
