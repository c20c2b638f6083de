"""Arrays in a GPU's memory, which come and go through DLPack."""

import contextlib
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._event_batch import EventBatch
from ._native import core

_HOST, _CUDA = (1, 0), 2  # As DLPack numbers devices.
_LEGACY_DEFAULT_STREAM = 1


class GpuArray:
    """A result that stayed on the GPU. ``torch.from_dlpack`` takes it without a copy.

    ``numpy.asarray`` copies it to the host.
    """

    def __init__(self, native: core.DeviceTensor) -> None:
        self._native = native

    @property
    def shape(self) -> tuple[int, ...]:
        """The array's shape."""
        return tuple(self._native.dims)

    @property
    def device(self) -> str:
        """The device that holds it, such as "cuda:0"."""
        return self._native.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        # It was complete when its call returned, so no stream need wait for it.
        wanted = self.__dlpack_device__() if dl_device is None else tuple(dl_device)
        if wanted == self.__dlpack_device__():
            native = self._native.duplicate() if copy else self._native
        elif wanted == _HOST and copy is not False:
            return _capsule(self._native.to_host(), max_version=max_version)
        else:
            remedy = "allow a copy" if wanted == _HOST else "take it there, and then move it"
            raise BufferError(f"this array is on {self.device}, not on device {wanted}; {remedy}")
        return _capsule(native.producer(), max_version=max_version)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._native.dlpack_device()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"this array is on {self.device}, so NumPy needs a copy of it")
        return np.asarray(self._native.to_host(), dtype)

    def __repr__(self) -> str:
        return f"<GpuArray {self.shape} on {self.device}>"


def _capsule(source: Any, max_version: tuple[int, int] | None, **options: Any) -> Any:
    """As DLPack asks of a consumer, since a producer may be older than versioned capsules."""
    try:
        return source.__dlpack__(max_version=max_version, **options)
    except TypeError:
        return source.__dlpack__(**options)


def on_gpu(source: Any) -> core.DeviceTensor | None:
    """`source` without a copy, if it is in a GPU's memory."""
    if isinstance(source, GpuArray):
        return source._native
    if isinstance(source, np.ndarray) or not hasattr(source, "__dlpack_device__"):
        return None
    if source.__dlpack_device__()[0] != _CUDA:
        return None
    its_device: contextlib.AbstractContextManager[Any] = contextlib.nullcontext()
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(source, torch.Tensor):
        source = source.detach().resolve_neg()
        its_device = torch.cuda.device(source.device)  # It exports only from its current one.
    if str(getattr(source, "dtype", "")).endswith("float16"):
        source = source.float() if hasattr(source, "float") else source.astype("float32")
    with its_device:
        return core.DeviceTensor(_capsule(source, (1, 0), stream=_LEGACY_DEFAULT_STREAM))


def native_input(x: Any) -> Any:
    return x._native if isinstance(x, EventBatch) else on_gpu(x) or x
