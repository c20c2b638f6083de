"""Checks that contestants computed the same thing, without which their times mean nothing."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from contestants import Contestant
from measure import Measurement

Results = dict[str, Measurement]


@dataclass(frozen=True)
class Tolerance:
    """Relative."""

    loss: float
    gradient: float


# Wide enough for a spike flipped by rounding, and far below any two rules' gap.
FLOAT32 = Tolerance(1e-3, 3e-2)
FLOAT64 = Tolerance(1e-9, 1e-9)


def _differences(
    results: Results, contestants: dict[str, Contestant], true_loss: float, tolerance: Tolerance
) -> Iterator[tuple[str, float, float]]:
    """Yields what was compared, its relative difference, and the tolerance."""
    checked = [name for name in results if contestants[name].has_same_model]
    for name in checked:
        yield f"loss of {name} and NumPy", abs(results[name].loss / true_loss - 1), tolerance.loss
    for a, b in itertools.combinations(checked, 2):
        first, second = contestants[a], contestants[b]
        if first.rule != second.rule:
            continue
        # Neither threads nor the interpreter may change a bit of ours.
        allowed = 0 if first.library == second.library == "spiketrace" else tolerance.gradient
        for weight in sorted(results[a].grads.keys() | results[b].grads.keys()):
            if weight not in first.unchecked + second.unchecked:
                found, expected = results[a].grads[weight], results[b].grads[weight]
                gap = np.linalg.norm(found - expected) / (np.linalg.norm(expected) or 1)
                yield f"{weight} gradient of {a} and {b}", float(gap), allowed


def check_agreement(
    results: Results, contestants: dict[str, Contestant], true_loss: float, dtype: str
) -> bool:
    """Prints the verdict."""
    tolerance = {"float32": FLOAT32, "float64": FLOAT64}[dtype]
    compared = list(_differences(results, contestants, true_loss, tolerance))
    failures = [
        f"  {what}: {gap:.2g} apart, allowed {allowed:g}"
        for what, gap, allowed in compared
        if not gap <= allowed  # Written so that NaN fails.
    ]
    if failures:
        print(f"error: the results disagree in {dtype}", *failures, sep="\n")
    elif compared:
        what, gap, _ = max(compared, key=lambda found: found[1])
        print(
            f"{dtype}: {len(compared)} losses and gradients agree, at worst to {gap:.1e} ({what})"
        )
    return not failures
