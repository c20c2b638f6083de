"""`%` and `//` as NumPy computes them.

Both start from `fmod`, which is exact. `floor(a / b)` is not, for the quotient may round up to a
whole number: 1 / 0.1 is 10, yet 0.1 goes into 1 only nine times.
"""

from ._native import core


def fmod(a: core.Value, b: core.Value) -> core.Value:
    """The remainder that has the sign of `a`."""
    return core.elementwise("fmod", [a, b])


def remainder(a: core.Value, b: core.Value) -> core.Value:
    """The remainder that has the sign of `b`, even if it is zero."""
    sign = _sign_of_divisor(b)
    size = core.multiply(sign, fmod(a, b))
    # Adding 0 also turns -0 into 0.
    shortfall = _select(_is_negative(size), core.abs(b), core.number(0))
    return core.multiply(sign, core.add(size, shortfall))


def floor_divide(a: core.Value, b: core.Value) -> core.Value:
    """The whole quotient that goes with `remainder`."""
    rest = fmod(a, b)
    is_one_over = _is_negative(core.multiply(_sign_of_divisor(b), rest))
    nearly_whole = core.subtract(core.divide(core.subtract(a, rest), b), is_one_over)
    below = core.floor(nearly_whole)
    nearest = core.add(below, core.greater(core.subtract(nearly_whole, below), core.number(0.5)))
    # Plain division knows the sign of a zero, and what dividing by zero gives.
    zero = core.number(0)
    is_plain = core.logical_or(core.equal(nearly_whole, zero), core.equal(b, zero))
    # The tracer would simplify a constant 0 divided by anything to 0.
    plain = core.divide(_select(core.equal(a, zero), rest, a), b)
    return core.floor(_select(is_plain, plain, nearest))


def _select(condition: core.Value, a: core.Value, b: core.Value) -> core.Value:
    return core.elementwise("select", [condition, a, b])


def _is_negative(x: core.Value) -> core.Value:
    return core.less(x, core.number(0))


def _sign_of_divisor(b: core.Value) -> core.Value:
    return _select(_is_negative(b), core.number(-1), core.number(1))
