"""Times one contestant in a process of its own, so that no thread pool or cache is shared."""

import importlib
import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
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


def measure(contestant: Contestant, workload: Workload) -> Measurement:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure_here, contestant, workload).result()


def _measure_here(contestant: Contestant, workload: Workload) -> Measurement:
    os.environ["XLA_FLAGS"] = contestant.xla_flags
    os.environ["JAX_PLATFORMS"] = contestant.settings.get("device", "cpu")
    os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "float32"  # On a GPU it would drop to 10 bits.
    module = importlib.import_module(contestant.module)

    start = time.perf_counter()
    gradient = module.prepare(workload, contestant.rule, **contestant.settings)
    gradient()
    cold = time.perf_counter() - start

    times: list[float] = []
    while len(times) < MIN_CALLS or sum(times) < MIN_SECONDS:
        start = time.perf_counter()
        loss, grads = gradient()
        times.append(time.perf_counter() - start)
    steady = statistics.median(times)
    # The last call's results are the ones checked: state leaking between calls would show in them.
    return Measurement(steady, cold - steady, loss, {k: _on_host(g) for k, g in grads.items()})


def _on_host(array: Any) -> np.ndarray:
    return np.array(array.cpu().numpy() if hasattr(array, "cpu") else array)
