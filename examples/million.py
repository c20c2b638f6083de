"""A million neurons with 1000 generated synapses each, driven by Poisson spikes.

python examples/million.py [steps]
"""

import sys
import time
from pathlib import Path
from typing import Any

import spiketrace as st

NEURONS, SYNAPSES = 1_000_000, 1000


class Million(st.Module):
    def __init__(self) -> None:
        self.weights = st.JITCNormalR(
            (-0.005, 0.05, SYNAPSES / NEURONS, 1), shape=(NEURONS, NEURONS)
        )
        self.drive = st.nn.Poisson(NEURONS, 0.02)
        self.v = st.State(NEURONS)

    def step(self, _: Any) -> Any:
        spikes = st.record("spikes", self.v.value > 1)
        self.v.value = (
            0.9 * self.v.value * (1 - spikes) + spikes @ self.weights + 0.85 * self.drive()
        )
        return spikes


def peak_megabytes() -> int:
    # getrusage would count the peak of the process that started this one.
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 // 10**6


if __name__ == "__main__":
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    learner = st.compile(Million(), inputs=("batch", 1))
    start = time.perf_counter()
    record = learner.simulate(steps, record_spikes=["spikes"]).spikes["spikes"]
    seconds = time.perf_counter() - start
    print(f"{len(record.steps)} spikes in {seconds:.2f} s, with a peak of {peak_megabytes()} MB")
