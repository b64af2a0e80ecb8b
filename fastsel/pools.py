"""Where slices of a job run: on threads of this process, or on the caller's executor."""

import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

from fastsel.errors import InputError
from fastsel.kernels.jit import Ints
from fastsel.portable import Portable

_SECONDS_A_WORKER = 0.01  # in a slice, so that a hundred tasks a second feed any number of workers
_RECOUNT_AFTER = 2.0  # seconds; a cluster may grow or shrink


class Pool(ABC):
    is_local: bool  # its slices change the job as they run, and end soon after it is halted
    workers: int
    longest_slice: float  # seconds

    @abstractmethod
    def submit(self, tasks: Ints, seconds: float) -> Future[Any]: ...

    @abstractmethod
    def collect(self, future: Future[Any]) -> Ints:
        """The tasks that a finished slice left."""


class Threads(Pool):
    is_local = True

    def __init__(
        self,
        executor: ThreadPoolExecutor,
        workers: int,
        advance: Callable[[Ints, float], Ints],
        longest_slice: float,
    ) -> None:
        self._executor, self.workers, self._advance = executor, workers, advance
        self.longest_slice = longest_slice

    def submit(self, tasks: Ints, seconds: float) -> Future[Ints]:
        return self._executor.submit(self._advance, tasks, seconds)

    def collect(self, future: Future[Ints]) -> Ints:
        return future.result()


class Elsewhere(Pool):
    is_local = False

    def __init__(self, executor: Any, workers: int, job: Portable) -> None:
        """`workers` is a guess, for an executor that does not say."""
        self._job, self._errand = job, job.errand()
        self._client, self._counted = None, 0.0
        if _is_dask_client(executor):
            # As a task of its own, the fixed part is sent once, and remade if its workers die.
            fixed = executor.submit(_unwrapped, _Opaque(self._errand.fixed), pure=False)
            self._errand = self._errand._replace(fixed=fixed)
            self._client, executor = executor, executor.get_executor(pure=False)
        self._executor: Executor = executor
        self._set_workers(getattr(executor, "_max_workers", workers))

    def _set_workers(self, workers: int) -> None:
        if self._client is not None:
            workers, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        self.workers = max(workers, 1)
        self.longest_slice = max(_SECONDS_A_WORKER * workers, 0.5)

    def submit(self, tasks: Ints, seconds: float) -> Future[Any]:
        if time.monotonic() > self._counted + _RECOUNT_AFTER:
            self._set_workers(self.workers)
        run, fixed, bounds = self._errand
        return self._executor.submit(run, fixed, bounds.copy(), tasks, seconds)

    def collect(self, future: Future[Any]) -> Ints:
        left, findings = future.result()
        self._job.absorb(findings)
        return left  # type: ignore[no-any-return]


class _Opaque:
    """Dask would take a tuple apart, and call any function at the head of it."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrapped(wrapped: _Opaque) -> Any:
    return wrapped.value


def _is_dask_client(executor: Any) -> bool:
    return isinstance(executor, getattr(sys.modules.get("distributed"), "Client", ()))


def check_executor(executor: Any) -> None:
    if not (isinstance(executor, Executor) or _is_dask_client(executor)):
        raise InputError(
            "executor must be a concurrent.futures.Executor or a dask.distributed.Client,"
            f" not {executor!r}"
        )
