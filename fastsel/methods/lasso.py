"""Least angle regression and the lasso."""

import math
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from fastsel.criteria import Criterion, check_criterion
from fastsel.data.design import as_design, refuse_unknown
from fastsel.data.sample import DataOptions
from fastsel.errors import InputError, nonnegative_number, one_of, positive_number, whole_number
from fastsel.kernels.jit import Floats
from fastsel.names import Name, Selection
from fastsel.problem import Problem
from fastsel.results.path import Path
from fastsel.results.shrunken import LassoModel
from fastsel.runtime import RunOptions
from fastsel.shrinkage.penalty import Penalty
from fastsel.shrinkage.points import Points
from fastsel.shrinkage.solvers import Settings, Solver

_GRID = 100
_MOST_ALPHAS = 100_000
_TOLERANCE = 1e-10


class ShrinkOptions(DataOptions, RunOptions, total=False):
    standardize: bool
    penalty_factors: Mapping[Name, float] | ArrayLike | None
    include: Selection | None
    exclude: Selection | None
    max_size: int | None
    refit: bool
    sigma2: float | None
    max_iter: int | None


class LarsOptions(ShrinkOptions, total=False):
    criterion: Criterion | None


class LassoOptions(ShrinkOptions, total=False):
    tol: float | None


class PathOptions(LarsOptions, LassoOptions, total=False):
    pass


def lars(data: Any, y: Any = None, **options: Unpack[LarsOptions]) -> Path:
    """Least angle regression: every knot, from no slopes to least squares. No column ever leaves.

    The data and the options are those of `lasso_path`.
    """
    refuse_unknown(options, LarsOptions)
    criterion = _criterion(options)
    solver = _solver(data, y, "lars", "homotopy", options)
    with solver.runner:
        return Path(solver, solver.knots(may_cut=True), True, criterion)


def lasso_path(
    data: Any,
    y: Any = None,
    *,
    alphas: ArrayLike | None = None,
    n_alphas: int | None = None,
    alpha_min_ratio: float | None = None,
    solver: str = "auto",
    **options: Unpack[PathOptions],
) -> Path:
    """Minimise SSE/(2n) + alpha·Σ sⱼ|bⱼ|: at every knot of the path, or on a grid of alphas.

    Give the data as `(X, y)`, `(table, "response")` or a `Design`, with any option of `Design`.

    Options:
        alphas: the grid, in any order.
        n_alphas, alpha_min_ratio: a geometric grid, from the least alpha that leaves no slope
            down to this share of it. By default 100 values, and 1e-3 if n > k or else 1e-2.
        solver: "homotopy", which is exact; "descent", which needs a grid; or "auto".
        standardize: by default sⱼ is the column's standard deviation; if False, it is 1.
        penalty_factors: multiply sⱼ. A number for each term or column, or a mapping from names.
        include, exclude: terms that are not penalised, and terms that are not used.
        max_size: end the path before its first model with more terms.
        refit: report least squares on each model's columns in place of the shrunken fit.
        criterion, sigma2: by which `best` is picked.
        tol: the duality gap at which descent stops, over the objective with no slopes: 1e-10.
        max_iter, time_limit: past these, a solver raises `ConvergenceError`. But a time limit
            only cuts a path of knots short.
    """
    refuse_unknown(options, PathOptions)
    criterion = _criterion(options)
    if solver == "qp":
        raise InputError("solver 'qp' is for one bound, t; for a path use 'homotopy' or 'descent'")
    one_of("solver", solver, ("auto", "homotopy", "descent"))
    is_spaced = n_alphas is not None or alpha_min_ratio is not None
    if alphas is not None and is_spaced:
        raise InputError(
            "alphas is the whole grid, so it cannot go with n_alphas or alpha_min_ratio"
        )
    grid = None if alphas is None else _read_alphas(alphas)
    count = _GRID if n_alphas is None else whole_number("n_alphas", n_alphas, 1)
    if count > _MOST_ALPHAS:
        raise InputError(f"n_alphas must be at most {_MOST_ALPHAS:,}; the knots give every alpha")
    if alpha_min_ratio is not None and positive_number("alpha_min_ratio", alpha_min_ratio) >= 1:
        raise InputError(f"alpha_min_ratio must be below 1, not {alpha_min_ratio!r}")

    run = _solver(data, y, "lasso", solver, options)
    with run.runner:
        if grid is None and not is_spaced and solver != "descent":
            return Path(run, run.knots(may_cut=True), True, criterion)
        grid = _spaced(run, count, alpha_min_ratio) if grid is None else grid
        return Path(run, _at_alphas(run, grid), False, criterion)


def lasso(
    data: Any,
    y: Any = None,
    *,
    alpha: float | None = None,
    t: float | None = None,
    solver: str = "auto",
    **options: Unpack[LassoOptions],
) -> LassoModel:
    """Minimise SSE/(2n) + alpha·Σ sⱼ|bⱼ|; or, given `t`, the SSE subject to Σ sⱼ|bⱼ| ≤ t.

    A `t` at or past the least-squares norm gives least squares. With `t`, `solver` may also be
    "qp". If the path to this model passes `max_size`, the result is its last model within that,
    and says so. The data and the other options are those of `lasso_path`.
    """
    refuse_unknown(options, LassoOptions)
    if (alpha is None) == (t is None):
        raise InputError("give exactly one of alpha and t; lasso_path gives the whole path")
    one_of("solver", solver, ("auto", "homotopy", "descent", "qp"))
    if solver == "qp" and t is None:
        raise InputError("solver 'qp' is for the bounded form: give t in place of alpha")
    if options.get("max_size") is not None and solver in ("descent", "qp"):
        raise InputError(f"max_size follows the path, so it cannot go with solver {solver!r}")
    value = (
        nonnegative_number("alpha", alpha) if t is None else nonnegative_number("t", t, math.inf)
    )

    run = _solver(data, y, "lasso", solver, options)
    with run.runner:
        point = run.at_alphas(np.array([value])) if t is None else run.at_norm(value)
    if run.stop_reason is not None:
        run.penalty.problem.notes.append(
            f"max_size stopped the path short of {'alpha' if t is None else 't'} = {value:g}."
        )
    return LassoModel(run.penalty, run.settings, point)


def _criterion(options: Any) -> Criterion | None:
    given = options.get("criterion")
    return None if given is None else check_criterion(given)


def _read_alphas(alphas: Any) -> Floats:
    is_float = isinstance(alphas, np.ndarray) and alphas.dtype == float
    given = np.atleast_1d(np.asarray(alphas, float if is_float else object))
    if given.ndim != 1 or not len(given):
        raise InputError("alphas must be a list of at least one number")
    for alpha in (given.min(), given.max()) if is_float else given.tolist():
        nonnegative_number("each of alphas", alpha)
    return -np.sort(-given.astype(float))


def _spaced(run: Solver, count: int, ratio: float | None) -> Floats:
    """A geometric grid. If no slope can ever enter, it is the one alpha 0."""
    is_tall = run.penalty.design.n > np.isfinite(run.penalty.weights).sum()
    least = float(ratio or (1e-3 if is_tall else 1e-2))
    return run.top * least ** np.linspace(0, 1, count if run.top else 1)


def _at_alphas(run: Solver, grid: Floats) -> Points:
    points = run.at_alphas(grid)
    if not len(points.alphas) or points.alphas[0] != grid[0]:
        raise InputError(
            f"max_size is {run.settings.max_size}, but the path has more terms by the largest of"
            f" alphas, {grid[0]:g}"
        )
    return points


def _solver(data: Any, y: Any, method: str, solver: str, options: Any) -> Solver:
    """Check the options, before the data, which may be large, is read."""
    tol, max_iter, max_size = options.get("tol"), options.get("max_iter"), options.get("max_size")
    standardize = one_of("standardize", options.get("standardize", True), (True, False))
    settings = Settings(
        method,
        solver,
        bool(one_of("refit", options.get("refit", False), (True, False))),
        _TOLERANCE if tol is None else positive_number("tol", tol),
        None if max_iter is None else whole_number("max_iter", max_iter, 1),
        None if max_size is None else whole_number("max_size", max_size, 0),
    )
    design = as_design(data, y, options)
    problem = Problem(design, options, options.get("sigma2"), cap_at_rank=False)
    return Solver(Penalty(problem, standardize, options.get("penalty_factors")), settings, options)
