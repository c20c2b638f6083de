"""What a learner's calls return."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _checks
from ._arrays import Array
from ._cached import CachedProperty
from ._gpu_array import GpuArray
from ._native import core
from ._pickling import restore_fields

Tape: TypeAlias = core.Tape


class SpikeRecord(NamedTuple):
    """Where a value was not zero: one entry for each spike, in order of step, sample and neuron."""

    steps: Array
    samples: Array
    neurons: Array


class Result:
    """What a call of a `Learner` computed. Its arrays are yours to keep, and support DLPack."""

    def __init__(self, parts: tuple[Any, ...]) -> None:
        # The loss, the weight, the outputs, and the native result if it holds more.
        self._parts = parts

    @property
    def loss(self) -> float:
        """The loss, or 0 if the call had no targets."""
        return self._parts[0]

    @property
    def weight(self) -> float:
        """The sum of the mask: how many sample-steps were scored."""
        return self._parts[1]

    @property
    def outputs(self) -> Any:
        """The outputs: [time, batch, ...], or [batch, ...] from a single step.

        It is a `GpuArray` where it stayed on the GPU, and otherwise NumPy's.
        """
        return self._parts[2]

    @CachedProperty
    def grads(self) -> dict[str, Any]:
        """Each parameter's gradient, by dotted path.

        It is empty if the call took no gradient, or applied it. The values are NumPy arrays, or
        under `grads_on_device` each a `GpuArray`.
        """
        native = self._parts[3]
        if native is None:
            return {}
        return native.grads() | {path: GpuArray(on) for path, on in native.device_grads.items()}

    @CachedProperty
    def recorded(self) -> dict[str, Array]:
        """The values that ``record=`` named, each with the same leading axes as `outputs`."""
        return {} if self._parts[3] is None else self._parts[3].recorded()

    @CachedProperty
    def spikes(self) -> dict[str, SpikeRecord]:
        """The spikes that ``record_spikes=`` named."""
        found = {} if self._parts[3] is None else self._parts[3].spikes()
        return {name: SpikeRecord(*lists) for name, lists in found.items()}

    @property
    def tape(self) -> Tape | None:
        """What `Learner.forward` kept for `Learner.backward`. A pickle leaves it out."""
        return None if self._parts[3] is None else self._parts[3].tape()

    @CachedProperty
    def input_grads(self) -> Any:
        """The input's gradient, [time, batch, ...], if `Learner.forward` was asked for it."""
        native = self._parts[3]
        if native is not None and native.device_input_grads is not None:
            return GpuArray(native.device_input_grads)
        found = None if native is None else native.input_grads()
        return found if found is not None and found.size > 0 else None

    def __copy__(self) -> "Result":
        return Result(self._parts)

    def __reduce__(self) -> Any:
        parts = self.loss, self.weight, np.asarray(self.outputs), None
        cached = {
            "grads": {path: np.asarray(values) for path, values in self.grads.items()},
            "input_grads": None if self.input_grads is None else np.asarray(self.input_grads),
            "recorded": self.recorded,
            "spikes": self.spikes,
        }
        return Result, (parts,), cached

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.outputs, dtype) if copy else np.asarray(self.outputs, dtype)

    def __repr__(self) -> str:
        return f"Result(loss={self.loss:.6g}, outputs={self.outputs.shape}, grads={[*self.grads]})"


def result_of(native: core.Result) -> Result:
    on_device = native.device_outputs
    outputs = native.outputs() if on_device is None else GpuArray(on_device)
    return Result((native.loss, native.weight, outputs, native))


@dataclass(frozen=True)
class Score:
    """The mean loss and the accuracy over some batches.

    Attributes:
        accuracy: From 0 to 1. A label for a whole sample is predicted from the outputs summed over
            its unmasked steps. It is None unless the targets are labels, and the loss takes the
            largest output as the prediction.
        metrics: The mean of each of your own metrics, with each batch weighted by its size.
    """

    loss: float
    accuracy: float | None
    metrics: dict[str, float] = field(default_factory=dict, hash=False)

    __setstate__ = restore_fields


def score_of(native: core.Score) -> Score:
    return Score(native.loss(), native.accuracy(), native.metrics())


def figures_of(score: Score) -> dict[str, float]:
    """All that it has, by name."""
    named = {"loss": score.loss, "accuracy": score.accuracy, **score.metrics}
    return {name: value for name, value in named.items() if value is not None}


@dataclass(frozen=True)
class Epoch:
    """How one epoch of `Learner.fit` went. They are numbered from 1.

    Attributes:
        is_best: In a `fit` with `keep_best` or `patience`, whether it beat all before it.
    """

    number: int
    training: Score
    validation: Score | None
    is_best: bool = False


@dataclass(frozen=True)
class ExecutionTrace:
    """Counters of what a device did. It is unrelated to eligibility traces.

    ``+`` adds two of them, but takes the larger `peak_bytes`. A sum that overflows is an error.

    Attributes:
        launches: Kernels on a GPU. On the CPU, programs: one a block, and two a weight update.
        events: Non-zero inputs that products processed one at a time.
        event_rows: Rows of input that products processed in that way.
        dense_rows: Rows of input that they multiplied densely.
        peak_bytes: The most memory that the device held at once.
        kernel_nanoseconds: By the device's own clock.
        uploads: Copies of data to the device, and `downloads` those from it.
        overlapped_uploads: Uploads that ran at the same time as kernels.
        metadata_uploads: The arguments of launches.
        metadata_downloads: The counters and flags read back.
        hot_path_copies: Copies in the middle of a block, and `hot_path_waits` such waits.
        hot_path_uploads: How many of those copies went to the device.
        cpu_fallbacks: Blocks that a GPU could not run, and that ran on the CPU.
    """

    launches: int = 0
    events: int = 0
    event_rows: int = 0
    dense_rows: int = 0
    peak_bytes: int = 0
    kernel_nanoseconds: int = 0
    uploads: int = 0
    upload_bytes: int = 0
    downloads: int = 0
    download_bytes: int = 0
    overlapped_uploads: int = 0
    metadata_uploads: int = 0
    metadata_upload_bytes: int = 0
    metadata_downloads: int = 0
    metadata_download_bytes: int = 0
    host_waits: int = 0
    hot_path_copies: int = 0
    hot_path_waits: int = 0
    hot_path_uploads: int = 0
    cpu_fallbacks: int = 0

    def __add__(self, other: "ExecutionTrace") -> "ExecutionTrace":
        if not isinstance(other, ExecutionTrace):
            return NotImplemented
        a, b = ({k: _checks.integer(k, v) for k, v in asdict(t).items()} for t in (self, other))
        return ExecutionTrace(**core.add_traces(a, b))
