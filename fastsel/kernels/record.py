"""The solutions that a lasso solver has found, over only the columns that they ever use."""

import math
from typing import NamedTuple

import numpy as np

from fastsel.kernels.active_set import LEVEL, WATCHED, ActiveSet, square_of
from fastsel.kernels.jit import Floats, Ints, kernel

POINTS, SEATS = range(2)


class Limits(NamedTuple):
    """A solver stops at the first point that reaches one of these."""

    level: float = 0.0
    norm: float = math.inf  # Σ w_j|b_j|
    slopes: float = math.inf  # that are not zero


class Record(NamedTuple):
    limits: Limits
    counts: Ints
    seat: Ints  # by column: 1 + its place in a row of `slopes`; 0 if it has none
    levels: Floats  # by point, as are the rest
    sse: Floats
    slopes: Floats


def new_record(limits: Limits, columns: int, points: int) -> Record:
    whole, real = np.zeros(2 + columns, np.int64), np.zeros((2, points))
    slopes = np.zeros((points, min(columns, 256)))
    return Record(limits, whole[:2], whole[2:], real[0], real[1], slopes)


def with_room(record: Record, active: ActiveSet) -> Record:
    """The record, or a larger copy if it is full."""
    if has_room(record, active):
        return record
    (rows, seats), (points, taken) = record.slopes.shape, record.counts
    more = rows if points == rows else 0
    if taken + active.counts[WATCHED] > seats:
        seats = min(2 * (taken + active.counts[WATCHED]), len(record.seat))
    slopes = np.zeros((rows + more, seats))
    slopes[:points, :taken] = record.slopes[:points, :taken]
    levels, sse = (np.append(values, np.zeros(more)) for values in (record.levels, record.sse))
    return record._replace(levels=levels, sse=sse, slopes=slopes)


@kernel
def has_room(record: Record, active: ActiveSet) -> bool:
    rows, seats = record.slopes.shape
    needed = min(record.counts[SEATS] + active.counts[WATCHED], len(record.seat))
    return bool(record.counts[POINTS] < rows and needed <= seats)


@kernel
def write(record: Record, active: ActiveSet, is_perfect: bool) -> bool:
    """Record the present solution, and say whether it has reached a limit."""
    point, norm, slopes = record.counts[POINTS], 0.0, 0
    for column in active.watched[: active.counts[WATCHED]]:
        if active.coef[column] != 0.0:
            if not record.seat[column]:
                record.counts[SEATS] += 1
                record.seat[column] = record.counts[SEATS]
            record.slopes[point, record.seat[column] - 1] = active.coef[column]
            norm += active.penalty[column] * abs(active.coef[column])
            slopes += 1
    level, limits = active.sums[LEVEL], record.limits
    record.levels[point] = level
    record.sse[point] = 0.0 if is_perfect else square_of(active.factor, active.residual)
    record.counts[POINTS] += 1
    return bool(level <= limits.level or norm >= limits.norm or slopes >= limits.slopes)


@kernel
def slope_at(record: Record, point: int, column: int) -> float:
    return float(record.slopes[point, record.seat[column] - 1]) if record.seat[column] else 0.0


@kernel
def erase_after(record: Record, point: int) -> None:
    for later in range(point + 1, record.counts[POINTS]):
        for seat in range(record.counts[SEATS]):
            record.slopes[later, seat] = 0.0
    record.counts[POINTS] = point + 1
