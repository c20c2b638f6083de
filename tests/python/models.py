import numpy as np

import spiketrace as st


class Net(st.Module):
    def __init__(self, inputs=9, hidden=7, classes=4):
        rng = np.random.default_rng(1)
        self.w_in = st.Param(rng.normal(0, 2 / inputs**0.5, (inputs, hidden)))
        self.w_rec = st.Param(rng.normal(0, 0.3 / hidden**0.5, (hidden, hidden)))
        self.w_out = st.Param(rng.normal(0, 1 / hidden**0.5, (hidden, classes)))
        self.v, self.y = st.State(hidden), st.State(classes)

    def step(self, x):
        z = st.spike(self.v.value - 1)
        self.v.value = 0.9 * self.v.value + x @ self.w_in + z @ self.w_rec - st.detach(z)
        self.y.value = 0.8 * self.y.value + st.record("z", st.spike(self.v.value - 1)) @ self.w_out
        return self.y.value


class Sketch(st.Module):
    """A model whose step is `body(self, x)`."""

    def __init__(self, body, **members):
        self.body = body
        vars(self).update(members)

    def step(self, x):
        return self.body(self, x)


def compile_sketch(body, shape, **members):
    return st.compile(Sketch(body, **members), inputs=("batch", *shape), dtype="float64")


def traced(function, x):
    """Applies `function` to [batch, ...] in one traced step."""
    return compile_sketch(lambda _, u: function(u), np.shape(x)[1:]).step(x).outputs


def separable(rng, samples=48, steps=10):
    """Batch-first spikes whose busiest channels tell the class."""
    labels = rng.integers(3, size=samples)
    rates = np.where(np.arange(9) // 3 == labels[:, None], 0.6, 0.05)
    return rng.random((samples, steps, 9)) < rates[:, None], labels
