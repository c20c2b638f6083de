"""The reference workload in JAX: backpropagation through time under lax.scan."""

import functools

import jax
import jax.numpy as jnp
from workload import MEMBRANE_LEAK, READOUT_LEAK, Gradient, Rule, Weights, Workload

from peers.jax_ops import cross_entropy, spike


def _loss(
    weights: dict[str, jax.Array], spikes: jax.Array, labels: jax.Array, unroll: int
) -> jax.Array:
    def hidden(v: jax.Array, current: jax.Array) -> tuple[jax.Array, jax.Array]:
        z = spike(v - 1)
        v = MEMBRANE_LEAK * v + current + z @ weights["w_rec"] - jax.lax.stop_gradient(z)
        return v, v

    def readout(y: jax.Array, current: jax.Array) -> tuple[jax.Array, jax.Array]:
        y = READOUT_LEAK * y + current
        return y, y

    # The feed-forward products are faster taken for all steps at once, outside the scans.
    currents = spikes @ weights["w_in"]
    _, voltages = jax.lax.scan(hidden, jnp.zeros_like(currents[0]), currents, unroll=unroll)
    currents = spike(voltages - 1) @ weights["w_out"]
    _, logits = jax.lax.scan(readout, jnp.zeros_like(currents[0]), currents, unroll=unroll)
    return cross_entropy(logits, labels)


def prepare(workload: Workload, _: Rule, device: str = "cpu") -> Gradient:
    # On a GPU, each round of a loop costs several launches.
    loss = functools.partial(_loss, unroll=1 if device == "cpu" else 10)
    loss_and_grads = jax.jit(jax.value_and_grad(loss))
    inputs = jax.device_put((workload.weights, workload.spikes.astype("float32"), workload.labels))

    def gradient() -> tuple[float, Weights]:
        loss, grads = jax.block_until_ready(loss_and_grads(*inputs))
        return float(loss), grads

    return gradient
