"""A selector's calls in a cross-validation: on all the rows, and then on each fold's."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastsel.data.design import Design
from fastsel.data.folds import Fold, Round
from fastsel.data.unseen import Unseen
from fastsel.errors import InputError
from fastsel.kernels.jit import Floats, Ints
from fastsel.memory import how_many_fit
from fastsel.methods.fit import fit
from fastsel.methods.subsets import repeatable
from fastsel.problem import Problem
from fastsel.results.average import Average
from fastsel.results.ladder import ladder_of
from fastsel.results.subsets import Subsets
from fastsel.runtime import Job, Runner

_FORCING = ("include", "start", "terms")
# In seconds a selection. A shorter one is mostly Python, which threads only slow down. A longer one
# costs nothing to watch, and if it is a search, it keeps all the threads busy by itself.
_SHORT, _LONG = 0.0006, 0.05
_COPIES = 12  # of a design's matrix, in a fold that is being fitted

# What is kept of a fold, given the coefficients that its training rows give at each rung.
Score = Callable[[Fold, Floats], Any]


class Run:
    """Makes the first of `planned` calls. `cut_short` says of each whether a limit ended it."""

    def __init__(
        self, selector: Callable[..., Any], design: Design, options: dict[str, Any], planned: int
    ) -> None:
        self.selector, self.design, self.options = selector, design, options
        self.planned, self._unseen = planned, Unseen(design)
        self.cut_short: list[bool] = []
        began = time.perf_counter()
        self.ladder = ladder_of(self._call(selector, design, options | self._progress()))
        self._seconds = time.perf_counter() - began
        self._again, self._for_folds = repeatable(selector), self.ladder.options_for_folds(options)

    def scores(self, rounds: list[Round], score: Score) -> list[Any]:
        """The score of each fold. They go to threads where that pays."""
        folds = [(one, fold) for one in rounds for fold in one.folds]

        def scored(number: int, running: dict[str, Any]) -> Any:
            one, fold = folds[number]
            return score(
                fold, self._fitted(self.design.on_rows(*one.training(fold)), number, running)
            )

        if (threads := min(self._threads(), len(folds))) < 2:
            return [scored(number, self._progress()) for number in range(len(folds))]
        job = _FoldJob(scored, len(folds), self._seconds > _LONG)
        progress = (self.options | self._progress(len(folds))).get("progress")
        with Runner({"threads": threads, "progress": progress}) as runner:
            runner.run(job, np.arange(len(folds))[:, None])
        return job.scores

    def _threads(self) -> int:
        """One for the caller's own function, which may not be safe on threads."""
        is_ours = getattr(self.selector, "__module__", "").startswith("fastsel.")
        if not is_ours or self.selector is fit or self._seconds < _SHORT:
            return 1
        spreads = self._seconds > _LONG and isinstance(self.ladder.result, Subsets | Average)
        if spreads or self.options.get("executor") is not None:
            return 1
        threads = Runner({"threads": self.options.get("threads")}).threads
        return how_many_fit(_COPIES * self.design.reduced.columns.values.nbytes, threads)

    def _progress(self, calls: int = 1) -> dict[str, Any]:
        """The option for the next calls, so that there is one rise from 0 to 1 over them all."""
        report, done = self.options.get("progress"), len(self.cut_short)
        if not callable(report):
            return {}
        return {"progress": lambda share: report((done + calls * share) / self.planned)}

    def _fitted(self, training: Design, number: int, running: dict[str, Any]) -> Floats:
        options, short = _without_absent_terms(training, self._for_folds | running)
        try:
            fitted = self.ladder.fitted(self._call(self._again, training, options), short)
        except InputError as error:
            raise InputError(f"on the training rows of fold {number + 1}: {error}") from error
        return self._unseen.settle(training, fitted)

    def _call(self, select: Callable[..., Any], design: Design, options: dict[str, Any]) -> Any:
        result = select(design, **options)
        is_whole = getattr(result, "proved", True) and getattr(result, "finished", True)
        self.cut_short.append(not is_whole)
        return result


class _FoldJob(Job):
    """Each task is a fold's number. Its selection has one thread."""

    is_brief = False

    def __init__(
        self, score: Callable[[int, dict[str, Any]], Any], count: int, is_long: bool
    ) -> None:
        self._score, self._is_long, self._shares = score, is_long, [0.0] * count
        self.scores: list[Any] = [None] * count

    def advance(self, tasks: Ints, seconds: float) -> Ints:
        if len(tasks):
            number = int(tasks[0, 0])
            running = {"threads": 1, "progress": self._is_long and partial(self._note, number)}
            self.scores[number], self._shares[number] = self._score(number, running), 1.0
        return tasks[1:]

    def _note(self, number: int, share: float) -> None:
        self._shares[number] = share
        if self.is_halted:  # by Ctrl-C, or by an error in another fold
            raise InterruptedError

    def share_done(self, left: Ints) -> float:
        return sum(self._shares) / len(self._shares)


def _without_absent_terms(training: Design, options: dict[str, Any]) -> tuple[dict[str, Any], int]:
    """A term with no df in the training rows cannot be forced. Also how many fewer are."""
    given = {
        name: options[name] for name in (*_FORCING, "min_size") if options.get(name) is not None
    }
    if not given or training.reduced.most_t < np.inf:
        return options, 0
    names, bases = training.term_names, Problem(training, {}, None, cap_at_rank=False).bases
    short, options = 0, dict(options)
    for option in given.keys() & _FORCING:
        terms = names.find_all(option, given[option])
        options[option] = [names.names[term] for term in terms if bases[term]]
        short += (len(terms) - len(options[option])) * (option == "include")
    if "min_size" in given:
        excluded = names.find_all("exclude", options.get("exclude"))
        usable = sum(bool(basis) for term, basis in enumerate(bases) if term not in excluded)
        options["min_size"] = min(max(given["min_size"] - short, 0), usable)
    if options.get("max_size") is not None:
        options["max_size"] = max(options["max_size"] - short, 0)
    return options, short
