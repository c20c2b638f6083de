"""Times the loss and gradient of four-digit addition beside KLay under JAX."""

import statistics
import timeit
from collections.abc import Callable

import numpy as np
from peers.klay_addition import loss_and_gradient

import spiketrace as st

DIGITS = 4
RULES = f"""
    nn(ear, [X], D, {list(range(10))}) :: digit(X, D).
    carry(0, 0).
    column(I, C + A + B) :- carry(I, C), digit(I, A), digit(I + {DIGITS}, B), I < {DIGITS}.
    carry(I + 1, S / 10) :- column(I, S).
    sum(I, S \\ 10) :- column(I, S).
    sum({DIGITS}, C) :- carry({DIGITS}, C).
"""


def seconds_in_turn(*sides: Callable[[], object], calls: int) -> list[float]:
    rounds = [[timeit.timeit(side, number=calls) / calls for side in sides] for _ in range(15)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    observed = [f"sum({place}, _)" for place in range(DIGITS + 1)]
    loss = st.logic.ProgramLoss(RULES, group=2 * DIGITS, observed=observed)
    rng = np.random.default_rng(0)
    for groups in (8, 32, 256, 2048):
        logits = rng.normal(size=(2 * DIGITS * groups, 10)).astype(np.float32)
        totals = rng.integers(10**DIGITS, size=(2, groups)).sum(0)
        sums = totals[:, None] // 10 ** np.arange(DIGITS + 1) % 10
        peer = loss_and_gradient(DIGITS, logits, sums)
        value, grads = peer()
        result = loss.evaluate(logits, sums)
        np.testing.assert_allclose(result.loss, value, rtol=1e-5)
        np.testing.assert_allclose(result.grads * groups, grads * groups, atol=1e-4)
        ours, theirs = seconds_in_turn(
            lambda logits=logits, sums=sums: loss.evaluate(logits, sums), peer, calls=8192 // groups
        )
        print(
            f"{groups:>5} sums: {1e6 * ours / groups:.2f} µs each; "
            f"KLay {1e6 * theirs / groups:.2f} µs: {theirs / ours:.1f} times"
        )


if __name__ == "__main__":
    main()
