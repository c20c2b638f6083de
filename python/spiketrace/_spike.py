"""Spikes and their surrogate slopes."""

import functools
from collections.abc import Callable
from typing import TypeAlias

from . import _checks
from ._native import core
from ._value import Operand, Value, apply, unwrap

Surrogate: TypeAlias = Callable[[Value], Operand]


def surrogate(name: str = "fast_sigmoid", sharpness: float | None = None) -> Surrogate:
    """Returns a built-in surrogate gradient, to give to `spike` or to a neuron.

    Each is 1 at u = 0, and narrows as the sharpness k grows.

    | Name         | Slope                            | Default k |
    |--------------|----------------------------------|-----------|
    | fast_sigmoid | 1 / (1 + k abs(u)) ** 2          | 5         |
    | sigmoid      | 4 s (1 - s), for s = sigmoid(ku) | 4         |
    | arctan       | 1 / (1 + (ku) ** 2)              | pi        |
    | triangle     | max(0, 1 - k abs(u))             | 1         |
    | gaussian     | exp(-(ku) ** 2 / 2)              | 2         |
    | box          | 1 where k abs(u) < 1             | 2         |
    | exponential  | exp(-k abs(u))                   | 5         |

    "double_gaussian" is (23 g(u) - g(u / 6)) / 22 for that gaussian g, and so is slightly negative
    far from the threshold.
    """
    k = _checks.optional(_checks.real, "sharpness", sharpness)
    core.surrogate(_checks.text("the surrogate's name", name), k)  # Refuses a wrong one now.
    return functools.partial(_built_in_slope, name, k)


def _built_in_slope(name: str, sharpness: float | None, u: Value) -> Value:
    return apply(core.surrogate(name, sharpness), u)


def spike(u: Operand, surrogate: Surrogate | str = "fast_sigmoid") -> Value:
    """1 where ``u > 0`` and 0 elsewhere, differentiated as if its slope were ``surrogate(u)``.

    The surrogate is a built-in one's name, or any function of traced arrays.
    """
    return Value(core.spike(unwrap(u), native_surrogate(surrogate)))


def native_surrogate(slope: Surrogate | str) -> Callable[[core.Value], core.Value]:
    if isinstance(slope, str):
        return core.surrogate(slope, None)
    _checks.function("the surrogate", slope)
    return lambda u: unwrap(slope(Value(u)))
