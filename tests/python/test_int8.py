"""Training with int8, and the integer C that an export writes, on this computer."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from int8_models import MODELS, compiled, random_model, random_samples, score, sparse_matrix
from int8_oracle import LIMIT, Oracle
from models import Net, Sketch, separable

import spiketrace as st
from spiketrace import nn

ONE = 2**16
RELEASED = Path(__file__).parents[1] / "released"


def rounded(weights, axis=0):
    quantum = np.abs(weights).max(axis) / 127
    return np.floor(weights / quantum + 0.5) * quantum


@pytest.fixture
def run_c(tmp_path, monkeypatch):
    """Exports a learner, and runs it under the sanitizers. It gives each sample's records."""
    checks = "-pedantic -Werror -Wshadow -fsanitize=address,undefined -fno-sanitize-recover=all"
    monkeypatch.setenv("CC", f"cc {checks}")

    def run(learner, samples, **options):
        st.to_c(learner, tmp_path / "a.c", int8=True, **options)
        return score.Firmware(tmp_path / "a.c", tmp_path / "firmware").run(samples, "native")

    return run


def assert_as_the_oracle(learner, samples, records, **options):
    oracle = Oracle(learner, **options)
    for sample, found in zip(samples, records, strict=True):
        outputs, saturated = oracle.run(sample.inputs)
        np.testing.assert_array_equal(found["output"], outputs)
        np.testing.assert_array_equal(found["saturated"], saturated)


@pytest.mark.parametrize(
    "rule", ["bptt", "d_rtrl", "pp_prop", "e_prop", st.Rule(window=4)], ids=str
)
def test_the_gradient_is_that_at_the_rounded_weights(rule, x, labels):
    aware = compiled("adaptive", rule, int8=True, dtype="float64")
    plain = compiled("adaptive", rule, dtype="float64")
    before = plain.grad(x, labels)
    plain.set_parameters({k: rounded(v) for k, v in plain.parameters().items() if v.ndim == 2})
    found, expected = aware.grad(x, labels), plain.grad(x, labels)
    assert (aware.int8, plain.int8) == (True, False)
    assert np.abs(found.outputs - before.outputs).max() > 1e-4
    np.testing.assert_allclose(found.outputs, expected.outputs, atol=1e-12)
    for path, gradient in expected.grads.items():
        assert np.abs(gradient).max() > 0
        np.testing.assert_allclose(found.grads[path], gradient, atol=1e-12)


def test_a_gpu_rounds_as_the_cpu_does(gpu, x, labels):
    expected = compiled("own", int8=True).grad(x, labels)
    found = compiled("own", int8=True, device=gpu).grad(x, labels)
    np.testing.assert_allclose(found.outputs, expected.outputs, atol=1e-5)
    np.testing.assert_allclose(found.grads["w_in"], expected.grads["w_in"], atol=1e-5)


def test_a_sparse_matrix_has_one_quantum_and_a_column_of_zeros_stays_zero():
    matrix = sparse_matrix(5, 3)
    dense = np.array([[0, 1, 0.3]] * 5) * np.arange(1, 6)[:, None]
    model = Sketch(
        lambda self, x: st.concatenate([self.sparse(x), x @ self.dense], 1),
        sparse=nn.Projection(matrix, learn=True),
        dense=st.Param(dense),
    )
    plain, aware = (
        st.compile(model, inputs=("batch", 5), dtype="float64", int8=int8).run(np.eye(5)[None])
        for int8 in (False, True)
    )
    np.testing.assert_allclose(aware.outputs[0, :, :3], rounded(plain.outputs[0, :, :3], None))
    np.testing.assert_array_equal(aware.outputs[0, :, 3], 0)
    np.testing.assert_allclose(aware.outputs[0, :, 4:], rounded(dense[:, 1:]))


def test_a_stream_learns_by_steps_finer_than_the_rounding_and_resumes(tmp_path, rng):
    learner = compiled("own", int8=True, optimizer=st.Optimizer("sgd", 1e-4))
    rows, before = rng.random((40, 1, 9)) < 0.4, learner.parameters()["w_out"]
    for row in rows[:20]:
        learner.step(row, [1])
    assert 0 < np.abs(learner.parameters()["w_out"] - before).max() < np.abs(before).max() / 127
    learner.save(tmp_path / "model")
    loaded = st.load(tmp_path / "model")
    assert loaded.int8
    for row in rows[20:]:
        np.testing.assert_array_equal(loaded.step(row, [1]).outputs, learner.step(row, [1]).outputs)


def assert_runs_rounded(path, x):
    """Only then does rounding its matrices again change nothing."""
    learner = st.load(path)
    before = learner.run(x).outputs
    learner.set_parameters({k: rounded(v) for k, v in learner.parameters().items() if v.ndim == 2})
    assert learner.int8
    np.testing.assert_allclose(learner.run(x).outputs, before, atol=1e-5)


def test_a_run_takes_int8_from_a_flag_a_config_or_its_model(command, tmp_path, rng, x):
    inputs, labels = separable(rng)
    np.savez(tmp_path / "a.npz", x=inputs, y=labels)
    (tmp_path / "a.toml").write_text("training.int8 = true")
    (tmp_path / "off.toml").write_text("training.int8 = false")

    def train(out, *flags, **options):
        return command("train", "a.npz", "--epochs", 1, "--out", out, *flags, **options)

    train("plain")
    assert not st.load(tmp_path / "plain/model.safetensors").int8
    for out, *flags in [
        ("flag", "--int8"),
        ("config", "--config", "a.toml"),
        ("converted", "--init", "plain", "--int8"),
        ("inherited", "--init", "flag"),
    ]:
        train(out, *flags)
        train(out, "--resume")
        assert_runs_rounded(tmp_path / out / "model.safetensors", x)
    refusal = train("plain", "--resume", "--int8", status=1).stderr
    assert "training.int8 was false and is now true" in refusal
    refusal = train("off", "--init", "flag", "--config", "off.toml", status=1).stderr
    assert "the rounding is part of the model" in refusal


def test_a_stored_int8_run_resumes(command, tmp_path):
    (tmp_path / "run").mkdir()
    shutil.copy(RELEASED / "int8/run.safetensors", tmp_path / "run/model.safetensors")
    command("train", RELEASED / "1/data.npz", "--resume", "--epochs", 2)
    learner, expected = st.load(tmp_path / "run/model.safetensors"), RELEASED / "int8/expected.npz"
    assert learner.int8
    for path, values in np.load(expected).items():
        np.testing.assert_allclose(learner.parameters()[path], values, atol=1e-9)


@pytest.mark.parametrize("name", MODELS)
def test_the_integers_follow_the_model_that_was_trained(name, run_c, rng):
    learner = compiled(name, int8=True, dtype="float64")
    x = rng.random((40, 2, 9)) < 0.4
    learner.optimizer = st.Optimizer()
    learner.train(x, [1, 2])
    samples = [score.Sample(x[:, k], 0) for k in range(2)]
    records = run_c(learner, samples)
    assert_as_the_oracle(learner, samples, records)
    expected = learner.run(x).outputs
    assert expected.std(0).max() > 0.01
    np.testing.assert_allclose(np.stack(records, 1)["output"] / ONE, expected, atol=2e-4)
    assert not np.concatenate(records)["saturated"].any()


@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 24))]
)
def test_random_models_give_the_oracles_integers(seed, run_c):
    learner, options = random_model(seed)
    samples = random_samples(seed)
    assert_as_the_oracle(learner, samples, run_c(learner, samples, **options), **options)


def test_states_that_trade_values_are_not_overwritten_early(run_c):
    def step(self, x):
        old = [state.value for state in self.ring]
        for state, value in zip(self.ring, [old[1], old[2], old[0] + x], strict=True):
            state.value = value
        return st.roll(st.roll(old[0], 1, 1) + old[1], 1, 1) - old[2]

    model = Sketch(step, ring=[st.State(3, [k, 5, -k]) for k in range(3)])
    learner, x = st.compile(model, inputs=("batch", 3)), np.arange(21).reshape(7, 3)
    (records,) = run_c(learner, [score.Sample(x, 0)])
    np.testing.assert_array_equal(records["output"] / ONE, learner.run(x[:, None]).outputs[:, 0])


def test_a_deep_step_uses_its_scratch_arrays_again(tmp_path):
    def step(_, x):
        for _ in range(20):
            x = 0.9 * st.roll(x, 1, 1)
        return x

    learner = st.compile(Sketch(step), inputs=("batch", 1000))
    assert st.to_c(learner, tmp_path / "a.c", int8=True).ram < 8 * 4000


def test_sums_too_large_for_32_bits_are_exact(run_c):
    weights = np.full((1001, 1), 127 / 2**18)
    learner = st.compile(Sketch(lambda _, x: x @ weights), inputs=("batch", 1001))
    (records,) = run_c(learner, [score.Sample(np.full((1, 1001), -32768), 0)])
    assert records["output"][0, 0] == -1001 * 127 * 32768 // 4
    assert not records["saturated"][0]


def test_a_state_saturates_says_so_and_has_more_room_with_fewer_fraction_bits(run_c):
    def step(self, x):
        self.v.value = self.v.value + 0.5 * x
        return self.v.value

    learner = st.compile(Sketch(step, v=st.State(2)), inputs=("batch", 2))
    samples = [score.Sample(np.full((steps, 2), [20_000, -20_000]), 0) for steps in (3, 1)]
    long, short = run_c(learner, samples)
    assert long["output"].tolist() == [[10_000 * ONE, -10_000 * ONE], *[[LIMIT, -LIMIT]] * 2]
    assert (long["saturated"].tolist(), short["saturated"].tolist()) == ([0, 1, 1], [0])
    long, _ = run_c(learner, samples, fraction_bits=8)
    assert (long["output"][-1, 0], long["saturated"][-1]) == (30_000 * 256, 0)


def test_real_inputs_come_in_fixed_point(run_c, rng):
    learner = compiled("own", int8=True)
    x = rng.integers(-200, 400, (30, 9))
    (records,) = run_c(learner, [score.Sample(x, 0)], input_fraction_bits=8)
    expected = learner.run(x[:, None] / 256).outputs[:, 0]
    np.testing.assert_allclose(records["output"] / ONE, expected, atol=2e-4)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda x: st.tanh(x), r"cannot compute tanh \(test_int8.py:\d+\).* without int8=True"),
        (lambda x: st.sqrt(x + 1e-9), "cannot compute sqrt"),
        (lambda x: x + 20_000.5, r"magnitude 20000.5 in add \(test_int8.* lower fraction_bits"),
        (lambda x: st.spike(x - 1e-5), r"magnitude 1e-05 in subtract .* raise fraction_bits"),
        (lambda x: x @ np.diag([1e-7, 2e-7]), r"2e-07 in the weights of product \(test_int8"),
        (lambda x: x @ np.diag([1, 1e5]), r"100000 in the weights of product \(test_int8"),
        (lambda x: st.where(x, -np.inf, x), r"constant -inf in select .* a finite one"),
        (lambda x: x / np.array([1, 0]), r"constant inf in divide"),
        (lambda x: x + st.random_uniform((2,)), "random numbers"),
    ],
)
def test_what_has_no_integer_form_is_refused_by_name(body, message, tmp_path):
    learner = st.compile(Sketch(lambda _, x: body(x)), inputs=("batch", 2))
    with pytest.raises(ValueError, match=message):
        st.to_c(learner, tmp_path / "a.c", int8=True)
    assert not (tmp_path / "a.c").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"int8": True, "learn": True}, "with learn=True or int8=True, and not both"),
        ({"fraction_bits": 16}, "fraction_bits is for .* add int8=True"),
        ({"input_fraction_bits": 0}, "input_fraction_bits is for .* add int8=True"),
        ({"int8": True, "fraction_bits": 27}, "fraction_bits is 27; give from 4 to 26"),
        ({"int8": True, "fraction_bits": 8, "input_fraction_bits": 9}, "is 9; give from 0 to 8"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message, learner, tmp_path):
    with pytest.raises(ValueError, match=message):
        st.to_c(learner, tmp_path / "a.c", **options)


def test_the_command_exports_as_python_does_and_prints_the_memory(command, tmp_path):
    model = Net()
    setattr(model, "*/ #error é {}", st.State(2))
    learner = st.compile(model, inputs=("batch", 9))
    learner.save(tmp_path / "a.safetensors")
    options = {"name": "net", "int8": True, "fraction_bits": 20, "input_fraction_bits": 3}
    footprint = st.to_c(st.load(tmp_path / "a.safetensors"), tmp_path / "b.c", **options)
    flags = ["--name", "net", "--int8", "--fraction-bits", 20, "--input-fraction-bits", 3]
    done = command("export", "a.safetensors", "--to", "c", *flags, "--json")
    source = (tmp_path / "a.c").read_text()
    assert source == (tmp_path / "b.c").read_text()
    assert not re.search(r"float|double|math|#error|model_", source)
    assert json.loads(done.stdout) == {"file": "a.c", **vars(footprint)}
    assert f"flash: {footprint.flash} bytes" in done.stderr
    assert f"RAM: {footprint.ram} bytes" in done.stderr
    refusal = command("export", "a.safetensors", "--to", "nir", "--int8", status=1).stderr
    assert "leave --int8 and its options out" in refusal
