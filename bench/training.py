"""Trains on real recordings: beside braintrace, or under each rule."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from contestants import FAST_MATH

BENCH = Path(__file__).resolve().parent
DATA = {
    "fsdd": ("train.h5", "--test test.h5"),
    "ecg": ("train_x.npy --labels train_y.npy", "--test test_x.npy --test-labels test_y.npy"),
}
RULES = [
    "bptt",
    *(f"d_rtrl --window {window}" for window in ("none", 1, 10)),
    *(f"pp_prop --window {window}" for window in ("none", 1)),
    "e_prop",
    *(f"{rule} --window 1" for rule in ("ostl_recurrent", "ostl_feedforward", "uoro", "dni")),
]
SEEDS = range(3)


def run(command: Sequence[str | Path], folder: Path, **environment: str) -> dict[str, Any]:
    """Its last line of JSON, and under "wall" the whole process's seconds."""
    start = time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, env=os.environ | environment, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"`{shlex.join(map(str, command))}` exited with {done.returncode}")
    return {"wall": time.perf_counter() - start, **json.loads(done.stdout.splitlines()[-1])}


class Spiketrace:
    def __init__(self, executable: str, task: str, folder: Path) -> None:
        self.executable, self.task, self.folder = executable, task, folder
        self.config = BENCH.parent / "examples" / f"{task}.toml"

    def train(self, flags: str) -> list[dict[str, Any]]:
        with tempfile.TemporaryDirectory() as out:
            start = [self.executable, "train", "--config", str(self.config), "--out", out, "--json"]
            words = f"{DATA[self.task][0]} {flags}".split()
            return [run([*start, *words, f"--seed={seed}"], self.folder) for seed in SEEDS]

    def peak_bytes(self, flags: str) -> int:
        words = f"{DATA[self.task][0]} {flags} --json".split()
        checked = run([self.executable, "check", self.config, *words], self.folder)
        return int(checked["rules"][-1]["peak_bytes"])


def beside_braintrace(ours: Spiketrace) -> None:
    command = [sys.executable, "-m", "peers.braintrace_training", ours.task, "."]
    peer = run(command, ours.folder, PYTHONPATH=str(BENCH), XLA_FLAGS=FAST_MATH)
    runs = ours.train(DATA[ours.task][1])
    print(f"braintrace: test accuracy {peer['test_accuracy']:.1%} in {peer['wall']:.1f} s")
    for seed, one in zip(SEEDS, runs, strict=True):
        print(f"spiketrace, seed {seed}: {one['test_accuracy']:.1%} in {one['wall']:.1f} s")
    accuracy, seconds = (mean(one[key] for one in runs) for key in ("test_accuracy", "wall"))
    print(f"spiketrace, mean: {accuracy:.1%}, {peer['wall'] / seconds:.1f} times as fast")


def by_rule(ours: Spiketrace) -> None:
    print(f"{'rule':30}{'validation':>11}{'seconds':>9}{'MiB':>7}")
    for rule in RULES:
        try:
            runs = ours.train(f"--rule {rule}")
        except RuntimeError:
            print(f"{rule:30} stopped, for the reason above", flush=True)
            continue
        accuracy, seconds = (mean(r[key] for r in runs) for key in ("validation_accuracy", "wall"))
        memory = ours.peak_bytes(f"--rule {rule}") / 2**20
        print(f"{rule:30}{accuracy:11.1%}{seconds:9.1f}{memory:7.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=DATA)
    parser.add_argument("folder", type=Path, help="holds the task's files")
    parser.add_argument("--command", default="spiketrace", help="the spiketrace executable")
    parser.add_argument("--rules", action="store_true", help="compare rules, on validation data")
    args = parser.parse_args()
    executable = shutil.which(args.command)
    if executable is None:
        parser.error(f"cannot run '{args.command}'; give the executable's path with --command")
    for name in " ".join(DATA[args.task]).split():
        if not name.startswith("--") and not (args.folder / name).is_file():
            parser.error(f"{args.folder / name} does not exist; name the folder that holds it")
    ours = Spiketrace(os.path.abspath(executable), args.task, args.folder)
    (by_rule if args.rules else beside_braintrace)(ours)


if __name__ == "__main__":
    main()
