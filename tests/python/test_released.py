"""Files that a release wrote. They never change, and every later release must go on from them."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import spiketrace as st

VERSION_1 = Path(__file__).parents[1] / "released" / "1"


def assert_recorded_weights(learner, prefix):
    expected = np.load(VERSION_1 / "expected.npz")
    paths = {name.removeprefix(prefix) for name in expected if name.startswith(prefix)}
    assert paths == set(learner.parameters())
    for path, values in learner.parameters().items():
        np.testing.assert_allclose(values, expected[prefix + path], atol=1e-9)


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
    (tmp_path / "run").mkdir()
    shutil.copy(VERSION_1 / "run.safetensors", tmp_path / "run" / "model.safetensors")
    assert (
        "after 1 epochs"
        in command("train", VERSION_1 / "data.npz", "--resume", "--epochs", 2).stderr
    )
    assert_recorded_weights(st.load(tmp_path / "run" / "model.safetensors"), "run.")


@pytest.mark.parametrize("form", ["whole", "samples"])
@pytest.mark.parametrize("kind", ["events", "array"])
def test_each_form_of_fingerprint_knows_its_data(form, kind, command, tmp_path):
    folder = VERSION_1.with_name("fingerprints")
    (tmp_path / "run").mkdir()
    shutil.copy(folder / f"{kind}_{form}.safetensors", tmp_path / "run" / "model.safetensors")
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
