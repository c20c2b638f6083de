"""Generates epistemic programs in eclingo's language."""

import numpy as np


def scholarship(students: int) -> str:
    """Two in five students have a disjunctive record, and each of those doubles the belief sets."""
    records = [
        "high({0}).",
        "fair({0}). minority({0}).",
        "-fair({0}). -high({0}).",
        "fair({0}); high({0}).",
        "minority({0}). fair({0}); high({0}).",
    ]
    drawn = np.random.default_rng(0).integers(len(records), size=students)
    return (
        "\n".join(records[kind].format(s) for s, kind in enumerate(drawn))
        + f"""
        student(0..{students - 1}).
        eligible(S) :- high(S).
        eligible(S) :- minority(S), fair(S).
        -eligible(S) :- -fair(S), -high(S).
        interview(S) :- not &k{{eligible(S)}}, not &k{{-eligible(S)}}, student(S).
    """
    )


def yale(steps: int) -> str:
    """Each turkey needs a shot. The gun may be loaded at first, and loading it twice jams it."""
    turkeys = (steps - 1) // 3
    return f"""
        holds(F,T+1) :- holds(F,T), not -holds(F,T+1), step(T).
        -holds(F,T+1) :- -holds(F,T), not holds(F,T+1), step(T).
        occurs(A,T) :- not &k{{not occurs(A,T)}}, action(A), step(T).
        :- occurs(A,T), occurs(B,T), A < B.
        acted(T) :- occurs(A,T).
        :- step(T), not acted(T).
        :- not &k{{goal}}.
        turkey(1..{turkeys}). step(0..{steps - 1}).
        action(load). action(fire). action(aim(K)) :- turkey(K).
        holds(loaded,0); -holds(loaded,0).
        holds(alive(K),0) :- turkey(K).
        holds(loaded,T+1) :- occurs(load,T).
        jammed :- occurs(load,T), holds(loaded,T).
        -holds(loaded,T+1) :- occurs(fire,T).
        holds(aimed(K),T+1) :- occurs(aim(K),T).
        -holds(aimed(J),T+1) :- occurs(aim(K),T), turkey(J), J != K.
        -holds(alive(K),T+1) :- occurs(fire,T), holds(loaded,T), holds(aimed(K),T).
        unsafe :- holds(alive(K),{steps}).
        unsafe :- jammed.
        goal :- not unsafe.
    """


def ground_rules(inputs: int, rules: int) -> list[tuple[int, list[tuple[int, bool]]]]:
    """Rules (head, [(atom, is_positive), ...]), two for each head, that read only earlier atoms."""
    rng = np.random.default_rng(0)
    heads = [inputs + rule // 2 for rule in range(rules)]
    return [
        (head, [(int(atom), rng.random() < 0.6) for atom in rng.choice(head, 3, replace=False)])
        for head in heads
    ]
