"""Differential equations, for use inside a step."""

from collections.abc import Iterable

from . import _checks
from ._module import State
from ._native import core
from ._value import Operand, unwrap


def exponential_euler(equations: Iterable[tuple[State, Operand]], dt: float) -> None:
    """Advances differential equations by the time `dt`, given (state, rate of change) pairs.

    Each state follows its own equation exactly as far as that is linear in it, with all else held
    at its present value. So a step may be far longer than a time constant.
    """
    wanted = "a list of pairs such as (self.v, (rest - self.v) / tau)"
    if not isinstance(equations, Iterable):
        _checks.refuse("equations", equations, wanted)
    pairs = []
    for pair in equations:
        if not isinstance(pair, tuple | list) or len(pair) != 2 or not isinstance(pair[0], State):
            _checks.refuse("an equation", pair, wanted)
        pairs.append((pair[0]._native, unwrap(pair[1])))
    core.exponential_euler(pairs, _checks.real("dt", dt))
