"""Models in physical units: ms and mV. Each step lasts `dt`, and is taken by exponential Euler."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from numpy.typing import ArrayLike

from .._operators import Sizes
from .._spike import Surrogate
from ._built_in import BuiltIn
from ._neurons import neurons
from ._options import NO_SEED

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Options(TypedDict, total=False):
    capacitance: ArrayLike
    g_leak: ArrayLike
    e_leak: ArrayLike
    v_threshold: ArrayLike
    dt: float
    surrogate: Surrogate | str


class _AdExOptions(_Options, total=False):
    slope_factor: ArrayLike
    tau_adaptation: ArrayLike
    a: ArrayLike
    b: ArrayLike
    v_reset: ArrayLike
    v_peak: ArrayLike


class _HodgkinHuxleyOptions(_Options, total=False):
    g_na: ArrayLike
    g_k: ArrayLike
    e_na: ArrayLike
    e_k: ArrayLike
    learn_conductances: bool


class AdEx(BuiltIn):
    """Adaptive exponential integrate-and-fire (Brette and Gerstner 2005).

        capacitance dv/dt = g_leak (e_leak - v + slope_factor exp((v - v_threshold) / slope_factor))
                            - w + x
        tau_adaptation dw/dt = a (v - e_leak) - w

    It spikes above v_peak, and then sets v to v_reset and adds b to w. The units are ms, mV, pF, nS
    and pA, and each step lasts `dt`.

    The defaults are those of the paper's regular-spiking cell: capacitance 281, g_leak 30, e_leak
    and v_reset -70.6, v_threshold -50.4, v_peak -40.4, slope_factor 2, tau_adaptation 144, a 4 and
    b 80.5, with dt 0.1.
    """

    def __init__(self, size: Sizes, **options: Unpack[_AdExOptions]) -> None:
        super().__init__(neurons("adex", size, NO_SEED, options))


class HodgkinHuxley(BuiltIn):
    """Hodgkin and Huxley's axon (1952).

        capacitance dv/dt = g_na m^3 h (e_na - v) + g_k n^4 (e_k - v) + g_leak (e_leak - v) + x

    It starts at rest, at -65 mV, and spikes in the step that takes v above v_threshold. The units
    are ms and mV, with uF, mS and uA for a square centimetre, and each step lasts `dt`.

    The defaults are capacitance 1, g_na 120, g_k 36, g_leak 0.3, e_na 50, e_k -77, e_leak -54.387
    and v_threshold 0, with dt 0.025.

    Args:
        learn_conductances: Makes g_na, g_k and g_leak parameters, which never go below 0.
    """

    def __init__(self, size: Sizes, **options: Unpack[_HodgkinHuxleyOptions]) -> None:
        super().__init__(neurons("hodgkin_huxley", size, NO_SEED, options))


class ShortTermPlasticity(BuiltIn):
    """Scales each spike by facilitation and depression (Tsodyks, Pawelzik and Markram 1998).

        du/dt = -u / tau_facilitation
        dr/dt = (1 - r) / tau_depression

    Each source has its own u and r, and times are in ms. A spike, which is any input but 0, adds
    utilization (1 - u) to u, gives the output u r, and subtracts that from r.
    """

    def __init__(
        self,
        size: Sizes,
        *,
        utilization: ArrayLike = 0.2,
        tau_facilitation: ArrayLike = 50,
        tau_depression: ArrayLike = 200,
        dt: float = 1,
    ) -> None:
        given = {
            "utilization": utilization,
            "tau_facilitation": tau_facilitation,
            "tau_depression": tau_depression,
            "dt": dt,
        }
        super().__init__(neurons("short_term_plasticity", size, NO_SEED, given))
