"""Times the logic engine beside eclingo's method, and beside NumPy on supplied worlds."""

import argparse
import multiprocessing
import statistics
import time
from collections.abc import Callable
from typing import Any

import logic_workloads as workloads
import numpy as np
from peers.eclingo_method import first_world_view

import spiketrace as st

WORLDS, INPUTS, RULES = 1_000_000, 30, 100


def timed(work: Callable[[], Any], calls: int) -> tuple[float, Any]:
    times = []
    for _ in range(calls):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def run_peer(text: str, presolve: bool) -> tuple[float, set[str], int]:
    seconds, (known, candidates) = timed(lambda: first_world_view(text, presolve), 3)
    return seconds, set(map(str, known)), candidates


def compare(name: str, text: str, patience: float, presolve: bool = False) -> None:
    """Each time runs from the text to the first world view."""
    ours, answer = timed(lambda: st.logic.Program(text).solve(), 3)
    known = set(answer.world_views[0].known)
    line = f"{name:<20}{ours:9.3f} s, {answer.trace.cpu_candidate_enumerations} candidates; "
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            peer, peer_known, candidates = pool.apply_async(run_peer, [text, presolve]).get(
                patience
            )
        except multiprocessing.TimeoutError:
            print(f"{line}the peer had not run three times after {patience} s")
            return
    # A planning problem has many world views, and either side may find another.
    assert "goal" in known & peer_known or peer_known == {a for a in known if "eligible" in a}
    print(f"{line}the peer {peer:.3f} s, {candidates} candidates: {peer / ours:.1f} times")


def compare_worlds() -> None:
    rules = workloads.ground_rules(INPUTS, RULES)
    worlds = np.random.default_rng(0).random((INPUTS, WORLDS)) < 0.5
    text = "".join(
        f"a{head} :- {', '.join(('' if sign else 'not ') + f'a{atom}' for atom, sign in body)}.\n"
        for head, body in rules
    )
    program = st.logic.Program(text, inputs=[f"a{atom}" for atom in range(INPUTS)])
    rows = [*worlds, *np.empty((RULES // 2, WORLDS), bool)]
    term = np.empty(WORLDS, bool)

    def with_numpy() -> tuple[set[str], set[str]]:
        for row in rows[INPUTS:]:
            row.fill(False)
        for head, ((first, sign), *rest) in rules:
            value = rows[first] if sign else np.logical_not(rows[first], out=term)
            for atom, is_positive in rest:
                value = (np.logical_and if is_positive else np.greater)(value, rows[atom], out=term)
            rows[head] |= value
        named = [(f"a{atom}", row) for atom, row in enumerate(rows)]
        return {a for a, row in named if row.all()}, {a for a, row in named if row.any()}

    peer, expected = timed(with_numpy, 21)
    for form, given in (("packed", st.CompactBinary.from_array(worlds)), ("bool", worlds)):
        ours, answer = timed(lambda given=given: program.solve(given), 21)
        view = answer.world_views[0]
        assert (set(view.known), set(view.possible)) == expected
        print(f"{'worlds, ' + form:<20}{ours:9.4f} s; NumPy {peer:.4f} s: {peer / ours:.1f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patience", type=float, default=60, help="seconds allowed to the peer")
    patience = parser.parse_args().patience
    compare_worlds()
    for students in (1000, 10_000, 100_000):
        text = workloads.scholarship(students)
        seconds, _ = timed(lambda text=text: st.logic.Program(text).solve(), 3)
        print(f"{students:>7} students: {1e6 * seconds / students:.1f} µs each")
    compare("scholarship, 1000", workloads.scholarship(1000), patience, presolve=True)
    compare("Yale, 10", workloads.yale(10), patience)


if __name__ == "__main__":
    main()
