"""The spike and the loss of the peers that run on JAX."""

import jax
import jax.numpy as jnp
import optax


@jax.custom_jvp
def spike(u: jax.Array) -> jax.Array:
    return (u > 0).astype(u.dtype)


@spike.defjvp
def _surrogate(primals: tuple[jax.Array], tangents: tuple[jax.Array]) -> tuple[jax.Array, ...]:
    (u,), (du,) = primals, tangents
    return spike(u), du / (1 + 5 * jnp.abs(u)) ** 2


def cross_entropy(logits: jax.Array, labels: jax.Array) -> jax.Array:
    """The mean over samples, and over steps if the logits have a leading time axis."""
    labels = jnp.broadcast_to(labels, logits.shape[:-1])
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()


def masked_cross_entropy(logits: jax.Array, labels: jax.Array) -> jax.Array:
    """A label of -1 adds nothing."""
    return -(jax.nn.one_hot(labels, logits.shape[-1]) * jax.nn.log_softmax(logits)).sum(-1).mean()
