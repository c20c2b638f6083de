"""Files that a release wrote. They never change, and every later release must go on from them."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import spiketrace as st

VERSION_1 = Path(__file__).parents[1] / "released" / "1"
RUNS, STREAMS = VERSION_1.with_name("runs"), VERSION_1.with_name("streams")


def assert_recorded_weights(learner, prefix, folder=VERSION_1):
    expected = np.load(folder / "expected.npz")
    paths = {name.removeprefix(prefix) for name in expected if name.startswith(prefix)}
    assert paths == set(learner.parameters())
    for path, values in learner.parameters().items():
        np.testing.assert_allclose(values, expected[prefix + path], atol=1e-9)


def start_from(checkpoint, folder):
    (folder / "run").mkdir()
    shutil.copy(checkpoint, folder / "run" / "model.safetensors")


def test_a_learner_saved_in_mid_stream_goes_on():
    data, learner = np.load(VERSION_1 / "data.npz"), st.load(VERSION_1 / "stream.safetensors")
    result = learner.train(data["x"].swapaxes(0, 1)[6:], data["y"], carry=True)
    np.testing.assert_allclose(
        result.outputs, np.load(VERSION_1 / "expected.npz")["outputs"], atol=1e-9
    )
    assert_recorded_weights(learner, "stream.")


def test_pickled_models_learners_and_losses_go_on():
    stored = pickle.loads((VERSION_1.with_name("pickles") / "objects.pickle").read_bytes())
    x = stored["x"]
    for name, expected in stored["outputs"].items():
        learner = st.compile(stored["models"][name], inputs=("batch", 3), dtype="float64")
        np.testing.assert_allclose(learner.run(x).outputs, expected, atol=1e-9, err_msg=name)
    result = stored["learner"].train(x, [0, 1], carry=True)
    np.testing.assert_allclose(result.outputs, stored["result"].outputs, atol=1e-9)
    assert stored["loss"].evaluate([[0.0, 0.0]]).loss == pytest.approx(np.log(2))


def test_a_run_resumes(command, tmp_path):
    start_from(VERSION_1 / "run.safetensors", tmp_path)
    assert (
        "after 1 epochs"
        in command("train", VERSION_1 / "data.npz", "--resume", "--epochs", 2).stderr
    )
    assert_recorded_weights(st.load(tmp_path / "run" / "model.safetensors"), "run.")


@pytest.mark.parametrize("form", ["whole", "samples"])
@pytest.mark.parametrize("kind", ["events", "array"])
def test_each_form_of_fingerprint_knows_its_data(form, kind, command, tmp_path):
    folder = VERSION_1.with_name("fingerprints")
    start_from(folder / f"{kind}_{form}.safetensors", tmp_path)
    arrays = np.load(folder / f"{kind}.npz")
    np.savez(tmp_path / "other.npz", x=arrays["x"][::-1], y=arrays["y"])
    assert "other inputs" in command("train", "other.npz", "--resume", status=1).stderr
    done = command("train", folder / f"{kind}.npz", "--resume", "--epochs", 2)
    assert "after 1 epochs" in done.stderr


@pytest.mark.parametrize("config", [(), ("--config", VERSION_1 / "gestures.toml")])
def test_a_run_on_spikingjellys_gestures_keeps_their_leading_silence(config, command, tmp_path):
    arrays = np.load(VERSION_1 / "gestures.npz")
    for k, events in enumerate(arrays["events"]):
        folder = tmp_path / f"events_np/train/{k % 2}"
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(folder / f"user01_led_{k}.npz", **dict(zip("txyp", events, strict=True)))
    (tmp_path / "run").mkdir()
    shutil.copy(VERSION_1 / "gestures.safetensors", tmp_path / "run" / "model.safetensors")
    for epochs in (2, 3):
        done = command("train", "events_np/train", "--resume", "--epochs", epochs, *config)
        assert f"after {epochs - 1} epochs" in done.stderr
    for path, values in st.load(tmp_path / "run" / "model.safetensors").parameters().items():
        np.testing.assert_allclose(values, arrays[path], atol=1e-9)


def test_a_stream_whose_states_were_in_a_list_keeps_its_groups_and_says_so(tmp_path):
    st.load(VERSION_1 / "listed.safetensors").save(tmp_path / "again.safetensors")
    expected = np.load(VERSION_1 / "listed.npz")
    for path in (VERSION_1 / "listed.safetensors", tmp_path / "again.safetensors"):
        learner = st.load(path)
        grads = learner.grad(expected["x"], expected["y"], carry=True).grads
        np.testing.assert_allclose(grads["w"], expected["w"], atol=1e-12)
        assert "states_kept_apart" in [found.kind for found in learner.report.diagnostics]


# In runs/ and streams/, what is expected is the result of the same work with no save in between.


def assert_has_entries(checkpoint, entries):
    content = checkpoint.read_bytes()
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    names = [*header, *header["__metadata__"]]
    assert [entry for entry in entries if not any(name.startswith(entry) for name in names)] == []


@pytest.mark.parametrize(
    ("name", "entries", "best_epoch"),
    [
        # Delays, running statistics, gelu, a sharpness that grows, settings for some parameters,
        # one_cycle and balanced classes.
        ("options", ["model.completion", "recipe.optimizer.parameters.1."], None),
        # Stopped after its best epoch, which only these entries still hold.
        ("best", ["run.best.", "run.best_epoch", "run.best_value"], 1),
        # Finished with an earlier epoch as its model, and now given more of them.
        ("finished", ["run.last."], 1),
        # Its file of rules is gone.
        ("program", ["model.program_loss.edges", "recipe.loss.program.file"], None),
    ],
)
@pytest.mark.filterwarnings("ignore:.*only through another matrix")
def test_a_run_ends_as_if_it_had_never_stopped(name, entries, best_epoch, tmp_path):
    assert_has_entries(RUNS / f"{name}.safetensors", entries)
    start_from(RUNS / f"{name}.safetensors", tmp_path)
    np.save(tmp_path / "sums.npy", np.load(VERSION_1 / "data.npz")["y"].reshape(-1, 2).sum(1))
    labels = tmp_path / "sums.npy" if name == "program" else None
    recipe = st.Recipe(overrides={"training.epochs": 4})
    run = recipe.train(VERSION_1 / "data.npz", labels, out=tmp_path / "run", resume=True)
    expected = np.load(RUNS / "expected.npz")[f"losses.{name}"]
    np.testing.assert_allclose([epoch.training.loss for epoch in run.history], expected, atol=1e-9)
    assert run.best_epoch == best_epoch
    assert_recorded_weights(run.learner, f"{name}.", RUNS)


def test_a_learner_that_left_its_run_keeps_its_classes_and_does_not_resume(tmp_path):
    assert_has_entries(RUNS / "left.safetensors", ["run.left", "recipe.data.class_list"])
    start_from(RUNS / "left.safetensors", tmp_path)
    with pytest.raises(ValueError, match="changed outside the run"):
        st.Recipe().train(VERSION_1 / "data.npz", out=tmp_path / "run", resume=True)
    run = st.Recipe().train(VERSION_1 / "data.npz", out=tmp_path / "new", init=tmp_path / "run")
    assert run.classes == ["a\nb", "c", "d"]


def test_a_pickled_recipe_trains(tmp_path):
    recipe = pickle.loads((VERSION_1.with_name("pickles") / "recipe.pickle").read_bytes())
    run = recipe.train(VERSION_1 / "data.npz", out=tmp_path)
    assert_recorded_weights(run.learner, "best.", RUNS)


def take_steps(learner, x, y):
    for step in x:
        learner.step(step, y)


def take_sparse_steps(learner, x, y):
    """Of 25 inputs, another five are used at each step."""
    take_steps(learner, [np.kron(np.arange(5) == t, step) for t, step in enumerate(x)], y)


def learn_late(learner, x, y):
    for step in x:
        learner.predict(step)
        learner.learn(y, delay=2)


def compare_steps(learner, x, y):
    told = (np.arange(len(x))[:, None] + y) % 2
    learner.train(x, np.where(np.arange(len(x))[:, None] % 3 == 0, told, -1), carry=True)


@pytest.mark.parametrize(
    ("name", "entries", "go_on"),
    [
        # Under neuron_rms, with rows that are behind with their updates.
        ("lazy", ["stream.lazy.0.weight/update_numbers"], take_sparse_steps),
        # In mid-window, with a scheduled constant, a transposed weight, bounds, a lifted bound,
        # fmod and states in a list.
        ("window", ["stream.pending.", "model.completion"], take_steps),
        # With steps that wait for their targets, and spikes on their way through delays.
        ("waiting", ["stream.pending."], learn_late),
        ("beliefs", ["model.program_loss.log_beliefs", "model.program_loss.label_"], compare_steps),
    ],
)
def test_a_stream_goes_on_as_if_it_had_never_stopped(name, entries, go_on):
    assert_has_entries(STREAMS / f"{name}.safetensors", entries)
    data, learner = np.load(VERSION_1 / "data.npz"), st.load(STREAMS / f"{name}.safetensors")
    go_on(learner, data["x"][:2, 5:].swapaxes(0, 1), data["y"][:2])
    assert_recorded_weights(learner, f"{name}.", STREAMS)


@pytest.mark.parametrize(
    ("name", "entries"),
    [
        ("events", ["run.stream.open.", "run.stream.before_open."]),
        ("series", ["run.stream.encoder", "recipe.data.input_names"]),
    ],
)
def test_a_live_stream_goes_on_as_if_it_had_never_stopped(name, entries, command, tmp_path):
    assert_has_entries(STREAMS / f"{name}.safetensors", entries)
    start_from(STREAMS / f"{name}.safetensors", tmp_path)
    done = command("train", "-", "--resume", "--json", stdin=(STREAMS / f"{name}.csv").read_text())
    steps = json.loads(done.stdout.splitlines()[-1])["steps"]
    assert steps == np.load(STREAMS / "expected.npz")[f"steps.{name}"]
    assert_recorded_weights(st.load(tmp_path / "run" / "model.safetensors"), f"{name}.", STREAMS)
