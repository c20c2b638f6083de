"""Layers that do not spike."""

from __future__ import annotations

from typing import Any

from .. import _checks
from .._module import Module
from .._native import core
from ._built_in import BuiltIn, TimeConstant, native_seed, native_tau


class Linear(BuiltIn):
    """y = x @ weight + bias

    Weights start normal, with deviation ``weight_scale / sqrt(inputs)``, and biases at 0.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        bias: bool = True,
        weight_scale: float = 1,
        seed: int | None = None,
    ) -> None:
        super().__init__(core.linear(*_sizes(inputs, outputs, seed), _linear(bias, weight_scale)))


class LeakyReadout(BuiltIn):
    """y = leak y' + (1 - leak) linear(x)"""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        tau: float | TimeConstant = 10,
        bias: bool = True,
        weight_scale: float = 1,
        seed: int | None = None,
    ) -> None:
        options = core.ReadoutOptions(_linear(bias, weight_scale), native_tau(tau))
        super().__init__(core.leaky_readout(*_sizes(inputs, outputs, seed), options))


class Gru(BuiltIn):
    """A gated recurrent unit.

    g = sigmoid(update([x, h'])), r = sigmoid(reset([x, h'])) and
    h = (1 - g) h' + g tanh(candidate([x, r h'])).
    """

    def __init__(
        self,
        inputs: int,
        size: int,
        *,
        bias: bool = True,
        weight_scale: float = 1,
        seed: int | None = None,
    ) -> None:
        super().__init__(core.gru(*_sizes(inputs, size, seed), _linear(bias, weight_scale)))


class TimeAverage(BuiltIn):
    """The mean of its input so far. Scored at the last step alone, it gives a loss per sequence."""

    def __init__(self, size: int) -> None:
        super().__init__(core.time_average(_checks.integer("size", size)))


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


def _sizes(inputs: int, outputs: int, seed: int | None) -> tuple[int, int, int]:
    return _checks.integer("inputs", inputs), _checks.integer("outputs", outputs), native_seed(seed)


def _linear(bias: bool, weight_scale: float) -> core.LinearOptions:
    return core.LinearOptions(
        _checks.flag("bias", bias), _checks.real("weight_scale", weight_scale)
    )
