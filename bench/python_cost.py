"""Measures what Python costs: a neuron written in it against the built-in one, and one call."""

import argparse
import math
import subprocess
import timeit
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from spiketrace_reference import Net
from workload import CLASSES, HIDDEN, INPUTS, MEMBRANE_LEAK, Workload, make_workload

import spiketrace as st

ROUNDS = 30
STEP_SIZE = 8  # So small that the call's own work does not drown the difference.


class HandwrittenLif(st.Module):
    def __init__(self, w_rec: np.ndarray) -> None:
        self.recurrent_weight, self.v = st.Param(w_rec), st.State(HIDDEN)

    def step(self, x: Any) -> Any:
        z = st.spike(self.v.value - 1)
        self.v.value = MEMBRANE_LEAK * self.v.value + x + z @ self.recurrent_weight - st.detach(z)
        return st.spike(self.v.value - 1)


def gradient_with(neurons: st.Module, workload: Workload, rule: str) -> Callable[[], st.Result]:
    model = st.nn.Sequential(
        st.nn.Linear(INPUTS, HIDDEN, bias=False),
        neurons,
        st.nn.LeakyReadout(HIDDEN, CLASSES, bias=False),
    )
    learner = st.compile(model, rule, inputs=("batch", INPUTS), loss=st.losses.cross_entropy)
    paths = ("0.weight", "1.recurrent_weight", "2.linear.weight")
    learner.set_parameters(dict(zip(paths, workload.weights.values(), strict=True)))
    return lambda: learner.grad(workload.spikes, workload.labels)


def compare_neurons(rule: str) -> None:
    workload = make_workload()
    built_in = st.nn.Lif(HIDDEN, tau=-1 / math.log(MEMBRANE_LEAK), recurrent=True)
    calls = [
        gradient_with(n, workload, rule)
        for n in (HandwrittenLif(workload.weights["w_rec"]), built_in)
    ]
    np.testing.assert_allclose(calls[0]().loss, calls[1]().loss, rtol=1e-3)
    times = [[timeit.timeit(call, number=5) / 5 for call in calls] for _ in range(ROUNDS)]
    ours, theirs = 1e3 * np.median(times, axis=0)
    print(
        f"{rule}: LIF in Python {ours:.2f} ms, built in {theirs:.2f} ms, ratio {ours / theirs:.2f}"
    )


def compare_calls(profile: str) -> None:
    small = make_workload(neurons=STEP_SIZE)
    net = Net(replace(small, weights=small.weights | {"w_in": small.weights["w_rec"]}))
    learner = st.compile(
        net,
        "pp_prop",
        inputs=("batch", STEP_SIZE),
        loss=st.losses.cross_entropy,
        optimizer=st.Optimizer(),
    )
    x, label = np.zeros((1, STEP_SIZE), bool), np.zeros(1, int)
    native = python = math.inf
    for _ in range(5):
        native = min(native, float(subprocess.check_output([profile, "step", str(STEP_SIZE)])))
        times = timeit.repeat(lambda: learner.step(x, label).outputs, number=1000, repeat=ROUNDS)
        python = min(python, 1e3 * min(times))
    print(f"step: Python {python:.1f} µs, C++ {native:.1f} µs, difference {python - native:.1f} µs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "profile", help="the path of the C++ program, such as build/dev/bin/profile"
    )
    profile = parser.parse_args().profile
    for rule in ("d_rtrl", "pp_prop"):
        compare_neurons(rule)
    compare_calls(profile)


if __name__ == "__main__":
    main()
