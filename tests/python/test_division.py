import ctypes
import functools
import itertools
import subprocess

import numpy as np
import onnxruntime
import pytest
from models import Sketch

import spiketrace as st

EDGES = [0.0, 0.1, 0.2, 1, 3, 6, 7.5, 1e-20, 2**23 + 1, 2**52 + 1, 1e17, 1e30]


def operands(dtype):
    """[1, pairs, 2]: every pair of edges with every sign, and random pairs of all sizes."""
    rng = np.random.default_rng(0)
    edges = list(itertools.product([*EDGES, *(-np.array(EDGES))], repeat=2))
    drawn = rng.normal(size=(500, 2)) * 10.0 ** rng.integers(-9, 9, (500, 2))
    return np.concatenate([edges, drawn]).astype(dtype)[None]


# One at a time, since joining arrays inside a step turns -0 into 0.
OF_PAIRS = [lambda x: x[..., :1] % x[..., 1:], lambda x: x[..., :1] // x[..., 1:]]
WITH_CONSTANTS = [
    lambda x, c: x % c,
    lambda x, c: x // c,
    lambda x, c: divmod(c, x)[0],
    lambda x, c: divmod(c, x)[1],
    lambda x, c: np.mod(x, c),
    lambda x, c: np.floor_divide(x, c),
    lambda x, c: np.fmod(x, c),
    lambda x, c: np.divmod(x, c)[0] + divmod(x, c)[1],
]


def compiled(function, dtype, **options):
    return st.compile(Sketch(lambda _, x: function(x)), inputs=("batch", 2), dtype=dtype, **options)


def assert_as_numpy(actual, function, x):
    with np.errstate(all="ignore"):
        expected = function(x)
    np.testing.assert_array_equal(actual, expected)
    is_zero = expected == 0
    np.testing.assert_array_equal(np.signbit(actual[is_zero]), np.signbit(expected[is_zero]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("function", OF_PAIRS)
def test_every_bit_is_numpys(function, dtype):
    x = operands(dtype)
    assert_as_numpy(compiled(function, dtype).run(x).outputs, function, x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("constant", [0.1, -0.1, 0, 1, -1, 7, np.inf, -np.inf])
def test_a_constant_changes_none_of_that(constant, dtype):
    x = operands(dtype)
    for with_constant in WITH_CONSTANTS:
        function = functools.partial(with_constant, c=constant)
        assert_as_numpy(compiled(function, dtype).run(x).outputs, function, x)


@pytest.mark.parametrize("function", OF_PAIRS)
def test_a_saved_model_onnx_and_c_agree(function, tmp_path):
    x = operands("float32")
    compiled(function, "float32").save(tmp_path / "a.safetensors")
    learner = st.load(tmp_path / "a.safetensors")
    assert_as_numpy(learner.run(x).outputs, function, x)

    session = onnxruntime.InferenceSession(st.to_onnx(learner).SerializeToString())
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(session.run(["output"], {"input": x})[0], function(x))

    st.to_c(learner, tmp_path / "a.c")
    subprocess.run(["cc", "-shared", "-fPIC", "a.c", "-o", "a.so", "-lm"], cwd=tmp_path, check=True)
    library, outputs = ctypes.CDLL(tmp_path / "a.so"), np.zeros_like(x[..., :1])
    for row, output in zip(x[0], outputs[0], strict=True):
        library.model_step(row.ctypes, output.ctypes)
    assert_as_numpy(outputs, function, x)


@pytest.mark.parametrize("function", OF_PAIRS)
def test_a_gpu_agrees(function, gpu):
    x = operands("float32")
    learner = compiled(function, "float32", device=gpu, require_device=True)
    assert_as_numpy(learner.run(x).outputs, function, x)


def test_an_integer_state_counts_round():
    def step(self, x):
        self.n.value = (self.n.value + 1) % 5
        self.m.value = (self.m.value - 7) // 2
        return st.concatenate([self.n.value, self.m.value], 1)

    model = Sketch(step, n=st.State(1, dtype=int), m=st.State(1, dtype=int))
    outputs = st.compile(model, inputs=("batch", 1)).run(np.zeros((6, 1, 1))).outputs
    assert outputs[:, 0].T.tolist() == [[1, 2, 3, 4, 0, 1], [-4, -6, -7, -7, -7, -7]]


def test_gradients_are_pytorchs(torch):
    pairs = itertools.product([1, -1, 6, -6, 0, 7.3], [0.1, -0.1, 2, -2, 50])
    a, b = (
        torch.tensor(v, dtype=torch.float64, requires_grad=True) for v in zip(*pairs, strict=True)
    )
    (a % b + 3 * torch.div(a, b, rounding_mode="floor")).sum().backward()
    model = Sketch(
        lambda self, x: x + self.a % self.b + 3 * (self.a // self.b),
        a=st.Param(a.detach().numpy()),
        b=st.Param(b.detach().numpy()),
    )
    ones = np.ones((1, 1, len(a)))
    grads = st.compile(model, inputs=("batch", len(a)), dtype="float64").backward(ones, ones).grads
    np.testing.assert_allclose(grads["a"], a.grad)
    np.testing.assert_allclose(grads["b"], b.grad)
