"""Times the logic engine beside eclingo itself, on eclingo's own bomb-in-the-toilet problems.

Each side is a whole Python process that reads the files and prints the first world view.
"""

import argparse
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_seconds(arguments: list[str], source: Path, patience: int) -> float | None:
    """Runs Python with eclingo's `source` on its path. None if it had no plan in time."""
    before = children_seconds()
    run = subprocess.run(
        [sys.executable, *arguments],
        env={**os.environ, "PYTHONPATH": str(source)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (patience, patience)),
        capture_output=True,
        text=True,
        check=False,
    )
    seconds = children_seconds() - before
    if run.returncode == -signal.SIGKILL and seconds > 0.9 * patience:
        return None
    # There are many plans, and either side may find another. All of them make the goal known.
    if "&k{goal}" not in run.stdout and " goal " not in run.stdout.partition("only possible")[0]:
        raise RuntimeError(f"{' '.join(arguments)} gave no plan:\n{run.stderr}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="a clone of github.com/potassco/eclingo")
    parser.add_argument("--encodings", nargs="+", choices=["bt", "btc", "btuc"], default=["bt"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[10, 20, 30, 50])
    parser.add_argument("--patience", type=int, default=25, help="CPU seconds allowed to each run")
    options = parser.parse_args()
    problems = options.checkout / "bomb_problems"
    source = options.checkout / "src"
    for encoding in options.encodings:
        for size in options.sizes:
            names = ["bt_base.lp", f"{encoding}.lp", f"instances/bomb_{size:04}.lp"]
            files = [str(problems / name) for name in names]
            ours = cpu_seconds(["-m", "spiketrace", "reason", *files], source, options.patience)
            peer = cpu_seconds(["-m", "eclingo", *files], source, options.patience)
            times = [f"{t:.2f} s" if t else f"over {options.patience} s" for t in (ours, peer)]
            ratio = f": {peer / ours:.2f} times" if ours and peer else ""
            print(f"{encoding}, {size}: {times[0]}; eclingo {times[1]}{ratio}", flush=True)


if __name__ == "__main__":
    main()
