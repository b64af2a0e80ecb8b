"""Merge summaries of different rows, whose factors may have shown different levels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastsel.data.encoding import Encoding
from fastsel.data.factors import merged_levels, refuse_vast, words_among
from fastsel.data.recoding import mixes_of
from fastsel.data.reduction import Piece, merge_pieces
from fastsel.data.rows import tidy_count
from fastsel.errors import InputError, listing

_CANCELLED = 1e-12  # a difference of columns this small beside them is a cell with no rows


class Summary(NamedTuple):
    """All that a design needs of some rows."""

    encoding: Encoding
    response: str
    piece: Piece
    n: float
    dropped: int


def merge_summaries(summaries: Sequence[Summary], kind: str) -> Summary:
    """`kind` is what they summarise, for messages."""
    first = summaries[0]
    for other in summaries[1:]:
        refuse_mismatch(first, other, kind)
    levels = {
        variable: merged_levels([summary.encoding.levels[variable] for summary in summaries])
        for variable in first.encoding.levels
    }
    encoding = _with_levels(first.encoding, levels)
    piece = merge_pieces([_recoded(summary, encoding) for summary in summaries])
    n, dropped = sum(s.n for s in summaries), sum(s.dropped for s in summaries)
    return Summary(encoding, first.response, piece, tidy_count(float(n)), dropped)


def reordered(summary: Summary, levels: Mapping[int, tuple[Any, ...]]) -> Summary:
    encoding = _with_levels(summary.encoding, levels)
    return summary._replace(encoding=encoding, piece=merge_pieces([_recoded(summary, encoding)]))


def refuse_mismatch(first: Summary, other: Summary, kind: str) -> None:
    one, two = first.encoding, other.encoding
    if one.effects != two.effects:
        odd = [
            name
            for name in (*one.effects, *two.effects)
            if name not in one.effects or name not in two.effects
        ]
        fault = f"only some have {listing(odd)}" if odd else "their order differs; give predictors"
        raise InputError(f"the {kind} must have the same columns, but {fault}")
    for what, ours, theirs in (
        ("response", first.response, other.response),
        ("intercept", one.intercept, two.intercept),
        ("groups", one.groups, two.groups),
    ):
        if ours != theirs:
            raise InputError(f"the {kind} differ in their {what}: {ours!r} and {theirs!r}")
    for variable in one.levels.keys() ^ two.levels.keys():
        levels = one.levels.get(variable) or two.levels[variable]
        raise InputError(
            f"column {one.variables[variable]!r} holds numbers in some {kind}, and levels such as"
            f" {listing(words_among(levels) or levels, 3)} in others; give it one type"
        )
    for ours, theirs in zip(*(e.formula.expressions if e.formula else () for e in (one, two))):  # noqa: B905
        if not ours.agrees_with(theirs):
            raise InputError(
                f"formula: {ours.name!r} depends on the other rows, so it differs between {kind};"
                " use fixed numbers, as in I(x - 50) or bs(x, knots=[3], lower_bound=0,"
                " upper_bound=9)"
            )


def _with_levels(encoding: Encoding, levels: Mapping[int, tuple[Any, ...]]) -> Encoding:
    if levels == encoding.levels:
        return encoding
    encoding = replace(encoding, levels=levels)
    for name, span in zip(encoding.effects, encoding.spans, strict=True):
        refuse_vast(name, len(span))
    return encoding


def _recoded(summary: Summary, target: Encoding) -> Piece:
    """Its piece in the columns of an encoding that has more levels, or another reference."""
    piece, ones = summary.piece, int(target.intercept)
    if summary.encoding.levels == target.levels:
        return piece
    mixes = mixes_of(summary.encoding, target)[:, 1:].toarray()
    factor = np.zeros((len(piece.factor), ones + len(mixes.T) + 1))
    factor[:, :ones], factor[:, -1] = piece.factor[:, :ones], piece.factor[:, -1]
    factor[:, ones:-1] = piece.factor[:, ones:-1] @ mixes[1:]
    recoded = piece._replace(
        factor=factor, shift=np.append(mixes[0] + piece.shift[:-1] @ mixes[1:], piece.shift[-1])
    )
    sizes = np.append(np.sqrt(piece.weight), piece.norms()[:-1]) @ np.abs(mixes)
    empty = np.flatnonzero(recoded.norms()[:-1] <= _CANCELLED * sizes)
    factor[:, ones + empty] = recoded.shift[empty] = 0.0
    return recoded
