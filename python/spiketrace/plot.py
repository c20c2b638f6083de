"""Rasters and learning curves. They need matplotlib: ``pip install "spiketrace[plot]"``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _checks
from ._arrays import Array, as_array
from ._results import Epoch, SpikeRecord, figures_of

__all__ = ["learning_curve", "raster"]


def raster(
    spikes: ArrayLike | SpikeRecord, *, sample: int = 0, dt: float | None = None, ax: Any = None
) -> Any:
    """Draws a dot for each spike, and returns the matplotlib axes.

    Args:
        spikes: [time, neurons], [time, batch, ...] or a `SpikeRecord`.
        sample: Which sample of a batch to draw.
        dt: The seconds in a step. Without it, time is in steps.
        ax: The axes to draw on.
    """
    steps, neurons = _spikes_of(spikes, _checks.integer("sample", sample))
    ax = ax or _new_axes()
    scale = 1 if dt is None else _checks.real("dt", dt)
    ax.scatter(steps * scale, neurons, marker="|", s=8, linewidths=1)
    ax.set(xlabel="step" if dt is None else "time (s)", ylabel="neuron")
    return ax


def _spikes_of(spikes: ArrayLike | SpikeRecord, sample: int) -> tuple[Array, ...]:
    if isinstance(spikes, SpikeRecord):
        return spikes.steps[spikes.samples == sample], spikes.neurons[spikes.samples == sample]
    array = as_array(spikes, "spikes")
    if array.ndim < 2 or (array.ndim > 2 and not 0 <= sample < array.shape[1]):
        raise ValueError(
            f"spikes has shape {array.shape}; give [time, neurons], "
            f"or [time, batch, ...] with a sample {sample}"
        )
    return np.nonzero(array if array.ndim == 2 else array[:, sample].reshape(len(array), -1))


def learning_curve(history: Sequence[Epoch], metric: str = "loss", *, ax: Any = None) -> Any:
    """Plots the "loss", the "accuracy" or a metric of `Learner.fit`'s history. Returns the axes."""
    if not history:
        raise ValueError("the history is empty; give what fit returned")
    figures = figures_of(history[0].training)
    if metric == "accuracy" and metric not in figures:
        raise ValueError("the history has no accuracy; that needs labels for targets")
    _checks.choice("metric", metric, figures)
    ax = ax or _new_axes()
    for part in ("training", "validation"):
        if getattr(history[0], part) is not None:
            values = [figures_of(getattr(epoch, part))[metric] for epoch in history]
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
