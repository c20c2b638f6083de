"""Times the logic engine beside NumPy on supplied worlds, and on a ladder of uncertain edges."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import logic_workloads as workloads
import numpy as np

import spiketrace as st

WORLDS, INPUTS, RULES = 1_000_000, 30, 100


def timed(work: Callable[[], Any], calls: int) -> tuple[float, Any]:
    times = []
    for _ in range(calls):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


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
    compare_worlds()
    for both_ways in (False, True):
        text = workloads.ladder(334, both_ways)
        seconds, answer = timed(lambda text=text: st.logic.Program(text).solve(), 5)
        kind = "undirected" if both_ways else "directed"
        print(f"a ladder of 1000 {kind} edges: {seconds:.3f} s, {answer.probabilities}")


if __name__ == "__main__":
    main()
