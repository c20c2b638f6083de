"""Times the transitive closure of a million edges beside clingo, from files to printed pairs."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from processes import run

RULES = "reach(X, Y) :- edge(X, Y).\nreach(X, Z) :- reach(X, Y), edge(Y, Z).\n"
PATIENCE = 600


def write_files(folder: Path, chains: int, length: int) -> None:
    """The graph is many chains, whose nodes are numbered at random."""
    nodes = np.random.default_rng(0).permutation(chains * (length + 1)).reshape(chains, -1)
    edges = np.stack([nodes[:, :-1].ravel(), nodes[:, 1:].ravel()], 1)
    np.savetxt(folder / "edges.csv", edges, "%d,%d")
    facts = "".join(f"edge({a}, {b}).\n" for a, b in edges.tolist())
    (folder / "all.lp").write_text(facts + RULES + "#show reach/2.")
    query = "pred edge(u32, u32).\n" + RULES + "?- reach(X, Y).\n"
    (folder / "rules.xlog").write_text(query)
    (folder / "all.xlog").write_text(query + facts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clingo", default="clingo", metavar="COMMAND")
    parser.add_argument("--spiketrace", default="spiketrace", metavar="COMMAND")
    parser.add_argument("--chains", type=int, default=100_000)
    parser.add_argument("--length", type=int, default=10, help="edges in each")
    args = parser.parse_args()
    pairs = args.chains * args.length * (args.length + 1) // 2
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_files(folder, args.chains, args.length)
        peer = run(args.clingo, [folder / "all.lp"], PATIENCE)
        assert peer.output.count("reach(") == pairs
        print(f"clingo: {peer.seconds:.1f} s, {peer.peak_bytes / 1e6:.0f} MB", flush=True)
        for name, arguments in {
            ".lp": [folder / "all.lp"],
            ".xlog": [folder / "all.xlog"],
            ".xlog and CSV": [folder / "rules.xlog", f"--input=edge={folder}/edges.csv"],
        }.items():
            ours = run(args.spiketrace, ["reason", *arguments], PATIENCE)
            assert ours.output.count(",") == pairs
            print(
                f"{name}: {ours.seconds:.1f} s, {ours.peak_bytes / 1e6:.0f} MB: "
                f"{ours.seconds / peer.seconds:.2f} times clingo's time, "
                f"{ours.peak_bytes / peer.peak_bytes:.2f} times its memory",
                flush=True,
            )


if __name__ == "__main__":
    main()
