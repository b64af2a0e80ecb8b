"""The job runner for all long work: threads, progress, a time limit and a prompt Ctrl-C.

A job works in short slices. Each takes some tasks and hands back what is left of them, so the
runner never has to interrupt a kernel, and can give any leftover to any thread.
"""

import math
import os
import time
from types import TracebackType
from typing import Any, Protocol, TypedDict

import numpy as np

from fastsel.errors import positive_number, whole_number
from fastsel.kernels.jit import Ints
from fastsel.progress import ProgressOption, Reporter

_SHORTEST_SLICE, _LONGEST_SLICE = 0.001, 0.02  # seconds, as a job estimates them
_POLL = 0.05


class RunOptions(TypedDict, total=False):
    threads: int | None
    progress: ProgressOption
    time_limit: float | None


class Job(Protocol):
    @property
    def is_brief(self) -> bool:
        """Whether every slice is sure to be short, so that the caller's thread may run it."""

    def advance(self, tasks: Ints, seconds: float) -> Ints:
        """Work on these rows for about so long, and return those left. Called from any thread."""

    def share_done(self, left: Ints) -> float:
        """How much of the job is done, from 0 to 1, when these tasks are left."""


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Runner:
    """Runs jobs under one clock and one progress report. Use it as a context manager."""

    def __init__(self, options: RunOptions) -> None:
        threads, limit = options.get("threads"), options.get("time_limit")
        self.threads = usable_cores() if threads is None else whole_number("threads", threads, 1)
        self.time_limit = math.inf if limit is None else positive_number("time_limit", limit)
        self._reporter = Reporter(options.get("progress"))
        self._pool: Any = None
        self._start: float | None = None

    def __enter__(self) -> "Runner":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._pool is not None:  # after Ctrl-C, slices in progress end by themselves
            self._pool.shutdown(wait=kind is None, cancel_futures=True)
        self._reporter.close()

    def run(self, job: Job, tasks: Ints) -> Ints:
        """Work until the job is done or time is up, and return the tasks left."""
        if not job.is_brief:
            job.advance(tasks[:0], 0.0)  # compile here, where Ctrl-C is heard
        in_time = True
        while job.is_brief and in_time:
            tasks = job.advance(tasks, self._slice())
            in_time = self._elapsed() < self.time_limit
            if not len(tasks) or self.threads > 1:
                break
            self._report(job, [tasks])
        if len(tasks) and in_time:
            tasks = self._run_on_pool(job, tasks)
        self._report(job, [tasks], final=True)
        return tasks

    def _run_on_pool(self, job: Job, tasks: Ints) -> Ints:
        from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

        self._pool = self._pool or ThreadPoolExecutor(self.threads, "fastsel")
        # A queue of slices keeps the workers busy while this thread hands out the next.
        capacity = 1 if self.threads == 1 else 2 * self.threads
        waiting, in_time = [tasks], True
        running: dict[Any, Ints] = {}
        while True:
            while waiting and len(waiting) + len(running) < capacity:
                waiting.sort(key=len)
                if len(waiting[-1]) == 1:
                    break
                waiting[-1:] = waiting[-1][0::2], waiting[-1][1::2]
            if in_time:
                seconds = (
                    self._slice() if len(waiting) + len(running) >= capacity else _SHORTEST_SLICE
                )
                running |= {self._pool.submit(job.advance, part, seconds): part for part in waiting}
                waiting = []
            if not running:
                return np.concatenate([tasks[:0], *waiting])
            for future in wait(running, _POLL, FIRST_COMPLETED).done:
                del running[future]
                if len(left := future.result()):
                    waiting.append(left)
            in_time = self._elapsed() < self.time_limit
            self._report(job, [tasks[:0], *waiting, *running.values()])

    def _elapsed(self) -> float:
        """The clock starts when it is first read, which is after any compilation."""
        now = time.monotonic()
        self._start = self._start or now
        return now - self._start

    def _slice(self) -> float:
        """Short at first, so that work spreads; longer later, so that handing it out is cheap."""
        if self._start is None:
            return _SHORTEST_SLICE
        return min(max(self._elapsed() / 4, _SHORTEST_SLICE), _LONGEST_SLICE)

    def _report(self, job: Job, left: list[Ints], final: bool = False) -> None:
        if self._reporter.is_due(self._elapsed(), final):
            self._reporter.show(job.share_done(np.concatenate(left)))
