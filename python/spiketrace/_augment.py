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
    """Moves the non-zero entries of [time, batch, channels], and drops those that leave it.

    Entries that meet add up, as float32; booleans stay booleans.

    Args:
        shift: Each sample moves by up to this many steps, either way.
        stretch: Before that, its times are scaled by a factor within this of 1.
        jitter: Each entry moves across channels by a rounded normal draw of this deviation.
        blend: Before all that, this share of the samples is blended with another of the batch that
            has the same class. Their centres in time are aligned, and half of each is kept.
        labels: Each sample's class, for `blend`.
        seed: None is drawn from ``numpy.random``.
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
