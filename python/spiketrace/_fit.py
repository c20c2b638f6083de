"""What `Learner.fit` shows and tells while the engine trains."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from . import _checks
from ._arrays import Array
from ._native import core
from ._results import Epoch, Score, figures_of, score_of

Metric: TypeAlias = Callable[[Array, Array, Array | None], Any]


def native_metrics(metrics: Mapping[str, Metric] | None) -> dict[str, Callable[..., float]]:
    if not isinstance(metrics, Mapping | None):
        _checks.refuse("metrics", metrics, "a dict of functions (outputs, targets, mask) by name")

    def checked(name: str, metric: Metric) -> Callable[..., float]:
        _checks.function(f"the metric {name!r}", metric)
        return lambda *arrays: _checks.real(f"the result of the metric {name!r}", metric(*arrays))

    return {_checks.text("a metric's name", k): checked(k, v) for k, v in (metrics or {}).items()}


@contextlib.contextmanager
def progress_bar(is_wanted: bool | None, batches: object, total: int | None) -> Iterator[Any]:
    """Gives None if there is to be no bar."""
    if is_wanted is None:
        is_watched = "ipykernel" in sys.modules or _is_terminal(sys.stderr)
        is_wanted = is_watched and not type(batches).__module__.startswith("tqdm")
    if not _checks.flag("progress", is_wanted):
        yield None
        return
    from tqdm.auto import tqdm  # It takes as long to import as the rest of the package.

    with tqdm(total=total, unit="batch") as bar:
        yield bar


def _is_terminal(stream: Any) -> bool:
    try:
        return bool(stream.isatty())
    except (AttributeError, ValueError):  # It is None, closed, or a logger that can only write.
        return False


class FitListener:
    """What the engine calls. It keeps the history, and passes the news on."""

    def __init__(
        self,
        on_batch: Callable[[Score], object] | None,
        on_epoch: Callable[[Epoch], object] | None,
        tensorboard: _checks.FilePath | None,
    ) -> None:
        self._on_batch = _checks.optional(_checks.function, "on_batch", on_batch)
        self._on_epoch = _checks.optional(_checks.function, "on_epoch", on_epoch)
        self._log = None if tensorboard is None else core.TensorBoardLog(_checks.path(tensorboard))
        self.bar: Any = None
        self.history: list[Epoch] = []

    def on_batch(self, native: core.Score) -> None:
        score = score_of(native)
        if self.bar is not None:
            self._describe(len(self.history) + 1, score)
            self.bar.update()
        if self._on_batch is not None:
            self._on_batch(score)

    def on_epoch(self, training: core.Score, validation: core.Score | None, is_best: bool) -> None:
        held_out = None if validation is None else score_of(validation)
        epoch = Epoch(len(self.history) + 1, score_of(training), held_out, is_best)
        self.history.append(epoch)
        if self.bar is not None:
            self._describe(epoch.number, epoch.training)
        if self._log is not None:
            self._log.add("training", epoch.number, training)
            if validation is not None:
                self._log.add("validation", epoch.number, validation)
        if self._on_epoch is not None:
            self._on_epoch(epoch)

    def _describe(self, number: int, training: Score) -> None:
        figures = figures_of(training)
        if self.history and (validation := self.history[-1].validation) is not None:
            figures |= {f"val_{name}": value for name, value in figures_of(validation).items()}
        self.bar.set_description(f"epoch {number}", refresh=False)
        self.bar.set_postfix(figures, refresh=False)
