"""Times `spiketrace reason` beside eclingo, on eclingo's own problems, to the first world view."""

import argparse
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from logic_workloads import student_records
from processes import median_run

BOMBS = ["bt", "btc", "btuc", "bmtc", "bmtuc"]


def problems(family: str, checkout: Path, scratch: Path) -> Iterator[tuple[str, list]]:
    """Each one's size, and the arguments that both sides take."""
    if family in BOMBS:
        folder = checkout / "bomb_problems"
        for size in (20, 30, 40, 50):
            instance = f"instances/bomb_{size:04}.lp"
            if family.startswith("bm"):
                instance = f"instances_many/bomb_{size:04}_04.lp"
            yield str(size), [folder / "bt_base.lp", folder / f"{family}.lp", folder / instance]
    elif family == "yale":
        folder = checkout / "tests/yale"
        for size in (8, 10):
            instance = folder / f"input/yale{size:02}.lp"
            yield str(size), [folder / "yale.lp", instance, "-c", f"length={size}"]
    elif family == "eligibility":
        folder = checkout / "tests/eligible"
        yield "25", [folder / "eligible.lp", folder / "input/eligible25.lp"]
        (scratch / "students.lp").write_text(student_records(2500))
        yield "2500", [folder / "eligible.lp", scratch / "students.lp"]
    else:
        folder = checkout / "action-reversability-benchmarks"
        encoding = folder / "sequential-horizon.uurev.eclingo.lp"
        for size in (11, 21):
            yield str(size), [encoding, folder / f"instances/instance_{size:03}.lp"]


def main() -> None:
    families = [*BOMBS, "yale", "eligibility", "reversibility"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="a clone of github.com/potassco/eclingo")
    parser.add_argument("--eclingo", default="eclingo", metavar="COMMAND")
    parser.add_argument("--spiketrace", default="spiketrace", metavar="COMMAND")
    parser.add_argument("--families", nargs="+", choices=families, default=families)
    parser.add_argument("--patience", type=float, default=30, help="seconds allowed to each run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for family in args.families:
            for size, arguments in problems(family, args.checkout, Path(scratch)):
                ours = median_run(args.spiketrace, ["reason", *arguments], args.patience)
                peer = median_run(args.eclingo, arguments, args.patience)
                # There are many plans, and either side may find another.
                assert ours.output.startswith("World view 1"), f"we did not solve {family} {size}"
                assert peer.timed_out or re.search("^SATISFIABLE", peer.output, re.MULTILINE)
                over = "over " if peer.timed_out else ""
                print(
                    f"{family} {size}: {ours.seconds:.3f} s; eclingo {over}{peer.seconds:.2f} s: "
                    f"{over}{peer.seconds / ours.seconds:.1f} times",
                    flush=True,
                )


if __name__ == "__main__":
    main()
