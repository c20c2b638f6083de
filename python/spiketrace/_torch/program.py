"""Lists the nodes of one sample's step in order, and recognises its spikes."""

from collections.abc import Iterable

from .model import Instruction, Program
from .nodes import COMPARISONS, Node, RefusalError
from .roll import State


def list_program(output: Node, states: dict[Node, State], taken: Iterable[str]) -> Program:
    """`taken` are the names that no state may have."""
    names = _unique_names(states, {"inputs", "step", *taken})
    places: dict[Node, int] = {}
    instructions: list[Instruction] = []
    transposed = _read_only_transposed([output, *(state.next for state in states.values())])

    def place_of(node: Node) -> int:
        if node not in places:
            op, operands, params = _as_instruction(node)
            if op == "state":
                params = (names[node],)
            elif op == "permute" and (matrix := operands[0]) in transposed:
                op, operands, params = "parameter", (), matrix.params
            own = tuple(map(place_of, operands))
            places[node] = len(instructions)
            instructions.append(Instruction(op, own, node.shape, params, node.origin))
        return places[node]

    result = place_of(output)
    updates = {names[x]: (state.initial.array, place_of(state.next)) for x, state in states.items()}
    return Program(tuple(instructions), result, updates, frozenset(x.params[0] for x in transposed))


def _read_only_transposed(results: list[Node]) -> set[Node]:
    """The matrices among the parameters that are used as Linear uses its weight."""
    nodes, unread = set(results), list(results)
    transposed: set[Node] = set()
    others = set(results)
    while unread:
        node = unread.pop()
        swaps = node.op == "permute" and node.params == (1, 0)
        (transposed if swaps else others).update(node.operands)
        unread += set(node.operands) - nodes
        nodes.update(node.operands)
    return {x for x in transposed - others if x.op == "parameter"}


def _unique_names(states: dict[Node, State], taken: set[str]) -> dict[Node, str]:
    names = {}
    for node, state in states.items():
        name, count = state.name, 1
        while name in taken:
            count += 1
            name = f"{state.name}_{count}"
        taken.add(name)
        names[node] = name
    return names


def _as_instruction(node: Node) -> tuple[str, tuple[Node, ...], tuple[object, ...]]:
    if node.op == "refused":
        raise RefusalError(node.params[0], node.origin)
    if node.value is not None:
        constant = node.graph.constant(node.value)
        return "constant", (), (constant.array.flat[0] if constant.op == "full" else node.value,)
    if node.op != "custom":
        return node.op, node.operands, node.params
    value, *pairs = node.operands
    if value.op not in COMPARISONS:
        return "custom", node.operands, ()
    # Only a value that is provably 0 or 1 goes by events, and only a spike has e-prop's traces.
    left, right = value.operands
    is_zero = right.op == "full" and right.array.flat[0] == 0
    if len(pairs) == 2 and is_zero and value.op in ("gt", "ge") and left is pairs[0].detach():
        return "spike" if value.op == "gt" else "spike_at_zero", tuple(pairs), ()
    return "binary", node.operands, ()
