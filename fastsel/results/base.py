"""What every result shares: immutability, and a form for notebooks."""

from typing import Any, TypeVar

import numpy as np

from fastsel.results.text import Text

Array = TypeVar("Array", bound=np.ndarray[Any, Any])


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


class Immutable:
    """Attributes are set once, through `_set`, and arrays among them are read-only."""

    def _set(self, **attributes: Any) -> None:
        for name, value in attributes.items():
            self.__dict__[name] = read_only(value) if isinstance(value, np.ndarray) else value

    def _repr_html_(self) -> str | None:
        shown = self.__repr__()
        return shown._repr_html_() if isinstance(shown, Text) else None

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(**state)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable")
