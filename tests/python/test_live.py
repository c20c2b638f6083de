import fcntl
import json
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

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
    resumed, whole = (tmp_path / run / "model.safetensors" for run in ("run", "whole"))
    assert resumed.read_bytes() == whole.read_bytes()


@pytest.fixture
def live(tmp_path):
    """Starts a stream of two classes with a small model."""
    (tmp_path / "a.toml").write_text("model.layers = [{type = 'readout'}]")
    words = [sys.executable, "-m", "spiketrace", "train", "-", "--classes=2", "--config=a.toml"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    def start(*launcher, **others):
        return subprocess.Popen([*launcher, *words], cwd=tmp_path, bufsize=0, **streams | others)

    return start


def take_a_step(process):
    process.stdin.write(b"1,0,1\n")
    assert process.stdout.readline() in (b"0\n", b"1\n")


@pytest.mark.parametrize("name", ["SIGHUP", "SIGQUIT", "SIGUSR1", "SIGXCPU", "SIGRTMIN"])
def test_any_signal_saves(name, live):
    with live("env", "--default-signal") as process:
        take_a_step(process)
        process.send_signal(getattr(signal, name))
        assert process.wait(30) == 0
        assert b"saved run/model.safetensors after 1 steps" in process.stderr.read()


def test_a_hangup_stays_ignored_under_nohup(live):
    with live("nohup") as process:
        take_a_step(process)
        process.send_signal(signal.SIGHUP)
        take_a_step(process)
        take_a_step(process)


def test_it_saves_when_its_reader_goes_away(live, tmp_path):
    with live(stderr=subprocess.STDOUT) as process:
        process.stdin.write(b"1,0,1\n")
        assert b"has a row for each step" in process.stdout.readline()
        take_a_step(process)
        process.stdout.close()
        process.stdin.write(b"1,0,1\n")
        assert process.wait(30) == 0
    assert st.load(tmp_path / "run/model.safetensors").state()


def test_it_saves_and_fails_when_its_output_is_full(live, tmp_path):
    with Path("/dev/full").open("wb") as full, live(stdout=full) as process:
        _, message = process.communicate(b"1,0,1\n", timeout=30)
    assert process.returncode == 1 and b"standard output: No space" in message
    assert st.load(tmp_path / "run/model.safetensors").state()


def test_a_reader_that_stalls_does_not_keep_it_from_saving(live, tmp_path):
    (tmp_path / "rows.csv").write_text("1,0,1\n" * 100_000)
    unread, output = os.pipe()
    fcntl.fcntl(output, fcntl.F_SETPIPE_SZ, 4096)
    with (tmp_path / "rows.csv").open() as rows, live(stdin=rows, stdout=output) as process:
        assert select.select([unread], [], [], 30)[0]
        process.terminate()
        assert process.wait(30) == 0
    os.close(unread)
    os.close(output)
    assert st.load(tmp_path / "run/model.safetensors").state()


@pytest.mark.parametrize(
    "text",
    [
        "1,0,0.5,-1\n",
        "a,b,target,target\n1,0,0.5,-1\n",
        "Target_X,a,target_y,b\r\n0.5,1,-1,0\r\n",
        "\ufefftime;a;b;target1;target2\n0;1;0;0,5;-1\n",
    ],
)
def test_a_saved_loss_takes_a_column_for_each_value(text, command, tmp_path):
    model = st.nn.LeakyReadout(2, 2, seed=0)
    learner = st.compile(model, inputs=("batch", 2), loss=st.losses.squared_error)
    learner.save(tmp_path / "m.safetensors")
    done = command("train", "-", "--init", "m.safetensors", "--json", stdin=text)
    expected = learner.step([[1.0, 0.0]], [[0.5, -1]])
    output, result = done.stdout.splitlines()
    assert np.array(output.split(","), float) == pytest.approx(expected.outputs[0])
    assert json.loads(result)["loss"] == pytest.approx(expected.loss)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,target\n1,0,1\n", "takes 2 target values at each step, and standard input has 1"),
        ("a,b,c\n1,0,1\n", "must have inputs and 2 targets; call those target1"),
        ("1,0\n", "must have inputs and 2 targets"),
        ("a,b,target1,target2\n1,0,1,\n", "standard input:2: 1 of the 2 targets is blank"),
        ("a,b,target1,target2\n1,0,1,up\n", "'up'; give a number"),
    ],
)
def test_targets_that_do_not_fit_are_refused(text, message, command, tmp_path):
    model = st.nn.LeakyReadout(2, 2)
    st.compile(model, inputs=("batch", 2), loss=st.losses.squared_error).save(tmp_path / "m.st")
    assert message in command("train", "-", "--init", "m.st", stdin=text, status=1).stderr


@pytest.mark.parametrize(
    ("names", "message"),
    [("class_size,class_age", "no column of labels"), ("label,class", "2 columns of labels")],
)
def test_only_columns_called_target_make_a_regression(names, message, command):
    assert message in command("train", "-", stdin=f"a,{names}\n1,0,1\n", status=1).stderr


def test_a_new_model_learns_several_targets_and_resumes_to_the_same_bytes(command, rng, tmp_path):
    targets = np.repeat(rng.uniform(-1, 1, (150, 2)), 40, 0)
    spikes = rng.random((6000, 40)) < 0.3 + 0.25 * np.tile(np.hstack([targets, -targets]), 10)
    header = ",".join([*(f"in{k}" for k in range(40)), "target_x", "target_y"]) + "\n"
    rows = [",".join(f"{cell:.4g}" for cell in row) + "\n" for row in np.hstack([spikes, targets])]
    rows[5] = rows[5].rsplit(",", 2)[0] + ",,\n"
    (tmp_path / "a.toml").write_text("optimizer = {name = 'neuron_rms', update_every = 3}")
    train = ("train", "-", "--config", "a.toml")
    whole = command(*train, "--out", "whole", stdin=header + "".join(rows)).stdout
    outputs = np.loadtxt(whole.splitlines(), delimiter=",")
    assert np.mean((outputs - targets)[4000:] ** 2) < 0.6 * targets.var()

    cut = command(*train, stdin=header + "".join(rows[:1001])).stdout
    cut += command("train", "-", "--resume", stdin=header + "".join(rows[1001:])).stdout
    assert cut == whole
    resumed, straight = (tmp_path / run / "model.safetensors" for run in ("run", "whole"))
    assert resumed.read_bytes() == straight.read_bytes()


def test_a_killed_stream_resumes_to_the_same_bytes(command, rng, tmp_path):
    _, rows = labelled_rows(rng, 300)
    (tmp_path / "a.toml").write_text("optimizer = {name = 'sgd', update_every = 1}")
    train = ["train", "-", "--classes=2", "--config=a.toml"]
    with subprocess.Popen(
        [sys.executable, "-m", "spiketrace", *train, "--checkpoint-every=0.05"],
        cwd=tmp_path,
        text=True,
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
    ) as live:
        print("".join(rows[:137]), end="", file=live.stdin, flush=True)
        assert any(line.startswith("step 137 ") for line in live.stderr)
        live.kill()
    command("train", "-", "--resume", stdin="".join(rows[137:]))
    command(*train, "--out", "whole", stdin="".join(rows))
    resumed, whole = (tmp_path / run / "model.safetensors" for run in ("run", "whole"))
    assert resumed.read_bytes() == whole.read_bytes()


@pytest.fixture
def saved(tmp_path):
    model = st.nn.Sequential(st.nn.Linear(4, 5, weight_scale=3), st.nn.Lif(5), st.nn.Linear(5, 2))
    st.compile(model, inputs=("batch", 4)).save(tmp_path / "m.st")
    return "m.st"


def test_run_answers_each_row_before_the_next_comes(saved, command, rng, tmp_path):
    rows = [",".join(map(str, row)) + "\n" for row in rng.random((30, 4))]
    (tmp_path / "rows.csv").write_text("".join(rows))
    expected = command("run", saved, "rows.csv").stdout.splitlines(keepends=True)
    words = [sys.executable, "-m", "spiketrace", "run", saved, "-"]
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(words, cwd=tmp_path, text=True, **pipes) as live:
        for row, output in zip(rows, expected, strict=True):
            print(row, end="", file=live.stdin, flush=True)
            assert live.stdout.readline() == output
        live.send_signal(signal.SIGTERM)
        assert live.wait(30) == 0
    labelled = "a,b,c,d,label\n" + "".join(row[:-1] + ",1\n" for row in rows)
    recorded = command("run", saved, "rows.csv", "--record", "1.v").stdout
    assert command("run", saved, "-", "--record", "1.v", stdin=labelled).stdout == recorded


def test_run_bins_events_and_refuses_what_does_not_fit(saved, command, tmp_path):
    events = "t,channel\n0,1\n10,3\n2500,0\n2600,2\n"
    outputs = command("run", saved, "-", "--dt", 0.001, stdin=events).stdout.splitlines()
    steps = [[[0, 1, 0, 1]], [[0, 0, 0, 0]], [[1, 0, 1, 0]]]
    expected = st.load(tmp_path / saved).run(steps).outputs[:, 0]
    np.testing.assert_allclose(np.loadtxt(outputs, delimiter=","), expected, rtol=1e-6)
    assert "takes [4]" in command("run", saved, "-", stdin="1,2\n", status=1).stderr
    for flag in ("--sample", "--steps"):
        assert f"leave {flag} out" in command("run", saved, "-", flag, 1, stdin="", status=1).stderr
    cut_short = command("run", saved, "-", stdin="1,2,3,4\n1,x,3,4\n", status=1)
    assert len(cut_short.stdout.splitlines()) == 1
    assert "standard input:2" in cut_short.stderr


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


def test_a_loss_with_its_own_way_to_predict_gets_outputs_and_no_accuracy(command, rng, tmp_path):
    def lowest_wins(output, label):
        return st.losses.cross_entropy(-output, label)

    learner = st.compile(st.nn.LeakyReadout(6, 2, seed=0), inputs=("batch", 6), loss=lowest_wins)
    learner.save(tmp_path / "model.safetensors")
    rows = "".join(labelled_rows(rng, 40)[1])
    done = command("train", "-", "--init", "model.safetensors", "--json", stdin=rows)
    *outputs, result = done.stdout.splitlines()
    assert [len(line.split(",")) for line in outputs] == [2] * 40
    assert json.loads(result).get("accuracy") is None
