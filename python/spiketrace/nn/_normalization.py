"""Layers that bring values to a useful size. Each works along the last axis."""

from numpy.typing import ArrayLike

from .. import _checks
from .._arrays import as_array
from ._built_in import BuiltIn, plain_layer
from ._options import NO_SEED, build


class LayerNorm(BuiltIn):
    """y = gain (x - mean) / sqrt(variance + 1e-5) + bias, over the last axis."""

    def __init__(self, size: int) -> None:
        super().__init__(plain_layer("layer_norm", _checks.integer("size", size)))


class RmsNorm(BuiltIn):
    """y = gain x / sqrt(mean(x ** 2) + 1e-5), over the last axis."""

    def __init__(self, size: int) -> None:
        super().__init__(plain_layer("rms_norm", _checks.integer("size", size)))


class RunningNorm(BuiltIn):
    """y = gain (x - mean) / sqrt(variance + 1e-5) + bias, by each entry's running statistics.

    It is batch normalisation in the form that has outside training: no sample sees another, and a
    weight before it keeps its traces. The statistics start as 0 and 1, and each update replaces
    the share `momentum` of them by those of the steps that it scored. They are the parameters
    ``sum``, ``sum_of_squares`` and ``count``, and can be frozen like any other.
    """

    def __init__(self, size: int, *, momentum: float = 0.1) -> None:
        sizes = [_checks.integer("size", size)]
        super().__init__(build("running_norm", sizes, NO_SEED, {"momentum": momentum}))


class Scale(BuiltIn):
    """y = factor x + offset, for fixed numbers, or arrays that broadcast to x."""

    def __init__(self, factor: ArrayLike = 1, offset: ArrayLike = 0) -> None:
        arrays = as_array(factor, "factor"), as_array(offset, "offset")
        super().__init__(plain_layer("scale", *arrays))
