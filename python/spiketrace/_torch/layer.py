"""A learner as a layer of a torch model."""

from operator import attrgetter
from typing import Any

import numpy as np
import torch
from torch.autograd.function import once_differentiable

from .. import _checks
from .._gpu_array import GpuArray
from .._learner import Learner


def _as_tensor(values: Any) -> Any:
    """Without a copy, from NumPy's array or a GpuArray."""
    if isinstance(values, GpuArray):
        return torch.from_dlpack(values)
    return None if values is None else torch.from_numpy(values)


class _ThroughLearner(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, layer: "Layer", x: torch.Tensor, *parameters: torch.Tensor) -> Any:
        result = layer.learner.forward(
            x, layer.carry, input_grads=ctx.needs_input_grad[1], training=layer.training
        )
        ctx.layer, ctx.tape, ctx.is_cuda = layer, result.tape, x.is_cuda
        ctx.save_for_backward(*parameters)
        return _as_tensor(result.outputs)

    @staticmethod
    @once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, output_grads: torch.Tensor) -> Any:
        ctx.saved_tensors  # noqa: B018 (torch objects here if a parameter has changed since)
        result = ctx.layer.learner.backward(ctx.tape, output_grads, grads_on_device=ctx.is_cuda)
        grads = [result.input_grads, *(result.grads.get(path) for path in ctx.layer._paths)]
        return None, *map(_as_tensor, grads)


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
        self._paths = list(facts)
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
        parameters = [attrgetter(path)(self) for path in self._paths]
        self._require_together({"the input": _checks.instance("the input", x, torch.Tensor)})
        self.update_learner()
        # So that manual_seed and checkpoint govern its random numbers, as they do torch's own.
        self.learner.reseed(int(torch.randint(2**62, ())))
        if self.training or torch.is_grad_enabled():
            return _ThroughLearner.apply(self, x, *parameters)
        return _as_tensor(self.learner.run(x, self.carry).outputs)

    def _require_together(self, tensors: dict[str, torch.Tensor]) -> None:
        """These and the parameters must all be on the CPU, or all on the learner's CUDA device."""
        tensors = tensors | {f"'{path}'": attrgetter(path)(self) for path in self._paths}
        own, first = self.learner._device(), next(iter(tensors), "")
        for name, tensor in tensors.items():
            if str(tensor.device) not in ("cpu", own):
                raise ValueError(
                    f"{name} is on {tensor.device}, and the layer's learner on {own}; move it, or "
                    "compile the learner for that device"
                )
            if tensor.device != tensors[first].device:
                raise ValueError(
                    f"{name} is on {tensor.device}, and {first} on {tensors[first].device}; move "
                    "the layer with .to(), as any other"
                )

    def update_learner(self) -> Learner:
        """Gives the learner the parameters as they now are, and returns it."""
        self._require_together({})
        changed = {}
        on_device = any(parameter.is_cuda for parameter in self.parameters())
        for path, held in self.learner.parameters(on_device=on_device).items():
            parameter, values = attrgetter(path)(self).data, _as_tensor(held)
            if parameter.dtype != values.dtype:
                computed = str(values.dtype).removeprefix("torch.")
                raise ValueError(
                    f"'{path}' is {parameter.dtype}, and its learner computes in {computed}; "
                    "leave the layer's type alone, and compile the learner with the dtype you want"
                )
            low, high = self._bounds[path]
            if low > -np.inf or high < np.inf:
                parameter.clamp_(low, high)
            if not torch.equal(parameter, values):
                changed[path] = parameter
        if changed:
            self.learner.set_parameters(changed)
        return self.learner

    def reset(self, samples: Any = None) -> None:
        """As `Learner.reset`, for a layer that carries."""
        self.learner.reset(samples)

    def extra_repr(self) -> str:
        return f"{self.learner.rule}, carry={self.carry}"
