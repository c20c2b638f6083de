import itertools

import numpy as np
import pytest
from models import Sketch, compile_sketch, traced

import spiketrace as st


def plain_conv(x, kernel, stride, padding, dilation, groups):
    x = np.pad(x, [(0, 0), *((p, p) for p in padding), (0, 0)])
    *window, channels, outputs = kernel.shape
    spans = (np.array(window) - 1) * dilation + 1
    positions = (np.array(x.shape[1:-1]) - spans) // stride + 1
    y = np.zeros((len(x), *positions, outputs))
    for p, k, o in itertools.product(np.ndindex(*positions), np.ndindex(*window), range(outputs)):
        at = np.multiply(p, stride) + np.multiply(k, dilation)
        first = o // (outputs // groups) * channels
        y[(..., *p, o)] += x[(..., *at, slice(first, first + channels))] @ kernel[(*k, ..., o)]
    return y


@pytest.mark.parametrize("seed", range(18))
def test_conv_matches_plain_loops(seed):
    rng = np.random.default_rng(seed)
    axes, groups = 1 + seed % 3, rng.integers(1, 3)
    stride, padding, dilation, window = rng.integers(
        [[1], [0], [1], [1]], [[3], [3], [3], [4]], (4, axes)
    )
    x = rng.normal(size=(2, *rng.integers(5, 7, axes), 3 * groups))
    kernel = rng.normal(size=(*window, 3, 2 * groups))
    x = x > 0.8 if seed % 2 else x
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    np.testing.assert_allclose(
        traced(lambda u: st.conv(u, kernel, **options), x),
        plain_conv(x, kernel, **options),
        atol=1e-12,
    )


def test_a_conv_of_spikes_multiplies_only_its_events():
    learner = st.compile(st.nn.Conv2d(2, 8, 3, padding=1), inputs=("batch", 9, 9, 2))
    x = np.zeros((1, 1, 9, 9, 2), bool)
    x[0, 0, 4, 4, 1] = x[0, 0, 0, 0, 0] = True
    learner.run(x)
    assert (learner.execution_trace.events, learner.execution_trace.dense_rows) == (9 + 4, 0)


@pytest.mark.parametrize(("pool", "plain"), [(st.max_pool, np.max), (st.average_pool, np.mean)])
@pytest.mark.parametrize("stride", [None, (1, 2)])
def test_pooling_matches_numpy(pool, plain, stride, rng):
    x = rng.normal(size=(2, 7, 8, 3))
    down, across = stride or (2, 3)
    windows = np.lib.stride_tricks.sliding_window_view(x, (2, 3), (1, 2))[:, ::down, ::across]
    np.testing.assert_allclose(
        traced(lambda u: pool(u, (2, 3), stride), x), plain(windows, (-2, -1))
    )


@pytest.mark.parametrize("seed", range(60))
def test_einsum_and_its_gradient_match_numpy(seed):
    rng = np.random.default_rng(seed)
    sizes = dict(zip("ijkl", rng.integers(1, 5, 4), strict=True))
    left, right = ("".join(rng.choice(list(sizes), rng.integers(1, 4))) for _ in range(2))
    out = "".join(
        letter for letter in rng.permutation(sorted({*left, *right})) if rng.random() < 0.6
    )
    x = rng.normal(size=(2, *(sizes[letter] for letter in left)))
    w, change = rng.normal(size=(2, *(sizes[letter] for letter in right)))
    spec = f"b{left},{right}->b{out}"

    def step(self, u):
        if seed % 3 == 0:
            return st.einsum(f"{right},b{left}->b{out}", self.w, u)
        if seed % 3 == 1:
            return np.einsum(spec, u, self.w.value)
        each = st.broadcast_to(self.w, (u.shape[0], *w.shape))
        return st.einsum(f"b{left}, b{right} -> b{out}", u, each)

    expected = np.einsum(spec, x, w)
    seeds = rng.normal(size=expected.shape)
    result = compile_sketch(step, x.shape[1:], w=st.Param(w)).backward(x[None], seeds[None])
    np.testing.assert_allclose(result.outputs[0], expected, atol=1e-12)
    slope = np.vdot(seeds, np.einsum(spec, x, change))
    np.testing.assert_allclose(np.vdot(result.grads["w"], change), slope, atol=1e-12)


def test_embedding_looks_up_rows_and_never_ignores_a_bad_index(rng):
    table = rng.normal(size=(5, 3))
    indices = np.array([[4, 0], [2, 2]])
    np.testing.assert_array_equal(traced(lambda u: st.embedding(u, table), indices), table[indices])
    for bad in (5, -1, 1.5):
        with pytest.raises(ValueError, match=f"holds {bad}.*from 0 to 4"):
            traced(lambda u: st.embedding(u, table), np.array([bad]))
    computed = traced(lambda u: st.embedding(u + 1, table), np.array([3, 4]))
    assert np.array_equal(computed[0], table[4])
    assert np.isnan(computed[1]).all()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda x: st.conv(x, np.ones((2, 3, 1))), "channels come last"),
        (lambda x: st.conv(x, np.ones((2, 2, 2, 1))), r"\[offsets..., channels, outputs\]"),
        (lambda x: st.conv(x, np.ones((5, 2, 1))), "spans 5 positions"),
        (lambda x: st.conv(x, np.ones((2, 2, 1)), stride=0), "the stride is"),
        (lambda x: st.conv(x, np.ones((2, 2, 1)), padding=(1, 1)), "1 spatial axes"),
        (lambda x: st.max_pool(x[:, 0], 2), r"\[batch, positions..., channels\]"),
        (lambda x: st.einsum("bij,jk", x, np.ones((2, 2))), "the result"),
        (lambda x: st.einsum("bij,jk->ibk", x, np.ones((2, 2))), "must begin the result"),
        (lambda x: st.einsum("bij,jk->bik", x, np.ones((3, 2))), "sizes 2 and 3"),
        (lambda x: st.einsum("...j,jk->bk", x, np.ones((2, 2))), "a letter for each axis"),
        (lambda x: st.einsum("bij,jk->bz", x, np.ones((2, 2))), "an operand's"),
        (lambda x: st.embedding(x, np.ones(3)), r"\[entries, size\]"),
    ],
)
def test_mistakes_are_named(body, message):
    with pytest.raises(ValueError, match=message):
        st.compile(Sketch(lambda _, x: body(x)), inputs=("batch", 4, 2))
