"""Reads an iterable of batches as the engine takes them: time first."""

from collections.abc import Iterable, Iterator
from typing import Any

from . import _checks
from ._arrays import as_array
from ._batch_axes import check_time_first, is_batch_first
from ._gpu_array import native_input


class Batches:
    def __init__(
        self, source: Iterable[Any], batch_first: bool | None, per_step: bool | None
    ) -> None:
        if not isinstance(source, Iterable) or hasattr(source, "shape"):
            _checks.refuse("batches", source, "an iterable of (inputs, targets), such as a list")
        self._source = source
        given = _checks.optional(_checks.flag, "batch_first", batch_first)
        self._batch_first = is_batch_first(source) if given is None else given
        self._needs_check = given is None and not self._batch_first
        self._per_step = _checks.optional(_checks.flag, "per_step", per_step)

    def size(self) -> int | None:
        try:
            return len(self._source)  # type: ignore[arg-type]
        except TypeError:
            return None

    def require_passes(self, passes: int) -> None:
        if passes > 1 and isinstance(self._source, Iterator):
            raise ValueError(
                f"the batches are an iterator, which gives only one of the {passes} epochs; "
                "give a list, or an object with __iter__"
            )

    def __call__(self) -> Iterator[tuple[Any, ...]]:
        iterator = iter(self._source)
        for batch in iterator:
            if not isinstance(batch, tuple | list) or len(batch) not in (2, 3):
                _checks.refuse("a batch", batch, "(inputs, targets) or (inputs, targets, mask)")
            if self._needs_check:
                check_time_first(batch, iterator)
                self._needs_check = False
            yield self._arrange(batch)

    def _arrange(self, batch: Any) -> tuple[Any, ...]:
        inputs, targets, mask = (*batch, None)[:3]
        if not self._batch_first:
            return native_input(inputs), targets, mask, self._per_step
        inputs = as_array(inputs, "the input")
        targets = None if targets is None else as_array(targets, "the targets")
        has_steps = None if targets is None else targets.shape[:2] == inputs.shape[:2]
        per_step = has_steps if self._per_step is None else self._per_step
        return (
            _time_first(inputs),
            _time_first(targets) if per_step else targets,
            None if mask is None else _time_first(as_array(mask, "the mask")),
            per_step,
        )


def _time_first(array: Any) -> Any:
    return array.swapaxes(0, 1) if array.ndim >= 2 else array
