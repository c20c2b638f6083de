"""Decodes a hand's velocity from neurons whose tuning drifts, beside a decoder that is frozen.

Both are calibrated on the same first minutes. The adaptive one then goes on learning: it answers
each step at once, and hears a tenth of a second later what the velocity really was.
"""

import argparse
from collections import deque
from collections.abc import Iterator

import numpy as np

import spiketrace as st

CHANNELS, NEURONS = 96, 64
CALIBRATION, DRIFT, SCORED = 15_000, 45_000, 10_000  # Steps of 20 ms.
FEEDBACK_DELAY = 5
RATES = {"neuron_rms": 3e-4, "adam": 3e-4, "sgd": 3e-3}


def recording(seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each step's spikes and velocity. After calibration, preferred directions wander."""
    rng = np.random.default_rng(seed)
    preferred = rng.uniform(0, 2 * np.pi, CHANNELS)
    resting = rng.uniform(0.05, 0.25, CHANNELS)
    velocity = np.zeros(2)
    for t in range(CALIBRATION + DRIFT):
        velocity = 0.98 * velocity + 0.2 * rng.normal(size=2)
        if t >= CALIBRATION:
            preferred += 0.012 * rng.normal(size=CHANNELS)
        along = velocity[0] * np.cos(preferred) + velocity[1] * np.sin(preferred)
        yield rng.random((1, CHANNELS)) < resting * (1 + 0.6 * along), velocity[None]


def make_decoder(optimizer: str, seed: int) -> st.Learner:
    model = st.nn.Sequential(
        st.nn.Linear(CHANNELS, NEURONS, seed=seed),
        st.nn.Lif(NEURONS, tau=3),
        st.nn.LeakyReadout(NEURONS, 2, tau=3, seed=seed + 1),
    )
    return st.compile(
        model,
        inputs=("batch", CHANNELS),
        loss=st.losses.squared_error,
        optimizer=st.Optimizer(optimizer, RATES[optimizer]),
    )


def r_squared(decoded: np.ndarray, true: np.ndarray) -> float:
    return float(1 - np.sum((decoded - true) ** 2) / np.sum((true - true.mean(0)) ** 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--optimizer", choices=RATES, default="neuron_rms")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    adaptive, frozen = (make_decoder(args.optimizer, args.seed) for _ in range(2))
    on_its_way: deque[np.ndarray] = deque()
    rows = []
    for t, (spikes, velocity) in enumerate(recording(args.seed)):
        rows.append([velocity, adaptive.predict(spikes).outputs, frozen.predict(spikes).outputs])
        on_its_way.append(velocity)
        if len(on_its_way) > FEEDBACK_DELAY:
            heard = on_its_way.popleft()
            adaptive.learn(heard, delay=FEEDBACK_DELAY)
            if t < CALIBRATION:
                frozen.learn(heard, delay=FEEDBACK_DELAY)

    true, decoded, stale = np.concatenate(rows, 1)
    calibrated, at_the_end = slice(CALIBRATION - SCORED // 2, CALIBRATION), slice(-SCORED, None)
    print(f"after calibration: R² {r_squared(decoded[calibrated], true[calibrated]):.3f}")
    print(f"after the drift, adaptive: R² {r_squared(decoded[at_the_end], true[at_the_end]):.3f}")
    print(f"after the drift, frozen: R² {r_squared(stale[at_the_end], true[at_the_end]):.3f}")


if __name__ == "__main__":
    main()
