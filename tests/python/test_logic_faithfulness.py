"""No text is accepted and then misread: it is answered rightly, refused, or warned of by name."""

import platform
import re
from itertools import product

import numpy as np
import pytest

from spiketrace.logic import Program

pytestmark = pytest.mark.filterwarnings("error")


def xlog(text, **options):
    return Program(text, language="xlog", **options)


def rows_of(text, **options):
    return [query.rows for query in xlog(text, **options).solve().queries]


def view_of(text, **options):
    return Program(text, **options).solve().world_views[0]


SUPPORTED = [
    *["is_list(L)", "member(X, L)", "memberchk(X, [7, 9])", "length(L, X)", "nth(0, L, X)"],
    *["append(L, L, L)", "sort(L, L)", "msort(L, L)", "list_to_set(L, L)"],
    *["ground(X)", "var(X)", "nonvar(X)", "functor(L, X, X)"],
]
UNSUPPORTED = [
    *["zip(L, L, L)", "maplist(q, L)", "call(q, X)", "assertz(q(X, L))", "between(1, 3, X)"],
    "reverse(L, L)",
]
MODAL = ["know ", "not possible "]


@pytest.mark.parametrize(
    ("sign", "call"),
    [
        *product(MODAL, SUPPORTED),
        *product(["not ", *MODAL], ["findall(X, q(X, L), L)", "maplist(q, [1])"]),
        *product(["", "not ", *MODAL], UNSUPPORTED),
    ],
)
def test_a_built_in_is_refused_by_name(call, sign):
    with pytest.raises(ValueError, match=rf"{call.partition('(')[0]}/\d is a built-in"):
        xlog(f"pred q(u32, list<u32>). q(1, [1]). p(X) :- q(X, L), {sign}{call}.")


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("nn(ear, [X], D, [0, 1]) :: heard(X, D).", "'nn'"),
        ("learnable(W) :: p(X) :- q(X).", "'learnable'"),
        ("?- member(X, [1]).", "member/2 is a built-in"),
        ("p(X) :- largest([1, 2], X).", "largest/2 is defined nowhere"),
        ("#pragma prob_sample = 5", "did you mean 'prob_samples'"),
        ("#pragma max_recursion_depth = 1.5", "whole number"),
    ],
)
def test_what_xlog_has_and_we_lack_is_refused_by_name(text, phrase):
    with pytest.raises(ValueError, match=re.escape(phrase)):
        xlog(text).solve()


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("0.1::a. b :- \\+ a.", "'\\+' is not supported"),
        ("0.1::a. b(X) :- a, between(1, 3, X).", "between/3 is a built-in"),
        ("0.5::a, b.", "one ground fact"),
        ("0.5::not a.", "one ground fact"),
        ("0.5::a(3000000000).", "32-bit"),
    ],
)
def test_what_problog_has_and_we_lack_is_refused_by_name(text, phrase):
    with pytest.raises(ValueError, match=re.escape(phrase)):
        Program(text)


@pytest.mark.parametrize(
    ("language", "text", "phrase"),
    [
        ("xlog", "#pragma magic_sets = on", "magic_sets has no effect"),
        ("xlog", "#pragma prob_engine = mc", "prob_engine has no effect"),
        ("xlog", "#pragma prob_seed = -1", "prob_seed has no effect"),
        ("xlog", "#pragma max_recursion_depth = 5", "max_recursion_depth has no effect"),
        (
            "xlog",
            "#pragma epistemic_mode = g91 #pragma epistemic_mode = faeel",
            "also set to faeel",
        ),
        ("xlog", "b() :- not typo(1).", "typo/1 is false"),
        ("xlog", "member(ann, club). b(X) :- member(X, club).", "program's own predicate"),
        ("lp", "evidence(knife).", "'evidence' is an ordinary predicate"),
        ("lp", "evidence(a, true). b :- evidence(a, true).", "'evidence' is an ordinary predicate"),
        ("lp", "b :- not typo(1, f(2, 3)).", "typo/2 is false"),
        ("lp", "#program later. :- a.", "'#program later' are left out"),
    ],
)
def test_what_cannot_change_the_answer_is_warned_of_by_name(language, text, phrase):
    with pytest.warns(UserWarning, match=re.escape(phrase)):
        assert view_of(f"0.25::a(). {text}", language=language).probability("a") == 0.25


def test_a_warning_is_given_even_if_grounding_fails():
    text = "#pragma magic_sets = on\nn(0). n(Y) :- n(X), Y is X + 1. ?- n(3)."
    with pytest.warns(UserWarning, match="magic_sets"), pytest.raises(ValueError, match="limit"):
        xlog(text, max_ground_size=100)


def test_a_row_that_only_some_world_views_know_is_warned_of():
    text = "#pragma epistemic_mode = g91\non() :- possible on(). ?- on()."
    with pytest.warns(UserWarning, match="query of on leaves out rows"):
        assert rows_of(text) == [[]]
    assert rows_of(text, semantics="xlog") == [[()]]


def test_zeros_are_as_in_xlog():
    assert rows_of("""
        pred t(u32, f64). t(1, -0.0). t(2, 0.0).
        below(I) :- t(I, X), X < 0.0.
        equal(I) :- t(I, X), X = 0.0.
        unsigned(I) :- t(I, X), Y is abs(X), Y >= 0.0.
        rest(Y) :- Y is 7 % 0.
        ?- below(I). ?- equal(I). ?- unsigned(I). ?- rest(Y).
    """) == [[(1,)], [(1,), (2,)], [(1,), (2,)], [(0,)]]


def test_rare_evidence_gives_the_right_probability_or_its_logarithm():
    text = "1e-200::a. 1e-200::b. 1e-200::c. seen :- a, b. seen :- a, b, c. :- not seen."
    assert view_of(text).probability("c") == pytest.approx(1e-200, rel=1e-12, abs=0)
    rarer = "1e-200::p(1). 1e-200::p(2). 1e-200::p(3). 1e-200::p(4). x :- 4 { p(I) }."
    assert view_of(rarer).probability("p(1)") == pytest.approx(1e-200, rel=1e-12, abs=0)
    with pytest.raises(ValueError, match="log_probability"):
        view_of(rarer).probability("x")
    assert view_of(rarer).log_probability("x") == pytest.approx(4 * np.log(1e-200))
    assert view_of(rarer + "0.1::c. y :- c, x. :- not x.").probability("c") == pytest.approx(0.1)


def test_constraints_can_read_a_sum_over_uncertain_rows():
    text = "0.5::p(2). p(3). s(sum(W)) :- p(W)."
    assert view_of(text + ":- s(5).", language="xlog").status("p(2)") == "impossible"
    assert view_of(text + ":- s(5), not p(2).", language="xlog").probability("s(5)") == 0.5


@pytest.mark.parametrize("weights", [[1e300, 1e-200, 3e-200], [0, 5e-324, 1.5e-323]])
def test_supplied_weights_may_span_any_scale(weights):
    program = Program(":- a. :- a, b.", inputs=["a", "b"])
    [view] = program.solve(np.array([[1, 0, 0], [0, 1, 0]], bool), weights=weights).world_views
    assert view.probability("b") == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("text", "options", "place"),
    [
        ("s(-2).\n:- s(N), N > 9.\n:- s(N), N < 0.", {"language": "xlog"}, "program.xlog:3"),
        ("s(1).\n:- know s(1).", {"language": "xlog", "semantics": "xlog"}, "program.xlog:2"),
        ("s(-2). :- s(N), N > 9.\n\n:- s(N),\n N < 0.", {}, "program.lp:3"),
        ("a;b.\n:- &m{a}.", {}, ":- &m{a}. (program.lp:2)"),
        ("a.\n:- .", {}, "program.lp:2"),
    ],
)
def test_a_violated_constraint_is_named_by_its_line(text, options, place):
    assert place in Program(text, **options).solve().reason


def test_an_error_after_a_constraint_keeps_its_column():
    with pytest.raises(ValueError, match=r"program.lp:2:15: .*'X' is unsafe"):
        Program("a.\n:- a. :- a. p(X).")


DEEP = 20_000
TOO_DEEP = {
    "sum": "1+" * DEEP + "1",
    "signs": "-" * DEEP + "1",
    "bars": "|" * DEEP + "1" + "|" * DEEP,
    "range": "1.." * DEEP + "1",
    "sums in brackets": "(" * 100 + "1" + ("+1" * 200 + ")") * 100,
    "brackets": "f(" * 300 + "1" + ")" * 300,
}


@pytest.mark.parametrize("kind", TOO_DEEP)
def test_a_deep_term_is_refused_wherever_it_stands(kind):
    term = TOO_DEEP[kind]
    for text in (f"a({term}).", f"%* % *%\n*% a({term}).", f"#const n = {term}."):
        with pytest.raises(ValueError, match="nested more than"):
            Program(text)
    for options in ({"constants": {"n": term}}, {"inputs": [f"a({term})"]}):
        with pytest.raises(ValueError, match="nested more than"):
            Program("", **options)
    with pytest.raises(ValueError, match=r"nested more than|ground fact"):
        Program(f"0.5::a({term}).")


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("xlog", "p(X) :- X is " + "1 + " * 300 + "1."),
        ("xlog", "p(" + ("[" + "1," * 199) * 60 + "1" + "]" * 60 + ")."),
        ("xlog", "domain d: u32." + "domain d: list<d>." * 300),
        ("lp", "n(0,z). n(I+1,s(X)) :- n(I,X), I < 2000. a :- n(I,X), &k{b(X)}."),
    ],
    ids=["operators", "lists", "aliases", "built by rules"],
)
def test_other_deep_trees_are_refused(language, text):
    with pytest.raises(ValueError, match="nested more than"):
        Program(text, language=language)


def test_what_is_long_but_flat_is_read():
    assert view_of("a(" + "1+" * 999 + "1).").known == ["a(1000)"]
    assert len(view_of("a(" + ";".join(f"-{k}" for k in range(11_000)) + ").").known) == 11_000
    assert rows_of("q(1). p(X) :- q(X)" + ", X < 2" * 300 + ". ?- p(X).") == [[(1,)]]


def test_a_type_spreads_along_a_chain_of_rules():
    chain = "".join(f"p{k}(X) :- p{k + 1}(X)." for k in range(1000))
    assert rows_of(f"pred p1000(f64). p0(1). {chain} p1000(2). ?- p0(X).") == [[(1.0,), (2.0,)]]


@pytest.mark.parametrize(
    "text",
    [
        "a((-2147483647-1) / -1).",
        "p(-2147483647-1). q(-1). a(X \\ Y) :- p(X), q(Y).",
        "p(-2147483647-1). a(X) :- p(-1*X).",
    ],
)
@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 traps on a division")
def test_a_division_that_overflows_is_refused(text):
    with pytest.raises(ValueError, match="division overflows"):
        Program(text)
    assert view_of("a(6 / -1).").known == ["a(-6)"]


@pytest.mark.parametrize("text", ["0.5::a(@f()).", 'a("\\q").', 'a("b).', "a :- &k(1)."])
def test_clingo_is_given_nothing_unchecked(text):
    with pytest.raises(ValueError, match=r"program.lp:1:\d+: error"):
        Program(text)


PARENT = "pred parent(elder: symbol, child: symbol). ?- parent(A, B)."


@pytest.fixture
def parents(tmp_path):
    def read(saved, text=PARENT):
        (tmp_path / "p.csv").write_text(saved)
        return rows_of(text, facts={"parent": tmp_path / "p.csv"})[0]

    return read


@pytest.mark.parametrize(
    "saved",
    [
        "elder,child\nann,bob\ncy,dee",
        "child,elder\nbob,ann\ndee,cy",
        'Family\n\n"Child" ; ELDER\nbob;ann\ndee;cy',
        "# child,elder\nbob,ann\ndee,cy",
        "# mother,kid\nann,bob\ncy,dee",
    ],
)
def test_columns_are_matched_by_name(saved, parents):
    assert parents(saved) == [("ann", "bob"), ("cy", "dee")]


@pytest.mark.parametrize(
    ("saved", "text", "phrase", "rows"),
    [
        (",child,age,elder\n0,bob,,ann", PARENT, "left out: '', 'age'", [("ann", "bob")]),
        ("child,elder\nb,a\nchild,elder", PARENT, "repeats the header", [("a", "b")]),
        ("mother,kid\na,b", PARENT, "read as a fact", [("a", "b"), ("mother", "kid")]),
        ("x,y\n1,b", PARENT, "read as a fact", [("1", "b"), ("x", "y")]),
        ("x,y\n1,b", "?- parent(A, B).", "taken for a header", [(1, "b")]),
        ("ann\n1,b", "?- parent(A, B).", "taken for a title", [(1, "b")]),
    ],
)
def test_a_guess_about_a_row_is_never_silent(saved, text, phrase, rows, parents):
    with pytest.warns(UserWarning, match=phrase):
        assert parents(saved, text) == rows


def test_a_row_that_shares_a_value_is_a_fact(parents):
    assert parents("ann,bob\nbob,cy") == [("ann", "bob"), ("bob", "cy")]


@pytest.mark.parametrize(
    ("saved", "phrase"),
    [
        ("child,mother\nbob,ann", "names the column child, but not elder"),
        ("child,elder,child\nbob,ann,cy", "'child' twice"),
        ("child,elder\nbob", "cell is empty"),
        ("child,elder\nbob,ann,cy", "the header has 2"),
    ],
)
def test_a_header_that_does_not_fit_is_refused(saved, phrase, parents):
    with pytest.raises(ValueError, match=phrase):
        parents(saved)
