"""The SSE of every subset: in one array, or as a stream."""

import time
from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np

from fastsel.constraints import ConstraintOptions, members
from fastsel.counting import describe_count
from fastsel.data.design import as_design, refuse_unknown
from fastsel.data.sample import DataOptions
from fastsel.errors import InputError
from fastsel.kernels.jit import Floats, Ints
from fastsel.memory import available_bytes, describe_bytes
from fastsel.methods.walking import TreeJob, refuse_endless
from fastsel.methods.workers import Worker, walk_for
from fastsel.problem import Problem
from fastsel.runtime import Runner, RunOptions

_CHUNK_BITS = 17  # a task: one leaf, which stays in the cache between its NaN fill and its stores
_BATCH_BITS = 20  # what iter_sse yields at a time


class SseOptions(DataOptions, ConstraintOptions, RunOptions, total=False):
    pass


def all_sse(
    data: Any, y: Any = None, *, out: Floats | None = None, **options: Unpack[SseOptions]
) -> Floats:
    """The SSE of all 2^k subsets. Bit j of the index says whether term j is in.

    A subset that is linearly dependent, or that the constraints forbid, has NaN. `out` may be a
    float64 array of 2^k, such as a `numpy.memmap`. Other options are `best_subsets`'s; a
    `time_limit` that passes raises TimeoutError.
    """
    runner, job = _prepare(data, y, options)
    terms = len(job.problem.design.terms)
    if out is None:
        out = _allocate(terms)
    elif not (
        isinstance(out, np.ndarray)
        and out.dtype == np.float64
        and out.shape == (1 << terms,)
        and out.flags.carray
    ):
        raise InputError(f"out must be a writable, contiguous float64 array of 2^{terms} values")
    with runner:
        job.fill(runner, np.asarray(out), 0)
    return out


def iter_sse(
    data: Any, y: Any = None, **options: Unpack[SseOptions]
) -> Iterator[tuple[Ints, Floats]]:
    """`(masks, sse)` array pairs that give every subset once, in bounded memory.

    Masks are in Gray-code order, so each differs from the last in one term. Values and options are
    those of `all_sse`.
    """
    runner, job = _prepare(data, y, options)
    terms = len(job.problem.design.terms)
    refuse_endless(1 << terms, "pass fewer predictors, or use best_subsets with a max_size")
    return _stream(runner, job, terms)


def _stream(runner: Runner, job: "_SseJob", terms: int) -> Iterator[tuple[Ints, Floats]]:
    length = 1 << min(terms, _BATCH_BITS)
    steps, sse = np.arange(length), np.empty(length)
    low_bits = steps ^ steps >> 1
    with runner:
        for batch in range((1 << terms) // length):
            first = (batch ^ batch >> 1) * length
            job.fill(runner, sse, first)
            order = low_bits[::-1] if batch & 1 else low_bits  # the code is reflected
            yield first + order, sse.take(order)


def _prepare(data: Any, y: Any, options: SseOptions) -> tuple[Runner, "_SseJob"]:
    refuse_unknown(options, SseOptions)
    runner = Runner(options)
    return runner, _SseJob(Problem(as_design(data, y, options), options, None))


def _allocate(terms: int) -> Floats:
    if terms <= _BATCH_BITS:
        return np.empty(1 << terms)
    needed, available = 8 << terms, available_bytes()
    refusal = (
        f"all_sse needs {describe_bytes(needed)} for the 2^{terms} = {describe_count(1 << terms)}"
        " subsets, but {}; use iter_sse to stream them, or best_subsets to keep only the best"
    )
    if needed > available:
        raise InputError(refusal.format(f"{describe_bytes(available)} of memory is available"))
    try:
        return np.empty(1 << terms)
    except MemoryError as error:
        raise InputError(refusal.format("this process may not have that much memory")) from error


class _SseJob(TreeJob):
    """Each task is the first mask of a chunk of subsets that differ only in their lowest terms."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, problem.objective("r2"), 1, 1)
        self.out, self.done = np.zeros(0), 0
        self.chunk = 1 << min(len(problem.design.terms), _CHUNK_BITS)
        regular = problem.rank == len(self.terms.owner) and problem.full_sse > 0
        self.is_brief = self.chunk <= 1 << (_CHUNK_BITS if regular else 12)

    def fill(self, runner: Runner, out: Floats, first: int) -> None:
        """Write the SSEs of the masks from `first` on."""
        self.out = out
        self.done += len(out)
        runner.finish(self, np.arange(first, first + len(out), self.chunk))

    def work(self, worker: Worker, tasks: Ints, seconds: float) -> Ints:
        deadline = time.monotonic() + seconds
        if not len(tasks):  # only compiles
            worker.advance(self.root[:0], seconds)
        for done, first in enumerate(tasks.tolist(), 1):
            start = first % len(self.out)
            search = worker.search._replace(out=self.out[start : start + self.chunk])
            search.out.fill(np.nan)
            stack = self._node_of(first)
            while len(stack):
                if self.is_halted:
                    return tasks[done - 1 :]
                stack = walk_for(search, stack, seconds)
            if time.monotonic() > deadline:
                return tasks[done:]
        return tasks[:0]

    def _node_of(self, first: int) -> Ints:
        """The allowed subsets of a chunk, as a stack of one node or none."""
        allowed = self.problem.constraints
        taken, free = allowed.taken, allowed.free
        for term in members(allowed.free & -self.chunk):
            if free >> term & first >> term & 1:
                taken, free = allowed.take(taken, free, term)
            elif free >> term & 1:
                free = allowed.skip(free, term)
        return self.problem.node(taken, free)[: int(taken & -self.chunk == first)]

    def share_done(self, left: Ints) -> float:
        return (self.done - len(left) * self.chunk) / (1 << len(self.problem.design.terms))
