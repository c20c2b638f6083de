"""The workloads in spiketrace, as ordinary user code."""

import itertools
from collections.abc import Callable
from typing import Any

from workload import LEARNING_RATE, MEMBRANE_LEAK, READOUT_LEAK, Gradient, Rule, Weights, Workload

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


MODELS = {"lif": Net, "two layers": TwoLayers, "convolutional": Convolutional, "gru": Gru}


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


def prepare(workload: Workload, rule: Rule, **options: Any) -> Gradient:
    learner = compile_for(workload, rule, **options)

    def gradient() -> tuple[float, Weights]:
        result = learner.grad(workload.spikes, workload.labels, keep_outputs=False)
        return float(result.loss), result.grads

    return gradient


def prepare_stream(workload: Workload, rule: Rule) -> Callable[[], float]:
    """Each call takes the next step and updates the weights, and gives that step's loss."""
    learner = compile_for(workload, rule)
    learner.optimizer = st.Optimizer("sgd", LEARNING_RATE)
    steps = itertools.cycle(workload.spikes)
    return lambda: learner.step(next(steps), workload.labels).loss
