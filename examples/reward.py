"""Learns which action each cue calls for, from one late reward, with three_factor.

The neurons spike at random. Each keeps the log-probability of what it did as a state, so that its
synapses' eligibility traces are the score function, and reward times trace is REINFORCE.
"""

import numpy as np

import spiketrace as st

ACTIONS, CHANNELS, CUE_STEPS, STEPS, BATCH = 4, 20, 20, 40, 32


class Agent(st.Module):
    def __init__(self) -> None:
        self.w = st.Param(np.zeros((CHANNELS, ACTIONS)))
        self.log_probability = st.State(ACTIONS)
        self.votes = st.State(ACTIONS, trace=False)

    def step(self, x: st.Value) -> st.Value:
        u = x @ self.w - 3
        fired = st.random_uniform(ACTIONS) < st.sigmoid(u)
        self.log_probability.value = 0.98 * self.log_probability.value + fired * u - st.softplus(u)
        self.votes.value += fired
        return self.votes.value


def punishment(votes: st.Value, wanted: st.Value) -> st.Value:
    """One number for all synapses: -1 if the wanted action leads alone, and otherwise 1."""
    chosen = st.one_hot(wanted, ACTIONS)
    return 1 - 2 * (st.sum(votes * chosen, -1) > st.max(votes * (1 - chosen), -1))


def main() -> None:
    rng = np.random.default_rng(0)
    cue_rates = 0.3 * (rng.random((ACTIONS, CHANNELS)) < 0.3)
    at_the_end = np.broadcast_to(np.arange(STEPS)[:, None] == STEPS - 1, (STEPS, BATCH))
    learner = st.compile(
        Agent(),
        "three_factor",
        inputs=("batch", CHANNELS),
        modulator=punishment,
        optimizer=st.Optimizer("adam", 0.03),
    )
    rewarded = []
    for _ in range(400):
        cues = rng.integers(ACTIONS, size=BATCH)
        x = rng.random((STEPS, BATCH, CHANNELS)) < cue_rates[cues]
        x[CUE_STEPS:] = False
        rewarded.append((1 - learner.train(x, cues, at_the_end).loss) / 2)
    print(f"rewarded in {np.mean(rewarded[:5]):.3f} of trials at first")
    print(f"rewarded in {np.mean(rewarded[-20:]):.3f} of trials at last")


if __name__ == "__main__":
    main()
