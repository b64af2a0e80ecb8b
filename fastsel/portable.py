"""What a job needs in order to run in other processes, and to outlive this one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray

from fastsel.kernels.jit import Floats, Ints

Findings = dict[str, NDArray[Any]]


class Errand(NamedTuple):
    """`run(fixed, bounds, tasks, seconds)` gives the tasks left and the findings of the others.

    It keeps no state, so it may be run twice, or lost, without harm.
    """

    run: Callable[[Any, Floats, Ints, float], tuple[Ints, Findings]]
    fixed: Any
    bounds: Floats  # the job keeps these up to date


class Identity(NamedTuple):
    """What a job is, in terms that do not depend on the machine."""

    options: Any  # as JSON, to be matched exactly
    data: Floats  # of the order of 1, to be matched but for rounding


class Portable(ABC):
    @abstractmethod
    def errand(self) -> Errand: ...

    @abstractmethod
    def identity(self) -> Identity: ...

    @abstractmethod
    def findings(self) -> Findings:
        """All that has been found so far. No slice may be running in this process."""

    @abstractmethod
    def absorb(self, findings: Findings) -> None:
        """Add what was found elsewhere, in tasks that this job has not run."""
