"""Matrix products, convolution and pooling."""

import math
from collections.abc import Sequence
from typing import Any

from ..nodes import Graph, Node, Shape
from .entries import scaled
from .shapes import padded
from .table import refuse_unless, rule


@rule("mm", "bmm")
def _matmul(graph: Graph, shape: Shape, a: Node, b: Node) -> Node:
    return graph.make("matmul", [a, b], shape)


@rule("mv")
def _matvec(graph: Graph, shape: Shape, a: Node, b: Node) -> Node:
    return _matmul(graph, (*shape, 1), a, b.reshape((*b.shape, 1))).reshape(shape)


@rule("addmm", "baddbmm")
def _addmm(graph: Graph, shape: Shape, x: Node, a: Node, b: Node, *factors: float) -> Node:
    beta, alpha = factors
    return graph.pointwise("add", scaled(_matmul(graph, shape, a, b), alpha), scaled(x, beta))


def _per_axis(sizes: Sequence[int], axes: int) -> Shape:
    return tuple(sizes) * axes if len(sizes) == 1 else tuple(sizes)


@rule("convolution")
def _convolution(graph: Graph, shape: Shape, x: Node, kernel: Node, *rest: Any) -> Node:
    bias, *sizes, is_transposed, _, groups = rest
    refuse_unless(not is_transposed, "a transposed convolution")
    axes = len(shape) - 2
    stride, padding, dilation = (_per_axis(given, axes) for given in sizes)
    y = graph.make("conv", [x, kernel], shape, (stride, padding, dilation, groups))
    return y if bias is None else y + bias.reshape((shape[1], *[1] * axes))


def _pool(op: str, axes: int, shape: Shape, x: Node, sizes: list[Any], outside: float) -> Node:
    window, stride, padding = (_per_axis(given or sizes[0], axes) for given in sizes)
    for dim, width in enumerate(padding, len(shape) - axes):
        x = padded(x, dim, width, width, outside)
    spans = zip(x.shape[-axes:], window, stride, strict=True)
    fitting = tuple((size - width) // step + 1 for size, width, step in spans)
    refuse_unless(fitting == shape[-axes:], "ceil_mode", "pad the input")
    refuse_unless(len(shape) == axes + 2, "pooling with no batch axis", "keep that axis")
    return x.graph.make(op, [x], shape, (window, stride))


@rule("max_pool2d_with_indices", "max_pool3d_with_indices")
def _max_pool(graph: Graph, shape: Shape, x: Node, *rest: Any) -> Node:
    *sizes, dilation, _ = rest
    refuse_unless(set(dilation) == {1}, "dilated pooling")
    axes = len(sizes[0]) if len(sizes[0]) > 1 else len(shape) - 2
    # A convolution's bias changes no winner, and after the pooling it has fewer entries to go to.
    if x.op == "add" and x.operands[0].op == "conv" and set(x.operands[1].shape[-axes:]) == {1}:
        return _pool("max_pool", axes, shape, x.operands[0], sizes, -math.inf) + x.operands[1]
    return _pool("max_pool", axes, shape, x, sizes, -math.inf)


@rule("avg_pool2d", "avg_pool3d")
def _average_pool(graph: Graph, shape: Shape, x: Node, *rest: Any) -> Node:
    *sizes, _, counts_padding, divisor = rest
    refuse_unless(counts_padding or not any(sizes[2]), "count_include_pad=False")
    axes = len(sizes[0]) if len(sizes[0]) > 1 else len(shape) - 2
    y = _pool("average_pool", axes, shape, x, sizes, 0)
    return y if divisor is None else y * (math.prod(y.params[0]) / divisor)


@rule("_adaptive_avg_pool2d", "_adaptive_avg_pool3d")
def _adaptive_pool(graph: Graph, shape: Shape, x: Node, wanted: list[int]) -> Node:
    shares = [divmod(a, b) for a, b in zip(x.shape[-len(wanted) :], wanted, strict=True)]
    is_even = not any(left_over for _, left_over in shares)
    refuse_unless(is_even, "pooling by uneven windows", "choose a size that divides the input's")
    window = [width for width, _ in shares]
    return _pool("average_pool", len(wanted), shape, x, [window, window, [0]], 0)
