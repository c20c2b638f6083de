"""A convolutional spiking network on N-MNIST, trained online and by BPTT."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import spiketrace as st

SENSOR, STEPS, STEP_MICROSECONDS, BATCH = (34, 34, 2), 30, 10_000, 16


def read_digits(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Spikes [time, recording, y, x, polarity] and labels, from a folder for each digit."""
    paths = sorted(folder.glob("*/*.bin"))
    spikes = np.zeros((STEPS, len(paths), *SENSOR), bool)
    for index, path in enumerate(paths):
        x, y, high, middle, low = np.fromfile(path, np.uint8).reshape(-1, 5).T.astype(int)
        steps = ((high & 127) << 16 | middle << 8 | low) // STEP_MICROSECONDS
        spikes[np.minimum(steps, STEPS - 1), index, y, x, high >> 7] = True
    return spikes, np.array([int(path.parent.name) for path in paths])


class Shuffled:
    """Batches in a new order for each epoch, each moved by a few pixels."""

    def __init__(self, spikes: np.ndarray, labels: np.ndarray) -> None:
        self.spikes, self.labels = spikes, labels

    def __len__(self) -> int:
        return len(self.labels) // BATCH

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for batch in np.array_split(np.random.permutation(len(self.labels)), len(self)):
            moved = [np.roll(self.spikes[:, i], np.random.randint(-2, 3, 2), (1, 2)) for i in batch]
            yield np.stack(moved, 1), self.labels[batch]


def network() -> st.Module:
    return st.nn.Sequential(
        st.nn.Conv2d(2, 16, 5, stride=2, weight_scale=2),
        st.nn.Lif((15, 15, 16), tau=3),
        st.nn.Conv2d(16, 32, 3, stride=2, weight_scale=2),
        st.nn.Lif((7, 7, 32), tau=3),
        st.nn.Flatten(),
        st.nn.LeakyReadout(7 * 7 * 32, 10, tau=5),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds Train and Test")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--validate", action="store_true", help="score a fifth of Train, not Test")
    args = parser.parse_args()
    spikes, labels = read_digits(args.folder / "Train")
    held_out = (np.arange(len(labels)) % 5 == 0) & args.validate
    training = Shuffled(spikes[:, ~held_out], labels[~held_out])
    scored = (
        (spikes[:, held_out], labels[held_out])
        if args.validate
        else read_digits(args.folder / "Test")
    )
    for rule in (st.Rule("d_rtrl", window=1), st.Rule("bptt")):
        accuracies, start = [], time.perf_counter()
        for seed in range(args.seeds):
            np.random.seed(seed)
            learner = st.compile(
                network(), rule, inputs=("batch", *SENSOR), loss=st.losses.cross_entropy
            )
            optimizer = st.Optimizer("adam", 5e-3, clip_norm=1)
            learner.fit(training, args.epochs, optimizer=optimizer, schedule=st.Schedule("cosine"))
            accuracies.append(learner.score([scored]).accuracy)
        seconds = (time.perf_counter() - start) / args.seeds
        print(f"{rule}: accuracy {np.mean(accuracies):.3f} of {accuracies}, {seconds:.1f} s each")


if __name__ == "__main__":
    main()
