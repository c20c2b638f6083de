"""Compares an imported model with torch, and finds what a user would not expect of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .._learner import Learner, compile
from .calling import Caller
from .libraries import is_neuron
from .model import Program, TorchModel
from .nodes import RefusalError
from .trials import outputs_for
from .widen import differs

_OUTPUT, _INPUT_GRADIENT = "the output", "the input's gradient"


@dataclass(frozen=True)
class _InTorch:
    #: Random ones for the outputs, whose weighted sum is the loss.
    weights: torch.Tensor
    #: By what a message calls them.
    results: dict[str, torch.Tensor]
    #: The parameters that get no gradient, and the other tensors that get one.
    unreached: list[str]
    unregistered: list[str]


def check(caller: Caller, model: TorchModel, inputs: list[torch.Tensor]) -> Iterator[str]:
    """Refuses a model that differs from the module, and yields warnings for one that does not."""
    learner = compile(model, "bptt", inputs=model.inputs, dtype="float64")
    for x in inputs:
        expected = _in_torch(caller, x)
        _compare(learner, x, expected)
    if expected.unreached:
        yield (
            f"as in torch, no gradient reaches {', '.join(expected.unreached)}. If they should "
            "learn, give the spikes above them a surrogate, or choose another output"
        )
    if expected.unregistered:
        yield (
            f"{', '.join(expected.unregistered)} will be constant, as only the module's parameters "
            "learn. To train one, make it an nn.Parameter in an attribute of a module"
        )
    if forgetful := _forgetful_neurons(caller.module, model._program):
        yield (
            f"called like this, {', '.join(forgetful)} will remember nothing from step to step. If "
            "the module takes one step, give one step's input, and no sequence=True. If a neuron "
            "returns its state, pass that to its next call"
        )
    if any(part.training for part in caller.module.modules()):
        in_eval_mode = outputs_for(caller, x, in_eval_mode=True)
        ours = learner.run(_at_each_step(x, len(expected.weights))).outputs
        if in_eval_mode is None or in_eval_mode.shape != ours.shape or differs(ours, in_eval_mode):
            yield (
                "the module computes something else in eval mode. Only torch's and SpikingJelly's "
                "plain dropout stops when the model is not learning, and all else stays as in "
                "training. For the other behaviour, import the module again after eval()"
            )


def _at_each_step(x: torch.Tensor, steps: int) -> Any:
    return x.expand(steps, *x.shape[1:]).numpy()


def _gradient_of(name: str) -> str:
    return f"the gradient of '{name}'"


def _compare(learner: Learner, x: torch.Tensor, expected: _InTorch) -> None:
    steps = len(expected.weights)
    wants_input_grads = _INPUT_GRADIENT in expected.results
    forward = learner.forward(_at_each_step(x, steps), input_grads=wants_input_grads)
    backward = learner.backward(forward.tape, expected.weights.numpy())  # type: ignore[arg-type]
    found: dict[str, Any] = {_OUTPUT: forward.outputs}
    if wants_input_grads:
        found[_INPUT_GRADIENT] = torch.as_tensor(backward.input_grads).sum_to_size(x.shape)
    found |= {_gradient_of(name): values for name, values in backward.grads.items()}
    for what, values in found.items():
        if error := differs(values, expected.results[what]):
            raise RefusalError(
                f"{what} differs from torch's by {error:.2g} of its size, on {steps} steps of "
                f"{x.shape[1]} samples. Look for a backward hook, or for arithmetic with the batch "
                "size or the number of steps"
            )


def _in_torch(caller: Caller, x: torch.Tensor) -> _InTorch:
    x = x.clone().requires_grad_()
    with caller.widened() as others:
        trained = {k: v for k, v in caller.module.named_parameters() if v.requires_grad}
        y = caller.on_sequence(x).double()
        if not y.requires_grad:
            raise RefusalError("no gradient reaches its output; give its spikes a surrogate")
        weights = _random_like(y)
        sources = [x, *trained.values(), *others.values()]
        of_input, *rest = torch.autograd.grad(y, sources, weights, allow_unused=True)
    grads = dict(zip([*trained, *others], rest, strict=True))
    results = {_OUTPUT: y.detach()}
    # A root of the input has no slope at 0, which does no harm to training.
    if of_input is None or of_input.isfinite().all():
        results[_INPUT_GRADIENT] = torch.zeros(()) if of_input is None else of_input
    for name in trained:
        results[_gradient_of(name)] = torch.zeros(()) if grads[name] is None else grads[name]
        if not results[_gradient_of(name)].isfinite().all():
            raise RefusalError(
                f"in torch itself, {_gradient_of(name)} is NaN or infinite; keep what goes into a "
                "root, a power or a logarithm away from 0"
            )
    unreached = sorted(name for name in trained if grads[name] is None)
    return _InTorch(weights, results, unreached, [k for k in others if grads[k] is not None])


def _random_like(y: torch.Tensor) -> torch.Tensor:
    """By NumPy, since torch's draws are fixed during the check."""
    return torch.from_numpy(np.random.default_rng(0).normal(size=tuple(y.shape)))


def _forgetful_neurons(module: torch.nn.Module, program: Program) -> list[str]:
    """The libraries' neurons that are used, and that lie on no path from a state back to itself."""
    instructions = program.instructions
    #: For each instruction, the states that it depends on, and those that depend on it.
    reads: list[set[str]] = []
    for one in instructions:
        own = {one.params[0]} if one.op == "state" else set()
        reads.append(own.union(*(reads[k] for k in one.operands)))
    feeds: list[set[str]] = [set() for _ in instructions]
    for name, (_, place) in program.states.items():
        feeds[place].add(name)
    for place in reversed(range(len(instructions))):
        for k in instructions[place].operands:
            feeds[k] |= feeds[place]
    used = {one.origin.path for one in instructions if one.operands and one.origin.kind}
    on_cycles = {x.origin.path for x, a, b in zip(instructions, reads, feeds, strict=True) if a & b}
    return [
        f"'{path}' ({type(part).__name__})" if path else type(part).__name__
        for path, part in module.named_modules()
        if is_neuron(part)
        and path in used
        and on_cycles.isdisjoint(inner for inner, _ in part.named_modules(prefix=path))
    ]
