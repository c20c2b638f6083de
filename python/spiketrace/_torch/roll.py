"""Rolls an unrolled loop up into one step, and finds its states on the way.

A *column* is the same value at consecutive steps. The outputs are the first column. If all the
nodes of a column are one operation, so is the step's, and their operands make further columns:

    step 0         step 1         step 2
    0.9 * zeros    0.9 * v0       0.9 * v1        one operation, with the column
    zeros          v0             v1

Where the first node is unlike the others, and those could all be known one step earlier, the column
is a state. Its first node is the initial value, and the others are the column of its next value. So
a state is found by what it does, whether it lives in a buffer, an attribute or a variable.

A column may have None where the value makes no difference.
"""

from collections import defaultdict, deque
from dataclasses import dataclass
from typing import TypeAlias

from .nodes import POINTWISE, RANDOM, Graph, Node, RefusalError

Column: TypeAlias = tuple[Node | None, ...]

#: Fewer steps would not show that something repeats. Each state on a path shortens a column by one.
LEAST_STEPS = 3


@dataclass(frozen=True)
class State:
    name: str
    initial: Node
    next: Node


def _is_alike(a: Node, b: Node) -> bool:
    if a.op != b.op or len(a.operands) != len(b.operands):
        return False
    if a.op in POINTWISE:
        return True  # An initial value may be a number, which the first step broadcasts.
    return a.shape == b.shape and (a.op in RANDOM or a.params == b.params)


def _operands_like(node: Node | None, steady: Node) -> Column | None:
    """The operands of `node` that answer to those of `steady`, or None if they are unlike."""
    nothing = (None,) * len(steady.operands)
    if node is None:
        return nothing
    if _is_alike(node, steady):
        if node.op in ("add", "mul") and _is_reflected(node, steady):
            return node.operands[::-1]
        return node.operands
    # Until the input has reached a value, torch sees no need to detach it or to give it a slope.
    if node.is_differentiable:
        return None
    if steady.op == "detach":
        return (node,)
    if steady.op == "custom" and _is_alike(node, steady.operands[0]):
        return (node, *nothing[1:])
    return None


def _is_reflected(node: Node, steady: Node) -> bool:
    """While v is still Python's 0, v + x runs as x + 0."""
    first, second = node.operands
    is_number_last = second.op == "full" and second.shape == () and bool(first.sources)
    return is_number_last and steady.operands[1].latest > steady.operands[0].latest


def _is_known_by(column: Column, start: int) -> bool:
    return all(x is None or x.latest <= step for step, x in enumerate(column, start))


def _steady(column: Column) -> Node:
    return next(x for x in reversed(column) if x is not None)


class Roller:
    def __init__(self, graph: Graph, repeats_input: bool) -> None:
        """With `repeats_input`, one input node stands for that of every step."""
        self._graph, self._repeats_input = graph, repeats_input
        #: By step and node: the columns that have it there, each with its start and its result.
        self._rolled: dict[tuple[int, Node], list[tuple[Column, int, Node]]] = defaultdict(list)
        self._unfinished: deque[tuple[Node, Node, Column, int]] = deque()
        self._draws: dict[Node, tuple[int, Node]] = {}
        self._count = 0
        self.states: dict[Node, State] = {}

    def roll(self, outputs: list[Node]) -> Node:
        """The step's output. It depends on `states`."""
        output = self._value(tuple(outputs), 0)
        while self._unfinished:
            state, initial, column, start = self._unfinished.popleft()
            named = next((x.label for x in column if x is not None and x.label), None)
            name = named or f"{_steady(column).origin.path}.state".lstrip(".")
            self.states[state] = State(name, initial, self._value(column, start))
        return output

    def _value(self, column: Column, start: int) -> Node:
        """What gives the column's value at each step from `start` on."""
        places = [(step, x) for step, x in enumerate(column, start) if x is not None]
        if len(places) < LEAST_STEPS:
            raise self._irregular(column)
        for other, other_start, made in self._rolled[places[0]]:
            pairs = zip(column, other[start - other_start :], strict=False)
            if other_start <= start and all(x is None or x is y for x, y in pairs):
                return made
        made = self._make(column, start, places)
        for place in places:
            self._rolled[place].append((column, start, made))
        return made

    def _make(self, column: Column, start: int, places: list[tuple[int, Node]]) -> Node:
        steady = places[-1][1]
        if all(x is steady for _, x in places):
            return self._unchanging(steady)
        if all(x.op == "input" and x.latest == step for step, x in places):
            return self._input(steady)
        rows = [_operands_like(x, steady) for x in column]
        if any(row is None for row in rows) or steady.op == "input":
            return self._carried(column, start)
        if steady.op in RANDOM:
            return self._draw(places)
        operands = [self._value(own, start) for own in zip(*rows, strict=True)]
        return self._graph.like(steady, operands, steady.shape)

    def _carried(self, column: Column, start: int) -> Node:
        zero = self._graph.full((), 0)
        first, rest = column[0], column[1:]
        if start > 0:
            if not _is_known_by(column, start - 1):
                raise self._irregular(column)
            return self._state(zero, column, start - 1)
        is_state = _is_known_by(rest, 0)
        if is_state and (first is None or first.value is not None):
            return self._state(self._graph.constant(first.array) if first else zero, rest, 0)
        # The first step is special, as with a learned initial value, or `if v is None`.
        later = self._state(zero, rest, 0) if is_state else self._value(rest, 1)
        return later if first is None else self._after_first_step(later, first)

    def _unchanging(self, node: Node) -> Node:
        if node.value is not None:
            return self._graph.constant(node.value)
        if not _changes(node):
            return node
        if self._repeats_input and "input" in node.sources:
            if node.op == "input":
                return self._input(node)
            operands = [self._value((x,) * LEAST_STEPS, 0) for x in node.operands]
            return self._graph.like(node, operands, node.shape)
        # It is made in the first step and then kept, like a dropout mask for a whole sequence.
        kept = self._new_state(node)
        value = self._after_first_step(kept, node)
        self.states[kept] = State(node.label or "kept", self._zeros_like(node), value)
        return value

    def _after_first_step(self, later: Node, first: Node) -> Node:
        at_first = self._in_first_step(first)
        self._graph.origin = first.origin
        return self._graph.leaf("started", (), (), "input").apply("where", later, at_first)

    def _in_first_step(self, node: Node) -> Node:
        if node.latest > 0:
            raise RefusalError(
                "it needs the input of a later step, which no online model has", node.origin
            )
        if not _changes(node):
            return self._unchanging(node)
        if not self._rolled[0, node]:
            if node.op == "input":
                made = self._input(node)
            elif node.op in RANDOM:
                made = self._draw([(0, node)])
            else:
                made = self._graph.like(node, map(self._in_first_step, node.operands), node.shape)
            self._rolled[0, node].append(((node, *[None] * LEAST_STEPS), 0, made))
        return self._rolled[0, node][0][2]

    def _input(self, like: Node) -> Node:
        return self._graph.leaf("input", like.shape, (), "input")

    def _draw(self, places: list[tuple[int, Node]]) -> Node:
        """Whatever shares random numbers in torch must share them here."""
        steady = places[-1][1]
        made = next((self._draws[x][1] for _, x in places if x in self._draws), steady)
        for step, node in places:
            if self._draws.setdefault(node, (step, made)) != (step, made):
                raise self._irregular((node,))
        return made

    def _new_state(self, like: Node) -> Node:
        self._count += 1
        return self._graph.leaf("state", like.shape, (self._count,), "input")

    def _state(self, initial: Node, column: Column, start: int) -> Node:
        state = self._new_state(_steady(column))
        self._unfinished.append((state, initial.expand(state.shape), column, start))
        return state

    def _zeros_like(self, node: Node) -> Node:
        return self._graph.full(node.shape, 0)

    @staticmethod
    def _irregular(column: Column) -> RefusalError:
        return RefusalError(
            "it does not do the same at every step, as far as the steps traced show; keep what "
            "depends on time in a tensor that each step updates, or give a longer example",
            _steady(column).origin,
        )


def _changes(node: Node) -> bool:
    return "input" in node.sources or "random" in node.sources
