"""What lies between spikes and the neurons that they reach."""

from __future__ import annotations

from typing import Literal

from numpy.typing import ArrayLike

from .. import _checks
from .._connectivity import Connectivity
from .._native import core
from .._value import Operand, Value
from ._built_in import BuiltIn, TimeConstant, native_tau
from ._options import NO_SEED, build

Signal = Literal["spikes", "numbers"]


class History(BuiltIn):
    """Gives [batch, steps + 1, size], whose entry d is its input of d steps ago, or at first 0.

    "spikes" are kept as one bit each, so they must provably be 0 or 1, as the results of `spike`,
    `binarize` and comparisons are. For anything else, give ``signal="numbers"``.
    """

    def __init__(self, size: int, steps: int, signal: Signal = "spikes") -> None:
        super().__init__(core.history(*_extent(size, steps), _signal(signal)))


class Delay(BuiltIn):
    """Gives its input of `steps` steps ago. `signal` is as for `History`."""

    def __init__(self, size: int, steps: int, signal: Signal = "spikes") -> None:
        super().__init__(core.delay(*_extent(size, steps), _signal(signal)))


class Projection(BuiltIn):
    """x @ matrix, with each synapse taking x as it was that synapse's delay ago.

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
        super().__init__(build(core.projection_blueprint(matrix._native), [], NO_SEED, given))


class ExponentialSynapse(BuiltIn):
    """g = leak g' + x"""

    def __init__(self, size: int, tau: float | TimeConstant, *, seed: int | None = None) -> None:
        super().__init__(
            core.exponential_synapse(
                _checks.integer("size", size), native_tau(tau), _checks.seed(seed)
            )
        )


class ConductanceSynapse(ExponentialSynapse):
    """An `ExponentialSynapse` whose g is a conductance."""

    def __init__(
        self, size: int, tau: float | TimeConstant, reversal: float, *, seed: int | None = None
    ) -> None:
        super().__init__(size, tau, seed=seed)
        self._reversal = _checks.real("reversal", reversal)

    def current(self, x: Operand, v: Value) -> Value:
        """Advances it by one step, and gives g (reversal - v)."""
        return self.step(x) * (self._reversal - v)


def _extent(size: int, steps: int) -> tuple[int, int]:
    return _checks.integer("size", size), _checks.integer("steps", steps)


def _signal(name: str) -> core.Signal:
    return _checks.choice("signal", name, core.Signal.__members__)
