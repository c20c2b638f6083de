import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from models import Sketch, compile_sketch

import spiketrace as st

ROOT = Path(__file__).parents[2]


def random_matrix(rng, rows, columns):
    return st.CSR.fromdense(rng.normal(size=(rows, columns)) * (rng.random((rows, columns)) < 0.3))


@pytest.mark.parametrize("rule", [{}, {"window": 3}, {"rule": "pp_prop"}, {"rule": "bptt"}])
def test_sparse_weights_train_as_masked_dense_ones_do(rule, rng):
    matrices = {"w": random_matrix(rng, 70, 9), "r": 0.2 * random_matrix(rng, 9, 9).T}

    def neurons(self, x):
        z = st.spike(self.v.value - 1 - self.a.value)
        self.v.value = 0.8 * self.v.value + x @ self.w + z @ self.r - z
        self.a.value = 0.9 * self.a.value + 0.2 * z
        return self.v.value

    def compile_with(weights):
        model = Sketch(
            neurons, v=st.State(9), a=st.State(9), **{k: weights(m) for k, m in matrices.items()}
        )
        return st.compile(
            model, inputs=("batch", 70), loss=st.losses.squared_error, dtype=float, block=4, **rule
        )

    sparse = compile_with(lambda m: m.with_data(st.Param(m.data)))
    dense = compile_with(lambda m: st.Param(m.todense()))
    x, targets = rng.poisson(0.1, (14, 3, 70)), rng.normal(size=(3, 9))
    for name, matrix in matrices.items():
        listed = matrix.tocoo()
        expected = dense.grad(x, targets).grads[name][listed.row, listed.col]
        np.testing.assert_allclose(
            sparse.grad(x, targets).grads[f"{name}.data"], expected, atol=1e-12
        )
    if not rule:
        assert sparse.report.memory.traces_per_sample == 2 * 8 * sum(
            m.nnz for m in matrices.values()
        )


def shifted(x, steps):
    return np.concatenate([np.zeros_like(x[:steps]), x[: len(x) - steps]])


@pytest.mark.parametrize("size", [1, 63, 64, 130])
@pytest.mark.parametrize("signal", ["spikes", "numbers"])
def test_delays_per_projection_and_per_synapse(size, signal, rng, tmp_path):
    matrix = st.Dense(rng.normal(size=(size, 5)))
    x = (rng.random((20, 2, size)) < 0.3) * (1 if signal == "spikes" else 2.5)
    for delay in (0, 7, rng.integers(6, size=(size, 5))):
        projection = st.nn.Projection(matrix, delay, signal=signal)
        model = st.nn.Sequential(st.binarize, projection) if signal == "spikes" else projection
        learner = st.compile(model, inputs=("batch", size), dtype=float, block=3)
        expected = sum(shifted(x, d) @ (matrix.data * (delay == d)) for d in range(8))
        np.testing.assert_allclose(learner.run(x[:9], carry=True).outputs, expected[:9], atol=1e-12)
        learner.save(tmp_path / "half")
        learner = st.load(tmp_path / "half")
        learner.reset([1])
        later = learner.run(x[9:], carry=True).outputs
        np.testing.assert_allclose(later[:, 0], expected[9:, 0], atol=1e-12)
        np.testing.assert_allclose(later[:, 1], learner.run(x[9:]).outputs[:, 1], atol=1e-12)


def test_a_history_of_spikes_takes_a_bit_each_and_refuses_numbers():
    learner = st.compile(st.nn.Sequential(st.binarize, st.nn.Delay(640, 9)), inputs=("batch", 640))
    assert learner.report.memory.states_per_sample == 640 * 10 // 8
    with pytest.raises(TypeError, match="binarize"):
        st.compile(st.nn.Delay(640, 9), inputs=("batch", 640))


def test_delayed_synapses_learn_online_and_pass_gradients_back(rng):
    matrix = random_matrix(rng, 6, 4)
    delays = rng.integers(5, size=matrix.nnz)
    x, targets = rng.random((30, 2, 8)) < 0.3, rng.normal(size=(2, 4))

    def gradients(signal, **rule):
        def leaky(self, u):
            self.v.value = 0.7 * self.v.value + u
            return self.v.value

        model = st.nn.Sequential(
            st.nn.Linear(8, 6, weight_scale=3, seed=0),
            st.nn.Lif(6),
            st.nn.Projection(matrix, delays, signal=signal, learn=True),
            Sketch(leaky, v=st.State(4)),
        )
        learner = st.compile(
            model, inputs=("batch", 8), loss=st.losses.squared_error, dtype=float, **rule
        )
        return learner.grad(x, targets).grads

    exact = gradients("numbers", rule="bptt")
    assert exact["2.weight"].any()
    np.testing.assert_allclose(
        gradients("spikes", block=4)["2.weight"], exact["2.weight"], atol=1e-12
    )
    np.testing.assert_allclose(
        gradients("spikes", rule="bptt")["0.weight"], exact["0.weight"], atol=1e-12
    )


@pytest.mark.parametrize("record", [[], ["w.data"]])
def test_plasticity_in_a_step_equals_that_outside(record, rng):
    matrix = random_matrix(rng, 70, 9)

    def plastic(self, x):
        before = x @ self.w
        self.w.update_on_pre(x, -0.1 * before, -1, 1, inplace=True)
        self.w.update_on_post(0.2 * x, before > 0, inplace=True)
        return before + x @ self.w

    learner = compile_sketch(plastic, [70], w=matrix.with_data(st.State(matrix.nnz, matrix.data)))
    spikes = rng.random((15, 2, 70)) < 0.2
    outputs = learner.run(spikes, record=record).outputs
    for x, output in zip(spikes[:, 1], outputs[:, 1], strict=True):
        before = x @ matrix
        matrix = matrix.update_on_pre(x, -0.1 * before, -1, 1).update_on_post(0.2 * x, before > 0)
        np.testing.assert_allclose(output, before + x @ matrix, atol=1e-12)


def test_stdp_follows_its_closed_form_window():
    stdp = runpy.run_path(ROOT / "examples/stdp.py")
    lags = np.setdiff1d(np.arange(-60, 61), 0)
    after = stdp["POTENTIATION"] * np.exp(-lags / stdp["TAU_PRE"])
    before = -stdp["DEPRESSION"] * np.exp(lags / stdp["TAU_POST"])
    np.testing.assert_allclose(
        stdp["weight_changes"](lags), np.where(lags > 0, after, before), rtol=1e-9
    )


@pytest.mark.parametrize("reset", ["subtract", "zero"])
def test_a_refractory_neuron_rests(reset):
    learner = st.compile(st.nn.Lif(1, refractory=3, reset=reset), inputs=("batch", 1))
    assert learner.run(np.full((9, 1, 1), 5)).outputs.ravel().nonzero()[0].tolist() == [0, 4, 8]


def test_a_conductance_pulls_towards_its_reversal():
    synapse = st.nn.ConductanceSynapse(1, 4, reversal=-80)
    learner = compile_sketch(lambda m, x: m.synapse.current(x, -60), [1], synapse=synapse)
    np.testing.assert_allclose(
        learner.run(np.eye(5, 1)[:, None]).outputs.ravel(), -20 * np.exp(-np.arange(5) / 4)
    )


def test_poisson_spikes_are_independent_repeatable_and_recorded(tmp_path):
    sources = {"a": st.nn.Poisson(100, 0.2), "b": st.nn.Poisson(100, 0.2)}
    learner = compile_sketch(
        lambda m, _: st.record("z", st.concatenate([m.a(), m.b()], 1)), [1], **sources
    )
    result = learner.simulate(600, 3, record_spikes="z", keep_outputs=True)
    z = result.outputs
    assert np.array_equal(result.spikes["z"], np.nonzero(z))
    assert z.mean() == pytest.approx(0.2, abs=0.003)
    for a, b in [
        (z[1:], z[:-1]),
        (z[:, 0], z[:, 1]),
        (z[..., :100], z[..., 100:]),
        (z[..., 1:], z[..., :-1]),
    ]:
        assert (a * b).mean() == pytest.approx(0.04, abs=0.002)
    assert (learner.step(np.zeros((3, 1))).outputs != z[0]).any()
    learner.reseed(0)
    learner.simulate(10, 3)
    learner.save(tmp_path / "noisy")
    assert (st.load(tmp_path / "noisy").simulate(5, 3, keep_outputs=True).outputs == z[10:15]).all()


@pytest.mark.parametrize(("kind", "hertz"), [("coba", 21.5), ("cuba", 24.5)])
def test_the_textbook_networks_fire_at_their_rates(kind, hertz):
    assert runpy.run_path(ROOT / "examples/coba.py")["firing_rate"](kind) == pytest.approx(
        hertz, abs=3
    )


def test_threads_share_a_wide_step_without_changing_a_bit():
    model = runpy.run_path(ROOT / "examples/coba.py")["Coba"](33_335)
    learners = [st.compile(model, inputs=("batch", 1), threads=threads) for threads in (1, 2, 8)]
    spikes = {
        len(each.simulate(200, carry=True, record_spikes="spikes").spikes["spikes"].steps)
        for each in learners
    }
    assert len(spikes) == len({each.execution_trace.events for each in learners}) == 1
    assert len({each.state()["v"].tobytes() for each in learners}) == 1


def test_a_million_neurons_fit_in_a_gigabyte():
    printed = subprocess.check_output(
        [sys.executable, ROOT / "examples/million.py", "20"], text=True
    )
    spikes, megabytes = (int(word) for word in printed.split() if word.isdigit())
    assert spikes > 10_000
    assert megabytes < 1000
