"""Random moves of events, for more varied training data."""

from numpy.typing import ArrayLike

from . import _checks
from ._arrays import Array, as_array
from ._native import core


def augment(
    x: ArrayLike,
    *,
    shift: int = 0,
    stretch: float = 0,
    jitter: float = 0,
    blend: float = 0,
    labels: ArrayLike | None = None,
    seed: int | None = None,
) -> Array:
    """Returns a randomly changed copy of spikes [time, batch, channels], for data augmentation.

    Entries that move out of the array are dropped. Entries that land together add up, as float32;
    booleans stay booleans.

    Args:
        shift: Each sample moves by up to this many steps, either way.
        stretch: Before that, its times are multiplied by a factor from 1 - stretch to 1 + stretch.
        jitter: Each entry moves to a nearby channel, with this standard deviation.
        blend: Before all that, this share of the samples is mixed with another of the batch that
            has the same class. The two are centred on each other in time, and half of each is kept.
        labels: Each sample's class, for `blend`.
        seed: By default one is drawn from ``numpy.random``.
    """
    if labels is not None and not _checks.real("blend", blend):
        raise ValueError(
            "labels are given, and only blend uses them; give blend, or leave them out"
        )
    classes = as_array([] if labels is None else labels, "labels")
    if classes.ndim != 1:
        raise ValueError(f"labels has shape {classes.shape}; give one for each sample")
    return core.augment(
        as_array(x, "x"),
        _checks.integers("a label", classes),
        _checks.integer("shift", shift),
        _checks.real("stretch", stretch),
        _checks.real("jitter", jitter),
        _checks.real("blend", blend),
        _checks.seed(seed),
    )
