"""Any text serves as a name, and stays itself."""

import numpy as np
import pytest
from models import Sketch

import spiketrace as st

ODD = ["a\0b", "a\0c", "a", "", " ", "a\n", '"\\', "{}%s*/", "é", "e\u0301", "脉", "🧠", "a/b:0"]
PLAIN = [f"n{sorted(ODD).index(name):02}" for name in ODD]


def chain(names):
    def step(self, x):
        for name in names:
            self.v[name].value = 0.5 * self.v[name].value + x * self.w[name]
            x = x + st.record(name + "!", st.tanh(self.v[name].value))
        return x

    model = Sketch(
        step,
        w={name: st.Param([0.1 * k, -0.2]) for k, name in enumerate(names)},
        v={name: st.State(2) for name in names},
    )
    return st.compile(
        model, inputs=("batch", 2), loss=st.losses.squared_error, optimizer=st.Optimizer()
    )


def test_odd_names_learn_and_resume_as_plain_ones_do(tmp_path, rng):
    x, targets = rng.normal(size=(2, 4, 3, 2))
    plain, odd = chain(PLAIN), chain(ODD)
    for learner in (plain, odd):
        learner.train(x, targets, carry=True)
    odd.set_parameters(odd.parameters())
    odd.set_state(odd.state())
    odd.save(tmp_path / "model")
    odd = st.load(tmp_path / "model")

    def contents(learner, names):
        recorded = [name + "!" for name in names]
        result = learner.grad(x, targets, carry=True, record=recorded, record_spikes=recorded)
        learner.apply(result.grads)
        weights, states = learner.parameters(), learner.state()
        assert len(weights) == len(states) == len(result.spikes) == len(names)
        return [
            (
                weights["w." + name],
                result.grads["w." + name],
                states["v." + name],
                result.recorded[name + "!"],
                result.spikes[name + "!"].steps,
            )
            for name in names
        ]

    np.testing.assert_equal(contents(odd, ODD), contents(plain, PLAIN))


def test_a_wrong_name_is_shown_whole_and_changes_nothing():
    learner = chain(["a", "1"])
    with pytest.raises(ValueError, match=r"w\.a\\0b.*w\.a"):
        learner.set_parameters({"w.a\0b": [5, 5]})
    with pytest.raises(ValueError, match="not valid Unicode"):
        learner.set_parameters({"w.\udcff": [5, 5]})
    assert learner.parameters()["w.a"][0] == 0


def test_names_that_would_merge_are_refused():
    with pytest.raises(ValueError, match="lone surrogate"):
        chain(["\udcff"])
    members = {1: st.Param([1.0]), "1": st.Param([2.0])}
    with pytest.raises(ValueError, match=r"two members have the path 'w.1'"):
        st.compile(Sketch(lambda _, x: x, w=members), inputs=("batch", 1))
    with pytest.raises(ValueError, match="two keys both mean '1'"):
        chain(["a"]).set_parameters({1: [0], "1": [0]})
