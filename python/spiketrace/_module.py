"""Modules, parameters and states."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _checks
from ._arrays import Array, as_array
from ._native import core
from ._pickling import repeatable
from ._shapes import TracingShape
from ._value import Holder, Operand, Traced, Value, unwrap

MAX_DEPTH = 64


class Param(Traced):
    """A trainable array of a `Module`.

    Args:
        initial: Its starting value. Each learner trains its own copy.
        low: A lower bound, to which every update of an optimiser clips it.
        high: An upper bound, likewise.
    """

    def __init__(
        self, initial: ArrayLike, *, low: float = -math.inf, high: float = math.inf
    ) -> None:
        self._native = core.Param(initial, _checks.real("low", low), _checks.real("high", high))

    def _traced(self) -> core.Value:
        return core.read_param(self._native)

    @property
    def value(self) -> Value:
        """Inside a step: the parameter as a traced array. The Param itself works as well."""
        return +self

    @property
    def initial(self) -> Array:
        """A copy of the starting value. `Learner.parameters` has the trained one."""
        return self._native.initial()

    @property
    def shape(self) -> TracingShape:
        """The shape of the value."""
        return TracingShape(self._native.dims())

    def __repr__(self) -> str:
        return f"Param(shape={self._native.dims()})"


class State(Traced):
    """An array that each sample carries from one step to the next, such as a voltage.

    Read and assign its `value` inside a step. The numbers themselves live in a learner.

    Args:
        shape: That of one sample, without the batch axis.
        initial: Its value before the first step, which is broadcast to `shape`.
        dtype: A bool or integer type makes a flag or counter, which carries no gradient. Any float
            type means the learner's own.
        trace: False keeps it out of every hidden group, so that it has no eligibility traces.
        packed: Stores spikes as one bit each. It then has no traces, but passes a gradient within a
            window.
    """

    def __init__(
        self,
        shape: int | Iterable[int],
        initial: ArrayLike = 0,
        *,
        dtype: DTypeLike = float,
        trace: bool = True,
        packed: bool = False,
    ) -> None:
        self._native = _native_state(
            _checks.integers("a State's size", shape),
            as_array(initial, "a State's initial value"),
            _checks.dtype_name(dtype),
            _checks.flag("trace", trace),
            _checks.flag("packed", packed),
        )

    def _traced(self) -> core.Value:
        return self._native.read()

    @property
    def value(self) -> Value:
        """Inside a step: what was last assigned, or else the value from the previous step."""
        return +self

    @value.setter
    def value(self, new: Operand) -> None:
        self._native.write(unwrap(new))

    def __repr__(self) -> str:
        return f"State(shape={self._native.dims()})"


@repeatable
def _native_state(*arguments: Any) -> core.State:
    return core.State(*arguments)


class Module:
    """One time step of a model.

    Keep each `Param`, `State` and inner `Module` in an attribute, or in a list or dict in one,
    and define `step`. Their dotted attribute paths name them in a learner.
    """

    def step(self, x: Any) -> Any:
        """Maps one step's input, [batch, ...], to its output. It runs once, when compiled."""
        raise TypeError(f"{type(self).__name__} has no step; define step(self, x)")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Runs `step`, as part of another module's."""
        return self.step(*args, **kwargs)

    def __setattr__(self, name: str, value: Any) -> None:
        held = vars(self).get(name)
        if isinstance(value, Value) and isinstance(held, Param | State | numbers.Real | np.ndarray):
            remedy = "" if isinstance(held, State) else "make it a State and "
            raise TypeError(
                f"assigning a traced array to '{name}' would not carry it to the next step; "
                f"{remedy}assign to self.{name}.value"
            )
        super().__setattr__(name, value)


def native_model(model: Module) -> core.Module:
    if not isinstance(model, Module):
        _checks.refuse("the model", model, "an instance of a subclass of spiketrace.Module")

    def step(x: core.Value) -> core.Value:
        output = model.step(Value(x))
        if output is None or isinstance(output, tuple | list | dict):
            _checks.refuse("step's result", output, "one array; name any others with record")
        return unwrap(output)

    return core.model(list(_members(model, (), set())), step)


def _members(
    holder: object, path: tuple[str, ...], seen: set[int]
) -> Iterator[tuple[str, core.Param | core.State]]:
    if isinstance(holder, Param | State):
        yield _checks.text("a member's path", ".".join(path)), holder._native
    if not isinstance(holder, Module | Holder | Mapping | list | tuple) or id(holder) in seen:
        return
    if len(path) > MAX_DEPTH:
        raise ValueError(f"'{path[0]}' is nested more than {MAX_DEPTH} deep; flatten the model")
    seen.add(id(holder))
    named = holder._parts() if isinstance(holder, Holder) else holder
    named = vars(named) if isinstance(named, Module) else named
    for name, part in named.items() if isinstance(named, Mapping) else enumerate(named):
        yield from _members(part, (*path, str(name)), seen)
