"""Random moves of events, for more varied training data."""

from numpy.typing import ArrayLike

from . import _checks
from ._arrays import Array, as_array
from ._native import core


def augment(
    x: ArrayLike, *, shift: int = 0, stretch: float = 0, jitter: float = 0, seed: int | None = None
) -> Array:
    """Moves the non-zero entries of [time, batch, channels], and drops those that leave it.

    Entries that meet add up, as float32; booleans stay booleans.

    Args:
        shift: Each sample moves by up to this many steps, either way.
        stretch: Before that, its times are scaled by a factor within this of 1.
        jitter: Each entry moves across channels by a rounded normal draw of this deviation.
        seed: None is drawn from ``numpy.random``.
    """
    return core.augment(
        as_array(x, "x"),
        _checks.integer("shift", shift),
        _checks.real("stretch", stretch),
        _checks.real("jitter", jitter),
        _checks.seed(seed),
    )
