"""Each workload run forwards in plain NumPy and float64, for its true loss and its activity."""

from collections.abc import Callable, Iterator

import numpy as np
import published
from numpy.lib.stride_tricks import sliding_window_view
from workload import MEMBRANE_LEAK, READOUT_LEAK, Weights, Workload

State = dict[str, np.ndarray]
# Updates the hidden states, and returns the output of each hidden layer.
Step = Callable[[Weights, State, np.ndarray], list[np.ndarray]]


def _fire(s: State, name: str, current: np.ndarray) -> np.ndarray:
    s[name] = MEMBRANE_LEAK * s[name] + current - (s[name] > 1)
    return s[name] > 1


def _lif(w: Weights, s: State, x: np.ndarray) -> list[np.ndarray]:
    return [_fire(s, "v", x @ w["w_in"] + (s["v"] > 1) @ w["w_rec"])]


def _convolutional(w: Weights, s: State, x: np.ndarray) -> list[np.ndarray]:
    layers = []
    for name, kernel in (("v", w["w_in"]), ("v2", w["w_in2"])):
        patches = sliding_window_view(x, kernel.shape[:2], (1, 2))[:, ::2, ::2]
        x = _fire(s, name, np.tensordot(patches, kernel, ((4, 5, 3), (0, 1, 2))))
        layers.append(x)
    return layers


def _gru(w: Weights, s: State, x: np.ndarray) -> list[np.ndarray]:
    both = np.hstack([x, s["v"]])
    update, reset = (1 / (1 + np.exp(-both @ w[name])) for name in ("w_update", "w_reset"))
    fresh = np.tanh(np.hstack([x, reset * s["v"]]) @ w["w_fresh"])
    s["v"] = (1 - update) * s["v"] + update * fresh
    return [s["v"]]


def _resonator(w: Weights, s: State, x: np.ndarray) -> list[np.ndarray]:
    u, v, q, omega, dt = s["u"], s["v"], s["q"], w["omega"], published.RESONATOR_STEP
    b = (np.sqrt(1 - (dt * omega) ** 2) - 1) / dt - abs(w["c"]) - q
    s["u"] = u + dt * (b * u - omega * v + x @ w["w_in"] + s["z"] @ w["w_rec"])
    s["v"] = v + dt * (omega * u + b * v)
    s["z"] = s["u"] > 1 + q
    s["q"] = published.REFRACTORY_LEAK * q + s["z"]
    return [s["z"]]


def _adaptive(w: Weights, s: State, x: np.ndarray) -> list[np.ndarray]:
    for n in "12":
        alpha, beta = np.exp(-1 / w["tau_u" + n]), np.exp(-1 / w["tau_w" + n])
        current = x @ w["w_in" + n] + s["z" + n] @ w["w_rec" + n] + w["bias" + n]
        p = alpha * s["u" + n] + (1 - alpha) * (current - s["w" + n])
        x = s["z" + n] = p > 1
        s["u" + n] = p * ~x
        drive = w["a" + n] * s["u" + n] + w["b" + n] * x
        s["w" + n] = beta * s["w" + n] + (1 - beta) * published.ADAPTATION_GAIN * drive
    return [s["z1"], s["z2"]]


def _hodgkin_huxley(w: Weights, s: State, x: np.ndarray) -> list[np.ndarray]:
    s["i"] = published.CURRENT_LEAK * s["i"] + x @ w["w_in"]
    new = published.hodgkin_huxley_step(np, *(s[name] for name in "vmhni"), w["g_na"], w["g_k"])
    s.update(zip("vmhn", new, strict=True))
    return [0.02 * s["v"] > 1]


STEPS: dict[str, Step] = {
    "lif": _lif,
    "resonator": _resonator,
    "adaptive": _adaptive,
    "hodgkin-huxley": _hodgkin_huxley,
    "gru": _gru,
    "convolutional": _convolutional,
}


def _readout(model: str, w: Weights) -> tuple[np.ndarray | float, np.ndarray | float]:
    """Its leak, and the gain of its input."""
    if model not in ("resonator", "adaptive"):
        return READOUT_LEAK, 1
    leak = np.exp(-1 / w["tau_out"]) if model == "resonator" else published.ADAPTIVE_READOUT_LEAK
    return leak, 1 - leak


def _run(workload: Workload) -> Iterator[list[float]]:
    """Yields each step's loss, and then the fraction of each layer that is not zero."""
    steps, batch = workload.spikes.shape[:2]
    w = {name: values.astype(float) for name, values in workload.weights.items()}
    s = {name: np.zeros((batch, *shape)) for name, shape in workload.states.items()}
    leak, gain = _readout(workload.model, w)
    labels = np.broadcast_to(workload.labels, (steps, batch))
    for x, wanted in zip(workload.spikes, labels, strict=True):
        layers = STEPS[workload.model](w, s, x)
        y = s["y"] = leak * s["y"] + gain * (layers[-1].reshape(batch, -1) @ w["w_out"])
        loss = np.mean(np.logaddexp.reduce(y, axis=1) - y[np.arange(batch), wanted])
        yield [loss, *(np.count_nonzero(layer) / layer.size for layer in layers)]


def simulate(workload: Workload) -> tuple[float, list[float]]:
    """Returns the loss, and the fraction of each hidden layer that is active in a step."""
    loss, *activity = np.mean(list(_run(workload)), axis=0).tolist()
    return loss, activity
