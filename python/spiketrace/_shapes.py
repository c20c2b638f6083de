"""Sizes that may be symbolic, and statements about them that are never guessed."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias, overload

import numpy as np

from . import _checks
from ._native import core


class _DivisionByZeroError(ZeroDivisionError, ValueError):
    pass


class TracingBool:
    """A statement about sizes, such as ``n >= 8``: true, false or undecided.

    ``bool()`` raises ValueError when it is undecided. Combine statements with ``&``, ``|``, ``~``.
    """

    def __init__(self, value: bool | str | TracingBool) -> None:
        self._native: core.Condition = condition_of(value)

    @property
    def value(self) -> bool | str:
        """True or False if it is plainly so, and otherwise its text."""
        return self._native.holds() if self._native.is_static() else self._native.text()

    def decide(self) -> bool | None:
        """What this thread's conditions imply, or None if neither answer can be proved."""
        return self._native.decide()

    def evaluate(self, sizes: Mapping[str, int]) -> bool:
        """Returns whether it holds when the symbols have these sizes."""
        return self._native.evaluate(_bindings(sizes))

    def __bool__(self) -> bool:
        return self._native.holds()

    def __invert__(self) -> TracingBool:
        return _statement(self._native.negated())

    def __and__(self, other: TracingBool | bool) -> TracingBool:
        return self._combine(core.Condition.both, other)

    def __or__(self, other: TracingBool | bool) -> TracingBool:
        return self._combine(core.Condition.either, other)

    __rand__ = __and__
    __ror__ = __or__

    def _combine(self, operation: Callable[..., core.Condition], other: object) -> Any:
        if not isinstance(other, TracingBool | bool):
            return NotImplemented
        return _statement(operation(self._native, condition_of(other)))

    def __eq__(self, other: object) -> bool:
        return self.value == other.value if isinstance(other, TracingBool) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        return TracingBool, (self.value,)

    def __repr__(self) -> str:
        return f"TracingBool({self.value!r})"

    def __str__(self) -> str:
        return str(self.value)


def _arithmetic(
    operation: Callable[[core.Size, core.Size], core.Size], reflected: bool = False
) -> Callable[[TracingInt, TracingInt | int], TracingInt]:
    def method(self: TracingInt, other: TracingInt | int) -> Any:
        if not isinstance(other, TracingInt | numbers.Integral):
            return NotImplemented
        a, b = (size_of(other), self._native) if reflected else (self._native, size_of(other))
        if operation in (core.Size.over, core.Size.modulo) and b.text() == "0":
            raise _DivisionByZeroError(f"the size {a.text()} is divided by 0")
        return TracingInt(operation(a, b))

    return method


def _comparison(
    relation: Callable[[core.Size, core.Size], core.Condition], negated: bool = False
) -> Callable[[TracingInt, object], Any]:
    def method(self: TracingInt, other: object) -> Any:
        if not isinstance(other, TracingInt | numbers.Real | str):
            return NotImplemented
        size = size_of(other)
        condition = relation(self._native, size)
        answer = _statement(condition.negated() if negated else condition)
        return bool(answer) if self.is_static and size.is_static() else answer

    return method


class TracingInt:
    """An integer, or an expression in symbols that stand for sizes: ``TracingInt("n") + 1``.

    It has ``+ - * // %`` as Python's integers do. A comparison gives a bool if both sides are
    numbers, and otherwise a `TracingBool`. Text may also use ``min`` and ``max``.
    """

    __array_ufunc__ = None

    def __init__(self, value: int | str | TracingInt | core.Size) -> None:
        self._native: core.Size = value if isinstance(value, core.Size) else size_of(value)

    @property
    def is_static(self) -> bool:
        """Whether it is a plain number."""
        return self._native.is_static()

    @property
    def value(self) -> int | str:
        """The number, or the expression's text."""
        return self._native.to_int() if self.is_static else self._native.text()

    def evaluate(self, sizes: Mapping[str, int]) -> int:
        """Returns its value when the symbols have these sizes."""
        return self._native.evaluate(_bindings(sizes))

    __add__ = __radd__ = _arithmetic(core.Size.plus)
    __mul__ = __rmul__ = _arithmetic(core.Size.times)
    __sub__ = _arithmetic(core.Size.minus)
    __rsub__ = _arithmetic(core.Size.minus, reflected=True)
    __floordiv__ = _arithmetic(core.Size.over)
    __rfloordiv__ = _arithmetic(core.Size.over, reflected=True)
    __mod__ = _arithmetic(core.Size.modulo)
    __rmod__ = _arithmetic(core.Size.modulo, reflected=True)
    __eq__ = _comparison(core.Size.equals)
    __ne__ = _comparison(core.Size.equals, negated=True)
    __lt__ = _comparison(core.Size.below)
    __ge__ = _comparison(core.Size.below, negated=True)
    __gt__ = _comparison(core.Size.above)
    __le__ = _comparison(core.Size.above, negated=True)

    def __neg__(self) -> TracingInt:
        return 0 - self

    def __pos__(self) -> TracingInt:
        return self

    def __index__(self) -> int:
        return self._native.to_int()

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __hash__(self) -> int:
        return hash(self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        return TracingInt, (self.value,)

    def __repr__(self) -> str:
        return f"TracingInt({self.value!r})"

    def __str__(self) -> str:
        return str(self.value)


TracingDimension = TracingInt
"""Another name for `TracingInt`."""
Size: TypeAlias = int | TracingInt
ShapeLike: TypeAlias = int | str | TracingInt | Iterable[int | str | TracingInt]


class TracingShape:
    """The sizes of an array, each an int or a `TracingInt`. It indexes like a tuple."""

    def __init__(self, dims: Iterable[int | TracingInt]) -> None:
        if isinstance(dims, str) or not isinstance(dims, Iterable):
            _checks.refuse("a shape", dims, "a sequence of integers and TracingInts")
        self._dims = tuple(
            size if isinstance(size, TracingInt) else _checks.integer("a size", size)
            for size in dims
        )

    @classmethod
    def from_existing_shape(
        cls, shape: Iterable[int], dynamic_shapes: Mapping[int, Any] | None = None
    ) -> TracingShape:
        """`shape`, with a symbol for each axis in `dynamic_shapes`, such as ``{0: "batch"}``.

        A name or a named ``torch.export.Dim`` names the symbol. ``Dim.AUTO`` and the like get a
        fresh one. None and ``Dim.STATIC`` keep the size.
        """
        dims = list(cls(shape))
        if not isinstance(dynamic_shapes, Mapping | None):
            _checks.refuse("dynamic_shapes", dynamic_shapes, "a dict such as {0: 'batch'}")
        for axis, spec in (dynamic_shapes or {}).items():
            if not -len(dims) <= _checks.integer("an axis", axis) < len(dims):
                raise AxisError(f"there is no axis {axis} in the shape {tuple(dims)}")
            if not _is_static_spec(spec):
                dims[axis] = _symbol_for(spec)
        return cls(dims)

    @property
    def dims(self) -> tuple[Size, ...]:
        """The sizes as they were given."""
        return self._dims

    @property
    def is_concrete(self) -> bool:
        """Whether no size is symbolic."""
        return all(size.is_static() for size in sizes_of(self))

    def numel(self) -> int:
        """The number of elements. Raises ValueError unless the shape is concrete."""
        return core.numel(sizes_of(self))

    def to_tuple(self) -> tuple[int, ...]:
        """The sizes as integers. Raises ValueError unless the shape is concrete."""
        return tuple(core.to_dims(sizes_of(self)))

    def to_torch_size(self) -> Any:
        """`to_tuple` as a ``torch.Size``."""
        sizes = self.to_tuple()
        try:
            import torch
        except ImportError as error:
            raise ImportError("to_torch_size needs torch; install it, or use to_tuple") from error
        return torch.Size(sizes)

    @overload
    def __getitem__(self, axis: int) -> Size: ...
    @overload
    def __getitem__(self, axis: slice) -> tuple[Size, ...]: ...
    def __getitem__(self, axis: int | slice) -> Size | tuple[Size, ...]:
        try:
            return self._dims[axis]
        except IndexError:
            raise AxisError(f"there is no axis {axis} in {self}") from None

    def __len__(self) -> int:
        return len(self._dims)

    def __iter__(self) -> Iterator[Size]:
        return iter(self._dims)

    def __add__(self, other: TracingShape | tuple[Size, ...]) -> TracingShape:
        return TracingShape((*self, *other))

    def __radd__(self, other: tuple[Size, ...]) -> TracingShape:
        return TracingShape((*other, *self))

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, TracingShape | tuple):
            return NotImplemented
        same = _statement(core.same_shape(sizes_of(self), sizes_of(other)))
        return same if same.decide() is None else bool(same)

    def __ne__(self, other: object) -> Any:
        same = self == other
        return ~same if isinstance(same, TracingBool) else not same

    def __hash__(self) -> int:
        return hash(self._dims)

    def __repr__(self) -> str:
        return f"TracingShape({list(self._dims)})"

    def __str__(self) -> str:
        return f"TracingShape([{', '.join(map(str, self._dims))}])"


class AxisError(IndexError, ValueError):
    """An axis or index that a shape does not have."""


def register_condition(condition: TracingBool | bool | str) -> None:
    """Lets this thread assume `condition`. Raises ValueError if it is provably false.

    A trace begins with no conditions. Those registered in it are verified on every call.
    """
    core.register_condition(condition_of(condition))


def clear_conditions() -> None:
    """Stops assuming what this thread has registered."""
    core.clear_conditions()


def size_of(value: object) -> core.Size:
    if isinstance(value, TracingInt):
        return value._native
    if isinstance(value, str):
        return core.Size(value)
    return core.Size(_checks.integer("a size", value))


def sizes_of(shape: Any) -> list[core.Size]:
    several = isinstance(shape, Iterable) and not isinstance(shape, str)
    return [size_of(size) for size in (shape if several else [shape])]


def condition_of(value: object) -> core.Condition:
    if isinstance(value, TracingBool):
        return value._native
    if isinstance(value, str):
        return core.Condition(value)
    if not isinstance(value, bool | np.bool_):
        _checks.refuse("a condition", value, "a comparison of sizes, such as x.shape[0] >= 8")
    return core.Condition(bool(value))


def _statement(condition: core.Condition) -> TracingBool:
    statement = TracingBool.__new__(TracingBool)
    statement._native = condition
    return statement


def _bindings(sizes: Mapping[str, int]) -> dict[str, int]:
    return {name: _checks.integer(name, size) for name, size in dict(sizes).items()}


def _is_static_spec(spec: object) -> bool:
    # torch has held its hints both as an enum and as an object with one for its type.
    return spec is None or getattr(getattr(spec, "type", spec), "name", None) == "STATIC"


def _symbol_for(spec: object) -> TracingInt:
    if isinstance(spec, str | int | TracingInt):
        return TracingInt(spec)
    name = getattr(spec, "__name__", None) or getattr(spec, "name", None)
    is_named = isinstance(name, str) and name not in ("AUTO", "DYNAMIC")
    return TracingInt(str(name) if is_named else core.Size.unnamed())
