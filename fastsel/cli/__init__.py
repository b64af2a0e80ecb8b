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
from fastsel.errors import ConvergenceError, InputError
from fastsel.extras import MissingExtraError

__all__ = ["main"]

NOT_CONVERGED, BAD_INPUT = 1, 2
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: report("warning", str(message))
            _run(vars(build_parser().parse_args(argv)))
    except (InputError, MissingExtraError, ConvergenceError) as error:
        report("error", in_command_line_terms(str(error)))
        return NOT_CONVERGED if isinstance(error, ConvergenceError) else BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output again as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    return 0


def _run(given: dict[str, Any]) -> None:
    method = METHODS[given["command"]]
    table, response, naming_options = load(given)
    options = {keyword: given[keyword] for keyword in method.keywords if keyword in given}
    result = method.function(table, response, **options | naming_options)
    print(FORMATS[given.get("format", "table")](result, given.get("coef", False)), flush=True)
