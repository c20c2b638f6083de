"""What a model file keeps, and what it leaves out."""

import os

import nir
import pytest

import spiketrace as st

CONFIG = """
binning.dt = 0.003
model.layers = [{type = 'lif', size = 3, reset = 'zero', recurrent = true}, {type = 'readout'}]
schedule.name = 'constant'
training.epochs = 1
"""


def write_classes(folder, names):
    for x, name in enumerate(names):
        (folder / name).mkdir(parents=True)
        events = "".join(f"{step * 3000},{x},0,1\n" for step in range(6))
        (folder / name / "a.csv").write_text("t (us),x,y,p\n" + events)


@pytest.fixture
def run(tmp_path):
    write_classes(tmp_path / "data", ["up", "down"])
    (tmp_path / "a.toml").write_text(CONFIG)
    return st.Recipe(tmp_path / "a.toml").train(tmp_path / "data", out=tmp_path / "run")


def test_load_and_then_save_loses_nothing(run, tmp_path):
    st.load(run.model).save(tmp_path / "again.safetensors")
    assert (tmp_path / "again.safetensors").read_bytes() == run.model.read_bytes()


def test_a_changed_learner_keeps_its_recipe_and_is_not_resumed(run, command):
    loaded = st.load(run.model)
    loaded.set_parameters({path: 2 * values for path, values in loaded.parameters().items()})
    for learner in (loaded, run.learner):
        learner.save(run.model)
        assert "of 0.003 s" in command("eval", "run", "data").stderr
    for data in ("data", "-"):
        message = command("train", data, "--resume", stdin="", status=1).stderr
        assert "changed outside the run" in message


def test_nir_is_written_for_the_models_binning(run, tmp_path):
    for given, expected in ((None, 0.003), (0.5, 0.5)):
        st.to_nir(st.load(run.model), tmp_path / "a.nir", dt=given)
        assert nir.read(tmp_path / "a.nir").metadata["dt"] == expected


def test_no_absolute_path_is_written(run, learner, tmp_path):
    for file in (run.model, tmp_path / "run/report.html"):
        assert os.fsencode(tmp_path) not in file.read_bytes()
        assert b"a.toml" in file.read_bytes()
    learner.save(tmp_path / "net.safetensors")
    assert b'\\"file\\":\\"models.py\\"' in (tmp_path / "net.safetensors").read_bytes()


def test_any_folder_can_name_a_class(command, tmp_path):
    names = ["a\nb", 'c, "d"', " e ", "none", "猫", "licence plate", "__background__"]
    names += map(os.fsdecode, (b"caf\xe9", b"caf\xe8"))
    write_classes(tmp_path / "data", names)
    (tmp_path / "a.toml").write_text(CONFIG)
    assert "9 samples" in command("train", "data", "--config", "a.toml").stderr
    command("eval", "run", "data")
    assert "resuming" in command("train", "data", "--resume", "--epochs", 2).stderr


def test_any_word_can_name_a_streams_class(command):
    rows = 'a,b,label\n0,1,"x,y"\n1,0,"say ""z"""\n1,1,none\n'
    command("train", "-", "--classes", '"x,y","say ""z""",none', stdin=rows)
    assert "after 6 steps" in command("train", "-", "--resume", stdin=rows).stderr
    for names in ("a,,b", "a,b,a"):
        assert "--classes" in command("train", "-", "--classes", names, stdin=rows, status=1).stderr
