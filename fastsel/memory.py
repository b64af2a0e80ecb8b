"""How much memory this process can still use. The system would rather kill it than say no."""

import re
import sys
from contextlib import suppress
from pathlib import Path

from fastsel.counting import describe_count
from fastsel.errors import InputError

_NOT_WORTH_ASKING = 1 << 26  # bytes


def available_bytes() -> int:
    """Linux's estimate, within a container's limit and a ulimit; elsewhere, allocation fails."""
    limits = [sys.maxsize]
    with suppress(OSError):
        found = re.findall(r"MemAvailable: *(\d+) kB", Path("/proc/meminfo").read_text())
        limits += [1024 * int(kilobytes) for kilobytes in found]
    with suppress(OSError):
        caps = re.findall(r"Max address space +(\d+)", Path("/proc/self/limits").read_text())
        used = re.findall(r"VmSize:\s*(\d+) kB", Path("/proc/self/status").read_text())
        limits += [max(int(cap) - 1024 * int(kilobytes), 0) for cap in caps for kilobytes in used]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def require_memory(needed: int, what: str, alternative: str) -> None:
    if needed > _NOT_WORTH_ASKING and needed > (available := available_bytes()):
        raise InputError(
            f"{what} needs {describe_bytes(needed)}, but {describe_bytes(available)} of memory is"
            f" available; {alternative}"
        )


def how_many_fit(each: int, wanted: int) -> int:
    """How many things of so many bytes to have at once."""
    is_slight = each * wanted <= _NOT_WORTH_ASKING
    return wanted if is_slight else min(max(available_bytes() // each, 1), wanted)


def describe_bytes(count: int) -> str:
    for power, unit in enumerate(("kB", "MB", "GB", "TB", "PB"), 1):
        if count < 1000 ** (power + 1):
            return f"{count / 1000**power:.1f} {unit}"
    return f"{describe_count(count)} bytes"
