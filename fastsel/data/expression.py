"""A variable of a formula: a column, or a Python expression in columns that the user wrote."""

import ast
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from fastsel.data.factors import as_factor, as_numbers, recode
from fastsel.data.foreign import is_coded_text
from fastsel.data.table import Numbers, Table
from fastsel.errors import InputError, listing, suggestion
from fastsel.extras import require

_SEES_MISSING = re.compile(r"\b(fillna|isna|isnull|isnan|notna|notnull|nan_to_num)\(")
_LOOKS_BACK = re.compile(r"\b(lag|shift|diff)\(")


class Basis(NamedTuple):
    """A variable of several columns, such as a spline."""

    values: Numbers
    labels: tuple[str, ...]


class _Module(NamedTuple):
    name: str  # a module itself cannot be pickled


@dataclass
class Expression:
    name: str
    columns: tuple[str, ...]
    code: str | None = None  # in which the columns are _0, _1, ...; None for a plain column
    context: dict[str, Any] = field(default_factory=dict)  # what it uses of the caller's own
    state: dict[str, Any] = field(default_factory=dict)  # knots, means and the like
    is_by_row: bool = True  # whether a row's value is the same in any table

    def train(self, table: Table, complete: Numbers | None) -> Any:
        """The values. What the transforms learn, they learn from the complete rows alone."""
        inputs = self._inputs(table, "formula")
        if self.code is None:
            return inputs[0]
        if complete is not None and not self._handles_gaps:
            self._evaluate([column[complete] for column in inputs], int(complete.sum()))
        values = self._values(inputs, table.length)
        if not _LOOKS_BACK.search(self.code):
            self.is_by_row = self._is_by_row(inputs, values, complete)
        return values

    def apply(self, table: Table) -> Any:
        """The values for new rows."""
        inputs = self._inputs(table, "predict")
        if not self.is_by_row:
            raise InputError(
                f"predict: {self.name!r} depends on the other rows of its table, so it cannot be"
                " repeated for new ones; use center(), scale() or fixed numbers in the formula"
            )
        return inputs[0] if self.code is None else self._values(inputs, table.length)

    def agrees_with(self, other: "Expression") -> bool:
        """Whether, trained on different rows, they still mean the same for every row."""
        if not (self.is_by_row and other.is_by_row) or _LOOKS_BACK.search(self.code or ""):
            return False
        try:
            np.testing.assert_equal(self.state, other.state)
        except AssertionError:
            return False
        return True

    def _inputs(self, table: Table, option: str) -> list[Any]:
        return [table.column(table.columns.find(option, name)) for name in self.columns]

    @property
    def _handles_gaps(self) -> bool:
        return any(words.search(self.code or "") for words in (_SEES_MISSING, _LOOKS_BACK))

    def _values(self, inputs: list[Any], length: int) -> Any:
        """Missing wherever an input is: to numpy, `x > 0` would be False there."""
        import pandas as pd

        present = None if self._handles_gaps else complete_rows(inputs)
        if present is None:
            return self._evaluate(inputs, length)
        if not present.any():
            return np.full(length, np.nan)
        values = self._evaluate([column[present] for column in inputs], int(present.sum()))
        take: Any = partial(pd.api.extensions.take, allow_fill=True)
        rows = np.where(present, present.cumsum() - 1, -1)
        if isinstance(values, Basis):
            return values._replace(values=take(values.values, rows))
        return take(values, rows) if isinstance(values, np.ndarray) else values.reindex(rows)

    def _evaluate(self, inputs: list[Any], length: int) -> Any:
        """Numbers, a Basis, or a categorical Series."""
        stateful = require("formulaic.utils.stateful_transforms", "a formula")
        own = {
            name: import_module(value.name) if isinstance(value, _Module) else value
            for name, value in self.context.items()
        }
        columns = {f"_{at}": _as_series(column) for at, column in enumerate(inputs)}
        try:
            with np.errstate(all="ignore"):  # infinity and NaN are reported by name
                found = stateful.stateful_eval(
                    self.code, {**_transforms(), **own, **columns}, None, self.state, None
                )
                return _plain(self.name, found, length)
        except InputError:
            raise
        except Exception as error:  # the user's code may raise anything
            texts = [
                name
                for name, column in zip(self.columns, columns.values(), strict=True)
                if column.dtype.kind not in "biuf"
            ]
            reason = " ".join(str(error).split()) + f"; {listing(texts)} is not numeric" * any(
                texts
            )
            raise InputError(f"formula: cannot evaluate {self.name!r}: {reason}") from error

    def _is_by_row(self, inputs: list[Any], values: Any, complete: Numbers | None) -> bool:
        """Try some rows alone, since `x - x.mean()` would silently mean something else later."""
        whole = values.values if isinstance(values, Basis) else values
        usable = np.arange(len(whole)) if complete is None else np.flatnonzero(complete)
        for row in usable[:: max(len(usable) // 2, 1)].tolist():
            try:
                alone = self._evaluate([_at(column, [row]) for column in inputs], 1)
            except InputError:
                return False
            alone, among = alone.values if isinstance(alone, Basis) else alone, _at(whole, [row])
            if isinstance(alone, np.ndarray) and isinstance(among, np.ndarray):
                if not np.allclose(alone, among, equal_nan=True):
                    return False
            elif list(map(str, alone)) != list(map(str, among)):
                return False
        return True


def compile_expression(text: str, table: Table) -> Expression:
    """Find its columns, and keep their names out of the code: a name may be anything."""
    code = require("formulaic.utils.code", "a formula")
    quoted: dict[str, str] = {}
    tree = ast.parse(code.sanitize_variable_names(text, {}, quoted, template="_q_{}"), mode="eval")
    if any(isinstance(node, ast.BitXor) for node in ast.walk(tree)):
        raise InputError(f"formula: in {text!r}, write a power with **, since ^ is not one")
    renamer = _Renamer(table, quoted)
    renamed = ast.unparse(renamer.visit(tree))
    if not renamer.columns:
        raise InputError(f"formula: {text!r} uses no column of the table")
    return Expression(text, tuple(renamer.columns), renamed, renamer.context)


class _Renamer(ast.NodeTransformer):
    def __init__(self, table: Table, quoted: Mapping[str, str]) -> None:
        self.table, self.quoted, self.scopes = table, quoted, _caller_scopes()
        self.columns: dict[str, int] = {}
        self.context: dict[str, Any] = {}

    def _column(self, name: str) -> ast.Name:
        self.table.columns.find("formula", name)
        return ast.Name(f"_{self.columns.setdefault(name, len(self.columns))}", ast.Load())

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not isinstance(node.func, ast.Name):
            return self.generic_visit(node)
        name = node.func.id
        if name == "Q" and node.args and isinstance(node.args[0], ast.Constant):
            return self._column(str(node.args[0].value))
        if not self._is_known(name, callable):
            raise InputError(
                f"formula: there is no function {name!r}; {suggestion(name, list(_transforms()))}"
            )
        node.args = list(map(self.visit, node.args))
        node.keywords = list(map(self.visit, node.keywords))
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        dotted = ast.unparse(node)  # as in R's Sepal.Length
        return self._column(dotted) if dotted in self.table.columns else self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        name = self.quoted.get(node.id, node.id)
        if name not in self.table.columns and self._is_known(node.id, self._is_setting):
            return node
        return self._column(name)

    def _is_setting(self, value: Any) -> bool:
        """A column from elsewhere could not be found again for new rows."""
        return getattr(value, "shape", ())[:1] != (self.table.length,) or callable(value)

    def _is_known(self, name: str, fits: Callable[[Any], bool]) -> bool:
        if name in _transforms():
            return True
        for scope in self.scopes:
            if name in scope and (isinstance(value := scope[name], ModuleType) or fits(value)):
                is_module = isinstance(value, ModuleType)
                self.context[name] = _Module(value.__name__) if is_module else value
                return True
        return False


def _caller_scopes() -> tuple[Mapping[str, Any], ...]:
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("fastsel."):
        frame = frame.f_back
    return frame.f_locals, frame.f_globals, frame.f_builtins


@cache
def _transforms() -> dict[str, Any]:
    known = require("formulaic.transforms", "a formula")
    spline = partial(known.basis_spline, extrapolation="extend")  # as in R, so that predict works
    spline.__dict__.update(known.basis_spline.__dict__)
    own = {"C": known.stateful_transform(_categorical), "bs": spline, "sqrt": np.sqrt}
    return {**known.TRANSFORMS, **own}


def _categorical(
    data: Any, contrasts: Any = None, *, levels: Any = None, _state: Any = None
) -> Any:
    """C(): only the order of the levels is settled here, the reference first."""
    import pandas as pd

    rules = require("formulaic.transforms.contrasts", "a formula")
    factor = as_factor("C()", pd.Series(data))
    order = list(factor.levels if levels is None else levels)
    if others := [level for level in factor.levels if level not in order]:
        raise ValueError(f"levels lacks {listing(others)}")
    coding = contrasts() if callable(contrasts) else contrasts
    if coding is not None and not isinstance(coding, rules.TreatmentContrasts):
        raise ValueError("only treatment contrasts are offered; no other changes the selection")
    if coding is not None and coding.base in order:
        order.sort(key=lambda level: level != coding.base)
    elif coding is not None and coding.base is not rules.UNSET and not _state:
        raise ValueError(f"there is no level {coding.base!r}; the levels are {listing(order)}")
    elif isinstance(coding, rules.SASContrasts):
        order = order[-1:] + order[:-1]
    _state["trained"] = True
    return pd.Categorical.from_codes(recode(factor, tuple(order)).codes, pd.Index(order))


def complete_rows(columns: list[Any]) -> Numbers | None:
    """Where none of them is missing; None if that is everywhere."""
    gaps = [
        column != column if isinstance(column, np.ndarray) else column.isna() for column in columns
    ]
    gaps = [np.asarray(gap) for gap in gaps if gap.any()]
    return ~np.logical_or.reduce(gaps) if gaps else None


def _at(column: Any, rows: list[int]) -> Any:
    return getattr(column, "iloc", column)[rows]


def _as_series(column: Any) -> Any:
    """Integers become floats, whose powers and products cannot wrap around."""
    import pandas as pd

    numbers = as_numbers(column)
    if numbers is None:
        return (column.astype(object) if is_coded_text(column) else column).reset_index(drop=True)
    return pd.Series(numbers, dtype=bool if numbers.dtype == bool else float, copy=False)


def _plain(name: str, found: Any, length: int) -> Any:
    import pandas as pd

    labels = getattr(getattr(found, "__formulaic_metadata__", None), "column_names", None)
    found = getattr(found, "__wrapped__", found)
    if isinstance(found, dict):
        found = pd.DataFrame({k: v for k, v in found.items() if not str(k).startswith("__")})
    if np.shape(found)[:1] != (length,) or np.ndim(found) > 2:
        raise ValueError("it does not give a value for each row")
    if np.ndim(found) == 2:
        labels = labels or getattr(found, "columns", range(1, found.shape[1] + 1))
        return Basis(np.asarray(found, float), tuple(map(str, labels)))
    series = pd.Series(found, copy=False).reset_index(drop=True)
    if series.dtype.kind in "biuf":
        return series.to_numpy(float, na_value=np.nan)
    if series.dtype.kind in "mMc":
        raise InputError(f"formula: {name!r} is of type {series.dtype}; convert it to numbers")
    numbers = as_numbers(series)
    return series.astype("category") if numbers is None else numbers
