"""The reference workload: one gradient of a recurrent spiking network, in plain NumPy terms.

    z' = H(v' - 1)    v = 0.9 v' + x w_in + z' w_rec - detach(z')    y = 0.8 y' + H(v - 1) w_out

A prime marks the previous step. The loss is the mean cross-entropy of y over steps and samples.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

STEPS, BATCH = 100, 32
INPUTS, HIDDEN, CLASSES = 700, 256, 20
INPUT_RATE = 0.05
MEMBRANE_LEAK, READOUT_LEAK = 0.9, 0.8
LEARNING_RATE = 1e-3

Weights = dict[str, np.ndarray]
# Computes the loss and the weight gradients from fresh state, and returns once they are ready.
Gradient = Callable[[], tuple[float, Weights]]


@dataclass(frozen=True)
class Rule:
    name: str
    window: int | None = None
    decay: float | None = None


@dataclass(frozen=True)
class Workload:
    spikes: np.ndarray  # bool [STEPS, BATCH, INPUTS], or float32 for the GRU
    labels: np.ndarray  # int32 [BATCH]
    weights: Weights
    states: dict[str, tuple[int, ...]]
    model: str


def make_workload(
    batch: int = BATCH,
    neurons: int = HIDDEN,
    steps: int = STEPS,
    rate: float = INPUT_RATE,
    model: str = "lif",
) -> Workload:
    """The other models are "two layers", "convolutional", as for N-MNIST, and "gru"."""
    rng = np.random.default_rng(0)

    def normal(*shape: int, gain: float) -> np.ndarray:
        return rng.normal(0, gain / np.sqrt(np.prod(shape[:-1])), shape).astype(np.float32)

    inputs = (34, 34, 2) if model == "convolutional" else (INPUTS,)
    spikes = rng.random((steps, batch, *inputs)) < rate
    labels = rng.integers(CLASSES, size=batch, dtype=np.int32)
    states: dict[str, tuple[int, ...]] = {"v": (neurons,), "y": (CLASSES,)}
    if model == "convolutional":
        states |= {"v": (15, 15, 16), "v2": (7, 7, 32)}
        weights = {"w_in": normal(5, 5, 2, 16, gain=1.5), "w_in2": normal(3, 3, 16, 32, gain=1.5)}
        neurons = 7 * 7 * 32
    elif model == "gru":
        spikes = rng.normal(size=spikes.shape).astype(np.float32)
        weights = {
            f"w_{gate}": normal(INPUTS + neurons, neurons, gain=1)
            for gate in ("update", "reset", "fresh")
        }
    else:
        # The gain that gives about 3% activity.
        weights = {
            "w_in": normal(INPUTS, neurons, gain=1.5),
            "w_rec": normal(neurons, neurons, gain=0.5),
        }
    if model == "two layers":
        states["v2"] = (neurons,)
        weights |= {
            "w_in2": normal(neurons, neurons, gain=2),
            "w_rec2": normal(neurons, neurons, gain=0.5),
        }
    return Workload(
        spikes, labels, weights | {"w_out": normal(neurons, CLASSES, gain=1)}, states, model
    )
