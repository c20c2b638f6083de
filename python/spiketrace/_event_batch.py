"""A batch of sequences that is held as its events."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import core


class EventBatch:
    """Inputs [time, batch, ...] that are mostly zero, held as their other entries.

    A `DatasetReader` makes them, and a `Learner` takes one wherever it takes a sequence.
    ``numpy.asarray`` gives the whole array.
    """

    def __init__(self, native: core.EventBatch) -> None:
        self._native = native

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the whole array."""
        return tuple(self._native.shape())

    def events(self) -> tuple[NDArray[Any], ...]:
        """The events' steps, samples, channels and values. A channel is a flat index in a step."""
        return tuple(np.asarray(column) for column in self._native.columns())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("these inputs are held as events, so NumPy needs a copy of them")
        *places, values = self.events()
        array = np.zeros(self.shape, np.float32)
        np.add.at(array.reshape(*self.shape[:2], -1), tuple(places), values)
        return np.asarray(array, dtype)

    def __repr__(self) -> str:
        return f"<EventBatch {self.shape}>"
