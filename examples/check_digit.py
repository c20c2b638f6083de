"""Networks hear a spoken code with a check digit. Rules accept it only when it is known."""

import argparse
from pathlib import Path

import numpy as np

import spiketrace as st

DIGITS, STEPS, CHANNELS = 4, 100, 256
# A reading is one digit for each place. The last is the check digit, so they add up to 0 mod 10.
RULES = f"""
    sum(0, 0).
    sum(P + 1, (S + D) \\ 10) :- sum(P, S), digit(P, D).
    :- not sum({DIGITS}, 0).
    accept(P, D) :- &k{{digit(P, D)}}, P = 0..{DIGITS - 1}, D = 0..9.
"""


def read_digits(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Spikes [time, recording, channel] and labels."""
    data = st.load_dataset(path, binning=st.Binning(dt=0.01, steps=STEPS), inputs=CHANNELS)
    return data.inputs, data.targets


def train(spikes: np.ndarray, labels: np.ndarray, seed: int, epochs: int) -> st.Learner:
    np.random.seed(seed)
    network = st.nn.Sequential(
        st.nn.Linear(CHANNELS, 128),
        st.nn.AdaptiveLif(128, tau=st.nn.TimeConstant(6, 3), recurrent=True),
        st.nn.LeakyReadout(128, 10, tau=20),
    )
    learner = st.compile(
        network,
        st.Rule("d_rtrl", window=1),
        inputs=("batch", CHANNELS),
        loss=st.losses.cross_entropy,
    )
    parts = np.array_split(np.random.permutation(len(labels)), len(labels) // 16)
    batches = [(spikes[:, part], labels[part]) for part in parts]
    learner.fit(
        batches,
        epochs,
        optimizer=st.Optimizer("adam", 5e-3, clip_norm=1),
        schedule=st.Schedule("cosine"),
    )
    return learner


def readings(heard: list[np.ndarray]) -> np.ndarray:
    """[place and digit, reading]: every way to believe one of the networks at each place."""
    codes = np.stack(np.meshgrid(*map(np.unique, heard))).reshape(DIGITS, 1, -1)
    return (codes == np.arange(10)[:, None]).reshape(DIGITS * 10, -1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds train.h5 and test.h5")
    parser.add_argument("--networks", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--codes", type=int, default=2000)
    args = parser.parse_args()

    training, (spikes, labels) = (
        read_digits(args.folder / name) for name in ("train.h5", "test.h5")
    )
    scores = np.stack(
        [
            train(*training, seed, args.epochs).run(spikes).outputs.sum(0)
            for seed in range(args.networks)
        ]
    )
    votes, together = scores.argmax(-1).T, scores.sum(0).argmax(-1)
    places = [(place, digit) for place in range(DIGITS) for digit in range(10)]
    program = st.logic.Program(RULES, inputs=[f"digit({p},{d})" for p, d in places])

    rng = np.random.default_rng(0)
    accepted = wrong = argmax_wrong = 0
    for _ in range(args.codes):
        code = list(rng.integers(10, size=DIGITS - 1))
        code.append(-sum(code) % 10)
        spoken = [rng.choice(np.flatnonzero(labels == digit)) for digit in code]
        argmax_wrong += list(together[spoken]) != code
        for view in program.solve(readings(list(votes[spoken]))).world_views:
            known = [d for p, d in places if view.status(f"accept({p},{d})") == "known"]
            accepted += len(known) == DIGITS
            wrong += len(known) == DIGITS and known != code
    print(f"argmax accepts every code, with the error rate {argmax_wrong / args.codes:.4f}")
    share, error = accepted / args.codes, wrong / max(accepted, 1)
    print(f"the rules accept the share {share:.4f}, with the error rate {error:.4f}")


if __name__ == "__main__":
    main()
