"""Cross-validation of any selector, with the selection redone in every fold."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from fastsel.data.design import Design, as_design
from fastsel.data.factors import require_numbers
from fastsel.data.folds import Fold, Round, make_rounds
from fastsel.data.partitions import is_partitioned
from fastsel.data.prediction import combine, read_response
from fastsel.data.rows import Rows
from fastsel.data.sample import DataOptions, select_sample
from fastsel.data.splits import find_splits, held_out
from fastsel.data.table import Table, is_table
from fastsel.data.unseen import settle_unseen
from fastsel.errors import InputError
from fastsel.kernels.jit import Floats
from fastsel.problem import Problem
from fastsel.results.ladder import Ladder, ladder_of
from fastsel.results.validation import CrossValidation, Scores

_FOLDS = 10
_FORCING = ("include", "start", "terms")

# Some held-out rows: their squared errors as rows × models, their weights and their counts.
Squares = tuple[Floats, Floats, Floats]


def cross_validate(
    selector: Callable[..., Any],
    data: Any,
    y: Any = None,
    *,
    folds: Any = _FOLDS,
    seed: int | np.random.Generator | None = 0,
    validation: Any = None,
    **options: Any,
) -> CrossValidation:
    """The error on held-out rows of a function such as `forward`, by size, step or alpha.

    The selection is redone on each fold's training rows. `best` and `one_se` are then the models
    at the chosen places in the selection on all rows. The data and any other options are the
    selector's.

    Options:
        folds: how many, dealt at random; a label for each row, or the name of a column of labels;
            a scikit-learn splitter; or (train, test) pairs of row positions.
        seed: for the random choices.
        validation: one set in place of folds. A share of the rows, a flag for each row, or row
            positions; or separate rows, as `(X, y)` or a table.
    """
    if not callable(selector):
        raise InputError("the first argument must be a selector, such as fastsel.forward")
    if validation is not None and not (isinstance(folds, int) and folds == _FOLDS):
        raise InputError("validation is one set in place of folds; give only one of them")
    if options.get("checkpoint") is not None:
        raise InputError("checkpoint is for one search, and cross-validation runs many")
    own = {key: value for key, value in options.items() if key not in DataOptions.__annotations__}
    name = getattr(getattr(selector, "func", selector), "__name__", "the selector")
    if isinstance(validation, tuple) or is_table(validation):
        run = _Run(selector, as_design(data, y, options), own, 1)
        scores = _one_set(_on_new_rows(run.design, run.ladder, validation, options))
        return run.finish(scores, f"Validation of {name} on separate rows")

    design, rounds = _divide(data, y, options, folds, validation, seed)
    count = sum(len(one.folds) for one in rounds)
    run = _Run(selector, design, own, count + 1)
    if count == 1:
        fold, fitted = next(run.folds(rounds))
        title = f"Validation of {name} on {len(fold.split.test):,} held-out rows"
        return run.finish(_one_set(fold.squares(fitted)), title)
    sums, weights = np.empty((count, len(run.ladder.sizes))), np.empty(count)
    for number, (fold, fitted) in enumerate(run.folds(rounds)):
        sums[number], weights[number] = fold.sse(fitted), fold.weight
    return run.finish(_pooled(sums, weights), f"{count:,}-fold cross-validation of {name}")


def _divide(
    data: Any, y: Any, options: Any, folds: Any, validation: Any, seed: Any
) -> tuple[Design, list[Round]]:
    """The design of all the rows, and the folds."""

    def divided(rows: Rows, intercept: bool, means: Floats | None) -> list[Round]:
        if validation is None:
            return make_rounds(rows, intercept, means, find_splits(rows, folds, seed))
        return make_rounds(rows, intercept, means, [held_out(rows, validation, seed)])

    column = folds if isinstance(folds, str) else None
    if isinstance(data, Design) or is_partitioned(data, y):
        design = as_design(data, y, options)
        rows = design.checked_rows("cross-validation")
        if column is not None:
            raise InputError("folds can name a column of a table, but not of a Design")
        return design, divided(rows, design.intercept, design.reduced.means)
    sample = select_sample(data, y, options, column)
    if column is not None:
        folds = Table(y if isinstance(data, str) else data).vector("folds", column)[2]
    rounds = divided(sample.rows, sample.encoding.intercept, sample.means)
    # Many rows are read only once: their design is merged from the folds too.
    return Design.of_sample(sample, None if sample.rows.is_small else rounds[0].merged()), rounds


class _Run:
    """The selector's calls, and what the user should know of them."""

    def __init__(
        self, selector: Callable[..., Any], design: Design, options: dict[str, Any], planned: int
    ) -> None:
        self.selector, self.design, self.options = selector, design, options
        self.calls, self.planned, self.cut_short = 0, planned, 0
        self.ladder = ladder_of(self._call(design, options))

    def _call(self, design: Design, options: dict[str, Any]) -> Any:
        if callable(report := options.get("progress")):  # one rise from 0 to 1 over all the calls
            options = options | {"progress": lambda s: report((self.calls + s) / self.planned)}
        result = self.selector(design, **options)
        self.calls += 1
        self.cut_short += not (
            getattr(result, "proved", True) and getattr(result, "finished", True)
        )
        return result

    def folds(self, rounds: list[Round]) -> Iterator[tuple[Fold, Floats]]:
        """Each fold, with the coefficients that its training rows give at each rung."""
        options = self.ladder.options_for_folds(self.options)
        for number, (fold, rows, reduced) in enumerate(chain(*rounds), 1):
            training = self.design.on_rows(rows, reduced)
            own, short = _without_absent_terms(training, options)
            try:
                fitted = self.ladder.fitted(self._call(training, own), short)
            except InputError as error:
                raise InputError(f"on the training rows of fold {number}: {error}") from error
            yield fold, settle_unseen(self.design, training, fitted)

    def finish(self, scores: Scores, title: str) -> CrossValidation:
        notes = list(getattr(self.ladder.result, "notes", ()))
        if self.cut_short:
            notes.append(f"A limit CUT SHORT {self.cut_short} of the {self.calls} selections.")
        return CrossValidation(self.design, self.ladder, scores, title, notes)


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


def _pooled(sums: Floats, weights: Floats) -> Scores:
    """Folds count by their weight, as in glmnet, so that every row counts the same."""
    shares, by_fold = weights / weights.sum(), sums / weights[:, None]
    errors = shares @ by_fold
    deviations = np.sqrt(shares / (len(sums) - 1))[:, None] * (by_fold - errors)
    return Scores(errors, np.hypot.reduce(deviations), by_fold)


def _one_set(blocks: Iterator[Squares]) -> Scores:
    """The weighted mean of the squares, and its standard error from their spread."""
    count = weight = unit = heaviest = 0.0
    sums: Any = 0.0
    moments: Any = 0.0  # Σ w²·squareᵖ for p = 0, 1, 2, over single observations
    for squares, weights, counts in blocks:
        # In units of the first block, so that fourth powers stay within a float64.
        unit, heaviest = unit or squares.max(), heaviest or weights.max()
        squares, weights = squares / (unit or 1.0), weights / heaviest
        count, weight, sums = count + counts.sum(), weight + weights.sum(), sums + weights @ squares
        moments = moments + np.array([weights**2 / counts @ squares**power for power in range(3)])
    errors = sums / weight
    spread = np.maximum(moments[2] - 2 * errors * moments[1] + errors**2 * moments[0], 0.0)
    std_errors = np.sqrt(spread * (count / (count - 1) if count > 1 else np.nan)) / weight
    return Scores(unit * errors, unit * std_errors, unit * errors[None])


def _on_new_rows(
    design: Design, ladder: Ladder, validation: Any, options: dict[str, Any]
) -> Iterator[Squares]:
    """The rows that every model can predict. Weights that were named are read from them too."""
    if isinstance(validation, tuple) and len(validation) != 2:
        raise InputError("validation must be (X, y) or a table; give row positions as a list")
    X, y = validation if isinstance(validation, tuple) else (validation, None)
    table, fitted = Table(X), ladder.fitted(ladder.result)
    observed = read_response(design.encoding, design.response, table, y)
    squares = (
        combine(design.encoding, table, fitted[:, 1:]) + fitted[:, 0] - observed[:, None]
    ) ** 2
    precision, counts = (
        require_numbers(role, *table.vector(role, options[role])[::2])
        if isinstance(options.get(role), str)
        else np.ones(table.length)
        for role in ("weights", "frequencies")
    )
    kept = (precision > 0) & (counts > 0) & ~np.isnan(squares).any(axis=1)
    if not kept.any():
        raise InputError("validation has no complete row, so there is no error to measure")
    yield squares[kept], (precision * counts)[kept].astype(float), counts[kept]
