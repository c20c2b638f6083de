"""The benchmark networks of Vogels and Abbott (2005), as ordinary traced models.

    python examples/coba.py [coba|cuba] [neurons]

Times are in milliseconds, and voltages in millivolts.
"""

import sys
from typing import Any

import numpy as np

import spiketrace as st

DT, TAU, TAU_EXCITATION, TAU_INHIBITION = 0.1, 20, 5, 10
THRESHOLD, RESET, DRIVE = -50, -60, 20
REFRACTORY_STEPS, TARGETS = 50, 80
STEPS_A_SECOND = 10_000


def random_targets(neurons: int, rng: np.random.Generator) -> np.ndarray:
    return rng.integers(neurons, size=(neurons, TARGETS), dtype=np.int32)


class Network(st.Module):
    """80% excitatory and 20% inhibitory neurons, with exponential synapses."""

    weights: tuple[float, float]

    def __init__(self, neurons: int, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self.excitatory = neurons * 4 // 5
        parts = np.split(random_targets(neurons, rng), [self.excitatory])
        self.to_excite, self.to_inhibit = (
            st.FixedNumPerPre((weight, targets), shape=(len(targets), neurons))
            for weight, targets in zip(self.weights, parts, strict=True)
        )
        self.ge = st.nn.ExponentialSynapse(neurons, TAU_EXCITATION / DT)
        self.gi = st.nn.ExponentialSynapse(neurons, TAU_INHIBITION / DT)
        self.ready = st.nn.Refractory(neurons, REFRACTORY_STEPS - 1)
        self.v = st.State(neurons, rng.normal(-55, 2, neurons))

    def relax(self, v: Any, ge: Any, gi: Any) -> Any:
        raise NotImplementedError

    def step(self, _: Any) -> Any:
        spikes = st.record("spikes", self.v.value >= THRESHOLD)
        ge = self.ge(spikes[:, : self.excitatory] @ self.to_excite)
        gi = self.gi(spikes[:, self.excitatory :] @ self.to_inhibit)
        v = self.v.value - (THRESHOLD - RESET) * spikes
        self.v.value = st.where(self.ready(spikes), self.relax(v, ge, gi), v)
        return spikes


class Coba(Network):
    """tau v' = (-60 - v) + ge (0 - v) + gi (-80 - v) + drive"""

    weights = 0.6, 6.7

    def relax(self, v: Any, ge: Any, gi: Any) -> Any:
        conductance = 1 + ge + gi
        rest = (DRIVE - 60 - 80 * gi) / conductance
        return rest + (v - rest) * st.exp(-DT / TAU * conductance)


class Cuba(Network):
    """tau v' = (-49 - v) + ge + gi + drive"""

    weights = 1.62, -9

    def relax(self, v: Any, ge: Any, gi: Any) -> Any:
        rest = DRIVE - 49 + ge + gi
        return rest + (v - rest) * np.exp(-DT / TAU)


def firing_rate(kind: str = "coba", neurons: int = 4000) -> float:
    """The mean rate over one second, in hertz."""
    learner = st.compile({"coba": Coba, "cuba": Cuba}[kind](neurons), inputs=("batch", 1))
    record = learner.simulate(STEPS_A_SECOND, record_spikes=["spikes"]).spikes["spikes"]
    return len(record.steps) / neurons


if __name__ == "__main__":
    print(f"{firing_rate(*sys.argv[1:2], *map(int, sys.argv[2:3])):.1f} Hz")
