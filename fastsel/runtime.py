"""The job runner for all long work: workers, progress, a time limit, checkpoints and Ctrl-C.

A job works in short slices. Each takes some tasks and hands back what is left of them, so the
runner never has to interrupt a kernel, and can give any leftover to any worker.
"""

import math
import os
import time
from abc import ABC, abstractmethod
from types import TracebackType
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from fastsel.errors import positive_number, whole_number
from fastsel.kernels.jit import Ints
from fastsel.portable import Portable
from fastsel.progress import ProgressOption, Reporter

if TYPE_CHECKING:
    from fastsel.pools import Pool

_SHORTEST_SLICE, _LONGEST_SLICE = 0.002, 0.02  # seconds, as a job estimates them
_HEAD_START = 0.05  # seconds here before an executor is used: for good bounds, and short jobs
_POLL = 0.05


class RunOptions(TypedDict, total=False):
    threads: int | None
    progress: ProgressOption
    time_limit: float | None


class LongRunOptions(RunOptions, total=False):
    """For a job that is Portable."""

    executor: Any
    checkpoint: str | os.PathLike[str] | None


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
        self._threads: Any = None
        self._executor: Any = options.get("executor")
        self._checkpoint = None
        if self._executor is not None:
            from fastsel.pools import check_executor

            check_executor(self._executor)
        if (path := options.get("checkpoint")) is not None:
            from fastsel.checkpoint import Checkpoint

            self._checkpoint = Checkpoint(path)
        self._start: float | None = None
        self._left: list[Ints] = []
        self._is_prelude = False

    def __enter__(self) -> "Runner":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._threads is not None:
            self._threads.shutdown(cancel_futures=True)
        self._reporter.close()

    @property
    def left(self) -> Ints:
        """Tasks that cover all the work not yet done, even after Ctrl-C."""
        return self._left[0] if len(self._left) == 1 else np.concatenate(self._left)

    def run(self, job: Job, tasks: Ints, is_prelude: bool = False) -> Ints:
        """Work until the job is done or halted, or time is up, and return the tasks left.

        A prelude to the real job is neither reported nor saved.
        """
        follows_prelude, self._is_prelude, self._left = self._is_prelude, is_prelude, [tasks]
        checkpoint = None if is_prelude else self._checkpoint
        try:
            if not job.is_brief or checkpoint or follows_prelude:
                self._compile(job, tasks)
            if checkpoint and isinstance(job, Portable):
                tasks = checkpoint.resume(job, tasks)
                self._left = [tasks]
            while job.is_brief:
                tasks = job.advance(tasks, self._slice(_LONGEST_SLICE))
                self._note(job, [tasks], True)
                if job.is_halted or not len(tasks) or self._is_time_to_spread():
                    break
            if len(tasks) and not job.is_halted:
                self._run_on_pool(job, tasks, self._pool_for(job))
        except BaseException:
            job.halt()
            raise
        if checkpoint and isinstance(job, Portable):
            checkpoint.save(job, self.left)
        if not is_prelude and self._reporter.is_due(self._elapsed(), True):
            self._reporter.show(job.share_done(self.left))
        return self.left

    def finish(self, job: Job, tasks: Ints, is_prelude: bool = False) -> None:
        """Run a job that has no use for a part of its result."""
        if len(left := self.run(job, tasks, is_prelude)):
            done = 0.0 if is_prelude else job.share_done(left)
            kept = "; the same call goes on from the checkpoint" * bool(self._checkpoint)
            raise TimeoutError(
                f"the time_limit of {self.time_limit:g} s passed with {done:.0%} of the work done"
                + kept * (not is_prelude)
            )

    def _compile(self, job: Job, tasks: Ints) -> None:
        """On this thread, where Ctrl-C is heard, and with the clock stopped."""
        began = time.monotonic()
        job.advance(tasks[:0], 0.0)
        if self._start is not None:
            self._start += time.monotonic() - began

    def _is_time_to_spread(self) -> bool:
        return self.threads > 1 if self._executor is None else self._elapsed() > _HEAD_START

    def _pool_for(self, job: Job) -> "Pool":
        from concurrent.futures import ThreadPoolExecutor

        from fastsel.pools import Elsewhere, Threads

        if self._executor is not None and isinstance(job, Portable):
            return Elsewhere(self._executor, self.threads, job)
        self._threads = self._threads or ThreadPoolExecutor(self.threads, "fastsel")
        return Threads(self._threads, self.threads, job.advance, _LONGEST_SLICE)

    def _run_on_pool(self, job: Job, tasks: Ints, pool: "Pool") -> None:
        from concurrent.futures import FIRST_COMPLETED, wait

        waiting = [tasks]
        running: dict[Any, Ints] = {}
        try:
            while (running and pool.is_local) or ((running or waiting) and not job.is_halted):
                # Threads change the job as they work, so they must all rest before it is saved.
                if not (job.is_halted or (running and pool.is_local and self._is_time_to_save())):
                    waiting = self._hand_out(job, pool, waiting, running)
                patience = _POLL if job.is_halted else min(self.time_limit - self._elapsed(), _POLL)
                for future in wait(running, patience, FIRST_COMPLETED).done:
                    del running[future]
                    if len(left := pool.collect(future)):
                        waiting.append(left)
                at_rest = not (running and pool.is_local)
                self._note(job, [tasks[:0], *waiting, *running.values()], at_rest)
        finally:
            for future in running:
                future.cancel()

    def _hand_out(
        self, job: Job, pool: "Pool", waiting: list[Ints], running: dict[Any, Ints]
    ) -> list[Ints]:
        """Start slices, and return the parts that still wait."""
        # A queue of slices keeps the workers busy while this thread hands out the next.
        places = (1 if pool.workers == 1 and pool.is_local else 2 * pool.workers) - len(running)
        parts = _divided(job, waiting, places)
        enough = len(parts) + len(running) >= pool.workers
        seconds = self._slice(pool.longest_slice) if enough else _SHORTEST_SLICE
        for part in parts[: max(places, 0)]:
            running[pool.submit(part, seconds)] = part
        return parts[max(places, 0) :]

    def _is_time_to_save(self) -> bool:
        return self._checkpoint is not None and not self._is_prelude and self._checkpoint.is_due

    def _note(self, job: Job, left: list[Ints], at_rest: bool) -> None:
        self._left, elapsed = left, self._elapsed()
        if elapsed >= self.time_limit:
            job.halt()
        if self._checkpoint and isinstance(job, Portable) and at_rest and self._is_time_to_save():
            self._checkpoint.save(job, self.left)
        if not self._is_prelude and self._reporter.is_due(elapsed, False):
            self._reporter.show(job.share_done(self.left))

    def _elapsed(self) -> float:
        """The clock starts when it is first read, which is after any compilation."""
        now = time.monotonic()
        self._start = self._start or now
        return now - self._start

    def _slice(self, longest: float) -> float:
        """Short at first, so that work spreads; longer later, so that handing it out is cheap."""
        if self.threads == 1 and self._executor is None and self.time_limit == math.inf:
            return longest
        if self._start is None:
            return _SHORTEST_SLICE
        return min(max(self._elapsed() / 4, _SHORTEST_SLICE), longest)


def _divided(job: Job, parts: list[Ints], wanted: int) -> list[Ints]:
    whole: list[Ints] = []
    while parts and len(parts) + len(whole) < wanted:
        part = parts.pop(0)
        halves = job.split(part)
        (whole if halves is None else parts).extend(halves or [part])
    return whole + parts
