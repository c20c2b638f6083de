"""Times one contestant in a process of its own, so that no thread pool or cache is shared."""

import importlib
import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from contestants import Contestant
from workload import Weights, Workload

MIN_CALLS, MIN_SECONDS = 5, 3.0


@dataclass(frozen=True)
class Measurement:
    seconds: float  # The median of the steady calls.
    compile_seconds: float  # Set-up after import, plus the first call's excess over a steady one.
    loss: float
    grads: Weights
    held_bytes: int  # By which the process has grown since before the first call.


def measure(contestant: Contestant, workload: Workload, quickly: bool = False) -> Measurement:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure_here, contestant, workload, quickly).result()


def _measure_here(contestant: Contestant, workload: Workload, quickly: bool) -> Measurement:
    os.environ["XLA_FLAGS"] = contestant.xla_flags
    os.environ["JAX_PLATFORMS"] = contestant.settings.get("device", "cpu")
    os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "float32"  # On a GPU it would drop to 10 bits.
    module = importlib.import_module(contestant.module)

    start = time.perf_counter()
    gradient = module.prepare(workload, contestant.rule, **contestant.settings)
    resident = _resident_bytes()
    gradient()
    cold = time.perf_counter() - start

    times: list[float] = []
    while len(times) < (1 if quickly else MIN_CALLS) or sum(times) < (
        0.7 if quickly else MIN_SECONDS
    ):
        start = time.perf_counter()
        loss, grads = gradient()
        times.append(time.perf_counter() - start)
    steady = statistics.median(times)
    # The last call's results are the ones checked: state leaking between calls would show in them.
    held = _resident_bytes() - resident
    return Measurement(
        steady, cold - steady, loss, {k: _on_host(g) for k, g in grads.items()}, held
    )


def _on_host(array: Any) -> np.ndarray:
    return np.array(array.cpu().numpy() if hasattr(array, "cpu") else array)


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
