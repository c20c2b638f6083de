"""Each layer against its documented equations, stepped in NumPy."""

from types import SimpleNamespace

import numpy as np
import pytest
from models import Sketch

import spiketrace as st
from spiketrace import nn


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def rnn(s, m, x):
    s.h = np.tanh(m("candidate", x, s.h))


def mgu(s, m, x):
    g = sigmoid(m("update", x, s.h))
    s.h = (1 - g) * s.h + g * np.tanh(m("candidate", x, g * s.h))


def lstm(s, m, x):
    f, i, u, o = (m(name, x, s.h) for name in ("forget", "input", "candidate", "output"))
    s.c = sigmoid(f + 1) * s.c + sigmoid(i) * np.tanh(u)
    s.h = sigmoid(o) * np.tanh(s.c)


def ur_lstm(s, m, x):
    f, r, u, o = (m(name, x, s.h) for name in ("forget", "refine", "candidate", "output"))
    f, r = sigmoid(f + s.forget_bias), sigmoid(r - s.forget_bias)
    g = r * (1 - (1 - f) ** 2) + (1 - r) * f**2
    s.c = g * s.c + (1 - g) * np.tanh(u)
    s.h = sigmoid(o) * np.tanh(s.c)


def minimal_rnn(s, m, x):
    z = np.tanh(m("candidate", x))
    f = sigmoid(m("forget", z, s.h))
    s.h = f * s.h + (1 - f) * z


def min_gru(s, m, x):
    g = sigmoid(m("update", x))
    s.h = (1 - g) * s.h + g * m("candidate", x)


def min_lstm(s, m, x):
    f, i = sigmoid(m("forget", x)), sigmoid(m("input", x))
    s.h = (f * s.h + i * m("candidate", x)) / (f + i)


def cfn(s, m, x):
    f, i = sigmoid(m("forget", x, s.h)), sigmoid(m("input", x, s.h))
    s.h = f * np.tanh(s.h) + i * np.tanh(m("candidate", x))


def lru(s, m, x):
    turn = np.exp(-np.exp(s.nu_log) + 1j * np.exp(s.theta_log))
    s.h = turn * s.h + np.exp(s.gamma_log) * (m("real", x) + 1j * m("imaginary", x))
    return m("output", s.h.real, s.h.imag) + s.skip * x


def integrate_and_fire(s, m, x):
    s.h = s.h + x - (s.h > 1)
    return s.h > 1


def resonator(s, m, x):
    s.h = np.exp(-1 / 20 + 2j * np.pi / 7) * s.h + x - (s.h.real > 1)
    return s.h.real > 1


def second_order_lif(s, m, x):
    leak, slow, z = np.exp(-1 / 20), np.exp(-1 / 100), s.h > 1
    s.h = leak * s.h - (1 - leak) * s.c + x - z
    s.c = slow * s.c + (1 - slow) * (abs(s.coupling) * s.h + abs(s.jump) * z)
    return s.h > 1


def layer_norm(s, m, x):
    return (
        s.gain * (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) + s.bias
    )


def low_rank(s, m, x):
    return x @ s.down @ s.weight + s.bias


SIGNS, MASK = np.array([[1], [-1], [1]]), np.tri(3)


def transformed(s, m, x):
    w = s.weight - s.weight.mean(0)
    return x @ (abs(s.gain * w / np.sqrt((w**2).sum(0) + 1e-4)) * SIGNS * MASK) + s.bias


LAYERS = {
    rnn: nn.Rnn(3, 3),
    mgu: nn.Mgu(3, 3),
    lstm: nn.Lstm(3, 3),
    ur_lstm: nn.UrLstm(3, 3),
    minimal_rnn: nn.MinimalRnn(3, 3),
    min_gru: nn.MinGru(3, 3),
    min_lstm: nn.MinLstm(3, 3),
    cfn: nn.Cfn(3, 3),
    lru: nn.Lru(3, 3),
    integrate_and_fire: nn.IntegrateAndFire(3),
    resonator: nn.Resonator(3, period=7),
    second_order_lif: nn.SecondOrderLif(3),
    layer_norm: nn.LayerNorm(3),
    low_rank: nn.LowRankLinear(3, 3, 2),
    transformed: nn.Linear(3, 3, standardize=True, signs=SIGNS, mask=MASK),
}


@pytest.mark.parametrize("equations", LAYERS, ids=lambda f: f.__name__)
def test_a_layer_follows_its_equations(equations, rng):
    learner = st.compile(LAYERS[equations], inputs=("batch", 3), dtype="float64")
    values = {path: rng.normal(size=p.shape) for path, p in learner.parameters().items()}
    learner.set_parameters(values)
    state = SimpleNamespace(h=np.zeros((2, 3)), c=np.zeros((2, 3)), **values)

    def linear(name, *parts):
        return np.hstack(parts) @ values[f"{name}.weight"] + values[f"{name}.bias"]

    x = rng.normal(0.3, 1, (30, 2, 3))
    expected = [state.h if (y := equations(state, linear, u)) is None else y for u in x]
    assert np.std(expected) > 0
    np.testing.assert_allclose(learner.run(x).outputs, expected, atol=1e-10)


def test_izhikevich_spikes_as_eulers_method_does():
    v, u, expected = -65, -13, []
    for _ in range(600):
        v, u = (-65, u + 8) if v > 30 else (v, u)
        v, u = v + 0.5 * (0.04 * v**2 + 5 * v + 140 - u + 10), u + 0.01 * (0.2 * v - u)
        expected.append(v > 30)
    learner = st.compile(nn.Izhikevich(1), inputs=("batch", 1), dtype="float64")
    assert learner.run(np.full((600, 1, 1), 10)).outputs.ravel().tolist() == expected
    assert sum(expected) == 7


def test_neurons_keep_the_shape_of_a_convolution_and_its_trace():
    model = nn.Sequential(
        nn.Conv2d(1, 4, 3), nn.Lif((4, 4, 4)), nn.MaxPool(2), nn.Flatten(), nn.LeakyReadout(16, 2)
    )
    report = st.compile(model, inputs=("batch", 6, 6, 1)).report
    assert (report.counts["etrace_weights"], report.counts["warnings"]) == (4, 0)


def test_dropout_acts_only_while_learning():
    learner = st.compile(nn.Dropout(0.25), inputs=("batch", 500), loss=st.losses.squared_error)
    x = np.ones((4, 2, 500))
    dropped = learner.grad(x, x).outputs
    np.testing.assert_allclose(np.unique(dropped), [0, 4 / 3])
    assert abs(dropped.mean() - 1) < 0.04
    assert not np.array_equal(dropped[0], dropped[1])
    assert (learner.evaluate(x, x).outputs == 1).all()


def test_the_rate_penalty_brings_rates_to_its_target(rng):
    model = nn.Sequential(
        nn.Linear(20, 8, seed=0), nn.Lif(8), nn.RatePenalty(8, target=0.2, tau=20)
    )
    learner = st.compile(model, inputs=("batch", 20), loss=lambda y, _: st.sum(0 * y, -1))
    x = rng.random((200, 4, 20)) < 0.2
    assert abs(learner.run(x).outputs.mean((0, 1)) - 0.2).max() > 0.15
    learner.fit([(x, np.zeros(4))] * 150, optimizer=st.Optimizer("adam", 0.01))
    assert abs(learner.run(x).outputs.mean((0, 1)) - 0.2).max() < 0.03


def test_an_added_loss_counts_at_each_step_and_is_saved(tmp_path):
    def step(self, x):
        st.add_loss(self.w**2)
        return x

    learner = st.compile(
        Sketch(step, w=st.Param([1.0, 2])), inputs=("batch", 1), loss=st.losses.squared_error
    )
    learner.save(tmp_path / "model")
    x = np.ones((3, 2, 1))
    result = st.load(tmp_path / "model").grad(x, x)
    assert result.loss == pytest.approx(5)
    np.testing.assert_allclose(result.grads["w"], [2, 4], 1e-6)


def test_augment_moves_events_within_the_stated_limits():
    x = np.zeros((101, 2000, 21), bool)
    x[50, :, 10] = True
    assert np.array_equal(st.augment(x), x)
    steps, _, channels = np.nonzero(st.augment(x, shift=3, seed=0))
    assert (set(steps), set(channels)) == (set(range(47, 54)), {10})
    assert set(np.nonzero(st.augment(x, stretch=0.1, seed=0))[0]) == set(range(45, 56))
    steps, _, channels = np.nonzero(st.augment(x, jitter=2, seed=0))
    assert set(steps) == {50}
    assert channels.std() == pytest.approx(2, abs=0.1)
    assert 900 < st.augment(x, shift=100, seed=0).sum() < 1100
    assert st.augment(np.full((40, 1, 1), 2), stretch=0.9, seed=1).dtype == np.float32


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.Dropout(1), "below 1"),
        (lambda: nn.Linear(2, 3, mask=np.ones((3, 2))), r"broadcasts to .*\[2, 3\]"),
        (lambda: nn.Conv2d(3, 4, 3, groups=2), "groups that divide both"),
        (lambda: nn.Conv2d(3, 4, (1, 2, 3)), "one size, or 2"),
        (lambda: nn.Lif((-2, -2)), "size is -2"),
        (lambda: nn.IntegrateAndFire(2, tau=3), "no leak"),
        (lambda: nn.Izhikevich(2, dt=0), "positive dt"),
        (lambda: st.augment(np.ones((2, 2)), shift=1), r"\[time, batch, channels\]"),
        (lambda: st.augment(np.ones((2, 2, 2)), stretch=1), "stretch is 1"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
