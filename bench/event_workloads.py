"""The inputs of the event benchmarks, and how each side reports."""

import json
import statistics
import timeit
from collections.abc import Callable, Iterable

import numpy as np

CASES = [
    "compact-1000000",
    "stored-100",
    "stored-1000",
    "generated-100",
    "generated-1000",
    "dense-4096",
    "coba-4000",
    "coba-40000",
]
ACTIVITY, NEURONS, VECTORS = 0.01, 100_000, 200
COBA_STEPS = 10_000


def parse(case: str) -> tuple[str, int]:
    kind, size = case.split("-")
    return kind, int(size)


def spike_vectors(size: int) -> np.ndarray:
    """So many different ones that the rows they pick do not stay in the cache."""
    return np.random.default_rng(0).random((VECTORS, size), np.float32) < ACTIVITY


def stored_synapses(each: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(1)
    targets = np.sort(rng.integers(NEURONS, size=(NEURONS, each), dtype=np.int32), axis=1)
    offsets = np.arange(NEURONS + 1, dtype=np.int32) * each
    return rng.random(targets.size, np.float32), targets.ravel(), offsets


def dense_weights(size: int) -> np.ndarray:
    return np.random.default_rng(1).random((size, size), np.float32)


def coba_network(neurons: int) -> tuple[np.ndarray, np.ndarray]:
    """The targets and starting voltages that examples/coba.py draws."""
    rng = np.random.default_rng(0)
    return rng.integers(neurons, size=(neurons, 80), dtype=np.int32), rng.normal(-55, 2, neurons)


def report(variants: Iterable[Callable[[], float]], calls: int) -> None:
    """Prints the median time of the fastest variant, divided by the `calls` that it makes."""
    results = []
    for run in variants:
        total = float(run())
        results.append((statistics.median(timeit.repeat(run, number=1, repeat=5)) / calls, total))
    print(json.dumps(dict(zip(("seconds", "total"), min(results), strict=True))))
