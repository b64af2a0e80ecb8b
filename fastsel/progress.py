"""Progress reports: a bar with the time left, or the caller's own function."""

import sys
from collections.abc import Callable
from typing import Any

from fastsel.errors import InputError

ProgressOption = bool | Callable[[float], object] | None

_INTERVAL = 0.1
_QUIET_START = 1.0  # seconds before a bar that nobody asked for appears


class Reporter:
    def __init__(self, option: ProgressOption) -> None:
        if not (option is None or isinstance(option, bool) or callable(option)):
            raise InputError(f"progress must be True, False or a function, not {option!r}")
        self._option = option
        self._next = _QUIET_START if option is None else 0.0
        self._bar: Any = None
        self._share = 0.0

    def is_due(self, elapsed: float, final: bool) -> bool:
        if self._option is None and elapsed >= self._next:
            self._option = _is_watched()
        if not self._option or not (final or elapsed >= self._next):
            return False
        self._next = elapsed + _INTERVAL
        return True

    def show(self, share: float) -> None:
        self._share = min(max(share, self._share), 1.0)
        if callable(self._option):
            self._option(self._share)
            return
        if self._bar is None:
            from tqdm.auto import tqdm

            layout = "{percentage:5.1f}% done |{bar}| {remaining} left"
            self._bar = tqdm(
                total=1.0,
                initial=self._share,
                bar_format=layout,
                leave=False,
                smoothing=0,
                miniters=0,  # else, after one large step, tqdm waits for another as large
            )
        self._bar.update(self._share - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
