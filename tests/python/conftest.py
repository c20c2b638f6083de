import os

import numpy as np
import pytest
from models import Net

import spiketrace as st


@pytest.fixture(autouse=True)
def _no_conditions():
    yield
    st.clear_conditions()


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    monkeypatch.setenv("SPIKETRACE_CACHE", str(tmp_path / "kernels"))
    monkeypatch.setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable")
    monkeypatch.setenv("POCL_WORK_GROUP_SPECIALIZATION", "0")
    names = [name for name in st.list_devices() if name != "cpu"]
    assert names or "CI" not in os.environ, "CI needs an OpenCL device"
    return names[0] if names else pytest.skip("no GPU device; install pocl-opencl-icd")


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
