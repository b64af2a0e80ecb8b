"""What cross-validation, tables and formulas cost, in single fits to an array."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import fastsel as fs
from bench.measure import same_numbers, timed
from bench.problems import load

# selector, problem, rows; and the most single fits that ten folds may cost
VALIDATIONS = [
    (fs.best_subsets, "ar-20", 500, 12),
    (fs.best_subsets, "ar-40", 500, 12),
    (fs.best_subsets, "ar-50", 500, 12),
    (fs.best_subsets, "ar-60", 500, 12),
    (fs.best_models, "iid-40", 1_000, 12),
    (fs.forward, "ar-50", 1_000, 12),
    (fs.forward, "ar-500", 5_000, 12),
    (fs.backward, "ar-200", 5_000, 12),
    (fs.stepwise, "equi-100", 1_000, 12),
    (fs.lasso_path, "diabetes-64", None, 12),
    (fs.lasso_path, "equi-200", 5_000, 12),
    (fs.lasso_path, "equi-2000", 200, 12),
    (fs.best_subsets, "ar-20", 200_000, 3),
    (fs.forward, "ar-50", 200_000, 3),
    (fs.forward, "ar-100", 200_000, 3),
    (fs.backward, "ar-100", 200_000, 3),
    (fs.lasso_path, "ar-100", 200_000, 3),
]


def run(report, seed):
    def cost(name, call, single, most):
        detail = f"{1e3 * call.seconds:9.1f} ms, one fit {1e3 * single.seconds:.2f} ms"
        report.figure(name, call.seconds / single.seconds, most=most, detail=detail)

    for threads, heading in ((None, "with the default threads"), (1, "on one thread")):
        report.heading(f"Ten-fold cross-validation, in single fits, {heading}")
        for select, problem, rows, most in VALIDATIONS:
            X, y = load(problem, seed, rows)
            fs.cross_validate(select, X, y)
            single = timed(_best, select, X, y, threads=threads)
            ten = timed(_best, fs.cross_validate, select, X, y, threads=threads)
            cost(f"{select.__name__} {len(y):,} x {X.shape[1]:,}", ten, single, most)

    report.heading("Forward selection on a 200,000 x 100 table, in calls on the array")
    X, y = load("ar-100", seed, 200_000)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    ten, one = timed(fs.cross_validate, fs.forward, frame, "y"), timed(fs.forward, frame, "y")
    cost("ten folds, in calls on the table", ten, one, 3)
    close = frame.assign(y=X.sum(axis=1) + 1e-3 * y)
    ten, one = timed(fs.cross_validate, fs.forward, close, "y"), timed(fs.forward, close, "y")
    cost("the same with a very close fit", ten, one, 3)

    def compare(frame, X, note):
        single = timed(fs.forward, X, y)
        tables = {"pandas": frame, "polars": pl.from_pandas(frame), "Arrow": pa.table(frame)}
        for kind, table in tables.items():
            for name, data in ((kind, (table, "y")), (f"{kind}, a formula", ("y ~ .", table))):
                fs.forward(*data)
                cost(name + note, call := timed(fs.forward, *data), single, 2)
                report.check(name, same_numbers(call.answer.sse, single.answer.sse))

    compare(frame, X, "")
    X[:, :3] = X[:, :3] > 0
    text = {f"x{column}": np.where(X[:, column], "yes", "no") for column in range(3)}
    compare(frame.assign(**text), X, ", 3 text columns")


def _best(function, *arguments, **options):
    return function(*arguments, **options).best
