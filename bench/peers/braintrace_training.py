"""Trains recurrent adaptive LIF neurons with braintrace's pp_prop, window 1.

Run as `python -m peers.braintrace_training fsdd|ecg FOLDER`. Like `spiketrace train --json`, it
ends with a line of JSON that holds test_accuracy and seconds.
"""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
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

MEMBRANE_LEAK, ADAPTATION, READOUT_LEAK, TRACE_DECAY, CLIP_NORM = 0.9, 0.3, 0.9, 0.95, 1.0
UNROLL = 5

#: Bool spikes [time, sample, channel], and labels [sample] or [time, sample].
Data = tuple[np.ndarray, np.ndarray]


def read_digits(folder: Path, part: str) -> Data:
    """Spikes after the first second are left out."""
    length, channels = 100, 256
    with h5py.File(folder / f"{part}.h5") as file:
        times, units, labels = (file[key][:] for key in ("spikes/times", "spikes/units", "labels"))
    spikes = np.zeros((length, len(labels), channels), bool)
    for sample, (seconds, fired) in enumerate(zip(times, units, strict=True)):
        steps = (seconds.astype(float) * length).astype(int)
        spikes[steps[steps < length], sample, fired[steps < length]] = True
    return spikes, labels.astype(np.int32)


def read_heartbeats(folder: Path, part: str) -> Data:
    """A fifth channel is always on, as a bias: without one the neurons fall silent."""
    x, y = (np.load(folder / f"{part}_{name}.npy").swapaxes(0, 1) for name in "xy")
    return np.insert(x.astype(bool), 4, True, axis=2), y.astype(np.int32)


@dataclass(frozen=True)
class Task:
    read: Callable[[Path, str], Data]
    channels: int
    hidden: int
    classes: int
    adaptation_leak: float
    learning_rate: float
    batch: int
    epochs: int
    input_gain: float = 1
    initial_bias: float | None = None


TASKS = {
    "fsdd": Task(read_digits, 256, 256, 10, 0.95, 2e-3, batch=32, epochs=10),
    "ecg": Task(read_heartbeats, 5, 64, 6, 0.98, 1e-2, 16, 30, input_gain=4.5, initial_bias=0.1),
}


class Net(brainstate.nn.Module):
    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        super().__init__()
        self.task = task
        w_in = rng.normal(0, task.input_gain * task.channels**-0.5, (task.channels, task.hidden))
        if task.initial_bias is not None:
            w_in[-1] = task.initial_bias
        w_rec = rng.normal(0, 0.25 * task.hidden**-0.5, (task.hidden, task.hidden))
        w_out = rng.normal(0, task.hidden**-0.5, (task.hidden, task.classes))
        # One matrix for both is faster: the same gradient from fewer, larger traces.
        self.w = brainstate.ParamState(jnp.asarray(np.concatenate([w_in, w_rec])))
        self.w_out = brainstate.ParamState(jnp.asarray(w_out))

    def init_state(self, batch_size: int, **_: Any) -> None:
        self.v = brainstate.HiddenState(jnp.zeros((batch_size, self.task.hidden)))
        self.a = brainstate.HiddenState(jnp.zeros((batch_size, self.task.hidden)))
        self.y = brainstate.HiddenState(jnp.zeros((batch_size, self.task.classes)))

    def fire(self) -> jax.Array:
        return spike(self.v.value - 1 - ADAPTATION * self.a.value)

    def update(self, x: jax.Array) -> jax.Array:
        z = self.fire()
        current = braintrace.matmul(jnp.concatenate([x, z], axis=-1), self.w.value)
        self.v.value = MEMBRANE_LEAK * self.v.value + current - jax.lax.stop_gradient(z)
        self.a.value = self.task.adaptation_leak * self.a.value + z
        readout = braintrace.matmul(self.fire(), self.w_out.value)
        self.y.value = READOUT_LEAK * self.y.value + readout
        return self.y.value


def train(net: Net, spikes: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> None:
    task = net.task
    learner = braintrace.compile(
        net,
        "pp_prop",
        jnp.zeros((task.batch, task.channels)),
        batch_size=task.batch,
        decay_or_rank=TRACE_DECAY,
        vjp_method="multi-step",  # Called one step at a time, this is a window of 1.
    )
    params = net.states(brainstate.ParamState)
    batches = spikes.shape[1] // task.batch
    schedule = optax.cosine_decay_schedule(task.learning_rate, task.epochs * batches)
    optimiser = optax.chain(optax.clip_by_global_norm(CLIP_NORM), optax.adam(schedule))
    moments = brainstate.State(optimiser.init({path: p.value for path, p in params.items()}))

    @brainstate.transform.jit
    def learn(x: jax.Array, y: jax.Array) -> jax.Array:
        loss, grads = loss_and_grads(learner, params, x, y, unroll=UNROLL)
        updates, moments.value = optimiser.update(grads, moments.value)
        for path, param in params.items():
            param.value += updates[path]
        return loss

    for epoch in range(1, task.epochs + 1):
        order = rng.permutation(spikes.shape[1])[: batches * task.batch].reshape(
            batches, task.batch
        )
        losses = [learn(spikes[:, batch], labels[..., batch]) for batch in order]
        print(f"braintrace epoch {epoch}: loss {np.mean(losses):.3f}", file=sys.stderr)


def accuracy(net: Net, spikes: np.ndarray, labels: np.ndarray) -> float:
    """A whole sample's class has the largest readout, summed over time."""
    net.init_state(spikes.shape[1])
    outputs = np.asarray(brainstate.transform.for_loop(net, spikes.astype(np.float32)))
    predicted = (outputs if labels.ndim == 2 else outputs.sum(axis=0)).argmax(axis=-1)
    return float(np.mean((predicted == labels)[labels >= 0]))


def main(name: str, folder: str) -> None:
    start = time.perf_counter()
    rng, task = np.random.default_rng(0), TASKS[name]
    net = Net(task, rng)
    train(net, *task.read(Path(folder), "train"), rng)
    test_accuracy = accuracy(net, *task.read(Path(folder), "test"))
    print(json.dumps({"test_accuracy": test_accuracy, "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
