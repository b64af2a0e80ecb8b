"""One view of arrays and of pandas, polars and Arrow tables. Tall data is never copied."""

import sys
from collections.abc import Container, Mapping
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastsel.data.foreign import foreign_frame, foreign_numbers, foreign_values, foreign_vector
from fastsel.errors import InputError
from fastsel.names import Names, refuse_repeats

NUMERIC = "biuf"  # dtype kinds
SMALL = 1 << 18  # up to this many values, a copy costs less than avoiding one

Numbers = NDArray[Any]


class Table:
    """Named columns of one length.

    `matrix`, if there is one, holds them side by side, but for those at the positions in `apart`.
    """

    apart: Container[int] = ()
    _retyped: Container[int] = ()  # a copy would turn flags into numbers, and round long integers

    def __init__(self, data: Any) -> None:
        self.frame: Any = _as_frame(data)
        self.is_named = self.frame is not None
        self.matrix: Numbers | None = None
        self.row_labels = data.index if self.is_named and _is_pandas(data) else None
        if self.frame is None:
            array = _as_matrix(data)
            self.length, width = array.shape
            self.columns = Names("column", array_names(width))
            if array.dtype.kind in NUMERIC:
                self.matrix = array
            else:
                import pandas as pd

                self.frame = pd.DataFrame(array).infer_objects()
        else:
            self.length = len(self.frame)
            self.columns = Names("column", tuple(map(str, self.frame.columns)))
            # A table that is not tall is hardly larger than its design, and slow to read by column.
            width = len(self.columns.names)
            if self.length * width <= SMALL or self.length <= 4 * width:
                self._copy_numbers()

    def _copy_numbers(self) -> None:
        frame, width = self.frame, len(self.columns.names)
        if _is_pandas(frame):
            kinds = list(frame.dtypes)
            plain = [at for at, kind in enumerate(kinds) if _is_plain_number(kind)]
            values = (frame if len(plain) == width else frame.take(plain, axis=1)).to_numpy(float)
            floats = [at for at in plain if kinds[at].kind == "f"]
        else:
            plain, floats, values = foreign_numbers(frame)
        self._retyped = set(range(width)).difference(floats)
        if len(plain) == width:
            self.matrix = values
        elif plain:
            self.matrix = np.zeros((self.length, width), order="F")
            self.matrix[:, plain], self.apart = values, set(range(width)).difference(plain)

    def column(self, position: int) -> Any:
        """A numeric array if the column's type is numeric, and a pandas Series if not."""
        if self.matrix is not None and position not in self._retyped:
            return self.matrix[:, position]
        if _is_pandas(self.frame):
            return _unwrap(self.frame.iloc[:, position])
        return foreign_values(self.frame.get_column(self.columns.names[position]))

    def vector(self, role: str, given: Any) -> tuple[str, int | None, Any]:
        """The name, position and values of a column given by name or as values."""
        if isinstance(given, str | int | np.integer):
            position = self.columns.find(role, given)
            return self.columns.names[position], position, self.column(position)
        values, name = as_vector(role, given), getattr(given, "name", None)
        if len(values) != self.length:
            raise InputError(f"X has {self.length:,} rows, but {role} has {len(values):,}")
        is_labelled = self.is_named and _is_pandas(self.frame) and _is_pandas(given)
        if is_labelled and _is_shuffled(self.frame.index, given.index):
            raise InputError(
                f"X and {role} have the same row labels in different orders; align them with"
                f" {role}.loc[X.index], or pass {role}.to_numpy() to pair rows by position"
            )
        if not (isinstance(name, str) and name):
            return role, None, values
        # As in (frame, frame["y"]): the response must not become its own best predictor.
        return name, self.position_of(name, values) if role == "y" else None, values

    def position_of(self, name: str, values: Any) -> int | None:
        """Where the table has a column of this name with these same values."""
        if name not in self.columns:
            return None
        position = self.columns.names.index(name)
        own = self.column(position)
        numeric = isinstance(own, np.ndarray) and isinstance(values, np.ndarray)
        return position if numeric and np.array_equal(own, values, equal_nan=True) else None


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def is_table(data: Any) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "columns")


@cache
def array_names(width: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(width))


def _is_pandas(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series)


def _is_plain_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in NUMERIC


def _unwrap(series: Any) -> Any:
    if _is_plain_number(series.dtype):
        return series.to_numpy()
    if series.dtype.kind in NUMERIC:  # nullable
        if not series.hasnans and hasattr(series.dtype, "numpy_dtype"):
            return series.to_numpy(series.dtype.numpy_dtype)
        return series.to_numpy(float, na_value=np.nan)
    return series


def _as_frame(data: Any) -> Any:
    """A pandas or narwhals frame over the columns of any kind of table; None for an array."""
    if isinstance(data, np.ndarray):
        names = data.dtype.names
    elif _is_pandas(data):
        return data if data.ndim == 2 else data.to_frame("x0" if data.name is None else data.name)
    elif isinstance(data, Mapping):
        names = tuple(data)
    elif is_dask(data):
        raise InputError("only a design can be made from a Dask table; pass table.compute()")
    else:
        return None if isinstance(data, list | tuple) else foreign_frame(data)
    if names is None:
        return None
    import pandas as pd

    refuse_repeats("more than one column is named", tuple(map(str, names)))
    given = {name: data[name] for name in names}
    labelled = [(name, column.index) for name, column in given.items() if _is_pandas(column)]
    for (first, index), (second, other) in pairwise(labelled):
        if _is_shuffled(index, other):
            raise InputError(
                f"columns {first!r} and {second!r} have the same row labels in different orders;"
                " align them with pandas.DataFrame(table)"
            )
    columns = {name: _lone_column(column) for name, column in given.items()}
    lengths = {len(column) if np.ndim(column) == 1 else -1 for column in columns.values()}
    if len(lengths) > 1 or -1 in lengths:
        raise InputError("the table's columns must be one-dimensional, and all of one length")
    return pd.DataFrame(columns, copy=False)


def _lone_column(column: Any) -> Any:
    import pandas as pd

    if (values := foreign_vector(column)) is not None:
        column = values
    if isinstance(column, list | tuple | pd.Series | pd.api.extensions.ExtensionArray):
        return pd.Series(column).array
    return as_array("a column", column)


def as_array(role: str, data: Any) -> Numbers:
    if isinstance(data, np.ma.MaskedArray):
        return np.where(data.mask, np.nan, data.data) if np.any(data.mask) else data.data
    if hasattr(data, "toarray"):
        raise InputError(f"{role} is a sparse matrix; pass {role}.toarray()")
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError(f"the rows of {role} are not all of one length") from error
    # numpy turns the numbers in a list that also holds text into text.
    return np.array(data, object) if array.dtype.kind == "U" else array


def _as_matrix(data: Any) -> Numbers:
    values = foreign_vector(data)
    array = as_array("X", data if values is None else values)
    if array.ndim not in (1, 2):
        found = f"has shape {array.shape}" if array.ndim else f"is of type {type(data).__name__}"
        raise InputError(f"X must be a table or a two-dimensional array, but {found}")
    return array if array.ndim == 2 else array[:, None]


def as_vector(role: str, data: Any) -> Any:
    if _is_pandas(data) and data.ndim == 1:
        return _unwrap(data)
    if (values := foreign_vector(data)) is not None:
        return values
    array = as_array(role, data)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{role} must be one column of values, but has shape {array.shape}")
    if array.dtype.kind in NUMERIC:
        return array
    import pandas as pd

    return pd.Series(array)


def _is_shuffled(index: Any, other: Any) -> bool:
    return bool(not index.equals(other) and index.is_unique and index.isin(other).all())
