"""Exact probabilities, beside ProbLog, sums over every world, and closed forms."""

import math
import random
import re
from collections import defaultdict
from itertools import product

import numpy as np
import pytest
from clingo_models import stable_models

from spiketrace.logic import Program

pytestmark = pytest.mark.filterwarnings("ignore:.*(atom does not occur|is false)")


def view_of(text, **options):
    return Program(text, **options).solve().world_views[0]


def random_problog(draw):
    """Stratified, with cycles, and with every kind of probabilistic statement."""

    def chance():
        return round(draw.uniform(0.05, 0.45), 3)

    nodes = range(draw.randint(3, 5))
    edges = draw.sample(list(product(nodes, nodes)), draw.randint(4, 9))
    lines = [f"node({k})." for k in nodes] + [f"{2 * chance()}::edge({a},{b})." for a, b in edges]
    lines += [
        f"{chance()}::hue(X,red); {chance()}::hue(X,blue) :- node(X).",
        f"{chance()}::mood(up); 1/3::mood(down).",
        f"{chance()}::lit(0).",
    ]
    bodies = [
        *["edge(X,Y)", "edge(Y,X), hue(Y,red)", "edge(X,_)", "hue(X,blue)", "node(X), mood(up)"],
        *["edge(X,Y), X < Y", "edge(X,Y), \\+ hue(Y,blue)", "node(X), \\+ mood(down)"],
    ]
    for head, more in [
        ("lit", ["lit(Y), edge(Y,X)", "lit(Y), edge(X,Y)", "lit(Y), lit(Z), edge(Y,X), edge(X,Z)"]),
        ("dark", ["node(X), \\+ lit(X)", "dark(Y), edge(Y,X)", "edge(X,Y), lit(Y), \\+ lit(X)"]),
    ]:
        for body in [draw.choice(bodies), *draw.sample(more, 2)]:
            lines.append(f"{draw.choice(['', f'{chance()}::'])}{head}(X) :- {body}.")
    for atom in draw.sample(["lit(1)", "dark(2)", "hue(0,red)", "dark(0)"], draw.randint(0, 2)):
        lines.append(f"evidence({atom}, {draw.choice(['true', 'false'])}).")
    return "\n".join([*lines, "query(lit(X)). query(dark(_)). query(hue(1,C)). query(mood(up))."])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_random_programs_agree_with_problog():
    from problog import get_evaluatable
    from problog.errors import InconsistentEvidenceError
    from problog.program import PrologString

    between = 0
    for seed in range(120):
        text = random_problog(random.Random(seed))
        answer = Program(text.replace("\\+", "not")).solve()
        try:
            theirs = get_evaluatable("sdd").create_from(PrologString(text)).evaluate()
        except InconsistentEvidenceError:
            assert answer.world_views == [], text
            continue
        expected = {str(atom): p for atom, p in theirs.items() if p > 0}
        found = {atom: p for atom, p in answer.probabilities.items() if p > 0}
        assert found == pytest.approx(expected, abs=1e-9), text
        between += sum(0.01 < p < 0.99 for p in found.values())
    assert between > 500


def random_rules(draw, facts):
    """With aggregates, loops through negation, and constraints."""
    heads = list("abcde")
    text = ""
    for head in [*heads, *draw.choices([*heads, ""], k=4)]:
        atoms = draw.sample(facts, 2) + draw.sample(heads, draw.randint(0, 2))
        body = [draw.choice(["", "", "not "]) + atom for atom in atoms]
        if draw.random() < 0.3:
            terms = ";".join(f"{draw.randint(-2, 4)},{f}:{f}" for f in draw.sample(facts, 4))
            body[0] = f"#sum{{{terms}}} {draw.choice(['<', '>=', '=', '!='])} 3"
        text += f"{head} :- {', '.join(body)}.\n"
    return text


def sum_over_worlds(rules, chances):
    """By atom, its probability; and whether any world has several stable models."""
    models = stable_models(f"{{{';'.join(chances)}}}. {rules}")
    mass = defaultdict(float)
    for model in models:
        weight = math.prod(p if fact in model else 1 - p for fact, p in chances.items())
        for atom in [*model, None]:
            mass[atom] += weight
    worlds = {frozenset(model & chances.keys()) for model in models}
    total = mass.pop(None, 0)
    return {atom: m / total for atom, m in mass.items()}, len(worlds) < len(models)


def test_random_rules_agree_with_a_sum_over_every_world():
    compared = refused = 0
    for seed in range(150):
        draw = random.Random(seed)
        chances = {f"f{k}": round(draw.uniform(0.1, 0.9), 2) for k in range(7)}
        rules = random_rules(draw, list(chances))
        # So many more facts, in the same component, that its worlds cannot be listed.
        padding = "0.5::pad(K) :- K = 1..40. z :- pad(_), a, b, c, d, e. " + "".join(
            f"z :- pad(1), {fact}." for fact in chances
        )
        text = "".join(f"{p}::{fact}." for fact, p in chances.items()) + rules + padding
        expected, is_open = sum_over_worlds(rules, chances)
        views = Program(text, threads=1).solve().world_views
        assert [a for view in views for a in view.possible if a[0] < "p"] == sorted(expected), text
        for atom, p in expected.items():
            try:
                assert views[0].probability(atom) == pytest.approx(p, abs=1e-12), text
                compared += 1
            except ValueError as error:
                assert is_open and "several stable models" in str(error), text
                refused += 1
    assert compared > 1000
    assert refused > 10


def ladder_reliability(rungs, p):
    """From one corner to the opposite one, by which ends of the last rung are joined to the first.
    A part that is cut off from the start can only help through its own rung."""
    mass = {(True, True): p, (True, False): 1 - p}
    for _ in range(rungs - 1):
        after = defaultdict(float)
        for (top, bottom), m in mass.items():
            for upper, lower, rung in product([True, False], repeat=3):
                ends = top and upper, bottom and lower
                weight = math.prod(p if edge else 1 - p for edge in (upper, lower, rung))
                after[(any(ends),) * 2 if rung else ends] += m * weight
        mass = after
    return mass[True, True] + mass[False, True]


def test_a_ladder_of_a_thousand_uncertain_edges():
    answer = Program("""
        0.95::edge((I, S), (I + 1, S)) :- I = 1..333, S = 0..1.
        0.95::edge((I, 0), (I, 1)) :- I = 1..334.
        reached((1, 0)).
        reached(Y) :- reached(X), edge(X, Y).
        reached(X) :- reached(Y), edge(X, Y).
        query(reached((334, 1))).
    """).solve()
    expected = {"reached((334,1))": ladder_reliability(334, 0.95)}
    assert answer.probabilities == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.001::f(K) :- K = 1..30. alarm :- f(_). query(alarm).", {"alarm": 1 - 0.999**30}),
        ("0.1::a. 0.3::b. c :- a. c :- b. evidence(c). query(a).", {"a": 0.1 / 0.37}),
        ("0.1::a. 0.3::b. c :- a, b. evidence(not c). query(a).", {"a": 0.07 / 0.97}),
        ("0.4::a. 0.5::b :- a. query(b).", {"b": 0.2}),
        ("0.5::a. 0.5::a. query(a).", {"a": 0.75}),
        ("r(1;2). 0.1::late(R) :- r(R). query(late(_)).", {"late(1)": 0.1, "late(2)": 0.1}),
        ("r(1;2). 0.5::a :- r(R). query(a).", {"a": 0.75}),
        ("1/6::a. b :- a, not a. query(a). query(b).", {"a": 1 / 6, "b": 0}),
        (
            "0.5::p(K) :- K = 1..60. a :- 30 { p(K) } 30. query(a).",
            {"a": math.comb(60, 30) / 2**60},
        ),
    ],
)
def test_closed_forms(text, expected):
    assert Program(text).solve().probabilities == pytest.approx(expected, rel=1e-12)


def test_xlog_sums_over_uncertain_rows():
    weights, chances = [2, 3, 3, 5, 8], [0.5, 0.25, 0.9, 0.1, 0.6]
    facts = "".join(f"{chances[k]}::parcel({k}, {w})." for k, w in enumerate(weights))
    text = f"pred parcel(u32, u32). {facts} evidence(parcel(0, 2), false)."
    for name, function in [("sum", sum), ("min", min), ("max", max), ("count", len)]:
        expected = defaultdict(float)
        for present in product([True, False], repeat=4):
            rows = np.array(weights[1:])[list(present)]
            if len(rows):
                weight = np.where(present, chances[1:], 1 - np.array(chances[1:])).prod()
                expected[f"load({function(rows)})"] += weight
        rules = f"load({name}(W)) :- parcel(P, W). query(load(L))."
        found = Program(text + rules, language="xlog").solve().probabilities
        assert {a: p for a, p in found.items() if p} == pytest.approx(expected), name


def test_nothing_underflows():
    text = "1e-200::p(K) :- K = 1..4. x :- 4 { p(K) }. 0.1::c. y :- c, x. query(x)."
    answer = Program(text).solve()
    assert answer.probabilities == {"x": 0}
    assert answer.log_probabilities["x"] == pytest.approx(-800 * math.log(10))
    assert view_of(text + "evidence(x).").probability("y") == pytest.approx(0.1)
    chain = "0.01::p(K) :- K = 1..2000. 0.3::c. all :- 2000 { p(K) }. y :- all, c. evidence(all)."
    assert view_of(chain).probability("y") == pytest.approx(0.3)


def test_new_numbers_need_no_new_program(rng):
    text = "".join(f"0.5::f({k})." for k in range(40)) + "a :- f(_)."
    program = Program(text)
    for p in rng.random((3, 40)) / 20:
        [view] = program.solve(probabilities={f"f({k})": p[k] for k in range(40)}).world_views
        assert view.probability("a") == pytest.approx(1 - np.prod(1 - p), rel=1e-12)


def test_a_circuit_past_its_budget_is_refused_and_the_rest_is_answered():
    view = view_of("0.5::p(K) :- K = 1..60. a :- 30 { p(K) }. 0.2::b.", max_circuit_size=100)
    assert (view.status("a"), view.probability("b")) == ("possible", 0.2)
    with pytest.raises(ValueError, match=r"limit .*circuit's size"):
        view.probability("a")


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("0.5::a(1). evidence(a(X)).", "evidence is one ground atom"),
        ("0.5::a. evidence(a, maybe).", "evidence is one ground atom"),
        ("0.5::a. b. evidence(a) :- b.", "'evidence' in the head of a rule"),
        ("3/2::a.", "more than 1"),
        ("1/0::a.", "more than 1"),
        ("0.7::a(X); 0.7::b(X) :- X = 1..2.", "more than 1"),
        ("P::a :- P = 2.", "probabilit"),
        ("0.5::a(X).", "bind these variables in a body"),
        ("nn(ear, [X], D, [0, 1]) :: heard(X, D).", "this program is a loss"),
    ],
)
def test_what_has_no_probability_is_refused(text, phrase):
    with pytest.raises(ValueError, match=re.escape(phrase)):
        Program(text).solve()


def test_evidence_may_be_about_an_input_that_no_rule_reads():
    program = Program("evidence(y).", inputs=["x", "y"])
    [view] = program.solve([[1, 0, 1], [1, 1, 0]], weights=[1, 3, 4]).world_views
    assert view.probability("x") == 0.25


def test_impossible_evidence_is_named_by_its_line():
    assert "program.lp:2" in Program("0.5::a. b :- a, not a.\nevidence(b).").solve().reason
