"""Two oscillating neurons, with the equations and defaults of their papers."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from numpy.typing import ArrayLike

from .._operators import Sizes
from .._spike import Surrogate
from ._built_in import BuiltIn
from ._neurons import neurons

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Options(TypedDict, total=False):
    threshold: ArrayLike
    recurrent: bool
    recurrent_scale: float
    surrogate: Surrogate | str
    surrogate_scale: float


class _SeAdLifOptions(_Options, total=False):
    min_tau: ArrayLike
    max_tau: ArrayLike
    min_tau_adaptation: ArrayLike
    max_tau_adaptation: ArrayLike
    adaptation_gain: ArrayLike


class _ResonatorOptions(_Options, total=False):
    min_omega: ArrayLike
    max_omega: ArrayLike
    min_damping: ArrayLike
    max_damping: ArrayLike
    refractory_leak: ArrayLike
    dt: float


class SeAdLif(BuiltIn):
    """The adaptive LIF in its symplectic Euler form (Baronig et al. 2025).

    With alpha = exp(-1 / tau) and beta = exp(-1 / tau_adaptation):

        v = alpha u' + (1 - alpha) (x - w')
        z = spike(v - threshold)
        u = v (1 - detach(z))
        w = beta w' + (1 - beta) adaptation_gain (a u + b z)

    Each neuron learns a within [0, 1], b within [0, 2], and both time constants within their
    ranges.

    Args:
        min_tau, max_tau: The range of tau. 5 to 25 steps by default.
        min_tau_adaptation, max_tau_adaptation: 60 to 300 steps by default.
        adaptation_gain: 120 by default.
        threshold: 1 by default.
        recurrent: Adds z' @ recurrent_weight to x. True by default.
        recurrent_scale: Those weights start as an orthogonal matrix, times this. 1 by default.
        surrogate: "exponential" by default.
        surrogate_scale: Multiplies it. 0.5 by default.
    """

    def __init__(
        self, size: Sizes, *, seed: int | None = None, **options: Unpack[_SeAdLifOptions]
    ) -> None:
        super().__init__(neurons("se_adlif", size, seed, options))


class BalancedResonator(BuiltIn):
    """Balanced resonate-and-fire (Higuchi et al. 2024), whose spikes damp it in place of a reset.

        b = (sqrt(1 - (dt omega) ** 2) - 1) / dt - abs(damping) - q'
        u = u' + dt (b u' - omega v' + x)
        v = v' + dt (omega u' + b v')
        z = spike(u - threshold - q')
        q = refractory_leak q' + z

    Args:
        min_omega, max_omega: Where the parameter ``omega`` starts. 15 to 50 by default.
        min_damping, max_damping: Where the parameter ``damping`` starts. 0.1 to 1 by default.
        refractory_leak: 0.9 by default.
        dt: 0.01 by default.
        threshold, recurrent, recurrent_scale: As for `SeAdLif`.
        surrogate: "double_gaussian" by default.
        surrogate_scale: Multiplies it. By default it has the height of the paper's, 0.44.
    """

    def __init__(
        self, size: Sizes, *, seed: int | None = None, **options: Unpack[_ResonatorOptions]
    ) -> None:
        super().__init__(neurons("balanced_resonator", size, seed, options))
