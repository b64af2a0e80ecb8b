"""A design from cross-products or covariances, which the user formed and so rounded."""

import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastsel.data.encoding import Encoding, find_groups
from fastsel.data.reduction import Piece, Reduced, merge_pieces
from fastsel.data.rows import tidy_count
from fastsel.data.table import array_names
from fastsel.errors import InputError, listing, positive_number
from fastsel.kernels.jit import Floats
from fastsel.kernels.qr import RANK_TOLERANCE
from fastsel.names import Names, refuse_repeats

_ZERO = 45  # roundings; an eigenvalue of the correlations below this is 0: a rank tolerance of 1e-7


class Moments(NamedTuple):
    encoding: Encoding
    response: str
    reduced: Reduced
    n: float
    residue: float


def from_gram(XtX: Any, Xty: Any, yty: Any, n: Any, names: Any, groups: Any) -> Moments:
    square, vector = _square("XtX", XtX), _numbers("Xty", Xty).ravel()
    total, labels = _numbers("yty", yty).ravel(), _labels("XtX", XtX)
    if len(vector) != len(square) or len(total) != 1:
        raise InputError(
            f"XtX has {len(square):,} columns, so Xty must have as many values and yty one, not"
            f" {len(vector):,} and {len(total):,}"
        )
    vector = _by_label(Xty, vector, labels)
    product = np.block([[square, vector[:, None]], [vector, total]])
    labels = _names(names, labels, len(square))
    what = "XtX, Xty and yty are not the cross-products of any data"
    factor = _Factor(
        what, product, (*(labels or array_names(len(square))), "y"), _precision(XtX, Xty)
    )
    return factor.moments(tidy_count(positive_number("n", n)), None, bool(labels), groups)


def from_covariance(cov: Any, n: Any, means: Any, names: Any, groups: Any) -> Moments:
    square, own = _square("cov", cov), _labels("cov", cov)
    if len(square) < 2:
        raise InputError("cov must cover at least one predictor, and then the response")
    if (n := tidy_count(positive_number("n", n))) <= 1:
        raise InputError(f"n must be more than 1, not {n:g}")
    centres = np.full(len(square), np.nan)
    if means is not None:
        if len(centres := _numbers("means", means).ravel()) != len(square):
            raise InputError(
                f"means has {len(centres):,} values, but cov has {len(square):,} columns, with the"
                " response last"
            )
        centres = _by_label(means, centres, own)
    labels = _names(names, own, len(square))
    every = labels or (*array_names(len(square) - 1), "y")
    factor = _Factor("cov is not a covariance matrix", square * (n - 1), every, _precision(cov))
    return factor.moments(n, centres, bool(labels), groups)


class _Factor:
    """A matrix with this cross-product, but for the eigenvalues that are only rounding."""

    def __init__(self, fault: str, product: Floats, names: tuple[str, ...], precision: float):
        self.fault, self.names, squares = fault, names, product.diagonal()
        if (squares < 0).any():
            self._refuse(f"its diagonal is negative at {names[squares.argmin()]!r}")
        norms, slack = np.sqrt(squares), math.sqrt(precision)
        bounds = np.outer(norms, norms)
        for wrong, complaint in (
            (abs(product - product.T) > slack * bounds, "it is not symmetric at {!r} and {!r}"),
            (abs(product) > (1 + slack) * bounds, "{!r} and {!r} have a correlation beyond ±1"),
        ):
            if wrong.any():
                self._refuse(complaint.format(*(names[at] for at in np.argwhere(wrong)[0])))
        scaled = np.divide(product, bounds, out=np.zeros_like(product), where=bounds > 0)
        values, vectors = np.linalg.eigh((scaled + scaled.T) / 2)
        if values[0] < -slack:
            most = np.argsort(-abs(vectors[:, 0]))[:3]
            self._refuse(
                f"a mix of the columns, mostly {listing([names[at] for at in most])}, has a"
                f" negative variance (eigenvalue {values[0]:.2g}), as after pairwise deletion or"
                " coarse rounding"
            )
        noise = max(_ZERO * precision * max(values[-1] / 4, 1.0), -4 * values[0])
        kept = values > noise
        self.matrix = np.sqrt(values[kept, None]) * vectors[:, kept].T * norms
        # A dependent column is left with a residual of about this size, which must pass for none.
        is_singular = kept.sum() < np.count_nonzero(norms)
        self.residue = noise / math.sqrt(values[kept].min()) if is_singular else 0.0

    def _refuse(self, reason: str) -> None:
        raise InputError(f"{self.fault}: {reason}")

    def moments(self, n: float, means: Floats | None, named: bool, groups: Any) -> Moments:
        (*variables, response), intercept = self.names, means is not None
        if len(self.matrix) > math.ceil(n) - intercept:
            self._refuse(f"its rank is {len(self.matrix):,}, which is too high for n = {n:,}")
        factor = np.pad(self.matrix, ((1, 0), (int(intercept), 0)))
        factor[0, 0] = math.sqrt(n) * intercept
        shift = np.zeros(len(self.names)) if means is None else np.nan_to_num(means)
        reduced = merge_pieces([Piece(factor, shift, n)]).reduced()
        reduced = with_residue(reduced, self.residue)
        reduced = reduced if means is None else reduced._replace(means=means)
        k, columns = len(variables), Names("column", tuple(variables))
        found = find_groups(groups, columns, range(k))
        encoding = Encoding(columns.names, range(k), k, named, {}, found, intercept)
        return Moments(encoding, response, reduced, n, self.residue)


def with_residue(reduced: Reduced, residue: float) -> Reduced:
    """Widen the rank test to take a residual of this size, in a unit column, for none."""
    magnitude = reduced.columns.magnitude.clip(residue / RANK_TOLERANCE)
    return reduced._replace(columns=reduced.columns._replace(magnitude=magnitude))


def _numbers(option: str, given: Any) -> Floats:
    try:
        values = np.array(given, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{option} must be an array of numbers") from error
    if not np.isfinite(values).all():
        raise InputError(f"{option} has a missing or infinite value")
    return values


def _square(option: str, given: Any) -> Floats:
    values = _numbers(option, given)
    if values.ndim != 2 or not values.shape[0] == values.shape[1] > 0:
        raise InputError(f"{option} must be a square matrix, but has shape {values.shape}")
    return values


def _precision(*given: Any) -> float:
    is_single = any(np.asarray(values).dtype == np.float32 for values in given)
    return float(np.finfo(np.float32).eps) if is_single else sys.float_info.epsilon


def _labels(option: str, square: Any) -> tuple[str, ...]:
    labels = tuple(map(str, getattr(square, "columns", ())))
    rows = tuple(map(str, getattr(square, "index", ()))) if labels else ()
    if rows != labels and sorted(rows) == sorted(labels):
        raise InputError(f"the rows of {option} are not in the order of its columns")
    return labels


def _by_label(given: Any, values: Floats, labels: tuple[str, ...]) -> Floats:
    """A pandas Series is matched by its index, if that has the same labels."""
    index = [str(label) for label in given.index] if hasattr(given, "iloc") else []
    if not labels or sorted(index) != sorted(labels):
        return values
    return values[[index.index(label) for label in labels]]


def _names(names: Sequence[str] | None, labels: tuple[str, ...], count: int) -> tuple[str, ...]:
    found = labels if names is None else tuple(map(str, names))
    if names is not None and (isinstance(names, str) or len(found) != count):
        raise InputError(f"names must be a list of {count:,}, one for each column of the matrix")
    refuse_repeats("more than one column is named", found)
    return found
