import gc
import inspect
import threading
import weakref

import numpy as np
import pytest
from models import Net

import spiketrace as st


def assert_same(a, b):
    assert a.keys() == b.keys()
    assert all(np.array_equal(a[key], b[key]) for key in a)


def unaligned(x):
    shifted = np.zeros(4 * x.size + 1, np.uint8)[1:].view(np.float32).reshape(x.shape)
    shifted[...] = x
    return shifted


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize(
    "convert",
    [
        *(
            lambda x, t=t: x.astype(t)
            for t in ("u1", "q", "f2", "f4", "f8", "g", ">f4", ">i2", "<f4")
        ),
        np.asfortranarray,
        lambda x: x[::-1, :, ::-1].copy()[::-1, :, ::-1],
        lambda x: x.repeat(2, axis=2)[..., ::2],
        lambda x: (255 * x).astype(np.uint8).view(bool),
        lambda x: OnlyDLPack(x.astype(np.float32)),
        np.ndarray.tolist,
        unaligned,
    ],
)
def test_any_array_gives_the_same_bits(convert, learner, x, labels):
    assert_same(learner.grad(convert(x), labels).grads, learner.grad(x, labels).grads)


def test_results_belong_to_the_caller(learner, x, labels):
    first = learner.grad(x, labels)
    kept = {path: gradient.copy() for path, gradient in first.grads.items()}
    learner.grad(~x, labels)
    learner.parameters()["w_in"][:] = 0
    assert_same(first.grads, kept)
    assert_same(learner.grad(x, labels).grads, kept)
    assert np.shares_memory(np.from_dlpack(first.outputs), np.asarray(first))


def test_a_torch_head_sits_on_top(torch, learner, x, labels):
    spikes = torch.tensor(x, dtype=torch.bfloat16, requires_grad=True)
    outputs = torch.from_dlpack(learner.run(spikes).outputs).requires_grad_()
    torch.nn.functional.cross_entropy(
        outputs.flatten(0, 1), torch.tensor(labels).repeat(12)
    ).backward()
    expected = learner.grad(x, labels).grads
    for path, gradient in learner.backward(spikes, outputs.grad).grads.items():
        np.testing.assert_allclose(gradient, expected[path], atol=1e-6)
    with pytest.raises(TypeError, match="dense"):
        learner.run(spikes.to_sparse())


def test_state_belongs_to_one_learner_and_is_saved_in_mid_sequence(x, labels, tmp_path):
    model = Net()
    first, other = (
        st.compile(model, inputs=("batch", 9), loss=st.losses.cross_entropy) for _ in "12"
    )
    first.grad(x[:5], labels, carry=True)
    assert other.state() == {}
    first.save(tmp_path / "half.safetensors")
    loaded = st.load(tmp_path / "half.safetensors")
    assert_same(*(each.grad(x[5:], labels, carry=True).grads for each in (first, loaded)))
    recorded = other.run(x, record=["v", "z"]).recorded
    assert (first.state()["v"] == recorded["v"][-1]).all()
    assert (recorded["z"] == (recorded["v"] > 1)).all()
    first.reset([False, True, False])
    assert first.state()["v"].any(axis=1).tolist() == [True, False, True]
    other.set_state(first.state())
    assert (other.step(x[0]).outputs == first.step(x[0]).outputs).all()


def endless(x):
    return np.broadcast_to(x[0], (10**9, *x.shape[1:]))


def test_other_threads_run_and_ctrl_c_leaves_it_usable(ctrl_c, learner, x, labels):
    expected = learner.grad(x, labels).grads
    # The timer needs the GIL to fire at all.
    for call in (learner.run, lambda u, **options: learner.grad(u, labels, **options)):
        ctrl_c(0.1)
        with pytest.raises(KeyboardInterrupt):
            call(endless(x), keep_outputs=False)
    assert_same(learner.grad(x, labels).grads, expected)


def test_threads_take_turns(learner, x, labels):
    results = []
    batches = [x, np.tile(x, (9, 1, 1))]
    threads = [
        threading.Thread(
            target=lambda i=i: results.append((i % 2, learner.grad(batches[i % 2], labels)))
        )
        for i in range(16)
    ]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    assert len(results) == 16
    for which, result in results:
        assert_same(result.grads, learner.grad(batches[which], labels).grads)


def test_a_loss_may_hold_its_learner_but_not_use_it(x, labels):
    class Owner:
        def loss(self, y, target):
            self.learner.reset()

    owner = Owner()
    owner.learner = st.compile(Net(), inputs=("batch", 9), loss=owner.loss)
    with pytest.raises(ValueError, match="inside one of its own calls"):
        owner.learner.grad(x, labels)
    watch = weakref.ref(owner)
    del owner
    gc.collect()
    assert watch() is None


JUNK = [
    *(
        None,
        True,
        -1,
        0,
        2**40,
        2**63 - 1,
        -(2**63),
        10**400,
        1.5,
        float("nan"),
        1j,
        "",
        "?",
        "\0",
        "\ud800",
    ),
    *(
        b"x",
        (),
        [[1], [2, 3]],
        {},
        {1: 2},
        object(),
        len,
        np.zeros(0),
        np.zeros((0, 0, 9)),
        np.array(["a"]),
    ),
    *(
        np.ones((1,) * 32),
        np.ma.ones((12, 3, 9)),
        np.zeros(3, "M8[s]"),
        st.TracingInt("n"),
        st.State(1),
    ),
]


def test_no_argument_can_crash_it(learner, x, labels, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = learner.grad(x, labels).grads
    calls = [
        (st.compile, {"model": Net(), "inputs": ("batch", 9)}),
        (st.State, {"shape": 3}),
        (st.nn.Linear, {"inputs": 2, "outputs": 2}),
        (learner.grad, {"x": x, "targets": labels}),
        (learner.backward, {"x": x, "output_grads": np.ones((12, 3, 4))}),
        (learner.step, {"x": x[0]}),
        (learner.score, {"batches": [(x, labels)]}),
        *(
            (call, {})
            for call in (
                st.Param,
                st.load,
                st.TracingInt,
                st.TracingBool,
                st.TracingShape,
                st.surrogate,
            )
        ),
        *(
            (call, {})
            for call in (learner.set_state, learner.set_parameters, learner.reset, learner.save)
        ),
    ]
    refused = 0
    for call, good in calls:
        for name in inspect.signature(call).parameters:
            for junk in JUNK:
                try:
                    call(**good | {name: junk})
                except (TypeError, ValueError, MemoryError):
                    refused += 1
    assert refused > 800
    assert_same(learner.grad(x, labels).grads, expected)


def test_divergence_and_files_have_their_own_errors(learner, x, labels, tmp_path):
    learner.set_loss(lambda y, _: st.log(y - 1e6).sum(1))
    with pytest.raises(st.DivergenceError, match="NaN"):
        learner.grad(x, labels)
    with pytest.raises(st.FileError, match="absent"):
        st.load(tmp_path / "absent")


def compile_net(rule="d_rtrl", **options):
    return st.compile(Net(), rule, inputs=("batch", 9), loss=st.losses.cross_entropy, **options)


def test_step_warns_that_bptt_does_not_look_back(x, labels):
    learner = compile_net("bptt")
    learner.run(x, carry=True)
    with pytest.warns(UserWarning, match="bptt gives no credit to any earlier step"):
        assert not learner.step(0 * x[0], labels).grads["w_in"].any()
