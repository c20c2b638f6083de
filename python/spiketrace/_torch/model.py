"""An imported model: a list of instructions, which its step runs. It needs no torch.

Each value is that of one sample, in torch's shape with a size of 1 where the batch was. So our own
batch axis comes before that shape, and torch's axes are counted from the end.

Our convolutions want channels last. To spare turning every layer's values to and fro, all that has
the shape of a convolution's result stays *turned*: its first axis longer than 1 is held last.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import _functions as functions
from .._arrays import Array
from .._module import Module, Param, State
from .._native import core
from .._operators import average_pool, conv, einsum
from .._pickling import repeatable
from .._spike import spike
from .._value import Value
from .nodes import ARITHMETIC, COMPARISONS, FUNCTIONS, Origin, RefusalError, Shape

#: What every random number is while an import is checked, here and in torch.
FIXED_DRAWS = {"uniform": 0.03125, "normal": 0.25}
_WINDOWED = ("conv", "max_pool", "average_pool")


class Instruction(NamedTuple):
    op: str
    operands: tuple[int, ...]
    shape: Shape
    params: tuple[Any, ...]
    origin: Origin


@dataclass(frozen=True)
class Program:
    #: Operands come first.
    instructions: tuple[Instruction, ...]
    output: int
    #: By name: the initial value, and the instruction that gives the next.
    states: dict[str, tuple[Array, int]]
    #: The parameters that the instructions read with their two axes swapped.
    transposed: frozenset[str]


class _Weight(Param):
    """[outputs, inputs] to a learner's caller, as in torch, and [inputs, outputs] in the step."""

    def __init__(self, initial: Array) -> None:
        self._native = _native_weight(initial)

    @property
    def initial(self) -> Array:
        return super().initial.T


@repeatable
def _native_weight(initial: Array) -> core.Param:
    return Param(initial.T)._native.shown_transposed()


class TorchModel(Module):
    """What `from_torch` gives. `inputs` is the shape to compile it for."""

    def __init__(
        self,
        program: Program,
        parameters: dict[str, Array],
        inputs: Shape,
        has_fixed_draws: bool = False,
    ) -> None:
        self.inputs: tuple[int | str, ...] = ("batch", *inputs)
        self._program, self._has_fixed_draws = program, has_fixed_draws
        self._turned = {_squeezed(x.shape) for x in program.instructions if _has_channels(x)}
        members: dict[str, Any] = {
            name: _Weight(values) if name in program.transposed else Param(values)
            for name, values in parameters.items()
        }
        for name, (initial, _) in program.states.items():
            if _squeezed(initial.shape) in self._turned:
                initial = np.moveaxis(initial, _channel_axis(initial.shape), -1)
            held = initial.reshape(_squeezed(initial.shape) or (1,))
            members[name] = State(held.shape, held)
        if any(x.op == "started" for x in program.instructions):
            self._started = State(1, dtype=bool)
        # A member's attribute is its path in a learner, dots and all.
        if clash := members.keys() & vars(self).keys() | members.keys() & {"step"}:
            raise ValueError(f"a parameter is called '{clash.pop()}', which is taken; rename it")
        vars(self).update(members)

    def step(self, x: Value) -> Value:
        """Runs the instructions."""
        if x.shape[1:] != self.inputs[1:]:
            raise ValueError(
                f"the module was imported for inputs of shape {self.inputs}, and is given "
                f"{('batch', *x.shape[1:])}; give it those, with their axes in torch's order"
            )
        return _Stepper(self, x).run()


def _squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def _channel_axis(shape: Shape) -> int:
    """Counted from the end."""
    return next(dim for dim, size in enumerate(shape) if size != 1) - len(shape)


def _has_channels(instruction: Instruction) -> bool:
    return instruction.op in _WINDOWED and instruction.shape[:2] != (1, 1)


def _moved_last(shape: Shape, axis: int) -> Shape:
    sizes = list(shape)
    sizes.append(sizes.pop(axis))
    return tuple(sizes)


@dataclass(frozen=True)
class _Held:
    """A traced value with the entries of `shape`, in their order or turned."""

    value: Value
    shape: Shape
    is_batched: bool
    is_turned: bool = False

    def shaped(self, shape: Shape) -> Value:
        """The entries as they lie."""
        return self.value.reshape((self.value.shape[0], *shape) if self.is_batched else shape)

    def plain(self, rank: int = 0) -> Value:
        """In torch's order, with leading axes of 1 up to `rank`."""
        shape = (1,) * (rank - len(self.shape)) + self.shape
        if not self.is_turned:
            return self.shaped(shape)
        axis = _channel_axis(shape)
        return _move_axis(self.shaped(_moved_last(shape, axis)), -1, axis)

    def with_axis_last(self, axis: int, rank: int) -> Value:
        shape = (1,) * (rank - len(self.shape)) + self.shape
        if self.is_turned and _channel_axis(shape) == axis:
            return self.shaped(_moved_last(shape, axis))
        return _move_axis(self.plain(rank), axis, -1)


def _move_axis(x: Value, source: int, target: int) -> Value:
    order = list(range(x.ndim))
    order.insert(target % x.ndim, order.pop(source))
    return x.transpose(order)


def _spike(u: Value, slope: Value) -> Value:
    return spike(u, lambda _: slope)


def _with_slopes(value: Value, *pairs: Value) -> Value:
    """The value, whose derivative by each input is the slope that follows that input."""
    for x, slope in zip(pairs[::2], pairs[1::2], strict=True):
        value = value + functions.detach(slope) * (x - functions.detach(x))
    return value


_POINTWISE: dict[str, Callable[..., Value]] = {
    **{op: getattr(functions, op) for op in FUNCTIONS},
    **{op: getattr(operator, op) for op in ARITHMETIC | COMPARISONS if op != "div"},
    "div": operator.truediv,
    "custom": _with_slopes,
    "spike": _spike,
    "spike_at_zero": lambda u, slope: 1 - _spike(-u, slope),
    "binary": lambda value, *pairs: _spike(_with_slopes(value, *pairs), functions.ones(())),
}


def _max_pool(x: Value, window: Shape, stride: Shape) -> Value:
    """At a tie the first entry gets all of the gradient, as in torch."""
    for axis in range(len(window), 0, -1):
        width, step = window[axis - 1], stride[axis - 1]
        span = int(x.shape[axis]) - width + 1
        entries = [x[(slice(None),) * axis + (slice(k, k + span, step),)] for k in range(width)]
        x = functools.reduce(lambda best, later: functions.maximum(later, best), entries)
    return x


class _Stepper:
    def __init__(self, model: TorchModel, x: Value) -> None:
        self._model, self._x = model, x
        self._members = vars(model)

    def run(self) -> Value:
        program = self._model._program
        held: list[_Held] = []
        for instruction in program.instructions:
            try:
                held.append(self._execute(instruction, [held[k] for k in instruction.operands]))
            except ValueError as error:
                raise RefusalError(str(error), instruction.origin) from error
        for name, (_, source) in program.states.items():
            state, value = self._members[name], self._laid_out(held[source])
            shape = tuple(state._native.dims())
            state.value = self._batched(_Held(value.value, shape, value.is_batched))
        if hasattr(self._model, "_started"):
            self._model._started.value = 1
        output = held[program.output]
        return self._batched(_Held(output.plain(), output.shape[1:], output.is_batched))

    def _batched(self, x: _Held) -> Value:
        return functions.broadcast_to(x.shaped(x.shape), (self._x.shape[0], *x.shape))

    def _is_turned(self, shape: Shape) -> bool:
        return _squeezed(shape) in self._model._turned

    def _laid_out(self, x: _Held) -> _Held:
        if not self._is_turned(x.shape):
            return _Held(x.plain(), x.shape, x.is_batched)
        value = x.with_axis_last(_channel_axis(x.shape), len(x.shape))
        return _Held(value, x.shape, x.is_batched, True)

    def _execute(self, instruction: Instruction, operands: list[_Held]) -> _Held:
        op, _, shape, params, _ = instruction
        if not operands:
            return self._leaf(op, shape, params)
        is_batched = any(x.is_batched for x in operands)
        x = operands[0]
        if op in _POINTWISE:
            is_turned = self._is_turned(shape)
            axis = _channel_axis(shape) if is_turned else -1
            values = [
                x.with_axis_last(axis, len(shape)) if is_turned else x.plain(len(shape))
                for x in operands
            ]
            return _Held(_POINTWISE[op](*values), shape, is_batched, is_turned)
        if op in _WINDOWED:
            value = self._windowed(op, operands, params)
            return _Held(value, shape, True, _has_channels(instruction))
        if op == "reshape" and _squeezed(shape) == _squeezed(x.shape):
            return _Held(x.value, shape, is_batched, x.is_turned)
        return _Held(self._in_torchs_order(instruction, operands), shape, is_batched)

    def _leaf(self, op: str, shape: Shape, params: tuple[Any, ...]) -> _Held:
        if op == "input":
            return _Held(self._x, shape, True)
        if op == "state":
            return _Held(self._members[params[0]].value, shape, True, self._is_turned(shape))
        if op == "started":
            return _Held(self._model._started.value, shape, True)
        if op == "parameter":
            return _Held(self._members[params[0]].value, shape, False)
        if op == "training":
            return _Held(functions.training(), shape, False)
        if op == "constant":
            return _Held(functions.full(shape, params[0]), shape, False)
        if self._model._has_fixed_draws:
            return _Held(functions.full(shape, FIXED_DRAWS[op]), shape, False)
        size = math.prod(shape)
        value = functions.random_uniform(size)
        if op == "normal":  # By Box and Muller's method.
            radius = functions.sqrt(-2 * functions.log1p(-functions.random_uniform(size)))
            value = radius * functions.cos(2 * math.pi * value)
        return _Held(value, shape, True, self._is_turned(shape))

    def _windowed(self, op: str, operands: list[_Held], params: tuple[Any, ...]) -> Value:
        x, rank = operands[0], len(operands[0].shape)
        if x.shape[0] != 1:
            raise ValueError("a sample has several images at one step; make them channels")
        last = _Held(x.with_axis_last(1 - rank, rank), (*x.shape[2:], x.shape[1]), x.is_batched)
        if op != "conv":
            return (_max_pool if op == "max_pool" else average_pool)(self._batched(last), *params)
        kernel = operands[1].plain().transpose(*range(2, rank), 1, 0)
        options = dict(zip(("stride", "padding", "dilation", "groups"), params, strict=True))
        return conv(self._batched(last), kernel, **options)

    def _in_torchs_order(self, instruction: Instruction, operands: list[_Held]) -> Value:
        op, _, shape, params, _ = instruction
        rank, first = len(shape), operands[0]
        batch = (self._x.shape[0],) if first.is_batched else ()
        if op == "reshape":
            return first.plain()
        if op == "expand":
            return functions.broadcast_to(first.plain(rank), (*batch, *shape))
        if op == "permute":
            order = [dim + len(batch) for dim in params]
            return first.plain().transpose([0] * len(batch) + order)
        if op == "slice":
            dim, *bounds = params
            return first.plain()[(slice(None),) * (dim + len(batch)) + (slice(*bounds),)]
        if op == "cat":
            pieces = [_Held(x.plain(), x.shape, x.is_batched) for x in operands]
            has_batch = any(x.is_batched for x in pieces)
            values = [self._batched(x) if has_batch else x.value for x in pieces]
            return functions.concatenate(values, params[0] - rank)
        if op == "matmul":
            return _matmul(*operands)
        reduce = functions.sum if op == "sum" else functions.max
        return reduce(first.plain(), [dim - rank for dim in params], keepdims=True)


def _matmul(a: _Held, b: _Held) -> Value:
    if len(b.shape) == 2 and not b.is_batched:
        return a.plain() @ b.plain()
    groups = "g" * (len(a.shape) - 2)
    left, right = ("b" * x.is_batched + groups for x in (a, b))
    return einsum(f"{left}ik,{right}kj->{max(left, right, key=len)}ij", a.plain(), b.plain())
