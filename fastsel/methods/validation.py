"""Cross-validation of any selector, with the selection redone in every fold."""

from collections.abc import Callable, Iterator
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
from fastsel.errors import InputError
from fastsel.kernels.jit import Floats
from fastsel.methods.fold_runs import Run
from fastsel.results.ladder import Ladder
from fastsel.results.validation import CrossValidation, Scores

_FOLDS = 10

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
        run = Run(selector, as_design(data, y, options), own, 1)
        scores = _one_set(_on_new_rows(run.design, run.ladder, validation, options))
        return _finish(run, scores, f"Validation of {name} on separate rows")

    design, rounds = _divide(data, y, options, folds, validation, seed)
    count = sum(len(one.folds) for one in rounds)
    run = Run(selector, design, own, count + 1)
    if count == 1:
        (scores,) = run.scores(rounds, lambda fold, fitted: _one_set(fold.squares(fitted)))
        title = f"Validation of {name} on {len(rounds[0].folds[0].split.test):,} held-out rows"
        return _finish(run, scores, title)
    sums = np.array(run.scores(rounds, Fold.sse))
    weights = np.array([fold.weight for one in rounds for fold in one.folds])
    return _finish(run, _pooled(sums, weights), f"{count:,}-fold cross-validation of {name}")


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


def _finish(run: Run, scores: Scores, title: str) -> CrossValidation:
    notes, cut = list(getattr(run.ladder.result, "notes", ())), run.cut_short
    if any(cut):
        notes.append(f"A limit CUT SHORT {sum(cut)} of the {len(cut)} selections.")
    return CrossValidation(run.design, run.ladder, scores, title, notes)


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
