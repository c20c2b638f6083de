"""Checks that contestants computed the same thing, without which their times mean nothing.

In float32 two right programs can part: a spike flips, or a stiff neuron such as Hodgkin and
Huxley's magnifies rounding. So a gap between gradients is put down to rounding, and reported as
such, if the same two programs have agreed to nine digits in float64. Losses are never excused.
"""

import itertools
from collections.abc import Collection, Iterator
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


@dataclass(frozen=True)
class Difference:
    what: str
    gap: float
    allowed: float
    may_be_rounding: bool = False

    @property
    def is_allowed(self) -> bool:
        return self.gap <= self.allowed  # False for NaN.


def _differences(
    results: Results,
    contestants: dict[str, Contestant],
    true_loss: float,
    tolerance: Tolerance,
    proven: Collection[Contestant],
) -> Iterator[Difference]:
    programs = {(c.module, c.rule) for c in proven}
    checked = [name for name in results if contestants[name].has_same_model]
    for name in checked:
        gap = abs(results[name].loss / true_loss - 1)
        yield Difference(f"loss of {name} and NumPy", gap, tolerance.loss)
    for a, b in itertools.combinations(checked, 2):
        first, second = contestants[a], contestants[b]
        if first.rule != second.rule:
            continue
        # Neither threads nor the interpreter may change a bit of ours.
        are_ours = first.library == second.library == "spiketrace"
        are_proven = {(c.module, c.rule) for c in (first, second)} <= programs
        for weight in sorted(results[a].grads.keys() | results[b].grads.keys()):
            if weight in first.unchecked + second.unchecked:
                continue
            found, expected = results[a].grads[weight], results[b].grads[weight]
            gap = float(np.linalg.norm(found - expected) / (np.linalg.norm(expected) or 1))
            yield Difference(
                f"{weight} gradient of {a} and {b}",
                gap,
                allowed=0 if are_ours else tolerance.gradient,
                may_be_rounding=are_proven and not are_ours and gap < 1,
            )


def check_agreement(
    results: Results,
    contestants: dict[str, Contestant],
    true_loss: float,
    dtype: str,
    proven: Collection[Contestant] = (),
) -> bool:
    """Prints the verdict. The `proven` contestants have agreed in float64."""
    tolerance = {"float32": FLOAT32, "float64": FLOAT64}[dtype]
    compared = list(_differences(results, contestants, true_loss, tolerance, proven))
    agreeing = [d for d in compared if d.is_allowed]
    rounding = [d for d in compared if not d.is_allowed and d.may_be_rounding]
    failures = [d for d in compared if not d.is_allowed and not d.may_be_rounding]
    for found, verdict in (
        (agreeing, "losses and gradients agree"),
        (rounding, "gradients agree only in float64, being parted here by rounding"),
    ):
        if found:
            worst = max(found, key=lambda d: d.gap)
            print(f"{dtype}: {len(found)} {verdict}; at worst {worst.gap:.1e} ({worst.what})")
    for d in failures:
        print(f"error in {dtype}: {d.what}: {d.gap:.2g} apart, allowed {d.allowed:g}")
    return not failures
