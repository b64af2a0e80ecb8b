"""A design from a file that is read a chunk at a time."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from fastsel.cli.cells import is_text, refuse_doubtful_text
from fastsel.cli.columns import Roles, find_roles, refuse_empty
from fastsel.cli.reader import read_chunks
from fastsel.data.design import Design
from fastsel.data.sample import DataOptions
from fastsel.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_TEXTS_TO_JUDGE_BY = 500  # so that a faulty column is refused before the file is read to its end


class _TurnedToText(Exception):
    """A column that was read as numbers proves to be text."""


def stream_design(
    given: dict[str, Any], file_options: dict[str, Any], options: dict[str, Any]
) -> tuple[Design, dict[str, Any]]:
    """The design, and the options that are left for the method."""
    # By column, the different texts so far. The reader keeps these columns as text.
    texts: dict[str, dict[str, None]] = defaultdict(dict)
    while True:
        chunks = iter(read_chunks(given["file"], as_text=texts, **file_options))
        held = [next(chunks)]
        roles = find_roles(given, held[0])
        own = options | roles.options
        data: Any = {name: own.pop(name) for name in DataOptions.__annotations__ if name in own}
        checked = _checked(held, chunks, roles, texts)
        try:
            return Design.from_chunks(checked, roles.response, formula=roles.formula, **data), own
        except _TurnedToText as column:
            if given["file"] == "-":
                raise InputError(
                    f"column {column.args[0]!r} starts as numbers and turns to text, and standard"
                    " input cannot be read again; give a file"
                ) from None


def _checked(
    held: "list[pd.DataFrame]",
    chunks: "Iterator[pd.DataFrame]",
    roles: Roles,
    texts: dict[str, dict[str, None]],
) -> "Iterator[pd.DataFrame]":
    """The chunks, with each text column judged on all its values, as if it were read whole."""
    own_name = {typed: own for own, typed in roles.spellings.items()}
    was_numeric, empty = set(), dict.fromkeys(roles.used)
    numbers = {name for name, may_be_factor in roles.checked.items() if not may_be_factor}

    def judge(name: str) -> None:
        if name in roles.checked and (found := texts.get(own_name.get(name, name))):
            refuse_doubtful_text(name, list(found), roles.checked[name])

    while (chunk := held.pop() if held else next(chunks, None)) is not None:
        chunk, turned = chunk.rename(columns=roles.spellings), None
        for name in roles.used:
            column, own = chunk[name], own_name.get(name, name)
            if name in empty and column.notna().any():
                del empty[name]
            if is_text(column):
                texts[own] |= dict.fromkeys(column.dropna().unique().tolist())
                turned = name if name in was_numeric else turned
                if turned is None and (len(texts[own]) > _TEXTS_TO_JUDGE_BY or name in numbers):
                    judge(name)
            elif own not in texts:
                was_numeric.add(name)
        if turned is not None:
            raise _TurnedToText(turned)
        yield chunk
    refuse_empty(list(empty), roles)
    for name in roles.used:
        judge(name)
