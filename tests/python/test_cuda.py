"""The CUDA path on the stand-in driver. Each test starts a process that finds that first."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(environment, *arguments):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def emulating(stand_in):
    """With the stand-in NVRTC too, whose kernels run."""
    home = Path(stand_in["LD_LIBRARY_PATH"]).parent
    return stand_in | {"CUDA_HOME": str(home), "SPIKETRACE_TEST_DEVICE": "cuda:0"}


@pytest.mark.slow
def test_dlpack_and_the_torch_layer(stand_in, torch):
    said = run(emulating(stand_in), "-m", "pytest", "-q", ROOT / "tests/python/test_gpu_torch.py")
    assert "skipped" not in said


@pytest.mark.slow
def test_the_benchmarks_kernels_spill_nothing_and_keep_their_loads_in_flight(stand_in, data):
    script = ROOT / "bench/gpu_machine_code.py"
    assert "hodgkin-huxley" in run(stand_in, script)
    with pytest.raises(AssertionError, match="batches the loads of 0 of"):
        run(
            stand_in | {"SPIKETRACE_GPU_TUNING": "in_flight=1"}, script, "--workloads", "lif-256x32"
        )


def test_listing_the_devices_leaves_cuda_to_children_forked_later(stand_in):
    script = """
import os, spiketrace as st
print(st.list_devices()["cuda:0"], flush=True)
if os.fork() == 0:
    print(st.compile(st.nn.Lif(2), inputs=("batch", 2), device="cuda"), flush=True)
    os._exit(0)
assert os.wait()[1] == 0
"""
    listed, compiled, *_ = run(stand_in, "-c", script).splitlines()
    assert "Stand-in" in listed and "Learner" in compiled


def test_nvrtc_is_found_where_pip_puts_it(stand_in, tmp_path):
    """The driver is too old for the toolkit's compiler, so only the package's can serve."""
    (tmp_path / "nvidia/cuda_nvrtc").mkdir(parents=True)
    (tmp_path / "nvidia/cuda_nvrtc/lib").symlink_to(Path(emulating(stand_in)["CUDA_HOME"], "lib64"))
    script = f"""
import ctypes, sys
sys.path.append({str(tmp_path)!r})
driver = ctypes.CDLL("libcuda.so.1")
driver.stand_in.restype = ctypes.POINTER(ctypes.c_int)
driver.stand_in()[1] = 12000
import spiketrace as st
print(st._core.list_devices()["cuda:0"])
"""
    without_home = {name: value for name, value in stand_in.items() if name != "CUDA_HOME"}
    assert "sm_90, NVRTC 12.0" in run(without_home, "-c", script)
