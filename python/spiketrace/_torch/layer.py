"""A learner as a layer of a torch model."""

from operator import attrgetter
from typing import Any

import numpy as np
import torch
from torch.autograd.function import once_differentiable

from .. import _checks
from .._learner import Learner


def _require_cpu(name: str, tensor: torch.Tensor) -> None:
    if tensor.device.type != "cpu":
        raise ValueError(f"{name} is on {tensor.device}; keep this layer's tensors on the CPU")


class _ThroughLearner(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, layer: "Layer", x: torch.Tensor, *parameters: torch.Tensor) -> Any:
        result = layer.learner.forward(
            x, layer.carry, input_grads=ctx.needs_input_grad[1], training=layer.training
        )
        ctx.layer, ctx.tape = layer, result.tape
        ctx.save_for_backward(*parameters)
        return torch.from_numpy(result.outputs)

    @staticmethod
    @once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, output_grads: torch.Tensor) -> Any:
        ctx.saved_tensors  # noqa: B018 (torch objects here if a parameter has changed since)
        result = ctx.layer.learner.backward(ctx.tape, output_grads)
        grads = [result.input_grads, *(result.grads.get(path) for path in ctx.layer.paths)]
        return None, *(None if values is None else torch.from_numpy(values) for values in grads)


class Layer(torch.nn.Module):  # type: ignore[misc]
    """See `torch_layer`."""

    def __init__(self, learner: Learner, carry: bool) -> None:
        super().__init__()
        self.learner, self.carry = learner, carry
        facts = learner._native.parameter_facts()
        for path, fact in facts.items():
            if fact.is_statistic:
                raise ValueError(
                    f"'{path}' is a running statistic, which torch's optimisers would take for a "
                    "weight; use LayerNorm there"
                )
        if learner.optimizer is not None:
            raise ValueError("torch's optimiser trains the layer; compile the learner without one")
        self._bounds = {path: (fact.low, fact.high) for path, fact in facts.items()}
        self.paths = list(facts)
        for path, values in learner.parameters().items():
            self._register(path, torch.nn.Parameter(torch.tensor(values)))

    def _register(self, path: str, parameter: torch.nn.Parameter) -> None:
        """Under its own path, which torch spells with a submodule for each dot."""
        *parents, name = path.split(".")
        holder = self
        try:
            for parent in parents:
                if parent not in holder._modules:
                    holder.add_module(parent, torch.nn.Module())
                holder = holder._modules[parent]
            holder.register_parameter(name, parameter)
        except KeyError as error:
            raise ValueError(f"torch cannot call a parameter '{path}'; rename it") from error

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        _require_cpu("the input", _checks.instance("the input", x, torch.Tensor))
        parameters = [attrgetter(path)(self) for path in self.paths]
        self.update_learner()
        # So that manual_seed and checkpoint govern its random numbers, as they do torch's own.
        self.learner.reseed(int(torch.randint(2**62, ())))
        if self.training or torch.is_grad_enabled():
            return _ThroughLearner.apply(self, x, *parameters)
        return torch.from_numpy(self.learner.run(x, self.carry).outputs)

    def update_learner(self) -> Learner:
        """Gives the learner the parameters as they now are, and returns it."""
        changed = {}
        for path, values in self.learner.parameters().items():
            parameter = attrgetter(path)(self).data
            _require_cpu(f"'{path}'", parameter)
            if parameter.dtype != torch.from_numpy(values).dtype:
                raise ValueError(
                    f"'{path}' is {parameter.dtype}, and its learner computes in {values.dtype}; "
                    "leave the layer's type alone, and compile the learner with the dtype you want"
                )
            low, high = self._bounds[path]
            if low > -np.inf or high < np.inf:
                parameter.clamp_(low, high)
            if not np.array_equal(parameter.numpy(), values):
                changed[path] = parameter.numpy()
        if changed:
            self.learner.set_parameters(changed)
        return self.learner

    def reset(self, samples: Any = None) -> None:
        """As `Learner.reset`, for a layer that carries."""
        self.learner.reset(samples)

    def extra_repr(self) -> str:
        return f"{self.learner.rule}, carry={self.carry}"
