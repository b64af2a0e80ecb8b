"""The `fastsel` command."""

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from fastsel.cli.inputs import load
from fastsel.cli.messages import in_command_line_terms, report
from fastsel.cli.methods import METHODS
from fastsel.cli.output import FORMATS
from fastsel.cli.parser import build_parser
from fastsel.cli.plotting import check_plot, save_plot
from fastsel.errors import ConvergenceError, InputError
from fastsel.extras import MissingExtraError
from fastsel.methods.validation import cross_validate

__all__ = ["main"]

UNFINISHED, BAD_INPUT = 1, 2
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: report("warning", str(message))
            _run(vars(build_parser().parse_args(argv)))
    except (InputError, MissingExtraError, ConvergenceError, TimeoutError) as error:
        report("error", in_command_line_terms(str(error)))
        return UNFINISHED if isinstance(error, ConvergenceError | TimeoutError) else BAD_INPUT
    except MemoryError as error:
        report("error", f"out of memory: {str(error) or 'the problem is too large'}")
        return UNFINISHED
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output again as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    return 0


def _run(given: dict[str, Any]) -> None:
    method = METHODS[given["command"]]
    check_plot(given, method)
    options = {keyword: given[keyword] for keyword in method.keywords if keyword in given}
    validation = _validation(given)
    data, options = load(given, options)
    if validation:
        result = cross_validate(method.function, *data, **validation | options)
    else:
        result = method.function(*data, **options)
    print(FORMATS[given.get("format", "table")](result, given.get("coef", False)), flush=True)
    if "plot" in given:
        save_plot(result, given["plot"], given.get("plot_kind"))


def _validation(given: dict[str, Any]) -> dict[str, Any]:
    keywords = {"cv": "folds", "validation": "validation", "seed": "seed"}
    found = {keywords[option]: given[option] for option in keywords if option in given}
    if "cv" in given and "validation" in given:
        raise InputError("--validation is one set in place of folds, so it cannot go with --cv")
    if list(found) == ["seed"]:
        raise InputError("--seed needs --cv or --validation; nothing else is random")
    return found
