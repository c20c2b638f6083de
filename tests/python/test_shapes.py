import json
import random
import threading
from pathlib import Path

import pytest
from models import compile_sketch

import spiketrace as st
from spiketrace import TracingBool, TracingInt, TracingShape

GOLDEN = json.loads((Path(__file__).parents[1] / "golden" / "shapes.json").read_text())
n, m = TracingInt("n"), TracingInt("m")
NAMES = {"I": TracingInt, "S": TracingShape} | {s: TracingInt(s) for s in ("n", "m", "k", "batch")}

# Given, question, truth.
TABLE = [
    *((None, q, True) for q in ("n==n", "n+m==m+n", "n+1>n", "(n+1)*(m+1)==n*m+n+m+1")),
    *((None, q, True) for q in ("(2*n+4)//2==n+2", "n%4<4", "(4*n)%2==0", "n//2//2==n//4")),
    (None, "(n+31)//32*32>=n", True),
    *((None, q, None) for q in ("n>=100", "n-5>0", "n==m")),
    ("n>=8", "n>4", True),
    ("n<=8", "n>=100", False),
    ("n==4", "n+1==5", True),
    ("n==m", "m==n", True),
    ("n>=2", "n-2==0", None),
]


def build(text):
    return eval(text, dict(NAMES))


def answer(statement):
    try:
        return bool(statement)
    except ValueError:
        return None


@pytest.mark.parametrize(("given", "question", "truth"), TABLE)
def test_questions_that_other_tracers_get_wrong(given, question, truth):
    st.register_condition(build(given or "True"))
    assert answer(build(question)) is truth


def test_recorded_truths():
    for case in GOLDEN["truth"]:
        st.clear_conditions()
        for given in case["given"]:
            st.register_condition(build(given))
        assert answer(build(case["query"])) is (
            None if case["exact"] == "depends" else case["exact"]
        )


def test_recorded_arithmetic():
    sizes = {"n": 37, "m": 5, "k": 3, "batch": 4}
    for case in GOLDEN["arithmetic"]:
        if case.get("type") == "TracingInt" and case["sound"]:
            assert build(case["expr"]).evaluate(sizes) == eval(case["str"], dict(sizes))


def test_recorded_shapes():
    for case in GOLDEN["shapes"]:
        if "error" not in case and "torch" not in case["expr"]:
            assert (repr(build(case["expr"])), str(build(case["expr"]))) == (
                case["repr"],
                case["str"],
            )


def test_no_answer_is_unsound():
    draw = random.Random(0)

    def expression(depth):
        if depth == 0:
            return draw.choice(["n", "m", "n", str(draw.randrange(6))])
        sign = draw.choice(["+", "-", "*", "//", "%"])
        right = draw.randint(2, 5) if sign in "//%" else expression(depth - 1)
        return f"({expression(depth - 1)}{sign}{right})"

    decided = 0
    for _ in range(300):
        given = f"{draw.choice('nm')}{draw.choice(['>=', '<=', '=='])}{draw.randrange(9)}"
        question = expression(2) + draw.choice(["==", "!=", "<", ">="]) + expression(1)
        st.clear_conditions()
        st.register_condition(build(given))
        if (verdict := answer(build(question))) is not None:
            claim = compile(f"not {given} or ({question}) is {verdict}", "", "eval")
            assert all(eval(claim, {"n": a, "m": b}) for a in range(20) for b in range(20)), (
                question
            )
            decided += 1
    assert decided > 50


def test_an_undecided_answer_names_the_check_that_settles_it():
    with pytest.raises(ValueError, match=r"check\(n>=100\)"):
        bool(n >= 100)
    with pytest.raises(ValueError, match="n"):
        bool(n)
    assert isinstance(TracingShape([n, 8]) == (m, 8), TracingBool)
    assert (TracingShape([n, 8]) == (n, 8), TracingShape([n, 8]) != (m, 9)) == (True, True)


def test_conditions_belong_to_one_thread_and_one_trace():
    st.register_condition((n >= 8) & ~(n > 9))
    with pytest.raises(ValueError, match="n"):
        st.register_condition(n < 3)
    seen = []
    thread = threading.Thread(target=lambda: seen.append((n > 4).decide()))
    thread.start()
    thread.join()
    compile_sketch(lambda _, x: seen.append((n > 4).decide()) or x, [1])
    assert [*seen, (n > 4).decide()] == [None, None, True]


def test_sizes_behave_as_numbers():
    assert (2 + n, 2 * (n + 1), sum([n, m, 1])) == (n + 2, 2 * n + 2, m + n + 1)
    assert (int(n - n), bool(TracingInt(0)), "abc"[TracingInt(1)]) == (0, False, "b")
    assert {TracingInt(4): 1, n: 2}[4] == 1
    with pytest.raises(ZeroDivisionError):
        n // 0
    with pytest.raises(TypeError, match="integer"):
        TracingInt(1.5)


def test_shapes_from_torch_dims(torch):
    dim = torch.export.Dim
    specs = [dim("q"), 2 * dim("q"), dim.STATIC, None, dim.AUTO, dim.DYNAMIC, object()]
    shape = TracingShape.from_existing_shape(torch.Size(range(7)), dict(enumerate(specs)))
    assert [str(size) for size in shape[:4]] == ["q", "2*q", "2", "3"]
    assert len({str(size) for size in shape[4:] if str(size).startswith("_dyn_")}) == 3
    assert TracingShape(size for size in shape[2:4]).to_torch_size() == torch.Size([2, 3])
    with pytest.raises(ValueError, match="q"):
        shape.to_tuple()
    with pytest.raises(IndexError):
        TracingShape.from_existing_shape((2, 3), {5: "batch"})
