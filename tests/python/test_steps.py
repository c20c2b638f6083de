"""A stream that is taken one step at a time: windows, masks, and targets that come late."""

import copy
import re

import numpy as np
import pytest
import scipy.sparse
from models import Net, Sketch

import spiketrace as st
from spiketrace import nn

INPUTS = 60
SGD = st.Optimizer("sgd", 0.05)


def deep():
    np.random.seed(0)
    return nn.Sequential(
        nn.Linear(INPUTS, 19, weight_scale=3),
        nn.Lif(19, recurrent=True),
        nn.Dropout(0.2),
        nn.Linear(19, 7, weight_scale=3),
        nn.Lif(7),
        nn.LeakyReadout(7, 4),
    )


def make(rule="d_rtrl", loss=st.losses.cross_entropy, **options):
    return st.compile(deep(), rule, inputs=("batch", INPUTS), loss=loss, dtype="float64", **options)


def assert_close(actual, expected):
    assert actual.keys() == expected.keys()
    for path, values in expected.items():
        np.testing.assert_allclose(actual[path], values, atol=1e-10, err_msg=path)


@pytest.fixture
def x(rng):
    return rng.random((60, 2, INPUTS)) < 0.15


@pytest.fixture
def y(rng):
    return rng.integers(4, size=(60, 2))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rule", ["d_rtrl", "pp_prop", "dni"])
def test_the_gradients_of_steps_add_up_to_that_of_the_window(rule, x, y):
    learner, total = make(rule, window=7), {}
    for row, label in zip(x, y, strict=True):
        for path, gradient in learner.step(row, label).grads.items():
            total[path] = total.get(path, 0) + gradient / len(x)
    expected, short = (make(rule, window=k).grad(x, y, carry=True).grads for k in (7, 1))
    of_model = [path for path in expected if path[0].isdigit()]
    assert_close({k: total[k] for k in of_model}, {k: expected[k] for k in of_model})
    assert np.abs(short["0.weight"] - expected["0.weight"]).max() > 1e-4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("window", "every"), [(10, None), (3, 6), (4, 10), (30, None), (None, 30)])
def test_steps_train_as_a_carried_call_does(window, every, x, y):
    stepped = make(window=window, optimizer=st.Optimizer("sgd", 0.05, update_every=every))
    whole = make(window=window, optimizer=st.Optimizer("sgd", 0.05, update_every=every or window))
    expected = whole.train(x, y, carry=True)
    results = [stepped.step(row, label) for row, label in zip(x, y, strict=True)]
    np.testing.assert_allclose([r.outputs for r in results], expected.outputs, atol=1e-10)
    assert np.mean([r.loss for r in results]) == pytest.approx(expected.loss)
    assert_close(stepped.parameters(), whole.parameters())
    assert_close(stepped.state(), whole.state())


def test_an_update_that_cuts_every_window_short_is_warned_of(x, y):
    learner = make(window=5, optimizer=st.Optimizer(update_every=1))
    with pytest.warns(UserWarning, match="window=5 gives the gradient of window=1; leave"):
        learner.step(x[0], y[0])


def test_a_mask_and_the_label_minus_one_leave_samples_out(x, y):
    mask = np.where(y == 3, 0, 1.0)
    optimizer = st.Optimizer("adam", 0.01, update_every=1)
    masked, unlabelled, whole = (make(optimizer=optimizer) for _ in range(3))
    for row, label, weights in zip(x, y, mask, strict=True):
        result = masked.step(row, np.where(weights, label, 99), weights)
        assert result.weight == weights.sum()
        assert unlabelled.step(row, np.where(weights, label, -1)).loss == result.loss
    whole.train(x, y, mask, carry=True)
    assert_close(masked.parameters(), whole.parameters())
    assert_close(unlabelled.parameters(), whole.parameters())


def test_a_step_records_and_can_leave_dropout_out(x):
    expected = make().run(x, record=["1.v", "4.v"])
    learner = make(optimizer=SGD)
    for t, row in enumerate(x):
        result = learner.step(row, record=["4.v", "1.v"], training=False)
        np.testing.assert_allclose(result.outputs, expected.outputs[t], atol=1e-12)
        assert_close(result.recorded, {k: v[t] for k, v in expected.recorded.items()})
    assert copy.copy(result).outputs is result.outputs
    assert learner.predict(x[0], record="1.v").recorded["1.v"].shape == (2, 19)
    dropping = make()
    assert not np.allclose([dropping.step(row).outputs for row in x], expected.outputs)


@pytest.mark.parametrize("window", [None, 1, 4])
@pytest.mark.parametrize("optimizer", [None, SGD, st.Optimizer(update_every=8)])
def test_predict_and_learn_are_the_halves_of_a_step(window, optimizer, x, y):
    halved, whole = (make(window=window, optimizer=optimizer) for _ in range(2))
    for t, (row, label) in enumerate(zip(x, y, strict=True)):
        has_target = t % 5 < 3 or t > 55
        expected = whole.step(row, label if has_target else None)
        predicted = halved.predict(row, max_delay=0)
        np.testing.assert_allclose(predicted.outputs, expected.outputs, atol=1e-10)
        if has_target:
            result = halved.learn(label)
            assert result.loss == pytest.approx(expected.loss)
            assert_close(result.grads, expected.grads)
        else:
            halved.learn([-1, -1])
    assert_close(halved.parameters(), whole.parameters())


@pytest.mark.parametrize("window", [None, 3])
@pytest.mark.parametrize("delay", [1, 9])
def test_a_late_target_gets_the_gradient_of_its_own_step(window, delay, x, y):
    late, prompt, expected = make(window=window), make(window=window), []
    for t, (row, label) in enumerate(zip(x, y, strict=True)):
        expected.append(prompt.step(row, label if t % 4 == 0 else None))
        np.testing.assert_allclose(late.predict(row).outputs, expected[t].outputs, atol=1e-12)
        if t in (17, 30):
            for learner in (late, prompt):
                learner.reset([1])
                learner.set_state({"1.v": np.full((2, 19), 0.5)})
        if t >= delay and (t - delay) % 4 == 0:
            assert_close(late.learn(y[t - delay], delay=delay).grads, expected[t - delay].grads)
        assert_close(late.state(), prompt.state())


def test_a_late_target_is_learned_from_the_recorded_state_with_the_present_weights(x, y):
    model, delay = Net(INPUTS), 3
    options = {"inputs": ("batch", INPUTS), "loss": st.losses.cross_entropy, "dtype": "float64"}
    learner = st.compile(model, optimizer=SGD, **options)
    acting, lagging = st.compile(model, **options), st.compile(model, **options)
    states = [{"v": np.zeros((2, 7)), "y": np.zeros((2, 4))}]
    for t, row in enumerate(x):
        expected = acting.run(row[None], carry=True).outputs[0]
        states.append(acting.state())
        np.testing.assert_allclose(learner.predict(row).outputs, expected, atol=1e-10)
        if t < delay:
            continue
        learner.learn(y[t - delay], delay=delay)
        lagging.set_state(states[t - delay])
        grads = lagging.step(x[t - delay], y[t - delay]).grads
        weights = {k: v - SGD.learning_rate * grads[k] for k, v in lagging.parameters().items()}
        acting.set_parameters(weights)
        lagging.set_parameters(weights)
    assert_close(learner.parameters(), weights)


@pytest.mark.parametrize("window", [None, 4])
def test_a_stream_that_waits_for_targets_resumes_to_the_same_bytes(window, x, y, tmp_path):
    def play(saves_at):
        learner = make(window=window, optimizer=st.Optimizer("neuron_rms"))
        for t, row in enumerate(x):
            learner.predict(row * (1 + t % 2), training=t % 11 > 0)
            if t == 21:
                learner.reset([0])
            if t >= 5 and t % 3:
                learner.learn(y[t - 5], [1, 0.5], delay=5)
            if t in saves_at:
                learner.save(tmp_path / "a.safetensors")
                learner = st.load(tmp_path / "a.safetensors")
        learner.save(tmp_path / "a.safetensors")
        return (tmp_path / "a.safetensors").read_bytes()

    assert play(saves_at=(9, 22, 23, 40)) == play(saves_at=())


def test_a_model_with_no_states_resumes_while_it_waits(x, y, tmp_path):
    options = {"inputs": ("batch", INPUTS), "loss": st.losses.cross_entropy, "optimizer": SGD}
    learner = st.compile(nn.Linear(INPUTS, 4), **options)
    learner.step(x[0], y[0])
    learner.predict(x[1])
    learner.save(tmp_path / "a.safetensors")
    for name, each in {"a": st.load(tmp_path / "a.safetensors"), "b": learner}.items():
        each.learn(y[1])
        each.save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_the_end_of_a_stream_learns_from_a_window_that_is_not_full(x, y):
    stepped, whole = make(window=50, optimizer=SGD), make(window=50, optimizer=SGD)
    for row, label in zip(x[:7], y[:7], strict=True):
        stepped.step(row, label)
    stepped.reset()
    whole.train(x[:7], y[:7], carry=True)
    assert_close(stepped.parameters(), whole.parameters())


@pytest.mark.parametrize("options", [{"window": 4}, {"every": 4}])
def test_a_refused_target_costs_no_other(options, x):
    def play(wild):
        optimizer = st.Optimizer("sgd", 0.05, update_every=options.get("every"))
        learner = make(
            loss=st.losses.squared_error, window=options.get("window"), optimizer=optimizer
        )
        for t, row in enumerate(x[:8]):
            learner.predict(row)
            if t != 1:
                learner.learn(np.ones((2, 4)))
            elif wild:
                with pytest.raises(st.DivergenceError, match="the loss is infinite"):
                    learner.learn(np.full((2, 4), 1e200))
        return learner.parameters()

    assert_close(play(wild=True), play(wild=False))


def test_setting_the_weights_ends_a_window(x, y):
    long, short = make(window=8), make(window=1)
    for row, label in zip(x[:12], y[:12], strict=True):
        for learner in (long, short):
            grads = learner.step(row, label).grads
            learner.set_parameters({k: v - grads[k] for k, v in learner.parameters().items()})
    assert_close(long.parameters(), short.parameters())

    learner = make(window=8, optimizer=SGD)
    best = learner.parameters()
    for row, label in zip(x[:7], y[:7], strict=True):
        learner.step(row, label)
    learner.set_parameters(best)
    learner.reset()
    assert_close(learner.parameters(), best)


@pytest.mark.parametrize("every", [1, 3])
def test_a_synthesiser_resumes_after_steps_with_no_label(every, x, y, tmp_path):
    learner = make("dni", optimizer=st.Optimizer("sgd", 0.05, update_every=every))
    for t, row in enumerate(x[:22]):
        learner.step(row, y[t] if t < 21 else [-1, -1])
    learner.set_parameters({})
    learner.save(tmp_path / "a.safetensors")
    resumed = st.load(tmp_path / "a.safetensors")
    for each in (learner, resumed):
        for t in (22, 23):
            each.step(x[t], y[t])
    np.testing.assert_equal(resumed.parameters(), learner.parameters())


def test_mistakes_are_named_and_lose_nothing(x, y):
    learner, untroubled = make(optimizer=SGD), make(optimizer=SGD)
    with pytest.raises(ValueError, match="no step is waiting for a target; call predict"):
        learner.learn(y[0])
    for row in x[:6]:
        learner.predict(row, max_delay=3)
        untroubled.predict(row, max_delay=3)
    for mistake, message in [
        (lambda: learner.learn(y[0], delay=4), "delay is 4, .* delays from 0 to 3"),
        (lambda: learner.learn(y[0], delay=-1), "delay is -1"),
        (lambda: learner.learn([0, 4]), "the label 4 at step 0, sample 1 is out of range"),
        (lambda: learner.learn([0, -2]), "the label -2"),
        (lambda: learner.learn(y[0], [1]), r"the mask has shape \[1\]; give .* \[2\]"),
        (lambda: learner.learn([0]), "does not fit"),
        (lambda: learner.step(x[0], y[0], [1, -1]), "the mask is -1"),
        (lambda: learner.step(x[0], mask=[1, 1]), "there is a mask, and no target"),
        (lambda: learner.step(x[0], record="nothing"), "nothing"),
        (lambda: learner.predict(x[0] * np.nan), "the input is nan"),
        (lambda: learner.predict(x[0, :1]), "reset the learner first"),
        (lambda: learner.predict(x[0], max_delay=-1), "max_delay is -1; give from 0"),
        (lambda: make(loss=None).learn(y[0]), "the learner has no loss"),
    ]:
        with pytest.raises(ValueError, match=message):
            mistake()
    assert learner.learn(y[0], delay=2).loss == untroubled.learn(y[0], delay=2).loss
    assert_close(learner.parameters(), untroubled.parameters())
    with pytest.raises(ValueError, match="in the order of their steps"):
        learner.learn(y[0], delay=3)
    learner.run(x, carry=True)
    with pytest.raises(ValueError, match="no step is waiting"):
        learner.learn(y[0])


def test_the_report_says_which_weights_are_lazy_and_why_the_others_are_not():
    def step(m, x):
        m.v.value = 0.9 * m.v.value + x @ m.w + x @ (m.masked * np.eye(40, 8)) + m.b
        m.v.value += x[:, :3] @ m.few + x @ m.tied + (x * x) @ m.tied
        return st.spike(m.v.value) @ m.out

    shapes = {
        "w": (40, 8),
        "masked": (40, 8),
        "b": 8,
        "few": (3, 8),
        "tied": (40, 8),
        "out": (8, 2),
    }
    model = Sketch(step, v=st.State(8), **{k: st.Param(np.ones(s)) for k, s in shapes.items()})
    report = st.compile(model, inputs=("batch", 40)).report
    reasons = {path[0]: reason for path, reason in report.stream_updates}
    assert reasons.pop("w") == ""
    for name, words in {
        "masked": "as by a mask",
        "b": "not the matrix of a product",
        "few": "so few inputs",
        "tied": "more than one place",
        "out": "to send credit back",
    }.items():
        assert words in reasons[name]
        note = re.search(rf"\n  {name} .* whole (\[\d+\])\n", report.to_str())[1]
        assert f"\n  {note} {reasons[name]}\n" in report.to_str()
    assert re.search(r"\n  w .* lazy\n", report.to_str())
    assert not any(
        u.lazy for u in st.compile(model, "bptt", inputs=("batch", 40)).report.stream_updates
    )


def test_with_no_loss_a_step_clears_the_traces_as_run_does(x, rng):
    output_grads = rng.normal(size=(20, 2, 4))
    ran, stepped = make(loss=None), make(loss=None)
    for learner in (ran, stepped):
        learner.backward(x[:20], output_grads, carry=True)
    ran.run(x[20:40], carry=True)
    for row in x[20:40]:
        stepped.step(row)
    assert_close(
        *(each.backward(x[40:], output_grads, carry=True).grads for each in (stepped, ran))
    )


@pytest.mark.parametrize("on_gpu", [False, True])
def test_a_given_gradient_is_joined_by_the_penalty_of_every_step(on_gpu, request, x):
    model = nn.Sequential(nn.Linear(INPUTS, 4, seed=0), nn.Lif(4), nn.RatePenalty(4))
    device = request.getfixturevalue("gpu") if on_gpu else "cpu"
    options = {"loss": st.losses.squared_error, "dtype": "float64", "block": 16, "device": device}
    learner = st.compile(model, inputs=("batch", INPUTS), **options)
    outputs = learner.run(x).outputs
    of_penalty = learner.grad(x, outputs, reduction="sum").grads
    assert np.abs(of_penalty["0.weight"]).max() > 1e-3
    assert_close(learner.backward(x, 0 * outputs).grads, of_penalty)
    assert_close(learner.backward(learner.forward(x).tape, 0 * outputs).grads, of_penalty)


@pytest.mark.parametrize(("int8", "mask"), [(True, None), (False, np.tri(5, 6))])
def test_neuron_rms_shares_its_mean_in_a_rounded_or_masked_matrix(int8, mask, rng):
    grads = {"weight": rng.normal(size=(5, 6)), "bias": rng.normal(size=6)}
    plain, transformed = (
        st.compile(model, inputs=("batch", 5), optimizer=st.Optimizer("neuron_rms"), **options)
        for model, options in [
            (nn.Linear(5, 6, seed=0), {}),
            (nn.Linear(5, 6, seed=0, mask=mask), {"int8": int8}),
        ]
    )
    for learner in (plain, transformed):
        learner.apply(grads)
    assert_close(transformed.parameters(), plain.parameters())


@pytest.mark.parametrize("on_gpu", [False, True])
def test_neuron_rms_follows_its_formula(on_gpu, request, rng):
    pattern = scipy.sparse.random(6, 4, 0.5, "csr", random_state=0)
    stored = st.CSR((pattern.data, pattern.indices, pattern.indptr), shape=(6, 4))
    np.random.seed(0)
    model = nn.Sequential(nn.Linear(5, 6), nn.Projection(stored, learn=True))
    optimizer = st.Optimizer("neuron_rms", 0.1, beta2=0.9, weight_decay=0.01)
    device = request.getfixturevalue("gpu") if on_gpu else "cpu"
    learner = st.compile(model, inputs=("batch", 5), optimizer=optimizer, device=device)
    expected = learner.parameters()
    shared = {
        (5, 6): lambda squares: squares.mean(0),
        (6,): lambda squares: squares,
        (12,): lambda squares: np.bincount(pattern.indices, squares)[pattern.indices] / 3,
    }
    means = dict.fromkeys(expected, 0)
    for count in range(1, 5):
        grads = {path: rng.normal(size=w.shape) for path, w in expected.items()}
        learner.apply(grads)
        for path, g in grads.items():
            means[path] = 0.9 * means[path] + 0.1 * shared[g.shape](g**2)
            deviation = np.sqrt(means[path] / (1 - 0.9**count))
            expected[path] = expected[path] * (1 - 0.1 * 0.01) - 0.1 * g / deviation
            np.testing.assert_allclose(learner.parameters()[path], expected[path], atol=1e-5)
    with pytest.raises(ValueError, match=r"gradient_leak is 0\.5; give it to sgd"):
        learner.optimizer = st.Optimizer("neuron_rms", gradient_leak=0.5)
    with pytest.raises(ValueError, match=r"beta1 is 0\.5; give it to adam"):
        learner.optimizer = st.Optimizer("neuron_rms", beta1=0.5)


def test_a_gpu_takes_windows_and_late_targets_as_the_cpu_does(gpu, x, y):
    def play(device):
        learner = st.compile(
            Net(INPUTS),
            inputs=("batch", INPUTS),
            loss=st.losses.cross_entropy,
            window=3,
            optimizer=SGD,
            device=device,
        )
        for t, row in enumerate(x[:14]):
            learner.predict(row)
            if t >= 2:
                learner.learn(y[t - 2], delay=2)
        return learner.parameters()

    expected = play("cpu")
    for path, values in play(gpu).items():
        np.testing.assert_allclose(values, expected[path], atol=1e-5)
