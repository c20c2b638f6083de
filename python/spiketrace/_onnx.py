"""Writes a learner's step as an ONNX graph, in which every value is [batch, width]."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _checks
from ._checks import FilePath
from ._learner import Learner
from ._native import core

_OPSET, _IR_VERSION = 18, 8
# ONNX calls most opcodes by our own name, with a capital. These are the others.
_RENAMED = {
    "copy": "Identity",
    "detach": "Identity",
    "negate": "Neg",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "minimum": "Min",
    "maximum": "Max",
    "power": "Pow",
}
_COMPARISONS = {"greater": "Greater", "greater_equal": "GreaterOrEqual", "equal": "Equal"}


class _Builder:
    """The nodes of one graph. Its own names begin with `prefix`."""

    def __init__(self, onnx: Any, dtype: str, prefix: str) -> None:
        self.onnx, self.dtype, self.prefix = onnx, np.dtype(dtype), prefix
        self.real = onnx.helper.np_dtype_to_tensor_dtype(self.dtype)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, kind: str, *inputs: str, out: str | None = None, **attributes: Any) -> str:
        name = out or f"{self.prefix}{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(kind, inputs, [name], **attributes))
        return name

    def constant(self, values: Any, dtype: Any = None) -> str:
        name = f"{self.prefix}constant{len(self.constants)}"
        self.constants.append(
            self.onnx.numpy_helper.from_array(np.asarray(values, dtype or self.dtype), name)
        )
        return name

    def sizes(self, values: Any) -> str:
        return self.constant(values, np.int64)

    def for_each_sample(self, x: str, dims: Sequence[int], like: str, batch_axis: int = 0) -> str:
        batch = self("Shape", like, start=batch_axis, end=batch_axis + 1)
        return self("Expand", x, self("Concat", batch, self.sizes(dims), axis=0))

    def graph(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> Any:
        helper = self.onnx.helper
        typed = (
            [helper.make_tensor_value_info(name, self.real, shape) for name, shape in ends.items()]
            for ends in (inputs, outputs)
        )
        return helper.make_graph(self.nodes, "spiketrace", *typed, self.constants)


def _fold(build: _Builder, x: str, addresses: Any, width: int, takes_maximum: bool = False) -> str:
    """Gathers what each position of the result reduces, padded with the reduction's identity."""
    order = np.argsort(addresses, kind="stable")
    counts = np.bincount(addresses, minlength=width)
    table = np.full((width, max(counts.max(), 1)), len(addresses))
    table[addresses[order], np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)] = (
        order
    )
    padded = build(
        "Pad", x, build.sizes([0, 0, 0, 1]), build.constant(-np.inf if takes_maximum else 0)
    )
    gathered = build("Gather", padded, build.sizes(table), axis=1)
    return build(
        "ReduceMax" if takes_maximum else "ReduceSum", gathered, build.sizes([2]), keepdims=0
    )


def _product(
    build: _Builder, node: dict[str, Any], x: str, nodes: dict[int, dict[str, Any]]
) -> str:
    left, matrix = (nodes[operand] for operand in node["operands"])
    inner, outputs = node["inner"], node["width"] * node["inner"] // left["width"]
    if left["width"] > inner:
        x = build("Reshape", x, build.sizes([-1, inner]))
    if "synapses" in node:
        sources, targets, weights = node["synapses"]
        terms = build(
            "Mul", build("Gather", x, build.sizes(sources), axis=1), build.constant(weights)
        )
        y = _fold(build, terms, targets, outputs)
    else:
        y = build(
            "MatMul",
            x,
            build.constant(
                np.broadcast_to(matrix["values"], inner * outputs).reshape(inner, outputs)
            ),
        )
    return build("Reshape", y, build.sizes([-1, node["width"]])) if left["width"] > inner else y


def _elementwise(build: _Builder, op: str, x: list[str]) -> str:
    def number(truth: str) -> str:
        return build("Cast", truth, to=build.real)

    def near_zero(series: float, otherwise: str) -> str:
        """x + series x², where the plain formula would lose all of x's digits."""
        is_small = build(
            "Less", build("Abs", x[0]), build.constant(np.finfo(build.dtype).eps ** (1 / 3))
        )
        return build(
            "Where",
            is_small,
            build("Add", x[0], build("Mul", build("Mul", x[0], x[0]), build.constant(series))),
            otherwise,
        )

    if op in _COMPARISONS:
        return number(build(_COMPARISONS[op], *x))
    composed: dict[str, Callable[[], str]] = {
        "square": lambda: build("Mul", x[0], x[0]),
        "expm1": lambda: near_zero(0.5, build("Sub", build("Exp", x[0]), build.constant(1))),
        "log1p": lambda: near_zero(-0.5, build("Log", build("Add", x[0], build.constant(1)))),
        "fmod": lambda: build("Mod", *x, fmod=1),
        "not_equal": lambda: number(build("Not", build("Equal", *x))),
        "spike": lambda: number(build("Greater", x[0], build.constant(0))),
        "select": lambda: build("Where", build("Equal", x[0], build.constant(0)), x[2], x[1]),
    }
    if op in composed:
        return composed[op]()
    kind = _RENAMED.get(op, op.capitalize())
    if not build.onnx.defs.has(kind):
        raise ValueError(f"ONNX cannot hold {op}; take it out of the model")
    return build(kind, *x)


def _step_graph(build: _Builder, step: dict[str, Any], names: Sequence[str], scanned: bool) -> Any:
    """`names` are those of the input, the output, and then each state before and after."""
    nodes, (first, input_dims), (last, output_dims) = step["nodes"], step["input"], step["output"]
    inputs = [(names[0], first, input_dims)]
    outputs = [(names[1], last, output_dims)]
    for k, (_, previous, following, initial) in enumerate(step["states"]):
        inputs.append((names[2 + 2 * k], previous, initial.shape))
        outputs.append((names[3 + 2 * k], following, initial.shape))
    values = {node: build("Flatten", name, axis=1) for name, node, _ in inputs}
    # Constants broadcast, so they get a row for each sample only where that is needed.
    shared: set[int] = set()

    def value(index: int) -> str:
        if index not in values:
            node = nodes[index]
            values[index] = (
                value(node["operands"][0]) if node["operands"] else build.constant(node["values"])
            )
        return values[index]

    def rows(index: int) -> str:
        if index in shared:
            return build.for_each_sample(value(index), [nodes[index]["width"]], names[0])
        return values[index]

    for index, node in nodes.items():
        op, operands = node["op"], node["operands"][: 1 if node["op"] == "spike" else None]
        if index in values:
            continue
        if op in ("literal", "constant", "expand"):
            shared.add(index)
        elif op == "view":
            values[index] = build(
                "Gather", rows(operands[0]), build.sizes(node["addresses"]), axis=1
            )
        elif op == "fold":
            values[index] = _fold(
                build, rows(operands[0]), node["addresses"], node["width"], node["takes_maximum"]
            )
        elif op == "product":
            values[index] = _product(build, node, rows(operands[0]), nodes)
        else:
            values[index] = _elementwise(build, op, [value(operand) for operand in operands])
            if shared.issuperset(operands):
                shared.add(index)
    for name, index, dims in outputs:
        build("Reshape", rows(index), build.sizes([-1, *dims]), out=name)
    # Scan wants the states first.
    ends = (
        {name: ["batch", *dims] for name, _, dims in (each[1:] + each[:1] if scanned else each)}
        for each in (inputs, outputs)
    )
    return build.graph(*ends)


def _sequence_graph(onnx: Any, step: dict[str, Any]) -> Any:
    states = step["states"]
    names = [f"step_end{k}" for k in range(2 + 2 * len(states))]
    body = _step_graph(_Builder(onnx, step["dtype"], "step"), step, names, scanned=True)
    build = _Builder(onnx, step["dtype"], "sequence")
    initial = [
        build.for_each_sample(build.constant(values), values.shape, "input", 1)
        for *_, values in states
    ]
    final = {f"final.{path}": ["batch", *values.shape] for path, _, _, values in states}
    build.nodes.append(
        onnx.helper.make_node(
            "Scan", [*initial, "input"], [*final, "output"], body=body, num_scan_inputs=1
        )
    )
    return build.graph(
        {"input": ["time", "batch", *step["input"][1]]},
        {"output": ["time", "batch", *step["output"][1]], **final},
    )


def to_onnx(learner: Learner, path: FilePath | None = None, *, sequence: bool = True) -> Any:
    """Returns the model as an `onnx.ModelProto`, and writes it to `path` if one is given.

    With `sequence`, the graph's "input" and "output" are [time, batch, ...]. The states start from
    their initial values, and their last values are the outputs "final.PATH".

    Otherwise the graph is one step, from "input" and each "state.PATH" to "output" and each
    "next.PATH". The metadata "initial.PATH" gives each state's initial value.
    """
    try:
        import onnx
    except ImportError as error:
        raise ImportError("to_onnx needs the onnx package: pip install onnx") from error
    step = core.frozen_step(_checks.instance("learner", learner, Learner)._native)
    paths = [state[0] for state in step["states"]]
    if _checks.flag("sequence", sequence):
        graph = _sequence_graph(onnx, step)
    else:
        names = ["input", "output", *(f"{when}.{p}" for p in paths for when in ("state", "next"))]
        graph = _step_graph(_Builder(onnx, step["dtype"], "step"), step, names, scanned=False)
    model = onnx.helper.make_model(
        graph,
        producer_name="spiketrace",
        producer_version=core.version,
        ir_version=_IR_VERSION,
        opset_imports=[onnx.helper.make_opsetid("", _OPSET)],
    )
    if not sequence:
        onnx.helper.set_model_props(
            model, {f"initial.{p}": str(v.tolist()) for p, _, _, v in step["states"]}
        )
    if path is not None:
        core.write_atomically(_checks.path(path), model.SerializeToString())
    return model
