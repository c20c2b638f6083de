"""The COBA network in Brian2's C++ standalone mode. It times only the run, not the compiling."""

import json
import sys
import tempfile

import brian2 as b2
import event_workloads as work
import numpy as np

EQUATIONS = """
dv/dt = (-60 - v + ge * (0 - v) + gi * (-80 - v) + 20) / (20 * ms) : 1 (unless refractory)
dge/dt = -ge / (5 * ms) : 1
dgi/dt = -gi / (10 * ms) : 1
"""


def simulate(neurons: int, threads: int, folder: str) -> tuple[float, float]:
    b2.set_device("cpp_standalone", build_on_run=False)
    b2.device.reinit()
    b2.device.activate(build_on_run=False)
    b2.prefs.core.default_float_dtype = np.float32
    b2.prefs.devices.cpp_standalone.openmp_threads = threads
    targets, start = work.coba_network(neurons)
    group = b2.NeuronGroup(
        neurons,
        EQUATIONS,
        "exponential_euler",
        threshold="v >= -50",
        reset="v -= 10",
        refractory=5 * b2.ms,
    )
    group.v = start
    monitor = b2.SpikeMonitor(group, record=False)
    network = b2.Network(group, monitor)
    parts = np.split(np.arange(neurons), [neurons * 4 // 5])
    for sources, effect in zip(parts, ("ge += 0.6", "gi += 6.7"), strict=True):
        synapses = b2.Synapses(group, group, on_pre=effect)
        synapses.connect(i=sources.repeat(targets.shape[1]), j=targets[sources].ravel())
        network.add(synapses)
    network.run(work.COBA_STEPS * b2.defaultclock.dt)
    b2.device.build(folder, with_output=False)
    seconds = [b2.device._last_run_time]
    for _ in range(2):
        b2.device.run(with_output=False)
        seconds.append(b2.device._last_run_time)
    return min(seconds), monitor.num_spikes / neurons


if __name__ == "__main__":
    results = []
    for threads in (0, 2):  # 0 leaves OpenMP out.
        with tempfile.TemporaryDirectory() as folder:
            results.append(simulate(work.parse(sys.argv[1])[1], threads, folder))
    print(json.dumps(dict(zip(("seconds", "total"), map(float, min(results)), strict=True))))
