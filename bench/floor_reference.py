"""The reference workload in floor.cpp, compiled for this very machine."""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from workload import INPUTS, Gradient, Rule, Weights, Workload

FLAGS = "-std=c++20 -O3 -march=native -mprefer-vector-width=512 -ffast-math -fopenmp -shared -fPIC"


def prepare(workload: Workload, rule: Rule) -> Gradient:
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_name("floor.cpp"), f"{folder}/floor.so"
        subprocess.run(["c++", *FLAGS.split(), source, "-o", built], check=True)
        floor = ctypes.CDLL(built)
    floor.gradient.restype = ctypes.c_double
    hidden = np.concatenate([workload.weights["w_in"], workload.weights["w_rec"]])
    readout = workload.weights["w_out"].copy()
    floor.set_weights(hidden.ctypes, readout.ctypes)

    def gradient() -> tuple[float, Weights]:
        decay = ctypes.c_float(rule.decay or 0)
        loss = floor.gradient(
            workload.spikes.ctypes, workload.labels.ctypes, decay, hidden.ctypes, readout.ctypes
        )
        return loss, {"w_in": hidden[:INPUTS], "w_rec": hidden[INPUTS:], "w_out": readout}

    return gradient
