"""Recordings and data sets, as arrays."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks
from ._checks import FilePath
from ._flags import errors_without_flags, without_flags
from ._native import core
from ._pickling import restore_fields

DATASET_TERMS = {"--dt": "Binning(dt=)"}
_EVENT = np.dtype([("t", "<i8"), ("x", "<i4"), ("y", "<u2"), ("p", "<u2")])


@dataclass(frozen=True)
class Binning:
    """How event times become steps: step k holds the events with k dt <= t - start < (k + 1) dt.

    Attributes:
        dt: In seconds.
        steps: Pads or cuts every recording to this length.
        binary: A channel that fired in a step gives 1, and not its number of events.
        start: "zero", or "first" for the step that holds the first event.
        sensor: Width and height, if the file does not state them.
        crop: Left, top, width and height.
        downsample: Joins squares of this many pixels a side.
        layout: A step's axes: "yxp", "pyx", or "yx" to add the polarities up.
    """

    dt: float | None = None
    steps: int | None = None
    binary: bool = False
    start: str | None = None
    sensor: Sequence[int] | None = None
    crop: Sequence[int] | None = None
    downsample: int = 1
    layout: str | None = None


@dataclass(frozen=True)
class Encoding:
    """How a time series becomes spikes.

    Attributes:
        name: "delta", "rate" or "latency".
        low, high: The range of all channels, or of each. By default that of the data.
        threshold: For delta, the share of the range that makes one spike.
        steps: For rate and latency, the steps that each row lasts.
    """

    name: str
    low: ArrayLike = ()
    high: ArrayLike = ()
    threshold: float = 0.05
    steps: int = 8


@dataclass(frozen=True)
class Cochlea:
    """How a sound becomes spikes. Each band of frequencies drives four channels, quiet to loud.

    Attributes:
        bands: How many there are.
        low, high: The centres of the first band and of the last, in hertz.
    """

    bands: int = 64
    low: float = 100
    high: float = 3700


@dataclass(frozen=True)
class Dataset:
    """Samples, padded with zeros.

    To read a test set alike, pass `binning`, `encoding`, `classes` and `input_names` on.

    Attributes:
        inputs: [time, samples, ...].
        targets: [samples, ...] or [time, samples, ...], or None if the data has no labels.
        mask: [time, samples]: false for padding, and where a label is -1.
        classes: What labels stand for, if they have names.
        input_names: The columns of a time series that are its values, if they have names.
        roles: For tables, each column of the first file and what it was taken for: "value", "time",
            "index", "label" or "left out"; for events also "x", "y", "polarity" or "channel".
    """

    inputs: NDArray[Any]
    targets: NDArray[Any] | None
    mask: NDArray[np.bool_]
    binning: Binning
    encoding: Encoding | None
    classes: list[str]
    input_names: list[str] = field(default_factory=list)
    roles: list[tuple[str, str]] = field(default_factory=list)

    __setstate__ = restore_fields


def _native_cochlea(cochlea: Cochlea) -> core.Cochlea:
    _checks.instance("cochlea", cochlea, Cochlea)
    return core.Cochlea(
        _checks.integer("bands", cochlea.bands),
        _checks.real("low", cochlea.low),
        _checks.real("high", cochlea.high),
    )


def recording_options(
    time_unit: str | None,
    index_base: int | None,
    columns: str | None,
    sample: int,
    variable: str | None = None,
    cochlea: Cochlea | None = None,
) -> core.RecordingOptions:
    return core.RecordingOptions(
        _checks.optional(_checks.text, "time_unit", time_unit),
        _checks.optional(_checks.integer, "index_base", index_base),
        _checks.optional(_checks.text, "columns", columns),
        _checks.integer("sample", sample),
        _checks.optional(_checks.text, "variable", variable),
        None if cochlea is None else _native_cochlea(cochlea),
    )


def _native_binning(binning: Binning) -> core.Binning:
    return core.Binning(
        _checks.optional(_checks.real, "dt", binning.dt),
        _checks.optional(_checks.integer, "steps", binning.steps),
        _checks.flag("binary", binning.binary),
        _checks.optional(_checks.text, "start", binning.start),
        _checks.optional(_checks.integers, "sensor", binning.sensor),
        _checks.optional(_checks.integers, "crop", binning.crop),
        _checks.integer("downsample", binning.downsample),
        _checks.optional(_checks.text, "layout", binning.layout),
    )


def _as_encoding(given: Encoding | str) -> Encoding:
    return (
        Encoding(given) if isinstance(given, str) else _checks.instance("encoding", given, Encoding)
    )


def _native_encoding(encoding: Encoding | None) -> core.Encoding:
    if encoding is None:
        return core.Encoding(None, [], [], 1, 1)
    low, high = (np.asarray(end, float).ravel().tolist() for end in (encoding.low, encoding.high))
    return core.Encoding(
        _checks.text("name", encoding.name),
        low,
        high,
        _checks.real("threshold", encoding.threshold),
        _checks.integer("steps", encoding.steps),
    )


class Recording:
    """A file of events. Iterating gives them in pieces, in constant memory, and goes on from there.

    Events are records with the fields t, in microseconds, x, y and p, as stored.

    Args:
        time_unit: For text and plain arrays: "s", "ms", "us" or "ns".
        index_base: 1 where their coordinates count from 1.
        columns: Their order, such as "x,y,p,t" or "t,channel".
        sample: Which of an HDF5 file's recordings to read.
        variable: Where the events are in a .mat or HDF5 file, if that is unclear: a name such as
            "spikes.times" or "prophesee/left", or one for each column, as in "st,clu".
        cochlea: How a sound becomes spikes.

    Attributes:
        format: Such as "AEDAT 3.1".
        sensor: Width and height, if the file states them.
    """

    def __init__(
        self,
        path: FilePath,
        *,
        time_unit: str | None = None,
        index_base: int | None = None,
        columns: str | None = None,
        sample: int = 0,
        variable: str | None = None,
        cochlea: Cochlea | None = None,
    ) -> None:
        options = recording_options(time_unit, index_base, columns, sample, variable, cochlea)
        with errors_without_flags():
            self._native = core.Recording(_checks.path(path), options)
        self._warned = 0
        self.format, self.sensor = self._native.format(), self._native.sensor()

    def read(self) -> NDArray[np.void]:
        """All the events that are left."""
        return self._read(True)

    def __iter__(self) -> Iterator[NDArray[np.void]]:
        while len(events := self._read(False)):
            yield events

    def _read(self, everything: bool) -> NDArray[np.void]:
        with errors_without_flags():
            events = np.asarray(self._native.read(everything)).view(_EVENT)
        for message in self._native.warnings()[self._warned :]:
            self._warned += 1
            warnings.warn(without_flags(message), stacklevel=3)
        return events


class ReadingOptions:
    """The arguments of `load_dataset` and `DatasetReader`, checked."""

    def __init__(
        self,
        labels: FilePath | None,
        binning: Binning | None,
        encoding: Encoding | str | None,
        classes: Sequence[str],
        input_names: Sequence[str],
        inputs: int | Sequence[int] | None,
        recording: core.RecordingOptions,
    ) -> None:
        self._binning = _checks.instance("binning", binning or Binning(), Binning)
        self._encoding = None if encoding is None else _as_encoding(encoding)
        if isinstance(input_names, str):
            _checks.refuse("input_names", input_names, "a list of names")
        self.native = core.DatasetOptions(
            None if labels is None else _checks.path(labels),
            _native_binning(self._binning),
            _native_encoding(self._encoding),
            recording,
            _checks.optional(_checks.integers, "inputs", inputs),
            [_checks.text("a class", name) for name in classes],
            [_checks.text("an input's name", name) for name in input_names],
        )

    def binning_with(self, found: core.DatasetOptions) -> Binning:
        return replace(self._binning, sensor=found.binning.sensor, layout=found.binning.layout)

    def encoding_with(self, found: core.DatasetOptions) -> Encoding | None:
        if self._encoding is None:
            return None
        return replace(self._encoding, low=found.encoding.low, high=found.encoding.high)


def load_dataset(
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
) -> Dataset:
    """Reads a whole data set into one dense array. For a large one, use `DatasetReader`.

    Args:
        path: Whatever ``spiketrace train`` reads, such as a file of samples or a folder for each
            class; or one recording or series.
        labels: A file with a label for each sample, or with a recording's labelled intervals.
        binning: How event times become steps. They cannot be read without its `dt`.
        encoding: How a time series becomes spikes. By default its values are used as they are.
        classes: The names that labels stand for. By default those found, sorted.
        input_names: The columns of a series to use, in this order.
        inputs: The shape that a model takes at each step. By default that of the data.
        time_unit: As in `Recording`.
        index_base: As in `Recording`.
        columns: As in `Recording`. For NWB, the column of the trials that has their labels.
        variable: As in `Recording`.
        cochlea: How sounds become spikes.
    """
    recording = recording_options(time_unit, index_base, columns, 0, variable, cochlea)
    given = ReadingOptions(labels, binning, encoding, classes, input_names, inputs, recording)
    with errors_without_flags(DATASET_TERMS):
        read = core.load_dataset(_checks.path(path), given.native)
    for message in read.warnings:
        warnings.warn(without_flags(message), stacklevel=2)
    array, found = np.asarray(read.inputs()), read.options
    targets = None if read.targets() is None else np.asarray(read.targets())
    mask = np.arange(len(array))[:, None] < read.lengths
    if targets is not None and targets.dtype.kind == "i":
        mask &= targets >= 0
    return Dataset(
        array,
        targets,
        mask,
        given.binning_with(found),
        given.encoding_with(found),
        found.classes,
        found.input_names,
        read.roles(),
    )


def encode(series: ArrayLike, encoding: Encoding | str) -> NDArray[np.float32]:
    """Turns a series [time, channels] into counts of spikes [steps, outputs].

    Delta has two outputs for each channel: first all that rise, and then all that fall.
    """
    return np.asarray(core.encode(series, _native_encoding(_as_encoding(encoding))))
