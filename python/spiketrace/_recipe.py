"""The runs of ``spiketrace train``, from Python."""

import logging
import math
import numbers
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import _checks
from ._checks import FilePath
from ._data import recording_options
from ._devices import device_options
from ._flags import without_flags
from ._learner import Learner
from ._native import core
from ._results import Epoch, Score, score_of

# What the flags in messages stand for here, besides the usual.
_INSTEAD_OF_FLAG = {
    "--crop": "binning.crop",
    "--downsample": "binning.downsample",
    "--dt": "binning.dt",
    "--init": "init=",
    "--out": "out=",
    "--reset": "reset=",
    "--resume": "resume=True",
    "--rule": "rule.name",
    "--sensor": "binning.sensor",
    "--tensorboard": "training.tensorboard",
    "--test": "test=",
    "--test-labels": "test_labels=",
    "--window": "rule.window",
}


@dataclass(frozen=True)
class Run:
    """The result of `Recipe.train`.

    Attributes:
        learner: As it was after the last epoch, or under ``training.keep_best`` the best one.
        model: Its checkpoint. metrics.csv and report.html are beside it.
        history: Every epoch, including those from before the run was resumed.
        validation: That epoch's score on the samples held out, if there are any.
        test: The score on the test data, if there is any.
        classes: What labels stand for, if they have names.
        seconds: How long the call took.
        best_epoch: Under ``training.keep_best``, the number of the epoch that was kept.
    """

    learner: Learner
    model: Path
    history: list[Epoch]
    validation: Score | None
    test: Score | None
    classes: list[str]
    seconds: float
    best_epoch: int | None = None


class Recipe:
    """A model and how to train it, as ``spiketrace train`` takes them.

    The file is read at once. Its keys are checked when `train` begins, since a saved model can
    decide which of them apply. A recipe can be pickled or copied, and then needs the file no more.

    Args:
        config: A TOML file. Without one, every setting has its default.
        overrides: Settings above the file's, by dotted key, such as ``{"training.epochs": 3,
            "model.layers.0.size": 64}``. None switches a setting off.
    """

    def __init__(
        self, config: FilePath | None = None, overrides: Mapping[str, object] | None = None
    ) -> None:
        if not isinstance(overrides, Mapping | None):
            _checks.refuse("overrides", overrides, "a dict of settings by dotted key")
        texts = {
            _checks.text("a setting's key", key): _setting_text(key, value)
            for key, value in (overrides or {}).items()
        }
        self._sources = core.read_sources(_optional_path("config", config), texts)

    def train(
        self,
        data: FilePath | None = None,
        labels: FilePath | None = None,
        *,
        test: FilePath | None = None,
        test_labels: FilePath | None = None,
        out: FilePath = "run",
        resume: bool = False,
        init: FilePath | None = None,
        reset: str | None = None,
        checkpoint_every: float = 60,
        on_epoch: Callable[[Epoch], object] | None = None,
        time_unit: str | None = None,
        index_base: int | None = None,
        columns: str | None = None,
        variable: str | None = None,
        device: str = "cpu",
        threads: int | None = None,
        require_device: bool = False,
    ) -> Run:
        """Trains into the folder `out`, exactly as the command does, and without the GIL.

        Ctrl-C lets the batch end, saves the run so that `resume` can go on, and then raises.

        Args:
            data: A file of samples, or a folder for each class. With none, the built-in task.
            labels: The labels or targets of `data`, as .npy or text.
            test: Data to score at the end, with `test_labels` as its labels.
            resume: Continues the run in `out`, whether Python or the command began it.
            init: A saved model, a run's folder or a NIR graph, to train further.
            reset: How the neurons of a NIR graph reset, as for `from_nir`.
            checkpoint_every: Also saves within an epoch, after so many seconds.
            on_epoch: Gets each epoch once it is saved. It may raise to stop the run.
            time_unit, index_base, columns, variable: As for `Recording`.
            device, threads, require_device: As for `compile`.
        """
        for name, given, needed, other in [
            ("labels", labels, "data", data),
            ("test", test, "data", data),
            ("test_labels", test_labels, "test", test),
            ("reset", reset, "init", init),
        ]:
            if given is not None and other is None:
                raise ValueError(f"{name} is given without {needed}; give both, or leave it out")
        request = core.Request(self._sources)
        request.set_data(
            (_optional_path("data", data), _optional_path("labels", labels)),
            (_optional_path("test", test), _optional_path("test_labels", test_labels)),
        )
        reset = _checks.optional(_checks.text, "reset", reset)
        request.set_model(_optional_path("init", init), reset)
        request.set_folder(_path("out", out))
        request.resume = _checks.flag("resume", resume)
        request.checkpoint_seconds = _checks.real("checkpoint_every", checkpoint_every)
        if not request.checkpoint_seconds >= 0:
            raise ValueError(f"checkpoint_every is {checkpoint_every}; give 0 seconds or more")
        request.recording = recording_options(time_unit, index_base, columns, 0, variable)
        request.device = device_options(device, threads, require_device)
        listener = _Listener(_checks.optional(_checks.function, "on_epoch", on_epoch))

        try:
            run = core.train_recipe(request, listener)
        except ValueError as error:
            if error is not listener.raised:
                error.args = (without_flags(str(error), _INSTEAD_OF_FLAG),)
            raise
        return Run(
            learner=Learner(run.learner),
            model=run.model(),
            history=[_epoch_from(row) for row in run.history()],
            validation=_optional_score(run.validation()),
            test=_optional_score(run.test()),
            classes=[name.decode(errors="replace") for name in run.classes()],
            seconds=run.seconds(),
            best_epoch=run.best_epoch(),
        )


class _Listener:
    """What the engine calls during a run."""

    def __init__(self, on_epoch: Callable[[Epoch], object] | None) -> None:
        self._on_epoch = on_epoch
        # What the user's own function raised, which is passed on untouched.
        self.raised: Exception | None = None

    def note(self, message: bytes) -> None:
        logging.getLogger("spiketrace").info(
            without_flags(message.decode(errors="replace"), _INSTEAD_OF_FLAG)
        )

    def warn(self, message: bytes) -> None:
        warnings.warn(
            without_flags(message.decode(errors="replace"), _INSTEAD_OF_FLAG), stacklevel=3
        )

    def on_epoch(self, number: int, training: core.Score, validation: core.Score | None) -> None:
        try:
            if self._on_epoch is not None:
                self._on_epoch(Epoch(number, score_of(training), _optional_score(validation)))
        except Exception as error:
            self.raised = error
            raise


def _setting_text(key: str, value: object) -> str:
    """As the same value in a TOML file is read. The engine sees to its letter case."""
    if value is None:
        return "none"
    if key.lower() == "loss.program.file":
        return _path(key, value)  # type: ignore[arg-type]
    if key.lower() == "loss.program.observed" and isinstance(value, list | tuple):
        return "; ".join(_checks.text("an observed atom", atom) for atom in value) or "none"
    if isinstance(value, str | bool | np.bool_):
        return str(value) or '""'
    if isinstance(value, np.ndarray):
        return _setting_text(key, value.tolist())
    if isinstance(value, list | tuple):
        return f"[{','.join(_number_text(key, entry) for entry in value)}]"
    return _number_text(key, value)


def _number_text(key: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        wanted = "a word, a number or a list of numbers, under a dotted key such as 'rule.name'"
        _checks.refuse(key, value, wanted)
    return str(int(value)) if isinstance(value, numbers.Integral) else repr(float(value))


def _path(name: str, value: FilePath) -> str:
    if not isinstance(value, str | bytes | os.PathLike):
        _checks.refuse(name, value, "a path")
    return _checks.path(value)


def _optional_path(name: str, value: FilePath | None) -> str | None:
    return _checks.optional(_path, name, value)


def _optional_score(native: core.Score | None) -> Score | None:
    return None if native is None else score_of(native)


def _epoch_from(row: Sequence[float | None]) -> Epoch:
    """From a row of metrics.csv."""
    number, _seconds, loss, accuracy, held_out_loss, held_out_accuracy = row
    return Epoch(
        int(number or 0),
        Score(math.nan if loss is None else loss, accuracy),
        None if held_out_loss is None else Score(held_out_loss, held_out_accuracy),
    )
