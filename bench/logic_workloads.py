"""Generates epistemic programs in eclingo's language."""

import numpy as np


def student_records(students: int) -> str:
    """For eclingo's scholarships. Two in five are disjunctive, and each doubles the belief sets."""
    records = [
        "highGPA({0}).",
        "fairGPA({0}). minority({0}).",
        "-fairGPA({0}). -highGPA({0}).",
        "fairGPA({0}); highGPA({0}).",
        "minority({0}). fairGPA({0}); highGPA({0}).",
    ]
    drawn = np.random.default_rng(0).integers(len(records), size=students)
    lines = [records[kind].format(student) for student, kind in enumerate(drawn)]
    return "\n".join([*lines, f"student(0..{students - 1})."])


def ladder(rungs: int, both_ways: bool) -> str:
    """Whether a path of uncertain edges leads from one corner to the opposite one."""
    return f"""
        0.95::edge((I, S), (I + 1, S)) :- I = 1..{rungs - 1}, S = 0..1.
        0.95::edge((I, 0), (I, 1)) :- I = 1..{rungs}.
        reached((1, 0)).
        reached(Y) :- reached(X), edge(X, Y).
        {"reached(X) :- reached(Y), edge(X, Y)." if both_ways else ""}
        query(reached(({rungs}, 1))).
    """


def ground_rules(inputs: int, rules: int) -> list[tuple[int, list[tuple[int, bool]]]]:
    """Rules (head, [(atom, is_positive), ...]), two for each head, that read only earlier atoms."""
    rng = np.random.default_rng(0)
    heads = [inputs + rule // 2 for rule in range(rules)]
    return [
        (head, [(int(atom), rng.random() < 0.6) for atom in rng.choice(head, 3, replace=False)])
        for head in heads
    ]
