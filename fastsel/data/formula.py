"""A formula as variables and their products. formulaic parses it; fastsel codes the factors."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fastsel.data.expression import Basis, Expression, compile_expression, complete_rows
from fastsel.data.formula_parser import bounded_parser
from fastsel.data.table import Table
from fastsel.errors import InputError
from fastsel.extras import require
from fastsel.names import Names

_COLUMN_ONE = "\0 1"  # formulaic would take a column named 1 for the intercept


@dataclass(frozen=True)
class Formula:
    response: Expression
    variables: tuple[Expression, ...]
    products: tuple[tuple[int, ...], ...]  # the variables of each term
    intercept: bool

    @property
    def term_names(self) -> tuple[str, ...]:
        return tuple(":".join(self.variables[v].name for v in term) for term in self.products)

    @property
    def expressions(self) -> tuple[Expression, ...]:
        return self.response, *self.variables

    def untrained(self) -> "Formula":
        response, *variables = (replace(e, state={}, is_by_row=True) for e in self.expressions)
        return replace(self, response=response, variables=tuple(variables))

    def train(self, table: Table) -> tuple[Any, "Evaluated"]:
        """The response's values, and the variables'."""
        everything = self.expressions
        complete = None
        if any(variable.code for variable in everything):
            used = dict.fromkeys(name for variable in everything for name in variable.columns)
            complete = complete_rows([table.column(table.columns.find("formula", n)) for n in used])
            complete = complete if complete is None or complete.any() else None
        response, *values = (variable.train(table, complete) for variable in everything)
        if isinstance(response, Basis):
            raise InputError(f"formula: the response {self.response.name!r} has several columns")
        return response, Evaluated(tuple(v.name for v in self.variables), values, table.length)


class Evaluated(Table):
    """The variables as a table, in which one column may be a matrix."""

    def __init__(self, names: tuple[str, ...], values: list[Any], length: int) -> None:
        self.columns, self.length = Names("variable", names), length
        self.frame, self.matrix, self.is_named = None, None, True
        self.labels = {at: v.labels for at, v in enumerate(values) if isinstance(v, Basis)}
        self._values = [value.values if isinstance(value, Basis) else value for value in values]

    def column(self, position: int) -> Any:
        return self._values[position]


def parse_formula(text: str, table: Table, others: Sequence[str]) -> Formula:
    """`others` are the columns that a dot stands for, before the response's are taken out."""
    left, _ = _sides(text, ())
    if len(left) != 1 or len(left[0].factors) != 1:
        raise InputError(f"formula: {text!r} must have one response to the left of ~")
    response = _variable(left[0].factors[0], table)
    dot = [_COLUMN_ONE if name == "1" else name for name in others if name not in response.columns]
    _refuse_slips(text, table)
    positions: dict[str, int] = {}
    variables: list[Expression] = []
    products, intercept = [], False
    for term in _sides(text, dot)[1]:
        if [(f.expr, f.eval_method.value) for f in term.factors] == [("1", "literal")]:
            intercept = True
            continue
        for factor in term.factors:
            if positions.setdefault(factor.expr, len(variables)) == len(variables):
                variables.append(_variable(factor, table))
        products.append(tuple(positions[factor.expr] for factor in term.factors))
    if response.name in positions:
        raise InputError(f"{response.name!r} is both the response and one of the predictors")
    if not products:
        raise InputError(f"formula: {text!r} has no terms to choose from")
    return Formula(response, tuple(variables), tuple(products), intercept)


def _sides(text: str, dot: Collection[str]) -> tuple[list[Any], list[Any]]:
    formulaic = require("formulaic", "a formula")
    try:
        parsed = formulaic.Formula(
            text, _parser=bounded_parser(), _context={"__formulaic_variables_available__": dot}
        )
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"formula: cannot read {text!r}: {reason}") from error
    except RecursionError as error:
        raise InputError("formula: it has too many terms to parse; use . for them") from error
    sides = getattr(parsed, "lhs", None), getattr(parsed, "rhs", None)
    if not all(isinstance(side, formulaic.SimpleFormula) for side in sides):
        raise InputError(f"formula: {text!r} must have the form 'response ~ terms'")
    return list(sides[0] or ()), list(sides[1] or ())


def _variable(factor: Any, table: Table) -> Expression:
    if factor.eval_method.value == "python":
        return compile_expression(factor.expr, table)
    if factor.eval_method.value == "literal":
        raise InputError(f"formula: {factor.expr} is not a column; for arithmetic, write I(2 * x)")
    name = "1" if factor.expr == _COLUMN_ONE else factor.expr
    return Expression(name, (name,))


def _refuse_slips(text: str, table: Table) -> None:
    """What a formula would pass over in silence: `- typo`, and `x^2`, which is x."""
    tokenize = require("formulaic.parser.algos.tokenize", "a formula").tokenize
    tokens = [(token.kind.value, token.token) for token in tokenize(text)]
    for (kind, word), (_, following) in zip(tokens, [*tokens[1:], ("", "")], strict=True):
        if kind == "name" and word != ".":
            table.columns.find("formula", word)
            if word == "1":
                raise InputError(
                    "formula: `1` would mean the intercept; write Q('1') for the column"
                )
        if kind in ("name", "python") and word != "." and following in ("^", "**"):
            raise InputError(f"formula: {word}{following}2 is only {word}; write I({word}**2)")
