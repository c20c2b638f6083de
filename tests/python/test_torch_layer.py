"""A learner inside a torch model, and the tapes that it rests on."""

import copy
import importlib
import pickle

import numpy as np
import pytest
from models import Net

import spiketrace as st
from spiketrace import nn


def noisy(rule="d_rtrl", dropout=0.3, **options):
    model = nn.Sequential(
        nn.Linear(9, 8, weight_scale=3, seed=0),
        nn.Lif(8, tau=4),
        nn.Dropout(dropout),
        nn.LeakyReadout(8, 4, seed=0),
    )
    return st.compile(model, rule, inputs=("batch", 9), dtype="float64", **options)


def test_a_tape_gives_what_one_call_does(x, rng):
    weights = rng.normal(size=(12, 3, 4))
    expected, learner = noisy().backward(x, weights), noisy()
    forward = learner.forward(x, input_grads=True, record=["1.v"])
    found = pickle.loads(pickle.dumps(learner.backward(forward.tape, weights)))
    np.testing.assert_array_equal(forward.outputs, expected.outputs)
    np.testing.assert_allclose(found.grads["0.weight"], expected.grads["0.weight"], atol=1e-12)
    assert found.input_grads.shape == x.shape
    assert forward.recorded["1.v"].shape == (12, 3, 8)
    assert expected.tape is expected.input_grads is None
    with pytest.raises(ValueError, match="give carry and record to forward"):
        learner.backward(forward.tape, weights, carry=True)


def test_a_tape_works_on_a_gpu(gpu, x, rng):
    weights = rng.normal(size=(12, 3, 4))
    results = []
    for device in ("cpu", gpu):
        learner = st.compile(Net(), window=4, inputs=("batch", 9), device=device)
        results.append(learner.backward(learner.forward(x, input_grads=True).tape, weights))
    np.testing.assert_allclose(results[1].input_grads, results[0].input_grads, atol=1e-4)
    for path, values in results[0].grads.items():
        np.testing.assert_allclose(results[1].grads[path], values, atol=1e-4)


def test_an_encoder_and_a_head_get_torchs_own_gradients(torch):
    import torch_models

    torch.manual_seed(0)
    middle = torch_models.Tutorial()
    learner = st.compile(
        st.from_torch(middle, torch.rand(9, 2, 6), sequence=True), "bptt", inputs=("batch", 6)
    )
    encoder, head, layer = torch.nn.Linear(7, 6), torch.nn.Linear(3, 2), st.torch_layer(learner)
    x = 3 * torch.randn(20, 4, 7)

    def grads_through(between, owner):
        loss = head(between(encoder(x))).square().sum() + between(encoder(-x)).sum()
        wanted = [*encoder.parameters(), *head.parameters(), owner.fc1.weight, owner.fc2.bias]
        return torch.autograd.grad(loss, wanted)

    expected = grads_through(lambda y: middle(y)[0], middle)
    assert all(values.abs().max() > 0 for values in expected)
    torch.testing.assert_close(grads_through(layer, layer), expected, rtol=1e-4, atol=1e-4)


def test_torchs_optimiser_trains_it_within_its_bounds(torch, x, labels):
    model = Net()
    model.w_out = st.Param(abs(model.w_out.initial), low=0)
    layer = st.torch_layer(st.compile(model, inputs=("batch", 9)))
    optimizer = torch.optim.Adam(layer.parameters(), 0.05)
    losses = []
    for _ in range(40):
        loss = torch.nn.functional.cross_entropy(
            layer(torch.tensor(x)).mean(0), torch.tensor(labels)
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < 0.3 * losses[0]
    assert layer.update_learner().parameters()["w_out"].min() == 0
    twin = copy.deepcopy(layer)
    layer.load_state_dict({key: 0 * value for key, value in layer.state_dict().items()})
    assert not layer(torch.tensor(x)).any()
    assert twin(torch.tensor(x)).any()


def test_a_stream_in_pieces_has_the_gradient_of_the_whole(torch, x, rng, monkeypatch):
    # The dropout then draws on from piece to piece, as it does through the whole.
    monkeypatch.setattr(st.Learner, "reseed", lambda *_: None)
    weights = rng.normal(size=(12, 3, 4))
    expected = noisy().backward(x, weights * (np.arange(12) >= 2)[:, None, None])
    layer = st.torch_layer(noisy(), carry=True)
    x, weights = torch.tensor(x), torch.tensor(weights)
    with torch.no_grad():
        layer(x[:2])
    layer(x[2:3]).backward(weights[2:3])
    torch.cat([layer(x[3:7]), layer(x[7:])]).backward(weights[3:])
    for path, parameter in layer.named_parameters():
        np.testing.assert_allclose(parameter.grad, expected.grads[path], atol=1e-12)
    layer.reset()
    assert layer.learner.state() == {}


def test_eval_switches_dropout_off(torch, x):
    layer, expected = st.torch_layer(noisy()), noisy().run(x).outputs
    assert not np.array_equal(layer(torch.tensor(x)).detach(), expected)
    np.testing.assert_array_equal(layer.eval()(torch.tensor(x)).detach(), expected)
    with torch.no_grad():
        np.testing.assert_array_equal(layer(torch.tensor(x)), expected)


def test_random_numbers_follow_torchs_generator(torch, x):
    x = torch.tensor(x)

    def heads_gradient(call):
        torch.manual_seed(0)
        whole = torch.nn.Sequential(st.torch_layer(noisy()), torch.nn.Linear(4, 2).double())
        call(whole).square().sum().backward()
        return whole[1].weight.grad

    checkpoint = importlib.import_module("torch.utils.checkpoint").checkpoint
    recomputed = heads_gradient(lambda whole: checkpoint(whole, x, use_reentrant=False))
    assert torch.equal(recomputed, heads_gradient(lambda whole: whole(x)))
    assert not torch.equal(st.torch_layer(noisy())(x), st.torch_layer(noisy())(x))


def test_the_layers_parameters_are_the_ones_that_count(torch, x):
    learner = noisy(dropout=0)
    layer, other = st.torch_layer(learner), st.torch_layer(learner)
    expected = layer(torch.tensor(x))
    other.load_state_dict({key: 0 * value for key, value in other.state_dict().items()})
    assert not other(torch.tensor(x)).any()
    assert torch.equal(layer(torch.tensor(x)), expected)
    copied = st.torch_layer(noisy())
    st.to_torch(other, copied)
    assert not any(parameter.any() for parameter in copied.parameters())


def test_what_would_train_wrongly_is_refused(torch, x):
    with pytest.raises(ValueError, match="is a running statistic"):
        st.torch_layer(st.compile(nn.RunningNorm(3), inputs=("batch", 3)))
    with pytest.raises(ValueError, match="compile the learner without one"):
        st.torch_layer(noisy(optimizer=st.Optimizer()))
    with pytest.raises(ValueError, match=r"is torch\.float32, and its learner computes in float64"):
        st.torch_layer(noisy()).float()(torch.tensor(x))
    layer = st.torch_layer(noisy())
    with pytest.raises(TypeError, match="give a Tensor"):
        layer(x)
    y = layer(torch.tensor(x))
    with torch.no_grad():
        next(layer.parameters()).add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()
