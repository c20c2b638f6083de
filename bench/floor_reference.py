"""A workload in its file of floors/, compiled for this very machine and these very sizes."""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from workload import LEARNING_RATE, Gradient, Rule, Weights, Workload

FLAGS = "-std=c++20 -O3 -march=native -mprefer-vector-width=512 -ffast-math -fopenmp -shared -fPIC"
# The compiler then knows that the floor's own functions and data are not replaced at load time.
FLAGS += " -fno-semantic-interposition"


def _build(name: str, workload: Workload, rule: Rule, threads: int, dtype: str) -> ctypes.CDLL:
    steps, batch, inputs = workload.spikes.shape
    neurons, classes = workload.weights["w_out"].shape
    macros = {
        "REAL": {"float32": "float", "float64": "double"}[dtype],
        "STEPS": steps,
        "BATCH": batch,
        "INPUTS": inputs,
        "NEURONS": neurons,
        "CLASSES": classes,
        "ONLINE": "false" if rule.name == "bptt" else "true",
        "THREADS": threads,
    }
    defines = [f"-DFLOOR_{key}={value}" for key, value in macros.items()]
    source = Path(__file__).with_name("floors") / f"{name}.cpp"
    with tempfile.TemporaryDirectory() as folder:
        built = f"{folder}/floor.so"
        subprocess.run(["c++", *FLAGS.split(), *defines, source, "-o", built], check=True)
        return ctypes.CDLL(built)


def _pointers(arrays: Weights) -> ctypes.Array:
    return (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays.values()))


def prepare(workload: Workload, rule: Rule, threads: int = 2, dtype: str = "float32") -> Gradient:
    floor = _build(workload.model, workload, rule, threads, dtype)
    floor.gradient.restype = ctypes.c_double
    weights = {name: np.ascontiguousarray(w, dtype) for name, w in workload.weights.items()}
    grads = {name: np.empty_like(w) for name, w in weights.items()}
    inputs, labels = map(np.ascontiguousarray, (workload.spikes, workload.labels))
    decay = ctypes.c_double(rule.decay or 0)
    floor.set_weights(_pointers(weights))

    def gradient() -> tuple[float, Weights]:
        arrays = _pointers(weights), _pointers(grads)
        return floor.gradient(inputs.ctypes, labels.ctypes, decay, *arrays), grads

    return gradient


def prepare_stream(
    workload: Workload, rule: Rule
) -> Callable[[int], tuple[np.ndarray, np.ndarray]]:
    """Each call takes so many more steps, and gives the seconds and the loss of each."""
    floor = _build("lif_stream", workload, rule, 1, "float32")
    taken = 0

    def take_steps(count: int) -> tuple[np.ndarray, np.ndarray]:
        nonlocal taken
        seconds, losses = np.zeros(count), np.zeros(count)
        floor.run_stream(
            _pointers(workload.weights),
            workload.spikes.ctypes,
            int(workload.labels[0]),
            ctypes.c_double(rule.decay or 0),
            ctypes.c_double(LEARNING_RATE),
            taken,
            count,
            losses.ctypes,
            seconds.ctypes,
        )
        taken += count
        return seconds, losses

    return take_steps
