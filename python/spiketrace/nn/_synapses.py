"""What lies between spikes and the neurons that they reach."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from numpy.typing import ArrayLike

from .. import _checks
from .._connectivity import Connectivity
from .._native import core
from .._pickling import repeatable
from .._value import Operand, Value
from ._built_in import BuiltIn, TimeConstant, native_tau, plain_layer
from ._linear import LinearOptions, weighted, widths
from ._options import NO_SEED, build

if TYPE_CHECKING:
    from typing_extensions import Unpack

Signal = Literal["spikes", "numbers"]


class History(BuiltIn):
    """Returns its recent inputs, [batch, steps + 1, size]: entry d is the input of d steps ago.

    Inputs from before the first step are 0. By default they are stored as one bit each, so they
    must provably be 0 or 1, as the results of `spike`, `binarize` and comparisons are. For anything
    else, give ``signal="numbers"``.
    """

    def __init__(self, size: int, steps: int, signal: Signal = "spikes") -> None:
        super().__init__(plain_layer("history", *_extent(size, steps), _signal(signal)))


class Delay(BuiltIn):
    """Gives its input of `steps` steps ago. `signal` is as for `History`."""

    def __init__(self, size: int, steps: int, signal: Signal = "spikes") -> None:
        super().__init__(plain_layer("delay", *_extent(size, steps), _signal(signal)))


class DelayedLinear(BuiltIn):
    """A `Linear`, with its options, whose synapses learn how long their input takes to arrive.

    The parameter ``delay`` starts uniform from 0 to `max_delay` steps, and stays within them. While
    the model learns, a delay between two whole steps shares its input between them. Otherwise, and
    in exports, it is rounded. Delays usually want 10 to 100 times the weights' learning rate.

    Args:
        delay_per: "source" gives all the synapses from one input the same delay.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        max_delay: int = 25,
        delay_per: Literal["synapse", "source"] = "synapse",
        seed: int | None = None,
        **options: Unpack[LinearOptions],
    ) -> None:
        given = dict(options, max_delay=max_delay, delay_per=delay_per)
        super().__init__(weighted("delayed_linear", widths(inputs, outputs), seed, given))


class Projection(BuiltIn):
    """A product ``x @ matrix`` in which each synapse delays its input by a fixed number of steps.

    Args:
        delay: In steps: one number for all, or one for each synapse, in the order of the weights.
        signal: As for `History`.
        learn: Trains the matrix's weights, as the parameter ``weight``.
    """

    def __init__(
        self,
        matrix: Connectivity,
        delay: ArrayLike = 0,
        *,
        signal: Signal = "spikes",
        learn: bool = False,
    ) -> None:
        if _checks.instance("matrix", matrix, Connectivity)._traced_data is not None:
            raise TypeError("a Projection takes plain weights; give learn=True, or use History")
        given = {"delay": delay, "signal": signal, "learn": learn}
        super().__init__(build(matrix._native, [], NO_SEED, given))


class ExponentialSynapse(BuiltIn):
    """A synaptic current that decays exponentially: g = leak g' + x."""

    def __init__(
        self, size: int, tau: ArrayLike | TimeConstant, *, seed: int | None = None
    ) -> None:
        super().__init__(
            _exponential_synapse(_checks.integer("size", size), tau, _checks.seed(seed))
        )


class ConductanceSynapse(ExponentialSynapse):
    """An `ExponentialSynapse` whose g is a conductance."""

    def __init__(
        self, size: int, tau: ArrayLike | TimeConstant, reversal: float, *, seed: int | None = None
    ) -> None:
        super().__init__(size, tau, seed=seed)
        self._reversal = _checks.real("reversal", reversal)

    def current(self, x: Operand, v: Value) -> Value:
        """Advances it by one step, and gives g (reversal - v)."""
        return self.step(x) * (self._reversal - v)


@repeatable
def _exponential_synapse(size: int, tau: ArrayLike | TimeConstant, seed: int) -> core.Module:
    return core.exponential_synapse(size, native_tau(tau), seed)


def _extent(size: int, steps: int) -> tuple[int, int]:
    return _checks.integer("size", size), _checks.integer("steps", steps)


def _signal(name: str) -> core.Signal:
    return _checks.choice("signal", name, core.Signal.__members__)
