"""What every result shares: immutability, a form for notebooks, and facts about its data."""

from typing import Any, TypeVar

import numpy as np

from fastsel.problem import Problem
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


class Result(Immutable):
    """What a result says of the data that it came from."""

    _problem: Problem

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of all candidate terms: the columns of `support`."""
        return self._problem.design.terms

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the design columns: the positions of `coef`, or of a row of `coefs`."""
        return self._problem.design.columns

    @property
    def n(self) -> float:
        return self._problem.design.n

    @property
    def dropped(self) -> int:
        """The number of rows dropped for missing values."""
        return self._problem.design.dropped

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done with the data or the defaults, as printed above the table."""
        return tuple(self._problem.notes)
