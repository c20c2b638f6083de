import json
import random
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from clingo_models import stable_models
from world_views import random_program, world_views

import spiketrace as st
from spiketrace.logic import EpistemicGpuBatchExecutionTrace, KernelTiming, Program

GOLDEN = Path(__file__).parents[1] / "golden" / "logic"
pytestmark = pytest.mark.filterwarnings("ignore:.*atom does not occur")


def views_of(program, **options):
    return sorted((v.known, v.possible) for v in program.solve(models=0, **options).world_views)


def rows_of(text, **options):
    return [q.rows for q in Program(text, language="xlog", **options).solve().queries]


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("gpu")


@pytest.mark.filterwarnings("ignore:.*several world views")
@pytest.mark.parametrize("semantics", ["g91", "faeel"])
def test_the_recorded_programs(semantics):
    for name, entry in json.loads((GOLDEN / "expected.json").read_text()).items():
        expected = sorted((view["known"], view["possible"]) for view in entry[semantics])
        assert views_of(Program(files=GOLDEN / name, semantics=semantics)) == expected, name


@pytest.mark.parametrize("force_search", [False, True])
@pytest.mark.parametrize("semantics", ["g91", "faeel"])
def test_random_programs_agree_with_the_definitions(semantics, force_search):
    counts = set()
    for seed in range(600):
        rules = random_program(random.Random(seed))
        text = "\n".join(map(str, rules))
        program = Program(text, semantics=semantics, force_search=force_search, threads=1)
        expected = world_views(rules, semantics)
        assert views_of(program) == expected, text
        assert len(program.solve().world_views) == min(len(expected), 1), text
        counts.add(len(expected))
    assert counts >= {0, 1, 2}


@pytest.mark.parametrize("force_search", [False, True])
def test_random_aggregates_agree_with_clingo(force_search):
    for seed in range(150):
        draw = random.Random(seed)
        text = f"{draw.randint(0, 2)} {{ p(1..4) }} {draw.randint(2, 4)}."
        for head in draw.choices(["a", "b", "c", "a;b", "", "-a"], k=3):
            kind = draw.choice(["#sum", "#count", "#min", "#max"])
            atoms = draw.sample(["p(1)", "p(2)", "not p(3)", "p(4)", "a", "b", "not c"], 3)
            terms = ";".join(f"{draw.randint(-2, 4)},{k}:{atom}" for k, atom in enumerate(atoms))
            text += f"{head} :- {kind}{{{terms}}} {draw.choice(['<', '>=', '=', '!='])} 2."
        models = stable_models(text)
        expected = models and [(sorted(set.intersection(*models)), sorted(set.union(*models)))]
        assert views_of(Program(text, force_search=force_search, threads=1)) == expected, text


def test_terms_of_every_kind_are_found_in_subjective_literals():
    terms = ['"a \\"b\\""', "-3", "(1,2)", "(1,)", "f(-g(1),())", "-x", "#inf"]
    facts = "".join(f"t({term})." for term in terms)
    program = Program(facts + "p(X);q(X) :- t(X). r(X) :- t(X), &m{p(X)}. s :- &m{p(-1-2)}.")
    known = program.solve().world_views[0].known
    assert [a for a in known if a[0] != "t"] == [*sorted(f"r({term})" for term in terms), "s"]


def test_two_to_the_400_belief_sets_are_never_listed():
    answer = Program("a(X);b(X) :- X=1..n. c(X) :- X=1..n, &m{a(X)}.", constants={"n": 400}).solve()
    assert (len(answer.world_views[0].known), len(answer.world_views[0].possible)) == (400, 1200)
    assert answer.trace.cpu_solver_search_fallbacks == 0


def test_no_world_view_names_its_cause():
    assert "component of p" in Program("a;b. p :- not &k{p}.").solve().reason
    assert ":- &m{a}." in Program("a;b. :- &m{a}.").solve().reason


def test_supplied_worlds_across_word_and_tile_boundaries(device, rng):
    program = Program(
        "d :- a, not b. d :- c. :- a, b, c. sure :- &k{d}. never :- not &m{b}.",
        inputs=["a", "b", "c"],
        device=device,
    )
    for count in (1, 2, 63, 65, 449, 2049, 70_001):
        a, b, c = worlds = rng.random((3, count)) < [[0.6], [0.3], [0.5]]
        a[-1], b[-1] = True, False
        weights, kept, d = rng.random(count), ~(a & b & c), (a & ~b) | c
        for given in (worlds, st.CompactBinary.from_array(worlds), np.asfortranarray(worlds * 2.0)):
            [view] = program.solve(given, weights=weights).world_views
            assert view.probability("d") == pytest.approx(
                weights[kept & d].sum() / weights[kept].sum()
            )
            assert (view.status("sure") == "known") == d[kept].all()
            assert (view.status("never") == "known") == (not b[kept].any())
    assert program.solve(np.ones((3, 5), bool)).world_views == []
    with pytest.raises(ValueError, match=r"shape .*\[3, worlds\]"):
        program.solve(np.ones((2, 5), bool))


def test_probabilities_are_exact_given_the_constraints(device, rng):
    text = "".join(";".join(f"0.1::d({k},{v})" for v in range(10)) + "." for k in range(3))
    text += "0.3::rain. :- d(0,A), d(1,B), d(2,C), (A+B+C)\\10 != 0. wet :- rain, d(0,1)."
    program = Program(text, device=device)
    p = rng.dirichlet(np.ones(10), 3)
    [view] = program.solve(
        probabilities={f"d({k},{v})": p[k, v] for k, v in np.ndindex(3, 10)}
    ).world_views
    mass = {c: p[range(3), c].prod() for c in product(range(10), repeat=3) if sum(c) % 10 == 0}
    one_first = sum(m for code, m in mass.items() if code[0] == 1) / sum(mass.values())
    assert view.probability("wet") == pytest.approx(0.3 * one_first, rel=1e-12)
    assert (view.status("snow"), view.probability("snow")) == ("impossible", 0)


def test_a_probability_that_is_open_is_refused():
    with pytest.raises(ValueError, match="several stable models"):
        Program("0.5::a. b;c :- a.").solve().world_views[0].probability("b")
    with pytest.raises(ValueError, match="more than 1"):
        Program("0.6::a; 0.6::b.")


@pytest.mark.parametrize("semantics", ["faeel", "xlog"])
def test_xlog_arithmetic_and_aggregates(semantics):
    assert rows_of(
        """
        pred n(i64). pred w(symbol, u32). pred r(f64).
        n(5000000000). n(-7). w(a, 3). w(a, 4). w("b c", 9). r(1.5).
        twice(Y) :- n(X), X > 0, Y is X * 2 + 1.
        wrapped(Y) :- n(X), X < 0, Y is 9223372036854775807 + abs(X).
        by_zero(Y) :- n(X), Y is X / 0.
        half(Y) :- r(X), Y is pow(X, 2.0) / cast(2, f64).
        stats(K, count(V), sum(V), min(V), max(V)) :- w(K, V).
        ?- twice(Y). ?- wrapped(Y). ?- by_zero(Y). ?- half(Y). ?- stats(K, C, S, L, H).
        """,
        semantics=semantics,
    ) == [
        [(10000000001,)],
        [(-(2**63) + 6,)],
        [(2**63 - 1,)],
        [(1.125,)],
        [("a", 2, 7, 3, 4), ("b c", 1, 9, 9, 9)],
    ]


def test_xlog_modules_and_default_queries(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/graph.xlog").write_text(
        "private pred secret(u32). secret(1). edge(1, 2). far(9)."
    )
    text = "use lib/graph::{edge}. out(X) :- know edge(X, _). hidden(X) :- know secret(X)."
    assert rows_of(text, module_path=tmp_path, semantics="xlog") == [[(1,)], []]
    with pytest.raises(ValueError, match=r"program.xlog:1:\d+: .*no lib/graph.xlog"):
        rows_of(text)
    with pytest.raises(ValueError, match="Constraint 1 violated"):
        rows_of("a(1). :- a(2). :- a(X).", semantics="xlog")


@pytest.mark.parametrize(
    ("language", "text", "phrases"),
    [
        ("lp", "p(X) :- not q(X).\nr(Y) :- &k{s(Y)}.", [":1:3: ", "'X' is unsafe", ":2:", "'Y'"]),
        ("lp", "a.\nb :- ) .\nc :- (.", [":2:6: ", "b :- ) .", ":3:"]),
        ("lp", "&k{a} :- b. c :- &k{&m{a}}.", ["only in a rule's body", "do not nest"]),
        ("lp", "p(3000000000).", [":1:3: ", "32-bit"]),
        ("lp", "#script (python)\n#end.", ["#script"]),
        ("lp", "p(" * 500 + ")" * 500 + ".", ["nested"]),
        ("xlog", "pred p(u32).\np(-1).\np(a).", [":2:3: ", ":3:3: ", "u32"]),
        ("xlog", "p(X) :- not q(X).\nr(Y) :- q(X), Y > X.", [":1:", ":2:"]),
        ("xlog", "p( :- q().\nr() :- know not q().", [":1:4: ", ":2:"]),
        ("xlog", "pred a(u32). pred b(symbol). c(X) :- a(X), b(X).", ["u32", "symbol"]),
        ("xlog", "q(1). p(H) :- know q([H|T]).", [":1:"]),
        ("xlog", "p(" + "[" * 5000, ["nested"]),
    ],
)
def test_errors_show_each_place(language, text, phrases):
    with pytest.raises(ValueError, match="error") as caught:
        Program(text, language=language)
    assert [phrase for phrase in phrases if phrase not in str(caught.value)] == [], caught.value


PIGEONS = "1 {in(P,1..13)} 1 :- P=1..14. :- in(P,H), in(Q,H), P<Q."


@pytest.mark.parametrize(
    ("text", "limit", "phrase"),
    [
        ("n(0). n(X+1) :- n(X).", {"max_ground_size": 1000}, "1000 literals"),
        ("n(0). n(X+1) :- n(X).", {"max_bytes": 20 << 20}, "20.0 MiB"),
        ("n(0). n(X+1) :- n(X).", {"max_seconds": 0.1}, "0.1 seconds"),
        (PIGEONS, {"max_seconds": 0.2}, "0.2 seconds"),
    ],
)
def test_limits_end_in_a_refusal(text, limit, phrase):
    with pytest.raises(ValueError, match=phrase):
        Program(text, **limit).solve()


@pytest.mark.filterwarnings("ignore:.*taken for a header")
@pytest.mark.parametrize(
    "saved",
    [
        '1,ann\n2,"bo, b"\n',
        '\ufeffid,name\r\n1,ann\r\n\r\n2,"bo, b"\r\n',
        "People\n\nID;Name\n1 ; ann\n2;bo, b;\n;;\n",
        "1\tann\n2\tbo, b",
    ],
)
def test_facts_load_from_csv_as_people_save_it(saved, tmp_path):
    (tmp_path / "p.csv").write_text(saved, newline="")
    facts = {"p": tmp_path / "p.csv"}
    assert views_of(Program("", facts=facts))[0][0] == ["p(1,ann)", 'p(2,"bo, b")']
    assert rows_of("?- p(A, B).", facts=facts) == [[(1, "ann"), (2, "bo, b")]]


def test_traces_add_up_and_never_wrap():
    kind = EpistemicGpuBatchExecutionTrace
    one = kind(component_count=1, aggregate_kernel_timing=KernelTiming(timing_sync_ops=2**31))
    assert kind.from_component_results([one, kind()]) == one
    with pytest.raises(ValueError, match="timing_sync_ops overflows"):
        kind.try_from_component_results([one, one])


def test_ctrl_c_stops_a_search(ctrl_c):
    program = Program(PIGEONS, max_seconds=20)
    ctrl_c(0.2)
    with pytest.raises(KeyboardInterrupt):
        program.solve()


def test_facts_from_a_spreadsheet(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("1.0,2\n3,4e0\n")
    assert Program("", facts={"e": path}).solve().world_views[0].known == ["e(1,2)", "e(3,4)"]
    path.write_text("1,2\nn/a,2\n3,4\n")
    with pytest.warns(UserWarning, match="read as text"):
        Program("", facts={"e": path})
    path.write_text("1,2\n#N/A,2\n3,4\n")
    with pytest.raises(ValueError, match="spreadsheet's error"):
        Program("", facts={"e": path})


def test_a_counterexample_rules_out_every_plan_that_fails_alike():
    answer = Program("""
        package(1..12). step(1..12).
        1 { armed(P) : package(P) } 1.
        dunk(P, T) :- not &k{not dunk(P, T)}, package(P), step(T).
        :- step(T), 2 { dunk(P, T) }.
        :- package(P), 2 { dunk(P, T) }.
        safe :- armed(P), dunk(P, T).
        :- not &k{safe}.
    """).solve()
    assert sum(atom.startswith("dunk") for atom in answer.world_views[0].known) == 12
    assert answer.trace.cpu_candidate_enumerations < 200
