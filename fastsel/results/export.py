"""A model's own rows, for diagnostics here or in statsmodels."""

from typing import Any

import numpy as np

from fastsel.data.design import Design
from fastsel.errors import InputError
from fastsel.extras import require
from fastsel.kernels.jit import Floats, Ints


def model_rows(design: Design, columns: Ints, feature: str) -> tuple[Floats, Floats, Ints]:
    """[1, these design columns], the response, and the positions of the rows that were used."""
    rows = design.require_rows(feature)
    wanted = [0, *(columns + 1), -1]
    matrix = np.vstack([block[:, wanted] for block, _ in rows.blocks(np.zeros(rows.width))])
    used = rows.positions
    X, y, fit = matrix[:, :-1], matrix[:, -1], design.least_squares(columns)
    coef, intercept = design.reduced.coefficients(fit)
    squares = (y - X @ [intercept, *coef[columns]]) ** 2
    found = squares.sum() if rows.weights is None else squares @ rows.weights[used]
    design.refuse_changed_rows(feature, found, fit.relative_sse * design.sst)
    return X, y, used


def to_statsmodels(design: Design, columns: Ints, labels: list[str]) -> Any:
    import pandas as pd

    linear = require("statsmodels.regression.linear_model", "to_statsmodels")
    if not labels:
        raise InputError("to_statsmodels: the model has no terms and no intercept")
    X, y, used = model_rows(design, columns, "to_statsmodels")
    rows = design.require_rows("to_statsmodels")
    weights = None if rows.weights is None else rows.weights[used]
    if rows.frequencies is not None and weights is not None:
        counts = rows.frequencies[used]
        if (counts % 1).any():
            raise InputError("to_statsmodels: it repeats rows, so the frequencies must be whole")
        copies = np.repeat(np.arange(len(used)), counts.astype(int))
        X, y, used, weights = X[copies], y[copies], used[copies], (weights / counts)[copies]
    index = used if rows.labels is None else rows.labels[used]
    exog = pd.DataFrame(X[:, 0 if design.intercept else 1 :], index, labels)
    endog = pd.Series(y, index, name=design.response)
    if weights is None or (weights == 1).all():
        return linear.OLS(endog, exog, hasconst=design.intercept).fit(method="qr")
    return linear.WLS(endog, exog, weights, hasconst=design.intercept).fit(method="qr")
