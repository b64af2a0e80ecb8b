"""A Dask array or data frame as data. Each partition is summarised where it lives."""

from typing import Any

import numpy as np

from fastsel.data.chunks import Part, finish, merge_parts, summarise_chunk
from fastsel.data.merging import Summary
from fastsel.data.sample import Chunk, DataOptions
from fastsel.data.table import as_vector, is_dask
from fastsel.errors import InputError
from fastsel.extras import require

_FAN_IN = 8


def is_partitioned(data: Any, y: Any) -> bool:
    return is_dask(y if isinstance(data, str) else data)


def summarise_partitions(data: Any, y: Any, options: DataOptions) -> Summary:
    dask = require("dask", "a Dask table")
    text, table = (data, y) if isinstance(data, str) else (None, data)
    if _is_array(table) and table.ndim == 2:
        table = table.rechunk({1: -1})  # a block must hold whole rows
    if y is None:
        raise InputError("the response is missing: pass (X, y) or (table, 'name')")
    given: dict[str, Any] = {"y": None if text else y, **options}
    vectors = {
        role: _aligned(role, given.pop(role), table)
        for role in ("y", "weights", "frequencies")
        if not isinstance(given.get(role), str | int | None)
    }
    # A formula may use the caller's own functions, which only this thread can see.
    formula = None
    if text is not None:
        formula = summarise_chunk(1, text, _sample_of(table), given, Chunk()).notes.formula

    def summarise(number: int, block: Any, columns: dict[str, Any]) -> Part:
        own = given | columns
        response = own.pop("y")
        first, second = (block, response) if text is None else (text, block)
        return summarise_chunk(number, first, second, own, Chunk(formula))

    parts = [
        dask.delayed(summarise)(at + 1, block, {role: v[at] for role, v in vectors.items()})
        for at, block in enumerate(_blocks(table))
    ]
    while len(parts) > 1:
        starts = range(0, len(parts), _FAN_IN)
        parts = [dask.delayed(merge_parts)(parts[at : at + _FAN_IN]) for at in starts]
    return finish(parts[0].compute())


def _is_array(collection: Any) -> bool:
    return hasattr(type(collection), "rechunk")


def _sample_of(table: Any) -> Any:
    """Its columns, with no rows."""
    return np.empty((0, *table.shape[1:])) if _is_array(table) else table._meta


def _blocks(collection: Any) -> list[Any]:
    if not _is_array(collection):
        return list(collection.to_delayed())
    # Optimised apart, X and y would each recompute what they share.
    return list(collection.to_delayed(optimize_graph=False).ravel())


def _aligned(role: str, values: Any, table: Any) -> list[Any]:
    """The values for each of the table's partitions."""
    heights: Any = table.chunks[0] if _is_array(table) else [np.nan]
    if not is_dask(values):
        if np.isnan(heights).any():
            dask = require("dask", "a Dask table")
            heights = dask.compute(*map(dask.delayed(len), _blocks(table)))
        values, ends = as_vector(role, values), np.cumsum(heights)
        _refuse_length(role, len(values), ends[-1])
        return np.split(np.asarray(values), ends[:-1])
    if _is_array(values) and not np.isnan([*heights, *values.chunks[0]]).any():
        _refuse_length(role, len(values), sum(heights))
        values = values.rechunk({0: heights})
    if values.npartitions != table.npartitions:
        raise InputError(
            f"X has {table.npartitions:,} partitions, but {role} has {values.npartitions:,};"
            " partition them alike"
        )
    return _blocks(values)


def _refuse_length(role: str, length: int, expected: int) -> None:
    if length != expected:
        raise InputError(f"X has {expected:,} rows, but {role} has {length:,}")
