import dataclasses
import os
import subprocess
import sys

import numpy as np
import pytest
from models import Net

import spiketrace as st


def test_the_device_is_the_only_change_and_its_kernels_are_cached(
    gpu, learner, x, labels, tmp_path
):
    def gradient():
        moved = st.compile(
            Net(),
            inputs=("batch", 9),
            loss=st.losses.cross_entropy,
            device=gpu,
            require_device=True,
        )
        return moved.grad(x, labels).grads["w_rec"], moved.execution_trace

    first, trace = gradient()
    np.testing.assert_allclose(first, learner.grad(x, labels).grads["w_rec"], atol=1e-6)
    assert trace.launches > 1
    assert trace.upload_bytes > 0 == trace.hot_path_copies
    # The smaller one looks for NaN in the states.
    _, entry = sorted((tmp_path / "kernels").iterdir(), key=lambda path: path.stat().st_size)
    stored = entry.stat().st_ino
    np.testing.assert_array_equal(gradient()[0], first)
    assert entry.stat().st_ino == stored
    entry.write_bytes(entry.read_bytes()[:-100])
    np.testing.assert_array_equal(gradient()[0], first)
    assert entry.stat().st_ino != stored


def test_kernels_built_as_users_build_them_are_never_silently_wrong(gpu):
    """PoCL 3.1's optimiser turns this model's outputs into zeros."""
    script = f"""
import numpy as np, spiketrace as st
from spiketrace import nn
x = 3.0 * (np.random.default_rng(0).random((12, 3, 9)) < 0.4)
neurons = nn.Lif(9, recurrent=True, seed=0)
model = nn.Sequential(neurons, nn.Dropout(0.2), nn.LeakyReadout(9, 3, seed=0))
on_cpu, on_gpu = (st.compile(model, inputs=("batch", 9), device=d) for d in ("cpu", "{gpu}"))
np.testing.assert_allclose(on_gpu.run(x).outputs, on_cpu.run(x).outputs, atol=1e-5)
print(on_gpu.execution_trace.cpu_fallbacks)
"""
    hastening = ("POCL_EXTRA_BUILD_FLAGS", "POCL_WORK_GROUP_SPECIALIZATION")
    usual = {name: value for name, value in os.environ.items() if name not in hastening}
    done = subprocess.run(
        [sys.executable, "-c", script], env=usual, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert ("will run on the CPU" in done.stderr) == (int(done.stdout) > 0)


def test_a_cuda_tensor_comes_in_and_goes_out_without_the_host(torch, gpu, learner, x):
    if not gpu.startswith("cuda") or not torch.cuda.is_available():
        pytest.skip("needs CUDA, in PyTorch too")
    moved = st.compile(Net(), inputs=("batch", 9), device=gpu)
    outputs = torch.from_dlpack(moved.run(torch.tensor(x, device=gpu)).outputs)
    assert outputs.is_cuda
    assert moved.execution_trace.download_bytes == 0
    np.testing.assert_allclose(outputs.cpu(), learner.run(x).outputs, atol=1e-5)


def test_outputs_left_on_the_device_feed_another_learner_through_dlpack(gpu, x, labels):
    def two_stages(device):
        first = st.compile(Net(), inputs=("batch", 9), device=device)
        second = st.compile(
            st.nn.LeakyReadout(4, 4, seed=0),
            inputs=("batch", 4),
            loss=st.losses.cross_entropy,
            device=device,
        )
        hidden = first.run(x, outputs_on_device=device != "cpu").outputs
        del first
        return hidden, second.grad(hidden, labels), second

    hidden, result, second = two_stages(gpu)
    expected_hidden, expected, on_cpu = two_stages("cpu")
    assert (hidden.shape, hidden.device, result.outputs.device) == ((12, 3, 4), gpu, gpu)
    np.testing.assert_allclose(hidden, expected_hidden, atol=1e-6)
    np.testing.assert_allclose(result.outputs, expected.outputs, atol=1e-6)
    assert result.loss == pytest.approx(expected.loss)
    assert (
        second.score([(hidden, labels)]).accuracy
        == on_cpu.score([(expected_hidden, labels)]).accuracy
    )
    with pytest.raises(ValueError, match="move one of them"):
        on_cpu.run(hidden)


def test_a_missing_device_is_an_error():
    for kind in ("cuda", "opencl"):
        name = f"{kind}:99" if f"{kind}:0" in st.list_devices() else kind
        with pytest.raises(ValueError, match=r"is missing: .*; |there is no device"):
            st.compile(Net(), inputs=("batch", 9), device=name)


def test_traces_add_up_and_refuse_overflow(learner, x):
    learner.run(x)
    once = learner.execution_trace
    assert once + once == dataclasses.replace(
        st.ExecutionTrace(**{k: 2 * v for k, v in vars(once).items()}), peak_bytes=once.peak_bytes
    )
    with pytest.raises(ValueError, match="64 bits"):
        once + st.ExecutionTrace(launches=2**63 - 1)
