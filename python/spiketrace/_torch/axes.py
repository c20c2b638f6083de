"""Takes an axis out of a graph: first time, and then the batch.

To ask for one entry along an axis of a result is to ask for one along some axis of each operand.
So the question is passed down from the output, and every node on the way is made again with a size
of 1 there. It ends at the input, or at an operation that mixes the entries, which is refused.

The axis may share a dimension with others, as time does in x.flatten(0, 1).
"""

from __future__ import annotations

import contextlib
import math
from typing import NamedTuple

import numpy as np

from .nodes import POINTWISE, RANDOM, Graph, Node, RefusalError, Shape, resized
from .roll import State


class Axis(NamedTuple):
    """Within the dimension `dim`, it has `size` entries that lie `inner` apart."""

    dim: int
    size: int
    inner: int = 1

    def reduced(self, shape: Shape) -> Shape:
        return resized(shape, self.dim, shape[self.dim] // self.size)

    def moved(self, dim: int) -> Axis:
        return self._replace(dim=dim)


class _MixedError(RefusalError):
    pass


class _Splitter:
    #: Why an operation that mixes the entries is refused.
    mixing = ""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._made: dict[tuple[Node, Axis | None, int], Node] = {}

    def part(self, node: Node, axis: Axis | None, index: int = 0) -> Node:
        """With no axis, all of the node."""
        if axis is not None and axis.size == 1:
            axis = None
        key = node, axis, index if axis else 0
        if key not in self._made:
            try:
                self._made[key] = self._remake(*key)
            except _MixedError as error:
                if error.origin is None and node.operands and node.op != "reshape":
                    error.origin = node.origin
                raise
        return self._made[key]

    def _remake(self, node: Node, axis: Axis | None, index: int) -> Node:
        if node.op == "refused":
            raise RefusalError(node.params[0], node.origin)
        if axis is None and not node.sources:
            return node
        if axis is not None and node.value is not None:
            return self._graph.constant(self._of_array(node, axis, index))
        self._graph.origin = node.origin
        if not node.operands:
            return self._of_leaf(node, axis, index)
        if axis is None:
            return self._graph.like(node, [self.part(x, None) for x in node.operands], node.shape)
        if node.op in ("slice", "cat") and node.params[0] == axis.dim:
            return self._along(node, axis, index)
        operands = [
            self.part(x, self._axis_of_operand(node, k, axis), index)
            for k, x in enumerate(node.operands)
        ]
        if node.op == "reshape":
            return operands[0].reshape(axis.reduced(node.shape))
        return self._graph.like(node, operands, axis.reduced(node.shape))

    def _axis_of_operand(self, node: Node, k: int, axis: Axis) -> Axis | None:
        operand = node.operands[k]
        rank = len(node.shape)
        if node.op in POINTWISE or node.op == "expand":
            dim = axis.dim - rank + len(operand.shape)
            return axis.moved(dim) if dim >= 0 and operand.shape[dim] > 1 else None
        if node.op == "reshape":
            return self._axis_before_reshape(node, axis)
        if node.op == "permute":
            return axis.moved(node.params[axis.dim])
        if node.op == "matmul":
            return None if axis.dim == (rank - 1 if k == 0 else rank - 2) else axis
        if node.op in ("conv", "max_pool", "average_pool"):
            if axis.dim != 0:
                raise _MixedError(self.mixing)
            return axis if k == 0 else None
        return axis

    def _axis_before_reshape(self, node: Node, axis: Axis) -> Axis:
        """A reshape keeps the distance between the entries."""
        distance = axis.inner * math.prod(node.shape[axis.dim + 1 :])
        shape = node.operands[0].shape
        for dim, size in enumerate(shape):
            inner, left_over = divmod(distance, math.prod(shape[dim + 1 :]))
            if left_over == 0 and size % (inner * axis.size) == 0:
                return Axis(dim, axis.size, inner)
        raise _MixedError(self.mixing)

    def _entries(self, node: Node, axis: Axis) -> np.ndarray:
        """The node's values, with the axis first."""
        dim, size, inner = axis
        spread = node.array.reshape(*node.shape[:dim], -1, size, inner, *node.shape[dim + 1 :])
        return np.moveaxis(spread, dim + 1, 0)

    def _of_array(self, node: Node, axis: Axis, index: int) -> np.ndarray:
        return self._entries(node, axis)[index].reshape(axis.reduced(node.shape))

    def _of_leaf(self, node: Node, axis: Axis | None, index: int) -> Node:
        if axis is None:
            return node
        if node.op not in RANDOM:
            raise _MixedError(self.mixing)
        return self._graph.random(node.op, axis.reduced(node.shape))

    def _along(self, node: Node, axis: Axis, index: int) -> Node:
        """For a slice or a cat along the axis itself."""
        raise _MixedError(self.mixing)


class TimeSplitter(_Splitter):
    """Leaves the loop unrolled, with each node belonging to one step."""

    mixing = (
        "it mixes the steps of the sequence at once, as no online model can; carry a state through "
        "a loop. If the example is [batch, time, ...], give batch_first=True"
    )

    def __init__(self, graph: Graph, steps: int) -> None:
        super().__init__(graph)
        self._steps = steps

    def _remake(self, node: Node, axis: Axis | None, index: int) -> Node:
        takes_one = node.op == "slice" and node.shape[node.params[0]] == 1
        if axis is not None or not takes_one or "input" not in node.sources:
            return super()._remake(node, axis, index)
        # This may be x[t]. To pass the question down is right for any axis, and needed for time.
        dim, start, _, _ = node.params
        size = node.operands[0].shape[dim]
        if size != self._steps:
            with contextlib.suppress(_MixedError):
                return super()._remake(node, axis, index)
        return self.part(node.operands[0], Axis(dim, size), start)

    def _of_leaf(self, node: Node, axis: Axis | None, index: int) -> Node:
        if node.op != "sequence":
            return super()._of_leaf(node, axis, index)
        if axis != Axis(0, self._steps):
            raise _MixedError(self.mixing)
        return self._graph.input(node.shape[1:], index).reshape((1, *node.shape[1:]))

    def _along(self, node: Node, axis: Axis, index: int) -> Node:
        dim, size, inner = axis
        is_slice = node.op == "slice"
        if node.shape[dim] != size * inner or (is_slice and node.params[3] != 1):
            raise _MixedError(self.mixing)
        place = index * inner + (node.params[1] if is_slice else 0)
        for piece in node.operands:
            length = piece.shape[dim]
            if place < length:
                if place % inner != 0 or length % inner != 0:
                    break
                return self.part(piece, Axis(dim, length // inner, inner), place // inner)
            place -= length
        raise _MixedError(self.mixing)


class BatchSplitter(_Splitter):
    """Leaves the step of one sample."""

    mixing = (
        "it mixes the samples of a batch, or tells them apart; treat each sample by itself. If "
        "forward loops over time, give sequence=True, and for [batch, time, ...] batch_first=True"
    )

    def __init__(self, graph: Graph, states: dict[Node, State]) -> None:
        super().__init__(graph)
        self._old_states = states
        self._unfinished: list[tuple[Node, State, Axis | None]] = []
        self.states: dict[Node, State] = {}

    def split(self, output: Node) -> Node:
        own = self.part(output, Axis(0, output.shape[0]))
        while self._unfinished:
            node, state, axis = self._unfinished.pop()
            initial = self.part(state.initial, axis)
            self.states[node] = State(state.name, initial, self.part(state.next, axis))
        return own

    def _of_array(self, node: Node, axis: Axis, index: int) -> np.ndarray:
        entries = self._entries(node, axis)
        if not np.array_equal(entries, np.broadcast_to(entries[0], entries.shape), equal_nan=True):
            raise _MixedError(
                "it uses a tensor whose rows differ from sample to sample; if that is a state left "
                "from an earlier call, reset the module first"
            )
        return super()._of_array(node, axis, index)

    def _of_leaf(self, node: Node, axis: Axis | None, index: int) -> Node:
        shape = axis.reduced(node.shape) if axis else node.shape
        if node.op == "state":
            own = self._graph.leaf("state", shape, (node.params, axis), "input")
            self._unfinished.append((own, self._old_states[node], axis))
            return own
        if node.op in RANDOM and axis is None:
            raise _MixedError("all samples share its random numbers; draw them for each sample")
        if node.op != "input":
            return super()._of_leaf(node, axis, index)
        if axis != Axis(0, node.shape[0]):
            raise _MixedError(self.mixing)
        return self._graph.leaf("input", shape, (), "input")
