"""The reference workload in braintrace."""

import itertools
from collections.abc import Callable
from typing import Any

import brainstate
import braintrace
import jax
import jax.numpy as jnp
import numpy as np
from workload import (
    INPUTS,
    LEARNING_RATE,
    MEMBRANE_LEAK,
    READOUT_LEAK,
    Gradient,
    Rule,
    Weights,
    Workload,
)

from peers.braintrace_sequence import Grads, loss_and_grads
from peers.jax_ops import cross_entropy, spike


class Net(brainstate.nn.Module):
    """With `stacked`, w_in and w_rec are one matrix: the same gradient from fewer traces."""

    def __init__(self, workload: Workload, stacked: bool) -> None:
        super().__init__()
        self.stacked, self.shapes = stacked, workload.states
        weights = dict(workload.weights)
        if stacked:
            weights["w"] = np.concatenate([weights.pop("w_in"), weights.pop("w_rec")])
        for name, values in weights.items():
            setattr(self, name, brainstate.ParamState(jnp.asarray(values)))

    def init_state(self, batch_size: int | None = None, **_: Any) -> None:
        batch = (batch_size,) if batch_size else ()
        for name, shape in self.shapes.items():
            setattr(self, name, brainstate.HiddenState(jnp.zeros((*batch, *shape))))

    def fire(self, v: Any, current: Callable[[jax.Array], jax.Array]) -> jax.Array:
        z = spike(v.value - 1)
        v.value = MEMBRANE_LEAK * v.value + current(z) - jax.lax.stop_gradient(z)
        return spike(v.value - 1)

    def hidden(self, x: jax.Array) -> jax.Array:
        if self.stacked:
            return self.fire(self.v, lambda z: times(jnp.concatenate([x, z], axis=-1), self.w))
        return self.fire(self.v, lambda z: times(x, self.w_in) + times(z, self.w_rec))

    def update(self, x: jax.Array) -> jax.Array:
        self.y.value = READOUT_LEAK * self.y.value + times(self.hidden(x), self.w_out)
        return self.y.value


class TwoLayers(Net):
    def hidden(self, x: jax.Array) -> jax.Array:
        below = super().hidden(x)
        return self.fire(self.v2, lambda z: times(below, self.w_in2) + times(z, self.w_rec2))


class Convolutional(Net):
    def hidden(self, x: jax.Array) -> jax.Array:
        for v, kernel in ((self.v, self.w_in), (self.v2, self.w_in2)):
            pictures = x if x.ndim == 4 else x[None]
            current = braintrace.conv(
                pictures,
                kernel.value,
                strides=(2, 2),
                padding="VALID",
                dimension_numbers=("NHWC", "HWIO", "NHWC"),
            )
            x = self.fire(v, lambda z, current=current: current.reshape(z.shape))
        return x.reshape(*x.shape[:-3], -1)


class Gru(Net):
    def hidden(self, x: jax.Array) -> jax.Array:
        both = jnp.concatenate([x, self.v.value], -1)
        update, reset = (jax.nn.sigmoid(times(both, w)) for w in (self.w_update, self.w_reset))
        fresh = jnp.tanh(times(jnp.concatenate([x, reset * self.v.value], -1), self.w_fresh))
        self.v.value = (1 - update) * self.v.value + update * fresh
        return self.v.value


MODELS = {"lif": Net, "two layers": TwoLayers, "convolutional": Convolutional, "gru": Gru}


def times(x: jax.Array, weight: brainstate.ParamState) -> jax.Array:
    return braintrace.matmul(x, weight.value)


def prepare(
    workload: Workload, rule: Rule, *, stacked: bool = False, unroll: int = 1, **options: Any
) -> Gradient:
    """`options` go to braintrace.compile."""
    if rule.decay is not None:
        options["decay_or_rank"] = rule.decay
    if rule.window is not None:
        options["vjp_method"] = "multi-step"
    spikes, labels = jnp.asarray(workload.spikes, jnp.float32), jnp.asarray(workload.labels)
    net = MODELS[workload.model](workload, stacked)
    learner = braintrace.compile(net, rule.name, spikes[0], batch_size=len(labels), **options)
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


def prepare_stream(workload: Workload, rule: Rule) -> Callable[[], float]:
    """One compiled function, which updates its states in place, does the step and the update."""
    spikes, labels = workload.spikes.astype(np.float32), jnp.asarray(workload.labels)
    net = Net(workload, stacked=True)
    learner = braintrace.compile(net, rule.name, spikes[0], batch_size=1, decay_or_rank=rule.decay)
    params = net.states(brainstate.ParamState)

    def learn(x: jax.Array) -> jax.Array:
        grads, loss = brainstate.transform.grad(
            lambda: cross_entropy(learner(x), labels), params, return_value=True
        )()
        for path, param in params.items():
            param.value -= LEARNING_RATE * grads[path]
        return loss

    pure = brainstate.transform.StatefulFunction(learn).make_jaxpr(spikes[0])
    values = jax.tree.map(jnp.array, [state.value for state in pure.get_states(spikes[0])])
    compiled, steps = jax.jit(pure.jaxpr_call, donate_argnums=0), itertools.cycle(spikes)

    def step() -> float:
        nonlocal values
        values, loss = compiled(values, next(steps))
        return float(loss)

    return step
