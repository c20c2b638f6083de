"""xlog's functions, lists, numbers and bound queries."""

import math
import random
import re

import pytest

from spiketrace.logic import Program

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*no query gives a constant")


def xlog(text, **options):
    return Program(text, language="xlog", **options)


def rows_of(text, **options):
    return xlog(text, **options).solve().queries[0].rows


@pytest.mark.parametrize(
    ("functions", "call", "values"),
    [
        ("func twice(X) = X * 2.", "twice(X)", [-8, 6]),
        ("func f(X) = X + 1. func g(A, X) = f(A) * f(X).", "g(X, 2) - f(0)", [-10, 11]),
        ("func f(X: i64) -> i64 = if X < 0 then 0 - X else X * X.", "f(X)", [4, 9]),
        ("e(3, 7). e(3, 8). func next(X) = Y :- e(X, Y).", "next(X) + 1", [8, 9]),
    ],
)
def test_functions(functions, call, values):
    text = f"pred n(i64). n(3). n(-4). {functions} m(Y) :- n(X), Y is {call}. ?- m(Y)."
    assert rows_of(text) == [(value,) for value in values]


LISTS = "pred l(list<u32>). l([8, 4, 8, 15]). pred e(u32, u32). e(1, 5). e(2, 6). e(1, 3)."


@pytest.mark.parametrize(
    ("body", "values"),
    [
        ("member(X, L)", [4, 8, 15]),
        ("e(X, _), not member(X, [2, 9])", [1]),
        ("e(X, _), memberchk(X, [2, 9])", [2]),
        ("length(L, X)", [4]),
        ("nth(1, L, X)", [4]),
        ("nth(X, L, 8)", [0, 2]),
        ("is_list(L), length([], X)", [0]),
        ("append(L, [1], X)", ["[8,4,8,15,1]"]),
        ("append(A, B, L), length(A, X)", [0, 1, 2, 3, 4]),
        ("sort(L, X)", ["[4,8,15]"]),
        ("msort(L, X)", ["[4,8,8,15]"]),
        ("list_to_set(L, X)", ["[4,8,15]"]),
        ("findall(Y, e(1, Y), X)", ["[5,3]"]),
        ("e(K, _), findall(Y, e(K, Y), Ys), length(Ys, X)", [1, 2]),
        ("findall(Y, e(7, Y), X)", ["[]"]),
        ("maplist(e, [2, 1], X)", ["[6,3]", "[6,5]"]),
        ("functor(f(1, 2), _, X)", [2]),
        ("f(1, 2) =.. X", ["[f,1,2]"]),
        ("nonvar(L), ground(L), length(L, X)", [4]),
        ("var(L), length(L, X)", []),
    ],
)
def test_built_ins(body, values):
    assert rows_of(f"{LISTS} p(X) :- l(L), {body}. ?- p(X).") == [(value,) for value in values]


def test_infinity_and_nan():
    rows = rows_of("""
        pred t(u32, f64, f64). t(1, 6.0, 2.0). t(2, 6.0, 0.0). t(3, -6.0, 0.0). t(4, 0.0, 0.0).
        v(I, V) :- t(I, D, T), V is D / T.
        ?- v(I, V).
    """)
    assert rows[:3] == [(1, 3.0), (2, math.inf), (3, -math.inf)]
    assert math.isnan(rows[3][1])


def test_unsigned_arithmetic_uses_all_64_bits():
    text = "pred h(u64). h(18446744073709551614). q(Y) :- h(X), Y is X / cast(2, u64). ?- q(Y)."
    assert rows_of(text) == [(2**63 - 1,)]
    assert rows_of(text.replace("X / cast(2, u64)", "X + cast(5, u64)")) == [(3,)]


def test_a_narrow_integer_wraps_only_with_a_warning():
    text = "pred n(u32, u32). pred d(u32). n(3, 5). d(D) :- n(A, B), D is A - B. ?- d(D)."
    with pytest.warns(UserWarning, match="overflows u32"):
        assert rows_of(text) == [(2**32 - 2,)]


def random_datalog(draw):
    facts = {(draw.randrange(7), draw.randrange(7)) for _ in range(11)}
    text = "".join(f"e({a}, {b})." for a, b in facts)
    for level, head in enumerate("pqr"):
        below, same = ["e", *"pqr"[:level]], ["e", *"pqr"[: level + 1]]
        text += f"{head}(X, Y) :- {draw.choice(below)}({draw.choice(['X, Y', 'Y, X'])})."
        for _ in range(2):
            a, b, c = draw.choice(same), draw.choice(same), draw.choice(below)
            first, second = draw.choice([("X, Z", "Z, Y"), ("Z, Y", "X, Z"), ("Z, X", "Z, Y")])
            extra = draw.choice(["", "", ", X != Y", f", not {c}(Y, X)", f", {c}(Z, 2)", ", Z < 5"])
            text += f"{head}(X, Y) :- {a}({first}), {b}({second}){extra}.\n"
    text += "n(X, count(Y)) :- q(X, Y). r(X, Y) :- n(X, 2), e(X, Y)." * (draw.random() < 0.2)
    queries = draw.sample(["r(1, Y)", "r(X, 3)", "q(2, Y)", "p(X, 0)", "r(0, 4)", "q(X, X)"], 2)
    return text + "".join(f"?- {query}." for query in queries)


def test_magic_sets_change_no_answer():
    rows = 0
    for seed in range(200):
        text = random_datalog(random.Random(seed))
        expected = xlog(text).solve().queries
        assert xlog(text, queries_only=True).solve().queries == expected, text
        assert xlog("#pragma magic_sets = on\n" + text).solve().queries == expected, text
        rows += sum(len(query.rows) for query in expected)
    assert rows > 500


REACH = "reach(X, Y) :- edge(X, Y). reach(X, Z) :- reach(X, Y), edge(Y, Z). ?- reach(0, Y)."


def test_a_bound_query_derives_only_what_it_needs():
    options = {"facts": {"edge": [(k, k + 1) for k in range(1000)]}, "max_ground_size": 20_000}
    assert len(rows_of(REACH, queries_only=True, **options)) == 1000
    with pytest.raises(ValueError, match="limit"):
        rows_of(REACH, **options)
    [view] = xlog("#pragma magic_sets = on\n" + REACH, **options).solve().world_views
    assert view.status("reach(0,9)") == "known"
    with pytest.raises(ValueError, match="magic"):
        view.status("reach(5,9)")


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("func f(X) = f(X). p(Y) :- Y is f(1).", "a recursive 'func' is not supported"),
        ("func f(X) = X. p(Y) :- Y is f(1, 2).", "takes 1 arguments, and is given 2"),
        ("func f(X) = Z. p(Y) :- Y is f(1).", "'Z' is no parameter of f"),
        ("func f(X) = X. func f(Y) = Y.", "also defined"),
        ("func f(X) = X + X. p(Y) :- Y is " + "f(" * 40 + "1" + ")" * 40 + ".", "5000 terms"),
        (LISTS + "p(1) :- l(L), maplist(e, L, L).", "one list that is written out"),
        ("func f(X) = X + 1. p(1). q(X) :- p(X), f(X) > 2.", "called only after 'is'"),
        ("func f(X) = X + 1. p(1). q(f(X)) :- p(X).", "called only after 'is'"),
        ("func f(X) = X + 1. p(1). q(X) :- p(X), p(f(X)).", "called only after 'is'"),
        ("p(-5). :- p(X), abs(X) = 5.", "called only after 'is'"),
        ("p(9). q(X) :- p(X), sqrt(X) > 2.", "compares compound with integer"),
        ("p(1.5). s(sum(X)) :- p(X).", "sum takes whole numbers from 0 up"),
        ("p(X) :- member(X, L).", "'L' is unsafe"),
    ],
)
def test_what_cannot_be_expanded_is_refused(text, phrase):
    with pytest.raises(ValueError, match=re.escape(phrase)):
        xlog(text)
