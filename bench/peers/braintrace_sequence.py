"""Drives a braintrace learner over one batch of sequences."""

from typing import Any

import brainstate
import braintrace
import jax
import jax.numpy as jnp

from peers.jax_ops import cross_entropy, masked_cross_entropy

Grads = dict[tuple[str, ...], jax.Array]


def reset(module: brainstate.nn.Module) -> None:
    """Zeroes hidden states, traces and step counters. Unlike reset_state, this works under vmap."""
    for state in brainstate.graph.states(module).values():
        if not isinstance(state, brainstate.ParamState):
            state.value = jax.tree.map(jnp.zeros_like, state.value)


def loss_and_grads(
    learner: Any,
    params: dict[tuple[str, ...], brainstate.ParamState],
    spikes: jax.Array,
    labels: jax.Array,
    *,
    window: int | None = None,
    unroll: int = 1,
) -> tuple[jax.Array, Grads]:
    """The mean loss and its online gradient, from fresh state: etrace_grad, but with `unroll`."""
    calls = spikes.reshape(-1, window, *spikes.shape[1:]) if window else spikes

    per_step = labels.ndim == 2

    def call_loss(x: jax.Array, y: jax.Array) -> jax.Array:
        x = x.astype(jnp.float32)
        logits = learner(braintrace.MultiStepData(x) if window else x)
        return masked_cross_entropy(logits, y) if per_step else cross_entropy(logits, labels)

    def accumulate(total: Grads, call: tuple[jax.Array, Any]) -> tuple[Grads, jax.Array]:
        grads, loss = brainstate.transform.grad(call_loss, params, return_value=True)(*call)
        return jax.tree.map(jnp.add, total, grads), loss

    reset(learner)
    zeros = {path: jnp.zeros_like(param.value) for path, param in params.items()}
    total, losses = brainstate.transform.scan(
        accumulate, zeros, (calls, labels if per_step else None), unroll=unroll
    )
    return losses.mean(), {path: grad / len(calls) for path, grad in total.items()}
