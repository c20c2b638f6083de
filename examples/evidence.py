"""Evidence accumulation (Bellec et al. 2020): after a delay, say which side had more of 7 cues."""

import argparse

import numpy as np

import spiketrace as st

CUES, CUE_STEPS, GAP_STEPS, RECALL_STEPS = 7, 100, 50, 150
GROUP = 10  # Channels for each of: left, right, recall and noise.
SIGNAL_RATE, NOISE_RATE = 0.04, 0.01
BATCH, NEURONS = 32, 64


def trials(rng: np.random.Generator, delay: int, count: int = BATCH) -> tuple[np.ndarray, ...]:
    """Spikes [time, trial, channel], each trial's label, and a mask of the recall period."""
    sides = rng.integers(2, size=(CUES, count))
    rates = np.zeros((CUES * (CUE_STEPS + GAP_STEPS) + delay + RECALL_STEPS, count, 4), np.float32)
    for cue, side in enumerate(sides):
        start = cue * (CUE_STEPS + GAP_STEPS)
        rates[start : start + CUE_STEPS, np.arange(count), side] = SIGNAL_RATE
    rates[-RECALL_STEPS:, :, 2], rates[..., 3] = SIGNAL_RATE, NOISE_RATE
    spikes = rng.random((*rates.shape, GROUP), np.float32) < rates[..., None]
    return spikes.reshape(len(rates), count, -1), sides.sum(0) // 4, rates[..., 2] > 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delay", type=int, default=1000)
    parser.add_argument("--updates", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    np.random.seed(args.seed)
    rng = np.random.default_rng(args.seed)
    model = st.nn.Sequential(
        st.nn.Linear(4 * GROUP, NEURONS, bias=False, weight_scale=3),
        st.nn.AdaptiveLif(NEURONS, tau_adaptation=2 * args.delay, adaptation=0.05, recurrent=True),
        st.nn.LeakyReadout(NEURONS, 2, tau=20, weight_scale=10),
    )
    options = {"inputs": ("batch", 4 * GROUP), "loss": st.losses.cross_entropy}
    learner = st.compile(model, "e_prop", **options)
    for update in range(args.updates):
        learner.optimizer = st.Optimizer("adam", 0.02 * (1 - update / args.updates))
        learner.train(*trials(rng, args.delay))
    print(f"accuracy {learner.score(trials(rng, args.delay) for _ in range(32)).accuracy:.3f}")

    # A thread takes scratch memory only once it gets work, so with several the count can vary.
    learner = st.compile(model, "e_prop", threads=1, **options)
    for delay in (args.delay, 10 * args.delay):
        learner.grad(*trials(rng, delay), keep_outputs=False)
        print(
            f"a gradient with a delay of {delay} holds {learner.execution_trace.peak_bytes} bytes"
        )


if __name__ == "__main__":
    main()
