"""A workload in its file of floors/, compiled for this very machine and these very sizes."""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from workload import Gradient, Rule, Weights, Workload

FLAGS = "-std=c++20 -O3 -march=native -mprefer-vector-width=512 -ffast-math -fopenmp -shared -fPIC"
# The compiler then knows that the floor's own functions and data are not replaced at load time.
FLAGS += " -fno-semantic-interposition"


def _build(workload: Workload, rule: Rule, threads: int, dtype: str) -> ctypes.CDLL:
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
    defines = [f"-DFLOOR_{name}={value}" for name, value in macros.items()]
    source = Path(__file__).with_name("floors") / f"{workload.model}.cpp"
    with tempfile.TemporaryDirectory() as folder:
        built = f"{folder}/floor.so"
        subprocess.run(["c++", *FLAGS.split(), *defines, source, "-o", built], check=True)
        return ctypes.CDLL(built)


def _pointers(arrays: Weights) -> ctypes.Array:
    return (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays.values()))


def prepare(workload: Workload, rule: Rule, threads: int = 2, dtype: str = "float32") -> Gradient:
    floor = _build(workload, rule, threads, dtype)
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
