"""Reads an iterable of batches as the engine takes them: time first."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from . import _checks
from ._arrays import as_array
from ._gpu_array import native_input


class Batches:
    def __init__(
        self, source: Iterable[Any], batch_first: bool | None, per_step: bool | None
    ) -> None:
        if not isinstance(source, Iterable) or hasattr(source, "shape"):
            _checks.refuse("batches", source, "an iterable of (inputs, targets), such as a list")
        self._source = source
        self._batch_first = _is_batch_first(source, batch_first)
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
        return map(self._arrange, self._source)

    def _arrange(self, batch: Any) -> tuple[Any, ...]:
        if not isinstance(batch, tuple | list) or len(batch) not in (2, 3):
            _checks.refuse("a batch", batch, "(inputs, targets) or (inputs, targets, mask)")
        inputs, targets, mask = (*batch, None)[:3]
        if not self._batch_first:
            return native_input(inputs), targets, mask, self._per_step
        inputs, targets = as_array(inputs, "the input"), as_array(targets, "the targets")
        has_steps = targets.shape[:2] == inputs.shape[:2]
        per_step = has_steps if self._per_step is None else self._per_step
        return (
            _time_first(inputs),
            _time_first(targets) if per_step else targets,
            None if mask is None else _time_first(as_array(mask, "the mask")),
            per_step,
        )


def _time_first(array: Any) -> Any:
    return array.swapaxes(0, 1) if array.ndim >= 2 else array


def _is_batch_first(source: Any, given: bool | None) -> bool:
    if given is not None:
        return _checks.flag("batch_first", given)
    data = sys.modules.get("torch.utils.data")
    if data is None or not isinstance(source, data.DataLoader):
        return False
    if source.collate_fn is not data.default_collate:
        raise ValueError(
            "this DataLoader does not stack its samples itself, so its batches may be "
            "[time, batch, ...] or [batch, time, ...]; say which with batch_first"
        )
    return True
