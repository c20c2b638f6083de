"""One step of the reference network, without learning, as a loop written for Numba."""

import itertools
from collections.abc import Callable

import numba
import numpy as np
from workload import MEMBRANE_LEAK, READOUT_LEAK, Workload


@numba.njit(fastmath=True)
def _step(x, w_in, w_rec, w_out, v, y):
    fired = np.flatnonzero(v > 1)
    v *= np.float32(MEMBRANE_LEAK)
    for i in fired:
        v[i] -= 1
        for j in range(v.size):
            v[j] += w_rec[i, j]
    for i in range(x.size):
        if x[i]:
            for j in range(v.size):
                v[j] += w_in[i, j]
    y *= np.float32(READOUT_LEAK)
    for i in range(v.size):
        if v[i] > 1:
            for j in range(y.size):
                y[j] += w_out[i, j]


def prepare_inference(workload: Workload) -> Callable[[], np.ndarray]:
    """Each call takes the next step, and gives its outputs in an array that it reuses."""
    w_in, w_rec, w_out = workload.weights.values()
    v, y = (np.zeros(size, np.float32) for size in w_out.shape)
    steps = itertools.cycle(list(workload.spikes[:, 0]))

    def step() -> np.ndarray:
        _step(next(steps), w_in, w_rec, w_out, v, y)
        return y

    return step
