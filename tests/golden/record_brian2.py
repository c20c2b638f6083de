"""Writes brian2.json. Run it with an interpreter that has Brian2.

Every value is that at the end of a step, before any reset, in the units of spiketrace's layers.
"""

import json
from pathlib import Path

import brian2 as b2
import numpy as np
from brian2 import ms

ADEX = """
dv/dt = (30 * (-70.6 - v + 2 * exp((v + 50.4) / 2)) - w + drive) / (281 * ms) : 1
dw/dt = (4 * (v + 70.6) - w) / (144 * ms) : 1
drive : 1 (constant)
"""
HODGKIN_HUXLEY = """
dv/dt = (120 * m**3 * h * (50 - v) + 36 * n**4 * (-77 - v) + 0.3 * (-54.387 - v) + drive) / ms : 1
dm/dt = (alpha_m * (1 - m) - 4 * exp(-(v + 65) / 18) * m) / ms : 1
dh/dt = (0.07 * exp(-(v + 65) / 20) * (1 - h) - h / (1 + exp(-(v + 35) / 10))) / ms : 1
dn/dt = (alpha_n * (1 - n) - 0.125 * exp(-(v + 65) / 80) * n) / ms : 1
alpha_m = 0.1 * (v + 40) / (1 - exp(-(v + 40) / 10)) : 1
alpha_n = 0.01 * (v + 55) / (1 - exp(-(v + 55) / 10)) : 1
drive : 1 (constant)
"""
SYNAPSE = """
du/dt = -u / (50 * ms) : 1 (event-driven)
dr/dt = (1 - r) / (200 * ms) : 1 (event-driven)
"""


def record(group, drives, steps, every):
    group.drive = drives
    voltages = b2.StateMonitor(group, "v", record=True, when="thresholds", dt=group.clock.dt)
    spikes = b2.SpikeMonitor(group)
    b2.Network(group, voltages, spikes).run(steps * group.clock.dt)
    return {
        "drives": drives,
        "steps": steps,
        "every": every,
        "v": np.round(voltages.v[:, ::every], 8).tolist(),
        "spike_ms": [np.round(t / ms, 4).tolist() for t in spikes.spike_trains().values()],
    }


def adex():
    """Brian2's exponential Euler cannot take this equation, so it gets a far finer method."""
    group = b2.NeuronGroup(
        3, ADEX, "rk4", threshold="v > -40.4", reset="v = -70.6; w += 80.5", dt=0.002 * ms
    )
    group.v = -70.6
    return record(group, [400, 800, 1200], 75000, 2500)


def hodgkin_huxley():
    group = b2.NeuronGroup(
        3, HODGKIN_HUXLEY, "exponential_euler", threshold="v > 0", refractory="v > 0", dt=0.025 * ms
    )
    group.v = -65
    group.m = "alpha_m / (alpha_m + 4)"
    group.h = "0.07 / (0.07 + 1 / (1 + exp(3)))"
    group.n = "alpha_n / (alpha_n + 0.125)"
    return record(group, [2, 7, 20], 2400, 60)


def short_term_plasticity():
    steps = [3, 4, 9, 30, 31, 32, 33, 150, 400, 405]
    source = b2.SpikeGeneratorGroup(1, [0] * len(steps), steps * ms, dt=ms)
    target = b2.NeuronGroup(1, "total : 1", dt=ms)
    on_spike = "u += 0.2 * (1 - u); total_post += u * r; r -= u * r"
    synapse = b2.Synapses(source, target, SYNAPSE, on_pre=on_spike, dt=ms)
    synapse.connect()
    synapse.r = 1
    totals = b2.StateMonitor(target, "total", record=True, when="end", dt=ms)
    b2.Network(source, target, synapse, totals).run(410 * ms)
    return {"steps": steps, "released": np.diff(totals.total[0], prepend=0)[steps].tolist()}


if __name__ == "__main__":
    b2.prefs.codegen.target = "numpy"
    cases = {case.__name__: case() for case in (adex, hodgkin_huxley, short_term_plasticity)}
    Path(__file__).with_name("brian2.json").write_text(json.dumps(cases) + "\n")
