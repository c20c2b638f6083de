"""The operators that only move entries."""

import math
from typing import Any

from ..nodes import Graph, Node, Shape, resized
from .table import refuse_unless, rule

RESHAPES = ("view", "_unsafe_view", "_reshape_alias", "reshape", "squeeze", "unsqueeze")


@rule(*RESHAPES)
def _reshape(graph: Graph, shape: Shape, x: Node, *_: Any) -> Node:
    return x.reshape(shape)


@rule("expand")
def _expand(graph: Graph, shape: Shape, x: Node, *_: Any) -> Node:
    return x.expand(shape)


@rule("repeat")
def _repeat(graph: Graph, shape: Shape, x: Node, repeats: list[int]) -> Node:
    own = (1,) * (len(repeats) - len(x.shape)) + x.shape
    spread = x.reshape(n for size in own for n in (1, size))
    return spread.expand(n for pair in zip(repeats, own, strict=True) for n in pair).reshape(shape)


@rule("permute")
def _permute(graph: Graph, shape: Shape, x: Node, order: list[int]) -> Node:
    return x.permute([dim % len(shape) for dim in order])


@rule("transpose", "t")
def _transpose(graph: Graph, shape: Shape, x: Node, first: int = 0, second: int = -1) -> Node:
    order = list(range(len(shape)))
    if order:
        order[first], order[second] = order[second], order[first]
    return x.permute(order)


@rule("slice")
def _slice(graph: Graph, shape: Shape, x: Node, dim: int, *bounds: Any) -> Node:
    return x.slice(dim % len(x.shape), *slice(*bounds).indices(x.shape[dim]))


@rule("select")
def _select(graph: Graph, shape: Shape, x: Node, dim: int, index: int) -> Node:
    index %= x.shape[dim]
    return x.slice(dim % len(x.shape), index, index + 1).reshape(shape)


@rule("unbind")
def _unbind(graph: Graph, shape: Shape, x: Node, dim: int) -> list[Node]:
    return [_select(graph, shape, x, dim, index) for index in range(x.shape[dim])]


@rule("split", "unsafe_split", "split_with_sizes", "unsafe_split_with_sizes")
def _split(graph: Graph, shape: Shape, x: Node, sizes: int | list[int], dim: int) -> list[Node]:
    total = x.shape[dim]
    start, pieces = 0, []
    for size in [sizes] * math.ceil(total / sizes) if isinstance(sizes, int) else sizes:
        pieces.append(x.slice(dim % len(shape), start, min(start + size, total)))
        start += size
    return pieces


@rule("cat")
def _cat(graph: Graph, shape: Shape, pieces: list[Node], dim: int) -> Node:
    return graph.cat(pieces, dim % len(shape))


@rule("stack")
def _stack(graph: Graph, shape: Shape, pieces: list[Node], dim: int) -> Node:
    dim %= len(shape)
    return graph.cat([x.reshape(resized(shape, dim, 1)) for x in pieces], dim)


@rule("roll")
def _roll(graph: Graph, shape: Shape, x: Node, shifts: list[int], dims: list[int]) -> Node:
    refuse_unless(bool(dims), "a roll of all entries", "give dims")
    for shift, dim in zip(shifts, (dim % len(shape) for dim in dims), strict=True):
        cut = -shift % shape[dim]
        x = graph.cat([x.slice(dim, cut, shape[dim]), x.slice(dim, 0, cut)], dim)
    return x


@rule("flip")
def _flip(graph: Graph, shape: Shape, x: Node, dims: list[int]) -> Node:
    for dim in (dim % len(shape) for dim in dims):
        x = graph.cat([x.slice(dim, k, k + 1) for k in reversed(range(shape[dim]))], dim)
    return x


def padded(x: Node, dim: int, before: int, after: int, value: float) -> Node:
    refuse_unless(min(before, after) >= 0, "negative padding", "slice the tensor")
    first, last = (x.graph.full(resized(x.shape, dim, size), value) for size in (before, after))
    return x.graph.cat([first, x, last], dim)


@rule("constant_pad_nd")
def _pad(graph: Graph, shape: Shape, x: Node, pads: list[int], value: float) -> Node:
    for k in range(len(pads) // 2):
        x = padded(x, len(shape) - 1 - k, pads[2 * k], pads[2 * k + 1], value)
    return x


def written_back(name: str, base: Node, view: Node, arguments: list[Any]) -> Node:
    """What `base` becomes when the view that this operator took of it is overwritten."""
    if name in RESHAPES or name in ("alias", "detach"):
        return view.reshape(base.shape)
    if name in ("transpose", "t"):
        return _transpose(base.graph, base.shape, view, *arguments)
    is_run = name == "select" or (name == "slice" and arguments[-1] == 1)
    refuse_unless(is_run, f"writing through {name}", "build a new tensor with where or cat")
    dim = arguments[0] % len(base.shape)
    size = base.shape[dim]
    if name == "select":
        start = arguments[1] % size
        stop = start + 1
    else:
        start, stop, _ = slice(*arguments[1:]).indices(size)
    middle = view.reshape(resized(base.shape, dim, stop - start))
    return base.graph.cat([base.slice(dim, 0, start), middle, base.slice(dim, stop, size)], dim)
