"""Headers, the roles of columns, and matching a model's inputs by name."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import spiketrace as st
from spiketrace.logic import Program

pytestmark = pytest.mark.filterwarnings("error")

RELEASED = Path(__file__).parents[1] / "released" / "1"
SMALL = ("--config", "small.toml", "--epochs", 1, "--threads", 1)


@pytest.fixture
def write(tmp_path):
    (tmp_path / "small.toml").write_text('[[model.layers]]\ntype = "readout"')

    def save(text, name="a.csv", encoding="utf-8"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return save


def table(*names, labels=("up", "down")):
    """The same 40 rows, with their columns in any order."""
    columns = {
        "a": lambda k: k % 3,
        "b": lambda k: k % 5 / 4,
        "c": lambda k: 7 - k % 2,
        "time": lambda k: k,
        "t": lambda k: 20 + k * 7 % 5,
        "label": lambda k: labels[k // 10 % 2],
    }
    rows = [[columns[name.lower()](k) for name in names] for k in range(40)]
    return "".join(",".join(map(str, row)) + "\n" for row in [names, *rows])


def weights(path):
    return st.load(path / "model.safetensors").parameters()


HEADERS = {
    "units": "time,a,b\ns,g,deg/s\n0,1,2\n1,3,4\n",
    "unknown units": "time,a,b\nms,furlongs,1\n0,1,2\n1,3,4\n",
    "units in brackets": "a;b;label\n[x];[y];\n1;2;0\n3;4;0\n",
    "units in a comment": "time a b\n# s V V\n0 1 2\n1 3 4\n",
    "a comment below": "a,b\n# first trial\n1,2\n3,4\n",
    "a comment above": "# first trial\na,b\n1,2\n3,4\n",
    "only a comment": "# a b\n1 2\n3 4\n",
    "a title as wide": "Walking,indoors,Bob\ntime,a,b\n0,1,2\n1,3,4\n",
    "dashes for units": "a,b\n-,-\n1,2\n3,4\n",
    "a title that names a role": "Target practice\n# a,b\n1,2\n3,4\n",
    "names that may be units": "Time series\na;b\n1;2\n3;4\n",
    "a ruler": "a,b\n-----\n1,2\n3,4\n",
    "pandas": ",a,b\n0,1,2\n1,3,4\n",
    "pandas twice": "Unnamed: 0.1,Unnamed: 0,a,b\n0,0,1,2\n1,1,3,4\n",
    "dates under any name": "日期,a,b\n2024-01-02,1,2\n2024-01-03,3,4\n",
    "mostly words": "date,time,datetime,a,b,label\n" + "1.2.24,9:00,x,{},{},cat\n" * 2,
}


@pytest.mark.parametrize("name", HEADERS)
def test_the_header_is_found(name, write):
    found = st.load_dataset(write(HEADERS[name].format(1, 2, 3, 4)))
    assert found.input_names == ["a", "b"]
    assert found.inputs[:, 0].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("header", ["time,400,410", ",0,1", "Unnamed: 0,0,1"])
def test_names_may_be_numbers(header, write):
    found = st.load_dataset(write(f"{header}\n0,1,2\n1,3,4\n"))
    assert found.input_names == header.split(",")[1:]
    assert found.inputs[:, 0].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("date,a,label\n2024-03-01,,rest\n2024-03-02,2,rest\n", 2),
        ("a,b\nNA,NA\n1,2\n", 2),
        ("a,b\n?,\n1,2\n", 2),
        ("a,b,c,d\n1,,,\n1,2,3,4\n1,2,3,4\n", 2),
        ("a,label\n,g\n1,m\n", 2),
        ("a,label\nlost,cat\n1,cat\n", 2),
        ("NA,NA\n1,2\n", 1),
        (",0,5\n1,2,3\n", 1),
        ('label,a\ncat,1\n"dog,2\ncat,3\n', 3),
    ],
)
def test_a_bad_row_is_never_a_header_or_a_title(text, line, write):
    with pytest.raises(st.FileError, match=rf"a\.csv:{line}: "):
        st.load_dataset(write(text))


@pytest.mark.parametrize(
    ("text", "warning", "rows"),
    [
        ("a,b\nleft,right\n1,2\n", "2: this row is taken for the header, and line 1", [[1, 2]]),
        ("Class,A\nv,g\n1,2\n", "2: this row is taken for the header", [[1, 2]]),
        ("time,a\n0,1,2\n", "taken for a title, as it has 2 cells", [[0, 1, 2]]),
        ("0,1,2\n0.5,1.0,2.0\n", "numbers the columns", [[0.5, 1, 2]]),
        ("0,1,2,3,4\n5,5,5,5,5\n", "read as data", [[0, 1, 2, 3, 4], [5] * 5]),
        ("a,b,label\nм,кг,\n1,2,0\n", "2: this row is taken for the units", [[1, 2]]),
        ("a,,b\n1,-2.5,3\n", "column 2 has no name", [[1, 3]]),
        ("a,notes\n1,\n2,\n", "'notes' is left out", [[1], [2]]),
        ("label,a\ncat,1\n#2,5\n", "3: this row is left out as a comment", [[1]]),
        ("time,T\n0,20\n1,21\n", "'T' is read as a value", [[20], [21]]),
        ("T,a\n20,1\n19,2\n", "'T' is read as a value", [[20, 1], [19, 2]]),
        ("thumb,index\n1,5\n2,3\n", "'index' is read as a value", [[1, 5], [2, 3]]),
        ("a,step\n5,0\n3,1\n", "'step' is left out", [[5], [3]]),
        ("t,i\n0,4\n1,2\n9,7\n", "if it lists spikes", [[4], [2], [7]]),
        ("time,unit_id,heat\n0,1,2\n", "if it lists spikes", [[1, 2]]),
        ("a,label\n1,ШАГ\n2,шаг\n", "'ШАГ' and 'шаг' are two classes", [[1], [2]]),
        ("a,label\n1,0\n2,NA\n", "'NA' is a class", [[1], [2]]),
        ("target_y,target\n1,0.5\n", "target_y is not taken for", [[1]]),
    ],
)
def test_a_close_call_is_said(text, warning, rows, write):
    with pytest.warns(UserWarning, match=warning):
        assert st.load_dataset(write(text)).inputs[:, 0].tolist() == rows


def test_columns_replace_the_header_of_a_series(write):
    path = write("who,a,b,kind\nAnn,1,2,up\nBob,3,4,down\n")
    with pytest.raises(st.FileError, match=r"column 1 holds 'Ann'.*columns="):
        st.load_dataset(path)
    found = st.load_dataset(path, columns="_,time,b,label")
    assert [role for _, role in found.roles] == ["left out", "time", "value", "label"]
    assert found.inputs.ravel().tolist() == [2, 4]


@pytest.mark.parametrize(
    "header", ["time_ms,neuron_id", "Time (ms),NeuronID", "spike_time_ms,cluster", "t,unit\nms,"]
)
def test_a_list_of_spikes_is_no_series(header, write):
    found = st.load_dataset(write(f"{header}\n0,4\n2,1\n"), binning=st.Binning(dt=0.001))
    assert np.argwhere(found.inputs[:, 0]).tolist() == [[0, 4], [2, 1]]
    assert [role for _, role in found.roles] == ["time", "channel"]


def test_remarks_beside_spikes_are_left_out(write):
    found = st.load_dataset(write("t_ms,unit_id,remarks\n0,4,ok\n"), binning=st.Binning(dt=0.001))
    assert [role for _, role in found.roles] == ["time", "channel", "left out"]


def test_an_accent_matches_however_it_is_encoded(write):
    path = write("de\u0301bit,label\n1,cafe\u0301\n")
    found = st.load_dataset(path, classes=["bar", "caf\xe9"], input_names=["d\xe9bit"])
    assert found.targets.tolist() == [1]


@pytest.mark.parametrize("second", ["target", "label", "target.1", "Target2"])
def test_a_second_target_is_never_an_input(second, write):
    with pytest.raises(ValueError, match=f"2 columns of labels or targets .target, {second}"):
        st.load_dataset(write(f"a,target,{second}\n1,0.5,0.25\n"))


def test_a_stream_refuses_a_second_target(command):
    rows = "a,target,target\n1,0,1\n"
    assert "2 columns of" in command("train", "-", "--classes", 2, stdin=rows, status=1).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "label\n{}\n{}\n{}\n",
        "{}\n{}\n{}\n",
        "Birds\n\nLabel\n{}\n{}\n{}",
        "file;class\ntake 1 2.wav;{}\nb.wav;{}\nc.wav;{}\n",
        ",label\n0,{}\n1,{}\n2,{}\n",
    ],
)
@pytest.mark.parametrize("names", [("кот", "猫"), ("m", "s"), ("nontarget", "target")])
def test_a_file_of_labels_may_hold_words(text, encoding, names, write, tmp_path):
    np.save(tmp_path / "x.npy", np.ones((3, 2, 2)))
    path = write(text.format(names[1], names[0], names[1]), encoding=encoding)
    found = st.load_dataset(tmp_path / "x.npy", path)
    assert (found.classes, found.targets.tolist()) == (list(names), [1, 0, 1])


def test_other_files_of_labels(write, tmp_path):
    np.save(x := tmp_path / "x.npy", np.ones((2, 3, 2)))
    with pytest.warns(UserWarning, match="'species' is taken for its header"):
        assert st.load_dataset(x, write("species\ndog\ncat\n")).targets.tolist() == [1, 0]
    both = st.load_dataset(x, write("target,id,target\n0.5,1,1.5\n2.5,2,3.5\n"))
    assert both.targets.tolist() == [[0.5, 1.5], [2.5, 3.5]]
    with pytest.raises(ValueError, match="2 columns of labels"):
        st.load_dataset(x, write("label,class\n0,1\n1,0\n"))


def test_any_order_of_columns_reads_alike(write, rng):
    names = ["x", "X", "Жар", "温度", "step", "two words"]
    values = rng.integers(9, size=(4, len(names)))
    for _ in range(20):
        order = rng.permutation(len(names))
        rows = [[names[k].replace("Жар", "жАР") for k in order], *values[:, order]]
        path = write("".join(",".join(map(str, row)) + "\n" for row in rows))
        np.testing.assert_array_equal(st.load_dataset(path, input_names=names).inputs[:, 0], values)


def test_columns_that_all_have_other_names_are_taken_in_order(write):
    with pytest.warns(UserWarning, match="other names for all its columns"):
        found = st.load_dataset(write("A1,B1\n1,2\n"), input_names=["a", "b"])
    assert found.inputs[:, 0].tolist() == [[1, 2]]


def test_a_label_that_reads_as_infinity_may_be_a_word(write):
    found = st.load_dataset(write("a,label\n1,Normal\n2,Inf\n3,Ant\n"))
    assert found.classes == ["Ant", "Inf", "Normal"]


def test_a_second_header_is_never_a_fact(write):
    path = write("dst,src\nb,a\nsrc,dst\nc,d\n")
    program = write("pred p(src: symbol, dst: symbol).", "a.xlog")
    with pytest.raises(ValueError, match=r"a\.csv:3.*repeats the header"):
        Program(files=[program], facts={"p": path})


def test_the_files_of_a_data_set_are_matched_by_name(write, tmp_path):
    write("a,b\n1,2\n", "set/up/0.csv")
    write("time,B,a\n0,4,3\n", "set/up/1.csv")
    assert st.load_dataset(tmp_path / "set").inputs.tolist() == [[[1, 2], [3, 4]]]
    for text, message in [("a,c\n1,2\n", "lacks b"), ("a,c,b\n1,2,3\n", "has a, b, c")]:
        write(text, "set/up/1.csv")
        with pytest.raises(ValueError, match=message):
            st.load_dataset(tmp_path / "set")


def test_a_comment_that_differs_is_no_missing_column(write):
    with pytest.warns(UserWarning, match="taken to be train, set"):
        found = st.load_dataset(write("# test set\n1,2\n"), input_names=["train", "set"])
    assert found.inputs.tolist() == [[[1, 2]]]


def test_a_model_keeps_its_names(command, write, tmp_path):
    labels = ("вверх", "下")
    write(table("time", "a", "b", "label", labels=labels))
    write(table("label", "B", "a", labels=labels), "other.csv", "utf-16")
    flags = (*SMALL, "--steps", 10)
    trained = command("train", "a.csv", "--test", "other.csv", *flags, "--json")
    assert "row for each step. Values: a, b. Time: time. Label: label" in trained.stderr
    assert "are вверх, 下" in trained.stderr
    loss = json.loads(command("eval", "run", "a.csv", "--json").stdout)["loss"]
    assert json.loads(trained.stdout)["test_loss"] == loss
    assert command("run", "run", "other.csv").stdout == command("run", "run", "a.csv").stdout
    command("train", "other.csv", *flags, "--resume")
    for name in ("a", "other"):
        command("train", f"{name}.csv", "--init", "run", "--epochs", 1, "--out", name)
    np.testing.assert_equal(weights(tmp_path / "a"), weights(tmp_path / "other"))

    write(table("b", "c", "a", "label", labels=labels))
    extra = command("eval", "run", "a.csv", "--json")
    assert json.loads(extra.stdout)["loss"] == loss and "no input for c" in extra.stderr
    write(table("a", "c", "label", labels=labels))
    assert "lacks b" in command("eval", "run", "a.csv", status=1).stderr


def test_a_stream_is_matched_by_name(command, write, tmp_path):
    first = ("train", "-", "--config", "small.toml", "--classes", "up,down")
    assert "Values: a, b" in command(*first, stdin=table("a", "b", "label")).stderr
    shutil.copytree(tmp_path / "run", tmp_path / "other")
    command("train", "-", "--resume", stdin=table("a", "b", "label"))
    command("train", "-", "--resume", "--out", "other", stdin=table("label", "b", "time", "a"))
    np.testing.assert_equal(weights(tmp_path / "run"), weights(tmp_path / "other"))


def test_a_model_with_no_names_reads_as_the_first_release_did(command, write, tmp_path):
    """It trained this run on the same table, and took T for a time."""
    write(table("time", "T", "a", "b", "label"))
    (tmp_path / "run").mkdir()
    shutil.copy(RELEASED / "series_run.safetensors", tmp_path / "run/model.safetensors")
    scored = json.loads(command("eval", "run", "a.csv", "--json").stdout)
    assert scored["loss"] == pytest.approx(0.696072, rel=1e-4)
    assert "epoch 2" in command("train", "a.csv", "--resume", "--epochs", 2).stderr


def test_a_very_wide_header(write):
    names = [f"c{k}" for k in range(50_000)]
    path = write(",".join(names) + "\n" + ",".join(map(str, range(len(names)))) + "\n")
    found = st.load_dataset(path, input_names=names[::-1])
    np.testing.assert_array_equal(found.inputs.ravel(), np.arange(len(names))[::-1])


def test_an_open_quote_swallows_no_facts(write):
    with pytest.raises(ValueError, match=r"a\.csv:2:3: error: this quote is not closed"):
        Program("", facts={"p": write('1,a\n2,"b\n3,c\n')})
