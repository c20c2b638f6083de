"""Times event products and the COBA network in spiketrace, brainevent and Brian2."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from contestants import FAST_MATH
from event_workloads import CASES

BENCH = Path(__file__).resolve().parent
# Relative. Generated matrices and chaotic networks agree only on average.
TOLERANCE = 0.15


def measure(python: str, module: str, case: str, xla_flags: str = "") -> dict[str, float]:
    """Runs one case in a process of its own. Gives its `seconds`, and a `total` of its results."""
    path = os.pathsep.join(
        [str(BENCH), str(BENCH.parent / "examples"), os.getenv("PYTHONPATH", "")]
    )
    environment = os.environ | {"PYTHONPATH": path, "XLA_FLAGS": xla_flags}
    printed = subprocess.check_output([python, "-m", module, case], env=environment)
    return json.loads(printed.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a word in the names of: " + ", ".join(CASES))
    parser.add_argument("--brian", metavar="PYTHON", help="an interpreter that has Brian2")
    args = parser.parse_args()
    for case in (name for name in CASES if args.only in name):
        ours = [measure(sys.executable, "spiketrace_events", case)]
        peers = {"brainevent": measure(sys.executable, "peers.brainevent_events", case, FAST_MATH)}
        if args.brian and case.startswith("coba"):
            peers["Brian2"] = measure(args.brian, "peers.brian2_coba", case)
        # Before and after the peers, which likewise keep the best of their settings.
        ours.append(measure(sys.executable, "spiketrace_events", case))
        seconds, total = min(run["seconds"] for run in ours), ours[0]["total"]
        print(f"{case:15} spiketrace {seconds * 1e3:9.3f} ms, total {total:.5g}")
        for name, peer in peers.items():
            print(
                f"{name:>26} {peer['seconds'] * 1e3:9.3f} ms, total {peer['total']:.5g}: "
                f"{peer['seconds'] / seconds:.1f}x",
                flush=True,
            )
            if not abs(peer["total"] / total - 1) < TOLERANCE:
                sys.exit(f"error: {name}'s result disagrees, so the times mean nothing")


if __name__ == "__main__":
    main()
