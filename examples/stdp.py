"""Pair-based spike-timing-dependent plasticity inside a step, and the window that it traces out."""

from typing import Any

import numpy as np

import spiketrace as st

POTENTIATION, TAU_PRE = 0.01, 20
DEPRESSION, TAU_POST = 0.012, 30
START = 0.5


class Pairs(st.Module):
    """One synapse from source i to target i. The input says when each of the two fires."""

    def __init__(self, size: int) -> None:
        ends = np.arange(size)
        self.synapses = st.COO((st.State(size, START), ends, ends), shape=(size, size))
        self.pre_trace = st.nn.ExponentialSynapse(size, TAU_PRE)
        self.post_trace = st.nn.ExponentialSynapse(size, TAU_POST)

    def step(self, x: Any) -> Any:
        pre, post = x[:, 0], x[:, 1]
        current = pre @ self.synapses
        self.synapses.update_on_pre(pre, -DEPRESSION * self.post_trace(post), 0, 1, inplace=True)
        self.synapses.update_on_post(POTENTIATION * self.pre_trace(pre), post, 0, 1, inplace=True)
        return current


def weight_changes(lags: np.ndarray) -> np.ndarray:
    """For a target that fires each of `lags` steps after its source."""
    size, reach = len(lags), abs(lags).max()
    spikes = np.zeros((2 * reach + 1, 1, 2, size), bool)
    spikes[reach, 0, 0] = True
    spikes[reach + lags, 0, 1, np.arange(size)] = True
    learner = st.compile(Pairs(size), inputs=("batch", 2, size), dtype="float64")
    learner.run(spikes, carry=True)
    return learner.state()["synapses.data"][0] - START


if __name__ == "__main__":
    lags = np.array([-40, -20, -5, -1, 1, 5, 20, 40])
    for lag, change in zip(lags, weight_changes(lags), strict=True):
        print(f"{lag:4} {change:+.5f}")
