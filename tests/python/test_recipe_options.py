"""What a TOML file can say about parameters, selection and the newer layers."""

import html
import json
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import spiketrace as st

CONFIG = """
model.layers = [
    {type = "scale", factor = 2, offset = [0, 0, 0, 0, 0, 0.5]},
    {type = "short_term_plasticity", utilization = 0.5},
    {type = "lif", size = 3, max_delay = 4, threshold = [0.2, 0.3, 0.4], tau = [2, 3, 4]},
    {type = "running_norm"},
    {type = "se_adlif", size = 5, weight_scale = 60, sharpness = 2, final_sharpness = 4},
    {type = "balanced_resonator", size = 4, threshold = 0.01, max_delay = 2, delay_per = "source"},
    {type = "rms_norm"},
    {type = "gelu"},
    {type = "silu"},
    {type = "readout", tau = 2},
]
loss.class_weights = "balanced"
schedule = {name = "one_cycle", peak = 0.25}
training = {epochs = 6, batch_size = 4, validation = 0.25, keep_best = true}

[optimizer]
learning_rate = 0.05
weight_decay = 0.01

[[optimizer.parameters]]
match = "*.delay"
learning_rate = 1
high = 1.5

[[optimizer.parameters]]
match = "4"
frozen = true
"""
PLAIN = """
model.layers = [{type = "lif", size = 8, weight_scale = 2}, {type = "readout", tau = 2}]
optimizer.learning_rate = 0.1
schedule.name = "constant"
training = {epochs = 40, batch_size = 4, validation = 0.25}
"""
DATA = ("x.npy", "y.npy")


pytestmark = pytest.mark.filterwarnings("ignore:.*only through another matrix")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    labels = np.arange(40) % 3
    np.save("x.npy", rng.random((40, 10, 6)) < 0.2 + 0.2 * np.eye(3)[labels].repeat(2, 1)[:, None])
    np.save("y.npy", labels)
    Path("a.toml").write_text(CONFIG)
    Path("plain.toml").write_text(PLAIN)


def checkpoint(folder):
    return Path(folder, "model.safetensors").read_bytes()


def stopping_after(number):
    def stop(epoch):
        if epoch.number == number:
            raise KeyboardInterrupt

    return stop


def test_the_settings_reach_their_parameters():
    trained = st.Recipe("a.toml").train(*DATA).learner.parameters()
    still = {"optimizer.learning_rate": 0, "optimizer.parameters.0.learning_rate": 0}
    initial = st.Recipe("a.toml", still).train(*DATA, out="still").learner.parameters()
    for path in (
        "2.input.delay",
        "2.input.weight",
        "5.input.delay",
        "4.neurons.a",
        "4.input.weight",
    ):
        assert (trained[path] == initial[path]).all() == path.startswith("4."), path
    assert (trained["2.input.delay"].shape, trained["5.input.delay"].shape) == ((6, 3), (5,))
    assert trained["2.input.delay"].max() <= 1.5


def test_such_a_run_resumes_to_the_same_bytes():
    st.Recipe("a.toml").train(*DATA, out="unbroken")
    with pytest.raises(KeyboardInterrupt):
        st.Recipe("a.toml").train(*DATA, on_epoch=stopping_after(4))
    for _ in range(2):
        st.Recipe().train(*DATA, resume=True)
        assert checkpoint("run") == checkpoint("unbroken")


def test_the_recipe_on_the_page_repeats_the_run():
    first = st.Recipe("a.toml").train(*DATA)
    shown = re.search(r"Recipe</h2>.*?<pre>(.*?)</pre>", Path("run/report.html").read_text(), re.S)
    Path("shown.toml").write_text(html.unescape(shown[1]))
    second = st.Recipe("shown.toml").train(*DATA, out="again")
    np.testing.assert_equal(second.learner.parameters(), first.learner.parameters())


def test_patience_stops_and_the_best_model_is_saved(command):
    history = st.Recipe("plain.toml").train(*DATA, out="all").history
    best = history[0]
    for epoch in history:
        if epoch.number <= best.number + 8 and epoch.validation.loss < best.validation.loss:
            best = epoch
    Path("plain.toml").write_text(PLAIN.replace("0.25", "0.25, keep_best = true, patience = 8"))
    done = command(
        "train", "x.npy", "--labels=y.npy", "--config=plain.toml", "--json", "--tensorboard"
    )
    printed = json.loads(done.stdout)
    assert (printed["best_epoch"], printed["epochs"]) == (best.number, best.number + 8)
    assert printed["validation_loss"] == best.validation.loss
    cut = st.Recipe("plain.toml", {"training.epochs": best.number}).train(*DATA, out="cut")
    np.testing.assert_equal(st.load("run/model.safetensors").parameters(), cut.learner.parameters())
    logged = EventAccumulator("run").Reload().Scalars("loss/validation")
    assert len(logged) == printed["epochs"]
    assert logged[best.number - 1].value == pytest.approx(best.validation.loss)


def test_a_run_that_kept_its_best_goes_on_from_its_last_epoch():
    def train(epochs, **where):
        settings = {"training.keep_best": True, "training.epochs": epochs}
        return st.Recipe("plain.toml", settings).train(*DATA, **where)

    train(20, out="unbroken")
    assert train(15).best_epoch < 15
    train(20, resume=True)
    assert checkpoint("run") == checkpoint("unbroken")


def test_a_layer_that_has_fallen_silent_is_named(recwarn):
    still = {"optimizer.learning_rate": 0, "training.epochs": 1}
    st.Recipe("plain.toml", still).train(*DATA)
    assert not recwarn
    with pytest.warns(UserWarning, match=r"8 of the 8 neurons of 0\.neurons.* weight_scale"):
        st.Recipe("plain.toml", {**still, "model.layers.0.weight_scale": 0.01}).train(*DATA)


def test_the_shd_recipe_trains_on_a_file_of_that_form_and_blends_it(rng):
    with h5py.File("made_up.h5", "w") as file:
        times = file.create_dataset("spikes/times", (12,), h5py.vlen_dtype("f4"))
        units = file.create_dataset("spikes/units", (12,), h5py.vlen_dtype("u2"))
        for sample in range(12):
            times[sample] = np.sort(rng.uniform(0, 0.2, 2000))
            units[sample] = rng.integers(700, size=2000)
        file["labels"] = np.arange(12) % 2

    def loss(blend):
        settings = {"training.epochs": 1, "augmentation.blend": blend}
        recipe = st.Recipe(Path(__file__).parents[2] / "examples/shd.toml", settings)
        return recipe.train("made_up.h5").history[0].training.loss

    assert loss(1) == loss(1) != loss(0)


def test_balanced_weights_are_the_inverse_counts():
    np.save("y.npy", np.minimum(np.arange(40) % 4, 2))
    settings = {"training.epochs": 2, "training.validation": 0}
    balanced, listed, alike = (
        st.Recipe("plain.toml", {**settings, "loss.class_weights": weights})
        .train(*DATA)
        .history[-1]
        .training.loss
        for weights in ("balanced", [2, 2, 1], [1, 1, 1])
    )
    assert balanced == pytest.approx(listed, rel=1e-5)
    assert balanced != pytest.approx(alike, rel=1e-3)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"optimizer.parameters.1.match": "4.Neurons"}, r"'4\.Neurons' matches no parameter"),
        ({"optimizer.parameters.2.frozen": True}, "match"),
        ({"model.layers.2.threshold": [1, 2]}, r"threshold.*3"),
        ({"model.layers.2.kernel": 3}, "kernel"),
        ({"model.layers.4.delay_per": "source"}, "delay_per"),
        ({"training.validation": 0}, "none is held out"),
        ({"training.keep_best": False, "training.monitor": "accuracy"}, "nothing depends on"),
        ({"loss.class_weights": [1, 2]}, r"2.*3"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(overrides, message):
    with pytest.raises(ValueError, match=message):
        st.Recipe("a.toml", overrides).train(*DATA)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    "line",
    [
        "model.inputs = []",
        "loss.class_weights = []",
        "model.layers = [{type = 'scale', factor = []}]",
        "model.layers = [{type = 'lif', size = 2, kernel = []}]",
        "model.layers = [{type = 'lif', size = 2, tau = []}]",
    ],
)
def test_no_other_list_may_be_empty(line):
    Path("b.toml").write_text(line)
    with pytest.raises(ValueError, match=r"b\.toml:1: .* is '\[\]'"):
        st.Recipe("b.toml").train(*DATA)


def test_a_config_can_drop_the_settings_that_it_inherits():
    st.Recipe("a.toml").train(*DATA, out="first")
    Path("b.toml").write_text("optimizer.parameters = []")
    assert list(st.Recipe().train(*DATA, init="first").learner.optimizer.parameters) == [
        "*.delay",
        "4",
    ]
    assert st.Recipe("b.toml").train(*DATA, init="first").learner.optimizer.parameters == {}


@pytest.mark.parametrize(
    ("line", "refusal"),
    [
        ("training.keep_best = false", None),
        ("training.keep_best = true", "keep_best is for data in files"),
        (
            'model.layers = [{type = "lif", size = 2, sharpness = 1, final_sharpness = 2}]',
            "a stream has none",
        ),
    ],
)
def test_a_stream_refuses_what_needs_an_end(command, tmp_path, line, refusal):
    (tmp_path / "b.toml").write_text(line)
    words = "train", "-", "--classes=2", "--config=b.toml"
    done = command(*words, stdin="1,0,0\n0,1,1\n", status=int(refusal is not None))
    assert refusal is None or refusal in done.stderr
