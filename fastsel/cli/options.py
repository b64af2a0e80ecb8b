"""Every option, under the library's keyword for it, as arguments for `argparse`."""

from argparse import ArgumentTypeError, BooleanOptionalAction
from typing import Any

from fastsel import criteria
from fastsel.cli.output import FORMATS

Options = dict[str, dict[str, Any]]


def flag(keyword: str) -> str:
    is_on_by_default = keyword in ("intercept", "standardize", "value_labels")
    return "--" + "no-" * is_on_by_default + keyword.replace("_", "-")


def _value(metavar: str, help: str, type: Any = str) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, "type": type}


def _repeatable(metavar: str, help: str) -> dict[str, Any]:
    return _value(metavar, help) | {"action": "append"}


def _name_or_number(text: str) -> str | float:
    try:
        return float(text)
    except ValueError:
        return text


def _numbers(text: str) -> list[float]:
    try:
        return [float(item) for item in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not numbers between commas") from None


def _count_or_name(text: str) -> int | str:
    return int(text) if text.lstrip("-").isdecimal() else text


def _prior(text: str) -> Any:
    parts = tuple(_name_or_number(part.strip()) for part in text.split(","))
    return parts if len(parts) > 1 else parts[0]


def _separator(text: str) -> str:
    return {"tab": "\t", r"\t": "\t", "space": " "}.get(text, text)


NBEST: Options = {"nbest": _value("N", "models of each size (default: 1)", int)}
TOP: Options = {"top": _value("N", "models to list (default: 1)", int)}

_CRITERIA = f"{', '.join(criteria.NAMES)}, or a number c for n ln(SSE/n) + cp"
CRITERION: Options = {
    "criterion": _value("NAME", f"{_CRITERIA} (default: adjr2)", _name_or_number),
    "sigma2": _value("S2", "error variance for cp and sawa_bic (default: the full MSE)", float),
}

SEARCH: Options = {
    "method": _value("NAME", "how to search, such as enumerate (default: auto)"),
    "max_nodes": _value("N", "stop after so many nodes: a repeatable limit", int),
}

SLENTRY: Options = {
    "slentry": _value("P", "p-value to enter (default: 0.5 in forward, 0.15 in stepwise)", float)
}
SLSTAY: Options = {
    "slstay": _value("P", "p-value to stay (default: 0.1 in backward, 0.15 in stepwise)", float)
}
COMPETITIVE: Options = {
    "competitive": {"action": "store_true", "help": "entries and removals compete, as in R's step"}
}
MOVES: Options = CRITERION | {
    "criterion": _value("NAME", f"move by this, not by p-values: {_CRITERIA}", _name_or_number)
}

STEPS: Options = {
    "stop": _value("NAME", "stop when this criterion stops improving; or never", _name_or_number),
    "choose": _value("NAME", "pick the best step by this criterion, or press", _name_or_number),
    "start": _repeatable("NAMES", "terms in the first model"),
    "max_steps": _value("N", "stop after so many steps", int),
}

ONE_MODEL: Options = {
    "alpha": _value("A", "give only the model that minimises SSE/(2n) + A sum(sd |b|)", float),
    "t": _value("T", "give only least squares subject to sum(sd |b|) <= T", float),
}
GRID: Options = {
    "alphas": _value("NUMBERS", "solve at these alphas (default: at every knot)", _numbers)
    | {"action": "extend"},
    "n_alphas": _value("N", "solve on a geometric grid of so many alphas", int),
    "alpha_min_ratio": _value("R", "that grid's least alpha, over its largest", float),
}
SOLVER: Options = {
    "solver": _value("NAME", "homotopy, descent, or with --t, qp (default: auto)"),
    "tol": _value("GAP", "relative duality gap at which descent stops (default: 1e-10)", float),
}
SHRINKING: Options = {
    "standardize": {"action": "store_false", "help": "penalise |b|, not sd |b|"},
    "penalty_factors": _repeatable("TERM=NUMBER", "multiply that term's penalty"),
    "include": _repeatable("NAMES", "terms that are not penalised"),
    "exclude": _repeatable("NAMES", "terms in no model; the rows used stay the same"),
    "max_size": _value("N", "end the path before a model with more terms", int),
    "refit": {"action": "store_true", "help": "report least squares on each model's columns"},
    "max_iter": _value("N", "fail after so many iterations", int),
}

CONSTRAINTS: Options = {
    "include": _repeatable("NAMES", "terms in every model"),
    "exclude": _repeatable("NAMES", "terms in no model; the rows used stay the same"),
    "min_size": _value("N", "fewest terms", int),
    "max_size": _value("N", "most terms", int),
    "at_most_one": _repeatable("NAMES", "no model has two of these; repeat for another list"),
    "requires": _repeatable("TERM=NAMES", "a model with the term has the others too"),
    "hierarchy": {"action": "store_true", "help": "products and powers need their lower terms"},
}

RUNNING: Options = {
    "threads": _value("N", "threads to use (default: every usable core)", int),
    "progress": {"action": BooleanOptionalAction, "help": "show a bar (default: on a terminal)"},
    "time_limit": _value("SECONDS", "stop then, with the best found so far", float),
}

LONG_RUNNING: Options = RUNNING | {
    "checkpoint": _value("FILE", "save the work every few seconds; the same command resumes it")
}
SUMMING: Options = LONG_RUNNING | {"time_limit": _value("SECONDS", "give up then", float)}

AVERAGING: Options = {
    "g": _value("G", "of Zellner's prior (default: n)", float),
    "model_prior": _value(
        "PRIOR", "uniform (the default), each term's probability, or beta-binomial[,A,B]", _prior
    ),
    "criterion": _value("NAME", "weigh by sbc, aic or aicc, not by a g-prior", _name_or_number),
    "top": _value("N", "most probable models to list (default: 10)", int),
}

VALIDATION: Options = {
    "cv": _value(
        "N|NAME",
        "choose by N-fold cross-validation, or by a column's folds (bare: 10)",
        _count_or_name,
    )
    | {"nargs": "?", "const": 10},
    "validation": _value("SHARE", "choose on one held-out share of the rows, such as 0.25", float),
    "seed": _value("N", "for the random division of the rows (default: 0)", int),
}

COLUMNS: Options = {
    "response": _value("NAME", "the column to predict"),
    "formula": _value(
        "'Y ~ TERMS'", "in place of --response, as in 'log(y) ~ . + a:b + bs(c, df=4)'"
    ),
    "ignore": _repeatable("NAMES", "columns to leave out entirely, such as identifiers"),
}

DATA: Options = {
    "predictors": _repeatable("NAMES", "candidate columns (default: all the others)"),
    "categorical": _repeatable("NAMES", "columns to treat as factors, whatever they hold"),
    "groups": _repeatable("GROUP=NAMES", "columns that are one term, in or out together"),
    "intercept": {"action": "store_false", "help": "fit no intercept"},
    "weights": _value("NAME", "the column of precision weights"),
    "frequencies": _value("NAME", "the column of row counts"),
    "missing": {"choices": ["drop", "raise"], "help": "for incomplete rows (default: drop)"},
}

FILE: Options = {
    "sheet": _value("NAME", "in a workbook (default: the only one that holds data)"),
    "sep": _value("CHAR", "a character, tab or space (default: detect , ; | or tab)", _separator),
    "decimal": _value("CHAR", "the decimal mark, . or , (default: detect it)")
    | {"choices": [".", ","]},
    "thousands": _value("CHAR", "the mark between groups of digits, where in doubt", _separator),
    "na_values": _repeatable("TEXTS", "further marks of a missing value"),
    "skip_rows": _value("N", "lines to skip above the header", int),
    "label_rows": _value("N", "lines of units or labels between the header and the data", int),
    "skip_footer": _value("N", "lines to skip below the data", int),
    "row_names": {"action": "store_true", "help": "the first column only labels the rows"},
    "encoding": _value("NAME", "such as cp1252 or utf-16 (default: utf-8)"),
    "value_labels": {"action": "store_false", "help": "use a Stata or SPSS file's numeric codes"},
    "chunk_rows": _value("N", "read so many rows at a time (default: only for a large file)", int),
}

OUTPUT: Options = {
    "format": {"choices": list(FORMATS), "help": "what to print (default: table)"},
    "coef": {"action": "store_true", "help": "add coefficients"},
    "plot": _value("FILE", "also save a picture, as .png, .pdf or .svg"),
    "plot_kind": _value(
        "KIND",
        "criterion, map, cp or coefs; with --cv, errors or folds; for average, inclusion or size;"
        " for one lasso model, coefs or residuals",
    ),
}
