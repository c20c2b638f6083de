import ctypes
import dataclasses
import pickle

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

    def entries():
        return {(path, path.stat().st_ino) for path in (tmp_path / "kernels").iterdir()}

    stored = entries()
    np.testing.assert_array_equal(gradient()[0], first)
    assert entries() == stored
    for path, _ in stored:
        path.write_bytes(path.read_bytes()[:-100])
    np.testing.assert_array_equal(gradient()[0], first)
    assert entries() != stored


def test_dropout_after_a_recurrent_layer_is_right_with_no_way_round(gpu, capfd, rng):
    """PoCL 3.1's optimiser turns this model's outputs into zeros, unless it is kept from it."""
    x = 3.0 * (rng.random((12, 3, 9)) < 0.4)
    neurons = st.nn.Lif(9, recurrent=True, seed=0)
    model = st.nn.Sequential(neurons, st.nn.Dropout(0.2), st.nn.LeakyReadout(9, 3, seed=0))
    on_cpu, on_gpu = (st.compile(model, inputs=("batch", 9), device=d) for d in ("cpu", gpu))
    np.testing.assert_allclose(on_gpu.run(x).outputs, on_cpu.run(x).outputs, atol=1e-5)
    assert capfd.readouterr().err == ""


def test_gradients_and_parameters_stay_on_the_device_if_asked(gpu, learner, x, labels):
    moved = st.compile(Net(), inputs=("batch", 9), loss=st.losses.cross_entropy, device=gpu)
    result, expected = moved.grad(x, labels, grads_on_device=True), learner.grad(x, labels)
    for found in (result.grads, pickle.loads(pickle.dumps(result)).grads):
        assert found.keys() == expected.grads.keys()
        for path, values in expected.grads.items():
            np.testing.assert_allclose(found[path], values, atol=1e-6)
    assert {values.device for values in result.grads.values()} == {gpu}

    moved.run(x[:0])
    before, latest = moved.total_execution_trace.upload_bytes, moved.execution_trace
    moved.set_parameters(result.grads)
    now = moved.parameters(on_device=True)
    assert moved.execution_trace == latest
    moved.run(x[:0])
    assert moved.total_execution_trace.upload_bytes == before
    np.testing.assert_array_equal(now["w_rec"], result.grads["w_rec"])

    tape = moved.forward(x).tape
    with pytest.raises(ValueError, match="output_grads is on the host"):
        moved.backward(tape, np.ones((12, 3, 4)), grads_on_device=True)
    with pytest.raises(ValueError, match="on_device needs a GPU"):
        learner.parameters(on_device=True)
    learner.set_parameters(now)
    np.testing.assert_array_equal(learner.parameters()["w_rec"], now["w_rec"])


def test_dlpack_gives_the_version_the_copy_and_the_device_that_are_asked_for(gpu, x):
    learner = st.compile(Net(), inputs=("batch", 9), device=gpu)
    array = learner.run(x, outputs_on_device=True).outputs
    assert '"dltensor"' in repr(array.__dlpack__())
    assert '"dltensor_versioned"' in repr(array.__dlpack__(max_version=(1, 0)))

    def address(capsule):
        get = ctypes.pythonapi.PyCapsule_GetPointer
        get.restype, get.argtypes = (
            ctypes.POINTER(ctypes.c_void_p),
            [ctypes.py_object, ctypes.c_char_p],
        )
        return get(capsule, b"dltensor")[0]

    shared, copied = array.__dlpack__(copy=False), array.__dlpack__(copy=True)
    assert address(array.__dlpack__()) == address(shared) != address(copied)
    np.testing.assert_array_equal(st.GpuArray(st._core.DeviceTensor(copied)), array)

    np.testing.assert_array_equal(np.from_dlpack(array, device="cpu"), array)
    with pytest.raises(BufferError, match="allow a copy"):
        array.__dlpack__(dl_device=(1, 0), copy=False)
    with pytest.raises(BufferError, match=f"is on {gpu}"):
        array.__dlpack__(dl_device=(2, 99))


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


def test_a_jax_array_comes_in_and_goes_out(gpu, learner, x):
    jax = pytest.importorskip("jax", reason="needs JAX for CUDA")
    if not gpu.startswith("cuda") or jax.default_backend() != "gpu":
        pytest.skip("needs JAX for CUDA")
    moved = st.compile(Net(), inputs=("batch", 9), device=gpu)
    outputs = jax.dlpack.from_dlpack(moved.run(jax.device_put(x)).outputs)
    assert moved.execution_trace.download_bytes == 0
    np.testing.assert_allclose(outputs, learner.run(x).outputs, atol=1e-5)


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
