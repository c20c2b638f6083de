"""Learnable delays, against a plain form that weighs every step of a History."""

import numpy as np
import pytest

import spiketrace as st
from spiketrace import nn

LOSS = st.losses.squared_error


class Plain(st.Module):
    def __init__(self, layer, longest):
        self.weight, self.bias, self.delay = layer.weight, layer.bias, layer.delay
        self.history = nn.History(layer.weight.initial.shape[0], longest, "numbers")
        self.ages = np.arange(longest + 1.0)[:, None, None]

    def step(self, x):
        inputs, outputs = self.weight.initial.shape
        delay = st.reshape(self.delay, (inputs, -1))
        delay = st.where(st.training(), delay, st.floor(delay + 0.5))
        taps = st.relu(1 - abs(delay - self.ages)) * self.weight
        return self.history(x).reshape((x.shape[0], -1)) @ taps.reshape((-1, outputs)) + self.bias


def delayed(inputs, outputs, longest, per, plain):
    layer = nn.DelayedLinear(
        inputs, outputs, max_delay=longest, delay_per=per, weight_scale=2, seed=1
    )
    return Plain(layer, longest) if plain else layer


def learner_of(model, inputs, rule="d_rtrl", **options):
    return st.compile(model, rule, inputs=("batch", inputs), loss=LOSS, dtype="float64", **options)


def spiking(per, plain=False, below=False):
    first = [nn.Linear(7, 7, weight_scale=3, seed=2), nn.Lif(7, tau=3)] if below else []
    neurons = nn.AdaptiveLif(19, tau=5, seed=0)
    return nn.Sequential(*first, delayed(7, 19, 6, per, plain), neurons, nn.Linear(19, 2, seed=3))


@pytest.fixture(params=["synapse", "source"])
def per(request):
    return request.param


@pytest.fixture
def batch(rng):
    return rng.random((37, 3, 7)) < 0.25, rng.normal(size=(37, 3, 2))


def assert_same_grads(found, expected, paths=None):
    for path in paths or expected.grads:
        assert np.abs(expected.grads[path]).max() > 0
        np.testing.assert_allclose(
            found.grads[path], expected.grads[path], atol=1e-11, err_msg=path
        )


@pytest.mark.parametrize(
    ("rule", "options"),
    [
        ("bptt", {}),
        ("d_rtrl", {}),
        ("d_rtrl", {"block": 1}),
        ("d_rtrl", {"window": 1, "block": 5}),
        ("d_rtrl", {"window": 4, "block": 8}),
        ("d_rtrl", {"window": 32}),
        ("ostl_recurrent", {}),
    ],
)
def test_gradients_are_those_of_the_plain_form(per, batch, rule, options):
    found, expected = (
        learner_of(spiking(per, plain), 7, rule, **options).grad(*batch) for plain in (False, True)
    )
    np.testing.assert_allclose(found.outputs, expected.outputs, atol=1e-12)
    assert_same_grads(found, expected)


@pytest.mark.parametrize("rule", ["pp_prop", "e_prop", "uoro", "dni"])
def test_other_rules_point_the_right_way(per, batch, rule):
    exact = learner_of(spiking(per), 7, "bptt").grad(*batch).grads["0.weight"].ravel()
    learner = learner_of(spiking(per), 7, st.Rule(rule, kappa=0 if rule == "e_prop" else None))
    found = sum(learner.grad(*batch).grads["0.weight"] for _ in range(100)).ravel()
    assert found @ exact > 0.6 * np.linalg.norm(found) * np.linalg.norm(exact)


def test_delay_gradients_agree_with_finite_differences(per, rng):
    model = nn.Sequential(delayed(5, 3, 4, per, False), nn.ExponentialSynapse(3, 4), st.tanh)
    learner = learner_of(model, 5)
    batch = rng.normal(size=(20, 2, 5)), rng.normal(size=(20, 2, 3))
    delays = learner.parameters()["0.delay"]
    gradient = learner.grad(*batch).grads["0.delay"]

    def loss_at(values):
        learner.set_parameters({"0.delay": values})
        return learner.grad(*batch).loss

    for nudge in 1e-6 * np.eye(delays.size).reshape(-1, *delays.shape):
        slope = (loss_at(delays + nudge) - loss_at(delays - nudge)) / 2e-6
        assert slope == pytest.approx(gradient[nudge > 0][0], abs=1e-8)


def test_the_layer_below_gets_exact_credit_within_a_window(per, batch):
    exact = learner_of(spiking(per, plain=True, below=True), 7, "bptt").grad(*batch)
    assert_same_grads(learner_of(spiking(per, below=True), 7, "bptt").grad(*batch), exact)


def test_the_layer_below_gets_useful_credit_across_windows(per, rng):
    x, targets = rng.random((96, 16, 7)) < 0.25, rng.normal(size=(16, 2))
    checks = st.check_gradients(
        spiking(per, below=True),
        x,
        targets,
        loss=LOSS,
        rules=[st.Rule(window=1), st.Rule(window=16)],
    )
    assert min(check.parameters["0.weight"].cosine for check in checks.values()) > 0.9


class Loop(st.Module):
    def __init__(self, per, plain):
        self.drive, self.back = nn.Linear(7, 2, seed=0), delayed(2, 2, 5, per, plain)
        self.v = st.State(2)

    def step(self, x):
        self.v.value = 0.7 * self.v + self.drive(x) + 0.2 * self.back(st.tanh(self.v))
        return self.v.value


@pytest.mark.parametrize(("rule", "window"), [("bptt", None), ("d_rtrl", None), ("d_rtrl", 9)])
def test_delays_may_close_a_loop(per, batch, rule, window):
    found, expected = (
        learner_of(Loop(per, plain), 7, rule, window=window).grad(*batch) for plain in (False, True)
    )
    assert_same_grads(found, expected)


def test_a_stream_goes_on_across_calls_steps_resets_and_files(per, batch, tmp_path):
    def play(plain):
        learner = learner_of(spiking(per, plain), 7, optimizer=st.Optimizer("sgd", 1e-3))
        x, y = batch
        learner.train(x[:3], y[:3], carry=True)
        learner.train(x[3:20], y[3:20], carry=True)
        learner.reset([1])
        learner.save(tmp_path / "stream.safetensors")
        learner = st.load(tmp_path / "stream.safetensors")
        outputs = [learner.step(x[t], y[t]).outputs for t in range(20, 37)]
        return outputs, learner.parameters()

    (found, learned), (expected, plainly_learned) = play(False), play(True)
    np.testing.assert_allclose(found, expected, atol=1e-12)
    for path, values in plainly_learned.items():
        np.testing.assert_allclose(learned[path], values, atol=1e-12)


def test_outside_training_delays_are_whole_steps(per, rng):
    layer = delayed(3, 2, 9, per, False)
    impulse = np.zeros((10, 3, 3))
    impulse[0] = np.eye(3)
    response = learner_of(layer, 3).run(impulse).outputs
    rounded = np.broadcast_to(np.round(layer.delay.initial).reshape(3, -1), (3, 2))
    assert (np.abs(response).argmax(0) == rounded).all()
    assert np.count_nonzero(response) == 6


def test_delays_learn_the_lag_of_a_signal_and_stay_within_their_range(per, rng):
    x = np.cumsum(rng.normal(size=(200, 8, 1)), axis=0)
    for lag, expected in ((6, 6), (14, 9)):
        own = {"delay": {"learning_rate": 0.3}, "weight": {"frozen": True}}
        layer = nn.DelayedLinear(1, 1, max_delay=9, delay_per=per, bias=False, seed=0)
        learner = learner_of(layer, 1, optimizer=st.Optimizer(parameters=own))
        learner.set_parameters({"weight": [[1]]})
        shifted = np.concatenate([np.zeros((lag, 8, 1)), x[:-lag]])
        learner.fit([(x, shifted)], 150, schedule=st.Schedule("linear"))
        assert learner.parameters()["delay"].item() == pytest.approx(expected, abs=0.05)


def test_exports_round_the_delays(per, batch):
    import onnxruntime

    learner = st.compile(spiking(per), inputs=("batch", 7))
    session = onnxruntime.InferenceSession(st.to_onnx(learner).SerializeToString())
    exported = session.run(["output"], {"input": batch[0].astype(np.float32)})[0]
    np.testing.assert_allclose(exported, learner.run(batch[0]).outputs, atol=1e-5)


def test_exports_that_cannot_hold_them_say_so(batch, tmp_path):
    learner = learner_of(spiking("synapse"), 7)
    with pytest.raises(ValueError, match=r"NIR cannot hold the learned delays at test_delays\.py"):
        st.to_nir(learner, tmp_path / "a.nir")
    with pytest.raises(ValueError, match="C cannot learn the delays"):
        st.to_c(learner, tmp_path / "a.c", learn=True)


def test_a_gpu_learns_delays_by_itself(batch, gpu):
    learner = learner_of(spiking("synapse"), 7, device=gpu, require_device=True)
    assert_same_grads(learner.grad(*batch), learner_of(spiking("synapse"), 7).grad(*batch))


def test_threads_change_no_bit(per, rng):
    batch = rng.random((70, 9, 33)) < 0.2, rng.normal(size=(9, 130))
    model = nn.Sequential(delayed(33, 130, 11, per, False), nn.Lif(130))
    one, three = (learner_of(model, 33, threads=n).grad(*batch).grads for n in (1, 3))
    assert all((one[path] == three[path]).all() for path in one)
