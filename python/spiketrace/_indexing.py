"""NumPy's basic indexing, in terms of slices and a reshape."""

from typing import Any

from . import _checks
from ._native import core
from ._shapes import AxisError


def index(x: core.Value, key: Any) -> core.Value:
    sizes = x.shape()
    shape: list[core.Size] = []
    axis = 0
    for entry in _one_entry_an_axis(key, len(sizes)):
        if entry is None:
            shape.append(core.Size(1))
            continue
        if not isinstance(entry, slice):
            x = _take(x, axis, entry)
        else:
            x = x if entry == slice(None) else _slice(x, axis, entry)
            shape.append(x.shape()[axis])
        axis += 1
    return core.reshape(x, shape)


def _one_entry_an_axis(key: Any, ndim: int) -> list[Any]:
    entries = list(key) if isinstance(key, tuple) else [key]
    gaps = [i for i, entry in enumerate(entries) if entry is Ellipsis]
    spare = ndim - sum(entry is not None and entry is not Ellipsis for entry in entries)
    if spare < 0 or len(gaps) > 1:
        raise AxisError(f"the index {key!r} does not fit an array of {ndim} axes")
    gap = gaps[0] if gaps else len(entries)
    entries[gap : gap + 1] = [slice(None)] * spare
    return entries


def _take(x: core.Value, axis: int, entry: Any) -> core.Value:
    if getattr(entry, "ndim", 0) > 0 or not hasattr(type(entry), "__index__"):
        _checks.refuse("an index", entry, "integers, slices, None or ...; to gather, use a matrix")
    position = _checks.integer("an index", entry)
    size = x.shape()[axis]
    if size.is_static() and not -size.to_int() <= position < size.to_int():
        raise AxisError(f"the index {position} is past axis {axis}, whose size is {size.text()}")
    return _slice(x, axis, slice(position, position + 1 or None))


def _slice(x: core.Value, axis: int, part: slice) -> core.Value:
    beyond = 2**62  # The engine clamps, as Python does.
    step = 1 if part.step is None else _checks.integer("a slice's step", part.step)
    first, last = (0, beyond) if step > 0 else (beyond, -beyond)
    start = first if part.start is None else _checks.integer("a slice's start", part.start)
    stop = last if part.stop is None else _checks.integer("a slice's end", part.stop)
    return core.slice(x, axis, start, stop, step)
