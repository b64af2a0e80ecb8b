"""New rows, encoded as the training rows were."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastsel.data.encoding import Encoding, refuse_infinity
from fastsel.data.factors import Factor, as_factor, recode, require_numbers
from fastsel.data.rows import Dummies, values_of
from fastsel.data.table import Numbers, Table
from fastsel.errors import InputError, listing
from fastsel.kernels.jit import Floats


def combine(encoding: Encoding, table: Table, coefs: Floats) -> Floats:
    """X·coefs' for a new table, one column for each row of `coefs`.

    Only the variables with a nonzero coefficient are read, and a missing value makes NaN of only
    those results that use it.
    """
    used = np.count_nonzero(coefs, axis=0)
    needed = [
        (effect, slice(span.start, span.stop))
        for effect, span in zip(encoding.products, encoding.spans, strict=True)
        if used[span.start : span.stop].any()
    ]
    values = _read(encoding, table, sorted({v for effect, _ in needed for v in effect}))
    result = np.zeros((table.length, len(coefs)))
    dense = []
    for effect, span in needed:
        part = encoding.part(effect, values)
        if isinstance(part, Dummies):
            effects = np.zeros((part.levels.stop + 1, len(coefs)))
            effects[part.levels] = coefs[:, span].T
            result += effects[part.codes]
        elif table.length:
            dense.append((values_of(part, slice(None)), coefs[:, span]))
    if dense:
        matrix = np.concatenate([columns.T for columns, _ in dense], dtype=float).T
        matrix[np.isnan(matrix)] = 0.0
        result += matrix @ np.hstack([slopes for _, slopes in dense]).T
    for effect, span in needed:
        for variable in effect:
            if (missing := _missing(values[variable])).any():
                result[np.ix_(missing, coefs[:, span].any(axis=1))] = np.nan
    return result


def read_response(encoding: Encoding, name: str, table: Table, given: Any) -> Numbers:
    formula = encoding.formula
    if formula is not None and (given is None or (isinstance(given, str) and given == name)):
        column = formula.response.apply(table)
    elif formula is not None and isinstance(given, str) and given in formula.response.columns:
        raise InputError(f"the model predicts {name!r}, not {given!r}; leave y out to compare that")
    else:
        name, _, column = table.vector("y", name if given is None else given)
    observed = require_numbers("y", name, column)
    refuse_infinity(name, observed)
    return observed


def _missing(value: Numbers | Factor) -> Numbers:
    return value.codes < 0 if isinstance(value, Factor) else np.isnan(value).any(axis=1)  # type: ignore[return-value]


def _read(encoding: Encoding, table: Table, needed: list[int]) -> dict[int, Numbers | Factor]:
    columns: Iterable[Any]
    if encoding.formula is None:
        columns = map(table.column, _locate(encoding, table, needed))
    elif table.is_named or not encoding.named:
        columns = (encoding.formula.variables[variable].apply(table) for variable in needed)
    else:
        raise InputError("predict: a model from a formula needs a table with named columns")
    values: dict[int, Numbers | Factor] = {}
    for variable, column in zip(needed, columns, strict=True):
        name = encoding.variables[variable]
        if variable in encoding.levels:
            values[variable] = _known_factor(name, column, encoding.levels[variable])
            continue
        if variable in encoding.labels:  # all NaN, and 1-D, if no row was complete
            numbers = column.values if hasattr(column, "labels") else column[:, None]
            numbers = np.broadcast_to(numbers, (table.length, len(encoding.labels[variable])))
        else:
            numbers = require_numbers("column", name, column)[:, None]
        for vector in numbers.T:
            refuse_infinity(name, vector)
        values[variable] = numbers
    return values


def _known_factor(name: str, column: Any, levels: tuple[Any, ...]) -> Factor:
    factor, known = as_factor(name, column), set(levels)
    if unseen := [level for level in factor.levels if level not in known]:
        raise InputError(
            f"column {name!r} has the level {listing(unseen, 3)}, which the model was not"
            f" fitted on; its levels are {listing(levels)}"
        )
    return recode(factor, levels)


def _locate(encoding: Encoding, table: Table, needed: list[int]) -> list[int]:
    variables = encoding.variables
    own, given = set(variables), set(table.columns.names)
    # A mere overlap is no sign of shared names: a table's x1, x2, ... are an array's x0, x1, ...
    if table.is_named and (encoding.named or own <= given or given <= own):
        return [table.columns.find("predict", variables[variable]) for variable in needed]
    width = len(table.columns.names)
    if width == encoding.table_width and not encoding.named:
        return [encoding.positions[variable] for variable in needed]
    if width == len(variables):
        return needed
    raise InputError(
        f"X has {width} column{'s' * (width != 1)}, but the model was fitted on"
        f" {len(variables)}: {listing(variables)}" + "; give a single row as [row]" * (width == 1)
    )
