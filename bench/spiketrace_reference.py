"""The reference workload in spiketrace, through its public Python API."""

from typing import Any

import numpy as np
from workload import INPUTS, MEMBRANE_LEAK, READOUT_LEAK, Gradient, Rule, Weights, Workload

import spiketrace as st


class Net(st.Module):
    def __init__(self, w_in: np.ndarray, w_rec: np.ndarray, w_out: np.ndarray) -> None:
        self.w_in, self.w_rec, self.w_out = st.Param(w_in), st.Param(w_rec), st.Param(w_out)
        self.v, self.y = st.State(w_rec.shape[0]), st.State(w_out.shape[1])

    def step(self, x: Any) -> Any:
        z = st.spike(self.v.value - 1)
        self.v.value = MEMBRANE_LEAK * self.v.value + x @ self.w_in + z @ self.w_rec - st.detach(z)
        self.y.value = READOUT_LEAK * self.y.value + st.spike(self.v.value - 1) @ self.w_out
        return self.y.value


def prepare(workload: Workload, rule: Rule, device: str = "cpu") -> Gradient:
    learner = st.compile(
        Net(**workload.weights),
        rule=rule.name,
        window=rule.window,
        decay=rule.decay,
        inputs=("batch", INPUTS),
        loss=st.losses.cross_entropy,
        device=device,
        require_device=True,
    )

    def gradient() -> tuple[float, Weights]:
        result = learner.grad(workload.spikes, workload.labels)
        return float(result.loss), result.grads

    return gradient
