"""Tables, facts, programs and configs, in the encodings that people save them in."""

import json
from pathlib import Path

import pytest

import spiketrace as st
from spiketrace.logic import Program

MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
NAMES = ["café", "Рука", "ЬЖ", "上一", "𝄞"]


def saved(path, text, encoding):
    path.write_bytes((("\ufeff" if encoding in MARKED else "") + text).encode(encoding))
    return path


def series(*labels):
    return "level,label\n" + "".join(f"{k},{label}\n" * 100 for k, label in enumerate(labels))


@pytest.mark.parametrize("encoding", [*MARKED, "cp1252"])
def test_a_title_a_comment_and_a_unit(encoding, tmp_path):
    text = "Meßreihe \u2013 1\r\nt (µs);x;y;p\r\n# 20 °C\r\n1,75;2;3;1\r\n"
    assert st.Recording(saved(tmp_path / "a", text, encoding)).read().tolist() == [(2, 2, 3, 1)]


@pytest.mark.parametrize("encoding", MARKED)
def test_labels_in_any_script(encoding, tmp_path):
    found = st.load_dataset(saved(tmp_path / "a.csv", series(*NAMES), encoding))
    assert [found.classes[k] for k in found.targets[0]] == NAMES


def test_a_doubled_quote_in_a_label_is_one(tmp_path):
    path = saved(tmp_path / "a.csv", series('"5"" disk"', '" b "'), "ascii")
    assert st.load_dataset(path).classes == ['5" disk', "b"]


def test_labels_in_a_code_page_stay_apart_through_a_checkpoint(command, tmp_path):
    path = saved(tmp_path / "a.csv", series("bör", "bär", "bar"), "cp1252")
    found = st.load_dataset(path)
    assert found.classes == ["bar", r"b\xE4r", r"b\xF6r"]
    assert found.targets[0].tolist() == [2, 1, 0]
    (tmp_path / "a.toml").write_text('[[model.layers]]\ntype = "readout"')
    command("train", path, "--config", "a.toml", "--epochs", 1)
    assert "accuracy" in command("eval", "run", path).stdout


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-8"])
def test_classes_that_the_first_release_misspelt_still_match(encoding, command, tmp_path):
    """It trained this model on the same table in UTF-16, and gave it this loss."""
    model = Path(__file__).parents[1] / "released" / "1" / "utf16_classes.safetensors"
    path = saved(tmp_path / "a.csv", series("Рука", "шаг", '"5"" disk"'), encoding)
    assert json.loads(command("eval", model, path, "--json").stdout)["loss"] == pytest.approx(
        0.970201, rel=1e-4
    )
    path = saved(tmp_path / "a.csv", series("Рука", "шаги"), encoding)
    assert "has the class 'шаги'" in command("eval", model, path, status=1).stderr


@pytest.mark.parametrize("encoding", MARKED)
def test_a_program_and_its_facts(encoding, command, tmp_path):
    saved(tmp_path / "a.xlog", "// Größe\r\n?- p(A, B).", encoding)
    saved(tmp_path / "p.csv", "".join(f"{k};{name}\r\n" for k, name in enumerate(NAMES)), encoding)
    answer = json.loads(command("reason", "a.xlog", "--input", "p=p.csv", "--json").stdout)
    assert answer["queries"][0]["rows"] == [[k, name] for k, name in enumerate(NAMES)]


def test_a_code_page_in_a_programs_comment_or_a_header_of_facts(command, tmp_path):
    saved(tmp_path / "a.lp", "% Größe\nq(X) :- p(X).", "cp1252")
    saved(tmp_path / "p.csv", "Größe\n1\n", "cp1252")
    assert "known: p(1) q(1)" in command("reason", "a.lp", "--input", "p=p.csv").stdout


@pytest.mark.parametrize("encoding", MARKED)
def test_a_config(encoding, command, tmp_path):
    saved(tmp_path / "a.toml", "# Größe\r\n[training]\r\nepochs = -7\r\n", encoding)
    refusal = command("train", "--config", "a.toml", status=1).stderr
    assert "a.toml:3: training.epochs is '-7'" in refusal


def test_a_cell_is_placed_after_one_of_two_lines(tmp_path):
    path = saved(tmp_path / "p.csv", '1,"a\nb",2\n3,,4\n', "ascii")
    with pytest.raises(ValueError, match=r"p\.csv:3:3: error: this cell is empty"):
        Program("", facts={"p": path})
