"""The decorators that compile every kernel, and the cache behind them."""

import functools
import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numpy.typing import NDArray

from fastsel.kernels.linking import OPTIONS, ProgramCompiler, register_part

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` into the kernels that call it. From Python it stays plain Python."""
    register_part(function)
    return function


def entry_point(function: Function, allocates: bool = False) -> Function:
    """Compile `function` for calls from Python: on first use, cached on disk, without the GIL."""
    options = OPTIONS | {"_nrt": allocates}
    dispatcher = numba.njit(nogil=True, pipeline_class=ProgramCompiler, **options)(function)
    with suppress(RuntimeError):  # no folder is writable: compile in each process
        dispatcher._cache = _PackageCache(function, allocates)
    return cast(Function, dispatcher)


def public(function: Function) -> Function:
    """An entry point for other people's code, which may return new arrays and raise errors."""
    return entry_point(function, allocates=True)


class _PackageCache(FunctionCache):  # type: ignore[misc]
    """Goes stale when any kernel file changes; numba's own watches only the caller's file."""

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        super().__init__(function)
        self._allocates = allocates
        self._cache_file._source_stamp = _source_digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = None
        if self._allocates:  # sets up numba's allocator and its compiler, in a tenth of a second
            context.refresh()
        with self._guard_against_spurious_io_errors():
            compiled = self._load_overload(signature, context)
        if compiled is None:
            _announce_compilation()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk must not cost the user a result
            super().save_overload(signature, compiled)


@functools.cache
def _source_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


@functools.cache
def _announce_compilation() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("fastsel: compiling for this machine; later runs start at once", file=sys.stderr)
