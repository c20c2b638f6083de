"""Plans that must work from every start."""

import random
from itertools import product

import pytest

from spiketrace.logic import Program

VALVES = """
    valve(1..n). slot(0..steps-1).
    1 { leaks(V,0) : valve(V) } 1.
    turn(V,T) :- valve(V), slot(T), not &k{not turn(V,T)}.
    :- slot(T), 2 { turn(V,T) }.
    shut(V,T+1) :- turn(V,T).
    shut(V,T+1) :- shut(V,T), slot(T).
    jammed :- turn(V,T), shut(V,T).
    -leaks(V,T+1) :- turn(V,T).
    leaks(V,T+1) :- leaks(V,T), slot(T), not -leaks(V,T+1).
    wet :- leaks(V,steps).
    done :- not wet, not jammed.
    :- not &k{done}.
"""


def test_a_long_plan_is_found_without_trying_many():
    answer = Program(VALVES, constants={"n": 30, "steps": 30}).solve()
    turns = [atom[5:-1].split(",") for atom in answer.world_views[0].known if atom[:4] == "turn"]
    assert sorted(int(valve) for valve, _ in turns) == list(range(1, 31))
    assert sorted(int(slot) for _, slot in turns) == list(range(30))
    assert answer.trace.cpu_candidate_enumerations < 10


@pytest.mark.parametrize(("steps", "plans"), [(3, 0), (4, 24), (5, 120)])
def test_every_plan_is_listed_once(steps, plans):
    program = Program(VALVES, constants={"n": 4, "steps": steps}, force_search=True)
    views = program.solve(models=0).world_views
    assert len({tuple(view.known) for view in views}) == len(views) == plans


FLUENTS, ACTIONS, STEPS = 3, 3, 3


def after(state, effects):
    """An effect (read, value, written, result) sets one fluent if another has some value."""
    changes = {written: result for read, value, written, result in effects if state[read] == value}
    return tuple(changes.get(fluent, value) for fluent, value in enumerate(state))


def test_random_domains_agree_with_trying_every_plan():
    """Many of these plans work only by cases: no one chain of rules shows it for every start."""
    solvable = 0
    for seed in range(150):
        draw = random.Random(seed)
        actions = [
            [(draw.randrange(FLUENTS), draw.randrange(2), f, draw.randrange(2)) for f in written]
            for written in (draw.sample(range(FLUENTS), 2) for _ in range(ACTIONS))
        ]
        text = f"""
            step(0..{STEPS - 1}). action(0..{ACTIONS - 1}).
            is(F,0,0); is(F,1,0) :- F = 0..{FLUENTS - 1}.
            does(A,T) :- action(A), step(T), not &k{{not does(A,T)}}.
            :- step(T), not 1 {{ does(A,T) }} 1.
            is(F,V,T+1) :- is(F,V,T), step(T), not is(F,1-V,T+1).
            :- is(F,0,T), is(F,1,T).
            :- not &k{{is(0,1,{STEPS})}}.
        """
        for a, effects in enumerate(actions):
            text += "".join(
                "is({2},{3},T+1) :- is({0},{1},T), does({4},T).".format(*e, a) for e in effects
            )
        expected = set()
        for plan in product(range(ACTIONS), repeat=STEPS):
            states = set(product(range(2), repeat=FLUENTS))
            for action in plan:
                states = {after(state, actions[action]) for state in states}
            if all(state[0] == 1 for state in states):
                expected.add(frozenset(f"does({a},{t})" for t, a in enumerate(plan)))
        program = Program(text, force_search=True, threads=1)
        for models in (0, 1):
            views = program.solve(models=models).world_views
            found = [frozenset(a for a in view.known if a.startswith("does")) for view in views]
            assert set(found) <= expected, text
            assert len(set(found)) == len(found) == min(len(expected), models or len(expected))
        solvable += bool(expected)
    assert 20 < solvable < 130
