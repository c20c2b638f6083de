"""Rasters and learning curves. They need matplotlib: ``pip install "spiketrace[plot]"``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _checks
from ._arrays import as_array
from ._results import Epoch

__all__ = ["learning_curve", "raster"]


def raster(spikes: ArrayLike, *, sample: int = 0, dt: float | None = None, ax: Any = None) -> Any:
    """Marks each spike of [time, neurons], or of one `sample` of [time, batch, ...].

    With `dt`, time is in seconds. Returns the matplotlib axes.
    """
    array = as_array(spikes, "spikes")
    if array.ndim < 2:
        raise ValueError(
            f"spikes has shape {array.shape}; give [time, neurons] or [time, batch, ...]"
        )
    if array.ndim > 2:
        if not 0 <= _checks.integer("sample", sample) < array.shape[1]:
            raise ValueError(f"sample is {sample}, but the batch has {array.shape[1]}")
        array = array[:, sample].reshape(len(array), -1)
    steps, neurons = np.nonzero(array)
    scale = 1 if dt is None else _checks.real("dt", dt)
    ax = ax or _new_axes()
    ax.scatter(steps * scale, neurons, marker="|", s=8, linewidths=1)
    ax.set(xlabel="step" if dt is None else "time (s)", xlim=(-scale / 2, len(array) * scale))
    ax.set(ylabel="neuron", ylim=(-0.5, array.shape[1] - 0.5))
    return ax


def learning_curve(history: Sequence[Epoch], metric: str = "loss", *, ax: Any = None) -> Any:
    """Plots the "loss" or "accuracy" of what `Learner.fit` returned. Returns the axes."""
    _checks.choice("metric", metric, {"loss": None, "accuracy": None})
    if not history or getattr(history[0].training, metric) is None:
        raise ValueError(f"the history has no {metric}; accuracy needs labels for targets")
    ax = ax or _new_axes()
    for part in ("training", "validation"):
        if getattr(history[0], part) is not None:
            values = [getattr(getattr(epoch, part), metric) for epoch in history]
            ax.plot([epoch.number for epoch in history], values, marker=".", label=part)
    ax.set(xlabel="epoch", ylabel=metric)
    ax.locator_params(axis="x", integer=True)
    ax.legend()
    return ax


def _new_axes() -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError('plots need matplotlib: pip install "spiketrace[plot]"') from error
    return pyplot.subplots()[1]
