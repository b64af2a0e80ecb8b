"""The argument parser, built from the tables of methods and options."""

from argparse import SUPPRESS, ArgumentParser
from typing import NoReturn

from fastsel import __version__
from fastsel.cli.inputs import EXAMPLES
from fastsel.cli.methods import METHODS
from fastsel.cli.options import COLUMNS, DATA, FILE, OUTPUT, VALIDATION, flag
from fastsel.errors import InputError


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="fastsel",
        description="Fast, exact selection of linear regression models.",
        epilog="Try: fastsel best --example cement. For options: fastsel METHOD --help",
    )
    parser.add_argument("--version", action="version", version=f"fastsel {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="METHOD", required=True)
    for name, method in METHODS.items():
        command = commands.add_parser(
            name,
            help=method.summary,
            description=f"Find {method.summary}.",
            usage="%(prog)s (FILE | --example NAME) (--response NAME | --formula TEXT) [options]",
            epilog="Separate NAMES with commas, or repeat the option.",
            argument_default=SUPPRESS,  # the library's defaults are the only ones
            allow_abbrev=False,  # or a new option could break a script
        )
        command.add_argument(
            "file",
            metavar="FILE",
            nargs="?",
            default=None,
            help="CSV, TSV, Excel, Parquet, Feather, SAS, Stata or SPSS; - for standard input",
        )
        command.add_argument("--example", metavar="NAME", help=", ".join(EXAMPLES))
        sections = {"data": COLUMNS | DATA, **method.sections}
        sections |= {"validation": VALIDATION} if method.predicts else {}
        sections |= {"file": FILE, "output": OUTPUT}
        for heading, options in sections.items():
            group = command.add_argument_group(heading)
            for keyword, settings in options.items():
                group.add_argument(flag(keyword), dest=keyword, **settings)
    return parser
