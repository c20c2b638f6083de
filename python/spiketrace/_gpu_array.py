"""Arrays in a GPU's memory, which come and go through DLPack."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import core

_CUDA, _LEGACY_DEFAULT_STREAM = 2, 1


class GpuArray:
    """A result that stayed on the GPU. ``torch.from_dlpack`` takes it without a copy.

    ``numpy.asarray`` copies it to the host.
    """

    def __init__(self, native: core.DeviceTensor) -> None:
        self._native = native

    @property
    def shape(self) -> tuple[int, ...]:
        """Its sizes."""
        return tuple(self._native.dims)

    @property
    def device(self) -> str:
        """Such as "cuda:0"."""
        return self._native.device

    def __dlpack__(self, **_: Any) -> Any:
        # It was complete when its call returned, so no stream need wait for it.
        return self._native.capsule()

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._native.dlpack_device()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"this array is on {self.device}, so NumPy needs a copy of it")
        return np.asarray(self._native.to_host(), dtype)

    def __repr__(self) -> str:
        return f"<GpuArray {self.shape} on {self.device}>"


def on_gpu(source: Any) -> core.DeviceTensor | None:
    """`source` without a copy, if it is in a GPU's memory."""
    if isinstance(source, np.ndarray) or not hasattr(source, "__dlpack_device__"):
        return None
    if not isinstance(source, GpuArray) and source.__dlpack_device__()[0] != _CUDA:
        return None
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(source, torch.Tensor):
        source = source.detach().resolve_neg()
    if str(getattr(source, "dtype", "")).endswith("float16"):
        source = source.float() if hasattr(source, "float") else source.astype("float32")
    return core.DeviceTensor(source.__dlpack__(stream=_LEGACY_DEFAULT_STREAM))


def native_input(x: Any) -> Any:
    return on_gpu(x) or x
