import importlib
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from models import Net

import spiketrace as st


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and os.environ.get("SPIKETRACE_TIER") == "quick":
        pytest.skip("left out of the quick tier; scripts/test all runs it")


@pytest.fixture
def torch():
    if "CI" in os.environ:
        return importlib.import_module("torch")
    return pytest.importorskip("torch", reason="needs PyTorch; scripts/test all installs it")


@pytest.fixture
def ctrl_c():
    """Sends this process SIGINT after so many seconds. A background job would ignore it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda seconds: threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT)).start()
    signal.signal(signal.SIGINT, before)


@pytest.fixture(autouse=True)
def _no_conditions():
    yield
    st.clear_conditions()


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    monkeypatch.setenv("SPIKETRACE_CACHE", str(tmp_path / "kernels"))
    if "SPIKETRACE_TEST_DEVICE" in os.environ:
        return os.environ["SPIKETRACE_TEST_DEVICE"]
    names = [name for name in st.list_devices() if name != "cpu"]
    assert names or "CI" not in os.environ, "CI needs an OpenCL device"
    return names[0] if names else pytest.skip("no GPU device; install pocl-opencl-icd")


@pytest.fixture
def stand_in():
    """The variables under which a process has the stand-in CUDA driver, and the real NVRTC."""
    folder = Path(__file__).parents[2] / "build/dev/stand_in"
    if not (folder / "driver/libcuda.so.1").exists():
        pytest.skip("needs the stand-in driver, which the dev build makes if it has CUDA's toolkit")
    return os.environ | {"LD_LIBRARY_PATH": str(folder / "driver")}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def learner():
    return st.compile(Net(), inputs=("batch", 9), loss=st.losses.cross_entropy)


@pytest.fixture
def x(rng):
    return rng.random((12, 3, 9)) < 0.3


@pytest.fixture
def labels():
    return np.array([2, 0, 3])


@pytest.fixture
def data():
    folder = Path(os.environ.get("SPIKETRACE_DATA", Path(__file__).parents[3] / "shared" / "data"))
    if not folder.exists():
        assert "CI" not in os.environ, f"{folder} is required in CI"
        pytest.skip(f"{folder} is absent; set SPIKETRACE_DATA to the folder of recordings")
    return folder.resolve()


@pytest.fixture
def command(tmp_path):
    """Runs spiketrace in a fresh folder, and checks its exit status."""

    def run(*arguments, status=0, stdin=None, launcher=()):
        words = [*launcher, sys.executable, "-m", "spiketrace", *map(str, arguments)]
        done = subprocess.run(
            words, cwd=tmp_path, input=stdin, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == status, done.stderr
        return done

    return run
