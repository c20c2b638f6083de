import ctypes
import itertools
import json
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
import scipy.sparse
from models import Net, Sketch

import spiketrace as st
from spiketrace import nn
from spiketrace._functions import _elementwise
from spiketrace._native import core


class Modified(st.Module):
    """A neuron that no library has."""

    def __init__(self):
        self.w, self.gain = st.Param(np.random.normal(size=(9, 4))), st.Param(np.full(4, 0.3))
        self.v, self.a = st.State(4, np.linspace(0, 0.3, 4)), st.State(4)

    def step(self, x):
        z = st.spike(self.v.value - 1 - st.log1p(self.a.value))
        self.a.value = 0.9 * self.a.value + st.softplus(self.gain) * z
        self.v.value = st.where(
            z, -0.2, st.tanh(self.v.value) + x @ self.w + st.expm1(-self.a.value)
        )
        return st.softmax(st.roll(self.v.value, 1, 1)) + st.maximum(self.a.value, 0.1) ** 2


class Pictures(st.Module):
    def __init__(self):
        self.rest = nn.Sequential(
            nn.Conv2d(1, 2, 2, padding=1, weight_scale=3),
            nn.Lif((4, 4, 2)),
            nn.MaxPool((2, 2)),
            nn.Flatten(),
            nn.LeakyReadout(8, 4),
        )

    def step(self, x):
        return self.rest(st.reshape(x, (x.shape[0], 3, 3, 1)))


def sparse():
    matrix = scipy.sparse.random(9, 6, 0.5, "csr", random_state=0)
    stored = st.CSR((matrix.data, matrix.indices, matrix.indptr), shape=(9, 6))
    return nn.Sequential(
        nn.Lif(9), nn.Projection(stored, delay=2, learn=True), nn.Lif(6), nn.LeakyReadout(6, 4)
    )


MODELS = {
    "recurrent": Net,
    "modified": Modified,
    "adaptive": lambda: nn.Sequential(
        nn.Linear(9, 7, weight_scale=3),
        nn.AdaptiveLif(7, recurrent=True, refractory=2),
        nn.LeakyReadout(7, 4),
    ),
    "published": lambda: nn.Sequential(
        nn.Linear(9, 5, weight_scale=30),
        nn.SeAdLif(5),
        nn.Linear(5, 6, weight_scale=90),
        nn.BalancedResonator(6),
        nn.LeakyReadout(6, 4),
    ),
    "gru": lambda: nn.Gru(9, 4),
    "pictures": Pictures,
    "sparse": sparse,
}


def compiled(name, rule="d_rtrl", **options):
    np.random.seed(0)
    return st.compile(
        MODELS[name](), rule, inputs=("batch", 9), loss=st.losses.cross_entropy, **options
    )


@pytest.mark.parametrize("name", MODELS)
def test_onnxruntime_gives_the_same_outputs_at_any_size(name, tmp_path, rng):
    learner = compiled(name)
    onnx.checker.check_model(st.to_onnx(learner, tmp_path / "a.onnx"), full_check=True)
    sequence = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    for steps, batch in ((1, 1), (37, 5)):
        x = (rng.random((steps, batch, 9)) < 0.4).astype("float32")
        np.testing.assert_allclose(
            sequence.run(["output"], {"input": x})[0], learner.run(x).outputs, atol=1e-4
        )

    model = st.to_onnx(learner, sequence=False)
    onnx.checker.check_model(model, full_check=True)
    step = onnxruntime.InferenceSession(model.SerializeToString())
    states = {
        p.key.replace("initial", "state", 1): np.array([json.loads(p.value)] * batch, "float32")
        for p in model.metadata_props
    }
    for row, expected in zip(x, learner.run(x).outputs, strict=True):
        output, *following = step.run(None, {"input": row, **states})
        states = dict(zip(states, following, strict=True))
        np.testing.assert_allclose(output, expected, atol=1e-4)


@pytest.mark.parametrize(("opcode", "arity"), core.opcodes().items())
def test_onnxruntime_agrees_on_every_opcode(opcode, arity):
    model = Sketch(lambda _, x: _elementwise(opcode, *(x[:, k] for k in range(arity))))
    learner = st.compile(model, inputs=("batch", 3, 1))
    grid = list(itertools.product([0, 1e-6, 0.5, 1, 2.5, -0.3, -2], repeat=3))
    x = np.array(grid, "float32")[None, ..., None]
    session = onnxruntime.InferenceSession(st.to_onnx(learner).SerializeToString())
    np.testing.assert_allclose(
        session.run(["output"], {"input": x})[0], learner.run(x).outputs, rtol=1e-5
    )


def build(source):
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O1", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, source, "-o", source.with_suffix(".so"), "-lm"], check=True)
    assert "alloc" not in source.read_text()
    return ctypes.CDLL(source.with_suffix(".so"))


@pytest.mark.parametrize("name", MODELS)
def test_the_c_file_gives_the_same_outputs(name, command, tmp_path, rng):
    learner = compiled(name)
    learner.save(tmp_path / "a.safetensors")
    command("export", "a.safetensors", "--to", "c", "--name", "net")
    library = build(tmp_path / "a.c")
    x = (rng.random((3, 41, 9)) < 0.4).astype("float32")
    outputs = np.zeros((3, 41, 4), "float32")
    for sample, found in zip(x, outputs, strict=True):
        library.net_reset()
        for row, output in zip(sample, found, strict=True):
            library.net_step(row.ctypes, output.ctypes)
    np.testing.assert_allclose(
        outputs.swapaxes(0, 1), learner.run(x.swapaxes(0, 1)).outputs, atol=1e-4
    )


def test_the_c_file_passes_a_nan_through_minima_and_maxima(tmp_path):
    def step(_, x):
        a, b = x[:, 0], x[:, 1]
        return st.stack([st.minimum(a, b), st.maximum(a, b), st.min(x, 1), st.max(x, 1)], 1)

    st.to_c(st.compile(Sketch(step), inputs=("batch", 2)), tmp_path / "a.c")
    library = build(tmp_path / "a.c")
    library.model_reset()
    for row in np.array([[np.nan, 1], [1, np.nan]], "float32"):
        output = np.zeros(4, "float32")
        library.model_step(row.ctypes, output.ctypes)
        assert np.isnan(output).all()


def test_the_c_file_refuses_a_rule_that_draws_random_numbers(tmp_path, x, labels):
    learner = compiled("recurrent", "uoro")
    learner.grad(x, labels)
    with pytest.raises(ValueError, match="draws random numbers; choose another"):
        st.to_c(learner, tmp_path / "a.c", learn=True)


RULES = ["d_rtrl", "pp_prop", "e_prop", st.Rule("d_rtrl", window=1)]


@pytest.mark.parametrize(
    ("name", "rule"),
    [*((name, RULES[3]) for name in MODELS), *(("adaptive", rule) for rule in RULES[:3])],
    ids=str,
)
def test_the_c_file_learns_as_the_learner_does(name, rule, tmp_path, rng, x, labels):
    learner = compiled(name, rule, dtype="float64")
    learner.grad(x, labels)
    st.to_c(learner, tmp_path / "a.c", learn=True)
    library = build(tmp_path / "a.c")
    library.model_learn.restype = ctypes.c_double
    library.model_reset()
    learner.optimizer = st.Optimizer("sgd", 0.05)
    output, before = np.zeros(4), learner.parameters()
    for t, row in enumerate((rng.random((60, 9)) < 0.4).astype(float)):
        label = None if t % 7 == 3 else np.array([t // 10 % 4])
        target = None if label is None else label.astype(float)
        loss = library.model_learn(
            row.ctypes,
            None if target is None else target.ctypes,
            ctypes.c_double(0.05),
            output.ctypes,
        )
        expected = learner.step(row[None], label)
        np.testing.assert_allclose(output, expected.outputs[0], atol=1e-8)
        assert loss == pytest.approx(expected.loss or 0, abs=1e-8)
    assert any(np.abs(before[k] - v).max() > 0.01 for k, v in learner.parameters().items())


@pytest.mark.parametrize("per", ["synapse", "source"])
def test_the_c_file_follows_each_parameters_settings(per, tmp_path, rng):
    delays = nn.DelayedLinear(9, 7, max_delay=3, delay_per=per, weight_scale=3, seed=0)
    model = nn.Sequential(delays, nn.Lif(7), nn.LeakyReadout(7, 4, seed=0))
    own = {"0": {"frozen": True}, "2": {"learning_rate": 0.3}, "2.linear.bias": {"low": -0.01}}
    learner = st.compile(
        model,
        inputs=("batch", 9),
        loss=st.losses.cross_entropy,
        dtype="float64",
        optimizer=st.Optimizer("sgd", 0.1, parameters=own),
    )
    st.to_c(learner, tmp_path / "a.c", learn=True)
    library, output = build(tmp_path / "a.c"), np.zeros(4)
    library.model_reset()
    for row in (rng.random((40, 9)) < 0.4).astype(float):
        library.model_learn(row.ctypes, np.ones(1).ctypes, ctypes.c_double(0.1), output.ctypes)
        expected = learner.step(row[None], [1], training=False).outputs[0]
        np.testing.assert_allclose(output, expected, atol=1e-9)
    assert learner.parameters()["2.linear.bias"].min() == -0.01


def wide(kind):
    matrix = scipy.sparse.random(150, 5, 0.6, "csr", random_state=0)
    stored = st.CSR((matrix.data - 0.3, matrix.indices, matrix.indptr), shape=(150, 5))
    first = (
        nn.Linear(150, 5, weight_scale=6) if kind == "dense" else nn.Projection(stored, learn=True)
    )
    return nn.Sequential(first, nn.AdaptiveLif(5, reset="zero"), nn.LeakyReadout(5, 4))


@pytest.mark.parametrize("kind", ["dense", "sparse"])
@pytest.mark.parametrize("rule", RULES[:3])
def test_the_c_file_lets_silent_rows_wait(kind, rule, tmp_path, rng):
    np.random.seed(0)
    learner = st.compile(
        wide(kind), rule, inputs=("batch", 150), loss=st.losses.cross_entropy, dtype="float64"
    )
    x = (rng.random((400, 1, 150)) < np.geomspace(0.3, 0.002, 150)).astype(float)
    learner.grad(x, [0])
    assert learner.report.stream_updates[0].lazy
    st.to_c(learner, tmp_path / "a.c", learn=True)
    assert "model_matrix0_catch_up(i);" in (tmp_path / "a.c").read_text()
    library = build(tmp_path / "a.c")
    library.model_reset()
    output, rate = np.zeros(4), 0.02
    for t, row in enumerate(x):
        label = np.array([t // 30 % 4], float)
        library.model_learn(row.ctypes, label.ctypes, ctypes.c_double(rate), output.ctypes)
        expected = learner.step(row, label)
        np.testing.assert_allclose(output, expected.outputs[0], atol=1e-9)
        learner.set_parameters(
            {k: v - rate * expected.grads[k] for k, v in learner.parameters().items()}
        )
        if t == 100:
            library.model_settle()
        if t == 250:
            library.model_reset()
            learner.reset()
    for row in rng.random((5, 1, 150)):
        library.model_step(row.ctypes, output.ctypes)
        np.testing.assert_allclose(output, learner.step(row).outputs[0], atol=1e-9)


def test_a_users_names_stay_out_of_the_code(tmp_path):
    model = Net()
    setattr(model, "*/ #error é", st.State(2))
    learner = st.compile(model, inputs=("batch", 9))
    st.to_c(learner, tmp_path / "a.c")
    assert build(tmp_path / "a.c").model_step
    with pytest.raises(ValueError, match="letters, digits"):
        st.to_c(learner, tmp_path / "a.c", name="a b")
    with pytest.raises(ValueError, match="no loss"):
        st.to_c(learner, tmp_path / "a.c", learn=True)
