"""Brings any library's array into NumPy, without a copy where its layout allows."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _checks
from ._gpu_array import on_gpu

Array = NDArray[Any]


class EventArray:
    """The base of the types of events, which count as booleans wherever an array is wanted."""

    @property
    def value(self) -> Any:
        raise NotImplementedError


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


def as_array(source: Any, name: str) -> Array:
    """Returns aligned booleans, integers, float32 or float64, in the machine's byte order."""
    if isinstance(source, EventArray):
        return source.value != 0
    if isinstance(source, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array; fill it, and mask steps with mask=")
    array = _to_numpy(source, name)
    if array.dtype.kind not in "biuf":
        held = "" if array.ndim == 0 else f"not of {array.dtype}, but "
        _checks.refuse(name, source, f"an array {held}of booleans, integers or floats")
    if array.dtype.kind == "f" and array.itemsize not in (4, 8):
        return array.astype(np.float32 if array.itemsize < 4 else np.float64)
    if array.dtype.byteorder not in "=|" or not array.flags.aligned:
        return array.astype(array.dtype.name)
    return array


def _to_numpy(source: Any, name: str) -> Array:
    if (tensor := on_gpu(source)) is not None:
        return tensor.to_host()
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(source, torch.Tensor):
        source = source.detach().resolve_neg()
    try:
        if isinstance(source, np.ndarray) or not hasattr(source, "__dlpack__"):
            return np.asarray(source)
        if str(getattr(source, "dtype", "")).endswith("bfloat16"):  # NumPy has no such type.
            source = source.float() if hasattr(source, "float") else source.astype("float32")
        return np.from_dlpack(source)
    except (BufferError, RuntimeError, ValueError) as error:
        raise TypeError(
            f"{name} is not a dense, rectangular array on the CPU or CUDA: {error}"
        ) from error
