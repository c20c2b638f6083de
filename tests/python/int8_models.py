"""Models that an int8 export can hold, and the firmware example that runs them."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import scipy.sparse
from models import Net, Sketch

import spiketrace as st
from spiketrace import nn

EXAMPLES = Path(__file__).parents[2] / "examples"
score = SimpleNamespace(**runpy.run_path(str(EXAMPLES / "cortex_m4" / "score.py")))


def sparse_matrix(inputs, outputs, seed=0):
    matrix = scipy.sparse.random(inputs, outputs, 0.6, "csr", random_state=seed)
    return st.CSR((2 * matrix.data - 0.5, matrix.indices, matrix.indptr), shape=matrix.shape)


def spiking(neurons, scale=3):
    return nn.Sequential(nn.Linear(9, 7, weight_scale=scale), neurons, nn.LeakyReadout(7, 4))


def pictures():
    rest = nn.Sequential(
        nn.Conv2d(1, 3, 2, padding=1, weight_scale=3),
        nn.Lif((4, 4, 3)),
        nn.MaxPool((2, 2)),
        nn.Flatten(),
        nn.LeakyReadout(12, 4),
    )
    return Sketch(lambda self, x: self.rest(st.reshape(x, (x.shape[0], 3, 3, 1))), rest=rest)


def delayed(per):
    delays = nn.DelayedLinear(9, 7, max_delay=3, delay_per=per, weight_scale=3)
    return nn.Sequential(delays, nn.Lif(7), nn.LeakyReadout(7, 4))


# Each takes 9 inputs, and gives 4 outputs.
MODELS = {
    "own": Net,
    "adaptive": lambda: spiking(nn.AdaptiveLif(7, recurrent=True, refractory=2)),
    "current": lambda: spiking(nn.CurrentLif(7, reset="zero")),
    "no leak": lambda: spiking(nn.IntegrateAndFire(7)),
    "resonator": lambda: spiking(nn.Resonator(7)),
    "second order": lambda: spiking(nn.SecondOrderLif(7)),
    "se_adlif": lambda: spiking(nn.SeAdLif(7), 30),
    "balanced": lambda: spiking(nn.BalancedResonator(7), 90),
    "averaged": lambda: nn.Sequential(spiking(nn.Lif(7)), nn.Dropout(0.2), nn.TimeAverage(4)),
    "pictures": pictures,
    "sparse": lambda: nn.Sequential(
        nn.Lif(9),
        nn.Projection(sparse_matrix(9, 6), delay=2, learn=True),
        nn.Lif(6),
        nn.LeakyReadout(6, 4),
    ),
    "delayed synapses": lambda: delayed("synapse"),
    "delayed sources": lambda: delayed("source"),
}


def compiled(name, rule="d_rtrl", **options):
    np.random.seed(0)
    return st.compile(
        MODELS[name](), rule, inputs=("batch", 9), loss=st.losses.cross_entropy, **options
    )


def random_model(seed):
    """A learner whose step is a random tangle of all that int8 holds, with its export's options.

    States are set in any order, and read before and after that, by values of odd widths.
    """
    rng = np.random.default_rng(seed)
    widths = [int(width) for width in rng.choice([1, 3, 5, 7, 13], 2, replace=False)]
    states = [
        st.State(width, rng.choice([0, 1, 0.37]) * rng.integers(-2, 3, width))
        for width in map(int, rng.choice(widths, 5))
    ]

    def pick(options):
        return options[rng.integers(len(options))]

    def constant(width):
        """A whole or a real number, or one for each entry."""
        numbers = rng.uniform(0.3, 1, width) * rng.choice([-1, 1], width) * pick([1, 1, 1, 9])
        return pick([numbers, numbers, float(numbers[0]), np.ceil(np.abs(numbers)), 2])

    def step(self, x):
        values = [x, *(state.value for state in self.states)]

        def value(width=None):
            fitting = [v for v in values if width in (None, int(v.shape[1]))]
            return pick(fitting[-3:] if rng.random() < 0.6 else fitting)

        for width in widths:
            values.append(x @ rng.normal(size=(int(x.shape[1]), width)))
        for _ in range(30):
            a = value()
            width, other = int(a.shape[1]), pick(widths)
            b, c = value(width), constant(width)
            values.append(pick(operations(rng, a, b, c, width, other))())
            if rng.random() < 0.3:
                state = pick(self.states)
                state.value = value(int(state.value.shape[1]))
        return st.concatenate([*values[-12:], *(state.value for state in self.states)], 1)

    learner = st.compile(Sketch(step, states=states), inputs=("batch", 11), dtype="float64")
    return learner, {
        "fraction_bits": pick([12, 16, 16, 22]),
        "input_fraction_bits": pick([0, 0, 7]),
    }


def operations(rng, a, b, c, width, other):
    return [
        lambda: a + b,
        lambda: a - b,
        lambda: c - a,
        lambda: a * c + b,
        lambda: a * b,
        lambda: a / c,
        lambda: a / (st.abs(b) + 1),
        lambda: (a + 1) / b,
        lambda: -a,
        lambda: st.floor(a),
        lambda: st.spike(a - c),
        lambda: st.spike(a) * c,
        lambda: 1.0 * (a >= b) - (a == b),
        lambda: st.maximum(a, c),
        lambda: st.minimum(a, b),
        lambda: st.where(a > c, b, c),
        lambda: st.roll(a, 1, 1),
        lambda: b + st.sum(a, 1, keepdims=True),
        lambda: b - st.max(a, 1, keepdims=True),
        lambda: a @ (rng.normal(size=(width, other)) * rng.choice([0, 0.1, 1], other)),
        lambda: st.spike(a) @ rng.normal(size=(width, other)),
        lambda: st.matmul(a, sparse_matrix(width, other, int(rng.integers(99)))),
    ]


def random_samples(seed):
    """Sparse spikes, then counts of either sign, then the extremes of an input."""
    rng = np.random.default_rng(seed)
    shape = (9, 11)
    inputs = [
        rng.random(shape) < 0.3,
        rng.integers(-3, 300, shape) * (rng.random(shape) < 0.7),
        rng.choice([-32768, 0, 32767], shape),
    ]
    return [score.Sample(x, 0) for x in inputs]
