"""The job runner for all long work: threads, progress, a time limit and a prompt Ctrl-C.

A job works in short slices. Each takes some tasks and hands back what is left of them, so the
runner never has to interrupt a kernel, and can give any leftover to any thread.
"""

import math
import os
import time
from abc import ABC, abstractmethod
from types import TracebackType
from typing import Any, TypedDict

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


class Job(ABC):
    is_brief = True  # every slice is sure to be short, so the caller's thread may run it
    is_halted = False

    @abstractmethod
    def advance(self, tasks: Ints, seconds: float) -> Ints:
        """Work on these rows for about so long, and return those left. Called from any thread."""

    @abstractmethod
    def share_done(self, left: Ints) -> float:
        """How much of the job is done, from 0 to 1, when these tasks are left."""

    def split(self, tasks: Ints) -> tuple[Ints, Ints] | None:
        """The same work in two parts, if that can be done."""
        return (tasks[0::2], tasks[1::2]) if len(tasks) > 1 else None

    def halt(self) -> None:
        """Start no more slices. A job may also cut short those in progress."""
        self.is_halted = True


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
        self._left: list[Ints] = []

    def __enter__(self) -> "Runner":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
        self._reporter.close()

    @property
    def left(self) -> Ints:
        """Tasks that cover all the work not yet done, even after Ctrl-C."""
        return self._left[0] if len(self._left) == 1 else np.concatenate(self._left)

    def run(self, job: Job, tasks: Ints) -> Ints:
        """Work until the job is done or halted, or time is up, and return the tasks left."""
        self._left = [tasks]
        try:
            if not job.is_brief:
                job.advance(tasks[:0], 0.0)  # compile here, where Ctrl-C is heard
            while job.is_brief:
                tasks = job.advance(tasks, self._slice())
                self._note(job, [tasks])
                if job.is_halted or not len(tasks) or self.threads > 1:
                    break
            if len(tasks) and not job.is_halted:
                self._run_on_pool(job, tasks)
        except BaseException:
            job.halt()
            raise
        if self._reporter.is_due(self._elapsed(), True):
            self._reporter.show(job.share_done(self.left))
        return self.left

    def _run_on_pool(self, job: Job, tasks: Ints) -> None:
        from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

        self._pool = self._pool or ThreadPoolExecutor(self.threads, "fastsel")
        # A queue of slices keeps the workers busy while this thread hands out the next.
        capacity = 1 if self.threads == 1 else 2 * self.threads
        waiting = [tasks]
        running: dict[Any, Ints] = {}
        while running or (waiting and not job.is_halted):
            if not job.is_halted:
                waiting = _divided(job, waiting, capacity - len(running))
                enough = len(waiting) + len(running) >= self.threads
                seconds = self._slice() if enough else _SHORTEST_SLICE
                running |= {self._pool.submit(job.advance, part, seconds): part for part in waiting}
                waiting = []
            patience = min(self.time_limit - self._elapsed(), _POLL)
            for future in wait(running, _POLL if job.is_halted else patience, FIRST_COMPLETED).done:
                del running[future]
                if len(left := future.result()):
                    waiting.append(left)
            self._note(job, [tasks[:0], *waiting, *running.values()])

    def _note(self, job: Job, left: list[Ints]) -> None:
        self._left, elapsed = left, self._elapsed()
        if elapsed >= self.time_limit:
            job.halt()
        if self._reporter.is_due(elapsed, False):
            self._reporter.show(job.share_done(self.left))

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


def _divided(job: Job, parts: list[Ints], wanted: int) -> list[Ints]:
    whole: list[Ints] = []
    while parts and len(parts) + len(whole) < wanted:
        part = parts.pop(0)
        halves = job.split(part)
        (whole if halves is None else parts).extend(halves or [part])
    return whole + parts
