"""Data sets of any size, as batches of events."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks
from ._arrays import as_array
from ._checks import FilePath
from ._data import DATASET_TERMS, Binning, Cochlea, Encoding, ReadingOptions, recording_options
from ._event_batch import EventBatch
from ._flags import errors_without_flags, without_flags
from ._native import core


class DatasetReader:
    """A data set of any size, which gives batches for `Learner.fit` and `Learner.score`.

    It takes the arguments of `load_dataset`, and reads and checks every sample at once. What does
    not fit into 64 MiB then waits in a temporary file. To read a test set alike, pass `binning`,
    `encoding`, `classes`, `input_names` and `inputs` on, and give it the same `cochlea`.

    Attributes:
        lengths: Each sample's number of steps.
        targets: [samples, ...] or [samples, time, ...], or None if the data has no labels.
        binning: With the sensor and the layout that were found.
        encoding: With the range that was found.
        classes: What labels stand for, if they have names.
        input_names: The columns of a time series that are its values, if they have names.
        roles: As in `Dataset`.
    """

    def __init__(
        self,
        path: FilePath,
        labels: FilePath | None = None,
        *,
        binning: Binning | None = None,
        encoding: Encoding | str | None = None,
        classes: Sequence[str] = (),
        input_names: Sequence[str] = (),
        inputs: int | Sequence[int] | None = None,
        time_unit: str | None = None,
        index_base: int | None = None,
        columns: str | None = None,
        variable: str | None = None,
        cochlea: Cochlea | None = None,
    ) -> None:
        recording = recording_options(time_unit, index_base, columns, 0, variable, cochlea)
        given = ReadingOptions(labels, binning, encoding, classes, input_names, inputs, recording)
        with errors_without_flags(DATASET_TERMS):
            self._native = core.DatasetReader(_checks.path(path), given.native)
        for message in self._native.warnings():
            warnings.warn(without_flags(message), stacklevel=2)
        found, targets = self._native.options(), self._native.targets()
        self._inputs = tuple(found.inputs or ())
        self.lengths: NDArray[np.int64] = np.asarray(self._native.lengths())
        self.targets: NDArray[Any] | None = None if targets is None else np.asarray(targets)
        self.binning: Binning = given.binning_with(found)
        self.encoding: Encoding | None = given.encoding_with(found)
        self.classes: list[str] = found.classes
        self.input_names: list[str] = found.input_names
        self.roles: list[tuple[str, str]] = self._native.roles()

    @property
    def inputs(self) -> tuple[int, ...]:
        """The shape of one step."""
        return self._inputs

    def __len__(self) -> int:
        return len(self.lengths)

    def batches(
        self,
        size: int,
        *,
        shuffle: bool = False,
        seed: int = 0,
        samples: ArrayLike | None = None,
        shift: int = 0,
        stretch: float = 0.0,
        jitter: float = 0.0,
        blend: float = 0.0,
    ) -> "DatasetBatches":
        """Deals the samples into batches, each as long as its longest sample.

        Args:
            size: The samples in a batch. The last may have fewer.
            shuffle: Gives each epoch an order of its own.
            seed: Decides those orders, and the augmentation.
            samples: Those to use, as indices or booleans. By default all.
            shift: As in `augment`, and drawn anew for each epoch. It needs `shuffle`.
            stretch: Likewise.
            jitter: Likewise.
            blend: Likewise. A sample's partner is any other of its class among `samples`.
        """
        options = core.BatchOptions(
            _checks.integer("size", size),
            _checks.flag("shuffle", shuffle),
            _checks.integer("seed", seed) % 2**64,
            None if samples is None else self._indices(samples),
            _checks.integer("shift", shift),
            _checks.real("stretch", stretch),
            _checks.real("jitter", jitter),
            _checks.real("blend", blend),
        )
        return DatasetBatches(self, options)

    def _indices(self, samples: ArrayLike) -> list[int]:
        chosen = as_array(samples, "samples")
        if chosen.dtype != bool:
            return _checks.integers("a sample", chosen)
        if chosen.shape != (len(self),):
            raise ValueError(
                f"samples has the shape {chosen.shape}; give a boolean for each of {len(self)}"
            )
        return _checks.integers("a sample", np.flatnonzero(chosen))

    def __repr__(self) -> str:
        return f"<DatasetReader: {len(self)} samples, with steps of shape {self.inputs}>"


class DatasetBatches:
    """What `DatasetReader.batches` gives. Each pass is one epoch of (inputs, targets, mask).

    Time comes first. The inputs are an `EventBatch`, or an array where the data is a dense one. The
    mask [time, batch] leaves out padding and labels of -1, and is None if there are neither.

    Attributes:
        epoch: That of the next pass, from 0. Set it to go on from where an earlier run stopped.
    """

    def __init__(self, reader: DatasetReader, options: core.BatchOptions) -> None:
        self._reader, self._options = reader, options
        self._size = reader._native.batches(options).size()
        self.epoch: int = 0

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[tuple[Any, Any, Any]]:
        source = self._reader._native.batches(self._options)
        source.start(_checks.integer("epoch", self.epoch))
        self.epoch += 1
        while (batch := source.next(self._reader.inputs)) is not None:
            inputs, targets, mask = batch
            is_events = isinstance(inputs, core.EventBatch)
            yield EventBatch(inputs) if is_events else inputs, targets, mask
