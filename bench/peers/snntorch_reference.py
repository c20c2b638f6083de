"""The reference workload in snnTorch, with the input's product taken out of the loop."""

import snntorch
import torch
from torch import Tensor
from workload import MEMBRANE_LEAK, READOUT_LEAK, Gradient, Rule, Weights, Workload


def prepare(workload: Workload, _: Rule) -> Gradient:
    torch.set_flush_denormal(True)
    weights = {name: torch.tensor(w, requires_grad=True) for name, w in workload.weights.items()}
    inputs = torch.tensor(workload.spikes, dtype=torch.float32)
    labels = torch.tensor(workload.labels, dtype=torch.int64).repeat(len(inputs))
    neurons = snntorch.Leaky(MEMBRANE_LEAK, spike_grad=snntorch.surrogate.fast_sigmoid(5))
    steps = torch.arange(len(inputs))
    readout_filter = (READOUT_LEAK ** (steps[:, None] - steps)).tril()

    def gradient() -> tuple[float, Weights]:
        currents = inputs @ weights["w_in"]
        z = v = torch.zeros_like(currents[0])
        spikes: list[Tensor] = []
        for current in currents.unbind():
            z, v = neurons(torch.addmm(current, z, weights["w_rec"]), v)
            spikes.append(z)
        logits = readout_filter @ (torch.stack(spikes) @ weights["w_out"]).flatten(1)
        loss = torch.nn.functional.cross_entropy(logits.view(len(labels), -1), labels)
        grads = torch.autograd.grad(loss, list(weights.values()))
        return loss.item(), dict(zip(weights, grads, strict=True))

    return gradient
