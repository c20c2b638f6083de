"""A setting or a flag that a mode cannot use is named. Most of them the first release let pass."""

import json
from pathlib import Path

import numpy as np
import pytest

import spiketrace as st

MODEL = 'model.layers = [{type = "lif", size = 4}, {type = "readout"}]\n'
STEPS = "1,0,1\n0,1,0\n"
EVENTS = "t,x,y,p,label\n0,0,0,1,0\n30000,1,0,1,1\n"
STREAM = ("train", "-", "--classes", 2, "--config", "a.toml")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    np.savez("data.npz", x=rng.random((4, 5, 2)) < 0.5, y=[0, 1, 0, 1])
    Path("steps.csv").write_text("1,0\n0,1\n")
    Path("a.toml").write_text(MODEL)
    st.Recipe("a.toml", {"training.epochs": 1}).train("data.npz", out="first")


@pytest.mark.parametrize(
    ("settings", "flags", "rows", "message"),
    [
        ("augmentation = {shift = 2, jitter = 0}", [], STEPS, "so augmentation.shift is not"),
        ("loss.last = 1\ntraining.epochs = 3", [], STEPS, "so loss.last, training.epochs are not"),
        ('schedule.name = "cosine"', [], STEPS, "constant, so schedule.name is not"),
        ("binning.steps = 1", [], STEPS, "binning.steps does not end a stream"),
        ("", ["--steps", 1], STEPS, "--steps does not end a stream"),
        ("cochlea.bands = 8", [], STEPS, "[cochlea] is not"),
        ("", ["--downsample", 2], STEPS, "so [binning], --time-unit and --index-base are not"),
        ("", ["--sensor", "2,1", "--encode", "delta"], EVENTS, "the encoding is not"),
        ("", ["--reset", "zero"], STEPS, "--reset is not"),
        ('loss.name = "squared_error"', [], STEPS, "values, so --classes is not"),
        (MODEL.replace('"readout"', '"readout", size = 3'), [], STEPS, "--classes 2 is not"),
        ("", ["--resume"], STEPS, "holds no checkpoint yet"),
    ],
)
def test_a_stream_names_what_it_does_not_use(settings, flags, rows, message, command):
    Path("a.toml").write_text(settings if "layers" in settings else MODEL + settings)
    assert message in command(*STREAM, *flags, stdin=rows).stderr


def test_a_stream_is_silent_on_what_is_switched_off_or_inherited(command):
    Path("a.toml").write_text('augmentation.shift = 0\nschedule.name = "constant"')
    assert "not used" not in command(*STREAM, "--init", "first", stdin=STEPS).stderr


def test_a_stream_refuses_what_no_release_has_let_pass(command):
    refused = command(*STREAM, "--variable", "spikes", stdin=STEPS, status=1)
    assert "leave --variable out" in refused.stderr
    Path("a.toml").write_text("augmentation.blend = 0.5")
    assert "augmentation.blend is for data in" in command(*STREAM, stdin=STEPS, status=1).stderr


def test_a_stream_gives_its_counters(command):
    result = command(*STREAM, "--stats", "--json", stdin=STEPS).stdout.splitlines()[-1]
    assert json.loads(result)["trace"]["launches"] > 0
    assert "launches" in command(*STREAM, "--stats", stdin=STEPS).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train --config a.toml --epochs 1 --steps 9 --time-unit s", "so --steps, --time-unit are"),
        ("train data.npz --config a.toml --reset zero", "so --reset is not"),
        ("train data.npz --config a.toml --downsample 2", "applies only to spike times"),
        ("eval first data.npz --crop 0,0,1,1", "applies only to spike times"),
        ("run first data.npz --downsample 2", "applies only to spike times"),
        ("run first steps.csv --crop 0,0,1,1", "applies only to spike times"),
        ("run first steps.csv --sample 1", "--sample has no effect"),
        ("check first --rule d_rtrl --encode rate", "so --encode is not"),
        ("report a.toml --reset zero", "so --reset is not"),
        ("report first --dt 0.1", "so --dt is not"),
        ("export first --to c --dt 0.1", "so --dt is not"),
        ("export first --to c --rule pp_prop", "does not learn, so --rule is not"),
        ("export first --to nir --reset subtract --name net", "so --name is not"),
        ("reason a.lp --module-path first", "the module path is for xlog"),
    ],
)
def test_each_command_names_what_it_does_not_use(words, message, command):
    Path("a.lp").write_text("a.")
    assert message in command(*words.split()).stderr


def test_a_saved_model_names_any_part_of_model_that_it_does_not_use():
    Path("b.toml").write_text('model.dtype = "float64"')
    with pytest.warns(UserWarning, match=r"\[model\] in b.toml is not used"):
        st.Recipe("b.toml").train("data.npz", init="first")
    with pytest.warns(UserWarning, match=r"\[model\] in the overrides is not used"):
        st.Recipe(overrides={"model.block": 2}).train("data.npz", init="first")


def test_an_array_names_a_layout_unless_it_is_switched_off(recwarn):
    st.Recipe("a.toml", {"binning.layout": None}).train("data.npz")
    assert not [one for one in recwarn if "[binning]" in str(one.message)]
    with pytest.warns(UserWarning, match="applies only to spike times"):
        st.Recipe("a.toml", {"binning.layout": "pyx"}).train("data.npz")
