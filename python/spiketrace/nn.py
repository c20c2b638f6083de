"""The built-in layers. They are traced like a user's own modules, and run no faster.

In the equations, a prime marks the previous step. A `seed` of None is drawn from ``numpy.random``.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np

from . import _checks
from ._module import Module, Param, State
from ._native import core
from ._spike import Surrogate, native_surrogate
from ._value import Operand, Value, apply

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "AdaptiveLif",
    "CurrentLif",
    "Gru",
    "LeakyReadout",
    "Lif",
    "Linear",
    "Sequential",
    "TimeAverage",
    "TimeConstant",
]


@dataclass(frozen=True)
class TimeConstant:
    """A time constant in steps, whose leak is exp(-1 / steps). A plain number also serves.

    Attributes:
        spread: Above 1, each neuron draws its own, log-uniformly, within this factor of `steps`.
        learn: Trains one for each neuron, as the parameter ``log_tau``.
    """

    steps: float
    spread: float = 1
    learn: bool = False


class _BuiltIn(Module):
    """A layer of the engine's. Its parameters, states and parts are its attributes."""

    def __init__(self, native: core.Module) -> None:
        self._native = native
        for name, member in native.members():
            if isinstance(member, core.Module):
                vars(self)[name] = _BuiltIn(member)
            else:
                kind: Any = Param if isinstance(member, core.Param) else State
                vars(self)[name] = kind.__new__(kind)
                vars(self)[name]._native = member

    def step(self, x: Operand) -> Value:
        """Advances the layer by one step."""
        return apply(self._native.step, x)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(vars(self).get(name), Param | State | _BuiltIn):
            raise TypeError(f"a built-in layer keeps its '{name}'; use Learner.set_parameters")
        super().__setattr__(name, value)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class Linear(_BuiltIn):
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


class LeakyReadout(_BuiltIn):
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
        options = core.ReadoutOptions(_linear(bias, weight_scale), _tau(tau))
        super().__init__(core.leaky_readout(*_sizes(inputs, outputs, seed), options))


class Gru(_BuiltIn):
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


class _LifOptions(TypedDict, total=False):
    tau: float | TimeConstant
    threshold: float
    reset: Literal["subtract", "zero"]
    detach_reset: bool
    surrogate: Surrogate | str
    recurrent: bool
    recurrent_scale: float


class Lif(_BuiltIn):
    """Leaky integrate-and-fire: v = leak v' + x - threshold z', then z = spike(v - threshold).

    Args:
        size: The neurons. The input current x has as many entries.
        tau: 20 by default.
        threshold: 1 by default.
        reset: "subtract", the default, or "zero", for v = leak v' (1 - z') + x.
        detach_reset: True by default.
        surrogate: As for `spiketrace.spike`.
        recurrent: Adds z' @ recurrent_weight to x. False by default.
        recurrent_scale: Those weights start with deviation ``recurrent_scale / sqrt(size)``. 0.25
            by default.
    """

    def __init__(
        self, size: int, *, seed: int | None = None, **options: Unpack[_LifOptions]
    ) -> None:
        super().__init__(core.lif(_checks.integer("size", size), _seed(seed), _lif(**options)))


class AdaptiveLif(_BuiltIn):
    """A `Lif`, with its options, whose threshold rises with each spike.

    a = adaptation_leak a' + z', then z = spike(v - threshold - adaptation a).
    """

    def __init__(
        self,
        size: int,
        *,
        tau_adaptation: float | TimeConstant = 100,
        adaptation: float = 0.1,
        seed: int | None = None,
        **options: Unpack[_LifOptions],
    ) -> None:
        native = core.AdaptiveLifOptions(
            _lif(**options), _tau(tau_adaptation), _checks.real("adaptation", adaptation)
        )
        super().__init__(core.adaptive_lif(_checks.integer("size", size), _seed(seed), native))


class CurrentLif(_BuiltIn):
    """A `Lif`, with its options, driven by i = synapse_leak i' + (1 - synapse_leak) x."""

    def __init__(
        self,
        size: int,
        *,
        tau_synapse: float | TimeConstant = 5,
        seed: int | None = None,
        **options: Unpack[_LifOptions],
    ) -> None:
        native = core.CurrentLifOptions(_lif(**options), _tau(tau_synapse))
        super().__init__(core.current_lif(_checks.integer("size", size), _seed(seed), native))


class TimeAverage(_BuiltIn):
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


def _seed(seed: int | None) -> int:
    return int(np.random.randint(2**31)) if seed is None else _checks.integer("seed", seed) % 2**64


def _sizes(inputs: int, outputs: int, seed: int | None) -> tuple[int, int, int]:
    return _checks.integer("inputs", inputs), _checks.integer("outputs", outputs), _seed(seed)


def _linear(bias: bool, weight_scale: float) -> core.LinearOptions:
    return core.LinearOptions(
        _checks.flag("bias", bias), _checks.real("weight_scale", weight_scale)
    )


def _tau(given: float | TimeConstant) -> core.TimeConstant:
    tau = given if isinstance(given, TimeConstant) else TimeConstant(given)
    return core.TimeConstant(
        _checks.real("a time constant", tau.steps),
        _checks.real("spread", tau.spread),
        _checks.flag("learn", tau.learn),
    )


def _lif(
    tau: float | TimeConstant = 20,
    threshold: float = 1,
    reset: str = "subtract",
    detach_reset: bool = True,
    surrogate: Surrogate | str = "fast_sigmoid",
    recurrent: bool = False,
    recurrent_scale: float = 0.25,
) -> core.LifOptions:
    return core.LifOptions(
        _tau(tau),
        _checks.real("threshold", threshold),
        _checks.choice("reset", reset, core.Reset.__members__),
        _checks.flag("detach_reset", detach_reset),
        native_surrogate(surrogate),
        _checks.flag("recurrent", recurrent),
        _checks.real("recurrent_scale", recurrent_scale),
    )
