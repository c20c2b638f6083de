"""Takes a module through the steps that __init__.py lists."""

import contextlib
import sys
import warnings
from collections.abc import Iterator

import torch

from .axes import Axis, BatchSplitter, TimeSplitter
from .borrow import borrowed
from .calling import Caller
from .check import check
from .model import Program, TorchModel
from .nodes import Graph, Node, RefusalError
from .program import list_program
from .recorder import Recorder
from .roll import Roller
from .trials import fitted, usable_inputs
from .widen import Disguise


def import_module(caller: Caller, example: torch.Tensor) -> TorchModel:
    """`example` is [time, batch, ...]."""
    example = example.detach().to("cpu", torch.float64)
    parameters = {
        name: values.detach().to("cpu", torch.float64, copy=True).numpy()
        for name, values in caller.module.named_parameters()
        if values.requires_grad and not torch.nn.parameter.is_lazy(values)
    }
    inputs = tuple(example.shape[2:])
    try:
        caller = fitted(caller, example)
        trials = usable_inputs(caller, example)
        with _deep_recursion():
            program = _trace(caller, trials[0], list(parameters))
        model = TorchModel(program, parameters, inputs, has_fixed_draws=True)
        for warning in check(caller, model, trials):
            warnings.warn(warning, stacklevel=3)
    except RefusalError as refusal:
        where = refusal.origin or "the module"
        raise ValueError(f"cannot import {where}: {refusal.reason}") from None
    return TorchModel(program, parameters, inputs)


@contextlib.contextmanager
def _deep_recursion() -> Iterator[None]:
    """The passes recurse through one step, which a deep model makes long."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, 10_000))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


def _trace(caller: Caller, x: torch.Tensor, parameters: list[str]) -> Program:
    graph = Graph()
    with borrowed(caller.module):
        recorder = Recorder(graph, caller.module)
        record = _record_sequence if caller.sequence or caller.repeats_input else _record_steps
        with Disguise(caller.dtype, recorder.watch):
            outputs = record(caller, x, graph, recorder)
    roller = Roller(graph, caller.repeats_input)
    output = roller.roll(outputs)
    splitter = BatchSplitter(graph, roller.states)
    return list_program(splitter.split(output), splitter.states, parameters)


def _record_steps(caller: Caller, x: torch.Tensor, graph: Graph, recorder: Recorder) -> list[Node]:
    steps = [step.clone().requires_grad_() for step in x]
    for t, step in enumerate(steps):
        recorder.note(step, graph.input(tuple(step.shape), t))
    with recorder:
        outputs = caller.on_steps(steps, recorder.taken_node)
    # This finds what was refused, in the order in which it ran.
    splitter = TimeSplitter(graph, 0)
    return [splitter.part(output, None) for output in outputs]


def _record_sequence(
    caller: Caller, x: torch.Tensor, graph: Graph, recorder: Recorder
) -> list[Node]:
    x = x.clone().requires_grad_()
    if caller.repeats_input:
        recorder.note(x, graph.input(tuple(x.shape[1:]), 0).reshape(x.shape))
    else:
        recorder.note(x, graph.leaf("sequence", tuple(x.shape), (), "input"))
    with recorder:
        output = recorder.taken_node(caller.on_sequence(x))
    splitter = TimeSplitter(graph, 0 if caller.repeats_input else len(x))
    time = Axis(0, output.shape[0])
    steps = [splitter.part(output, time, t) for t in range(time.size)]
    return [step.reshape(output.shape[1:]) for step in steps]
