"""The reference workload in braintrace."""

from typing import Any

import brainstate
import braintrace
import jax
import jax.numpy as jnp
import numpy as np
from workload import (
    BATCH,
    CLASSES,
    HIDDEN,
    INPUTS,
    MEMBRANE_LEAK,
    READOUT_LEAK,
    Gradient,
    Rule,
    Weights,
    Workload,
)

from peers.braintrace_sequence import Grads, loss_and_grads
from peers.jax_ops import spike


class Net(brainstate.nn.Module):
    """With `stacked`, w_in and w_rec are one matrix: the same gradient from fewer traces."""

    def __init__(self, weights: Weights, stacked: bool) -> None:
        super().__init__()
        self.stacked = stacked
        self.w_out = brainstate.ParamState(jnp.asarray(weights["w_out"]))
        if stacked:
            self.w = brainstate.ParamState(jnp.concatenate([weights["w_in"], weights["w_rec"]]))
        else:
            self.w_in = brainstate.ParamState(jnp.asarray(weights["w_in"]))
            self.w_rec = brainstate.ParamState(jnp.asarray(weights["w_rec"]))

    def init_state(self, batch_size: int | None = None, **_: Any) -> None:
        batch = (batch_size,) if batch_size else ()
        self.v = brainstate.HiddenState(jnp.zeros((*batch, HIDDEN)))
        self.y = brainstate.HiddenState(jnp.zeros((*batch, CLASSES)))

    def current(self, x: jax.Array, z: jax.Array) -> jax.Array:
        if self.stacked:
            return braintrace.matmul(jnp.concatenate([x, z], axis=-1), self.w.value)
        return braintrace.matmul(x, self.w_in.value) + braintrace.matmul(z, self.w_rec.value)

    def update(self, x: jax.Array) -> jax.Array:
        z = spike(self.v.value - 1)
        self.v.value = MEMBRANE_LEAK * self.v.value + self.current(x, z) - jax.lax.stop_gradient(z)
        z = spike(self.v.value - 1)
        self.y.value = READOUT_LEAK * self.y.value + braintrace.matmul(z, self.w_out.value)
        return self.y.value


def prepare(
    workload: Workload, rule: Rule, *, stacked: bool = False, unroll: int = 1, **options: Any
) -> Gradient:
    """`options` go to braintrace.compile."""
    if rule.decay is not None:
        options["decay_or_rank"] = rule.decay
    if rule.window is not None:
        options["vjp_method"] = "multi-step"
    spikes, labels = jnp.asarray(workload.spikes, jnp.float32), jnp.asarray(workload.labels)
    net = Net(workload.weights, stacked)
    learner = braintrace.compile(net, rule.name, spikes[0], batch_size=BATCH, **options)
    params = net.states(brainstate.ParamState)

    @brainstate.transform.jit
    def run(spikes: jax.Array, labels: jax.Array) -> tuple[jax.Array, Grads]:
        return loss_and_grads(learner, params, spikes, labels, window=rule.window, unroll=unroll)

    def gradient() -> tuple[float, Weights]:
        loss, by_path = jax.block_until_ready(run(spikes, labels))
        grads = {name: np.asarray(grad) for (name,), grad in by_path.items()}
        if stacked:
            grads["w_in"], grads["w_rec"] = np.split(grads.pop("w"), [INPUTS])
        return float(loss), grads

    return gradient
