"""A network adapts to a voice that it has never heard, from codes that end in a check digit.

It is told nothing but that each code's four digits add up to a multiple of ten. Each speaker in
turn is the new one. The speakers are read with h5py.
"""

import copy
import dataclasses
from pathlib import Path

import h5py
import numpy as np
from spoken_digits import (
    EAR,
    Batches,
    Recordings,
    accuracy,
    fit,
    guesses,
    new_learner,
    parser_for,
    read_sets,
    report,
)

import spiketrace as st

CHECK = """
    total(0, 0).
    total(X + 1, (T + D) \\ 10) :- total(X, T), digit(X, D).
    :- not total(4, 0).
"""


def speakers_of(recordings: Recordings, path: Path) -> np.ndarray:
    with h5py.File(path) as file:
        return file["extra/speaker"][:][recordings.places]


def valid_codes(recordings: Recordings) -> np.ndarray:
    """[codes, 4]. No recording is in two of them."""
    unused = list(range(len(recordings)))
    codes = []
    while len(unused) >= 4:
        code, unused = unused[:3], unused[3:]
        check = -recordings.digits[code].sum() % 10
        for last in [k for k in unused if recordings.digits[k] == check][:1]:
            unused.remove(last)
            codes.append([*code, last])
    return np.array(codes)


def adapt(known: Recordings, new: Recordings, scored: Recordings, epochs: int) -> dict[str, float]:
    learner = new_learner(st.losses.cross_entropy)
    fit(learner, Batches.labelled(known), epochs=12, rate=1e-2)
    before = accuracy(learner, scored)

    # To compare with: the network's own guesses serve as labels.
    self_taught = copy.deepcopy(learner)
    guessed = dataclasses.replace(new, digits=guesses(learner, new))
    fit(self_taught, Batches.labelled(guessed), epochs, rate=1e-3)

    learner.set_loss(st.logic.ProgramLoss(EAR + CHECK, group=4, balance=True))
    fit(learner, Batches(new, valid_codes(new), None), epochs, rate=2e-3)
    return {
        "before": before,
        "self_training": accuracy(self_taught, scored),
        "accuracy": accuracy(learner, scored),
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--epochs", type=int, default=10, help="times that the codes are heard")
    parser.add_argument("--speakers", type=int, nargs="+", choices=range(6), default=range(6))
    args = parser.parse_args()
    training, scored = read_sets(args)
    voices = speakers_of(training, args.folder / "train.h5")
    scored_voices = speakers_of(scored, args.folder / ("train.h5" if args.validate else "test.h5"))

    results = []
    for speaker in args.speakers:
        known, new = training[voices != speaker], training[voices == speaker]
        results.append(adapt(known, new, scored[scored_voices == speaker], args.epochs))
        report(speaker=speaker, **results[-1])
    report(**{name: np.mean([result[name] for result in results]) for name in results[0]})


if __name__ == "__main__":
    main()
