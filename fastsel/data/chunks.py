"""Summarise rows that come a chunk at a time, in memory that does not grow with their number."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastsel.data.factors import merged_levels, refuse_implausible
from fastsel.data.merging import Summary, merge_summaries, refuse_mismatch, reordered
from fastsel.data.reduction import piece_of_rows
from fastsel.data.sample import Chunk, DataOptions, NoRowsError, select_sample
from fastsel.errors import InputError


class Part(NamedTuple):
    """What is kept of one or more chunks."""

    summary: Summary | None  # None if no row could be used
    notes: Chunk


def summarise_chunks(
    chunks: Iterable[Any], y: Any, formula: str | None, options: DataOptions
) -> Summary:
    for role in ("weights", "frequencies"):
        if not isinstance(options.get(role), str | int | None):
            raise InputError(
                f"with chunks, {role} must name a column; or give each chunk as (X, y, weights)"
            )
    pending: list[Part] = []
    first: Summary | None = None
    parsed = None
    for count, chunk in enumerate(chunks, 1):
        data, response, more = _arguments(chunk, y, formula)
        pending.append(summarise_chunk(count, data, response, options | more, Chunk(parsed)))
        summary, notes = pending[-1]
        parsed = notes.formula if formula is not None else None
        if summary is not None:
            try:
                refuse_mismatch(first := first or summary, summary, "chunks")
            except InputError as error:
                raise InputError(f"chunk {count:,}: {error}") from error
        del chunk, data, response, more  # or it would be held while the next is made
        while count % 2 == 0:  # in pairs, so that rounding grows only as the log of their number
            pending[-2:], count = [merge_parts(pending[-2:])], count // 2
    if not pending:
        raise InputError("there are no chunks; an iterator can be read only once")
    return finish(merge_parts(pending))


def _arguments(chunk: Any, y: Any, formula: str | None) -> tuple[Any, Any, Any]:
    if formula is not None or y is not None:
        if (formula is not None and y is not None) or isinstance(chunk, tuple):
            raise InputError("give the response once: in each chunk, by its name, or in a formula")
        return (chunk, y, {}) if formula is None else (formula, chunk, {})
    if not isinstance(chunk, tuple | list) or len(chunk) not in (2, 3):
        raise InputError(
            "each chunk must be (X, y); or a table, with a response's name or a formula"
        )
    return chunk[0], chunk[1], {"weights": chunk[2]} if len(chunk) == 3 else {}


def summarise_chunk(number: int, data: Any, y: Any, options: Any, notes: Chunk) -> Part:
    try:
        sample = select_sample(data, y, options, chunk=notes)
    except NoRowsError:
        return Part(None, notes)
    except InputError as error:
        raise InputError(f"chunk {number:,}: {error}") from error
    with np.errstate(all="ignore"):  # overflow is reported by name
        piece = piece_of_rows(sample.rows, sample.encoding.intercept, sample.means)
    return Part(Summary(sample.encoding, sample.response, piece, sample.rows.n, 0), notes)


def merge_parts(parts: Sequence[Part]) -> Part:
    total = Chunk()
    for _, notes in parts:
        total.length, total.dropped = total.length + notes.length, total.dropped + notes.dropped
        total.incomplete |= notes.incomplete
        for name, counts in notes.counts.items():
            total.counts[name].update(counts)
        for name, order in notes.orders.items():
            total.orders[name] = merged_levels([total.orders.get(name, ()), order])
    summaries = [summary for summary, _ in parts if summary is not None]
    with np.errstate(all="ignore"):
        return Part(merge_summaries(summaries, "chunks") if summaries else None, total)


def finish(part: Part) -> Summary:
    """Make the checks that need all the rows, and put the levels in their order."""
    summary, notes = part
    for name, counts in notes.counts.items():
        if counts:  # a categorical column is not counted
            refuse_implausible(name, counts)
    notes.report(summary is not None)
    assert summary is not None
    encoding, levels = summary.encoding, {}
    for variable, found in encoding.levels.items():
        order, used = notes.orders[encoding.variables[variable]], set(found)
        levels[variable] = tuple(level for level in order if level in used)
    return reordered(summary, levels)._replace(dropped=notes.dropped)
