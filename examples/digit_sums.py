"""A spiking network learns spoken digits online, and is told only what they add up to."""

import time

import numpy as np
from spoken_digits import EAR, Batches, accuracy, fit, new_learner, parser_for, read_sets, report

import spiketrace as st

# Members 0 to n - 1 of a group are one number's digits, lowest first, and the rest the other's.
ADDITION = """
    carry(0, 0).
    column(I, C + A + B) :- carry(I, C), digit(I, A), digit(I + n, B), I < n.
    carry(I + 1, S / 10) :- column(I, S).
    sum(I, S \\ 10) :- column(I, S).
    sum(n, C) :- carry(n, C).
"""


def addition_loss(digits: int) -> st.logic.ProgramLoss:
    return st.logic.ProgramLoss(
        EAR + ADDITION,
        constants={"n": digits},
        group=2 * digits,
        observed=[f"sum({place}, _)" for place in range(digits + 1)],
        balance=True,
    )


def digits_of_sums(spoken: np.ndarray) -> np.ndarray:
    """From [groups, 2 n] to [groups, n + 1]."""
    digits = spoken.shape[1] // 2
    totals = spoken @ np.tile(10 ** np.arange(digits), 2)
    return totals[:, None] // 10 ** np.arange(digits + 1) % 10


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument(
        "--digits", type=int, choices=range(1, 17), default=1, metavar="N", help="in each number"
    )
    parser.add_argument("--labels", action="store_true", help="learn from labels, to compare")
    parser.add_argument("--epochs", type=int, default=24)
    args = parser.parse_args()
    training, scored = read_sets(args)

    start = time.perf_counter()
    if args.labels:
        loss, batches = st.losses.cross_entropy, Batches.labelled(training)
    else:
        size = 2 * args.digits
        groups = np.arange(len(training) // size * size).reshape(-1, size)
        loss = addition_loss(args.digits)
        batches = Batches(training, groups, digits_of_sums(training.digits[groups]))
    learner = new_learner(loss)
    fit(learner, batches, args.epochs, rate=1e-2)
    report(seconds=time.perf_counter() - start, accuracy=accuracy(learner, scored))


if __name__ == "__main__":
    main()
