"""Times one learning step with its weight update, at batch 1, beside braintrace."""

import importlib
import multiprocessing
import os
import time

import numpy as np
from contestants import CONTESTANTS, Contestant
from workload import make_workload

STEPS, COMPARED = 5000, 50


def stream(contestant: Contestant) -> tuple[np.ndarray, np.ndarray]:
    """The microseconds that each step took, and its loss."""
    os.environ["XLA_FLAGS"] = contestant.xla_flags
    module = importlib.import_module(contestant.module)
    step = module.prepare_stream(make_workload(batch=1, steps=1000), contestant.rule)
    times, losses = np.zeros(STEPS), np.zeros(STEPS)
    for k in range(STEPS):
        start = time.perf_counter()
        losses[k] = step()
        times[k] = 1e6 * (time.perf_counter() - start)
    return times[COMPARED:], losses[:COMPARED]


def main() -> None:
    best = {}
    for name in ["spiketrace-pp_prop", "braintrace-pp_prop"] * 3:
        with multiprocessing.get_context("spawn").Pool(1) as process:
            result = process.apply(stream, [CONTESTANTS[name]])
        best[name] = min(best.get(name, result), result, key=lambda found: np.median(found[0]))
    for name, (times, _) in best.items():
        print(f"{name}: median {np.median(times):.0f} µs, p99 {np.percentile(times, 99):.0f} µs")
    (ours, our_losses), (peer, peer_losses) = best.values()
    np.testing.assert_allclose(our_losses, peer_losses, rtol=1e-3)
    print(f"{np.median(peer) / np.median(ours):.1f} times; the first {COMPARED} losses agree")


if __name__ == "__main__":
    main()
