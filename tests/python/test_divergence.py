import numpy as np
import pytest
from models import Sketch

import spiketrace as st

CALM, WILD = np.full((3, 2, 1), 0.5), np.full((3, 2, 1), 0.5)
WILD[1, 1] = -1
TARGETS = np.zeros((3, 2, 2))


def hidden_root(**options):
    """A negative input turns `v` NaN, and the spike hides that from the loss and the gradient."""

    def step(self, x):
        self.v.value = 0.9 * self.v.value + st.sqrt(x)
        self.y.value = 0.5 * self.y.value + (self.v.value > 1) @ self.w + self.b
        return self.y.value

    members = {"w": st.Param([[1.0, 2.0]]), "b": st.Param([0.1, 0.2])}
    model = Sketch(step, v=st.State(1), y=st.State(2), **members)
    return st.compile(model, inputs=("batch", 1), loss=st.losses.squared_error, **options)


def refused(what="NaN by step ., sample 1"):
    return pytest.raises(st.DivergenceError, match=f"the state 'v' has turned {what}.*time step")


def assert_same(a, b):
    assert a.keys() == b.keys()
    for name in a:
        np.testing.assert_array_equal(a[name], b[name])


def check_every_call(learner):
    learner.optimizer = st.Optimizer()
    before = learner.parameters()
    for call in (
        lambda: learner.run(WILD),
        lambda: learner.evaluate(WILD, TARGETS),
        lambda: learner.grad(WILD, TARGETS),
        lambda: learner.backward(WILD, TARGETS),
        lambda: learner.train(WILD, TARGETS),
        lambda: learner.train(WILD, TARGETS, np.ones((3, 2))),
        lambda: learner.step(WILD[1], TARGETS[1]),
        lambda: learner.fit([(WILD, TARGETS)]),
    ):
        with refused():
            call()
    assert_same(learner.parameters(), before)
    assert learner.train(CALM, TARGETS).loss > 0


def test_every_call_reports_it_and_trains_nothing():
    check_every_call(hidden_root())


@pytest.mark.slow
def test_a_gpu_reports_it_in_every_call(gpu):
    check_every_call(hidden_root(device=gpu, require_device=True))


def test_a_gpu_reports_it_without_a_download_of_sound_states(gpu):
    learner = hidden_root(device=gpu, require_device=True)
    with refused():
        learner.run(WILD, keep_outputs=False)
    learner.run(CALM, keep_outputs=False)
    assert learner.execution_trace.downloads == 0


@pytest.mark.parametrize("rule", ["d_rtrl", "pp_prop"])
@pytest.mark.parametrize("settings", [{"name": "sgd"}, {"update_every": 2}])
def test_a_stream_goes_on_as_if_the_step_had_not_been_given(rule, settings):
    spared, hit = hidden_root(rule=rule), hidden_root(rule=rule)
    spared.optimizer = hit.optimizer = st.Optimizer(**settings)
    for _ in range(5):
        spared.step(CALM[0], TARGETS[0])
        hit.step(CALM[0], TARGETS[0])
        with refused():
            hit.step(WILD[1], TARGETS[0])
    assert_same(hit.state(), spared.state())
    assert_same(hit.parameters(), spared.parameters())


@pytest.mark.parametrize("block", [1, 2, 3])
def test_only_the_steps_that_a_mask_counts_matter(block):
    learner = hidden_root(block=block)
    padded = [[1, 1], [1, 0], [1, 0]]
    assert_same(*(learner.grad(x, TARGETS, padded).grads for x in (WILD, CALM)))
    for mask in ([[1, 1], [1, 1], [1, 0]], [[0, 0], [0, 0], [1, 1]]):
        with refused():
            learner.grad(WILD, TARGETS, mask)


def test_bad_padding_changes_no_random_number():
    def step(self, x):
        self.v.value = self.v.value + st.sqrt(x)
        self.u.value = self.u.value + st.random_uniform(1)
        return self.u.value + (self.v.value > 0)

    def after(x):
        model = Sketch(step, v=st.State(1), u=st.State(1))
        learner = st.compile(model, inputs=("batch", 1), loss=st.losses.squared_error)
        learner.evaluate(x, CALM, [[1, 1], [1, 0], [1, 0]], carry=True)
        return {"u": learner.state()["u"], "later": learner.run(CALM).outputs}

    assert_same(after(WILD), after(CALM))


def one_state(update, initial=0.0):
    def step(self, x):
        self.v.value = update(self.v.value, x)
        self.copy.value = self.v.value
        return self.copy.value > 0

    return st.compile(Sketch(step, v=st.State(1, initial), copy=st.State(1)), inputs=("batch", 1))


def test_an_overflow_is_reported():
    with refused("infinite"):
        one_state(lambda v, x: 1e30 * v + x).run(CALM)


def test_an_infinity_that_the_user_wrote_is_no_fault_until_it_turns_nan():
    def latest(v, x):
        return st.where(x > 1, x, v)

    assert not one_state(latest, -np.inf).run(CALM).outputs.any()
    assert one_state(lambda v, x: st.where(x > 1, v, np.inf)).run(CALM).outputs.all()
    given = one_state(latest)
    given.set_state({"v": [[np.inf]]})
    assert given.step([[0.0]]).outputs.all()
    with refused("NaN"):
        one_state(lambda v, x: v - v * x, np.inf).run(CALM)


def test_a_state_that_does_not_feed_itself_may_be_infinite_but_not_nan():
    one_state(lambda v, x: st.log(x - x)).run(CALM)
    with refused("NaN"):
        one_state(lambda v, x: st.log(x - x - 1)).run(CALM)
    with refused("infinite"):
        one_state(lambda v, x: v + st.log(x - x)).run(CALM)


def test_a_state_may_start_as_nan_to_say_that_it_has_no_value_yet():
    assert not one_state(lambda v, x: st.where(x > 1, x, v), np.nan).run(CALM).outputs.any()
