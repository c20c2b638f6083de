"""Workloads on published neurons, at the sizes and activity of their papers.

A prime marks the previous step. Each network ends in a leaky readout y, and the loss is the mean
cross-entropy of y over steps and samples. Every time constant is learned, but where noted.

Balanced resonate-and-fire (Higuchi et al. 2024), on MNIST at one pixel a step, with d = 0.01:

    b = (sqrt(1 - (d omega)^2) - 1) / d - |c| - q'
    u = u' + d (b u' - omega v' + x w_in + z' w_rec)       v = v' + d (omega u' + b v')
    z = H(u - 1 - q')                                      q = 0.9 q' + z

SE-adLIF (Baronig et al. 2025), two layers on ECG, with a fixed readout leak and no dropout:

    p = alpha u' + (1 - alpha) (x w_in + z' w_rec + bias - w')       alpha = exp(-1 / tau_u)
    z = H(p - 1)          u = p (1 - detach(z))                      beta = exp(-1 / tau_w)
    w = beta w' + (1 - beta) 120 (a u + b z)

Hodgkin and Huxley's neuron, by exponential Euler, driven by spikes through a decaying current.
"""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from workload import CLASSES, INPUT_RATE, INPUTS, Weights, Workload

RESONATOR_STEP, REFRACTORY_LEAK = 0.01, 0.9
ADAPTATION_GAIN, ADAPTIVE_READOUT_LEAK = 120, float(np.exp(-1 / 3))
MILLISECONDS, CURRENT_LEAK = 0.1, 0.95


def data_folder() -> Path:
    folder = Path(os.environ.get("SPIKETRACE_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        raise SystemExit(
            f"there is no {folder}; set SPIKETRACE_DATA to a folder with mnist and ecg"
        )
    return folder


def _single(weights: dict[str, np.ndarray]) -> Weights:
    return {name: values.astype(np.float32) for name, values in weights.items()}


def resonator(batch: int = 32, neurons: int = 256, steps: int = 784) -> Workload:
    """The input weights are as large as gives a trained network's activity, about 10%."""
    rng = np.random.default_rng(0)
    with np.load(data_folder() / "mnist/test.npz") as digits:
        pixels, labels = digits["x"][:batch], digits["y"][:batch]
    pixels = np.resize(pixels.swapaxes(0, 1), (steps, batch, 1))
    weights = {
        "w_in": rng.normal(0, 200, (1, neurons)),
        "w_rec": rng.normal(0, 8 / np.sqrt(neurons), (neurons, neurons)),
        "omega": rng.uniform(15, 50, neurons),
        "c": rng.uniform(0.1, 1, neurons),
        "w_out": rng.normal(0, 1 / np.sqrt(neurons), (neurons, 10)),
        "tau_out": np.full(10, 20),
    }
    states = dict.fromkeys("uvqz", (neurons,)) | {"y": (10,)}
    inputs = (pixels / 255).astype(np.float32)
    return Workload(inputs, labels.astype(np.int32), _single(weights), states, "resonator")


def adaptive(batch: int = 64, neurons: int = 36, steps: int = 1300) -> Workload:
    """There is a label for each step."""
    rng = np.random.default_rng(0)
    spikes = np.load(data_folder() / "ecg/train_x.npy")[:batch].swapaxes(0, 1)
    labels = np.load(data_folder() / "ecg/train_y_published.npy")[:batch].T
    weights, states = {}, {"y": (6,)}
    for layer, inputs in ((1, spikes.shape[2]), (2, neurons)):
        weights |= {
            f"w_in{layer}": rng.normal(0, 12 / np.sqrt(inputs), (inputs, neurons)),
            f"w_rec{layer}": np.linalg.qr(rng.normal(size=(neurons, neurons)))[0],
            f"bias{layer}": rng.uniform(0, 30, neurons),
            f"tau_u{layer}": rng.uniform(5, 25, neurons),
            f"tau_w{layer}": rng.uniform(60, 300, neurons),
            f"a{layer}": rng.uniform(0, 1, neurons),
            f"b{layer}": rng.uniform(0, 2, neurons),
        }
        states |= {f"{name}{layer}": (neurons,) for name in "uwz"}
    weights["w_out"] = rng.normal(0, 1 / np.sqrt(neurons), (neurons, 6))
    return Workload(
        np.resize(spikes, (steps, *spikes.shape[1:])).astype(bool),
        np.resize(labels, (steps, batch)).astype(np.int32),
        _single(weights),
        states,
        "adaptive",
    )


def hodgkin_huxley(batch: int = 16, neurons: int = 128, steps: int = 500) -> Workload:
    """Voltages are in millivolts from rest. The sodium and potassium conductances are learned."""
    rng = np.random.default_rng(0)
    weights = {
        "w_in": rng.normal(0.015, 3 / np.sqrt(INPUTS), (INPUTS, neurons)),
        "g_na": rng.uniform(110, 130, neurons),
        "g_k": rng.uniform(33, 39, neurons),
        "w_out": rng.normal(0, 1 / np.sqrt(neurons), (neurons, CLASSES)),
    }
    states = dict.fromkeys("vmhni", (neurons,)) | {"y": (CLASSES,)}
    spikes = rng.random((steps, batch, INPUTS)) < INPUT_RATE
    labels = rng.integers(CLASSES, size=batch, dtype=np.int32)
    return Workload(spikes, labels, _single(weights), states, "hodgkin-huxley")


def hodgkin_huxley_step(
    xp: Any, v: Any, m: Any, h: Any, n: Any, current: Any, g_na: Any, g_k: Any
) -> tuple[Any, Any, Any, Any]:
    """The new v, m, h and n, in the array library `xp`."""

    def relax(x: Any, gain: Any, rate: Any) -> Any:
        """Steps dx/dt = gain - rate x."""
        return x + (gain / rate - x) * (1 - xp.exp(-MILLISECONDS * rate))

    def gate(x: Any, opening: Any, closing: Any) -> Any:
        return relax(x, opening, opening + closing)

    def ramp(s: Any) -> Any:
        """s / (exp(s) - 1), by its series where that would lose digits."""
        is_small = abs(s) < 0.1
        far = xp.where(is_small, 1, s)
        return xp.where(is_small, 1 - s / 2 + s * s / 12, far / (xp.exp(far) - 1))

    m = gate(m, ramp(2.5 - 0.1 * v), 4 * xp.exp(-v / 18))
    h = gate(h, 0.07 * xp.exp(-v / 20), 1 / (xp.exp(3 - 0.1 * v) + 1))
    n = gate(n, 0.1 * ramp(1 - 0.1 * v), 0.125 * xp.exp(-v / 80))
    sodium, potassium, leak = g_na * m**3 * h, g_k * n**4, 0.3
    gain = 115 * sodium - 12 * potassium + 10.6 * leak + current
    return relax(v, gain, sodium + potassium + leak), m, h, n


def write_excerpt(folder: Path, samples: int = 256) -> None:
    """As much of the data as these workloads read, for a machine that has none."""
    for name in ("mnist", "ecg"):
        (folder / name).mkdir(parents=True)
    with np.load(data_folder() / "mnist/test.npz") as digits:
        np.savez(folder / "mnist/test.npz", **{key: digits[key][:samples] for key in "xy"})
    for name in ("ecg/train_x.npy", "ecg/train_y_published.npy"):
        np.save(folder / name, np.load(data_folder() / name)[:samples])


if __name__ == "__main__":
    write_excerpt(Path(sys.argv[1]))
