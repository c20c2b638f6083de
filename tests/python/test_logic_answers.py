"""Relations on their way in and out, and explanations."""

import numpy as np
import pandas as pd
import pytest

from spiketrace.logic import Program

pytestmark = pytest.mark.filterwarnings("error")


def query_of(text, **facts):
    return Program(text, language="xlog", facts=facts).solve().queries[0]


@pytest.mark.parametrize(
    "edges",
    [
        np.array([[1, 2], [2, 3]]),
        np.array([[1, 2], [2, 3]], np.uint8, order="F"),
        np.array([[1.0, 2], [2, 3]]),
        np.array([(2, 1), (3, 2)], [("to", "i4"), ("source", "u8")]),
        pd.DataFrame({"To": [2, 3], "source": [1, 2]}, index=[9, 4]),
        [(1, 2), [np.int8(2), 3]],
    ],
    ids=["array", "by columns", "whole reals", "records", "frame", "rows"],
)
def test_a_relation_comes_in_any_form(edges):
    query = query_of("pred e(source: u32, to: u32). ?- e(A, B).", e=edges)
    np.testing.assert_array_equal(query.to_numpy(), np.array([[1, 2], [2, 3]]), strict=True)


def test_a_frame_comes_back_as_it_went_in():
    frame = pd.DataFrame(
        {
            "Name": ["Bo B", 'a"). b(1', "ann"],
            "Hash": np.array([2**64 - 1, 0, 7], np.uint64),
            "Debt": [-(2**63), 4, 0],
            "Rate": [0.1, np.inf, -2.0],
        }
    )
    text = "pred p(symbol, u64, i64, f64). ?- p(Name, Hash, Debt, Rate)."
    found = query_of(text, p=frame).to_frame().sort_values("Name", ignore_index=True)
    pd.testing.assert_frame_equal(found, frame)
    with pytest.warns(UserWarning, match="p/4 is false"):
        assert query_of(text, p=frame[:0]).to_numpy().shape == (0, 4)


def test_clingos_language_takes_relations_too():
    program = Program("q(X) :- p(X, ann).", facts={"p": [(1, "ann"), (2, "Bo")]})
    assert program.solve().world_views[0].known == ["p(1,ann)", 'p(2,"Bo")', "q(1)"]


class PolarsSeries:
    """What we use of one that holds [1, null]."""

    def null_count(self):
        return 1

    def __array__(self, dtype=None, copy=None):
        return np.array([1, np.nan])


@pytest.mark.parametrize(
    ("edges", "phrase"),
    [
        (np.zeros((2, 3), int), "3"),
        (np.zeros((2, 2, 2), int), "not a table"),
        (np.array([[1, -2]]), "-2"),
        (np.array([[1, 2.5]]), "2.5"),
        ([(1, 2), (1,)], r"\[1, 2\] cells"),
        ([(1, None)], "none missing"),
        (pd.DataFrame({"to": [1], "from": [2]}), "source"),
        (np.ma.array([[1, 2]], mask=[[0, 1]]), "missing cells"),
        (pd.DataFrame({"source": [1], "to": pd.array([pd.NA], "Float64")}), "missing cells"),
        (PolarsSeries(), "missing cells"),
        (7, "a path, an array, a data frame or rows"),
    ],
)
def test_a_relation_that_does_not_fit_is_refused(edges, phrase):
    with pytest.raises((ValueError, TypeError), match=phrase):
        query_of("pred e(source: u32, to: u32). ?- e(A, B).", e=edges)


SCHOOL = """student(ann; bob). high(ann).
fair(bob); high(bob).
eligible(S) :- high(S).
interview(S) :- student(S), not &k{eligible(S)}, &m{eligible(S)}.
seen(bob) :- fair(bob).
seen(bob) :- high(bob).
"""


def explain(text, atom, **options):
    return Program(text, explain=True, **options).solve().world_views[0].explain(atom)


@pytest.mark.parametrize(
    ("atom", "lines"),
    [
        (
            "eligible(ann)",
            [
                "% eligible(ann) is known.",
                "eligible(ann) :- high(ann).  % program.lp:3",
                "high(ann).  % program.lp:1",
            ],
        ),
        (
            "interview(bob)",
            [
                "% interview(bob) is known.",
                "interview(bob) :- student(bob), not &k{eligible(bob)}, &m{eligible(bob)}."
                "  % program.lp:4",
                "student(bob).  % program.lp:1",
            ],
        ),
        (
            "seen(bob)",
            [
                "% seen(bob) is known.",
                "% seen(bob) holds in every belief set, by cases or by the constraints:",
                "seen(bob) :- high(bob).  % program.lp:6",
                "seen(bob) :- fair(bob).  % program.lp:5",
            ],
        ),
        (
            "fair(bob)",
            [
                "% fair(bob) is only possible.",
                "% fair(bob) holds in some belief sets:",
                "fair(bob); high(bob).  % program.lp:2",
            ],
        ),
        ("interview(ann)", ["% interview(ann) is impossible: no belief set has it."]),
        ("typo", ["% typo is impossible: no rule can derive it."]),
    ],
)
def test_an_explanation_gives_rules_and_their_lines(atom, lines):
    assert explain(SCHOOL, atom).splitlines() == lines


def test_an_explanation_is_a_proof_even_among_cycles(rng):
    edges = {tuple(edge) for edge in rng.integers(8, size=(14, 2)).tolist()}
    text = "".join(f"e({a},{b})." for a, b in edges) + "r(X,Y) :- e(X,Y). r(X,Z) :- r(X,Y), r(Y,Z)."
    for language in ("lp", "xlog"):
        [view] = Program(text, language=language, explain=True).solve().world_views
        assert len(view.known) > 30
        for atom in view.known:
            proof = Program(view.explain(atom)).solve().world_views[0].known
            assert atom in proof
            assert set(proof) <= set(view.known)


def test_chance_is_never_shown_as_a_fact():
    assert explain("0.3::a. evidence(a).", "a").splitlines()[1:] == [
        "% a holds in every belief set, by cases or by the constraints:",
        "a :- (given, or by chance).  % program.lp:1",
    ]


@pytest.mark.parametrize("atom", ['t("north",2.0)', "t(north,2)", "t(north, 2.00)"])
def test_another_spelling_of_an_atom_is_not_called_impossible(atom):
    text = 'pred t(symbol, f64). t("north", 2).'
    assert explain(text, atom, language="xlog").endswith("did you mean t(north,2.0)?\n")


@pytest.mark.parametrize("text", ["p(1).", "p(X)", "p(_)", "p(1", "not p(1)", ""])
def test_only_an_atom_is_explained(text):
    with pytest.raises(ValueError, match="one atom with no variables"):
        explain("p(1).", text)


def test_explaining_must_be_asked_for():
    with pytest.raises(ValueError, match="explain"):
        Program(SCHOOL).solve().world_views[0].explain("seen(bob)")
