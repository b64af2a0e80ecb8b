"""Two classic data sets for model selection, each as `(X, y)`."""

from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["cement", "diabetes"]


def cement() -> "tuple[pd.DataFrame, pd.Series[float]]":
    """Hald's cement data: the heat given off by 13 mixes (cal/g), and four ingredients (percent).

    From Woods, Steinour and Starke (1932), Industrial and Engineering Chemistry 24.
    """
    return _load("cement.csv")


def diabetes(quadratic: bool = False) -> "tuple[pd.DataFrame, pd.Series[float]]":
    """Ten baseline measurements of 442 patients, unscaled, and their disease a year later.

    With `quadratic`, the paper's 64 columns: the 10 standardised measurements, 9 squares and
    45 products, each centred and of unit norm.

    From Efron, Hastie, Johnstone and Tibshirani (2004), "Least angle regression", Annals of
    Statistics 32. The values are those of scikit-learn's copy (BSD 3-Clause licence).
    """
    X, y = _load("diabetes.csv")
    return _quadratic_columns(X) if quadratic else X, y


def _load(file: str) -> "tuple[pd.DataFrame, pd.Series[float]]":
    import pandas as pd

    X = pd.read_csv(Path(__file__).with_name(file), dtype=float)
    return X, X.pop("y")


def _quadratic_columns(X: "pd.DataFrame") -> "pd.DataFrame":
    main = _standardise(X)
    # With two values, sex is a linear function of its own square.
    squares = {f"{name}^2": main[name] ** 2 for name in main.columns if name != "sex"}
    products = {f"{a}:{b}": main[a] * main[b] for a, b in combinations(main.columns, 2)}
    return _standardise(main.assign(**squares, **products))


def _standardise(X: "pd.DataFrame") -> "pd.DataFrame":
    centred = X - X.mean()
    return centred / (centred**2).sum() ** 0.5
