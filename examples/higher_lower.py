"""After 50 labels, a network listens to one unbroken stream of spoken digits, and is told only
whether each is higher than the last, lower, or the same."""

import numpy as np
from spoken_digits import (
    EAR,
    Batches,
    Recordings,
    accuracy,
    fit,
    new_learner,
    parser_for,
    read_sets,
    report,
)

import spiketrace as st

COMPARISON = """
    told(higher) :- digit(0, Now), previous(digit(0, Before)), Now > Before.
    told(lower) :- digit(0, Now), previous(digit(0, Before)), Now < Before.
    told(same) :- digit(0, Now), previous(digit(0, Now)).
"""
LABELS_A_DIGIT, UTTERANCES_A_CALL, PAUSE = 5, 8, 20


def spoken_in_turn(recordings: Recordings, told: np.ndarray) -> tuple[np.ndarray, ...]:
    """Spikes, targets and a mask, for a batch of one. A pause follows each utterance."""
    spikes = np.concatenate(
        [
            np.pad(recordings.spikes[:length, k], [(0, PAUSE), (0, 0)])
            for k, length in enumerate(recordings.lengths)
        ]
    )
    mask = np.concatenate([np.arange(length + PAUSE) < length for length in recordings.lengths])
    return spikes[:, None], np.repeat(told, recordings.lengths + PAUSE)[:, None], mask[:, None]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--epochs", type=int, default=16, help="times that the stream is heard")
    args = parser.parse_args()
    training, scored = read_sets(args)

    few = np.concatenate([np.flatnonzero(training.digits == d)[:LABELS_A_DIGIT] for d in range(10)])
    learner = new_learner(st.losses.cross_entropy)
    fit(learner, Batches.labelled(training[few]), epochs=40, rate=5e-3)
    from_labels = accuracy(learner, scored)

    loss = st.logic.ProgramLoss(
        EAR + COMPARISON, observed="told(_)", across="utterances", smoothing=8, balance=True
    )
    target_of_sign = [loss.outcomes[0].index(name) for name in ("same", "higher", "lower")]
    told = np.take(target_of_sign, np.sign(np.diff(training.digits, prepend=0)))
    told[0] = -1  # Nothing came before it.
    pieces = [slice(k, k + UTTERANCES_A_CALL) for k in range(0, len(told), UTTERANCES_A_CALL)]
    calls = [spoken_in_turn(training[piece], told[piece]) for piece in pieces]

    learner.set_loss(loss)
    for epoch in range(args.epochs):
        learner.optimizer = st.Optimizer("adam", 2e-3 * (1 - epoch / args.epochs), clip_norm=1)
        learner.reset()
        for call in calls:
            learner.train(*call, carry=True)
    report(from_labels=from_labels, accuracy=accuracy(learner, scored))


if __name__ == "__main__":
    main()
