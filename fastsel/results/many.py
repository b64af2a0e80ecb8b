"""The results of one search for each of many responses."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from fastsel.counting import counted
from fastsel.criteria import Criterion
from fastsel.data.responses import Responses
from fastsel.kernels import bits
from fastsel.kernels.batch import Batch
from fastsel.kernels.jit import Floats
from fastsel.kernels.ranking import SSE, Entries
from fastsel.names import Names
from fastsel.problem import Problem
from fastsel.results import text
from fastsel.results.base import Immutable, read_only
from fastsel.results.subsets import Subsets

_SHOWN = 10


class ManySubsets(Immutable, Sequence[Subsets]):
    """A `Subsets` for each response, by its position or name, made when it is asked for.

    `support` and `sse` have those of all the responses at once, which is far quicker than a loop.
    """

    criterion: Criterion
    _problem: Problem
    _responses: Responses
    _by_size: bool
    _batch: Batch
    _built: dict[int, Subsets]

    def __init__(
        self,
        problem: Problem,
        responses: Responses,
        criterion: Criterion,
        by_size: bool,
        batch: Batch,
        apart: dict[int, Subsets],
    ) -> None:
        """`apart` has the results of the responses that were not in the batch."""
        self._set(_problem=problem, _responses=responses, criterion=criterion)
        self._set(_by_size=by_size, _batch=batch, _built=apart)

    @property
    def responses(self) -> tuple[str, ...]:
        return tuple(self._responses.names)

    @cached_property
    def _names(self) -> Names:
        return Names("response", self.responses)

    @property
    def terms(self) -> tuple[str, ...]:
        return self._problem.design.terms

    @cached_property
    def support(self) -> NDArray[np.bool_]:
        """Responses × models × terms; True where the term is in."""
        support = bits.unpack(self._batch.masks, len(self.terms))
        return self._with_irregular(support, "support")

    @cached_property
    def sse(self) -> Floats:
        """Responses × models; NaN past the last model of a response that has fewer."""
        with np.errstate(all="ignore"):
            sst = self._responses.reduced.norms[self._responses.width :, None] ** 2
            return self._with_irregular(self._batch.rows[..., SSE] * sst, "sse")

    def _with_irregular(self, values: NDArray[Any], name: str) -> NDArray[Any]:
        most = self._batch.counts.max()
        for response in np.flatnonzero(~self._responses.is_regular).tolist():
            own = getattr(self._built[response], name)
            values[response, : len(own)], most = own, max(most, len(own))
        return read_only(values[:, :most])

    def __len__(self) -> int:
        return len(self._batch.counts)

    @overload
    def __getitem__(self, index: int | str) -> Subsets: ...
    @overload
    def __getitem__(self, index: slice) -> list[Subsets]: ...
    def __getitem__(self, index: int | str | slice) -> Subsets | list[Subsets]:
        if isinstance(index, slice):
            return [self[response] for response in range(len(self))[index]]
        if isinstance(index, str):
            index = self._names.find("the index", index)
        response, batch = range(len(self))[index], self._batch
        if response not in self._built:
            found = response, slice(batch.counts[response])
            entries = Entries(batch.rows[found].copy(), batch.masks[found].copy())
            problem = self._problem.for_design(self._responses.design(response))
            self._built[response] = Subsets(problem, self.criterion, entries, self._by_size, None)
        return self._built[response]

    def __repr__(self) -> str:
        intercept = self._problem.design.intercept
        best = [result.best for result in self[:_SHOWN]]
        rows = [
            (text.one_line(name), f"{model.sse:.6g}", text.term_list(model.terms, intercept))
            for name, model in zip(self._responses.names, best, strict=False)
        ]
        title = (
            f"The best model by {text.criterion_heading(self.criterion)}"
            f" for each of {counted(len(self), 'response')}"
        )
        lines = text.table(["Response", "SSE", "Terms"], rows, ["Response", "Terms"])
        more = [f"... and {len(self) - _SHOWN:,} more"] * (len(self) > _SHOWN)
        return text.joined([title, *self._problem.notes, "", *lines, *more])
