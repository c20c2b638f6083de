import numpy as np
import pytest
from models import Sketch, traced
from scipy import stats

import spiketrace as st

ROWS, COLUMNS = 67, 131
SHAPE = ROWS, COLUMNS


def examples():
    """Each matrix, with the dense one that it stands for where NumPy alone can tell."""
    rng = np.random.default_rng(0)
    dense = rng.normal(size=SHAPE) * (rng.random(SHAPE) < 0.1)
    yield from ((make(dense), dense) for make in (st.Dense, st.CSR.fromdense, st.CSC.fromdense))
    yield st.Dense(dense.T).T, dense
    targets, weights = rng.integers(COLUMNS, size=(ROWS, 9)), rng.normal(size=(ROWS, 9))
    sources = np.repeat(np.arange(ROWS), 9)
    summed, counted = np.zeros(SHAPE), np.zeros(SHAPE)
    np.add.at(summed, (sources, targets.ravel()), weights.ravel())
    np.add.at(counted, (sources, targets.ravel()), -0.5)
    yield st.FixedNumPerPre((weights, targets), shape=SHAPE), summed
    yield st.FixedNumPerPre((-0.5, targets), shape=SHAPE), counted
    yield st.FixedNumPerPost((weights, targets), shape=SHAPE[::-1]), summed.T
    yield st.COO((weights.ravel()[::-1], sources[::-1], targets.ravel()[::-1]), shape=SHAPE), summed
    for kind, numbers in [
        (st.JITCScalarR, [0.7]),
        (st.JITCUniformC, [-1, 2]),
        (st.JITCNormalR, [1, 2]),
    ]:
        matrix = kind((*numbers, 0.6, 5), shape=SHAPE, dtype=float)
        yield matrix, matrix.todense()


EXAMPLES = list(examples())
every_matrix = pytest.mark.parametrize(
    ("matrix", "dense"), EXAMPLES, ids=[repr(m) for m, _ in EXAMPLES]
)
MARKS = [
    st.BinaryArray,
    st.BitPackedBinary,
    st.CompactBinary.from_array,
    st.CompactBinary.from_array_light,
]


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-11, strict=True)


def sparse_numbers(rng, shape, density=0.2):
    return rng.normal(size=shape) * (rng.random(shape) < density)


@every_matrix
def test_products_from_either_side(matrix, dense, rng):
    for batch, density in [((), 0.1), ((), 0.9), ((33,), 0.2), ((0,), 0.2), ((2,), 0)]:
        x = sparse_numbers(rng, (*batch, len(dense)), density)
        y = sparse_numbers(rng, (dense.shape[1], *batch), density)
        close(x @ matrix, x @ dense)
        close(matrix @ y, dense @ y)
        for mark in MARKS if batch else [*MARKS, st.CompactBinary.compact_only_vector]:
            for operand in (matrix, dense):
                close(mark(x) @ operand, (x != 0) @ dense)
                close(operand @ mark(y), dense @ (y != 0))


@every_matrix
def test_conversions(matrix, dense):
    close(matrix.T.todense(), dense.T)
    for converted in (
        matrix,
        matrix.tocsr(),
        matrix.tocsc(),
        matrix.tocoo(),
        st.CSC(matrix.to_scipy()),
    ):
        close(converted.todense(), dense)
    np.testing.assert_allclose((matrix * 3 / 2).todense(), 1.5 * dense, atol=1e-11)


@every_matrix
def test_gradients_outside_and_inside_a_step(matrix, dense, rng):
    x, g = sparse_numbers(rng, (5, len(dense))), rng.normal(size=(5, dense.shape[1]))
    close(traced(lambda u: u @ matrix, x), x @ dense)
    for_x, for_weights = matrix.gradients(x, g)
    close(for_x, g @ dense.T)
    direction = 0.1 * rng.random(matrix.data.shape)
    moved = x @ matrix.with_data(matrix.data + direction).todense()
    assert np.sum(for_weights * direction) == pytest.approx(np.sum((moved - x @ dense) * g))

    model = Sketch(
        lambda m, u: (u + m.b) @ m.w,
        w=matrix.with_data(st.Param(matrix.data)),
        b=st.Param(0 * x[0]),
    )
    result = st.compile(model, inputs=("batch", len(dense)), dtype=float).backward(x[None], g[None])
    close(result.outputs[0], x @ dense)
    close(result.grads["w.data"], for_weights)
    close(result.grads["b"], for_x.sum(axis=0))


@pytest.mark.parametrize(("matrix", "dense"), [e for e in EXAMPLES if e[0].data.size > 2])
def test_plasticity_changes_and_clips_only_what_it_touches(matrix, dense, rng):
    listed = matrix.tocoo()
    pre, post = (sparse_numbers(rng, size) for size in dense.shape)
    expected = np.where(
        pre[listed.row], np.clip(listed.data + post[listed.col], -0.2, 0.3), listed.data
    )
    close(matrix.update_on_pre(pre, post, -0.2, 0.3).data.ravel(), expected)
    close(matrix.todense(), dense)
    own = matrix.with_data(matrix.data)
    own.update_on_post(pre, st.BinaryArray(post), inplace=True)
    close(own.data.ravel(), listed.data + pre[listed.row] * (post != 0)[listed.col])


def test_a_large_product_is_shared_and_right(rng):
    stored = st.FixedNumPerPre(
        (rng.normal(size=(2000, 300)), rng.integers(999, size=(2000, 300))), shape=(2000, 999)
    )
    for matrix in (stored, st.JITCNormalR((0, 1, 0.3, 1), shape=(2000, 999), dtype=float)):
        x, y = sparse_numbers(rng, (2, 2000), 0.8), rng.normal(size=999)
        close(x[0] @ matrix, x[0] @ matrix.todense())
        close(matrix @ y, matrix.todense() @ y)
        assert ((x @ matrix)[0] == x[0] @ matrix).all()


@pytest.mark.parametrize("probability", [0, 0.001, 0.3, 0.7, 0.9, 1])
def test_generated_synapses_are_independent_at_the_density_asked_for(probability):
    present = st.JITCScalarR((1, probability, 3), shape=(2000, 1500)).todense().astype(float)
    variance = probability * (1 - probability)
    for part in (present, present[:, :20], present[:, -20:]):
        assert abs(part.mean() - probability) <= 4 * np.sqrt(variance / part.size)
    for axis in (0, 1):
        assert present.sum(axis).var() == pytest.approx(present.shape[axis] * variance, rel=0.15)


def test_generated_weights_have_their_distribution():
    for kind, law in [(st.JITCUniformR, stats.uniform(-1, 4)), (st.JITCNormalC, stats.norm(-1, 3))]:
        weights = kind((-1, 3, 0.5, 7), shape=(1000, 1000)).tocoo().data
        assert stats.kstest(weights, law.cdf).pvalue > 0.001


def test_row_operations(rng):
    dense = sparse_numbers(rng, (9, 9), 0.4)
    matrix, y = st.CSR.fromdense(dense), rng.normal(size=(2, 9))
    close(matrix.slice_rows([7, 0, 7]).todense(), dense[[7, 0, 7]])
    close(matrix.diag_add(5).todense(), dense + 5 * np.eye(9))
    close(matrix.diag_add(5) @ matrix.diag_add(5).solve(y[0]), y[0])
    close(matrix.with_data(matrix.dt2t(y, matrix.data)[1]).todense(), y[1, :, None] * dense)
    close(matrix.with_data(matrix.dt2t_transposed(y[0], matrix.data)).todense(), y[0] * dense)
    close((abs(matrix) - matrix).todense(), abs(dense) - dense)
    close(st.FixedNumPerPost.fromdense(np.eye(3)[::-1]).todense(), np.eye(3)[::-1])


def test_empty_matrices_work():
    for rows, columns in [(0, 3), (3, 0), (3, 4)]:
        for matrix in (
            st.CSR(([], [], [0] * (rows + 1)), shape=(rows, columns)),
            st.Dense(np.zeros((rows, columns))),
        ):
            close(np.ones(rows) @ matrix, np.zeros(columns))
            close(matrix @ np.ones((columns, 2)), np.zeros((rows, 2)))


@pytest.mark.parametrize(
    ("mistake", "phrase"),
    [
        (lambda: st.CSR(([1.0], [3], [0, 1]), shape=(1, 3)), "is 3, which is out of range"),
        (lambda: st.CSR(([1.0], [2**32], [0, 1]), shape=(1, 3)), "out of range"),
        (lambda: st.CSR(([1.0], [0.5], [0, 1]), shape=(1, 3)), "give integers"),
        (lambda: st.CSR(([1.0], [0], [0, 2]), shape=(1, 3)), "from 0 to 1"),
        (lambda: st.CSR(([1.0], [0], [0, 2, 1]), shape=(2, 3)), "falls from 2 to 1"),
        (lambda: st.CSC(([1.0], [0], [0, 1]), shape=(1, 3)), "give 4"),
        (lambda: st.CSR(([1, 2, 3], [0, 1], [0, 2]), shape=(1, 3)), "3 weights for 2"),
        (lambda: st.FixedNumPerPre((1, [[0]]), shape=(1, 2**31)), "2147483647"),
        (lambda: st.JITCScalarR((1, 1.5, 0), shape=SHAPE), "from 0 to 1"),
        (lambda: st.JITCUniformR((2, 1, 0.5, 0), shape=SHAPE), "swap"),
        (lambda: -st.JITCUniformR((1, 2, 0.5, 0), shape=SHAPE), "tocsr"),
        (lambda: st.JITCScalarR((1, 0.5, 0), shape=(10**6, 10**6)).tocsr(), "leave it generated"),
        (lambda: st.JITCScalarR((1, 1, 0), shape=(1, 1)).update_on_pre([1], [1]), "generates"),
        (lambda: st.FixedNumPerPre((1, [[0, 0]]), shape=(1, 1)).update_on_pre([1], [1]), "shared"),
        (lambda: np.ones(3) @ st.Dense(np.eye(2)), r"\[3\] @ \[2, 2\]"),
        (lambda: st.BinaryArray(np.ones((1, 1, 2))) @ np.eye(2), "1 or 2 axes"),
        (lambda: st.BinaryArray([1]) @ np.ones(1), "2 axes"),
        (lambda: st.Dense(np.eye(2)) @ st.Dense(np.eye(2)), "todense"),
        (lambda: st.Dense(st.Param(np.eye(2))).todense(), "live in a learner"),
    ],
)
def test_mistakes_are_explained(mistake, phrase):
    with pytest.raises((TypeError, ValueError), match=phrase):
        mistake()
