"""The reference workload in PyTorch: backpropagation through time under torch.compile on
the CPU, and as one CUDA graph on a GPU.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from workload import MEMBRANE_LEAK, READOUT_LEAK, STEPS, Gradient, Rule, Weights, Workload

COMPILED_STEPS = 5  # torch.compile unrolls loops, so it gets a few steps at a time.


class Spike(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, u: Tensor) -> Tensor:
        context.save_for_backward(u)
        return (u > 0).to(u.dtype)

    @staticmethod
    def backward(context: Any, grad: Tensor) -> Tensor:
        (u,) = context.saved_tensors
        return grad / (1 + 5 * u.abs()) ** 2


def _hidden(currents: Tensor, w_rec: Tensor, v: Tensor, z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    spikes = []
    for current in currents.unbind():
        v = MEMBRANE_LEAK * v + torch.addmm(current, z, w_rec) - z.detach()
        z = Spike.apply(v - 1)
        spikes.append(z)
    return torch.stack(spikes), v, z


def prepare(workload: Workload, _: Rule, device: str = "cpu") -> Gradient:
    torch.set_default_device(None if device == "cpu" else device)
    hidden = torch.compile(_hidden, dynamic=False) if device == "cpu" else _hidden
    torch.set_flush_denormal(True)
    weights = {name: torch.tensor(w, requires_grad=True) for name, w in workload.weights.items()}
    inputs = torch.tensor(workload.spikes, dtype=torch.float32)
    labels = torch.tensor(workload.labels, dtype=torch.int64).repeat(STEPS)
    # The readout is linear, so its whole recursion is one product with a triangular matrix.
    steps = torch.arange(STEPS)
    readout_filter = (READOUT_LEAK ** (steps[:, None] - steps)).tril()

    def differentiate() -> tuple[Tensor, tuple[Tensor, ...]]:
        currents = inputs @ weights["w_in"]
        # Asking for gradients lets the first steps share the later ones' compiled graph.
        v, z = (torch.zeros_like(currents[0], requires_grad=True) for _ in range(2))
        spikes = []
        for chunk in currents.split(COMPILED_STEPS):
            chunk_spikes, v, z = hidden(chunk, weights["w_rec"], v, z)
            spikes.append(chunk_spikes)
        logits = readout_filter @ (torch.cat(spikes) @ weights["w_out"]).flatten(1)
        loss = torch.nn.functional.cross_entropy(logits.view(len(labels), -1), labels)
        return loss, torch.autograd.grad(loss, list(weights.values()))

    compute = differentiate if device == "cpu" else _as_cuda_graph(differentiate)

    def gradient() -> tuple[float, Weights]:
        loss, grads = compute()
        return loss.item(), dict(zip(weights, grads, strict=True))

    return gradient


def _as_cuda_graph(function: Callable[[], Any]) -> Callable[[], Any]:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):  # Capture needs the libraries warm, off the default stream.
        for _ in range(3):
            function()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = function()

    def replay() -> Any:
        graph.replay()
        return results

    return replay
