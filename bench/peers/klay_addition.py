"""The loss and gradient of adding two numbers, by KLay under JAX.

The circuit is written by hand, a column at a time.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import klay
import numpy as np


def addition_circuit(digits: int) -> klay.Circuit:
    """Its variables are ten for each digit of the two numbers, and then of their sum."""
    circuit = klay.Circuit()

    def variable(place: int, value: int) -> klay.NodePtr:
        return circuit.literal_node(10 * place + value + 1)

    carries = {0: circuit.true_node()}
    for column in range(digits):
        ways: dict[int, list[klay.NodePtr]] = {0: [], 1: []}
        for total in range(19):
            pairs = [
                circuit.and_node([variable(column, a), variable(digits + column, total - a)])
                for a in range(max(total - 9, 0), min(total, 9) + 1)
            ]
            some_pair = circuit.or_node(pairs)
            for carry, before in carries.items():
                high, low = divmod(total + carry, 10)
                observed = variable(2 * digits + column, low)
                ways[high].append(circuit.and_node([before, some_pair, observed]))
        carries = {carry: circuit.or_node(nodes) for carry, nodes in ways.items()}
    ends = [circuit.and_node([node, variable(3 * digits, c)]) for c, node in carries.items()]
    circuit.set_root(circuit.or_node(ends))
    return circuit


def loss_and_gradient(digits: int, logits: np.ndarray, sums: np.ndarray) -> Callable[[], tuple]:
    """`logits` is [samples, 10], and `sums` is [groups, digits + 1]. JAX has no derivative for the
    products of KLay's real semiring, so this is the log semiring."""
    evaluate = addition_circuit(digits).to_jax_function("log")

    def one_group(own: jax.Array, observed: jax.Array) -> jax.Array:
        given = jnp.where(jax.nn.one_hot(observed, 10) > 0, 0.0, -1e4)
        weights = jnp.concatenate([jax.nn.log_softmax(own), given]).ravel()
        return -evaluate(weights, jnp.zeros_like(weights))[0]

    def loss(all_logits: jax.Array, observed: jax.Array) -> jax.Array:
        return jax.vmap(one_group)(all_logits.reshape(-1, 2 * digits, 10), observed).mean()

    compiled = jax.jit(jax.value_and_grad(loss))
    arguments = jnp.asarray(logits), jnp.asarray(sums)
    return lambda: jax.block_until_ready(compiled(*arguments))
