"""Choose the columns and rows that a design uses, and check them."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from fastsel.data.encoding import Encoding, find_groups, refuse_infinity, variables_at
from fastsel.data.factors import (
    Factor,
    all_levels,
    as_factor,
    as_numbers,
    implicit_factor,
    level_counts,
    refuse_vast,
    require_numbers,
    without_unused,
)
from fastsel.data.rows import Rows
from fastsel.data.table import Numbers, Table
from fastsel.errors import InputError, MissingRowsWarning, listing, one_of, warn
from fastsel.kernels.jit import Floats
from fastsel.memory import require_memory
from fastsel.names import FormulaNames, Name, Selection, refuse_repeats

if TYPE_CHECKING:
    from fastsel.data.formula import Formula

_COPIES = 2  # of the reduced matrix, at the least, while it is made


class DataOptions(TypedDict, total=False):
    predictors: Selection | None
    categorical: Selection | None
    groups: Mapping[str, Selection] | None
    intercept: bool
    weights: Name | ArrayLike | None
    frequencies: Name | ArrayLike | None
    missing: Literal["drop", "raise"]


class Sample(NamedTuple):
    encoding: Encoding
    response: str
    rows: Rows
    means: Floats | None  # if the check for missing values has already found them
    dropped: int  # rows with missing values


class NoRowsError(InputError):
    """Fatal for a table, but not for one chunk of it."""


@dataclass
class Chunk:
    """What is noted of some rows, to be judged once all have been seen."""

    formula: "Formula | None" = None  # as parsed for this chunk or an earlier one
    length: int = 0
    dropped: int = 0
    incomplete: dict[str, None] = field(default_factory=dict)  # the columns with missing values
    counts: dict[str, Counter[Any]] = field(default_factory=lambda: defaultdict(Counter))
    orders: dict[str, tuple[Any, ...]] = field(default_factory=dict)  # of each factor's levels

    def report(self, has_rows: bool) -> None:
        if not self.length:
            raise InputError("the data has no rows")
        if self.dropped:
            where = f"missing values in {listing(list(self.incomplete))}"
            if self.dropped == self.length:
                raise InputError(f"no rows are left: every row has {where}")
            warn(
                MissingRowsWarning(f"dropped {self.dropped:,} of {self.length:,} rows for {where}")
            )
        if not has_rows:
            raise InputError("no rows are left: none has a positive weight and frequency")


def select_sample(
    data: Any, y: Any, options: DataOptions, folds: str | None = None, chunk: Chunk | None = None
) -> Sample:
    """`folds` names a column that is no predictor. `chunk` is given for part of a larger table."""
    with np.errstate(all="ignore"):  # infinity and overflow are reported by name
        return _select(data, y, options, folds, chunk)


def _select(
    data: Any, y: Any, options: DataOptions, folds: str | None, chunk: Chunk | None
) -> Sample:
    text = None
    if isinstance(data, str):
        if y is None or isinstance(y, str):
            raise InputError(
                "the data must be an array or a table, or a formula and then a table, not the"
                f" text {data!r}"
            )
        text, data, y = data, y, None
    elif y is None:
        raise InputError("the response is missing: pass (X, y) or (table, 'name')")
    intercept = bool(one_of("intercept", options.get("intercept", True), (True, False)))
    policy = one_of("missing", options.get("missing", "drop"), ("drop", "raise"))
    table = Table(data)
    if table.length == 0 and (chunk is None or text is None):
        raise NoRowsError("the data has no rows")
    missing = _Missing(policy, table.length, chunk)

    reserved = {} if folds is None else {table.columns.find("folds", folds): "folds"}
    vectors: dict[str, tuple[str, Numbers]] = {}
    for role, given in (("y", y), *((r, options.get(r)) for r in ("weights", "frequencies"))):
        if given is not None:
            name, position, column = table.vector(role, given)
            vectors[role] = name, require_numbers(role, name, column)
            if position is not None:
                reserved.setdefault(position, role)
    positions = _predictor_positions(table, options.get("predictors"), reserved)
    width, named, index = len(table.columns.names), table.is_named, table.row_labels
    formula, labels, effects = None, {}, (table.columns, positions)
    if text is not None:
        from fastsel.data.formula import parse_formula

        if chunk is None or chunk.formula is None:
            formula = parse_formula(text, table, [table.columns.names[p] for p in positions])
        else:
            formula = chunk.formula.untrained()
        missing.notes.formula = formula
        if table.length == 0:
            raise NoRowsError("the data has no rows")
        if not formula.intercept and options.get("intercept"):
            raise InputError("intercept is True, but the formula takes the intercept out")
        name, (column, table) = formula.response.name, formula.train(table)
        vectors["y"] = name, require_numbers("y", name, column)
        intercept, labels = intercept and formula.intercept, table.labels
        positions = list(range(len(formula.variables)))
        effects = FormulaNames("term", formula.term_names), list(range(len(formula.products)))
    names = tuple(map(table.columns.names.__getitem__, positions))
    refuse_repeats("more than one column is named", names)
    declared = variables_at("categorical", options.get("categorical"), table.columns, positions)
    groups = find_groups(options.get("groups"), *effects)

    parts = _read_predictors(table, positions, declared, chunk)
    response, y_values = vectors.pop("y")
    sums = [
        missing.scan([names[v]] * len(labels[v]) if v in labels else names[v:], part)
        for v, part in parts.items()
    ]
    sums.append(missing.scan([response], y_values[:, None]))
    weights, frequencies = _read_weights(vectors, missing)
    keep = missing.rows_to_keep(weights)
    used = table.length if keep is None else int(keep.sum())

    levels = {}
    for variable, part in parts.items():
        if isinstance(part, Factor):
            parts[variable] = factor = without_unused(part, keep)
            refuse_vast(names[variable], len(factor.levels))
            levels[variable] = factor.levels
    encoding = Encoding(names, positions, width, named, levels, groups, intercept, formula, labels)
    products = [(variable,) for variable in parts] if formula is None else formula.products
    if formula is not None:
        for name, span in zip(encoding.effects, encoding.spans, strict=True):
            refuse_vast(name, len(span))
    columns = (*[encoding.part(effect, parts) for effect in products], y_values[:, None])
    rows = Rows(columns, encoding.spans[-1].stop + 1, used, keep, weights, frequencies, index)
    require_memory(
        _COPIES * 8 * min(used, rows.width) * rows.width,
        f"a design of {rows.width - 1:,} columns",
        "use fewer predictors, or merge the levels of factors",
    )
    means = None
    if keep is None and weights is None and max(map(len, products)) == 1:
        for place, (variable, part) in enumerate(parts.items() if levels else ()):
            if isinstance(part, Factor):
                first = int(encoding.has_reference(variable, (variable,)))
                sums[place] = level_counts(part, None)[first:]
        means = np.concatenate(sums) / used
    return Sample(encoding, response, rows, means, 0 if keep is None else missing.notes.dropped)


def _predictor_positions(table: Table, given: Any, reserved: dict[int, str]) -> list[int]:
    names = table.columns.names
    if given is None:
        positions = [position for position in range(len(names)) if position not in reserved]
        if twins := [names[p] for p in reserved if names.count(names[p]) > 1]:
            raise InputError(f"more than one column is named {listing(twins)}")
    else:
        positions = table.columns.find_all("predictors", given)
        if clash := [names[p] for p in positions if reserved.get(p) == "y"]:
            raise InputError(f"{clash[0]!r} is both the response and one of the predictors")
    if not positions:
        raise InputError("there are no predictor columns")
    return positions


def _read_predictors(
    table: Table, positions: list[int], declared: list[int], chunk: Chunk | None
) -> dict[int, Numbers | Factor]:
    """Factors and 2-D arrays of numbers, each under the first variable that it holds."""
    parts: dict[int, Numbers | Factor] = {}
    first, alone = 0, {*declared, *(v for v, at in enumerate(positions) if at in table.apart)}
    for variable, (position, following) in enumerate(pairwise([*positions, -1])):
        if variable in alone or table.matrix is None:
            name, column = table.columns.names[position], table.column(position)
            numbers = None if variable in declared else as_numbers(column)
            if numbers is None:
                parts[variable] = _read_factor(name, column, variable in declared, chunk)
            else:
                parts[variable] = numbers.reshape(table.length, -1)
        elif following == position + 1 and variable + 1 not in alone:
            continue  # neighbours in a matrix are read together
        else:
            parts[first] = table.matrix[:, positions[first] : position + 1]
        first = variable + 1
    return parts


def _read_factor(name: str, column: Any, is_declared: bool, chunk: Chunk | None) -> Factor:
    if isinstance(column, np.ndarray):
        refuse_infinity(name, column)
    tally = None if chunk is None or is_declared else chunk.counts[name]
    factor = as_factor(name, column) if is_declared else implicit_factor(name, column, tally)
    if chunk is not None:
        chunk.orders[name] = all_levels(column, factor)
    return factor


def _read_weights(
    vectors: dict[str, tuple[str, Numbers]], missing: "_Missing"
) -> tuple[Floats | None, Floats | None]:
    """Precision times frequency, and frequency."""
    product = frequencies = None
    for role, (name, given) in vectors.items():
        values = given.astype(float, copy=False)
        missing.scan([name], values[:, None])
        if (negative := values < 0).any():
            row = negative.argmax()
            raise InputError(f"{role} must not be negative, but row {row:,} has {values[row]:g}")
        product = values if product is None else product * values
        frequencies = values if role == "frequencies" else None
        if np.isinf(product.sum(where=product > 0)):
            raise InputError(f"the {role} are too large for float64 sums; rescale them")
    return product, frequencies


class _Missing:
    """Finds the incomplete rows, at the cost of one sum for each column that has none."""

    def __init__(self, policy: str, length: int, chunk: Chunk | None) -> None:
        self.policy, self.length, self.is_whole = policy, length, chunk is None
        self.rows: Numbers | None = None
        if chunk is not None:
            self.notes, chunk.length = chunk, length

    @cached_property
    def notes(self) -> Chunk:
        return Chunk(length=self.length)

    def scan(self, names: Sequence[str], part: Numbers | Factor) -> Floats:
        """Note the missing values of these columns, and return their sums."""
        if isinstance(part, Factor):
            self._note(names[0], part.codes < 0)
            return np.zeros(0)
        sums: Floats = np.add.reduce(part, axis=0, dtype=float)
        if not math.isfinite(sum(sums.tolist())):
            for column in np.flatnonzero(~np.isfinite(sums)).tolist():
                refuse_infinity(names[column], part[:, column])
                self._note(names[column], np.isnan(part[:, column]))
        return sums

    def _note(self, name: str, absent: Numbers) -> None:
        if not absent.any():
            return
        if self.is_whole and absent.all():
            raise InputError(f"{name!r} has no values: every row is missing")
        if self.policy == "raise":
            raise InputError(
                f"{name!r} is missing in {absent.sum():,} of {len(absent):,} rows, first in row"
                f" {absent.argmax():,} (counting from 0), and missing='raise'"
            )
        self.rows = absent if self.rows is None else self.rows | absent
        self.notes.incomplete[name] = None

    def rows_to_keep(self, weights: Floats | None) -> Numbers | None:
        keep = None
        if self.rows is not None:
            keep, self.notes.dropped = ~self.rows, int(self.rows.sum())
        if weights is not None and not (positive := weights > 0).all():
            keep = positive if keep is None else keep & positive
        if keep is not None and self.is_whole:
            self.notes.report(bool(keep.any()))
        elif keep is not None and not keep.any():
            raise NoRowsError("no rows are left")
        return keep
