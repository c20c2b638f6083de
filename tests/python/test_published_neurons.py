"""The oscillating neurons against their papers' equations, and constants for each neuron."""

import numpy as np
import pytest

import spiketrace as st
from spiketrace import nn

SIZE = 11


class PaperSeAdLif(st.Module):
    def __init__(self, layer):
        self.p = {k: v for k, v in vars(layer).items() if isinstance(v, st.Param)}
        self.u, self.w, self.z = (st.State(SIZE) for _ in range(3))

    def step(self, x):
        p = self.p
        alpha = st.exp(-1 / (5 + 20 * p["tau_place"]))
        beta = st.exp(-1 / (60 + 240 * p["tau_adaptation_place"]))
        u = alpha * self.u + (1 - alpha) * (x + self.z @ p["recurrent_weight"] - self.w)
        self.z.value = st.spike(u - 1, lambda s: 0.5 * st.exp(-5 * abs(s)))
        self.u.value = u * (1 - st.detach(self.z))
        self.w.value = beta * self.w + (1 - beta) * 120 * (p["a"] * self.u + p["b"] * self.z)
        return self.z.value


def normal_density(s, deviation):
    return st.exp(-0.5 * (s / deviation) ** 2) / (deviation * np.sqrt(2 * np.pi))


class PaperResonator(st.Module):
    def __init__(self, layer):
        self.p = {k: v for k, v in vars(layer).items() if isinstance(v, st.Param)}
        self.u, self.v, self.q, self.z = (st.State(SIZE) for _ in range(4))

    def step(self, x):
        omega, u, v = self.p["omega"], self.u.value, self.v.value
        b = (st.sqrt(1 - (0.01 * omega) ** 2) - 1) / 0.01 - abs(self.p["damping"]) - self.q
        self.u.value = u + 0.01 * (b * u - omega * v + x + self.z @ self.p["recurrent_weight"])
        self.v.value = v + 0.01 * (omega * u + b * v)
        self.z.value = st.spike(
            self.u - 1 - self.q,
            lambda s: 0.5 * (1.15 * normal_density(s, 0.5) - 0.3 * normal_density(s, 3)),
        )
        self.q.value = 0.9 * self.q + self.z
        return self.z.value


def compiled(model, rule="bptt", size=SIZE):
    loss = st.losses.squared_error
    return st.compile(model, rule, inputs=("batch", size), loss=loss, dtype="float64")


@pytest.mark.parametrize("rule", ["bptt", "d_rtrl"])
@pytest.mark.parametrize(
    ("layer", "paper"), [(nn.SeAdLif, PaperSeAdLif), (nn.BalancedResonator, PaperResonator)]
)
def test_spikes_and_gradients_are_the_papers(layer, paper, rule, rng):
    batch = 25 * rng.normal(size=(90, 3, SIZE)), rng.normal(size=(3, SIZE))
    ours = layer(SIZE, seed=0)
    found, expected = (compiled(model, rule).grad(*batch) for model in (ours, paper(ours)))
    assert 0.02 < found.outputs.mean() < 0.5
    assert (found.outputs == expected.outputs).all()
    for path, gradient in found.grads.items():
        # The height of the double Gaussian has six digits.
        scale = 1e-4 * np.abs(gradient).max()
        np.testing.assert_allclose(gradient, expected.grads[f"p.{path}"], atol=scale, err_msg=path)


def test_they_start_and_stay_where_the_papers_say(rng):
    layer = nn.SeAdLif(SIZE, seed=0)
    matrix = layer.recurrent_weight.initial
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(SIZE), atol=1e-12)
    omega = nn.BalancedResonator(500, max_omega=85, recurrent=False, seed=0).omega.initial
    assert [omega.min(), omega.max()] == pytest.approx([15, 85], abs=1)

    learner = compiled(layer)
    learner.optimizer = st.Optimizer("adam", 10)
    learner.train(15 * rng.normal(size=(90, 3, SIZE)), rng.normal(size=(3, SIZE)))
    for path, high in {"tau_place": 1, "tau_adaptation_place": 1, "a": 1, "b": 2}.items():
        assert set(learner.parameters()[path]) == {0, high}


@pytest.mark.parametrize(
    ("layer", "name", "values", "drive"),
    [
        (nn.Lif, "threshold", [0.5, 2], 1),
        (nn.Lif, "tau", [2, 30], 0.5),
        (nn.Lif, "refractory", [0, 4], 1),
        (nn.AdaptiveLif, "adaptation", [0, 1], 1),
        (nn.CurrentLif, "tau_synapse", [1, 20], 1),
        (nn.Izhikevich, "d", [2, 8], 30),
        (nn.Izhikevich, "c", [-50, -65], 30),
        (nn.AdEx, "e_leak", [-60, -70], 4000),
        (nn.HodgkinHuxley, "g_k", [20, 36], 30),
        (nn.ShortTermPlasticity, "utilization", [0.1, 0.7], 1),
    ],
)
def test_each_neuron_takes_its_own_constant(layer, name, values, drive, rng):
    x = drive * rng.random((300, 2, 1))
    together = compiled(layer(2, **{name: np.array(values)}), size=2).run(np.tile(x, 2)).outputs
    apart = [compiled(layer(1, **{name: value}), size=1).run(x).outputs for value in values]
    assert (apart[0] != apart[1]).any()
    np.testing.assert_allclose(together, np.concatenate(apart, axis=2), atol=1e-12)


def test_wrong_arrays_are_named():
    with pytest.raises(ValueError, match=r"threshold.*3"):
        nn.Lif(3, threshold=[1, 2])
    with pytest.raises(ValueError, match=r"threshold has shape \(3, 2\)"):
        nn.Lif((2, 3), threshold=np.ones((3, 2)))
    for tau in ([[5, 5]] * 3, nn.TimeConstant(np.ones((3, 2)))):
        with pytest.raises(ValueError, match=r"tau has shape \(3, 2\)"):
            nn.Lif((2, 3), tau=tau)
    with pytest.raises(ValueError, match="capacitance is -1"):
        nn.AdEx(2, capacitance=[1, -1])
    with pytest.raises(ValueError, match="min_tau is 30 and max_tau is 25"):
        nn.SeAdLif(2, min_tau=[5, 30])
