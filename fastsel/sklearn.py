"""scikit-learn estimators. Each is a regressor, and also a feature selector."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastsel.criteria import Criterion
from fastsel.data.design import Design
from fastsel.errors import InputError, one_of, warn, whole_number
from fastsel.extras import require
from fastsel.kernels.jit import Floats
from fastsel.methods.lasso import lasso, lasso_path
from fastsel.methods.stepwise import backward, forward, maxr, minr, stepwise
from fastsel.methods.subsets import best_models
from fastsel.names import Selection
from fastsel.results.model import Model

require("sklearn", "fastsel.sklearn")

from sklearn.base import BaseEstimator, RegressorMixin  # noqa: E402
from sklearn.exceptions import ConvergenceWarning  # noqa: E402
from sklearn.feature_selection import SelectorMixin  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

__all__ = ["BestSubsetRegressor", "LassoRegressor", "StepwiseRegressor"]

_DIRECTIONS: dict[str, Any] = {f.__name__: f for f in (stepwise, forward, backward, maxr, minr)}


class _Selector(RegressorMixin, SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """A parameter has the meaning of the functions' option of that name; None is its default.

    Attributes:
        coef_, intercept_: of the chosen model. A feature that is out has a zero.
        support_: True for the features that are in.
        model_, result_: the chosen `Model`, and the result that it came from.
    """

    fit_intercept: bool
    groups: Any

    @abstractmethod
    def _select(self, design: Design, options: dict[str, Any]) -> Any:
        """The function's result, given the parameters that are not None."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` counts rows: a weight of 2 is the row twice, and n is their sum."""
        X, y = validate_data(self, X, y, y_numeric=True)
        if hasattr(self, "feature_names_in_"):
            import pandas as pd

            X = pd.DataFrame(X, columns=self.feature_names_in_, copy=False)
        design = Design(
            X,
            y,
            frequencies=_frequencies(sample_weight, len(y)),
            intercept=one_of("fit_intercept", self.fit_intercept, (True, False)),
            groups=self.groups,
            missing="raise",
        )
        if design.n <= design.intercept:
            how = (
                ""
                if sample_weight is None
                else ", since sample_weight counts rows and n is its sum"
            )
            raise InputError(f"n_samples = {design.n:g} is too few to select a model{how}")
        given = {name: value for name, value in self.get_params().items() if value is not None}
        del given["fit_intercept"]
        given.pop("groups", None)
        self.result_ = result = self._select(design, given)
        if not (getattr(result, "proved", True) and getattr(result, "finished", True)):
            warn(ConvergenceWarning("a limit cut the selection short; result_ has the details"))
        self.model_: Model = result if isinstance(result, Model) else result.best
        self.coef_, self.intercept_ = self.model_.coef.copy(), self.model_.intercept
        self.support_ = np.zeros(self.n_features_in_, bool)
        self.support_[[c for term in self.model_.indices for c in design.term_columns[term]]] = True
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_ + self.intercept_  # type: ignore[no-any-return]

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _frequencies(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, float)
    if not weights.any():
        raise InputError("every sample_weight is zero")
    return weights if weights.ndim else np.full(rows, weights)


class BestSubsetRegressor(_Selector):
    """Least squares on the best subset by `criterion`, of exactly `size` terms if that is given.

    The other parameters are the options of `fastsel.best_models`, and `groups` of `Design`.
    After `fit` it has `coef_`, `intercept_`, `support_`, `model_` and `result_`.
    """

    def __init__(
        self,
        size: int | None = None,
        *,
        criterion: Criterion | None = None,
        min_size: int | None = None,
        max_size: int | None = None,
        include: Selection | None = None,
        exclude: Selection | None = None,
        at_most_one: Any = None,
        requires: Any = None,
        hierarchy: bool = False,
        groups: Any = None,
        sigma2: float | None = None,
        fit_intercept: bool = True,
        method: str = "auto",
        threads: int | None = None,
        time_limit: float | None = None,
        max_nodes: int | None = None,
    ) -> None:
        _keep(locals())

    def _select(self, design: Design, options: dict[str, Any]) -> Any:
        if "size" in options:
            if "min_size" in options or "max_size" in options:
                raise InputError("size is exact, so it cannot go with min_size or max_size")
            size = whole_number("size", options.pop("size"), 0)
            if size > len(design.terms):
                raise InputError(f"size is {size}, but X has only {len(design.terms)} feature(s)")
            options |= {"min_size": size, "max_size": size}
        return best_models(design, **options)


class StepwiseRegressor(_Selector):
    """Least squares on the terms that a stepwise method selects.

    `direction` is "stepwise", "forward", "backward", "maxr" or "minr". The other parameters are
    the options of that function, and `groups` of `Design`. After `fit` it has `coef_`,
    `intercept_`, `support_`, `model_` and `result_`.
    """

    def __init__(
        self,
        direction: str = "stepwise",
        *,
        slentry: float | None = None,
        slstay: float | None = None,
        criterion: Criterion | None = None,
        competitive: bool | None = None,
        stop: Criterion | None = None,
        choose: Criterion | None = None,
        start: Selection | None = None,
        max_steps: int | None = None,
        min_size: int | None = None,
        max_size: int | None = None,
        include: Selection | None = None,
        exclude: Selection | None = None,
        at_most_one: Any = None,
        requires: Any = None,
        hierarchy: bool = False,
        groups: Any = None,
        sigma2: float | None = None,
        fit_intercept: bool = True,
        time_limit: float | None = None,
    ) -> None:
        _keep(locals())

    def _select(self, design: Design, options: dict[str, Any]) -> Any:
        direction = one_of("direction", options.pop("direction", None), list(_DIRECTIONS))
        select = _DIRECTIONS[direction]
        for name in ("slentry", "slstay", "competitive"):
            if name in options and name not in (select.__kwdefaults__ or ()):
                raise InputError(f"{name} does not apply to direction {direction!r}")
        return select(design, **options)


class LassoRegressor(_Selector):
    """The lasso at `alpha` or at `t`; with neither, the best point of its path by `criterion`.

    The other parameters are the options of `fastsel.lasso`, and `groups` of `Design`. With
    `standardize=False`, alpha is that of scikit-learn's `Lasso`. After `fit` it has `alpha_`,
    `coef_`, `intercept_`, `support_`, `model_` and `result_`.
    """

    def __init__(
        self,
        alpha: float | None = None,
        *,
        t: float | None = None,
        criterion: Criterion | None = None,
        standardize: bool = True,
        refit: bool = False,
        penalty_factors: Any = None,
        max_size: int | None = None,
        include: Selection | None = None,
        exclude: Selection | None = None,
        groups: Any = None,
        sigma2: float | None = None,
        fit_intercept: bool = True,
        solver: str = "auto",
        tol: float | None = None,
        time_limit: float | None = None,
    ) -> None:
        _keep(locals())

    @property
    def alpha_(self) -> float:
        return self.model_.alpha  # type: ignore[attr-defined,no-any-return]

    def _select(self, design: Design, options: dict[str, Any]) -> Any:
        if "alpha" not in options and "t" not in options:
            return lasso_path(design, **options)
        if "criterion" in options:
            raise InputError("criterion chooses alpha, so it cannot go with alpha or t")
        return lasso(design, **options)


def _keep(arguments: dict[str, Any]) -> None:
    """scikit-learn wants each parameter stored as it came, under its own name."""
    vars(arguments["self"]).update({k: v for k, v in arguments.items() if k != "self"})
