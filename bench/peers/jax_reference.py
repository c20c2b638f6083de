"""The reference workload in JAX: backpropagation through time under lax.scan."""

import jax
import jax.numpy as jnp
from workload import MEMBRANE_LEAK, READOUT_LEAK, Gradient, Rule, Weights, Workload

from peers.jax_ops import cross_entropy, spike


def _loss(weights: dict[str, jax.Array], spikes: jax.Array, labels: jax.Array) -> jax.Array:
    def hidden(v: jax.Array, current: jax.Array) -> tuple[jax.Array, jax.Array]:
        z = spike(v - 1)
        v = MEMBRANE_LEAK * v + current + z @ weights["w_rec"] - jax.lax.stop_gradient(z)
        return v, v

    def readout(y: jax.Array, current: jax.Array) -> tuple[jax.Array, jax.Array]:
        y = READOUT_LEAK * y + current
        return y, y

    # The feed-forward products are faster taken for all steps at once, outside the scans.
    currents = spikes @ weights["w_in"]
    _, voltages = jax.lax.scan(hidden, jnp.zeros_like(currents[0]), currents)
    currents = spike(voltages - 1) @ weights["w_out"]
    _, logits = jax.lax.scan(readout, jnp.zeros_like(currents[0]), currents)
    return cross_entropy(logits, labels)


def prepare(workload: Workload, _: Rule) -> Gradient:
    loss_and_grads = jax.jit(jax.value_and_grad(_loss))
    inputs = jax.device_put((workload.weights, workload.spikes.astype("float32"), workload.labels))

    def gradient() -> tuple[float, Weights]:
        loss, grads = jax.block_until_ready(loss_and_grads(*inputs))
        return float(loss), grads

    return gradient
