"""Errors and warnings as single lines that speak of options, not of keywords."""

import re
import sys

from fastsel.cli.methods import METHODS
from fastsel.cli.options import flag
from fastsel.results.text import one_line

_KEYWORDS = {keyword for method in METHODS.values() for keyword in method.keywords}
_KEYWORDS |= {"formula", "validation", "seed"}
_OWN_FLAGS = {"y": "response", "folds": "cv"}  # at the start of a message
_QUOTED_OR_WORD = re.compile(r"""(?<!\w)(['"])(?:\\.|.)*?\1|(?<![\w-])\w+""")
# Where a keyword that is also an English word, such as "include", means the option.
_BEFORE_KEYWORD = ("out with ", "it in ", "is in ", "term in ", "but ")
_PHRASES = {
    "out with predictors": "out with --ignore",
    "missing='raise'": "--missing is raise",
    ", or use iter_sse": "",
    "for one bound, t;": "for one bound, --t;",
    "give t in place of alpha": "give --t in place of --alpha",
    "each of alphas": "each of --alphas",
    "stop='never'": "--stop never",
    "with criterion": "with --criterion",
    "use choose": "use --choose",
    "smaller start": "smaller --start",
    "in start or include": "in --start or --include",
}


def report(kind: str, message: str) -> None:
    print(f"fastsel: {kind}: {one_line(message)}", file=sys.stderr)


def in_command_line_terms(message: str) -> str:
    """The library's message with flags for keywords. The user's own quoted names are left alone."""

    def translate(match: re.Match[str]) -> str:
        word, before = match[0], message[: match.start()]
        if word in _OWN_FLAGS and not before:
            return flag(_OWN_FLAGS[word])
        is_option = not word.isalpha() or not before or before.endswith(_BEFORE_KEYWORD)
        return flag(word) if word in _KEYWORDS and is_option else word

    for phrase, replacement in _PHRASES.items():
        message = message.replace(phrase, replacement)
    return _QUOTED_OR_WORD.sub(translate, message)
