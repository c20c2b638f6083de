"""What the examples that learn spoken digits from rules have in common."""

import argparse
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import spiketrace as st

STEPS, CHANNELS, NEURONS, BATCH = 100, 256, 256, 16
# The network, as the rules know it: it says which digit D it hears in recording X of a group.
EAR = f"nn(ear, [X], D, {list(range(10))}) :: digit(X, D).\n"


@dataclass
class Recordings:
    spikes: np.ndarray  # [time, recording, channel]
    lengths: np.ndarray
    digits: np.ndarray
    places: np.ndarray  # In their file.

    @staticmethod
    def read(path: Path) -> "Recordings":
        binning = st.Binning(dt=0.01, steps=STEPS, binary=True)
        data = st.load_dataset(path, binning=binning, inputs=CHANNELS)
        spikes = data.inputs.astype(bool)
        lengths = STEPS - spikes.any(2)[::-1].argmax(0)
        return Recordings(spikes, lengths, data.targets, np.arange(len(lengths)))

    def __len__(self) -> int:
        return len(self.digits)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Recordings":
        return Recordings(
            self.spikes[:, chosen], self.lengths[chosen], self.digits[chosen], self.places[chosen]
        )

    def batch(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their spikes, and a mask that leaves out the silence after each."""
        lengths = self.lengths[chosen]
        return self.spikes[: lengths.max(), chosen], np.arange(lengths.max())[:, None] < lengths


@dataclass
class Batches:
    """Fixed groups of recordings, [groups, size], in a new order each epoch."""

    recordings: Recordings
    groups: np.ndarray
    targets: np.ndarray | None

    @staticmethod
    def labelled(recordings: Recordings) -> "Batches":
        return Batches(recordings, np.arange(len(recordings))[:, None], recordings.digits)

    def __len__(self) -> int:
        return max(self.groups.size // BATCH, 1)

    def __iter__(self) -> Iterator[tuple]:
        for part in np.array_split(np.random.permutation(len(self.groups)), len(self)):
            spikes, mask = self.recordings.batch(self.groups[part].ravel())
            yield spikes, None if self.targets is None else self.targets[part], mask


def new_learner(loss: st.logic.ProgramLoss | Callable) -> st.Learner:
    network = st.nn.Sequential(
        st.nn.Dropout(0.15),
        st.nn.Linear(CHANNELS, NEURONS),
        st.nn.AdaptiveLif(
            NEURONS, tau=st.nn.TimeConstant(6, 3), tau_adaptation=30, adaptation=0.3, recurrent=True
        ),
        st.nn.LeakyReadout(NEURONS, 10, tau=5, weight_scale=4),
    )
    return st.compile(network, "d_rtrl", window=8, inputs=("batch", CHANNELS), loss=loss)


def fit(learner: st.Learner, batches: Batches, epochs: int, rate: float) -> None:
    optimizer = st.Optimizer("adam", rate, clip_norm=1)
    learner.fit(batches, epochs, optimizer=optimizer, schedule=st.Schedule("cosine"))


def guesses(learner: st.Learner, recordings: Recordings) -> np.ndarray:
    spikes, mask = recordings.batch(np.arange(len(recordings)))
    return (learner.run(spikes).outputs * mask[..., None]).sum(0).argmax(-1)


def accuracy(learner: st.Learner, recordings: Recordings) -> float:
    return float(np.mean(guesses(learner, recordings) == recordings.digits))


def parser_for(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="holds train.h5 and test.h5")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--validate", action="store_true", help="score a fifth of train.h5, in place of test.h5"
    )
    return parser


def read_sets(args: argparse.Namespace) -> tuple[Recordings, Recordings]:
    """Those to learn from, in a random order, and those to score."""
    np.random.seed(args.seed)
    training = Recordings.read(args.folder / "train.h5")
    order = np.random.permutation(len(training))
    if not args.validate:
        return training[order], Recordings.read(args.folder / "test.h5")
    cut = len(order) // 5
    return training[order[cut:]], training[order[:cut]]


def report(**figures: float) -> None:
    print(json.dumps({name: round(value, 4) for name, value in figures.items()}))
