"""formulaic's parser, with a limit on the terms that products and powers expand to."""

import math
from functools import cache, partial
from typing import Any

from fastsel.errors import InputError
from fastsel.extras import require

MOST_TERMS = 250_000


@cache
def bounded_parser() -> Any:
    parsing = require("formulaic.parser", "a formula")
    usual = parsing.DefaultOperatorResolver().operators
    cross = next(operator for operator in usual if operator.symbol == ":")

    def bounded(operator: Any) -> Any:
        if operator.symbol not in (":", "*", "**", "^"):
            return operator
        is_product = operator.symbol in (":", "*")
        return type(operator)(
            operator.symbol,
            arity=2,
            precedence=operator.precedence,
            associativity=operator.associativity,
            to_terms=partial(_product, operator) if is_product else partial(_power, cross),
        )

    resolver = type(
        "Resolver", (parsing.DefaultOperatorResolver,), {"operators": list(map(bounded, usual))}
    )
    return parsing.DefaultFormulaParser(resolver())


def _product(operator: Any, left: Any, right: Any) -> Any:
    _refuse_past_limit(len(left) * len(right))
    return operator.to_terms(left, right)


def _power(cross: Any, base: Any, exponent: Any) -> Any:
    """One degree at a time; formulaic would form all m^n products of m terms."""
    if not (written := " ".join(map(str, exponent))).isdecimal():
        raise InputError("formula: a power must be one whole number, as in (a + b)**2")
    degree = min(int(written), len(base))
    count = 0
    for size in range(1, degree + 1):
        _refuse_past_limit(count := count + math.comb(len(base), size))
    terms = base
    for _ in range(1, degree):
        terms = cross.to_terms(terms, base)
    return terms


def _refuse_past_limit(count: int) -> None:
    if count > MOST_TERMS:
        raise InputError(
            f"formula: its interactions come to more than the limit of {MOST_TERMS:,} terms;"
            " use a lower power, or fewer columns"
        )
