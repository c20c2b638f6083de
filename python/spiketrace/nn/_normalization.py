"""Layers that bring values to a useful size. Each works along the last axis."""

from numpy.typing import ArrayLike

from .. import _checks
from .._arrays import as_array
from ._built_in import BuiltIn, plain_layer
from ._options import NO_SEED, build


class LayerNorm(BuiltIn):
    """Layer normalisation of the last axis: y = gain (x - mean) / sqrt(variance + 1e-5) + bias."""

    def __init__(self, size: int) -> None:
        super().__init__(plain_layer("layer_norm", _checks.integer("size", size)))


class RmsNorm(BuiltIn):
    """RMS normalisation of the last axis: y = gain x / sqrt(mean(x ** 2) + 1e-5)."""

    def __init__(self, size: int) -> None:
        super().__init__(plain_layer("rms_norm", _checks.integer("size", size)))


class RunningNorm(BuiltIn):
    """Normalises each entry by its running mean and variance, in place of batch normalisation.

        y = gain (x - mean) / sqrt(variance + 1e-5) + bias

    It always acts as batch normalisation does in eval mode, so no sample sees another, and a weight
    before it keeps its traces. The mean and variance start at 0 and 1. Each update moves them a
    fraction, `momentum`, of the way towards those of the steps that it scored. They are stored as
    the parameters ``sum``, ``sum_of_squares`` and ``count``, and can be frozen like any other.
    """

    def __init__(self, size: int, *, momentum: float = 0.1) -> None:
        sizes = [_checks.integer("size", size)]
        super().__init__(build("running_norm", sizes, NO_SEED, {"momentum": momentum}))


class Scale(BuiltIn):
    """y = factor x + offset, for fixed numbers, or arrays that broadcast to x."""

    def __init__(self, factor: ArrayLike = 1, offset: ArrayLike = 0) -> None:
        arrays = as_array(factor, "factor"), as_array(offset, "offset")
        super().__init__(plain_layer("scale", *arrays))
