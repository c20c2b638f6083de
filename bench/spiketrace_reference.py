"""The workloads in spiketrace, as ordinary user code."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import published
from workload import MEMBRANE_LEAK, READOUT_LEAK, Gradient, Rule, Weights, Workload

import spiketrace as st


class Net(st.Module):
    def __init__(self, workload: Workload) -> None:
        for name, values in workload.weights.items():
            setattr(self, name, st.Param(values))
        for name, shape in workload.states.items():
            setattr(self, name, st.State(shape))

    def fire(self, v: st.State, w_in: st.Param, w_rec: st.Param, x: Any) -> Any:
        z = st.spike(v.value - 1)
        v.value = MEMBRANE_LEAK * v.value + x @ w_in + z @ w_rec - st.detach(z)
        return st.spike(v.value - 1)

    def hidden(self, x: Any) -> Any:
        return self.fire(self.v, self.w_in, self.w_rec, x)

    def step(self, x: Any) -> Any:
        self.y.value = READOUT_LEAK * self.y.value + self.hidden(x) @ self.w_out
        return self.y.value


class OwnLeaks(Net):
    """The leaks differ, if only a little, so that each synapse needs a trace of its own."""

    def fire(self, v: st.State, w_in: st.Param, w_rec: st.Param, x: Any) -> Any:
        z = st.spike(v.value - 1)
        leaks = np.linspace(MEMBRANE_LEAK - 1e-6, MEMBRANE_LEAK + 1e-6, w_rec.shape[0])
        v.value = leaks * v.value + x @ w_in + z @ w_rec - st.detach(z)
        return st.spike(v.value - 1)


class TwoLayers(Net):
    def hidden(self, x: Any) -> Any:
        return self.fire(self.v2, self.w_in2, self.w_rec2, super().hidden(x))


class Convolutional(Net):
    def hidden(self, x: Any) -> Any:
        for v, kernel in ((self.v, self.w_in), (self.v2, self.w_in2)):
            reset = st.detach(st.spike(v.value - 1))
            v.value = MEMBRANE_LEAK * v.value + st.conv(x, kernel, stride=2) - reset
            x = st.spike(v.value - 1)
        return st.reshape(x, (x.shape[0], -1))


class Gru(Net):
    def hidden(self, x: Any) -> Any:
        both = st.concatenate([x, self.v.value], -1)
        update, reset = st.sigmoid(both @ self.w_update), st.sigmoid(both @ self.w_reset)
        fresh = st.tanh(st.concatenate([x, reset * self.v.value], -1) @ self.w_fresh)
        self.v.value = (1 - update) * self.v.value + update * fresh
        return self.v.value


def two_gaussians(s: Any) -> Any:
    def density(sigma: float) -> Any:
        return st.exp(-0.5 / sigma**2 * s**2) * (1 / (sigma * math.sqrt(2 * math.pi)))

    return 0.5 * (1.15 * density(0.5) - 0.3 * density(3))


class Resonator(Net):
    def step(self, x: Any) -> Any:
        u, v, q, dt = self.u.value, self.v.value, self.q.value, published.RESONATOR_STEP
        b = (st.sqrt(1 - (dt * self.omega) ** 2) - 1) / dt - abs(self.c) - q
        current = x @ self.w_in + self.z.value @ self.w_rec
        self.u.value = u + dt * (b * u - self.omega * v + current)
        self.v.value = v + dt * (self.omega * u + b * v)
        self.z.value = st.spike(self.u.value - 1 - q, two_gaussians)
        self.q.value = published.REFRACTORY_LEAK * q + self.z.value
        leak = st.exp(-1 / self.tau_out)
        self.y.value = leak * self.y.value + (1 - leak) * (self.z.value @ self.w_out)
        return self.y.value


class Adaptive(Net):
    def layer(self, number: int, x: Any) -> Any:
        w_in, w_rec, bias, tau_u, tau_w, a, b, u, w, z = (
            getattr(self, f"{name}{number}")
            for name in ("w_in", "w_rec", "bias", "tau_u", "tau_w", "a", "b", "u", "w", "z")
        )
        alpha, beta = st.exp(-1 / tau_u), st.exp(-1 / tau_w)
        p = alpha * u.value + (1 - alpha) * (x @ w_in + z.value @ w_rec + bias - w.value)
        z.value = st.spike(p - 1, lambda s: 0.5 * st.exp(-5 * abs(s)))
        u.value = p * (1 - st.detach(z.value))
        drive = a * u.value + b * z.value
        w.value = beta * w.value + (1 - beta) * published.ADAPTATION_GAIN * drive
        return z.value

    def step(self, x: Any) -> Any:
        leak = published.ADAPTIVE_READOUT_LEAK
        z = self.layer(2, self.layer(1, x))
        self.y.value = leak * self.y.value + (1 - leak) * (z @ self.w_out)
        return self.y.value


class HodgkinHuxley(Net):
    def hidden(self, x: Any) -> Any:
        self.i.value = published.CURRENT_LEAK * self.i.value + x @ self.w_in
        old = (state.value for state in (self.v, self.m, self.h, self.n))
        new = published.hodgkin_huxley_step(st, *old, self.i.value, self.g_na, self.g_k)
        self.v.value, self.m.value, self.h.value, self.n.value = new
        return st.spike(0.02 * self.v.value - 1)


MODELS = {
    "lif": Net,
    "own leaks": OwnLeaks,
    "two layers": TwoLayers,
    "convolutional": Convolutional,
    "gru": Gru,
    "resonator": Resonator,
    "adaptive": Adaptive,
    "hodgkin-huxley": HodgkinHuxley,
}


def compile_for(workload: Workload, rule: Rule, **options: Any) -> st.Learner:
    return st.compile(
        MODELS[workload.model](workload),
        rule=rule.name,
        window=rule.window,
        decay=rule.decay,
        inputs=("batch", *workload.spikes.shape[2:]),
        loss=st.losses.cross_entropy,
        require_device=True,
        **options,
    )


def on_device(x: np.ndarray, **options: Any) -> st.GpuArray:
    """As reals, which is how JAX holds it too."""
    copier = st.compile(st.nn.Sequential(lambda x: x), inputs=("batch", *x.shape[2:]), **options)
    return copier.run(x, outputs_on_device=True).outputs


def prepare(workload: Workload, rule: Rule, resident: bool = False, **options: Any) -> Gradient:
    """With `resident`, the input begins on the GPU and the gradients stay there."""
    learner = compile_for(workload, rule, **options)
    x = on_device(workload.spikes, **options) if resident else workload.spikes

    def gradient() -> tuple[float, Weights]:
        result = learner.grad(x, workload.labels, keep_outputs=False, grads_on_device=resident)
        return float(result.loss), result.grads

    return gradient


def prepare_stream(
    workload: Workload, rule: Rule, optimizer: str, rate: float
) -> Callable[[], float]:
    """Each call takes the next step and updates the weights, and gives that step's loss."""
    learner = compile_for(workload, rule)
    learner.optimizer = st.Optimizer(optimizer, rate)
    steps = itertools.cycle(list(workload.spikes))
    return lambda: learner.step(next(steps), workload.labels).loss


def prepare_inference(workload: Workload) -> Callable[[], Any]:
    """Each call takes the next step, and gives its outputs."""
    learner = st.compile(Net(workload), inputs=("batch", workload.spikes.shape[2]))
    steps = itertools.cycle(list(workload.spikes))
    return lambda: learner.step(next(steps)).outputs
