"""Messages name what the user wrote, in the interface that they used, and come at once."""

import subprocess
import sys

import nir
import numpy as np
import pytest

import spiketrace as st


def test_python_is_told_of_arguments_and_not_of_flags(tmp_path):
    one = np.ones(2)
    neurons = nir.LIF(tau=one, r=one, v_leak=0 * one, v_threshold=one)
    nir.write(tmp_path / "a.nir", nir.NIRGraph.from_list(neurons))
    with pytest.raises(ValueError, match="with dt="):
        st.from_nir(tmp_path / "a.nir")
    (tmp_path / "a.csv").write_text("t,x,y,p\n0.5,1,1,1\n")
    for read in (st.load_dataset, lambda path: st.Recording(path).read()):
        with pytest.raises(ValueError, match="with time_unit="):
            read(tmp_path / "a.csv")


@pytest.mark.parametrize(("function", "name"), [(st.binarize, "binarize"), (abs, "abs")])
def test_an_export_names_the_function_that_was_called(function, name, tmp_path):
    class Model(st.Module):
        def step(self, x):
            return function(x)

    with pytest.raises(ValueError, match=rf"cannot hold {name} \(test_messages.py:"):
        st.to_nir(st.compile(Model(), inputs=("batch", 2)), tmp_path / "a.nir")


def test_a_flag_is_not_suggested_for_its_dashes(command):
    assert "did you mean" not in command("export", "m", "--to", "c", "--gzip", status=2).stderr


def test_a_layer_that_is_too_large_is_refused_before_memory_is_spent(tmp_path):
    script = """
import pathlib, pytest, spiketrace as st
first = "{type = 'lif', size = 8000000"
for layers in (first + ", recurrent = true}", first + "}, {type = 'readout', size = 64}"):
    pathlib.Path("a.toml").write_text(f"model.layers = [{layers}]")
    with pytest.raises(ValueError, match="a.toml:1.*past the limit of 268435456"):
        st.Recipe("a.toml").train()
size = 10**8
for build in (lambda: st.nn.Lif(size, recurrent=True), lambda: st.nn.Lstm(1, size)):
    with pytest.raises(ValueError, match="100000000 x 100000000 weights"):
        build()
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""
    peak_kilobytes = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert int(peak_kilobytes) < 300_000
