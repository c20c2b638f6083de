"""Readouts, and the layers that rearrange or join others."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from .. import _checks
from .._module import Module
from .._operators import Sizes, average_pool, max_pool
from .._value import Value
from ._built_in import BuiltIn, TimeConstant, plain_layer
from ._linear import LinearOptions, weighted, widths

if TYPE_CHECKING:
    from typing_extensions import Unpack


class LeakyReadout(BuiltIn):
    """A `Linear` followed by a leaky average, which is the usual last layer of a spiking network.

        y = leak y' + (1 - leak) linear(x)

    It also takes the options of `Linear`.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        tau: ArrayLike | TimeConstant = 10,
        seed: int | None = None,
        **options: Unpack[LinearOptions],
    ) -> None:
        super().__init__(weighted("readout", widths(inputs, outputs), seed, dict(options, tau=tau)))


class AveragePool(Module):
    """`spiketrace.average_pool`, as a layer."""

    def __init__(self, window: Sizes, stride: Sizes | None = None) -> None:
        self.window, self.stride = window, stride

    def step(self, x: Value) -> Value:
        """Pools [batch, positions..., channels]."""
        return average_pool(x, self.window, self.stride)


class MaxPool(Module):
    """`spiketrace.max_pool`, as a layer."""

    def __init__(self, window: Sizes, stride: Sizes | None = None) -> None:
        self.window, self.stride = window, stride

    def step(self, x: Value) -> Value:
        """Pools [batch, positions..., channels]."""
        return max_pool(x, self.window, self.stride)


class Flatten(Module):
    """Joins all axes but the batch."""

    def step(self, x: Value) -> Value:
        """[batch, ...] as [batch, size]."""
        return x.reshape((x.shape[0], -1))


class TimeAverage(BuiltIn):
    """The mean of its input so far. Scored at the last step alone, it gives a loss per sequence."""

    def __init__(self, size: int) -> None:
        super().__init__(plain_layer("time_average", _checks.integer("size", size)))


class Sequential(Module):
    """Feeds each layer's output to the next. The layers' paths are "0", "1" and so on."""

    def __init__(self, *layers: Any) -> None:
        self._count = len(layers)
        for position, layer in enumerate(layers):
            setattr(self, str(position), _checks.function(f"layer {position}", layer))

    def __getitem__(self, position: int) -> Any:
        return getattr(self, str(range(self._count)[position]))

    def step(self, x: Any) -> Any:
        """Advances every layer by one step."""
        for position in range(self._count):
            x = self[position](x)
        return x
