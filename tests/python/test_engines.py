"""Generated code and the interpreter, as users meet them."""

import subprocess
import sys

import numpy as np
import pytest
from models import Sketch

import spiketrace as st

# Linux then refuses to make a page executable once it was writable, as SELinux and systemd can.
FORBID_EXECUTABLE_MEMORY = """
import ctypes, sys
PR_SET_MDWE, REFUSE_EXEC_GAIN = 65, 1
if ctypes.CDLL(None).prctl(PR_SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) != 0:
    sys.exit(77)
"""
LEARN = """
import numpy as np, spiketrace as st
from spiketrace.__main__ import main
net = st.nn.Sequential(st.nn.Linear(9, 5, seed=0), st.nn.Lif(5), st.nn.Linear(5, 3, seed=1))
learner = st.compile(net, inputs=("batch", 9), loss=st.losses.cross_entropy)
result = learner.grad(np.random.default_rng(0).normal(0, 9, (20, 2, 9)), np.array([0, 2]))
print(result.loss, [g.tobytes() for g in result.grads.values()], flush=True)
sys.argv = ["spiketrace", "devices"]
main()
"""


def cpu_line(command):
    return next(line for line in command("devices").stdout.splitlines() if line.startswith("cpu"))


def test_devices_says_which_is_in_use(command, monkeypatch):
    line = cpu_line(command)
    assert line.endswith("generated code" if "AVX" in line else ")")
    monkeypatch.setenv("SPIKETRACE_INTERPRET", "1")
    assert cpu_line(command).endswith("interpreter (SPIKETRACE_INTERPRET is 1)")


def test_a_setting_that_means_neither_is_refused(monkeypatch):
    monkeypatch.setenv("SPIKETRACE_INTERPRET", "yes")
    with pytest.raises(ValueError, match="SPIKETRACE_INTERPRET is 'yes'; give 1 for the interp"):
        st.compile(Sketch(lambda _, x: x), inputs=("batch", 1))


def test_a_system_that_forbids_executable_memory_gets_the_same_bits_from_the_interpreter():
    forbidden, allowed = (
        subprocess.run([sys.executable, "-c", first + LEARN], capture_output=True, text=True)
        for first in (FORBID_EXECUTABLE_MEMORY, "import sys")
    )
    if forbidden.returncode == 77 or "generated code\n" not in allowed.stdout:
        assert allowed.returncode == 0, allowed.stderr
        pytest.skip("needs Linux 6.3 and AVX2")
    assert "interpreter (the system forbids executable memory)" in forbidden.stdout, (
        forbidden.stderr
    )
    assert forbidden.stdout.splitlines()[0] == allowed.stdout.splitlines()[0]


@pytest.mark.parametrize("how", ["initial", "set", "reset"])
def test_a_state_that_stores_spikes_may_start_from_any_number(how):
    def body(self, x):
        current = self.z.value @ self.w
        self.z.value = st.spike(x)
        return current

    weights = np.array([[1.0, 10], [100, 1000]])
    model = Sketch(body, w=st.Param(weights), z=st.State(2, initial=0 if how == "set" else 0.5))
    learner = st.compile(model, inputs=("batch", 2))
    x = np.array([[1.0, -1]])
    if how != "initial":
        learner.step(x)
        learner.set_state({"z": np.full((1, 2), 0.5)}) if how == "set" else learner.reset([0])
    assert learner.step(x).outputs.tolist() == [[50.5, 505]]
    assert learner.step(x).outputs.tolist() == [[1, 10]]
