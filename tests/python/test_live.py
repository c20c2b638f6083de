import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import spiketrace as st


def labelled_rows(rng, steps):
    labels = np.repeat(rng.integers(2, size=steps // 20), 20)
    spikes = rng.random((steps, 6)) < np.where(labels[:, None] == np.arange(6) % 2, 0.5, 0.05)
    return labels, [",".join(map(str, row)) + "\n" for row in np.column_stack([spikes, labels])]


def test_it_predicts_each_step_before_it_learns_from_it(command, rng):
    labels, rows = labelled_rows(rng, 4000)
    *predictions, result = command(
        "train", "-", "--classes", 2, "--json", stdin="".join(rows)
    ).stdout.splitlines()
    right = np.array(predictions, int) == labels
    assert right[2000:].mean() > 0.8
    assert json.loads(result)["accuracy"] == right.mean()
    flipped = "".join(rows[:-1]) + rows[-1][:-2] + f"{1 - labels[-1]}\n"
    assert command("train", "-", "--classes", 2, stdin=flipped).stdout.split() == predictions


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_a_resumed_stream_goes_on_exactly(stop, command, rng, tmp_path):
    _, rows = labelled_rows(rng, 200)
    words = [
        sys.executable,
        "-m",
        "spiketrace",
        "train",
        "-",
        "--classes=2",
        "--checkpoint-every=0.2",
    ]
    with subprocess.Popen(
        words, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as live:
        for count, row in enumerate(rows[:103]):
            print(row, end="", file=live.stdin, flush=True)
            assert live.stdout.readline() in ("0\n", "1\n")
            deadline = time.monotonic() + 30
            while count == 50 and not (tmp_path / "run/model.safetensors").exists():
                assert time.monotonic() < deadline
                time.sleep(0.02)
        live.send_signal(stop)
        assert live.wait(30) == 0
    command("train", "-", "--resume", stdin="".join(rows[103:]))
    command("train", "-", "--classes", 2, "--out", "whole", stdin="".join(rows))
    resumed, whole = (
        st.load(tmp_path / run / "model.safetensors").parameters() for run in ("run", "whole")
    )
    np.testing.assert_equal(resumed, whole)


def test_a_bad_row_keeps_what_was_learned(command, tmp_path):
    rows = "a,b,label\n0,1,up\n1,0,\n1,1,down\n1,1,sideways\n"
    message = command("train", "-", "--classes", "up,down", stdin=rows, status=1).stderr
    assert "standard input:5" in message and "sideways" in message
    assert st.load(tmp_path / "run/model.safetensors").state()
    assert "--classes" in command("train", "-", stdin="0,1,1\n", status=1).stderr


def test_events_are_binned_as_they_come(command):
    rows = "t,x,y,p,label\n1000,0,0,1,0\n1500,1,0,0,0\n9000,1,1,1,1\n"
    flags = ("--classes", 2, "--sensor", "2,2", "--dt", 0.001)
    assert len(command("train", "-", *flags, stdin=rows).stdout.split()) == 9


def test_a_saved_model_keeps_its_rule_and_resumes_only_unchanged(command, tmp_path):
    learner = st.compile(st.nn.LeakyReadout(2, 2), "pp_prop", inputs=("batch", 2))
    learner.optimizer = st.Optimizer("sgd", 0.1)
    learner.save(tmp_path / "a.safetensors")
    command(
        "train", "-", "--init", "a.safetensors", "--classes", "up,down", stdin="0,1,up\n1,1,-1\n"
    )
    trained = st.load(tmp_path / "run/model.safetensors")
    assert (trained.rule.name, trained.optimizer.name) == ("pp_prop", "sgd")
    message = command(
        "train", "-", "--resume", "--rule", "d_rtrl", stdin="0,1,up\n", status=1
    ).stderr
    assert "rule.name was pp_prop" in message
