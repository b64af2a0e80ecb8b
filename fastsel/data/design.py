"""The Design: data, checked and reduced once, for any number of searches."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from fastsel.data.chunks import summarise_chunks
from fastsel.data.encoding import Encoding
from fastsel.data.merging import Summary, merge_summaries
from fastsel.data.moments import Moments, from_covariance, from_gram, with_residue
from fastsel.data.partitions import is_partitioned, summarise_partitions
from fastsel.data.recoding import with_every_level
from fastsel.data.reduction import LeastSquares, Reduced, piece_of, reduce_rows
from fastsel.data.rows import Rows
from fastsel.data.sample import DataOptions, Sample, select_sample
from fastsel.errors import InputError, suggestion
from fastsel.kernels.jit import Floats, Ints
from fastsel.names import FormulaNames, Name, Names, Selection

RESPONSE_RANGE = 1e-150, 1e150  # its squares must fit in a float64
_LARGEST_SLOPE = 1e305
_SAFE_WEIGHT_RATIO = 1e16


class Design:
    """Data reduced once to a small matrix, for reuse by any function of fastsel.

    Give it as `(X, y)`, `(table, "response")` or `("formula", table)`. X is an array, or a pandas,
    polars or Arrow table; or a Dask array or data frame, which is never held whole.

    Options:
        predictors: the columns to use, in this order. By default, all the others. In a formula,
            the columns that a dot stands for.
        categorical: numeric columns to treat as factors. Text columns are factors already.
        groups: `{"name": [columns]}`; these columns are one term, in or out together.
        intercept: True by default. Without it, R² is uncentred.
        weights: precision weights, as values or a column name.
        frequencies: row counts, likewise; n is their sum.
        missing: "drop" (the default) drops incomplete rows and warns; "raise" refuses them.

    Attributes:
        terms, columns: the names of the terms and of the design columns.
        n: the number of observations. dropped: the rows dropped for missing values.
        sst: the total sum of squares.
    """

    rows: Rows | None = None
    encoding: Encoding
    response: str
    reduced: Reduced
    intercept: bool
    n: float
    dropped: int
    terms: tuple[str, ...]
    sst: float
    _residue = 0.0  # what the user's rounding leaves of a dependent column

    def __init__(self, data: Any, y: Any = None, **options: Unpack[DataOptions]) -> None:
        refuse_unknown(options, DataOptions)
        if is_partitioned(data, y):
            self._adopt_summary(summarise_partitions(data, y, options))
        else:
            self._adopt_sample(select_sample(data, y, options), None)

    @classmethod
    def from_chunks(
        cls,
        chunks: Iterable[Any],
        y: Name | None = None,
        *,
        formula: str | None = None,
        **options: Unpack[DataOptions],
    ) -> "Design":
        """The design of all the chunks' rows, read once and one chunk at a time.

        Each chunk is `(X, y)` or `(X, y, weights)`; or a table, if `y` names the response or
        `formula` is given. A factor gets every level that any chunk has. The options are those of
        `Design`, with `weights` and `frequencies` as column names.
        """
        refuse_unknown(options, DataOptions)
        return object.__new__(cls)._adopt_summary(summarise_chunks(chunks, y, formula, options))

    @classmethod
    def merge(cls, designs: Iterable["Design"]) -> "Design":
        """The design of all their rows. They must have the same terms, but not the same levels."""
        designs = list(designs) if isinstance(designs, Iterable) else []
        if not designs or not all(isinstance(design, Design) for design in designs):
            raise InputError("merge needs a list of one or more Designs")
        with np.errstate(all="ignore"):
            summary = merge_summaries([design._summary() for design in designs], "designs")
        merged = object.__new__(cls)._adopt_summary(summary)
        # What was rounded in one of them is no more exact for being merged.
        if residue := max(design._residue for design in designs):
            merged.reduced, merged._residue = with_residue(merged.reduced, residue), residue
        return merged

    @classmethod
    def from_gram(
        cls,
        XtX: ArrayLike,
        Xty: ArrayLike,
        yty: float,
        n: float,
        *,
        names: Sequence[str] | None = None,
        groups: Mapping[str, Selection] | None = None,
    ) -> "Design":
        """A design with no intercept, from the uncentred cross-products of n rows.

        `names` are those of the columns of X; by default a table's own, or x0, x1, ...
        """
        return object.__new__(cls)._adopt_moments(from_gram(XtX, Xty, yty, n, names, groups))

    @classmethod
    def from_covariance(
        cls,
        cov: ArrayLike,
        n: float,
        means: ArrayLike | None = None,
        *,
        names: Sequence[str] | None = None,
        groups: Mapping[str, Selection] | None = None,
    ) -> "Design":
        """A design from the covariances (divisor n - 1) of the predictors and, last, the response.

        With no `means`, the intercept is counted, but it and any prediction are NaN. `names` has
        one for each column of `cov`; by default a table's own, or x0, x1, ..., y.
        """
        return object.__new__(cls)._adopt_moments(from_covariance(cov, n, means, names, groups))

    @classmethod
    def of_sample(cls, sample: Sample, reduced: Reduced | None) -> "Design":
        return object.__new__(cls)._adopt_sample(sample, reduced)

    def _adopt_sample(self, sample: Sample, reduced: Reduced | None) -> Self:
        rows, encoding = sample.rows, sample.encoding
        with np.errstate(all="ignore"):  # overflow is reported by name
            reduced = reduced or reduce_rows(rows, encoding.intercept, sample.means)
        self._adopt(encoding, sample.response, reduced, rows.n, sample.dropped)
        if rows.weights is not None:
            self._refuse_lost_rows(rows, rows.weights)
        self.rows = rows.copy() if rows.is_small else rows
        return self

    def _adopt_summary(self, summary: Summary) -> Self:
        encoding, response, piece, n, dropped = summary
        with np.errstate(all="ignore"):
            return self._adopt(encoding, response, piece.reduced(), n, dropped)

    def _adopt_moments(self, moments: Moments) -> Self:
        encoding, response, reduced, n, self._residue = moments
        return self._adopt(encoding, response, reduced, n, 0)

    def _adopt(
        self, encoding: Encoding, response: str, reduced: Reduced, n: float, dropped: int
    ) -> Self:
        self.encoding, self.response, self.reduced = encoding, response, reduced
        self.intercept, self.n, self.dropped = encoding.intercept, n, dropped
        self.terms, self.term_columns = encoding.terms()
        self.term_names = (Names if encoding.formula is None else FormulaNames)("term", self.terms)
        self._refuse_extremes()
        self.sst = float(reduced.norms[-1]) ** 2
        return self

    def _summary(self) -> Summary:
        if np.isnan(self.reduced.means).any():
            raise InputError("a design from covariances can be merged only if it was given means")
        piece = piece_of(self.reduced, self.intercept)
        return Summary(self.encoding, self.response, piece, self.n, self.dropped)

    def on_rows(self, rows: Rows, reduced: Reduced) -> "Design":
        """The same terms on some of its rows, given their reduction."""
        other = object.__new__(Design)
        vars(other).update(vars(self), rows=rows, reduced=reduced, n=rows.n)
        vars(other).pop("bases", None)
        other.sst = float(reduced.norms[-1]) ** 2
        return other

    def by_level(self) -> "Design":
        """The same terms, with a column for each reference level too."""
        if self.encoding.by_level is None:
            return self
        (encoding, mixes), other = self.encoding.by_level, object.__new__(Design)
        other._adopt(encoding, self.response, self.reduced.mixed(mixes), self.n, self.dropped)
        if self.rows is not None:
            parts = tuple(map(with_every_level, self.rows.parts))
            other.rows = self.rows._replace(parts=parts, width=len(other.reduced.norms))
        return other

    def _refuse_extremes(self) -> None:
        magnitude = self.reduced.columns.magnitude
        if not math.isfinite(sum(magnitude.tolist())):
            name = (*self.columns, self.response)[np.isfinite(magnitude).argmin()]
            raise InputError(f"the values of {name!r} are too large for float64 sums; rescale them")
        low, high = RESPONSE_RANGE
        *norms, norm = self.reduced.norms.tolist()
        if norm and not low < norm < high:
            raise InputError(
                f"the squares of {self.response!r} do not fit in a float64; rescale it"
            )
        least = min(filter(None, norms), default=math.inf)
        if max(norm, 1.0) > _LARGEST_SLOPE * least:
            name = self.columns[norms.index(least)]
            raise InputError(
                f"the values of {name!r} are too small for float64 slopes; rescale them"
            )

    def _refuse_lost_rows(self, rows: Rows, weights: Floats) -> None:
        """Positive weights cannot make columns dependent, unless rounding loses the light rows."""
        kept = True if rows.keep is None else rows.keep
        lightest = float(weights.min(where=kept, initial=math.inf))
        heaviest = float(weights.max(where=kept, initial=0.0))
        if max(heaviest, 1.0) < _SAFE_WEIGHT_RATIO * lightest:
            return
        unweighted = reduce_rows(rows._replace(weights=None), self.intercept)
        if self.reduced.rank_with_response() < unweighted.rank_with_response():
            raise InputError(
                f"the weights range from {lightest:g} to {heaviest:g}, so that the lighter rows are"
                " lost to rounding; bring the weights nearer to 1"
            )

    @property
    def columns(self) -> tuple[str, ...]:
        return self.encoding.column_names

    @cached_property
    def owners(self) -> Ints:
        """The term of each design column."""
        owners = np.arange(len(self.reduced.norms) - 1)
        if not self.encoding.is_plain:
            for term, columns in enumerate(self.term_columns):
                owners[columns] = term
        return owners

    @property
    def spreads(self) -> Floats:
        """Each design column's standard deviation; without an intercept, its root mean square."""
        return self.reduced.norms[:-1] / math.sqrt(self.reduced.total_weight)

    def require_rows(self, feature: str) -> Rows:
        if self.rows is None:
            raise InputError(
                f"{feature} needs the rows, which a design lacks if it was streamed, merged or made"
                " from a matrix, and once pickled keeps only if they are few"
            )
        return self.rows

    def refuse_changed_rows(self, feature: str, found: Any, expected: Any) -> None:
        """Large rows are the caller's own arrays; these SSEs, from them and from the fit, tell."""
        is_same = np.all(abs(found - expected) <= 1e-4 * expected + 1e-12 * self.sst)
        if not (is_same or self.require_rows(feature).is_small):
            raise InputError(f"{feature} needs the rows, and they have been changed since the fit")

    def checked_rows(self, feature: str) -> Rows:
        """The rows, if they still give the design's squares along one mix of all the columns."""
        rows, reduced, found = self.require_rows(feature), self.reduced, 0.0
        if rows.is_small:
            return rows
        mix = np.cos(np.arange(rows.width)) * math.sqrt(self.sst)
        slopes = np.divide(mix, reduced.norms, out=np.zeros(rows.width), where=reduced.norms > 0)
        for block, which in rows.blocks(reduced.means):
            squares = np.square(block[:, 1:] @ slopes)
            found += float(squares.sum() if rows.weights is None else squares @ rows.weights[which])
        self.refuse_changed_rows(feature, found, np.square(mix @ reduced.columns.values).sum())
        return rows

    @cached_property
    def bases(self) -> Sequence[Sequence[int]]:
        """For each term, columns that span it, given the intercept. Their number is its df."""
        varies = self.reduced.norms.tolist()
        return [
            columns if len(columns) == 1 and varies[columns[0]] else self.basis(columns)
            for columns in self.term_columns
        ]

    @property
    def df(self) -> dict[str, int]:
        """The degrees of freedom of each term."""
        return {name: len(basis) for name, basis in zip(self.terms, self.bases, strict=True)}

    def basis(self, columns: Sequence[int], given: Sequence[int] = ()) -> list[int]:
        """Those of `columns` that depend neither on earlier ones nor on the `given` ones."""
        own = set(columns)
        return [c for c in self.least_squares([*given, *columns]).columns.tolist() if c in own]

    def least_squares(self, columns: Sequence[int] | Ints) -> LeastSquares:
        return self.reduced.least_squares(columns)

    def refined(self, columns: Ints, coef: Floats, intercept: float) -> tuple[Floats, float]:
        """Add to a fit the fit of its own residuals, where the rows are few enough to be kept.

        Centring costs the intercept digits when the columns are far from zero; this wins them back.
        """
        if self.rows is None or not self.rows.is_small or not self.sst:
            return coef, intercept
        combination = np.array([-intercept, *-coef, 1.0], np.longdouble)
        residuals = np.zeros((self.rows.length, 1))
        for block, which in self.rows.blocks(np.zeros(self.rows.width)):
            residuals[which, 0] = block @ combination
        reduced = reduce_rows(
            self.rows._replace(parts=(*self.rows.parts[:-1], residuals)), self.intercept
        )
        more_coef, more_intercept = reduced.coefficients(reduced.least_squares(columns))
        return coef + more_coef, intercept + more_intercept

    def __getstate__(self) -> dict[str, Any]:
        # Large rows are the caller's own arrays, and would swamp a pickled result.
        small = self.rows is not None and self.rows.is_small
        return {**self.__dict__, "rows": self.rows if small else None}

    def __repr__(self) -> str:
        return (
            f"Design(response={self.response!r}, n={self.n}, terms={len(self.terms)},"
            f" columns={len(self.columns)}, intercept={self.intercept})"
        )


def data_options(options: Any) -> Any:
    return {name: value for name, value in options.items() if name in DataOptions.__optional_keys__}


def as_design(data: Any, y: Any, options: Any) -> Design:
    """The design that a function was given, or a new one from its data and data options."""
    given = data_options(options)
    if not isinstance(data, Design):
        return Design(data, y, **given)
    if extra := [name for name, value in {"y": y, **given}.items() if value is not None]:
        raise InputError(f"{extra[0]} cannot change a Design; give it when the Design is made")
    return data


def refuse_unknown(options: Any, known: Any) -> None:
    for name in options:
        if name not in known.__optional_keys__:
            hint = suggestion(name, sorted(known.__optional_keys__))
            raise TypeError(f"there is no option {name!r}; {hint}")
