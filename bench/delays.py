"""Times a layer with learnable delays beside the same layer with none."""

import argparse
import itertools
import time
from collections.abc import Callable

import numpy as np

import spiketrace as st

INPUTS, NEURONS, CLASSES, STEPS, BATCH, ACTIVITY = 140, 256, 20, 250, 32, 0.05
LONGEST = (25, 100, 400, 1600)
ROUNDS = 15


def learner_of(threads: int, **delays: object) -> st.Learner:
    kind = st.nn.DelayedLinear if delays else st.nn.Linear
    model = st.nn.Sequential(
        kind(INPUTS, NEURONS, seed=0, **delays),
        st.nn.AdaptiveLif(NEURONS, seed=0),
        st.nn.LeakyReadout(NEURONS, CLASSES, seed=0),
    )
    return st.compile(
        model,
        inputs=("batch", INPUTS),
        loss=st.losses.cross_entropy,
        optimizer=st.Optimizer(),
        threads=threads,
    )


def calls_of(learner: st.Learner) -> dict[str, tuple[Callable[[], object], int]]:
    """Each with the number of repeats that make one timing."""
    rng = np.random.default_rng(0)
    x, labels = rng.random((STEPS, BATCH, INPUTS)) < ACTIVITY, rng.integers(CLASSES, size=BATCH)
    rows = itertools.cycle(x[:, :1].copy())
    return {
        "train a batch": (lambda: learner.train(x, labels), 1),
        "learn one step": (lambda: learner.step(next(rows), labels[:1]), 100),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    threads = parser.parse_args().threads
    calls = {"none": calls_of(learner_of(threads))}
    for per, longest in itertools.product(("synapse", "source"), LONGEST):
        calls[f"each {per}, up to {longest}"] = calls_of(
            learner_of(threads, max_delay=longest, delay_per=per)
        )
    for task in calls["none"]:
        seconds: dict[str, list[float]] = {name: [] for name in calls}
        for _, name in itertools.product(range(ROUNDS), calls):
            call, repeats = calls[name][task]
            start = time.perf_counter()
            for _ in range(repeats):
                call()
            seconds[name].append((time.perf_counter() - start) / repeats)
        print(task)
        for name, times in seconds.items():
            ratio = np.median(times) / np.median(seconds["none"])
            print(f"  {name:26}{1e3 * np.median(times):9.3f} ms{ratio:6.1f} times")


if __name__ == "__main__":
    main()
