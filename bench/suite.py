"""Times one gradient of each workload in spiketrace, its peers and its floor, and prints ratios.

A floor is the same work fused by hand in C++. Each contestant has a process of its own, on the same
two cores, and they take turns. The script fails unless their losses and gradients agree.
"""

import argparse
import contextlib
import functools
import importlib.util
import os
import sys
from collections.abc import Callable
from pathlib import Path

import published
from agreement import Results, check_agreement
from contestants import SUITE, Contestant, hypr
from measure import Process, measure
from ratios import print_summary, print_table
from simulation import simulate
from workload import Workload, make_workload

WORKLOADS: dict[str, Callable[..., Workload]] = {
    "lif": make_workload,
    "long-lif": functools.partial(make_workload, steps=1000),
    "resonator": published.resonator,
    "adaptive": published.adaptive,
    "hodgkin-huxley": published.hodgkin_huxley,
    "gru": functools.partial(make_workload, model="gru"),
    "convolutional": functools.partial(make_workload, model="convolutional"),
}
SIZES = ("batch", "neurons", "steps")
TURN_SECONDS = 0.3
ENOUGH_SECONDS = 4  # A slow peer that has been timed for so long sits out the later rounds.


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    everyone = {name: c for contestants in SUITE.values() for name, c in contestants.items()}
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="WORD",
        help=f"run the contestants whose name contains a WORD: {', '.join(everyone)}. These run "
        "only if named in full: " + ", ".join(n for n, c in everyone.items() if not c.by_default),
    )
    for size in SIZES:
        parser.add_argument(f"--{size}", type=positive, help="in place of each workload's own")
    parser.add_argument(
        "--rounds", type=positive, default=5, help="take turns this often; keep each best median"
    )
    parser.add_argument("--hypr", type=Path, metavar="FOLDER", help="a checkout of IMLTUGraz/HYPR")
    parser.add_argument(
        "--hypr-python",
        default=sys.executable,
        metavar="PROGRAM",
        help="a Python with the JAX and Flax of HYPR's requirements.txt",
    )
    return parser


def choose(
    parser: argparse.ArgumentParser, args: argparse.Namespace
) -> dict[str, dict[str, Contestant]]:
    """The contestants of each workload that has any."""
    if args.hypr and not (args.hypr / "hypr/hypr_trainable_base.py").is_file():
        parser.error(f"{args.hypr} is not a checkout of HYPR; clone IMLTUGraz/HYPR there")
    if args.neurons and "convolutional" in args.workloads:
        parser.error("--neurons does not apply to convolutional; leave it out with --workloads")

    def matches(word: str, name: str, contestant: Contestant) -> bool:
        return word in name if contestant.by_default else word == name

    words, chosen = args.only or [""], {}
    for workload in args.workloads:
        offered = SUITE[workload] | (
            hypr(workload, args.hypr, args.hypr_python) if args.hypr else {}
        )
        found = {n: c for n, c in offered.items() if any(matches(word, n, c) for word in words)}
        if found:
            chosen[workload] = found
    everyone = [pair for found in chosen.values() for pair in found.items()]
    for word in words:
        if not any(matches(word, *pair) for pair in everyone):
            parser.error(f"no contestant of these workloads matches '{word}'; --help lists them")
    for library in sorted({c.library for _, c in everyone if c.python == sys.executable}):
        if importlib.util.find_spec(library) is None:
            parser.error(f"{library} is not installed; install it, or leave it out with --only")
    return chosen


def take_turns(contestants: dict[str, Contestant], workload: Workload, rounds: int) -> Results:
    """Keeps the best turns: a shared machine can be a third slower from one second to the next."""
    with contextlib.ExitStack() as stack:
        processes = {
            name: stack.enter_context(Process(contestant, workload))
            for name, contestant in contestants.items()
        }
        best: Results = {}
        for done in range(rounds):
            for name, process in processes.items():
                if name in best and done * best[name].seconds > ENOUGH_SECONDS:
                    continue
                result = process.time(TURN_SECONDS)
                best[name] = min(best.get(name, result), result, key=lambda found: found.seconds)
    return best


def in_float64(contestants: dict[str, Contestant]) -> dict[str, Contestant]:
    """The floors and JAX, with ours of the same rules, are also held to nine digits."""
    others = {name: c for name, c in contestants.items() if c.is_checked_in_float64}
    rules = {c.rule for c in others.values()}
    ours = {name: c for name, c in contestants.items() if c.is_baseline and c.rule in rules}
    return {name: c.with_settings(dtype="float64") for name, c in (ours | others).items()}


def compare(
    contestants: dict[str, Contestant], workload: Workload, rounds: int
) -> tuple[Results, bool]:
    """Prints the times, and returns them with whether the results agree."""
    true_loss, activity = simulate(workload)
    print("active in a step:", ", ".join(f"{share:.1%}" for share in activity), flush=True)
    results = take_turns(contestants, workload, rounds)
    print_table(results, contestants)
    doubled = in_float64(contestants)
    precise = {name: measure(c, workload, seconds=0) for name, c in doubled.items()}
    are_proven = check_agreement(precise, doubled, true_loss, "float64")
    proven = list(doubled.values()) if are_proven else []
    agree = check_agreement(results, contestants, true_loss, "float32", proven)
    return results, are_proven and agree


def main() -> None:
    parser = make_parser()
    args = parser.parse_args()
    chosen = choose(parser, args)
    sizes = {size: getattr(args, size) for size in SIZES if getattr(args, size)}
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    results, disagreeing = {}, []
    for name, contestants in chosen.items():
        workload = WORKLOADS[name](**sizes)
        steps, batch = workload.spikes.shape[:2]
        neurons = len(workload.weights["w_out"])
        print(f"\n{name}: batch {batch}, {steps} steps, {neurons} neurons in the last layer")
        results[name], agree = compare(contestants, workload, args.rounds)
        if not agree:
            disagreeing.append(name)
    print_summary(results, chosen)
    if disagreeing:
        sys.exit(f"error: results disagree, so the times mean nothing: {', '.join(disagreeing)}")


if __name__ == "__main__":
    main()
