"""Writes down what torch does, as nodes, by watching its dispatcher.

The dispatcher lies below autograd, and so sees neither a custom `autograd.Function` nor every way
to detach. Both are read from each tensor at the moment that it is used: the one from its `grad_fn`,
and the other from its `requires_grad`. Nothing of torch's is patched.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.autograd.function import BackwardCFunction
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from .borrow import gradient_hooks
from .frames import Frames
from .nodes import Graph, Node, RefusalError
from .operators import ENTRYWISE, ON_BOOLEANS, RULES, written_back
from .widen import Widened, differs, in_schema_order, name_of

_READERS = ("numpy", "tolist", "__array__", "__dlpack__")
_READS_A_VALUE = (
    "Python reads a tensor's value, as item(), numpy() or an if does, and only one outcome would "
    "be imported; use torch.where"
)


@dataclass(eq=False)
class _Entry:
    """A tensor, which is kept so that no other can take its id or its memory."""

    tensor: torch.Tensor
    node: Node
    #: Those that its memory had seen when `node` was right.
    writes: int
    #: For a view: the tensor that it is of, with the operator that took it and its other arguments.
    base: "_Entry | None" = None
    view: tuple[str, list[Any]] = ("", [])
    #: Which of that operator's results it is.
    place: int = 0


def _memory(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _geometry(tensor: torch.Tensor) -> Any:
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


class Recorder(Widened):
    def __init__(self, graph: Graph, module: torch.nn.Module) -> None:
        super().__init__()
        self._graph = graph
        self._frames = Frames(module)
        self._by_id: dict[int, _Entry] = {}
        self._by_geometry: dict[Any, _Entry] = {}
        self._writes: Counter[int] = Counter()
        #: What each output of an autograd node was when it was used, and each leaf.
        self._by_edge: dict[Any, Node] = {}
        self._tracing_slopes = False
        #: The nodes that are labelled by an attribute.
        self._attributes: set[Node] = set()
        self._parameter_names: dict[int, str] = {}
        for name, parameter in module.named_parameters():
            if parameter.requires_grad:
                self.note(parameter, self._parameter(name, parameter))

    def _parameter(self, name: str, parameter: torch.Tensor) -> Node:
        """A hook may mask its gradient, as Norse's does on the diagonal of recurrent weights."""
        node = self._graph.leaf("parameter", tuple(parameter.shape), (name,), "parameter")
        self._parameter_names[id(parameter)] = name
        if not (hooks := gradient_hooks(parameter)):
            return node
        slope = _slope_of_hooks(hooks, parameter)
        if slope is None:
            raise RefusalError(
                f"a hook on '{name}' does more than scale its gradient; remove it, and leave any "
                "clipping to the optimiser"
            )
        if bool((slope == 1).all()):
            return node
        return node.detach().apply("custom", node, self._graph.constant(slope.numpy(force=True)))

    def watch(self, function: Any, args: Sequence[Any]) -> None:
        """For the calls that go round the dispatcher."""
        name = getattr(function, "__name__", "")
        if name in _READERS and self._value_of(args[0]).sources:
            raise RefusalError(_READS_A_VALUE, self._frames.origin(f"Tensor.{name}"))
        if function is torch.Tensor.register_hook:
            with _disable_current_modes():
                slope = _slope_of_hooks([args[1]], args[0])
                changes_nothing = slope is not None and bool((slope == 1).all())
            if not changes_nothing:
                raise RefusalError(
                    "the hook changes a gradient; remove it, or put its slope in a Function",
                    self._frames.origin(f"Tensor.{name}"),
                )

    def refuse(self, operator: Any, reason: str) -> None:
        raise RefusalError(reason, self._frames.origin(f"aten.{name_of(operator)}"))

    def note(self, tensor: torch.Tensor, node: Node) -> _Entry:
        entry = _Entry(tensor, node, self._writes[_memory(tensor)])
        self._by_id[id(tensor)] = self._by_geometry[_geometry(tensor)] = entry
        return entry

    def node_of(self, tensor: torch.Tensor) -> Node:
        """The tensor as an operator that took it now would see it."""
        node = self._value_of(tensor)
        if tensor.requires_grad and not self._tracing_slopes:
            edge = (tensor.grad_fn, tensor.output_nr) if tensor.grad_fn else id(tensor)
            if not isinstance(tensor.grad_fn, BackwardCFunction):
                self._by_edge[edge] = node
            elif edge not in self._by_edge:
                self._by_edge[edge] = self._custom(tensor, node)
            node = self._entry_of(tensor).node = self._by_edge[edge]
        if node.operands and node not in self._attributes and not self._tracing_slopes:
            self._label(tensor, node)
        return node if tensor.requires_grad and torch.is_grad_enabled() else node.detach()

    def _label(self, tensor: torch.Tensor, node: Node) -> None:
        """A state's last use is in the next step, under the name that it is carried by."""
        if (name := self._frames.attribute_name(tensor)) is not None:
            self._attributes.add(node)
        node.label = name or self._frames.variable_name(tensor, node.origin.path) or node.label

    def taken_node(self, tensor: torch.Tensor) -> Node:
        """The node of a result, from outside the dispatcher."""
        return self._by_id[id(tensor.clone())].node

    def run(self, operator: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        name = name_of(operator)
        # A surrogate's backward comes here whole, with autograd switched off.
        if name not in RULES:
            with self:
                if (result := operator.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        given = in_schema_order(operator, args, kwargs)
        # Autograd detaches a function's output to save it, before its backward can be called.
        read = self._value_of if name == "detach" else self.node_of
        arguments = tree_map_only(torch.Tensor, read, given)
        self._graph.origin = self._frames.origin(f"aten.{name}")
        operands = [x for x in tree_leaves(arguments) if isinstance(x, Node)]
        is_fixed = not any(x.sources for x in operands)
        # x[mask] stands for all of x, which is right until it is written back through that mask.
        tensors = [x for x in tree_leaves(given) if isinstance(x, torch.Tensor)]
        is_masked = any(x.shape != t.shape for x, t in zip(operands, tensors, strict=True))
        result = super().run(operator, args, kwargs)
        results = [x for x in tree_leaves(result) if isinstance(x, torch.Tensor)]
        if not results and not is_fixed and result is not None:
            raise RefusalError(_READS_A_VALUE, self._graph.origin)
        is_fixed &= torch.Tag.nondeterministic_seeded not in operator.tags
        nodes = self._translate(name, tensors, arguments, results[0], is_masked) if results else []
        is_view = operator.is_view or torch.Tag.inplace_view in operator.tags
        for place, tensor in enumerate(results):
            node = nodes[place] if place < len(nodes) else self._unknown(name, operands, tensor)
            if is_fixed and node.op == "refused":
                node = self._graph.constant(tensor.numpy(force=True))
            elif not node.sources and node.value is None and node.shape == tensor.shape:
                node.value = tensor.numpy(force=True).astype(float)
            if operator._schema.is_mutable and not is_view:
                self._overwrite(self._entry_of(tensor), node)
                continue
            base = self._entry_of(given[0]) if is_view else None
            entry = self.note(tensor, node)
            if base is not None:
                entry.base, entry.view, entry.place = base, (name, arguments[1:]), place
        return result

    def _translate(
        self,
        name: str,
        tensors: list[torch.Tensor],
        arguments: list[Any],
        result: torch.Tensor,
        is_masked: bool,
    ) -> list[Node]:
        operands = [x for x in tree_leaves(arguments) if isinstance(x, Node)]
        if name in ON_BOOLEANS and result.dtype == torch.bool:
            name = ON_BOOLEANS[name]
        shape = tuple(result.shape)
        try:
            if name in ("index", "index_put"):
                return [_through_mask(tensors, *arguments)]
            if is_masked and name not in ENTRYWISE:
                raise RefusalError("its shape depends on a mask's values; use torch.where")
            made = RULES[name](self._graph, shape, *arguments) if name in RULES else []
        except RefusalError as refusal:
            return [self._graph.refused(refusal.reason, operands, shape)]
        return [made] if isinstance(made, Node) else list(made)

    def _unknown(self, name: str, operands: list[Node], tensor: torch.Tensor) -> Node:
        what = "only its first result has a" if name in RULES else "it has no"
        reason = f"{what} counterpart here; write that part with other operators"
        node = self._graph.refused(reason, operands, tuple(tensor.shape))
        node.sources |= {"random"}  # It must not pass for a constant.
        return node

    # Tensors that share memory.

    def _value_of(self, tensor: torch.Tensor) -> Node:
        return self._refresh(self._entry_of(tensor))

    def _entry_of(self, tensor: torch.Tensor) -> _Entry:
        if id(tensor) in self._by_id:
            return self._by_id[id(tensor)]
        twin = self._by_geometry.get(_geometry(tensor)) if tensor.numel() else None
        if twin is None:
            return self.note(tensor, self._graph.constant(tensor.numpy(force=True)))
        entry = self.note(tensor, self._refresh(twin))
        entry.base, entry.view = twin, ("alias", [])
        return entry

    def _refresh(self, entry: _Entry) -> Node:
        """A view is taken again if its memory has been written since."""
        writes = self._writes[_memory(entry.tensor)]
        if entry.writes != writes and entry.base is not None:
            name, arguments = entry.view
            if entry.node.op != "refused":
                base = self._refresh(entry.base)
                made = RULES[name](self._graph, entry.node.shape, base, *arguments)
                entry.node = made if isinstance(made, Node) else made[entry.place]
        entry.writes = writes
        return entry.node

    def _overwrite(self, entry: _Entry, node: Node) -> None:
        changed = [(entry, node)]
        while entry.base is not None:
            name, arguments = entry.view
            base = self._refresh(entry.base)
            try:
                node = self._write_back(entry, name, base, node, arguments)
            except RefusalError as refusal:
                node = self._graph.refused(refusal.reason, [base, node], base.shape)
            entry = entry.base
            changed.append((entry, node))
        if (path := self._parameter_names.get(id(entry.tensor))) is not None:
            raise RefusalError(
                f"it writes to the parameter '{path}'; compute a new tensor from "
                "it, or bound it by the optimiser's low and high",
                self._graph.origin,
            )
        memory = _memory(entry.tensor)
        self._writes[memory] += 1
        for entry, node in changed:
            entry.node, entry.writes = node, self._writes[memory]

    def _write_back(
        self, entry: _Entry, name: str, base: Node, node: Node, arguments: list[Any]
    ) -> Node:
        """torch's own cells split their gates, and then work on the pieces in place."""
        if "split" not in name:
            return written_back(name, base, node, arguments)
        pieces = list(RULES[name](self._graph, node.shape, base, *arguments))  # type: ignore[arg-type]
        pieces[entry.place] = node
        return self._graph.cat(pieces, arguments[-1] % len(base.shape))

    # A custom function is its value, with a slope in each input.

    def _custom(self, tensor: torch.Tensor, value: Node) -> Node:
        function = tensor.grad_fn
        origin = replace(value.origin, operator=type(function).__name__.removesuffix("Backward"))
        try:
            operands = [value, *self._inputs_and_slopes(tensor)]
        except RefusalError as refusal:
            self._graph.origin = origin
            return self._graph.refused(refusal.reason, [value], value.shape)
        self._graph.origin = origin
        return self._graph.pointwise("custom", *operands)

    def _inputs_and_slopes(self, tensor: torch.Tensor) -> list[Node]:
        function = tensor.grad_fn
        if len(function._input_metadata) != 1:
            raise RefusalError("the Function has several outputs; split it into one for each")
        ones, weights = torch.ones_like(tensor), torch.rand_like(tensor)
        self._tracing_slopes = True
        try:
            slopes = _backward(function, ones, lambda: self)
            traced = [None if slope is None else self.node_of(slope).detach() for slope in slopes]
        finally:
            self._tracing_slopes = False
        operands = []
        weighted = _backward(function, weights.clone(), Widened)
        for edge, slope, node, other in zip(
            function.next_functions, slopes, traced, weighted, strict=True
        ):
            if edge[0] is None or node is None:
                continue
            if slope.shape != tensor.shape or differs(other, weights * slope):
                raise RefusalError(
                    "its backward is not the incoming gradient times a slope, entry by entry; "
                    "keep only the surrogate in the Function"
                )
            leaf = getattr(edge[0], "variable", None)
            key = edge if leaf is None else id(leaf)
            if key not in self._by_edge:
                raise RefusalError("it gives a gradient to an input that its forward never reads")
            operands += [self._by_edge[key], node]
        return operands


def _slope_of_hooks(hooks: list[Any], like: torch.Tensor) -> torch.Tensor | None:
    """What they multiply each entry of a gradient by, or None if they do anything else."""

    def through_hooks(gradient: torch.Tensor) -> torch.Tensor:
        for hook in hooks:
            gradient = gradient if (changed := hook(gradient)) is None else changed
        return gradient

    slope = through_hooks(torch.ones_like(like))
    huge = 1e12 * torch.randn_like(like)
    return None if differs(through_hooks(huge.clone()), slope * huge) else slope


def _backward(function: Any, gradient: torch.Tensor, mode: Callable[[], Widened]) -> list[Any]:
    """What the function's backward gives to each of its tensor inputs."""
    with torch.no_grad(), mode():
        results = function.apply(gradient)
    results = results if isinstance(results, tuple) else (results,)
    wanted = iter(x for x, needs in zip(results, function.needs_input_grad, strict=False) if needs)
    return [None if edge is None else next(wanted) for edge, _ in function.next_functions]


def _through_mask(tensors: list[torch.Tensor], x: Node, indices: list[Any], *written: Any) -> Node:
    is_mask = len(indices) == 1 and tensors[1].dtype == torch.bool and indices[0].shape == x.shape
    if not is_mask:
        raise RefusalError("only a boolean mask of the tensor's own shape can index it; use slices")
    if not written:
        return x
    values, accumulates = written
    return indices[0].apply("where", x + values if accumulates else values, x)
