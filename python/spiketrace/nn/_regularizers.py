"""Layers that keep activity in a useful range."""

from .. import _checks
from .._operators import Sizes
from ._built_in import BuiltIn, plain_layer, unit_count
from ._options import NO_SEED, build


class Dropout(BuiltIn):
    """While learning, zeroes entries at random, afresh at each step, and scales the others up."""

    def __init__(self, probability: float) -> None:
        super().__init__(plain_layer("dropout", _checks.real("probability", probability)))


class RatePenalty(BuiltIn):
    """Passes spikes on, and adds ``strength * mean((rate - target) ** 2)`` to each step's loss.

    Each neuron's rate is its spikes for each step, averaged over about `tau` steps. It starts at
    the target, and the gradient moves this step's spike as it would the rate.
    """

    def __init__(
        self, size: Sizes, *, target: float = 0.02, strength: float = 1, tau: float = 100
    ) -> None:
        given = {"target": target, "strength": strength, "tau": tau}
        super().__init__(build("rate_penalty", [unit_count(size)], NO_SEED, given))
