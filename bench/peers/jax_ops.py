"""The spike and the loss of the peers that run on JAX."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax

Elementwise = Callable[[jax.Array], jax.Array]


def spike_with(slope: Elementwise) -> Elementwise:
    """The step function, with a surrogate derivative."""

    @jax.custom_jvp
    def step(u: jax.Array) -> jax.Array:
        return (u > 0).astype(u.dtype)

    step.defjvps(lambda du, _, u: du * slope(u))
    return step


spike = spike_with(lambda u: 1 / (1 + 5 * jnp.abs(u)) ** 2)


def cross_entropy(logits: jax.Array, labels: jax.Array) -> jax.Array:
    """The mean over samples, and over steps if the logits have a leading time axis."""
    labels = jnp.broadcast_to(labels, logits.shape[:-1])
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()


def masked_cross_entropy(logits: jax.Array, labels: jax.Array) -> jax.Array:
    """A label of -1 adds nothing."""
    return -(jax.nn.one_hot(labels, logits.shape[-1]) * jax.nn.log_softmax(logits)).sum(-1).mean()
