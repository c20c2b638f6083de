"""Random expressions of parameters, which are computed once before a block, against NumPy."""

import numpy as np
import pytest

import spiketrace as st

OPERATIONS = [
    lambda xp, a, b: a @ b,
    lambda xp, a, b: b @ a,
    lambda xp, a, b: a * b + a,
    lambda xp, a, b: b - xp.mean(a, 0),
    lambda xp, a, b: xp.tanh(xp.transpose(b, (1, 0))),
    lambda xp, a, b: a @ xp.transpose(xp.tanh(b), (1, 0)),
    lambda xp, a, b: xp.concatenate([b[:, 1:], a[:, :1]], -1),
]
LABELS = np.array([0, 1])


def weight_of(xp, expression, first, second):
    values = [first, second]
    for operation, other in expression:
        values.append(OPERATIONS[operation](xp, values[other], values[-1]))
    return values[-1]


class Readout(st.Module):
    def __init__(self, expression, first, second):
        self.expression = expression
        self.first = st.Param(first)
        self.second = st.Param(second)
        self.y = st.State((len(first),))

    def step(self, x):
        weight = weight_of(st, self.expression, self.first, self.second)
        self.y.value = 0.5 * self.y.value + x @ weight
        return self.y.value


def plain_loss(expression, parameters, inputs):
    weight = weight_of(np, expression, **parameters)
    y, losses = 0, []
    for x in inputs:
        y = 0.5 * y + x @ weight
        losses.append(np.log(np.exp(y).sum(1)) - y[[0, 1], LABELS])
    return np.mean(losses)


@pytest.mark.parametrize("seed", range(40))
def test_the_loss_and_gradient_are_those_of_the_latest_parameters(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([3, 17, 70]))
    expression = [
        (int(rng.integers(len(OPERATIONS))), int(rng.integers(k + 2)))
        for k in range(rng.integers(2, 9))
    ]

    def draw():
        return {name: rng.normal(0, size**-0.5, (size, size)) for name in ("first", "second")}

    inputs = rng.normal(size=(rng.choice([1, 9]), 2, size))
    learner = st.compile(
        Readout(expression, **draw()),
        str(rng.choice(["bptt", "d_rtrl"])),
        inputs=("batch", size),
        loss=st.losses.cross_entropy,
        dtype="float64",
        threads=int(rng.choice([1, 4])),
    )
    for _ in range(2):
        parameters, direction = draw(), draw()
        learner.set_parameters(parameters)
        result = learner.grad(inputs, LABELS)
        before, here, after = (
            plain_loss(
                expression, {k: v + by * direction[k] for k, v in parameters.items()}, inputs
            )
            for by in (-1e-6, 0, 1e-6)
        )
        slope = sum((grad * direction[name]).sum() for name, grad in result.grads.items())
        assert result.loss == pytest.approx(here, abs=1e-9)
        assert slope == pytest.approx((after - before) / 2e-6, abs=1e-6, rel=1e-6)
