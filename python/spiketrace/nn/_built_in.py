"""What the engine's layers share."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from .. import _checks
from .._arrays import as_array
from .._module import Module, Param, State
from .._native import core
from .._operators import Sizes
from .._pickling import member_of, remember, repeatable
from .._value import Operand, Value, apply


@dataclass(frozen=True)
class TimeConstant:
    """A time constant in steps, whose leak is exp(-1 / steps). A plain number also serves.

    Attributes:
        steps: One for all neurons, or an array with one for each.
        spread: Above 1, each neuron draws its own, log-uniformly, within this factor of `steps`.
        learn: Trains one for each neuron, as the parameter ``log_tau``.
    """

    steps: ArrayLike
    spread: float = 1
    learn: bool = False


class BuiltIn(Module):
    """A layer of the engine's. Its parameters, states and parts are its attributes."""

    def __init__(self, native: core.Module) -> None:
        self._native = native
        for name, member in native.members():
            remember(member, member_of, native, name)
            if isinstance(member, core.Module):
                vars(self)[name] = BuiltIn(member)
            else:
                kind: Any = Param if isinstance(member, core.Param) else State
                vars(self)[name] = kind.__new__(kind)
                vars(self)[name]._native = member

    def step(self, x: Operand) -> Value:
        """Advances the layer by one step."""
        return apply(self._native.step, x)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(vars(self).get(name), Param | State | BuiltIn):
            raise TypeError(f"a built-in layer keeps its '{name}'; use Learner.set_parameters")
        super().__setattr__(name, value)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


@repeatable
def plain_layer(kind: str, *arguments: object) -> core.Module:
    """One that takes no options by name."""
    return getattr(core, kind)(*arguments)


def is_array(value: object) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def unit_count(size: Sizes) -> int:
    sizes = _checks.integers("size", size)
    return _checks.integer("size", math.prod(sizes) if min(sizes, default=1) > 0 else min(sizes))


def native_tau(given: ArrayLike | TimeConstant) -> core.TimeConstant:
    tau = given if isinstance(given, TimeConstant) else TimeConstant(given)
    native = core.TimeConstant()
    if is_array(tau.steps):
        native.set_each(as_array(tau.steps, "a time constant"))
    else:
        native.steps = _checks.real("a time constant", tau.steps)
    native.spread = _checks.real("spread", tau.spread)
    native.learn = _checks.flag("learn", tau.learn)
    return native
