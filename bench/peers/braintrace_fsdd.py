"""Trains recurrent adaptive LIF neurons on spoken digits with braintrace's pp_prop, window 1.

Run as `python -m peers.braintrace_fsdd TRAIN.h5 TEST.h5`. Like `spiketrace train --json`, it ends
with a line of JSON that holds test_accuracy and seconds.
"""

import json
import sys
import time
from typing import Any

import brainstate
import braintrace
import h5py
import jax
import jax.numpy as jnp
import numpy as np
import optax

from peers.braintrace_sequence import loss_and_grads
from peers.jax_ops import spike

STEPS, STEPS_PER_SECOND = 100, 100
CHANNELS, HIDDEN, CLASSES = 256, 256, 10
MEMBRANE_LEAK, ADAPTATION_LEAK, ADAPTATION, READOUT_LEAK = 0.9, 0.95, 0.3, 0.9
TRACE_DECAY, LEARNING_RATE, CLIP_NORM, BATCH, EPOCHS = 0.95, 2e-3, 1.0, 32, 10
UNROLL = 5


def read_binned(path: str) -> tuple[np.ndarray, np.ndarray]:
    """Returns bool spikes [time, sample, channel], less those after the last step, and labels."""
    with h5py.File(path) as file:
        times, units, labels = (file[key][:] for key in ("spikes/times", "spikes/units", "labels"))
    spikes = np.zeros((STEPS, len(labels), CHANNELS), bool)
    for sample, (seconds, channels) in enumerate(zip(times, units, strict=True)):
        steps = (seconds.astype(float) * STEPS_PER_SECOND).astype(int)
        spikes[steps[steps < STEPS], sample, channels[steps < STEPS]] = True
    return spikes, labels.astype(np.int32)


class Net(brainstate.nn.Module):
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__()
        w_in = rng.normal(0, 1 / 16, (CHANNELS, HIDDEN))
        w_rec = rng.normal(0, 1 / 64, (HIDDEN, HIDDEN))
        # One matrix for both is faster: the same gradient from fewer, larger traces.
        self.w = brainstate.ParamState(jnp.asarray(np.concatenate([w_in, w_rec])))
        self.w_out = brainstate.ParamState(jnp.asarray(rng.normal(0, 1 / 16, (HIDDEN, CLASSES))))

    def init_state(self, batch_size: int, **_: Any) -> None:
        self.v = brainstate.HiddenState(jnp.zeros((batch_size, HIDDEN)))
        self.a = brainstate.HiddenState(jnp.zeros((batch_size, HIDDEN)))
        self.y = brainstate.HiddenState(jnp.zeros((batch_size, CLASSES)))

    def fire(self) -> jax.Array:
        return spike(self.v.value - 1 - ADAPTATION * self.a.value)

    def update(self, x: jax.Array) -> jax.Array:
        z = self.fire()
        current = braintrace.matmul(jnp.concatenate([x, z], axis=-1), self.w.value)
        self.v.value = MEMBRANE_LEAK * self.v.value + current - jax.lax.stop_gradient(z)
        self.a.value = ADAPTATION_LEAK * self.a.value + z
        readout = braintrace.matmul(self.fire(), self.w_out.value)
        self.y.value = READOUT_LEAK * self.y.value + readout
        return self.y.value


def train(net: Net, spikes: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> None:
    learner = braintrace.compile(
        net,
        "pp_prop",
        jnp.zeros((BATCH, CHANNELS)),
        batch_size=BATCH,
        decay_or_rank=TRACE_DECAY,
        vjp_method="multi-step",  # Called one step at a time, this is a window of 1.
    )
    params = net.states(brainstate.ParamState)
    batches = len(labels) // BATCH
    schedule = optax.cosine_decay_schedule(LEARNING_RATE, EPOCHS * batches)
    optimiser = optax.chain(optax.clip_by_global_norm(CLIP_NORM), optax.adam(schedule))
    moments = brainstate.State(optimiser.init({path: p.value for path, p in params.items()}))

    @brainstate.transform.jit
    def learn(x: jax.Array, y: jax.Array) -> jax.Array:
        loss, grads = loss_and_grads(learner, params, x, y, unroll=UNROLL)
        updates, moments.value = optimiser.update(grads, moments.value)
        for path, param in params.items():
            param.value += updates[path]
        return loss

    for epoch in range(1, EPOCHS + 1):
        order = rng.permutation(len(labels))[: batches * BATCH].reshape(batches, BATCH)
        losses = [learn(spikes[:, batch], labels[batch]) for batch in order]
        print(f"braintrace epoch {epoch}: loss {np.mean(losses):.3f}", file=sys.stderr)


def accuracy(net: Net, spikes: np.ndarray, labels: np.ndarray) -> float:
    """The predicted class has the largest readout, summed over time."""
    net.init_state(len(labels))
    outputs = brainstate.transform.for_loop(net, spikes.astype(np.float32))
    return float(np.mean(np.asarray(outputs).sum(axis=0).argmax(axis=-1) == labels))


def main(train_path: str, test_path: str) -> None:
    start = time.perf_counter()
    rng = np.random.default_rng(0)
    net = Net(rng)
    train(net, *read_binned(train_path), rng)
    test_accuracy = accuracy(net, *read_binned(test_path))
    print(json.dumps({"test_accuracy": test_accuracy, "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
