"""Fast, exact selection of linear regression models."""

from fastsel import datasets
from fastsel.data.design import Design
from fastsel.errors import ConvergenceError, InputError, MissingRowsWarning
from fastsel.methods.averaging import model_average
from fastsel.methods.fit import fit
from fastsel.methods.lasso import lars, lasso, lasso_path
from fastsel.methods.many import best_models_many, best_subsets_many
from fastsel.methods.shapley import shapley_r2
from fastsel.methods.sse import all_sse, iter_sse
from fastsel.methods.stepwise import backward, forward, maxr, minr, stepwise
from fastsel.methods.subsets import best_models, best_subsets
from fastsel.methods.sweep import Sweep
from fastsel.methods.validation import cross_validate
from fastsel.results.average import Average
from fastsel.results.many import ManySubsets
from fastsel.results.model import Model
from fastsel.results.path import Path, PathStep
from fastsel.results.shapley import Shapley
from fastsel.results.shrunken import LassoModel
from fastsel.results.steps import Step, Steps
from fastsel.results.subsets import Subsets
from fastsel.results.validation import CrossValidation

__version__ = "0.1.0"

__all__ = [
    "Average",
    "ConvergenceError",
    "CrossValidation",
    "Design",
    "InputError",
    "LassoModel",
    "ManySubsets",
    "MissingRowsWarning",
    "Model",
    "Path",
    "PathStep",
    "Shapley",
    "Step",
    "Steps",
    "Subsets",
    "Sweep",
    "all_sse",
    "backward",
    "best_models",
    "best_models_many",
    "best_subsets",
    "best_subsets_many",
    "cross_validate",
    "datasets",
    "fit",
    "forward",
    "iter_sse",
    "lars",
    "lasso",
    "lasso_path",
    "maxr",
    "minr",
    "model_average",
    "shapley_r2",
    "stepwise",
]
