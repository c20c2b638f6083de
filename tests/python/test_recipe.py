import copy
import csv
import json
import logging
import multiprocessing
import pickle
import re
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import spiketrace as st

CONFIG = """
model.layers = [{type = "dropout"}, {type = "lif", size = 8}, {type = "readout", tau = 2}]
optimizer.learning_rate = 0.05
schedule.name = "exponential"
training = {epochs = 3, batch_size = 4, validation = 0.25}
"""
DATA = ("x.npy", "y.npy")
TRAIN = ("train", "x.npy", "--labels", "y.npy", "--config", "a.toml")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    labels = np.arange(24) % 3
    np.save("x.npy", rng.random((24, 10, 6)) < 0.1 + 0.8 * np.eye(3)[labels].repeat(2, 1)[:, None])
    np.save("y.npy", labels)
    Path("a.toml").write_text(CONFIG)


def checkpoint(folder):
    return Path(folder, "model.safetensors").read_bytes()


def metadata(folder):
    content = checkpoint(folder)
    return json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]


def metrics(folder):
    with Path(folder, "metrics.csv").open() as file:
        return [{**row, "seconds": None} for row in csv.DictReader(file)]


def test_both_fronts_leave_the_same_folder(command):
    flags = ("--test", "x.npy", "--test-labels", "y.npy", "--rule", "pp_prop", "--seed", 3)
    printed = json.loads(command(*TRAIN, *flags, "--json").stdout)
    Path("run").rename("command")
    heard = []
    recipe = st.Recipe("a.toml", {"rule.name": "pp_prop", "training.seed": 3})
    run = recipe.train(*DATA, test="x.npy", test_labels="y.npy", on_epoch=heard.append)

    assert checkpoint("run") == checkpoint("command")
    assert metrics("run") == metrics("command")
    assert Path("run/report.html").read_text() == Path("command/report.html").read_text()
    assert run.model == Path(printed["model"])
    assert run.test == st.Score(printed["test_loss"], printed["test_accuracy"])
    assert run.validation.loss == printed["validation_loss"]
    assert run.history == heard
    assert [e.training.loss for e in heard] == [float(m["train_loss"]) for m in metrics("command")]
    np.testing.assert_equal(run.learner.parameters(), st.load(run.model).parameters())
    batch = np.load("x.npy").swapaxes(0, 1), np.load("y.npy")
    assert run.learner.score([batch]).accuracy == run.test.accuracy


def test_both_fronts_train_a_saved_model_further_alike(command):
    st.Recipe("a.toml").train(*DATA, out="first")
    command(*TRAIN, "--init", "first", "--rule", "e_prop", "--out", "command")
    with pytest.warns(UserWarning, match=r"\[model\] in a.toml is not used") as caught:
        st.Recipe("a.toml", {"rule.name": "e_prop"}).train(*DATA, init="first")
    assert caught[0].filename == __file__
    assert checkpoint("run") == checkpoint("command")


def test_each_front_resumes_the_other(command):
    unbroken = st.Recipe("a.toml").train(*DATA, out="unbroken")
    command(*TRAIN, "--epochs", 1)
    st.Recipe(overrides={"training.epochs": 2}).train(*DATA, resume=True)
    assert "after 2 epochs" in command(*TRAIN, "--resume").stderr
    assert checkpoint("run") == checkpoint("unbroken")
    assert st.Recipe().train(*DATA, resume=True).history == unbroken.history


def test_ctrl_c_leaves_a_run_that_resumes_exactly(ctrl_c, caplog):
    """The signal comes from a thread, which can run only because training releases the GIL."""
    recipe = st.Recipe("a.toml", {"training.epochs": 20_000, "training.batch_size": 1})

    def interrupt():
        while not Path("run/model.safetensors").exists():
            time.sleep(0.01)
        ctrl_c(0)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        recipe.train(*DATA)
    stopped = metadata("run")
    epochs, batches = int(stopped["run.epoch"]), int(stopped["run.batch"])

    def stop(epoch):
        if epoch.number > epochs:
            raise KeyboardInterrupt

    with caplog.at_level(logging.INFO, "spiketrace"), pytest.raises(KeyboardInterrupt):
        recipe.train(*DATA, resume=True, on_epoch=stop)
    assert f"after {epochs} epochs and {batches} batches" in caplog.text
    with pytest.raises(KeyboardInterrupt):
        recipe.train(*DATA, out="unbroken", on_epoch=stop)
    assert checkpoint("run") == checkpoint("unbroken")
    assert metrics("run") == metrics("unbroken")


def test_overrides_read_as_the_same_values_in_a_file_do():
    Path("b.toml").write_text(
        CONFIG.replace("size = 8", 'size = 5, bias = false, reset = "zero"')
        + 'model.inputs = [3, 2]\noptimizer.clip_norm = "none"\noptimizer.epsilon = 1e-7'
    )
    overrides = {
        "model.layers.1.size": np.int64(5),
        "model.layers.1.bias": False,
        "model.layers.1.Reset": "Zero",
        "model.inputs": np.array([3, 2]),
        "optimizer.clip_norm": None,
        "optimizer.epsilon": 1e-7,
    }
    st.Recipe("a.toml", overrides).train(*DATA, out="a")
    st.Recipe("b.toml").train(*DATA, out="b")
    a, b = ({k: v for k, v in metadata(run).items() if k.startswith("recipe.")} for run in "ab")
    assert a == b
    assert a["recipe.model.layers.1.size"] == "5"


def test_a_key_that_is_overridden_twice_is_refused():
    with pytest.raises(ValueError, match=r"training\.seed is also set"):
        st.Recipe(overrides={"training.seed": 1, "Training.Seed": 2})


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_trains_alike_without_the_file_and_still_names_its_lines(twin_of):
    folder = Path("caf\udce9")
    folder.mkdir()
    Path("a.toml").rename(folder / "a.toml")
    Path("wrong.toml").write_text(CONFIG + "rule.windows = 2")
    recipe, wrong = st.Recipe(folder / "a.toml", {"training.seed": 2}), st.Recipe("wrong.toml")
    (folder / "a.toml").unlink()
    recipe.train(*DATA, out="own")
    twin_of(recipe).train(*DATA, out="twin")
    assert checkpoint("twin") == checkpoint("own")
    with pytest.raises(ValueError, match=r"wrong\.toml:6: unknown key 'windows'"):
        twin_of(wrong).train(*DATA)


def test_a_sweep_runs_in_other_processes():
    recipe = st.Recipe("a.toml", {"training.seed": 5})
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        run = pool.apply(recipe.train, DATA, {"out": "far"})
    assert run.history == recipe.train(*DATA).history
    np.testing.assert_equal(run.learner.parameters(), st.load("run/model.safetensors").parameters())


def test_the_compilers_warnings_are_pythons(capfd):
    Path("a.toml").write_text('model.layers = [{type = "linear"}]')
    with pytest.warns(UserWarning, match=r"a.toml:1: '0.\w+' reaches no hidden state"):
        st.Recipe("a.toml").train(*DATA)
    assert capfd.readouterr() == ("", "")


def test_classes_keep_their_names():
    Path("y.csv").write_text("id,label\n" + "1,up\n2,down\n3,still\n" * 8)
    assert st.Recipe("a.toml").train("x.npy", "y.csv").classes == ["down", "still", "up"]


@pytest.mark.parametrize(
    ("overrides", "arguments", "error", "message"),
    [
        ({"training.epoch": 1}, {}, ValueError, r"test_recipe.py:\d+: .*did you mean 'epochs'"),
        ({"training.epochs": 0}, {}, ValueError, "training.epochs is '0'"),
        ({"rule.name": "bptt", "rule.window": 2}, {}, ValueError, "unknown key 'window'"),
        ({"optimizer.name": "neuron_rms", "optimizer.beta1": 0.5}, {}, ValueError, "key 'beta1'"),
        ({"training": {"epochs": 1}}, {}, TypeError, "dotted key"),
        ({}, {"data": "absent.npy"}, st.FileError, "absent.npy"),
        ({}, {"data": np.zeros(3)}, TypeError, "data is .* give a path"),
        ({}, {"labels": None}, ValueError, "with labels=, or for test= with test_labels="),
        ({}, {"test_labels": "y.npy"}, ValueError, "test_labels is given without test"),
        ({}, {"out": "x.npy/run"}, st.FileError, "choose another with out="),
        ({}, {"checkpoint_every": -1}, ValueError, "checkpoint_every is -1"),
    ],
)
def test_a_mistake_is_named_in_pythons_terms_and_writes_nothing(
    overrides, arguments, error, message
):
    with pytest.raises(error, match=message) as caught:
        st.Recipe("a.toml", overrides).train(**{"data": "x.npy", "labels": "y.npy", **arguments})
    assert not re.search(r" --\w", str(caught.value))
    assert not Path("run").exists()


def test_a_changed_run_is_not_resumed():
    st.Recipe("a.toml").train(*DATA)
    with pytest.raises(ValueError, match=r"training.seed was 0 and is now 1.* give init="):
        st.Recipe("a.toml", {"training.seed": 1}).train(*DATA, resume=True)


@pytest.mark.filterwarnings("ignore:.*reaches no hidden state")
def test_divergence_names_the_last_good_checkpoint():
    np.save("y.npy", np.full(24, 0.5))
    overrides = {
        "model.layers.0.type": "linear",
        "optimizer.name": "sgd",
        "optimizer.learning_rate": 100,
        "optimizer.clip_norm": None,
        "training.epochs": 1000,
    }
    with pytest.raises(st.DivergenceError, match="last good checkpoint"):
        st.Recipe(overrides=overrides).train(*DATA)


def test_an_error_of_the_callback_passes_untouched_and_frees_the_folder():
    def complain(epoch):
        raise ValueError("no --out", epoch.number)

    with pytest.raises(ValueError, match="no --out") as caught:
        st.Recipe("a.toml").train(*DATA, on_epoch=complain)
    assert caught.value.args == ("no --out", 1)
    assert len(st.Recipe("a.toml").train(*DATA, resume=True).history) == 3
