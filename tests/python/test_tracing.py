import collections
import inspect
import io

import numpy as np
import pytest
from models import Sketch, compile_sketch, traced

import spiketrace as st

MATRIX = np.arange(8.0).reshape(4, 2)
# Each runs on a NumPy array, and on a traced one.
EXPRESSIONS = [
    lambda x: (2 - x) * 3 / (1 + x**2) - 2 ** abs(-x) + 1 / x,
    lambda x: x // 0.3 + x % -0.7 + (3 * x).astype(int) + x.astype(bool),
    lambda x: 1.0 * ((x > 0) & ~(x >= 1) | (x < -1)) + (x == x[:, :1]) + 2.0 * (x != 0),
    lambda x: MATRIX[:, 0] * x - (MATRIX[:, 1] > x) + np.float32(2) * x,
    lambda x: np.exp(x) + np.expm1(x) + np.log1p(np.sqrt(np.square(x))) + np.log(np.abs(x)),
    lambda x: np.sin(x) + np.cos(x) * np.tanh(x) + np.sign(x) * np.floor(x),
    lambda x: np.where(x > 0, np.clip(x, 0.2, None), np.maximum(np.minimum(x, -0.1), -1)),
    lambda x: x @ MATRIX + (x @ MATRIX[:, 1])[..., None],
    lambda x: x[:, ::-1, 1:3] + x[:, -1, None, ::-2] + x[..., 0, 0, None, None],
    lambda x: x.sum(axis=(1, 2)) + np.mean(x, -1).max(1) - x.min(1, keepdims=True)[:, 0, 2],
    lambda x: x.reshape(x.shape[0], -1) + x.transpose(0, 2, 1).reshape((-1, 12)),
    lambda x: np.concatenate(np.split(x, 2, axis=2)[::-1], axis=1),
    lambda x: np.stack([np.roll(x, -1, axis=2), np.ones_like(x)], axis=1) + np.expand_dims(x, -3),
    lambda x: np.broadcast_to(x[:, :1], x.shape) / x.shape[0] + x.shape[-1],
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expressions_agree_with_numpy(expression, rng):
    x = rng.normal(size=(5, 3, 4))
    np.testing.assert_allclose(traced(expression, x), expression(x), rtol=1e-12, strict=True)


@pytest.mark.parametrize(
    ("expression", "phrase"),
    [
        (lambda x: x if x > 0 else -x, "spiketrace.where"),
        (lambda x: x.sum(), "is the batch"),
        (lambda x: x[0], "is the batch"),
        (lambda x: x[:, 7], "past axis 1"),
        (lambda x: x[:, [0, 1]], "slices"),
        (lambda x: np.cumsum(x), "numpy.cumsum"),
        (lambda x: np.asarray(x), "no numbers"),
        (lambda x: x + "1", "booleans, integers or floats"),
        (lambda x: x * len(x), "symbolic"),
        (lambda x: (x, x), "one array"),
        (lambda x: x * st.Param([1.0]), "not part of the model"),
    ],
)
def test_mistakes_are_explained(expression, phrase):
    with pytest.raises((TypeError, ValueError), match=phrase):
        traced(expression, np.ones((2, 3)))


@pytest.mark.parametrize("held", [st.State(1), 0.0, np.zeros(1)])
def test_a_traced_array_cannot_stand_in_for_a_state(held):
    def forget_value(self, x):
        self.v = self.v + x
        return x

    with pytest.raises(TypeError, match=r"self\.v\.value"):
        compile_sketch(forget_value, [1], v=held)


def test_paths_follow_attributes_lists_and_dicts():
    shared = st.Param([1.0])
    inner = Sketch(None, gains={"a": shared, "b": shared}, layer=st.nn.Linear(1, 1))
    inner.itself = inner
    learner = compile_sketch(lambda _, x: x, [1], parts=[None, inner])
    assert set(learner.parameters()) == {
        "parts.1.gains.a",
        "parts.1.layer.weight",
        "parts.1.layer.bias",
    }


def test_a_users_surrogate_gives_the_slope():
    learner = compile_sketch(
        lambda self, x: st.spike(x * self.w, lambda u: 3 * u), [1], w=st.Param(2)
    )
    assert learner.backward([[[1]]], [[[1]]]).grads["w"] == 6


@pytest.mark.parametrize(
    "layer",
    [
        st.nn.Lif(4, tau=st.nn.TimeConstant(5, 2, learn=True), reset="zero", surrogate=st.sigmoid),
        st.nn.AdaptiveLif(4, recurrent=True, surrogate=st.surrogate("box", 1)),
        st.nn.CurrentLif(4, threshold=0.1),
        st.nn.Gru(4, 4),
        st.nn.TimeAverage(4),
    ],
)
def test_built_in_layers_learn(layer, x, labels):
    first = st.nn.Linear(9, 4, weight_scale=3, seed=0)
    model = st.nn.Sequential(first, layer, st.tanh, st.nn.LeakyReadout(4, 4, seed=1))
    learner = st.compile(model, inputs=("batch", 9), loss=st.losses.cross_entropy, window=1)
    assert all(gradient.any() for gradient in learner.grad(x, labels).grads.values())


def test_a_handwritten_lif_equals_the_built_in_one(x):
    def by_hand(self, current):
        z = st.spike(self.v.value - 1)
        self.v.value = np.exp(-1 / 20) * self.v.value + current - st.detach(z)
        return st.spike(self.v.value - 1)

    spikes = st.compile(st.nn.Lif(9), inputs=("batch", 9), dtype=float).run(0.7 * x).outputs
    assert spikes.any()
    assert (spikes == compile_sketch(by_hand, [9], v=st.State(9)).run(0.7 * x).outputs).all()


def test_control_flow_takes_nested_carries():
    pair = collections.namedtuple("Pair", "value rounds")

    def body(x):
        x = st.cond(x > 0, lambda u: {"y": u}, lambda u: {"y": -u}, x)["y"]
        x = st.fori_loop(1, 3, lambda i, total: total + i, x)
        start = pair(x, st.zeros_like(x))
        end = st.while_loop(
            lambda p: p.value < 20, lambda p: pair(2 * p.value, p.rounds + 1), start, 2
        )
        return st.concatenate(end, axis=1)

    assert traced(body, [[-1], [8], [30]]).tolist() == [[16, 2], [22, 1], [33, 0]]
    with pytest.raises(ValueError, match=r"forms array and \(array,\)"):
        traced(lambda x: st.cond(x, lambda: x, lambda: (x,)), [[1]])


def test_one_trace_serves_every_size_that_passes_its_checks():
    traces = []

    def body(_, x):
        traces.append(x)
        st.check(x.shape[0] % 2 == 0)
        return x if x.shape[0] >= 2 else -x

    learner = compile_sketch(body, [1])
    for shape in [(1, 2, 1), (300, 4, 1), (0, 6, 1)]:
        np.testing.assert_array_equal(learner.run(np.ones(shape)).outputs, np.ones(shape))
    assert len(traces) == 1
    with pytest.raises(ValueError, match="batch = 3"):
        learner.run(np.ones((1, 3, 1)))


def test_the_report_points_at_the_users_line_and_escapes_names():
    def body(self, x):
        self.v.value = x - st.mean(self.v.value, axis=1, keepdims=True)
        return self.v.value

    learner = compile_sketch(body, [2], v=st.State(2), **{"<b>": st.State(1, dtype=int)})
    report = st.CompilationReport(learner.graph)
    (cut,) = (d for d in report.diagnostics if d.kind == "cross_neuron_path_cut")
    assert cut.location == f"test_tracing.py:{inspect.getsourcelines(body)[1] + 1}"
    assert (report.dynamic_states, report.memory.states_per_sample) == ([("<b>",)], 24)
    assert "&lt;b&gt;" in report._repr_html_()
    assert "<b>" not in report._repr_html_()
    report.show(2, file := io.StringIO())
    assert cut.message in file.getvalue()
    assert "fold(" in str(report.graph)
