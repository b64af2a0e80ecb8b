"""Least squares on given terms."""

from typing import Any, Unpack

from fastsel.data.design import as_design, refuse_unknown
from fastsel.data.sample import DataOptions
from fastsel.names import Selection
from fastsel.problem import Problem
from fastsel.results.model import Model, least_squares_model


class FitOptions(DataOptions, total=False):
    sigma2: float | None


def fit(
    data: Any, y: Any = None, *, terms: Selection | None = None, **options: Unpack[FitOptions]
) -> Model:
    """The least-squares model on `terms`, by name or position; by default, on all that vary.

    The rows used, and s² for Cp and Sawa's BIC, come from all the predictors, so the model's
    criteria are those it has in a search of the same data.
    """
    refuse_unknown(options, FitOptions)
    design = as_design(data, y, options)
    problem = Problem(design, {}, options.get("sigma2"))
    if terms is None:
        chosen = [term for term, basis in enumerate(problem.bases) if basis]
    else:
        chosen = sorted(design.term_names.find_all("terms", terms))
    problem.require_independent("terms", chosen)
    return least_squares_model(problem, chosen, refine=True)
