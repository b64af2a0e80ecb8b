"""What each column of a table is for, from the options as they were typed."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fastsel.cli.naming import TypedNames, resolve_columns, resolve_terms
from fastsel.data.table import Table
from fastsel.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd

# Text in quotes, which is passed over; or a name that is neither a function's nor a keyword's.
_NAME_IN_FORMULA = re.compile(
    r"""(['"]).*?\1|`([^`]+)`|(?<![\w.])([^\W\d][\w.]*+)(?!\s*(\(|=[^=]))"""
)


@dataclass(frozen=True)
class Roles:
    response: str | None
    formula: str | None
    folds: str | None  # a column of labels
    options: dict[str, Any]  # those that name columns or terms, in the library's forms
    spellings: dict[str, str]  # of the columns that the formula spells in its own way
    # The columns in use whose text is to be checked, and whether each may be a factor.
    checked: dict[str, bool]
    used: list[str]


def find_roles(given: dict[str, Any], table: "pd.DataFrame") -> Roles:
    formula = given.get("formula")
    if formula is not None and "response" in given:
        raise InputError("--formula names the response, so it cannot go with --response")
    if formula is None and "response" not in given:
        raise InputError(
            f"--response is required, or --formula; the columns are {listing(list(table.columns))}"
        )
    spellings = {} if formula is None else _spellings(formula, list(table.columns))
    table = table[:0].rename(columns=spellings)
    header = list(table.columns)
    named = resolve_columns(given, header)
    folds = given["cv"] if isinstance(given.get("cv"), str) else None
    folds = folds and TypedNames("column", header).one("cv", folds)
    numbers = [named[role] for role in ("response", "weights", "frequencies") if role in named]
    response, ignored = named.pop("response", None), named.pop("ignore", [])
    candidates = named.get("predictors", [n for n in header if n not in (*numbers, folds)])
    named["predictors"] = used = [name for name in candidates if name not in ignored]
    terms, declared = header, named.get("categorical", [])
    if formula is not None:
        from fastsel.data.formula import parse_formula

        parsed = parse_formula(formula, Table(table), used)
        terms, numbers = list(parsed.term_names), [*numbers, *parsed.response.columns]
        used = list(dict.fromkeys(name for v in parsed.variables for name in v.columns))
        factors = (v for v in parsed.variables if (v.code or "").startswith("C("))
        declared = [*declared, *(name for variable in factors for name in variable.columns)]
    if "groups" in given:
        effects = TypedNames("column" if formula is None else "term", terms, formula is None)
        named["groups"] = effects.mapping("groups", given["groups"])
    named |= resolve_terms(given, [*terms, *named.get("groups", ())], formula is None)
    checked = {name: name not in numbers for name in (*numbers, *used) if name not in declared}
    return Roles(response, formula, folds, named, spellings, checked, [*numbers, *used])


def refuse_empty(names: list[str], roles: Roles) -> None:
    if empty := [name for name in names if roles.checked.get(name, True)]:
        raise InputError(f"there are no values in {listing(empty)}; leave it out with --ignore")


def _spellings(formula: str, header: list[str]) -> dict[str, str]:
    typed = [name for m in _NAME_IN_FORMULA.finditer(formula) if (name := m[2] or m[3])]
    columns = TypedNames("column", header, is_strict=False)
    found = {columns.one("formula", name): name for name in typed}
    return {own: name for own, name in found.items() if own not in typed}
