"""polars and Arrow tables, through narwhals. A column is converted only when it is used."""

from typing import Any

import numpy as np

from fastsel.errors import InputError
from fastsel.extras import require
from fastsel.names import refuse_repeats

_CODED_TEXT = "fastsel.coded_text"
_WORTH_CODING = 5_000  # rows


def _narwhals() -> Any:
    return require("narwhals.stable.v2", "a polars or Arrow table")


def foreign_frame(data: Any) -> Any:
    """The narwhals frame of a table that narwhals knows; otherwise None."""
    if not (hasattr(data, "collect") or hasattr(data, "columns")):
        return None
    nw = _narwhals()
    if hasattr(data, "column_names"):  # Arrow allows repeats
        refuse_repeats("more than one column is named", data.column_names)
        if not hasattr(data, "to_batches"):  # one batch of a table
            return nw.from_arrow(data, backend="pyarrow")
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise InputError("the table is a lazy query; pass table.collect()")
    return frame if isinstance(frame, nw.DataFrame) else None


def foreign_numbers(frame: Any) -> tuple[list[int], list[int], Any]:
    """The positions of plain numeric columns, and of the floats; and all these, NaN for null."""
    nw, names, kinds = _narwhals(), frame.columns, list(map(type, frame.schema.dtypes()))
    floats, integers = {nw.Float64, nw.Float32}, {nw.Int64, nw.Int32, nw.Int16, nw.Int8, nw.UInt8}
    plain = [at for at, kind in enumerate(kinds) if kind in floats or kind in integers]
    if len(plain) < len(names):
        frame = frame.select([names[at] for at in plain])
    values = np.asarray(frame.to_numpy(), float) if plain else None
    return plain, [at for at in plain if kinds[at] in floats], values


def foreign_vector(data: Any) -> Any:
    """The values of a lone polars or Arrow column; None for anything else."""
    if type(data).__module__.partition(".")[0] not in ("polars", "pyarrow"):
        return None
    nw = _narwhals()
    if hasattr(data, "buffers"):  # one chunk of an Arrow column
        data = nw.dependencies.get_pyarrow().chunked_array([data])
    series = nw.from_native(data, series_only=True, pass_through=True)
    return foreign_values(series) if isinstance(series, nw.Series) else None


def foreign_values(series: Any) -> Any:
    """A numeric array, with NaN for null, or else a pandas Series."""
    nw = _narwhals()
    kind = series.dtype
    if kind.is_numeric() or kind == nw.Boolean:
        has_null_flags = kind == nw.Boolean and series.null_count()
        is_plain = not (kind.is_decimal() or kind == nw.Int128 or has_null_flags)
        return (series if is_plain else series.cast(nw.Float64)).to_numpy()
    import pandas as pd

    if kind in (nw.Categorical, nw.Enum) or (kind == nw.String and len(series) > _WORTH_CODING):
        return _text(series)
    if kind.is_temporal():
        return pd.Series(series.to_numpy())
    return pd.Series(series.to_list(), dtype=object)


def _text(series: Any) -> Any:
    """By its codes, so that each different text is made once, not once a row."""
    import narwhals.stable.v2 as nw
    import pandas as pd

    if series.dtype == nw.Categorical and series.implementation.is_pyarrow():
        return series.to_native().to_pandas()  # narwhals would turn a null into a level
    text = series.cast(nw.String)
    is_ordered = series.dtype == nw.Enum
    levels = list(series.dtype.categories if is_ordered else sorted(text.drop_nulls().unique()))
    if not levels:
        return np.full(len(series), np.nan)
    code = nw.Int8 if len(levels) < 128 else nw.Int32
    codes = text.replace_strict(levels, list(range(len(levels))), default=-1, return_dtype=code)
    column = pd.Series(pd.Categorical.from_codes(codes.to_numpy(), pd.Index(levels)), copy=False)
    column.attrs[_CODED_TEXT] = series.dtype == nw.String
    return column


def is_coded_text(column: Any) -> bool:
    """Whether it is categorical only to save memory, and was plain text to the user."""
    return bool(getattr(column, "attrs", {}).get(_CODED_TEXT))
