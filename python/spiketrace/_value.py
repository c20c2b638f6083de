"""Traced arrays and their operators."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn, TypeAlias, Union

import numpy as np
from numpy.typing import ArrayLike

from . import _checks
from ._arrays import EventArray
from ._division import floor_divide, fmod, remainder
from ._indexing import index
from ._native import core
from ._shapes import ShapeLike, TracingBool, TracingInt, TracingShape, sizes_of

Operand: TypeAlias = Union["Traced", TracingInt, TracingBool, ArrayLike]
Axes: TypeAlias = int | Iterable[int] | None

# The array functions by name, so that NumPy's of the same name can hand over to them.
NUMPY_EQUIVALENTS: dict[str, Callable[..., Any]] = {}


class Holder:
    """What is no array, but may hold parameters and states, and has its own operators for them."""

    def _parts(self) -> dict[str, Any]:
        raise NotImplementedError


def unwrap(x: object) -> core.Value:
    if isinstance(x, Traced):
        return x._traced()
    if isinstance(x, EventArray):
        return core.binarize(unwrap(x.value))
    if isinstance(x, TracingInt):
        return core.size_value(x._native)
    if isinstance(x, TracingBool):
        return core.condition_value(x._native)
    if isinstance(x, numbers.Real):
        return core.number(_checks.real("a constant", x))
    if x is None:
        _checks.refuse("an operand", x, "an array or a number")
    return core.constant(x)


def apply(function: Callable[..., core.Value], *operands: object) -> Value:
    return Value(function(*map(unwrap, operands)))


def reduce(function: Callable[..., core.Value], x: Operand, axis: Axes, keepdims: bool) -> Value:
    native = unwrap(x)
    axes = list(range(len(native.shape()))) if axis is None else _checks.integers("axis", axis)
    return Value(function(native, axes, _checks.flag("keepdims", keepdims)))


def _operator(function: Callable[..., core.Value]) -> Callable[[Traced, Any], Value]:
    return lambda self, x: NotImplemented if isinstance(x, Holder) else apply(function, self, x)


def _reflected(function: Callable[..., core.Value]) -> Callable[[Traced, Any], Value]:
    return lambda self, other: apply(function, other, self)


def _divmod(a: Operand, b: Operand) -> tuple[Value, Value]:
    return apply(floor_divide, a, b), apply(remainder, a, b)


class Traced:
    """What has NumPy's operators inside a step: a `Value`, a `Param` or a `State`."""

    def _traced(self) -> core.Value:
        raise NotImplementedError

    @property
    def shape(self) -> TracingShape:
        """The shape. Axis 0 is the symbolic batch size, if it depends on the input or a state."""
        sizes = self._traced().shape()
        return TracingShape(s.to_int() if s.is_static() else TracingInt(s) for s in sizes)

    @property
    def ndim(self) -> int:
        """The number of axes, any batch axis included."""
        return len(self.shape)

    @property
    def T(self) -> Value:  # noqa: N802
        """The array with its axes reversed."""
        return self.transpose()

    def transpose(self, *axes: Any) -> Value:
        """Reorders the axes. A batch axis must stay first."""
        order = axes[0] if len(axes) == 1 else axes
        if not axes or order is None:
            order = reversed(range(self.ndim))
        return Value(core.transpose(self._traced(), _checks.integers("an axis", order)))

    def reshape(self, *shape: ShapeLike) -> Value:
        """One size may be -1. A batch axis must stay first."""
        return Value(core.reshape(self._traced(), sizes_of(shape[0] if len(shape) == 1 else shape)))

    def astype(self, dtype: Any) -> Value:
        """Converts as NumPy does. Every float type means the learner's own."""
        kind = np.dtype(_checks.dtype_name(dtype)).kind
        if kind == "b":
            return self != 0
        if kind in "iu":
            return apply(core.floor, apply(core.sign, self) * apply(core.floor, abs(self)))
        return +self

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        """See `spiketrace.sum`."""
        return reduce(core.sum, self, axis, keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        """See `spiketrace.mean`."""
        return reduce(core.mean, self, axis, keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        """See `spiketrace.max`."""
        return reduce(core.max, self, axis, keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        """See `spiketrace.min`."""
        return reduce(core.min, self, axis, keepdims)

    __add__ = _operator(core.add)
    __radd__ = _reflected(core.add)
    __sub__ = _operator(core.subtract)
    __rsub__ = _reflected(core.subtract)
    __mul__ = _operator(core.multiply)
    __rmul__ = _reflected(core.multiply)
    __truediv__ = _operator(core.divide)
    __rtruediv__ = _reflected(core.divide)
    __floordiv__ = _operator(floor_divide)
    __rfloordiv__ = _reflected(floor_divide)
    __mod__ = _operator(remainder)
    __rmod__ = _reflected(remainder)
    __pow__ = _operator(core.power)
    __rpow__ = _reflected(core.power)
    __matmul__ = _operator(core.matmul)
    __rmatmul__ = _reflected(core.matmul)
    __and__ = __rand__ = _operator(core.logical_and)
    __or__ = __ror__ = _operator(core.logical_or)
    __lt__ = _operator(core.less)
    __le__ = _operator(core.less_equal)
    __gt__ = _operator(core.greater)
    __ge__ = _operator(core.greater_equal)
    __eq__ = _operator(core.equal)  # type: ignore[assignment]
    __ne__ = _operator(core.not_equal)  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __divmod__(self, other: Operand) -> tuple[Value, Value]:
        return _divmod(self, other)

    def __rdivmod__(self, other: Operand) -> tuple[Value, Value]:
        return _divmod(other, self)

    def __neg__(self) -> Value:
        return apply(core.negative, self)

    def __pos__(self) -> Value:
        return Value(self._traced())

    def __abs__(self) -> Value:
        return apply(core.abs, self)

    def __invert__(self) -> Value:
        return apply(core.logical_not, self)

    def __getitem__(self, key: Any) -> Value:
        return Value(index(self._traced(), key))

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise TypeError("a traced array cannot be changed in place; use where or concatenate")

    def __len__(self) -> int:
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Value]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a traced array has no truth value, since the step runs once, before there is any "
            "data; use spiketrace.where or spiketrace.cond"
        )

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "a traced array has a shape but no numbers; use spiketrace's array functions on it, "
            "and spiketrace.record to see its values"
        )

    __float__ = __int__ = __array__

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **kwargs: Any) -> Value:
        return _hand_over(
            ufunc.__name__ + ("" if method == "__call__" else "." + method), args, kwargs
        )

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Value:
        return _hand_over(function.__name__, args, kwargs)


class Value(Traced):
    """An array inside a step that is being traced. It has a shape, but no numbers."""

    def __init__(self, native: core.Value) -> None:
        self._native = native

    def _traced(self) -> core.Value:
        return self._native

    def __repr__(self) -> str:
        return f"Value(shape=[{', '.join(map(str, self.shape))}])"


def _hand_over(name: str, args: Any, kwargs: Any) -> Value:
    if name not in NUMPY_EQUIVALENTS or "out" in kwargs:
        raise TypeError(
            f"numpy.{name} cannot be traced; write it with spiketrace's array functions"
        )
    return NUMPY_EQUIVALENTS[name](*args, **kwargs)


def _register_operators() -> None:
    operators: dict[str, Callable[..., core.Value]] = {
        "absolute": core.abs,
        "bitwise_and": core.logical_and,
        "bitwise_or": core.logical_or,
        "floor_divide": floor_divide,
        "fmod": fmod,
        "remainder": remainder,
    }
    arithmetic = ("add", "subtract", "multiply", "divide", "negative")
    comparisons = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")
    operators.update({name: getattr(core, name) for name in arithmetic + comparisons})
    for name, function in operators.items():
        NUMPY_EQUIVALENTS[name] = functools.partial(apply, function)
    NUMPY_EQUIVALENTS["divmod"] = _divmod


_register_operators()
