"""Neurons and other sources of spikes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypedDict

from numpy.typing import ArrayLike

from .. import _checks
from .._arrays import as_array
from .._native import core
from .._spike import Surrogate, native_surrogate
from .._value import Operand, Value
from ._built_in import BuiltIn, TimeConstant, native_seed, native_tau

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _LifOptions(TypedDict, total=False):
    tau: float | TimeConstant
    threshold: float
    reset: Literal["subtract", "zero"]
    detach_reset: bool
    surrogate: Surrogate | str
    recurrent: bool
    recurrent_scale: float
    refractory: int


class Lif(BuiltIn):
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
        refractory: For this many steps after a spike, v stays as the reset left it. 0 by default.
    """

    def __init__(
        self, size: int, *, seed: int | None = None, **options: Unpack[_LifOptions]
    ) -> None:
        super().__init__(
            core.lif(_checks.integer("size", size), native_seed(seed), _lif(**options))
        )


class AdaptiveLif(BuiltIn):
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
            _lif(**options), native_tau(tau_adaptation), _checks.real("adaptation", adaptation)
        )
        super().__init__(
            core.adaptive_lif(_checks.integer("size", size), native_seed(seed), native)
        )


class CurrentLif(BuiltIn):
    """A `Lif`, with its options, driven by i = synapse_leak i' + (1 - synapse_leak) x."""

    def __init__(
        self,
        size: int,
        *,
        tau_synapse: float | TimeConstant = 5,
        seed: int | None = None,
        **options: Unpack[_LifOptions],
    ) -> None:
        native = core.CurrentLifOptions(_lif(**options), native_tau(tau_synapse))
        super().__init__(core.current_lif(_checks.integer("size", size), native_seed(seed), native))


class Refractory(BuiltIn):
    """Takes the last step's spikes, and gives 0 for `steps` steps from each, and otherwise 1."""

    def __init__(self, size: int, steps: int) -> None:
        super().__init__(
            core.refractory(_checks.integer("size", size), _checks.integer("steps", steps))
        )


class Poisson(BuiltIn):
    """Spikes at random, with a probability for each step: the rate times the step's length."""

    def __init__(self, size: int, probability: ArrayLike) -> None:
        super().__init__(
            core.poisson(_checks.integer("size", size), as_array(probability, "probability"))
        )

    def step(self, x: Operand = 0) -> Value:
        """This step's spikes. It ignores its input."""
        return super().step(x)


def _lif(
    tau: float | TimeConstant = 20,
    threshold: float = 1,
    reset: str = "subtract",
    detach_reset: bool = True,
    surrogate: Surrogate | str = "fast_sigmoid",
    recurrent: bool = False,
    recurrent_scale: float = 0.25,
    refractory: int = 0,
) -> core.LifOptions:
    return core.LifOptions(
        native_tau(tau),
        _checks.real("threshold", threshold),
        _checks.choice("reset", reset, core.Reset.__members__),
        _checks.flag("detach_reset", detach_reset),
        native_surrogate(surrogate),
        _checks.flag("recurrent", recurrent),
        _checks.real("recurrent_scale", recurrent_scale),
        _checks.integer("refractory", refractory),
    )
