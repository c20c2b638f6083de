"""Reductions, softmax and the norms."""

import math
from collections.abc import Sequence
from typing import Any

from ..nodes import Graph, Node, RefusalError, Shape
from .table import refuse_unless, rule


def _dims(x: Node, dims: Any) -> list[int]:
    """No list, or an empty one, stands for all."""
    rank = len(x.shape)
    return [dim % rank for dim in dims] if isinstance(dims, list) and dims else list(range(rank))


@rule("sum")
def _sum(graph: Graph, shape: Shape, x: Node, dims: Any = None, *_: Any) -> Node:
    return x.reduce("sum", _dims(x, dims)).reshape(shape)


@rule("mean")
def _mean(graph: Graph, shape: Shape, x: Node, dims: Any = None, *_: Any) -> Node:
    return x.mean(_dims(x, dims)).reshape(shape)


def _root(x: Node) -> Node:
    """With a slope of 0 at 0, as torch's norms and deviations have."""
    is_positive = x.apply("gt", 0)
    return is_positive.apply("where", is_positive.apply("where", x, 1).apply("sqrt"), x * 0)


@rule("var")
def _variance(graph: Graph, shape: Shape, x: Node, over: Any, correction: Any, *_: Any) -> Node:
    dims = _dims(x, over)
    centred = x - x.mean(dims)
    count = math.prod(x.shape[dim] for dim in dims) - (1 if correction is None else correction)
    return _sum(graph, shape, centred * centred, dims) / count


@rule("std")
def _deviation(graph: Graph, shape: Shape, *arguments: Any) -> Node:
    return _root(_variance(graph, shape, *arguments))


@rule("linalg_vector_norm")
def _norm(graph: Graph, shape: Shape, x: Node, order: float, dims: Any, *_: Any) -> Node:
    refuse_unless(order in (1, 2), f"a norm of order {order}", "use 1 or 2")
    if order == 1:
        return _sum(graph, shape, x.apply("abs"), dims)
    return _root(_sum(graph, shape, x * x, dims))


@rule("amax")
def _amax(graph: Graph, shape: Shape, x: Node, dims: Any, *_: Any) -> Node:
    return x.reduce("amax", _dims(x, dims)).reshape(shape)


@rule("amin")
def _amin(graph: Graph, shape: Shape, x: Node, dims: Any, *_: Any) -> Node:
    return _amax(graph, shape, x * -1, dims) * -1


@rule("_log_softmax")
def _log_softmax(graph: Graph, shape: Shape, x: Node, dim: int, *_: Any) -> Node:
    dims = [dim % len(shape)]
    shifted = x - x.reduce("amax", dims).detach()
    return shifted - shifted.apply("exp").reduce("sum", dims).apply("log")


@rule("_softmax")
def _softmax(graph: Graph, shape: Shape, x: Node, dim: int, *_: Any) -> Node:
    return _log_softmax(graph, shape, x, dim).apply("exp")


def _affine(x: Node, weight: Node | None, bias: Node | None) -> Node:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _standardized(x: Node, dims: Sequence[int], epsilon: float) -> Node:
    centred = x - x.mean(dims)
    return centred / ((centred * centred).mean(dims) + epsilon).apply("sqrt")


def _along_channels(vectors: Sequence[Node | None], shape: Shape) -> list[Any]:
    return [v and v.reshape((shape[1], *[1] * (len(shape) - 2))) for v in vectors]


@rule("native_layer_norm")
def _layer_norm(graph: Graph, shape: Shape, x: Node, over: list[int], *rest: Any) -> Node:
    weight, bias, epsilon = rest
    dims = range(len(shape) - len(over), len(shape))
    return _affine(_standardized(x, dims, epsilon), weight, bias)


@rule("native_group_norm")
def _group_norm(graph: Graph, shape: Shape, x: Node, *rest: Any) -> Node:
    *vectors, samples, channels, positions, groups, epsilon = rest
    grouped = x.reshape((samples, groups, channels // groups * positions))
    y = _standardized(grouped, [2], epsilon).reshape(shape)
    return _affine(y, *_along_channels(vectors, shape))


@rule("_weight_norm_interface")
def _weight_norm(graph: Graph, shape: Shape, direction: Node, length: Node, dim: int) -> Node:
    others = [k for k in range(len(shape)) if k != dim % len(shape)]
    return direction * (length / (direction * direction).reduce("sum", others).apply("sqrt"))


@rule("native_batch_norm")
def _batch_norm(graph: Graph, shape: Shape, x: Node, *rest: Any) -> Node:
    *vectors, is_training, _, epsilon = rest
    if is_training:
        raise RefusalError(
            "in training mode, batch normalisation mixes samples; call eval() on that layer, or "
            "use LayerNorm"
        )
    weight, bias, mean, variance = _along_channels(vectors, shape)
    return _affine((x - mean) / (variance + epsilon).apply("sqrt"), weight, bias)
