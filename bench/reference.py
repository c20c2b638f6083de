"""Times one gradient of the reference workload in spiketrace and its peers, and prints ratios."""

import argparse
import importlib.util
import itertools
import sys
from collections.abc import Iterator

import numpy as np
from contestants import CONTESTANTS, Contestant
from measure import Measurement, measure
from workload import Workload, make_workload, simulate

# Relative. Wide enough for a spike flipped by float32 rounding, and far below any two rules' gap.
LOSS_TOLERANCE, GRADIENT_TOLERANCE = 1e-3, 3e-2

Results = dict[str, Measurement]


def parse_arguments() -> tuple[list[str], int]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="WORD",
        help="run the contestants whose name contains a WORD: " + ", ".join(CONTESTANTS),
    )
    parser.add_argument(
        "--rounds", type=int, default=3, help="take turns this often; keep each one's best median"
    )
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error(f"--rounds must be at least 1, not {args.rounds}")
    words = args.only or list(CONTESTANTS)
    for word in words:
        if not any(word in name for name in CONTESTANTS):
            parser.error(f"no contestant matches '{word}'; choose from {', '.join(CONTESTANTS)}")
    names = [name for name in CONTESTANTS if any(word in name for word in words)]
    for library in sorted({CONTESTANTS[name].library for name in names}):
        if importlib.util.find_spec(library) is None:
            parser.error(f"{library} is not installed; install it, or leave it out with --only")
    return names, args.rounds


def print_table(results: Results, contestants: dict[str, Contestant]) -> None:
    ours = {
        contestants[name].rule: result.seconds
        for name, result in results.items()
        if contestants[name].library == "spiketrace"
    }
    print(f"{'':26}{'median ms':>11}{'compile ms':>12}{'loss':>10}{'/ spiketrace':>14}")
    for name, result in results.items():
        baseline = ours.get(contestants[name].rule)
        ratio = f"{result.seconds / baseline:.2f}x" if baseline else "-"
        print(
            f"{name:26}{result.seconds * 1e3:11.2f}{result.compile_seconds * 1e3:12.0f}"
            f"{result.loss:10.5f}{ratio:>14}"
        )


def differences(
    results: Results, contestants: dict[str, Contestant], true_loss: float
) -> Iterator[tuple[str, float, float]]:
    """Yields what was compared, its relative difference, and the tolerance."""
    for name, result in results.items():
        yield f"loss of {name} and NumPy", abs(result.loss / true_loss - 1), LOSS_TOLERANCE
    for a, b in itertools.combinations(results, 2):
        if contestants[a].rule == contestants[b].rule:
            for weight, expected in results[b].grads.items():
                gap = np.linalg.norm(results[a].grads[weight] - expected) / np.linalg.norm(expected)
                yield f"{weight} gradient of {a} and {b}", float(gap), GRADIENT_TOLERANCE


def check_agreement(results: Results, contestants: dict[str, Contestant], true_loss: float) -> None:
    compared = list(differences(results, contestants, true_loss))
    failures = [
        f"  {what}: {gap:.2g} apart, allowed {tolerance:g}"
        for what, gap, tolerance in compared
        if not gap <= tolerance  # Written so that NaN fails.
    ]
    if failures:
        sys.exit("\n".join(["error: the results disagree, so the times mean nothing", *failures]))
    print(
        f"{len(results)} losses and {len(compared) - len(results)} pairs of gradients agree; "
        f"the largest relative difference is {max(gap for _, gap, _ in compared):.1e}"
    )


def compare(contestants: dict[str, Contestant], workload: Workload, rounds: int) -> None:
    true_loss, activity = simulate(workload)
    print(f"{activity:.1%} of the hidden neurons spike in a step", flush=True)
    results: Results = {}
    # On a shared machine one process can be a third slower than the next, which would skew a ratio.
    for name in list(contestants) * rounds:
        print(f"running {name}", file=sys.stderr)
        result = measure(contestants[name], workload)
        if name not in results or result.seconds < results[name].seconds:
            results[name] = result
    print_table(results, contestants)
    check_agreement(results, contestants, true_loss)


def main() -> None:
    names, rounds = parse_arguments()
    compare({name: CONTESTANTS[name] for name in names}, make_workload(), rounds)


if __name__ == "__main__":
    main()
