"""What a branch or a round that is not taken computes must reach nothing."""

import numpy as np
import pytest
from models import Sketch

import spiketrace as st

W = np.array([[0.5, -1.0], [2.0, 0.25]])
SPARSE = st.CSR.fromdense(np.eye(2))
# Each is NaN or infinite, in its value or its slope, for these weights or for such an x.
POISONS = {
    "product": lambda m, x: x @ m.w,
    "joined product": lambda m, x: st.concatenate([x[:, :1], x[:, 1:]], -1) @ m.w,
    "sparse product": lambda m, x: (x @ m.w) @ SPARSE,
    "gain": lambda m, x: x * m.w[0],
    "square": lambda m, x: st.square(x + m.w[0]),
    "spike": lambda m, x: st.spike(x + m.w[0], "triangle"),
    "max": lambda m, x: st.max(x + m.w[0], -1, keepdims=True) + st.zeros_like(x),
    "einsum": lambda m, x: st.einsum("bi,bi->bi", x, x + m.w[0]),
    "root of a weight": lambda m, x: st.sqrt(m.w[0]) + st.zeros_like(x),
    "product of roots": lambda m, x: x @ (st.sqrt(m.w) @ m.w),
    "infinite number": lambda m, x: (x + m.w[0]) * np.inf,
    "added loss": lambda m, x: st.add_loss(x @ m.w) or x,
}


def learn(body, rule, x):
    def step(m, u):
        m.v.value = 0.5 * m.v.value + body(m, u)
        return m.v.value

    model = Sketch(step, w=st.Param(W), v=st.State(2))
    options = {"inputs": ("batch", 3), "loss": st.losses.squared_error, "dtype": "float64"}
    return st.compile(model, rule, **options).grad(x, np.ones((*x.shape[:2], 2)), carry=True)


@pytest.mark.parametrize("rule", ["bptt", "d_rtrl", "pp_prop"])
@pytest.mark.parametrize("poison", POISONS.values(), ids=POISONS)
def test_a_branch_that_is_not_taken_changes_nothing(poison, rule):
    x = np.broadcast_to([1.0, -1.0, 1000.0], (4, 2, 3))

    def plain(m, u):
        return u[:, :1] * m.w[1]

    def branching(m, u):
        nan_and_inf = st.concatenate([st.log(u[:, 1:2]), st.exp(u[:, 2:])], -1)
        return st.cond(u[:, 0] < 0, lambda: poison(m, nan_and_inf), lambda: plain(m, u))

    result, expected = learn(branching, rule, x), learn(plain, rule, x)
    assert result.loss == pytest.approx(expected.loss)
    np.testing.assert_allclose(result.grads["w"], expected.grads["w"])


def test_a_loop_adds_to_the_loss_and_tests_its_condition_only_while_it_runs():
    def step(m, x):
        def proceed(left):
            m.tests.value = m.tests.value + 1
            return left > 0

        def body(left):
            st.add_loss(st.record(f"left {len(m.rounds)}", left))
            m.rounds.append(None)
            return left - 1

        st.while_loop(proceed, body, x, 5)
        return m.tests.value

    model = Sketch(step, tests=st.State(1), rounds=[])
    learner = st.compile(model, inputs=("batch", 1), loss=lambda output, _: 0 * output)
    result = learner.evaluate([[[-1.0], [2.0]]], np.zeros((1, 2, 1)), record=["left 0"])
    assert result.outputs.ravel().tolist() == [1, 3]
    assert result.recorded["left 0"].ravel().tolist() == [0, 2]
    assert result.loss == (2 + 1) / 2
