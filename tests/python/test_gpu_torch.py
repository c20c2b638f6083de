"""PyTorch's CUDA tensors. On the stand-in driver, torch's tensors on the CPU pose as those."""

import contextlib

import numpy as np
import pytest
from models import Net

import spiketrace as st


def pose_as_cuda(torch, monkeypatch, gpu):
    """What crosses DLPack is then copied, by a learner that no test looks at."""

    def export(tensor, **options):
        values = torch._C.TensorBase.numpy(tensor)
        holder = st.nn.Sequential()
        holder.values = st.Param(values.astype(np.float32))
        learner = st.compile(holder, inputs=("batch", 1), device=gpu)
        return learner.parameters(on_device=True)["values"].__dlpack__(**options)

    monkeypatch.setattr(torch.Tensor, "is_cuda", True, raising=False)
    monkeypatch.setattr(torch.Tensor, "device", torch.device(gpu), raising=False)
    monkeypatch.setattr(torch.Tensor, "__dlpack_device__", lambda _: (2, 0))
    monkeypatch.setattr(torch.Tensor, "__dlpack__", export)
    monkeypatch.setattr(torch, "from_dlpack", lambda array: torch.from_numpy(np.asarray(array)))
    monkeypatch.setattr(torch.cuda, "device", lambda _: contextlib.nullcontext())


@pytest.fixture
def to_cuda(torch, gpu, monkeypatch):
    """Moves a tensor or a module. Nothing of torch's may stay on the CPU after that."""
    if gpu.startswith("cuda") and torch.cuda.is_available():
        return lambda moved: moved.to(gpu)
    if "Stand-in" not in st.list_devices()[gpu]:
        pytest.skip("needs CUDA, in PyTorch too")

    def pose(moved):
        pose_as_cuda(torch, monkeypatch, gpu)
        return moved

    return pose


def values_of(tensor):
    return np.array(tensor.tolist())


def test_a_tensor_comes_in_and_goes_out_without_the_host(torch, to_cuda, gpu, learner, x):
    moved = st.compile(Net(), inputs=("batch", 9), device=gpu)
    result = moved.run(to_cuda(torch.tensor(x).float()))
    outputs = torch.from_dlpack(result.outputs)
    assert outputs.is_cuda
    assert moved.execution_trace.download_bytes == 0
    np.testing.assert_allclose(values_of(outputs), learner.run(x).outputs, atol=1e-5)


@pytest.mark.parametrize("carry", [False, True])
def test_the_layer_trains_without_a_copy_through_the_host(torch, to_cuda, gpu, carry, rng):
    inputs = rng.normal(size=(3, 12, 3, 9)).astype(np.float32)

    def train(device, move):
        learner = st.compile(Net(), inputs=("batch", 9), device=device)
        layer, copied = move(st.torch_layer(learner, carry=carry)), []
        for values in inputs:
            x = move(torch.tensor(values)).requires_grad_()
            grads = torch.autograd.grad(layer(x).square().mean(), [x, *layer.parameters()])
            for parameter, grad in zip(layer.parameters(), grads[1:], strict=True):
                parameter.data -= 0.1 * grad
            trace = learner.total_execution_trace
            copied.append(trace.upload_bytes + trace.download_bytes)
        with torch.no_grad():
            outputs = layer.eval()(x)
        return [values_of(tensor) for tensor in (outputs, *grads)], copied

    expected, _ = train("cpu", lambda same: same)
    found, copied = train(gpu, to_cuda)
    assert copied[1] == copied[2]
    for values, wanted in zip(found, expected, strict=True):
        assert np.abs(wanted).max() > 0
        np.testing.assert_allclose(values, wanted, atol=1e-5)


def test_a_learner_on_another_device_is_named(torch, to_cuda, learner):
    layer = to_cuda(st.torch_layer(learner))
    with pytest.raises(ValueError, match=r"the input is on cuda:0, and the layer's learner on cpu"):
        layer(to_cuda(torch.zeros(2, 1, 9)))
