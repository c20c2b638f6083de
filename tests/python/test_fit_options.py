"""Early stopping, metrics, class weights, the progress bar, TensorBoard and blending."""

import io
import types

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import spiketrace as st


def make_learner(rate=0.1):
    return st.compile(
        st.nn.Linear(2, 2, seed=0),
        inputs=("batch", 2),
        loss=st.losses.cross_entropy,
        dtype="float64",
        optimizer=st.Optimizer("sgd", rate),
    )


X = np.tile(np.eye(2)[[0, 1, 1, 1]], (3, 1, 1))
LABELS = np.array([0, 1, 1, 1])
TRAINING = [(X, LABELS)]
# Training makes the model ever surer, which helps here only at first.
HELD_OUT = [(X, LABELS), (X, LABELS), (X, 1 - LABELS)]


def test_patience_stops_and_the_best_epoch_is_kept():
    whole = make_learner().fit(TRAINING, 60, validation=HELD_OUT)
    best = min(whole, key=lambda epoch: epoch.validation.loss)
    assert 1 < best.number < 50
    learner = make_learner()
    history = learner.fit(TRAINING, 60, validation=HELD_OUT, patience=3, keep_best=True)
    assert len(history) == best.number + 3
    assert [epoch.is_best for epoch in history[-4:]] == [True, False, False, False]
    assert learner.score(HELD_OUT) == best.validation


def test_the_best_epoch_outlasts_a_divergence():
    learner, scores = make_learner(), []

    def spoil(epoch):
        scores.append(epoch.validation)
        if epoch.number == 2:
            learner.set_parameters({"weight": [[1e308, -1e308]] * 2})

    with pytest.raises(st.DivergenceError):
        learner.fit(TRAINING, 5, validation=HELD_OUT, keep_best=True, on_epoch=spoil)
    assert learner.score(HELD_OUT) == min(scores, key=lambda score: score.loss)


def test_a_metric_is_the_mean_over_samples_and_can_be_monitored():
    metrics = {"ones": lambda _, labels, __: labels.mean(), "size": lambda y, *_: np.abs(y).mean()}
    learner = make_learner()
    history = learner.fit(
        [(X, LABELS), (X[:, :1], LABELS[:1])],
        6,
        validation=HELD_OUT,
        metrics=metrics,
        monitor="size",
        lower_is_better=True,
        keep_best=True,
    )
    assert history[0].training.metrics["ones"] == pytest.approx(3 / 5)
    sizes = [epoch.validation.metrics["size"] for epoch in history]
    assert learner.score(HELD_OUT, metrics=metrics).metrics["size"] == min(sizes) < max(sizes)


@pytest.mark.parametrize("per_step", [False, True])
def test_a_class_weight_counts_as_so_many_copies(per_step):
    def batch(samples):
        return X[:, samples], np.tile(LABELS[samples], (3, 1)) if per_step else LABELS[samples]

    weighted, copied = make_learner(), make_learner()
    history = weighted.fit([batch([0, 1, 2, 3])], 3, class_weights=[3, 1])
    expected = copied.fit([batch([0, 0, 0, 1, 2, 3])], 3)
    assert history[-1].training.loss == pytest.approx(expected[-1].training.loss)
    np.testing.assert_allclose(weighted.parameters()["weight"], copied.parameters()["weight"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"patience": 2}, "validation data"),
        ({"patience": 0, "validation": HELD_OUT}, "patience is 0"),
        ({"monitor": "acuracy", "keep_best": True}, "acuracy.*accuracy"),
        ({"monitor": "accuracy"}, "nothing depends on it"),
        ({"monitor": "m", "keep_best": True, "metrics": {"m": max}}, "lower_is_better"),
        ({"class_weights": [1, 2, 3]}, "3.*2"),
        ({"class_weights": []}, "class_weights"),
        ({"class_weights": [1, -2]}, "-2"),
    ],
)
def test_mistakes_are_refused_before_any_training(options, message):
    learner = make_learner()
    with pytest.raises(ValueError, match=message):
        learner.fit(TRAINING, **options)
    np.testing.assert_equal(learner.parameters(), make_learner().parameters())


def test_a_metric_that_is_never_a_number_chooses_nothing():
    selection = {"monitor": "m", "lower_is_better": True, "keep_best": True}
    with pytest.raises(ValueError, match="NaN after every epoch"):
        make_learner().fit(
            TRAINING, validation=HELD_OUT, metrics={"m": lambda *_: np.nan}, **selection
        )


def test_the_bar_is_shown_when_asked_for_and_not_in_a_pipe(capsys):
    make_learner().fit(TRAINING * 2, 3)
    assert capsys.readouterr().err == ""
    make_learner().fit(TRAINING * 2, 3, validation=HELD_OUT, progress=True)
    last = capsys.readouterr().err.split("\r")[-1]
    assert all(part in last for part in ("epoch 3", "6/6", "val_accuracy="))


def test_a_fit_needs_nothing_of_standard_error(monkeypatch):
    closed = io.StringIO()
    closed.close()
    for stream in (None, closed, types.SimpleNamespace(write=print)):
        monkeypatch.setattr("sys.stderr", stream)
        assert len(make_learner().fit(TRAINING, 2)) == 2


@pytest.mark.parametrize("weights", [{2, 1}, np.array(2.0)])
def test_class_weights_must_be_in_an_order(weights):
    with pytest.raises(TypeError, match=r"class_weights is .*give a list of numbers"):
        make_learner().fit(TRAINING, class_weights=weights)


def test_tensorboard_reads_the_log(tmp_path):
    metrics = {"naïve": lambda *_: 0.25}
    history = make_learner().fit(
        TRAINING, 200, validation=HELD_OUT, metrics=metrics, tensorboard=tmp_path / "log"
    )
    log = EventAccumulator(str(tmp_path / "log")).Reload()
    assert [event.step for event in log.Scalars("loss/training")] == list(range(1, 201))
    found = [event.value for event in log.Scalars("loss/validation")]
    assert found == pytest.approx([epoch.validation.loss for epoch in history])
    assert log.Scalars("naïve/validation")[0].value == 0.25


def test_a_blend_has_half_of_two_aligned_samples_of_one_class():
    x = np.zeros((30, 3, 3000), bool)
    for sample, step in enumerate([5, 20, 11]):
        x[step, sample, 1000 * sample : 1000 * (sample + 1)] = True
    blended = st.augment(x, blend=1, labels=[0, 0, 1], seed=0).reshape(30, 3, 3, 1000).sum(3)
    assert blended[5, 0].sum() == blended[:, 0].sum()
    assert blended[5, 0] == pytest.approx([500, 500, 0], rel=0.12)
    assert blended[11, 2].tolist() == [0, 0, 1000]  # It has no partner.
    with pytest.raises(ValueError, match="label"):
        st.augment(x, blend=0.5)
