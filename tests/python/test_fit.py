import json
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from models import Net, separable

import spiketrace as st


def make_learner():
    return st.compile(
        Net(classes=3),
        inputs=("batch", 9),
        loss=st.losses.cross_entropy,
        window=1,
        optimizer=st.Optimizer("adam", 0.03),
    )


def in_batches(x, labels):
    return [(x[i : i + 10].swapaxes(0, 1), labels[i : i + 10]) for i in range(0, len(x), 10)]


def test_fit_learns_and_reports(rng):
    learner, seen = make_learner(), []
    held_out = in_batches(*separable(rng))
    history = learner.fit(
        in_batches(*separable(rng)),
        8,
        schedule=st.Schedule("cosine"),
        validation=held_out,
        on_batch=lambda _: seen.append(learner.execution_trace.events),
    )
    assert [epoch.number for epoch in history] == list(range(1, 9))
    assert history[-1].validation == learner.score(held_out)
    assert history[-1].validation.accuracy > 0.9
    assert (len(seen), min(seen) > 0) == (40, True)


@pytest.mark.parametrize("per_step", [False, True])
def test_a_data_loader_is_read_batch_first(torch, rng, per_step):
    x, labels = separable(rng)
    targets = np.tile(labels[:, None], 10) if per_step else labels
    data = torch.utils.data.TensorDataset(torch.tensor(x), torch.tensor(targets))
    from_loader, from_list = make_learner(), make_learner()
    from_loader.fit(torch.utils.data.DataLoader(data, batch_size=10), 2)
    from_list.fit(in_batches(x, labels), 2)
    assert (from_loader.parameters()["w_in"] == from_list.parameters()["w_in"]).all()
    with pytest.raises(ValueError, match="batch_first"):
        from_loader.fit(torch.utils.data.DataLoader(data, collate_fn=list))


def test_an_iterator_serves_one_epoch_and_its_errors_come_through(rng):
    def failing():
        yield from in_batches(*separable(rng))
        raise KeyError("gone")

    learner = make_learner()
    with pytest.raises(ValueError, match="iterator"):
        learner.fit(failing(), 2)
    with pytest.raises(KeyError, match="gone"):
        learner.fit(failing())
    assert len(learner.fit(iter(in_batches(*separable(rng))))) == 1


def test_the_command_scores_and_trains_a_python_model(rng, tmp_path):
    def command(*words):
        line = [sys.executable, "-m", "spiketrace", *words, "x.npy", "--labels", "y.npy", "--json"]
        return json.loads(subprocess.check_output(line, cwd=tmp_path))

    x, labels = separable(rng)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", labels)
    learner = make_learner()
    learner.save(tmp_path / "model.safetensors")
    before = command("eval", "model.safetensors")["loss"]
    assert before == pytest.approx(learner.score(in_batches(x, labels)).loss)
    command("train", "--init", "model.safetensors")
    assert (
        st.load(tmp_path / "run/model.safetensors").score(in_batches(x, labels)).loss < before / 2
    )


def test_plots(rng, x):
    matplotlib.use("agg")
    assert len(st.plot.raster(x, sample=1).collections[0].get_offsets()) == x[:, 1].sum()
    batches = in_batches(*separable(rng))
    history = make_learner().fit(batches, 2, validation=batches, metrics={"own": lambda *_: 0.25})
    curves = st.plot.learning_curve(history, "accuracy").lines
    assert list(curves[1].get_ydata()) == [epoch.validation.accuracy for epoch in history]
    assert list(st.plot.learning_curve(history, "own").lines[0].get_ydata()) == [0.25, 0.25]
    with pytest.raises(ValueError, match="give one of 'loss', 'accuracy', 'own'"):
        st.plot.learning_curve(history, "other")


def in_pairs(output):
    return st.sum(output.reshape((output.shape[0], 2, 2)), -1)


def margins(output, label):
    return st.sum(output * st.one_hot(label, 4), -1, keepdims=True) - output


def with_class_weights(output, label):
    weight = st.sum(st.one_hot(label, 4) * np.arange(1.0, 5), -1)
    return weight * st.losses.cross_entropy(output, label)


@pytest.mark.parametrize(
    ("loss", "largest_wins"),
    [
        (with_class_weights, True),
        (lambda output, label: st.sum((output - (label[:, None] == np.arange(4))) ** 2, -1), True),
        (lambda output, label: st.losses.cross_entropy(in_pairs(output), label), False),
        (lambda output, label: -st.sum(st.one_hot(label, 4) * st.log_softmax(output), -1), True),
        (lambda output, label: st.sum(st.relu(0.2 - margins(output, label)), -1), True),
        (lambda output, label: st.losses.cross_entropy(output * output, label), False),
        (lambda output, label: st.losses.cross_entropy(abs(output), label), False),
        (lambda output, label: st.losses.cross_entropy(output * np.arange(1, 5), label), False),
        (lambda output, label: st.losses.cross_entropy(output + np.arange(4) / 9, label), False),
        (lambda output, label: st.losses.cross_entropy(-output, label), False),
        (lambda output, label: st.losses.cross_entropy(output, 3 - label), False),
        (lambda output, label: (st.sum(output, -1) - label) ** 2, False),
    ],
)
def test_accuracy_under_a_custom_loss_is_right_or_absent(loss, largest_wins, x, tmp_path):
    labels = np.array([0, 1, 1])
    learner = st.compile(Net(), inputs=("batch", 9), loss=loss)
    right = np.mean(learner.run(x).outputs.sum(0).argmax(-1) == labels)
    expected = pytest.approx(right) if largest_wins else None
    assert learner.score([(x, labels)]).accuracy == expected
    learner.save(tmp_path / "model.safetensors")
    assert st.load(tmp_path / "model.safetensors").score([(x, labels)]).accuracy == expected
