"""The small language that torch's operators are put into, with torch's shapes and layout.

Besides the leaves and the POINTWISE operations, it has reshape, expand, permute, slice, cat, sum,
amax, matmul, conv, max_pool and average_pool. Equal nodes are made once, so what is the same at
every step is one node.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, Union

import numpy as np

from .._arrays import Array

Shape: TypeAlias = tuple[int, ...]
Term: TypeAlias = Union["Node", float]

COMPARISONS = frozenset({"gt", "ge", "eq", "ne"})
ARITHMETIC = frozenset({"add", "sub", "mul", "div", "floordiv", "mod"})
#: Those that pass no gradient.
FLAT = COMPARISONS | {"detach", "floor", "floordiv", "sign"}
FUNCTIONS = frozenset(
    {"abs", "cos", "erf", "exp", "expm1", "log", "log1p", "sigmoid", "sin", "softplus", "sqrt"}
    | {"tanh", "power", "minimum", "maximum", "where", "detach", "floor", "sign"}
)
#: The operands of "custom" are its value, and then each input with the slope in that input.
POINTWISE = COMPARISONS | ARITHMETIC | FUNCTIONS | {"custom"}
RANDOM = frozenset({"uniform", "normal"})


@dataclass(frozen=True)
class Origin:
    """Where a node comes from, for messages."""

    operator: str = "the input"
    #: The submodule's path, and its class.
    path: str = ""
    kind: str = ""
    line: str = ""

    def __str__(self) -> str:
        module = f"'{self.path}' ({self.kind})" if self.path else self.kind
        return f"{self.operator} in {module}, at {self.line}" if module else self.operator


class RefusalError(Exception):
    """What cannot be imported. Whoever knows the origin fills it in."""

    def __init__(self, reason: str, origin: Origin | None = None) -> None:
        super().__init__(reason)
        self.reason, self.origin = reason, origin


@dataclass(eq=False, repr=False)
class Node:
    graph: Graph
    op: str
    operands: tuple[Node, ...]
    shape: Shape
    params: tuple[Any, ...]
    origin: Origin
    #: The last step whose input it depends on, or -1.
    latest: int = -1
    #: The kinds of leaf that it depends on, among "input", "parameter", "random" and "training".
    sources: frozenset[str] = frozenset()
    is_differentiable: bool = False
    #: Known only if it has no sources.
    value: Array | None = None
    #: What the user's code calls it.
    label: str | None = None

    def __add__(self, other: Term) -> Node:
        return self.graph.pointwise("add", self, other)

    def __sub__(self, other: Term) -> Node:
        return self.graph.pointwise("sub", self, other)

    def __mul__(self, other: Term) -> Node:
        return self.graph.pointwise("mul", self, other)

    def __truediv__(self, other: Term) -> Node:
        return self.graph.pointwise("div", self, other)

    def apply(self, op: str, *others: Term) -> Node:
        return self.graph.pointwise(op, self, *others)

    @property
    def is_constant(self) -> bool:
        return self.op in ("full", "constant")

    @property
    def array(self) -> Array:
        assert self.value is not None
        return self.value

    def detach(self) -> Node:
        return self.apply("detach") if self.is_differentiable else self

    def reshape(self, shape: Iterable[int]) -> Node:
        shape = tuple(shape)
        if self.is_constant:
            return self.graph.constant(self.array.reshape(shape))
        source = self.operands[0] if self.op == "reshape" else self
        return source if source.shape == shape else self.graph.make("reshape", [source], shape)

    def expand(self, shape: Iterable[int]) -> Node:
        shape = tuple(shape)
        if self.is_constant:
            return self.graph.constant(np.broadcast_to(self.array, shape))
        return self if self.shape == shape else self.graph.make("expand", [self], shape)

    def permute(self, order: Sequence[int]) -> Node:
        if list(order) == sorted(order):
            return self
        if self.is_constant:
            return self.graph.constant(self.array.transpose(order))
        shape = tuple(self.shape[dim] for dim in order)
        return self.graph.make("permute", [self], shape, tuple(order))

    def slice(self, dim: int, start: int, stop: int, step: int = 1) -> Node:
        """The bounds must lie within the axis."""
        taken = range(start, stop, step)
        if len(taken) == self.shape[dim]:
            return self
        if self.is_constant:
            return self.graph.constant(self.array[(np.s_[:],) * dim + (np.s_[start:stop:step],)])
        if self.op == "cat" and self.params == (dim,) and step == 1 and taken:
            return self.graph.cat(self._pieces_between(dim, start, stop), dim)
        shape = resized(self.shape, dim, len(taken))
        return self.graph.make("slice", [self], shape, (dim, start, stop, step))

    def _pieces_between(self, dim: int, start: int, stop: int) -> list[Node]:
        pieces = []
        for piece in self.operands:
            size = piece.shape[dim]
            if start < size and stop > 0:
                pieces.append(piece.slice(dim, max(start, 0), min(stop, size)))
            start -= size
            stop -= size
        return pieces

    def reduce(self, op: str, dims: Iterable[int]) -> Node:
        """Keeps the axes, with a size of 1."""
        dims = tuple(sorted(dims))
        shape = tuple(1 if dim in dims else size for dim, size in enumerate(self.shape))
        return self.graph.make(op, [self], shape, dims)

    def mean(self, dims: Sequence[int]) -> Node:
        return self.reduce("sum", dims) / math.prod(self.shape[dim] for dim in dims)


def resized(shape: Shape, dim: int, size: int) -> Shape:
    return (*shape[:dim], size, *shape[dim + 1 :])


@dataclass
class Graph:
    #: For the nodes that are made next.
    origin: Origin = field(default_factory=Origin)
    _nodes: dict[Any, Node] = field(default_factory=dict)

    def make(
        self, op: str, operands: Iterable[Node], shape: Shape, params: tuple[Any, ...] = ()
    ) -> Node:
        operands = tuple(operands)
        key = op, operands, shape, params
        if key not in self._nodes:
            self._nodes[key] = Node(
                self,
                *key,
                origin=self.origin,
                latest=max((x.latest for x in operands), default=-1),
                sources=frozenset().union(*(x.sources for x in operands)),
                is_differentiable=op not in FLAT and any(x.is_differentiable for x in operands),
            )
        return self._nodes[key]

    def like(self, node: Node, operands: Iterable[Node], shape: Shape) -> Node:
        """The same operation, on other operands."""
        self.origin = node.origin
        made = self.make(node.op, operands, shape, node.params)
        made.label = made.label or node.label
        return made

    def leaf(self, op: str, shape: Shape, params: tuple[Any, ...], source: str) -> Node:
        node = self.make(op, [], shape, params)
        node.sources = frozenset({source})
        node.is_differentiable = source in ("input", "parameter")
        return node

    def input(self, shape: Shape, step: int) -> Node:
        node = self.leaf("input", shape, (step,), "input")
        node.latest = step
        return node

    def random(self, op: str, shape: Shape) -> Node:
        """Draws that no other node shares."""
        return self.leaf(op, shape, (len(self._nodes),), "random")

    def full(self, shape: Shape, number: float) -> Node:
        node = self.make("full", [], shape, (float(number).hex(),))
        node.value = np.broadcast_to(np.float64(number), shape)
        return node

    def constant(self, values: Array) -> Node:
        if values.size == 0 or np.all(values == values.flat[0]):
            return self.full(values.shape, values.flat[0] if values.size else 0)
        values = np.array(values, np.float64)
        node = self.make("constant", [], values.shape, (values.tobytes(),))
        node.value = values
        return node

    def node(self, term: Term) -> Node:
        return term if isinstance(term, Node) else self.full((), term)

    def pointwise(self, op: str, *terms: Term) -> Node:
        operands = [self.node(term) for term in terms]
        shapes = {x.shape for x in operands} - {()}
        shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
        return self.make(op, operands, shape)

    def cat(self, pieces: Iterable[Node], dim: int) -> Node:
        flat = []
        for piece in pieces:
            is_joined = piece.op == "cat" and piece.params == (dim,)
            flat += [x for x in (piece.operands if is_joined else [piece]) if 0 not in x.shape]
        if len(flat) == 1:
            return flat[0]
        shape = resized(flat[0].shape, dim, sum(x.shape[dim] for x in flat))
        return self.make("cat", flat, shape, (dim,))

    def refused(self, reason: str, operands: Iterable[Node], shape: Shape) -> Node:
        """What cannot be imported is no error unless the output depends on it."""
        return self.make("refused", operands, shape, (reason, len(self._nodes)))
