"""Rates, decay, freezing and bounds for single parameters; and what follows a schedule."""

import math

import numpy as np
import pytest

import spiketrace as st
from spiketrace import nn

OPTIMIZERS = ["sgd", "adam", "adamw", "neuron_rms"]


def network(optimizer=None, **options):
    model = nn.Sequential(
        nn.Linear(9, 21, weight_scale=3, seed=0),
        nn.AdaptiveLif(21, recurrent=True, seed=0),
        nn.LeakyReadout(21, 4, seed=0),
    )
    loss = st.losses.cross_entropy
    return st.compile(
        model,
        inputs=("batch", 9),
        loss=loss,
        dtype="float64",
        window=1,
        optimizer=optimizer,
        **options,
    )


def changes(optimizer, x, labels):
    learner = network(optimizer)
    before = learner.parameters()
    learner.train(x, labels)
    return {path: values - before[path] for path, values in learner.parameters().items()}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_match_takes_its_own_rate_and_decay_and_the_last_counts(name, x, labels):
    own = {"*.weight": {"learning_rate": 0.3, "weight_decay": 0}, "2": {"learning_rate": 0.2}}
    found = changes(st.Optimizer(name, 0.1, weight_decay=0.5, parameters=own), x, labels)
    for path, rate, decay in [
        ("0.weight", 0.3, 0),
        ("1.recurrent_weight", 0.1, 0.5),
        ("2.linear.weight", 0.2, 0),
        ("2.linear.bias", 0.2, 0.5),
    ]:
        alone = changes(st.Optimizer(name, rate, weight_decay=decay), x, labels)
        np.testing.assert_allclose(found[path], alone[path], atol=1e-14, err_msg=path)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_frozen_weight_has_no_trace_and_does_not_decay(name, x, labels):
    frozen = st.Optimizer(name, 0.1, weight_decay=0.5, parameters={"1": {"frozen": True}})
    found = changes(frozen, x, labels)
    assert not found["1.recurrent_weight"].any()
    usual = changes(st.Optimizer(name, 0.1, weight_decay=0.5), x, labels)
    np.testing.assert_allclose(found["0.weight"], usual["0.weight"], atol=1e-14)

    learner = network(frozen)
    saved = network().report.memory.traces_per_sample - learner.report.memory.traces_per_sample
    assert saved == 21 * 21 * 2 * 8
    assert "1.recurrent_weight" not in learner.grad(x, labels).grads
    learner.optimizer = st.Optimizer(name)
    assert learner.report.memory == network().report.memory
    assert learner.grad(x, labels).grads["1.recurrent_weight"].any()


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_stream_follows_the_settings_as_applied_gradients_do(name, x, labels, tmp_path):
    own = {
        "0.weight": {"learning_rate": 0.2, "low": -0.5, "high": 0.75},
        "1": {"weight_decay": 0.1, "learning_rate": 0.03},
        "2.linear.bias": {"frozen": True},
    }
    optimizer = st.Optimizer(name, 0.01, parameters=own)
    streaming, plain = network(optimizer), network(optimizer)
    for t, step in enumerate(x[:, :1]):
        streaming.step(step, labels[:1])
        plain.apply(plain.grad(step[None], labels[:1], carry=True).grads)
        if t == 5:
            streaming.save(tmp_path / "stream.safetensors")
            streaming = st.load(tmp_path / "stream.safetensors")
    assert streaming.optimizer == optimizer
    learned = streaming.parameters()
    assert (learned["0.weight"].min(), learned["0.weight"].max()) == (-0.5, 0.75)
    for path, values in plain.parameters().items():
        np.testing.assert_allclose(learned[path], values, atol=1e-10, err_msg=path)


class Gain(st.Module):
    def __init__(self, **bounds):
        self.gain = st.Param([0.5, 0.5], **bounds)

    def step(self, x):
        return st.record("gain", self.gain + 0 * x) * x


def gain_learner(optimizer, **bounds):
    loss = st.losses.squared_error
    return st.compile(Gain(**bounds), inputs=("batch", 2), loss=loss, optimizer=optimizer)


def test_bounds_hold_after_every_update_within_a_sequence(tmp_path):
    gain_learner(st.Optimizer("sgd", 0.5, update_every=1), low=0, high=1).save(tmp_path / "a")
    learner = st.load(tmp_path / "a")
    gains = learner.train(np.ones((6, 1, 2)), [[9, -9]], record=["gain"]).recorded["gain"]
    assert (gains[1:] == [1, 0]).all()
    learner.optimizer = st.Optimizer("sgd", 0.5, parameters={"gain": {"high": 0.75, "low": -5}})
    learner.train(np.ones((1, 1, 2)), [[9, -9]])
    assert learner.parameters()["gain"].tolist() == [0.75, 0]


def test_a_thawed_parameter_takes_steps_of_the_learning_rate():
    learner = gain_learner(st.Optimizer("adam", 0.01, parameters={"gain": {"frozen": True}}))
    batch = np.ones((1, 1, 2)), [[9, -9]]
    for _ in range(300):
        learner.train(*batch)
    learner.optimizer = st.Optimizer("adam", 0.01)
    learner.train(*batch)
    assert learner.parameters()["gain"] == pytest.approx([0.51, 0.49])


def test_a_gpu_follows_the_settings(gpu, x, labels):
    own = {"0": {"learning_rate": 0.2, "high": 0.1}, "1": {"frozen": True}}
    learners = [network(st.Optimizer(parameters=own), device=name) for name in ("cpu", gpu)]
    for learner in learners:
        learner.train(x, labels)
    for path, values in learners[0].parameters().items():
        np.testing.assert_allclose(learners[1].parameters()[path], values, atol=1e-7)


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"0.wieght": {"frozen": True}}, r"0\.wieght.*0\.weight"),
        ({"0": {"rate": 1}}, "'rate'; give one of 'learning_rate'"),
        ({"0": {"learning_rate": -1}}, "-1"),
        ({"0": {"low": 1, "high": 0}}, "low"),
        ({"0": {"low": math.nan}}, "nan"),
    ],
)
def test_wrong_settings_are_named_and_change_nothing(own, message):
    learner = network(st.Optimizer("sgd"))
    with pytest.raises(ValueError, match=message):
        learner.optimizer = st.Optimizer(parameters=own)
    assert learner.optimizer == st.Optimizer("sgd")


def test_a_param_must_start_within_its_bounds():
    with pytest.raises(ValueError, match=r"0\.5"):
        Gain(low=1)


def rates_of(schedule):
    """The multiple of the rate at each of ten batches."""
    model = Gain()
    learner = st.compile(model, inputs=("batch", 2), loss=lambda y, _: y.sum(1), dtype="float64")
    seen = [0.5]
    learner.fit(
        [(np.ones((1, 1, 2)), np.zeros((1, 1)))] * 5,
        2,
        optimizer=st.Optimizer("sgd", 1, parameters={"gain": {"learning_rate": 2}}),
        schedule=schedule,
        on_batch=lambda _: seen.append(learner.parameters()["gain"][0]),
    )
    return -np.diff(seen) / 2


def test_schedules():
    done = np.arange(10) / 10
    np.testing.assert_allclose(rates_of(lambda share: 1 - share**2), 1 - done**2)
    piecewise = st.Schedule("piecewise", scales=[0.5, 2, 0])
    np.testing.assert_allclose(rates_of(piecewise), np.interp(done, [0, 0.5, 1], [0.5, 2, 0]))
    rising = 0.04 + 0.96 * (1 - np.cos(np.pi * done / 0.3)) / 2
    falling = (1 + np.cos(np.pi * (done - 0.3) / 0.7)) / 2
    np.testing.assert_allclose(
        rates_of(st.Schedule("one_cycle")), np.where(done < 0.3, rising, falling)
    )
    with pytest.raises(ValueError, match="nan"):
        rates_of(lambda _: math.nan)


@pytest.mark.parametrize(
    ("curve", "at_a_third"), [("linear", 17 / 3), ("geometric", 4), ("cosine", 6.25)]
)
def test_a_scheduled_constant_follows_the_fit_and_is_saved(curve, at_a_third, tmp_path):
    model = nn.Sequential(Gain(), lambda y: 0 * y + st.scheduled(8, 1, curve=curve))
    learner = st.compile(model, inputs=("batch", 2), loss=st.losses.squared_error)
    x, seen = np.ones((1, 1, 2)), []
    learner.fit([(x, x)], 3, on_epoch=lambda _: seen.append(learner.run(x).outputs[0, 0, 0]))
    assert [seen[0], seen[2]] == pytest.approx([at_a_third, 1])
    learner.completion = 1 / 3
    learner.save(tmp_path / "a")
    assert st.load(tmp_path / "a").step(x[0]).outputs[0, 0] == pytest.approx(at_a_third)
    with pytest.raises(ValueError, match="from 0 to 1"):
        learner.completion = 2
