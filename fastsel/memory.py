"""How much memory this process can still use. The system would rather kill it than say no."""

import re
import sys
from contextlib import suppress
from pathlib import Path

from fastsel.counting import describe_count


def available_bytes() -> int:
    """Linux's estimate, within a container's limit; elsewhere, allocation fails by itself."""
    limits = [sys.maxsize]
    with suppress(OSError):
        found = re.findall(r"MemAvailable: *(\d+) kB", Path("/proc/meminfo").read_text())
        limits += [1024 * int(kilobytes) for kilobytes in found]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def describe_bytes(count: int) -> str:
    for power, unit in enumerate(("kB", "MB", "GB", "TB", "PB"), 1):
        if count < 1000 ** (power + 1):
            return f"{count / 1000**power:.1f} {unit}"
    return f"{describe_count(count)} bytes"
