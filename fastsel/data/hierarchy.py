"""Which terms are lower terms of which: a of a:b, and x of I(x**2)."""

import ast
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import product

from fastsel.data.expression import Expression

Powers = Counter[Hashable]  # a product of powers
_POWER_IN_NAME = re.compile(r"(.+?) ?(?:\^|\*\*) ?(\d)")
_TIMES_IN_NAME = re.compile(r" ?(?::|(?<!\*)\*(?!\*)) ?")


def lower_terms(terms: Sequence[Powers]) -> dict[int, list[int]]:
    """For each term, the others that divide it."""
    having: dict[frozenset[Hashable], list[int]] = {}
    for position, powers in enumerate(terms):
        having.setdefault(frozenset(powers), []).append(position)
    found = {}
    for position, powers in enumerate(terms):
        subsets = (
            frozenset(base for base, kept in zip(powers, choice, strict=True) if kept)
            for choice in product((True, False), repeat=len(powers))
        )
        few = 2 ** len(powers) < len(having)
        alike = (other for bases in (subsets if few else having) for other in having.get(bases, ()))
        if lower := [other for other in alike if terms[other] < powers]:
            found[position] = sorted(lower)
    return found


def powers_in_name(name: str) -> Powers:
    """For a column such as age:bmi, age*bmi or age^2. Nothing is evaluated."""
    powers: Powers = Counter()
    for part in _TIMES_IN_NAME.split(name):
        match = _POWER_IN_NAME.fullmatch(part)
        powers[match[1] if match else part] += max(int(match[2]), 1) if match else 1
    return powers


def powers_in(variable: Expression) -> Powers:
    if variable.code is None:
        return powers_in_name(variable.name)

    def powers(node: ast.expr) -> Powers:
        match node:
            case ast.Name(name) if name[1:].isdigit():
                return Counter([variable.columns[int(name[1:])]])
            case ast.Constant():
                return Counter()
            case ast.Call(ast.Name("I"), [inner]) | ast.BinOp(inner, ast.Div(), ast.Constant()):
                return powers(inner)
            case ast.BinOp(left, ast.Mult(), right):
                return powers(left) + powers(right)
            case ast.Call(ast.Attribute(_, "square"), [base]):
                return powers(base) + powers(base)
            case ast.BinOp(base, ast.Pow(), ast.Constant(int(times))) | ast.Call(
                ast.Attribute(_, "power"), [base, ast.Constant(int(times))]
            ) if times > 0:
                return Counter({key: power * times for key, power in powers(base).items()})
        # Any other function, such as log(x), is a variable in its own right.
        spelled = re.sub(r"\b_(\d+)\b", lambda m: variable.columns[int(m[1])], ast.unparse(node))
        return Counter([("function", spelled)])

    return powers(ast.parse(variable.code, mode="eval").body)
