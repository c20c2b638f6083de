"""Neurons and other sources of spikes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, TypedDict

from numpy.typing import ArrayLike

from .. import _checks
from .._arrays import as_array
from .._native import core
from .._operators import Sizes
from .._spike import Surrogate
from .._value import Operand, Value
from ._built_in import BuiltIn, TimeConstant, is_array, plain_layer, unit_count
from ._options import NO_SEED, build

if TYPE_CHECKING:
    from typing_extensions import Unpack

_SPREAD_PERIOD = TimeConstant(20, spread=3)


class _FiringOptions(TypedDict, total=False):
    threshold: ArrayLike
    reset: Literal["subtract", "zero"]
    detach_reset: bool
    surrogate: Surrogate | str
    recurrent: bool
    recurrent_scale: float
    refractory: ArrayLike


class _LifOptions(_FiringOptions, total=False):
    tau: ArrayLike | TimeConstant


class Lif(BuiltIn):
    """Leaky integrate-and-fire neurons. They have no input weights, so put a `Linear` before them.

        v = leak v' + x - threshold z'
        z = spike(v - threshold)

    Args:
        size: The neurons, as a number or a shape. The input current x has as many entries, in any
            shape, and the spikes have its shape.
        tau: The membrane's time constant, in steps, or a `TimeConstant`. 20 by default.
        threshold: The voltage above which a neuron spikes. 1 by default.
        reset: "subtract", the default, or "zero", for v = leak v' (1 - z') + x.
        detach_reset: Passes no gradient through the reset. True by default.
        surrogate: As for `spiketrace.spike`.
        recurrent: Adds z' @ recurrent_weight to x. False by default.
        recurrent_scale: Those weights start with deviation ``recurrent_scale / sqrt(size)``. 0.25
            by default.
        refractory: For this many steps after a spike, v stays as the reset left it. 0 by default.
    """

    def __init__(
        self, size: Sizes, *, seed: int | None = None, **options: Unpack[_LifOptions]
    ) -> None:
        super().__init__(neurons("lif", size, seed, options))


class AdaptiveLif(BuiltIn):
    """A `Lif` whose threshold rises with each spike.

        a = adaptation_leak a' + z'
        z = spike(v - threshold - adaptation a)

    It also takes the options of `Lif`.
    """

    def __init__(
        self,
        size: Sizes,
        *,
        tau_adaptation: ArrayLike | TimeConstant = 100,
        adaptation: ArrayLike = 0.1,
        seed: int | None = None,
        **options: Unpack[_LifOptions],
    ) -> None:
        given = dict(options, tau_adaptation=tau_adaptation, adaptation=adaptation)
        super().__init__(neurons("alif", size, seed, given))


class CurrentLif(BuiltIn):
    """A `Lif` driven by a filtered current i in place of x.

        i = synapse_leak i' + (1 - synapse_leak) x

    It also takes the options of `Lif`.
    """

    def __init__(
        self,
        size: Sizes,
        *,
        tau_synapse: ArrayLike | TimeConstant = 5,
        seed: int | None = None,
        **options: Unpack[_LifOptions],
    ) -> None:
        given = dict(options, tau_synapse=tau_synapse)
        super().__init__(neurons("cuba_lif", size, seed, given))


class IntegrateAndFire(BuiltIn):
    """A `Lif` with no leak.

        v = v' + x - threshold z'

    It takes the options of `Lif`, except `tau`.
    """

    def __init__(
        self, size: Sizes, *, seed: int | None = None, **options: Unpack[_FiringOptions]
    ) -> None:
        if "tau" in options:
            raise TypeError("IntegrateAndFire has no leak; leave tau out, or use Lif")
        super().__init__(neurons("if", size, seed, options))


class Resonator(BuiltIn):
    """Resonate-and-fire neurons, which oscillate.

    The state (v, w) turns by the angle a = 2 pi / period at each step:

        v = leak (v' cos a - w' sin a) + x - threshold z'
        w = leak (v' sin a + w' cos a)

    They also take the options of `Lif`.
    """

    def __init__(
        self,
        size: Sizes,
        *,
        period: ArrayLike | TimeConstant = _SPREAD_PERIOD,
        seed: int | None = None,
        **options: Unpack[_LifOptions],
    ) -> None:
        given = dict(options, period=period)
        super().__init__(neurons("resonator", size, seed, given))


class SecondOrderLif(BuiltIn):
    """A `Lif` with an adaptation current w that makes it oscillate.

        v = leak v' - (1 - leak) w' + x - threshold z'
        w = adaptation_leak w' + (1 - adaptation_leak) (abs(coupling) v + abs(jump) z')

    Each neuron trains its own `coupling` and `jump`, which start uniform with the given means. It
    also takes the options of `Lif`.
    """

    def __init__(
        self,
        size: Sizes,
        *,
        tau_adaptation: ArrayLike | TimeConstant = 100,
        coupling: ArrayLike = 10,
        jump: ArrayLike = 10,
        seed: int | None = None,
        **options: Unpack[_LifOptions],
    ) -> None:
        given = dict(options, tau_adaptation=tau_adaptation, coupling=coupling, jump=jump)
        super().__init__(neurons("second_order_lif", size, seed, given))


class Izhikevich(BuiltIn):
    """Izhikevich's neuron, in mV and ms, by Euler's method. The defaults spike regularly.

    A spike z' first sets v' to c and adds d to u'. Then:

        v = v' + dt (0.04 v'^2 + 5 v' + 140 - u' + x)
        u = u' + dt a (b v' - u')
        z = spike((v - 30) / 100)
    """

    def __init__(
        self,
        size: Sizes,
        *,
        a: ArrayLike = 0.02,
        b: ArrayLike = 0.2,
        c: ArrayLike = -65,
        d: ArrayLike = 8,
        dt: float = 0.5,
        surrogate: Surrogate | str = "fast_sigmoid",
    ) -> None:
        given = {"a": a, "b": b, "c": c, "d": d, "dt": dt, "surrogate": surrogate}
        super().__init__(neurons("izhikevich", size, NO_SEED, given))


class Refractory(BuiltIn):
    """A refractory gate: 0 for `steps` steps after each spike, and otherwise 1.

    Its input is the spikes of the previous step.
    """

    def __init__(self, size: int, steps: int) -> None:
        super().__init__(
            plain_layer(
                "refractory", _checks.integer("size", size), _checks.integer("steps", steps)
            )
        )


class Poisson(BuiltIn):
    """Spikes at random, with a probability for each step: the rate times the step's length."""

    def __init__(self, size: int, probability: ArrayLike) -> None:
        super().__init__(
            plain_layer(
                "poisson", _checks.integer("size", size), as_array(probability, "probability")
            )
        )

    def step(self, x: Operand = 0) -> Value:
        """This step's spikes. It ignores its input."""
        return super().step(x)


def neurons(kind: str, size: Sizes, seed: int | None, options: Mapping[str, object]) -> core.Module:
    shape = tuple(_checks.integers("size", size))
    for name, value in options.items():
        values = value.steps if isinstance(value, TimeConstant) else value
        given = as_array(values, name).shape if is_array(values) else ()
        if len(given) > 1 and len(shape) > 1 and given != shape:
            raise ValueError(f"{name} has shape {given}; give that of the neurons, {shape}")
    return build(kind, [unit_count(size)], _checks.seed(seed), dict(options))
