import numpy as np
import pytest
import scipy.special

import spiketrace as st
from spiketrace import nn


def compiled(*layers, **options):
    model, loss = nn.Sequential(*layers), st.losses.squared_error
    return st.compile(model, inputs=("batch", 5), loss=loss, **{"dtype": "float64", **options})


def exact_gelu(x):
    return x * scipy.special.ndtr(x)


@pytest.mark.parametrize(
    ("ours", "reference"),
    [
        (st.erf, scipy.special.erf),
        (st.exprel, scipy.special.exprel),
        (st.silu, lambda x: x * scipy.special.expit(x)),
        (st.gelu, exact_gelu),
        (
            lambda x: st.gelu(x, approximate=True),
            lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
        ),
        (nn.Scale([1, 2, 3, 4, 5], -1), lambda x: x * [1, 2, 3, 4, 5] - 1),
    ],
)
def test_values_and_slopes(ours, reference):
    class Shift(st.Module):
        def __init__(self):
            self.by = st.Param(np.zeros(5))

        def step(self, x):
            return x + self.by

    x = np.array([[[-4, -1e-9, 0, 0.01, 2.5]]])
    result = compiled(Shift(), ours).backward(x, np.ones_like(x))
    np.testing.assert_allclose(result.outputs, reference(x), atol=1e-13)
    slope = (reference(x + 1e-5) - reference(x - 1e-5)) / 2e-5
    np.testing.assert_allclose(result.grads["0.by"], slope.ravel(), atol=1e-7)


def test_rms_norm(rng):
    x = rng.normal(3, 2, (4, 2, 5))
    expected = x / np.sqrt((x**2).mean(2, keepdims=True) + 1e-5)
    np.testing.assert_allclose(compiled(nn.RmsNorm(5)).run(x).outputs, expected)


@pytest.mark.parametrize("name", ["sgd", "adamw"])
def test_running_statistics_follow_the_scored_steps_whatever_the_optimizer(name, rng):
    still = {"0.gain": {"frozen": True}, "0.bias": {"frozen": True}}
    optimizer = st.Optimizer(name, 0.1, weight_decay=0.3, clip_norm=0.01, parameters=still)
    learner = compiled(nn.RunningNorm(5, momentum=0.25), optimizer=optimizer)
    x, mask = rng.normal(np.arange(5), 3, (40, 6, 5)), rng.random((40, 6)) < 0.5
    np.testing.assert_allclose(learner.run(x).outputs, x / np.sqrt(1 + 1e-5))
    for _ in range(100):
        learner.train(x, np.zeros((6, 5)), mask)
    expected = (x - x[mask].mean(0)) / np.sqrt(x[mask].var(0) + 1e-5)
    np.testing.assert_allclose(learner.run(x).outputs, expected, atol=1e-9)


def test_running_statistics_follow_a_stream_and_can_be_frozen(rng):
    learner = compiled(nn.RunningNorm(5, momentum=0.01), optimizer=st.Optimizer("sgd", 0))
    x = rng.normal(7, 3, (2000, 1, 5))
    outputs = np.array([learner.step(step, step).outputs for step in x])[1000:]
    assert [outputs.mean(), outputs.std()] == pytest.approx([0, 1], abs=0.05)
    before = learner.run(x).outputs
    learner.optimizer = st.Optimizer("sgd", parameters={"0": {"frozen": True}})
    learner.train(-x, x)
    assert (learner.run(x).outputs == before).all()


def test_a_weight_before_a_running_norm_keeps_its_exact_gradient(rng):
    model = nn.Sequential(nn.Linear(5, 7, weight_scale=2, seed=0), nn.RunningNorm(7), nn.Lif(7))
    batch = rng.random((30, 4, 5)), rng.normal(size=(4, 7))
    checks = st.check_gradients(model, *batch, loss=st.losses.squared_error, rules="d_rtrl")
    assert checks["d_rtrl"].overall.relative_error < 1e-10


def test_they_export(rng):
    import onnxruntime

    layers = nn.Scale(2), nn.RunningNorm(5), st.gelu, nn.RmsNorm(5), st.silu
    learner = compiled(*layers, dtype="float32", optimizer=st.Optimizer())
    x = rng.normal(size=(6, 2, 5)).astype(np.float32)
    learner.train(x + 1, x)
    session = onnxruntime.InferenceSession(st.to_onnx(learner).SerializeToString())
    np.testing.assert_allclose(
        session.run(["output"], {"input": x})[0], learner.run(x).outputs, atol=1e-5
    )


@pytest.mark.parametrize("centre", [100, 3000])
def test_running_statistics_suit_an_input_far_from_zero(centre, rng):
    bounded = st.Optimizer("sgd", 0, parameters={"*": {"low": -1, "high": 1}})
    learner = compiled(nn.RunningNorm(5), dtype="float32", optimizer=bounded)
    x = rng.normal(centre, 1, (200, 8, 5))
    for _ in range(3):
        learner.train(x, x)
    np.testing.assert_allclose(learner.run(x).outputs.std((0, 1)), 1, atol=0.05)


def test_what_would_spoil_running_statistics_is_refused():
    norm = nn.RunningNorm(5)
    with pytest.raises(ValueError, match="used twice in a step"):
        compiled(norm, norm)
    with pytest.raises(ValueError, match="freeze all or none"):
        compiled(norm, optimizer=st.Optimizer(parameters={"0.count": {"frozen": True}}))
    with pytest.raises(ValueError, match="matches only running statistics"):
        compiled(norm, optimizer=st.Optimizer(parameters={"0.sum": {"learning_rate": 0}}))
    with pytest.raises(ValueError, match="modulator cannot keep the running statistic"):
        model = nn.Sequential(norm, nn.Lif(5))
        st.compile(model, "three_factor", inputs=("batch", 5), modulator=lambda y, _: y)
