"""Importing PyTorch modules. Each import checks itself in float64; these tests compare afresh."""

import copy
import importlib
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import spiketrace as st

if "CI" not in os.environ:
    pytest.importorskip("snntorch", reason="needs PyTorch; scripts/test all installs it")
torch = importlib.import_module("torch")
zoo = importlib.import_module("torch_models")
nn = torch.nn

pytestmark = pytest.mark.filterwarnings("error::UserWarning:test_from_torch")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


def imported(name):
    module, shape, options = zoo.MODELS[name]()
    return module, st.from_torch(module, torch.rand(shape), **options), options


def learner_of(model, rule="bptt", **options):
    return st.compile(model, rule, inputs=model.inputs, **options)


def in_torch(module, x, sequence=False, output=0, batch_first=False):
    def chosen(result):
        return result[output] if isinstance(result, tuple) else result

    if batch_first:
        return module(x.transpose(0, 1)).transpose(0, 1)
    if sequence:
        return chosen(module(x))
    outputs, state = [], ()
    for step in x:
        result = module(step, *state)
        if isinstance(module, nn.RNNCellBase):
            state = (result,)
        elif "norse" in type(module).__module__:
            state = result[1:]
        outputs.append(chosen(result))
    return torch.stack(outputs)


@pytest.mark.parametrize("name", zoo.MODELS)
def test_outputs_and_gradients_are_torchs_at_other_sizes(name):
    module, model, options = imported(name)
    learner = learner_of(model)
    module.eval()
    x = 2 * torch.rand(9 if "fixed" in name else 14, 5, *model.inputs[1:])
    expected = in_torch(module, x, **options)
    weights = torch.randn(expected.shape)
    expected.backward(weights)
    forward = learner.forward(x, training=False)
    assert expected.std() > 0
    np.testing.assert_allclose(forward.outputs, expected.detach(), atol=2e-5, rtol=1e-4)
    grads = learner.backward(forward.tape, weights).grads
    trained = {key: value for key, value in module.named_parameters() if value.requires_grad}
    assert grads.keys() == trained.keys()
    assert any(np.abs(values).max() > 0 for values in grads.values())
    for key, parameter in trained.items():
        if name == "snntorch_SSO" and key.startswith("0."):
            continue  # Its surrogate is random; the import's own check fixes the draws.
        wanted = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
        bound = 1e-3 * float(wanted.abs().max()) + 1e-6
        np.testing.assert_allclose(grads[key], wanted, atol=bound, err_msg=key)


@pytest.mark.parametrize("seed", range(24))
def test_convolutions_and_poolings_of_any_shape_are_torchs(seed):
    rng = np.random.default_rng(seed)

    def pair(least, most):
        return tuple(map(int, rng.integers(least, most + 1, 2)))

    channels, outputs = pair(1, 20)
    conv = nn.Conv2d(channels, outputs, pair(1, 4), pair(1, 1 + seed % 2), pair(0, 2), pair(1, 2))
    kind = nn.AvgPool2d if seed % 6 == 1 else nn.MaxPool2d
    module = nn.Sequential(conv, kind(2) if seed % 3 == 0 else kind(pair(1, 3), pair(1, 3)))
    # Sums of these are exact, so both sides see the same ties.
    conv.weight.data, conv.bias.data = (torch.randint_like(p, -8, 8) for p in conv.parameters())
    x = (torch.rand(3, 2, channels, *pair(11, 14)) < rng.choice([0.02, 0.5])).float()
    learner = learner_of(st.from_torch(module, x[0]))
    expected = in_torch(module, x.requires_grad_())
    weights = torch.randint_like(expected, -4, 4)
    expected.backward(weights)
    forward = learner.forward(x.detach(), input_grads=True)
    backward = learner.backward(forward.tape, weights)
    np.testing.assert_allclose(forward.outputs, expected.detach(), atol=1e-4)
    np.testing.assert_allclose(backward.grads["0.weight"], conv.weight.grad, atol=1e-4)
    np.testing.assert_allclose(backward.input_grads, x.grad, atol=1e-4)


class Leaky(st.Module):
    """snnTorch's, with its default surrogate."""

    def __init__(self, module):
        first, _, last = ([st.Param(p.detach().t()) for p in part.parameters()] for part in module)
        self.first, self.last, self.v = first, last, st.State(5)

    def step(self, x):
        reset = st.detach(st.spike(self.v - 1))
        beta = float(np.float32(0.9))
        self.v.value = beta * self.v + (x @ self.first[0] + self.first[1]) - reset
        return st.spike(self.v - 1, "arctan") @ self.last[0] + self.last[1]


@pytest.mark.parametrize("rule", ["d_rtrl", "pp_prop", "ostl_recurrent"])
def test_online_rules_see_the_neuron_that_one_would_write(rule, rng):
    module, model, _ = imported("snntorch_leaky")
    batch = rng.random((30, 3, 6)) < 0.4, np.array([0, 2, 1])
    options = {"inputs": ("batch", 6), "loss": st.losses.cross_entropy, "dtype": "float64"}
    found = st.compile(model, rule, **options).grad(*batch, record=["1.mem"])
    expected = st.compile(Leaky(module), rule, **options).grad(*batch, record=["v"])
    np.testing.assert_allclose(found.recorded["1.mem"], expected.recorded["v"], atol=1e-12)
    np.testing.assert_allclose(found.grads["0.weight"].T, expected.grads["first.0"], atol=1e-12)


@pytest.mark.parametrize(
    ("name", "states"),
    [
        ("snntorch_tutorial", {"lif1.mem", "lif2.mem"}),
        ("snntorch_synaptic", {"1.mem", "1.syn"}),
        ("spikingjelly_multi_step", {"2.v", "5.mask", "7.v", "_started"}),
        ("sinabs_lif", {"1.v_mem", "1.i_syn"}),
        ("norse_sequence", {"1.z", "1.v", "1.i", "3.v", "3.i"}),
    ],
)
def test_states_are_the_modules_own(name, states):
    _, model, _ = imported(name)
    learner = learner_of(model)
    learner.run(np.zeros((1, 2, *model.inputs[1:])), carry=True)
    assert learner.state().keys() == states


@pytest.mark.parametrize("name", ["snntorch_leaky", "spikingjelly_lif", "takes_its_threshold"])
def test_spikes_are_known_to_be_binary(name):
    module = zoo.MODELS[name]()[0]
    model = st.from_torch(module[:2] if name[0] == "s" else module, torch.rand(4, 6))
    # A History of spikes refuses what is not provably 0 or 1.
    as_bits = st.compile(st.nn.Sequential(model, st.nn.History(5, 1)), inputs=model.inputs)
    assert set(as_bits.run(3 * torch.randn(9, 4, 6)).outputs.flat) == {0, 1}


def test_the_module_and_torchs_random_numbers_are_left_alone():
    module, shape, _ = zoo.MODELS["snntorch_convolutions"]()
    module(torch.rand(shape))
    before = [(dict(vars(part)), dict(part._buffers)) for part in module.modules()]
    values = copy.deepcopy(module.state_dict())
    example, random_state = torch.rand(shape), torch.get_rng_state()
    st.from_torch(module, example)
    for part, (attributes, buffers) in zip(module.modules(), before, strict=True):
        for now, then in (vars(part), attributes), (part._buffers, buffers):
            assert now.keys() == then.keys()
            assert all(now[key] is then[key] for key in then)
    torch.testing.assert_close(module.state_dict(), values, rtol=0, atol=0)
    assert all(parameter.grad is None for parameter in module.parameters())
    assert torch.equal(torch.get_rng_state(), random_state)


@pytest.mark.parametrize("keeps_mask", [False, True])
def test_dropout_acts_only_while_learning(keeps_mask):
    dropout = (zoo.spikingjelly().layer if keeps_mask else nn).Dropout(0.25)
    learner = learner_of(st.from_torch(dropout, torch.zeros(1, 400)))
    x = np.ones((6, 3, 400))
    np.testing.assert_array_equal(learner.run(x).outputs, x)
    dropped = learner.forward(x).outputs
    np.testing.assert_allclose(np.unique(dropped), [0, 4 / 3])
    assert np.mean(dropped == 0) == pytest.approx(0.25, abs=0.04)
    assert np.array_equal(dropped[0], dropped[5]) == keeps_mask
    assert not np.array_equal(dropped[:, 0], dropped[:, 1])


@pytest.mark.parametrize(
    "noisy",
    [
        lambda x: x + torch.randn(x.shape),
        lambda x: x + 2 * torch.normal(1, 0.5, x.shape) - 2,
        lambda x: x + torch.empty_like(x).normal_(3, 2) / 2 - 1.5,
    ],
)
def test_noise_has_torchs_distribution(noisy):
    module = zoo.Calls(lambda _, x: noisy(x) + 10 * torch.bernoulli(x.detach()))
    model = st.from_torch(module, torch.zeros(5, 2, 50), sequence=True)
    y = learner_of(model).run(np.full((100, 4, 50), 0.2)).outputs
    assert np.mean(y > 5) == pytest.approx(0.2, abs=0.02)
    assert (y[y < 5].mean(), y[y < 5].std()) == pytest.approx((0.2, 1), abs=0.03)


def test_a_frozen_parameter_is_a_constant():
    module = zoo.around(nn.Tanh())
    module[0].requires_grad_(False)
    learner = learner_of(st.from_torch(module, torch.rand(1, 6)))
    assert learner.parameters().keys() == {"2.weight", "2.bias"}
    st.to_torch(learner, module)


def test_parameters_that_cannot_learn_draw_a_warning():
    module = zoo.around(zoo.snntorch().Leaky(0.9, init_hidden=True, surrogate_disable=True))
    with pytest.warns(
        UserWarning, match=r"no gradient reaches 0.bias, 0.weight.*surrogate"
    ) as caught:
        st.from_torch(module, torch.rand(1, 6))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("make", "sequence", "message"),
    [
        (lambda: zoo.MODELS["snntorch_leaky"]()[0], True, r"'1' \(Leaky\) will remember nothing"),
        (lambda: zoo.MODELS["spikingjelly_lif"]()[0], True, r"'1' \(LIFNode\) will remember"),
        (lambda: zoo.around(nn.GRUCell(5, 5)), False, r"'1' \(GRUCell\) will remember"),
        (lambda: zoo.around(nn.AlphaDropout()), False, "something else in eval mode"),
        (
            lambda: zoo.Calls(lambda self, x: x * self.gain, gain=torch.ones(6).requires_grad_()),
            False,
            "gain will be constant",
        ),
    ],
)
def test_what_a_user_would_not_expect_draws_a_warning(make, sequence, message):
    with pytest.warns(UserWarning, match=message):
        st.from_torch(make(), torch.rand((9, 4, 6) if sequence else (4, 6)), sequence=sequence)


def test_one_input_that_forward_repeats_is_given_at_every_step():
    tutorial = zoo.Tutorial()
    loops = zoo.Calls(lambda self, x: self.net([x] * 25)[1], net=tutorial)
    model = st.from_torch(loops, torch.rand(4, 6))
    x = torch.rand(7, 6)
    expected = loops(x)
    expected.sum().backward()
    found = learner_of(model).backward(x.expand(25, 7, 6), torch.ones(25, 7, 3))
    np.testing.assert_allclose(found.outputs, expected.detach(), atol=1e-4)
    np.testing.assert_allclose(found.grads["net.fc1.weight"], tutorial.fc1.weight.grad, rtol=1e-3)
    assert {name for name, held in vars(model).items() if isinstance(held, st.State)} == {
        "net.lif1.mem",
        "net.lif2.mem",
    }


def test_a_state_may_start_as_a_number():
    class Sums(nn.Linear):
        def forward(self, x, mem=0.0):
            return mem + super().forward(x), mem + 1 + 0 * super().forward(x)

    y = learner_of(st.from_torch(Sums(6, 2), torch.rand(4, 6))).run(np.zeros((4, 1, 6))).outputs
    np.testing.assert_allclose(np.diff(y, axis=0), 1, rtol=1e-6)


def test_other_networks_are_left_alone():
    other = zoo.MODELS["snntorch_leaky"]()[0]
    other(torch.rand(4, 6))
    potentials = other[1].mem
    imported("snntorch_reset_inside")
    assert other[1].mem is potentials


def test_a_root_of_spikes_imports_though_it_has_no_slope_at_zero():
    module = zoo.Calls(lambda self, x: self.fc(x.sqrt()), fc=zoo.strong())
    x = (torch.rand(3, 4, 6) < 0.5).float()
    found = learner_of(st.from_torch(module, x[0])).run(x).outputs
    np.testing.assert_allclose(found, module(x).detach(), atol=1e-5)


@pytest.mark.parametrize("inputs", [(5, 4, 2), (40,), (7,)])
def test_inputs_of_another_shape_are_refused_even_with_as_many_entries(inputs):
    model = st.from_torch(nn.Conv2d(2, 3, 3), torch.rand(1, 2, 5, 4))
    with pytest.raises(ValueError, match=r"imported for inputs of shape \('batch', 2, 5, 4\)"):
        st.compile(model, inputs=("batch", *inputs))


def test_a_quotient_that_rounds_up_to_a_whole_number_is_floored_as_in_torch():
    def forward(self, x):
        quotients = x.detach() // 0.1, x.div(-0.1, rounding_mode="floor").detach()
        return torch.cat([self.fc(x), x % 0.1, *quotients], -1)

    module = zoo.Calls(forward, fc=zoo.strong()).double()
    x = torch.arange(-3.0, 3).double().reshape(1, 1, 6)
    learner = learner_of(st.from_torch(module, torch.rand(2, 6)), dtype="float64")
    np.testing.assert_allclose(learner.run(x).outputs, module(x).detach(), atol=1e-12)


def test_an_example_must_be_one_array():
    with pytest.raises(TypeError, match=r"the example is None.*give one tensor or array"):
        st.from_torch(nn.Linear(6, 2), None)


def test_an_imported_model_and_its_checkpoint_need_no_torch(tmp_path):
    _, model, _ = imported("snntorch_convolutions")
    (tmp_path / "model").write_bytes(pickle.dumps(model))
    learner_of(model).save(tmp_path / "saved")
    program = """if True:
        import pickle, sys, numpy as np
        sys.modules["torch"] = None
        import spiketrace as st
        model, x = pickle.load(open("model", "rb")), np.ones((5, 1, 2, 9, 8))
        outputs = st.compile(model, inputs=model.inputs).run(x).outputs
        assert np.array_equal(outputs, st.load("saved").run(x).outputs)
        st.from_torch(None, x)"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert b'pip install "spiketrace[torch]"' in done.stderr.splitlines()[-1]


def test_a_linear_weight_has_torchs_shape_wherever_it_is_seen(tmp_path, rng):
    module, model, _ = imported("snntorch_leaky")
    learner = learner_of(model, "d_rtrl", loss=st.losses.cross_entropy, dtype="float64")
    x, labels = rng.random((20, 1, 6)) < 0.5, np.array([1])
    before, grads = module[0].weight.detach().numpy(), learner.grad(x, labels).grads
    np.testing.assert_array_equal(vars(model)["0.weight"].initial, before)
    learner.optimizer = st.Optimizer("sgd", 0.5)
    learner.apply(grads)
    learner.save(tmp_path / "saved")
    after = st.load(tmp_path / "saved").parameters()["0.weight"]
    np.testing.assert_allclose(after, before - 0.5 * grads["0.weight"], atol=1e-12)
    with pytest.raises(ValueError, match=r"give the parameter's shape, \[5, 6\]"):
        learner.set_parameters({"0.weight": before.T})

    runtime = importlib.import_module("onnxruntime")
    single = learner_of(model)
    st.to_onnx(single, tmp_path / "model.onnx")
    session = runtime.InferenceSession(tmp_path / "model.onnx")
    first, *states = session.get_inputs()
    feeds = {one.name: np.zeros((1, *one.shape[1:]), np.float32) for one in states}
    found = session.run(None, feeds | {first.name: np.full((1, 1, 6), 3, np.float32)})[0][0]
    np.testing.assert_allclose(found, module(torch.full((1, 6), 3.0)).detach(), atol=1e-6)


class Softmax(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x.softmax(-1))
    backward = staticmethod(lambda ctx, gradient: gradient - gradient.mean(-1, keepdim=True))


def hooked(self, x):
    y = self.fc(x)
    if y.requires_grad:
        y.register_hook(lambda gradient: 2 * gradient)
    return y


def writes_elsewhere(self, x, total=torch.zeros(6)):  # noqa: B008
    return x + total.add_(1)


def keeps_a_closure():
    calls = []
    return lambda self, x: calls.append(0) or len(calls) * x


def counting(self, x):
    return torch.stack([self.fc(step) * t for t, step in enumerate(x)])


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (lambda self, x: self.fc(x).sort().values, r"aten.sort in '1' \(Calls\), at HERE: it has"),
        (lambda self, x: self.fc(x) if x.sum() > 0 else x, r"in '1' .*HERE: Python reads"),
        (lambda self, x: x - x.mean(1, keepdim=True), r"aten.mean in '1' .*HERE: .* samples"),
        (lambda self, x: x - x.mean(0), r"aten.mean in '1' .*HERE: it mixes the steps"),
        (lambda self, x: x.roll(-1, 0), r"a later step|not do the same at every step"),
        (lambda self, x: Softmax.apply(x), r"Softmax in '1' .*: its backward is not"),
        (lambda self, x: self.fc.weight.data.clamp_(0).sum() * x, r"writes to .*'1.fc.weight'"),
        (lambda self, x: x * torch.arange(x.shape[1])[:, None], r"HERE: .* rows differ"),
        (lambda self, x: x + torch.rand(6), r"aten.rand .*HERE: all samples share its random"),
        (lambda self, x: x[:, :, [0, 2]], r"aten.index .*HERE: only a boolean mask"),
        (lambda self, x: self.fc(x).sum(0), r"must keep the axes of time and batch"),
        (lambda self, x: (self.fc(x) > 0).float(), r"no gradient reaches its output"),
        (lambda self, x: x / len(x), r"the output differs from torch's"),
        (lambda self, x: x / x.shape[1], r"the output differs from torch's"),
        (lambda self, x: (1 - x / 2).log() / len(x), r"the output differs from torch's"),
        (lambda self, x: x * (x.detach().numpy().max() < 9), r"Tensor.numpy .*HERE: Python reads"),
        (lambda self, x: x * (x.max().tolist() < 9), r"Tensor.tolist .*HERE: Python reads"),
        (lambda self, x: x.bfloat16().float(), r"HERE: rounding to torch.bfloat16"),
        (lambda self, x: x @ torch.ones(7, 2), r"rows of shape \[6\], it fails with '.*multiplied"),
        (lambda self, x: (-x).log(), r"on the example, its output is NaN"),
        (lambda self, x: (0 * self.fc(x)).sqrt(), r"in torch itself, the gradient of '1.fc.w"),
        (lambda self, x: torch.stack([x] * 5), r"since it repeats one input, give \[batch"),
        (lambda self, x: x[..., :0], r"result has shape \[9, 4, 0\]"),
        (hooked, r"Tensor.register_hook in '1' .*: the hook changes a gradient"),
        (writes_elsewhere, r"aten.add in '1' .*: it writes to a tensor that the module does not"),
        (keeps_a_closure(), r"other outputs when it is run again"),
        (counting, r"does not do the same at every step"),
    ],
)
def test_what_cannot_be_imported_is_refused_by_name(forward, message):
    module = nn.Sequential(nn.Identity(), zoo.Calls(forward, fc=zoo.strong()))
    here = f"{forward.__code__.co_filename}:{forward.__code__.co_firstlineno}"
    weight = module[1].fc.weight.clone()
    with pytest.raises(ValueError, match=message.replace("HERE", here)):
        st.from_torch(module, torch.rand(9, 4, 6), sequence=True)
    assert torch.equal(module[1].fc.weight, weight)


class Masked(nn.Linear):
    def forward(self, x, mask=None):
        return super().forward(x)


class Keyword(nn.Linear):
    def forward(self, x, *, state=None):
        return super().forward(x)


def clipped():
    module = nn.Linear(6, 2)
    module.weight.register_hook(lambda gradient: gradient.clamp(-1e4, 1e4))
    return module


def doubled():
    module = nn.Linear(6, 2)
    module.register_full_backward_hook(lambda _, gradients, __: (2 * gradients[0],))
    return module


@pytest.mark.parametrize(
    ("make", "shape", "options", "message"),
    [
        (lambda: nn.BatchNorm1d(6), (4, 6), {}, r"BatchNorm1d, at .*call eval\(\)"),
        (
            lambda: nn.Sequential(nn.ConvTranspose1d(2, 2, 2)),
            (4, 2, 6),
            {},
            "a transposed convolution",
        ),
        (lambda: nn.MaxPool1d(2, ceil_mode=True), (4, 2, 5), {}, "ceil_mode"),
        (lambda: nn.GRU(6, 2, batch_first=True), (9, 4, 6), zoo.LOOPS, "batch_first=True"),
        (lambda: nn.GRU(6, 2, bidirectional=True), (9, 4, 6), zoo.LOOPS, "every step|later step"),
        (lambda: zoo.spikingjelly().neuron.PSN(9), (9, 4, 6), zoo.LOOPS, "addmm in PSN.* mixes"),
        (lambda: Masked(6, 2), (4, 6), {}, "also takes 'mask'"),
        (lambda: Keyword(6, 2), (4, 6), {}, "also takes 'state'"),
        (clipped, (4, 6), {}, "a hook on 'weight' does more than scale"),
        (doubled, (4, 6), {}, "the input's gradient differs from torch's by 0.5"),
        (lambda: nn.LazyLinear(2), (4, 6), {}, "call it once first"),
        (lambda: nn.Linear(6, 2), (6,), {}, r"give \[batch, features"),
        (lambda: nn.Linear(6, 2), (4, 6), {"output": 1}, "output is 1"),
    ],
)
def test_modules_and_arguments_that_are_refused(make, shape, options, message):
    with pytest.raises(ValueError, match=message):
        st.from_torch(make(), torch.rand(shape), **options)


def test_what_the_output_does_not_need_may_be_anything():
    def forward(self, x):
        self.ranks = x.argsort()
        return self.fc(x)

    assert st.from_torch(zoo.Calls(forward, fc=zoo.strong()), torch.rand(2, 6)).inputs[1:] == (6,)


def test_to_torch_writes_all_or_nothing():
    module, model, _ = imported("snntorch_leaky")
    learner = learner_of(model)
    learner.set_parameters({key: 2 * value for key, value in learner.parameters().items()})
    other = nn.Sequential(zoo.strong(), nn.Tanh(), nn.Linear(5, 4))
    weight = other[0].weight.clone()
    with pytest.raises(ValueError, match=r"'2.bias' has shape \[3\] here and \[4\]"):
        st.to_torch(learner, other)
    assert torch.equal(other[0].weight, weight)
    expected = 2 * module[0].weight
    st.to_torch(learner, module)
    assert torch.equal(module[0].weight, expected)


@pytest.mark.slow
def test_a_tutorials_network_learns_digits_and_goes_back(data):
    with pytest.warns(UserWarning, match="after the last step are cut off"):
        digits = st.load_dataset(data / "nmnist/Train", binning=st.Binning(0.02, 15, layout="pyx"))
    x, labels = torch.tensor(digits.inputs).float().flatten(2), digits.targets
    module = zoo.Tutorial(None, x.shape[-1], 64, 10)
    model = st.from_torch(module, x[:, :2], sequence=True, output=1)
    learner = learner_of(model, loss=st.losses.cross_entropy)
    order = np.random.default_rng(0).permutation(len(labels))
    batches = [(x[:, part].numpy(), labels[part]) for part in order[:320].reshape(20, 16)]
    learner.fit(batches, 8, optimizer=st.Optimizer("adam", 0.005))
    st.to_torch(learner, module)
    held_out = order[320:]
    ours = learner.run(x[:, held_out]).outputs.sum(0).argmax(-1)
    np.testing.assert_array_equal(module(x[:, held_out])[1].sum(0).argmax(-1), ours)
    assert np.mean(ours == labels[held_out]) > 0.6
