"""Array functions for use inside a step. Names, axes and broadcasting follow NumPy."""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import TypeVar

from . import _checks
from ._native import core
from ._shapes import AxisError, ShapeLike, Size, sizes_of
from ._value import NUMPY_EQUIVALENTS, Axes, Holder, Operand, Value, apply, reduce, unwrap

F = TypeVar("F", bound=Callable[..., object])


def _numpy(function: F) -> F:
    """Also serves NumPy's function of the same name, when that is given a traced array."""
    NUMPY_EQUIVALENTS[function.__name__] = function
    return function


def _elementwise(opcode: str, *operands: Operand) -> Value:
    """Applies a row of the engine's table of opcodes."""
    return Value(core.elementwise(opcode, [unwrap(x) for x in operands]))


def abs(x: Operand) -> Value:
    """The absolute value."""
    return _elementwise("abs", x)


@_numpy
def sign(x: Operand) -> Value:
    """-1, 0 or 1. It passes no gradient."""
    return apply(core.sign, x)


@_numpy
def floor(x: Operand) -> Value:
    """Rounds down. It passes no gradient."""
    return _elementwise("floor", x)


@_numpy
def square(x: Operand) -> Value:
    """x * x"""
    return _elementwise("square", x)


@_numpy
def sqrt(x: Operand) -> Value:
    """The square root."""
    return _elementwise("sqrt", x)


@_numpy
def exp(x: Operand) -> Value:
    """e ** x"""
    return _elementwise("exp", x)


@_numpy
def expm1(x: Operand) -> Value:
    """exp(x) - 1, accurate near 0."""
    return _elementwise("expm1", x)


@_numpy
def log(x: Operand) -> Value:
    """The natural logarithm."""
    return _elementwise("log", x)


@_numpy
def log1p(x: Operand) -> Value:
    """log(1 + x), accurate near 0."""
    return _elementwise("log1p", x)


@_numpy
def sin(x: Operand) -> Value:
    """The sine."""
    return _elementwise("sin", x)


@_numpy
def cos(x: Operand) -> Value:
    """The cosine."""
    return _elementwise("cos", x)


@_numpy
def tanh(x: Operand) -> Value:
    """The hyperbolic tangent."""
    return _elementwise("tanh", x)


def sigmoid(x: Operand) -> Value:
    """1 / (1 + exp(-x))"""
    return _elementwise("sigmoid", x)


def erf(x: Operand) -> Value:
    """The error function."""
    return _elementwise("erf", x)


def exprel(x: Operand) -> Value:
    """(exp(x) - 1) / x, which is 1 at 0 and keeps its digits near there."""
    return apply(core.exprel, x)


def silu(x: Operand) -> Value:
    """x sigmoid(x)"""
    return apply(core.silu, x)


def gelu(x: Operand, *, approximate: bool = False) -> Value:
    """x times the normal distribution function at x. The approximation by tanh is faster."""
    return Value(core.gelu(unwrap(x), _checks.flag("approximate", approximate)))


def softplus(x: Operand) -> Value:
    """log(1 + exp(x)), which never overflows."""
    return apply(core.softplus, x)


def relu(x: Operand) -> Value:
    """maximum(x, 0)"""
    return apply(core.relu, x)


@_numpy
def logical_not(x: Operand) -> Value:
    """1 where x is 0, and 0 elsewhere."""
    return apply(core.logical_not, x)


def detach(x: Operand) -> Value:
    """Returns `x`, and stops any gradient from passing through it."""
    return _elementwise("detach", x)


@_numpy
def power(a: Operand, b: Operand) -> Value:
    """a ** b"""
    return _elementwise("power", a, b)


@_numpy
def minimum(a: Operand, b: Operand) -> Value:
    """The smaller, entry by entry. At a tie the gradient goes to `b`."""
    return _elementwise("minimum", a, b)


@_numpy
def maximum(a: Operand, b: Operand) -> Value:
    """The larger, entry by entry. At a tie the gradient goes to `b`."""
    return _elementwise("maximum", a, b)


@_numpy
def logical_and(a: Operand, b: Operand) -> Value:
    """1 where neither is 0."""
    return apply(core.logical_and, a, b)


@_numpy
def logical_or(a: Operand, b: Operand) -> Value:
    """1 where either is not 0."""
    return apply(core.logical_or, a, b)


@_numpy
def matmul(a: Operand, b: Operand | Holder) -> Value:
    """a @ b. If `b` is the same for all samples, only the non-zero entries of `a` cost time."""
    return Value(unwrap(a)) @ b


@_numpy
def where(condition: Operand, a: Operand, b: Operand) -> Value:
    """`a` where the condition is not 0, and `b` elsewhere."""
    return apply(core.where, condition, a, b)


@_numpy
def clip(x: Operand, a_min: Operand | None = None, a_max: Operand | None = None) -> Value:
    """Keeps `x` within the bounds that are given."""
    low = -math.inf if a_min is None else a_min
    return apply(core.clip, x, low, math.inf if a_max is None else a_max)


@_numpy
def sum(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Value:
    """Adds along `axis`, which must not be the batch."""
    return reduce(core.sum, x, axis, keepdims)


@_numpy
def mean(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Value:
    """Averages along `axis`, which must not be the batch."""
    return reduce(core.mean, x, axis, keepdims)


@_numpy
def max(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Value:
    """The largest along `axis`. Ties share the gradient."""
    return reduce(core.max, x, axis, keepdims)


@_numpy
def min(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Value:
    """The smallest along `axis`. Ties share the gradient."""
    return reduce(core.min, x, axis, keepdims)


def logsumexp(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Value:
    """log(sum(exp(x))), which never overflows."""
    return reduce(core.logsumexp, x, axis, keepdims)


def softmax(x: Operand, axis: int = -1) -> Value:
    """exp(x), scaled to sum to 1 along `axis`."""
    return Value(core.softmax(unwrap(x), _checks.integer("axis", axis)))


def log_softmax(x: Operand, axis: int = -1) -> Value:
    """log(softmax(x)), which never underflows."""
    return Value(core.log_softmax(unwrap(x), _checks.integer("axis", axis)))


def one_hot(labels: Operand, classes: Size) -> Value:
    """Turns labels into one-hot vectors, along a new last axis.

    If `labels` is a loss's target, a label outside [0, classes) is an error. Elsewhere it gives
    zeros.
    """
    return Value(core.one_hot(unwrap(labels), _checks.integer("classes", classes)))


@_numpy
def reshape(x: Operand, shape: ShapeLike) -> Value:
    """Gives `x` a new shape, in which one size may be -1. A batch axis must stay first."""
    return Value(unwrap(x)).reshape(shape)


@_numpy
def transpose(x: Operand, axes: Iterable[int] | None = None) -> Value:
    """Reorders the axes. A batch axis must stay first."""
    return Value(unwrap(x)).transpose(axes)


@_numpy
def expand_dims(x: Operand, axis: int) -> Value:
    """Inserts an axis of size 1."""
    value = Value(unwrap(x))
    if not -value.ndim - 1 <= _checks.integer("axis", axis) <= value.ndim:
        raise AxisError(f"expand_dims: there is no place {axis} in {value.shape}")
    return value[(slice(None),) * (axis % (value.ndim + 1)) + (None,)]


@_numpy
def broadcast_to(x: Operand, shape: ShapeLike) -> Value:
    """Repeats `x` to fill `shape`, which may begin with the batch size."""
    return Value(core.broadcast_to(unwrap(x), sizes_of(shape)))


def full(shape: ShapeLike, fill_value: Operand) -> Value:
    """An array of one value. `shape` may begin with the batch size."""
    return broadcast_to(fill_value, shape)


def zeros(shape: ShapeLike) -> Value:
    """An array of zeros. `shape` may begin with the batch size."""
    return full(shape, 0)


def ones(shape: ShapeLike) -> Value:
    """An array of ones. `shape` may begin with the batch size."""
    return full(shape, 1)


@_numpy
def zeros_like(x: Operand) -> Value:
    """Zeros in the shape of `x`."""
    return zeros(Value(unwrap(x)).shape)


@_numpy
def ones_like(x: Operand) -> Value:
    """Ones in the shape of `x`."""
    return ones(Value(unwrap(x)).shape)


@_numpy
def concatenate(arrays: Iterable[Operand], axis: int = 0) -> Value:
    """Joins along an axis, which must not be the batch."""
    return Value(core.concatenate([unwrap(x) for x in arrays], _checks.integer("axis", axis)))


@_numpy
def stack(arrays: Iterable[Operand], axis: int = 0) -> Value:
    """Joins along a new axis, after the batch."""
    return Value(core.stack([unwrap(x) for x in arrays], _checks.integer("axis", axis)))


@_numpy
def split(x: Operand, indices_or_sections: int | Iterable[int], axis: int = 0) -> list[Value]:
    """Cuts into so many equal parts, or at these indices."""
    native, axis = unwrap(x), _checks.integer("axis", axis)
    size = int(Value(native).shape[axis])
    cuts = _checks.integers("indices_or_sections", indices_or_sections)
    if not isinstance(indices_or_sections, Iterable):
        if cuts[0] < 1 or size % cuts[0] != 0:
            raise ValueError(f"split: {size} entries make no {cuts[0]} equal parts; give indices")
        cuts = list(range(0, size, size // cuts[0]))[1:]
    return [Value(core.slice(native, axis, a, b, 1)) for a, b in pairwise([0, *cuts, size])]


@_numpy
def roll(x: Operand, shift: int, axis: int) -> Value:
    """Rotates the entries along an axis."""
    return Value(
        core.roll(unwrap(x), _checks.integer("shift", shift), _checks.integer("axis", axis))
    )


def record(name: str, x: Operand) -> Value:
    """Names a value, so that a call can ask for it with ``record=[name]``. Returns it."""
    return Value(core.record(_checks.text("name", name), unwrap(x)))


def binarize(x: Operand) -> Value:
    """1 where `x` is not 0. Its gradient passes unchanged."""
    return apply(core.binarize, x)


def random_uniform(shape: int | Iterable[int]) -> Value:
    """Fresh draws on [0, 1) for each sample and step. `shape` is that of one sample."""
    return Value(core.random_uniform(_checks.integers("a size", shape)))


def training() -> Value:
    """1 in a call that takes a gradient or advances traces, and otherwise 0."""
    return Value(core.training())


def scheduled(first: float, last: float, curve: str = "linear") -> Value:
    """A constant that moves from `first` to `last` as `Learner.completion` goes from 0 to 1.

    Its `curve` is "linear", "cosine" or "geometric".
    """
    ends = _checks.real("first", first), _checks.real("last", last)
    return Value(core.scheduled(*ends, _checks.text("curve", curve)))


def add_loss(x: Operand) -> None:
    """Inside a model's step: adds the sum of `x`, for each sample, to that step's loss."""
    core.add_loss(unwrap(x))
