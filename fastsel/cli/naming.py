"""From names as they are typed to the names in the table."""

import csv
import unicodedata
from collections.abc import Iterable
from typing import Any

from fastsel.cli.options import flag
from fastsel.errors import InputError
from fastsel.names import Names


def split_list(text: str) -> list[str]:
    """Items between commas. Double quotes protect a comma, as in a CSV file."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]


def fold(name: str) -> str:
    """What is the same however a name is capitalised, spaced or composed."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


class TypedNames:
    """Finds names exactly, or else whatever their case and spacing, if only one fits.

    Unless it is strict, it leaves any other name for the library to look up.
    """

    def __init__(self, kind: str, names: Iterable[str], is_strict: bool = True) -> None:
        self._is_strict = is_strict
        self._known = Names(kind, tuple(dict.fromkeys(names)))
        self._by_folded: dict[str, list[str]] = {}
        for name in self._known.names:
            self._by_folded.setdefault(fold(name), []).append(name)

    def __contains__(self, text: str) -> bool:
        return fold(text) in self._by_folded

    def one(self, keyword: str, text: str) -> str:
        alike = self._by_folded.get(fold(text), [])
        name = alike[0] if len(alike) == 1 else text
        if self._is_strict:
            self._known.find(flag(keyword), name)
        return name

    def several(self, keyword: str, texts: list[str]) -> list[str]:
        """A text that is a whole name is never split at its commas."""
        items = [item for text in texts for item in ([text] if text in self else split_list(text))]
        return [self.one(keyword, item) for item in items]

    def mapping(self, keyword: str, texts: list[str]) -> dict[str, list[str]]:
        """From texts of the form KEY=NAMES. The keys stay as they were typed."""
        found: dict[str, list[str]] = {}
        for text in texts:
            signs = [at for at, character in enumerate(text) if character == "=" and at]
            if not signs:
                raise InputError(f"{flag(keyword)} takes the form NAME=A,B, not {text!r}")
            at = next((at for at in signs if text[:at] in self), signs[0])  # a name may hold "="
            found.setdefault(text[:at].strip(), []).extend(self.several(keyword, [text[at + 1 :]]))
        return found

    def numbers(self, keyword: str, texts: list[str]) -> dict[str, float]:
        """From texts of the form NAME=NUMBER. Other names are left for the library to look up."""
        found = {}
        for text in texts:
            for item in [text] if text.rpartition("=")[0] in self else split_list(text):
                name, _, number = (part.strip() for part in item.rpartition("="))
                try:
                    value = float(number if name else "")
                except ValueError:
                    form = "takes the form NAME=NUMBER"
                    raise InputError(f"{flag(keyword)} {form}, not {item!r}") from None
                found[self.one(keyword, name) if name in self else name] = value
        return found


def resolve_columns(given: dict[str, Any], header: list[str]) -> dict[str, Any]:
    """The given options that name columns, in the library's forms."""
    found: dict[str, Any] = {}
    columns = TypedNames("column", header)
    for keyword in ("response", "weights", "frequencies"):
        if keyword in given:
            found[keyword] = columns.one(keyword, given[keyword])
    for keyword in ("predictors", "ignore", "categorical"):
        if keyword in given:
            found[keyword] = columns.several(keyword, given[keyword])
    return found


def resolve_terms(given: dict[str, Any], names: list[str], is_strict: bool) -> dict[str, Any]:
    """The same for those that name terms."""
    found: dict[str, Any] = {}
    terms = TypedNames("term", names, is_strict)
    for keyword in ("include", "exclude", "start"):
        if keyword in given:
            found[keyword] = terms.several(keyword, given[keyword])
    if "penalty_factors" in given:
        found["penalty_factors"] = terms.numbers("penalty_factors", given["penalty_factors"])
    if "at_most_one" in given:
        found["at_most_one"] = [terms.several("at_most_one", [t]) for t in given["at_most_one"]]
    for term, needs in terms.mapping("requires", given.get("requires", [])).items():
        found.setdefault("requires", {}).setdefault(terms.one("requires", term), []).extend(needs)
    return found
