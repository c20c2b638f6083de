"""Tells whether batches are [time, batch, ...] or [batch, time, ...], where the user has not said.

A DataLoader stacks samples along the first axis, and tqdm passes its batches on as they are. Any
other wrapper may have moved the axes, and nothing says whether it has. Those batches are read time
first, unless the first one looks like a DataLoader's: then it is refused, or warned of if in doubt.
"""

import gc
import sys
import types
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._source import user_line

_REMEDY = "say batch_first=True for [batch, time, ...], or batch_first=False for [time, batch, ...]"


def is_batch_first(source: Any) -> bool:
    """Whether `source` certainly gives a DataLoader's own stacks of samples."""
    if _is_a(source, "torch.utils.data", "DataLoader") and not _stacks_samples(source):
        raise ValueError(
            "this DataLoader does not stack its samples itself, so its batches may be "
            "[time, batch, ...] or [batch, time, ...]; say which with batch_first"
        )
    while _is_a(source, "tqdm", "tqdm"):
        source = source.iterable
    return _stacks_samples(source)


def check_time_first(batch: Any, iterator: Iterator[Any]) -> None:
    """Objects if `batch`, which `iterator` has just given, may be batch first."""
    inputs, targets = batch[:2]
    shape = tuple(getattr(inputs, "shape", ()))
    if len(shape) < 2 or shape[:2] == (1, 1) or _is_transposed(inputs):
        return
    first, second = shape[:2]
    if first != second and tuple(getattr(targets, "shape", ()))[:1] == (second,):
        return
    loader = _loader_behind(iterator)
    samples = _batch_size(loader)
    if first != second == samples:
        return
    # A loader's batch is a list, and one that a wrapper has made again is usually a tuple.
    is_untouched = isinstance(batch, list) or second not in (1, first)
    if first == samples and _stacks_samples(loader) and is_untouched:
        raise ValueError(
            f"the inputs have the shape {shape}, and come through a wrapper from a DataLoader that "
            f"puts its {samples} samples first; {_REMEDY}"
        )
    if loader is not None or _is_from_torch(inputs) or _is_from_torch(targets):
        warnings.warn_explicit(
            f"inputs of the shape {shape} are read as {first} steps of {second} samples, but they "
            f"come from PyTorch, whose DataLoader puts the samples first; {_REMEDY}",
            UserWarning,
            *user_line(),
        )


def _is_a(thing: object, module: str, name: str) -> bool:
    """Imports nothing, since a class that was never imported has no instances."""
    return isinstance(thing, getattr(sys.modules.get(module), name, ()))


def _is_loader(thing: object) -> bool:
    kinds = ("DataLoader", "_BaseDataLoaderIter")
    return any(_is_a(thing, "torch.utils.data.dataloader", kind) for kind in kinds)


def _stacks_samples(loader: Any) -> bool:
    if not _is_loader(loader):
        return False
    collate = getattr(loader, "collate_fn", None) or getattr(loader, "_collate_fn", None)
    return collate is sys.modules["torch.utils.data"].default_collate


def _batch_size(loader: Any) -> int | None:
    return getattr(getattr(loader, "_index_sampler", None), "batch_size", None)


def _is_from_torch(array: Any) -> bool:
    return _is_a(array.base if isinstance(array, np.ndarray) else array, "torch", "Tensor")


def _is_transposed(array: Any) -> bool:
    """Whether it is a view with its first two axes swapped, which a loader's stack never is."""
    strides = array.stride() if _is_a(array, "torch", "Tensor") else getattr(array, "strides", None)
    return strides is not None and bool(strides[0] < strides[1])


def _loader_behind(iterator: Iterator[Any]) -> Any:
    """The nearest DataLoader, or iterator over one, that `iterator` draws on. None if none does."""
    if "torch" not in sys.modules:
        return None
    wrappers: list[object] = [iterator]
    for _ in range(16):
        for wrapper in wrappers:
            if _is_loader(wrapper):
                return wrapper
        wrappers = [part for wrapper in wrappers for part in _iterators_in(wrapper)][:64]
    return None


def _iterators_in(wrapper: object) -> Iterator[object]:
    """Those that it holds: as a generator's variables, as attributes, or as zip's and map's do."""
    for held in gc.get_referents(wrapper)[:64]:
        is_container = isinstance(held, tuple | dict | types.FrameType)
        for part in gc.get_referents(held)[:64] if is_container else [held]:
            if isinstance(part, Iterator):
                yield part
