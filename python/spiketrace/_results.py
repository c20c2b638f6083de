"""What a learner's calls return."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ._arrays import Array
from ._native import core

T = TypeVar("T")


class SpikeRecord(NamedTuple):
    """Where a value was not zero: one entry for each spike, in order of step, sample and neuron."""

    steps: Array
    samples: Array
    neurons: Array


class Result:
    """What one call computed. Its arrays are the caller's own, and export through DLPack."""

    def __init__(self, native: core.Result) -> None:
        self._native = native

    @property
    def loss(self) -> float:
        """0 where the call had no targets."""
        return self._native.loss

    @property
    def weight(self) -> float:
        """The sum of the mask: how many sample-steps were scored."""
        return self._native.weight

    @property
    def outputs(self) -> Array:
        """[time, batch, ...], or [batch, ...] from `Learner.step`."""
        return self._native.outputs()

    @cached_property
    def grads(self) -> dict[str, Array]:
        """By dotted path. Empty if the call took no gradient, or applied it."""
        return self._native.grads()

    @cached_property
    def recorded(self) -> dict[str, Array]:
        """What ``record=`` asked for, each [time, batch, ...]."""
        return self._native.recorded()

    @cached_property
    def spikes(self) -> dict[str, SpikeRecord]:
        """What ``record_spikes=`` asked for."""
        return {name: SpikeRecord(*lists) for name, lists in self._native.spikes().items()}

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.outputs, dtype) if copy else np.asarray(self.outputs, dtype)

    def __repr__(self) -> str:
        return f"Result(loss={self.loss:.6g}, outputs={self.outputs.shape}, grads={[*self.grads]})"


@dataclass(frozen=True)
class Score:
    """The mean loss over some batches, and from 0 to 1 the accuracy, if the targets are labels.

    A label for a whole sample is predicted from the outputs summed over its unmasked steps.
    """

    loss: float
    accuracy: float | None


@dataclass(frozen=True)
class Epoch:
    """How one epoch of `Learner.fit` went. They are numbered from 1."""

    number: int
    training: Score
    validation: Score | None


@dataclass(frozen=True)
class ExecutionTrace:
    """What the device did during one call.

    Attributes:
        launches: Programs run: one for each block of steps, and some for each weight update.
        events: Non-zero inputs that products took one at a time.
        event_rows: Rows that products took by the event path.
        dense_rows: Rows that they took by the dense one.
        peak_bytes: The most memory that the device held at once.
    """

    launches: int = 0
    events: int = 0
    event_rows: int = 0
    dense_rows: int = 0
    peak_bytes: int = 0


def copy_fields(kind: type[T], native: object) -> T:
    """A dataclass from the engine's struct with the same fields."""
    return kind(*(getattr(native, field.name) for field in fields(kind)))  # type: ignore[arg-type]
