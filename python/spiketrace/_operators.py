"""The operators beyond ``@``. Each is event-driven, and traced under every rule."""

from collections.abc import Iterable
from typing import TypeAlias

from . import _checks
from ._native import core
from ._value import NUMPY_EQUIVALENTS, Operand, Value, unwrap

#: One number for every spatial axis, or one for each.
Sizes: TypeAlias = int | Iterable[int]


def conv(
    x: Operand,
    kernel: Operand,
    *,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Value:
    """Cross-correlation over any number of spatial axes. Channels come last.

    Args:
        x: [batch, positions..., channels]
        kernel: [offsets..., channels / groups, outputs]
        padding: Zeros added at both ends.
    """
    options = core.ConvOptions(
        _checks.integers("stride", stride),
        _checks.integers("padding", padding),
        _checks.integers("dilation", dilation),
        _checks.integer("groups", groups),
    )
    return Value(core.conv(unwrap(x), unwrap(kernel), options))


def average_pool(x: Operand, window: Sizes, stride: Sizes | None = None) -> Value:
    """Average pooling of [batch, positions..., channels]. The stride defaults to the window."""
    return Value(core.average_pool(unwrap(x), *_pool_sizes(window, stride)))


def max_pool(x: Operand, window: Sizes, stride: Sizes | None = None) -> Value:
    """Max pooling, with the arguments of `average_pool`. Entries that tie share the gradient."""
    return Value(core.max_pool(unwrap(x), *_pool_sizes(window, stride)))


def einsum(subscripts: str, a: Operand, b: Operand) -> Value:
    """NumPy's einsum, for two operands and an explicit result, such as "bgi,gij->bgj"."""
    return Value(core.einsum(_checks.text("subscripts", subscripts), unwrap(a), unwrap(b)))


def embedding(indices: Operand, table: Operand) -> Value:
    """Looks up rows: table[indices].

    An index outside the table is an error if it comes straight from the model's input. Otherwise it
    gives NaN.
    """
    return Value(core.embedding(unwrap(indices), unwrap(table)))


def _pool_sizes(window: Sizes, stride: Sizes | None) -> tuple[list[int], list[int]]:
    strides = [] if stride is None else _checks.integers("stride", stride)
    return _checks.integers("window", window), strides


NUMPY_EQUIVALENTS["einsum"] = einsum
