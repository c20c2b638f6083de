"""Trains on the Free Spoken Digit Dataset with braintrace, then spiketrace, and compares them."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from contestants import FAST_MATH

BENCH = Path(__file__).resolve().parent
CONFIG = BENCH.parent / "examples" / "fsdd.toml"


@dataclass(frozen=True)
class Outcome:
    accuracy: float
    wall_seconds: float  # The whole process.
    own_seconds: float  # As the process reports it, which leaves out start-up and imports.


def run(command: list[str | Path], **environment: str) -> Outcome:
    start = time.perf_counter()
    done = subprocess.run(
        command, stdout=subprocess.PIPE, env=os.environ | environment, check=False
    )
    wall_seconds = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(f"error: `{shlex.join(map(str, command))}` exited with status {done.returncode}")
    summary = json.loads(done.stdout.splitlines()[-1])
    return Outcome(summary["test_accuracy"], wall_seconds, summary["seconds"])


def run_braintrace(train: Path, test: Path) -> Outcome:
    command: list[str | Path] = [sys.executable, "-m", "peers.braintrace_fsdd", train, test]
    return run(command, PYTHONPATH=str(BENCH), XLA_FLAGS=FAST_MATH)


def run_spiketrace(executable: str, train: Path, test: Path) -> Outcome:
    with tempfile.TemporaryDirectory() as out:
        return run(
            [executable, "train", train, "--test", test, "--config", CONFIG, "--out", out, "--json"]
        )


def print_table(outcomes: dict[str, Outcome]) -> None:
    print(f"{'':12}{'test accuracy':>15}{'wall s':>9}{'own s':>9}")
    for name, outcome in outcomes.items():
        print(
            f"{name:12}{outcome.accuracy:15.1%}"
            f"{outcome.wall_seconds:9.1f}{outcome.own_seconds:9.1f}"
        )
    if len(outcomes) == 2:
        peer, ours = outcomes["braintrace"], outcomes["spiketrace"]
        print(
            f"{'braintrace / spiketrace':27}{peer.wall_seconds / ours.wall_seconds:8.1f}x"
            f"{peer.own_seconds / ours.own_seconds:8.1f}x"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path, help="the folder that holds train.h5 and test.h5")
    parser.add_argument("--command", default="spiketrace", help="the spiketrace executable")
    parser.add_argument("--only", choices=["braintrace", "spiketrace"], help="run one side")
    args = parser.parse_args()
    train, test = args.data_dir / "train.h5", args.data_dir / "test.h5"
    for path in (train, test):
        if not path.is_file():
            parser.error(f"{path} does not exist; data_dir must hold train.h5 and test.h5")
    if args.only != "braintrace" and shutil.which(args.command) is None:
        parser.error(f"cannot run '{args.command}'; give the executable's path with --command")

    outcomes = {}
    if args.only != "spiketrace":
        outcomes["braintrace"] = run_braintrace(train, test)
    if args.only != "braintrace":
        outcomes["spiketrace"] = run_spiketrace(args.command, train, test)
    print_table(outcomes)


if __name__ == "__main__":
    main()
