"""Exponential Euler, and the models that it steps against what Brian2 gave."""

import json
from pathlib import Path

import numpy as np
import pytest

import spiketrace as st
from spiketrace import nn

BRIAN2 = json.loads((Path(__file__).parents[1] / "golden" / "brian2.json").read_text())


def compiled(model, size, rule="d_rtrl", dtype="float64"):
    loss = st.losses.squared_error
    return st.compile(model, rule, inputs=("batch", size), loss=loss, dtype=dtype)


def simulate(layer, case, dt, steps, dtype="float64"):
    x = np.broadcast_to(case["drives"], (steps, 1, 3))
    result = compiled(layer(3, dt=dt), 3, dtype=dtype).run(x, record=["v"])
    return result.recorded["v"][:, 0].T, [dt * np.flatnonzero(z) for z in result.outputs[:, 0].T]


@pytest.mark.parametrize(("dtype", "millivolts"), [("float64", 1e-6), ("float32", 0.1)])
def test_hodgkin_huxley_follows_brian2_step_by_step(dtype, millivolts):
    case = BRIAN2["hodgkin_huxley"]
    v, spikes = simulate(nn.HodgkinHuxley, case, 0.025, case["steps"], dtype)
    np.testing.assert_allclose(v[:, :: case["every"]], case["v"], atol=millivolts)
    for found, expected in zip(spikes, case["spike_ms"], strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("dt", [0.1, 0.002])
def test_adex_converges_on_brian2s_runge_kutta(dt):
    case = BRIAN2["adex"]
    v, spikes = simulate(nn.AdEx, case, dt, round(150 / dt))
    np.testing.assert_allclose(v[0, :: round(5 / dt)], case["v"][0], atol=2 * dt)
    for found, expected in zip(spikes, case["spike_ms"], strict=True):
        # Each spike is noticed up to a step late, and delays all those after it.
        np.testing.assert_allclose(found, expected, atol=dt * len(expected))


def test_short_term_plasticity_releases_what_brian2_does():
    case = BRIAN2["short_term_plasticity"]
    x, expected = np.zeros((2, 410, 1, 1))
    x[case["steps"]] = 1
    expected[case["steps"], 0, 0] = case["released"]
    released = compiled(nn.ShortTermPlasticity(1), 1).run(x).outputs
    np.testing.assert_allclose(released, expected, atol=1e-12)


def test_the_singular_points_of_the_gates_are_smooth():
    learner = compiled(nn.HodgkinHuxley(4), 4)
    learner.step(np.zeros((1, 4)))
    learner.set_state({"v": [[-40, -40 + 1e-9, -55, -55 + 1e-9]]})
    learner.step(np.zeros((1, 4)))
    for gate in "mn":
        values = learner.state()[gate][0]
        np.testing.assert_allclose(values[::2], values[1::2], atol=1e-9)


class Membrane(st.Module):
    def __init__(self, dt):
        self.dt, self.tau = dt, st.Param([0.5, 20])
        self.v, self.charge = st.State(2), st.State(2)

    def step(self, x):
        st.exponential_euler([(self.v, (x - self.v) / self.tau), (self.charge, x)], self.dt)
        return self.v.value


def test_a_linear_equation_is_exact_at_any_step_and_so_is_its_gradient():
    x, times, tau = np.ones((6, 1, 2)), 3.0 * np.arange(1, 7)[:, None], np.array([0.5, 20])
    result = compiled(Membrane(3), 2).backward(x, x, record=["charge"])
    np.testing.assert_allclose(result.outputs[:, 0], 1 - np.exp(-times / tau))
    np.testing.assert_allclose(result.recorded["charge"][:, 0], np.tile(times, 2))
    np.testing.assert_allclose(result.grads["tau"], (-times / tau**2 * np.exp(-times / tau)).sum(0))


def test_the_online_gradient_of_conductances_is_exact():
    model = nn.HodgkinHuxley(2, learn_conductances=True)
    batch = np.full((300, 1, 2), [5, 15]), np.full((1, 2), 0.5)
    online, exact = (compiled(model, 2, rule).grad(*batch).grads for rule in ("d_rtrl", "bptt"))
    for name in ("g_na", "g_k", "g_leak"):
        assert exact[name].all()
        np.testing.assert_allclose(online[name], exact[name], rtol=1e-8)


def test_wrong_equations_are_named():
    with pytest.raises(ValueError, match="dt is 0"):
        compiled(Membrane(0), 2)
    with pytest.raises(TypeError, match="a list of pairs"):
        compiled(nn.Sequential(lambda x: st.exponential_euler([(x, x)], 1)), 2)
