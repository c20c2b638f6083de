import json

import event_files as files
import numpy as np
import pytest

import spiketrace as st

pytestmark = pytest.mark.filterwarnings("ignore:.*(read as microseconds|outside the crop)")


class Echo(st.Module):
    def step(self, x):
        return x


def rows_of(done):
    return np.loadtxt(done.stdout.splitlines(), delimiter=",", ndmin=2)


@pytest.mark.parametrize("layout", ["yxp", "pyx", "yx"])
def test_binning_agrees_with_counting(layout, tmp_path):
    events = files.random_events(30_000, 12_345_678)
    events["t"][20_000:] += 50_000
    (tmp_path / "a.raw").write_bytes(files.evt3(events))
    binning = st.Binning(dt=0.003, crop=(5, 9, 100, 50), downsample=3, layout=layout)
    found = st.load_dataset(tmp_path / "a.raw", binning=binning).inputs[:, 0]

    t, x, y, p = files.columns(events)
    step = t // 3000 - t[0] // 3000
    kept = (x >= 5) & (x < 105) & (y >= 9) & (y < 59)
    expected = np.zeros((step[-1] + 1, 17, 34, 2))
    np.add.at(expected, (step[kept], (y[kept] - 9) // 3, (x[kept] - 5) // 3, p[kept]), 1)
    arranged = {
        "yxp": expected,
        "pyx": expected.transpose(0, 3, 1, 2),
        "yx": expected.sum(-1, keepdims=True),
    }
    np.testing.assert_array_equal(found, arranged[layout])


def test_run_keeps_every_event_of_a_disordered_recording(command, tmp_path):
    events = files.random_events(50_000, 7000, side=3)
    events["t"] += np.random.default_rng(0).integers(400_000, size=len(events))
    np.save(tmp_path / "a.npy", events)
    st.compile(Echo(), inputs=("batch", 3, 3, 2)).save(tmp_path / "echo.safetensors")
    t, x, y, p = files.columns(events)
    expected = np.zeros((t.max() // 1000 + 1, 3, 3, 2))
    np.add.at(expected, (t // 1000, y, x, p), 1)
    found = rows_of(command("run", "echo.safetensors", "a.npy", "--dt", 0.001))
    np.testing.assert_array_equal(found, expected.reshape(len(expected), -1))
    assert "--dt" in command("run", "echo.safetensors", "a.npy", status=1).stderr
    np.save(tmp_path / "a.npy", files.random_events(99, side=9))
    assert "--crop" in command("run", "echo.safetensors", "a.npy", "--dt", 1, status=1).stderr


def test_the_encoders():
    series = np.array([[0.0], [0.25], [1.0], [0.55]])
    delta = st.encode(series, st.Encoding("delta", threshold=0.1))
    np.testing.assert_array_equal(delta.T, [[0, 2, 8, 0], [0, 0, 0, 4]])
    rate = st.encode(series, st.Encoding("rate", steps=20)).reshape(4, 20)
    np.testing.assert_array_equal(rate.sum(1), [0, 5, 20, 11])
    latency = st.encode(series, st.Encoding("latency", steps=5)).reshape(4, 5)
    assert np.argwhere(latency).tolist() == [[1, 3], [2, 0], [3, 2]]
    with pytest.raises(ValueError, match="did you mean 'delta'"):
        st.encode(series, "detla")
    for name in ("delta", "rate", "latency"):
        with pytest.raises(ValueError, match="finite"):
            st.encode(series * np.nan, st.Encoding(name, 0, 1))


def test_a_folder_for_each_class_trains_and_leaves_a_page(data, command, tmp_path):
    train = ("train", data / "nmnist/Train", "--test", data / "nmnist/Test", "--downsample", 2)
    result = json.loads(command(*train, "--epochs", 6, "--json").stdout)
    assert result["test_accuracy"] > 0.6
    scored = json.loads(command("eval", "run", data / "nmnist/Test", "--json").stdout)
    assert scored["accuracy"] == result["test_accuracy"]
    spikes = rows_of(
        command("run", "run", data / "formats/nmnist.bin", "--record", "0.neurons.spikes")
    )
    assert spikes.shape == (32, 256) and set(spikes.flat) == {0, 1}
    metrics = np.genfromtxt(tmp_path / "run/metrics.csv", delimiter=",", names=True)
    assert list(metrics["epoch"]) == [1, 2, 3, 4, 5, 6]
    assert metrics["validation_accuracy"][-1] == result["validation_accuracy"]
    page = (tmp_path / "run/report.html").read_text()
    assert all(part in page for part in ("Confusion", "Raster", "Firing rates", "Compilation"))
    assert "http" not in page and "src=" not in page


def wave(period, rows, rng):
    return 500 + 80 * np.sin(2 * np.pi * (np.arange(rows) / period + rng.random()))


def test_time_series_learn_under_their_classes_names(command, tmp_path, rng):
    for folder, names in (("train", ["<b>fast", "slow"]), ("test", ["slow"])):
        for name in names:
            (tmp_path / folder / name).mkdir(parents=True)
            (tmp_path / folder / name / ".DS_Store").write_bytes(b"\0")
            for k in range(40):
                rows = (
                    f"2026-01-01 00:00:{t:02};{v:.2f}".replace(".", ",")
                    for t, v in enumerate(wave(40 if name == "slow" else 8, 50, rng))
                )
                (tmp_path / folder / name / f"{k}.csv").write_text("Date;Level\n" + "\n".join(rows))
    command("train", "train", "--encode", "delta", "--epochs", 25)
    assert json.loads(command("eval", "run", "test", "--json").stdout)["accuracy"] > 0.9
    assert "<b>" not in (tmp_path / "run/report.html").read_text()
    (tmp_path / "test/slow").rename(tmp_path / "test/slo")
    assert "did you mean 'slow'" in command("eval", "run", "test", status=1).stderr


def test_one_labelled_series_is_cut_into_samples(tmp_path):
    rows = "".join(f"{t},{t / 2},{'' if t == 1 else 'ab'[t > 3]}\n" for t in range(5))
    (tmp_path / "a.csv").write_text("time,value,label\n" + rows)
    found = st.load_dataset(tmp_path / "a.csv", binning=st.Binning(steps=3))
    assert found.inputs[..., 0].T.tolist() == [[0, 0.5, 1], [1.5, 2, 0]]
    assert found.targets.T.tolist() == [[0, -1, 0], [0, 1, -1]]
    assert found.mask.T.tolist() == [[True, False, True], [True, True, False]]
    assert found.classes == ["a", "b"]


def test_an_npz_file_brings_its_labels(tmp_path, x, labels):
    np.savez_compressed(tmp_path / "a.npz", x=x.swapaxes(0, 1), y=labels)
    found = st.load_dataset(tmp_path / "a.npz")
    np.testing.assert_array_equal(found.inputs, x)
    np.testing.assert_array_equal(found.targets, labels)
    (tmp_path / "y.csv").write_text("1\n0\n1\n")
    assert st.load_dataset(tmp_path / "a.npz", tmp_path / "y.csv").targets.tolist() == [1, 0, 1]


def test_no_column_or_row_of_a_series_is_lost(tmp_path):
    (tmp_path / "a.csv").write_text(
        "Time (s),T (degC),step_count,class\n0,1,2,\n1,3,4,a\n2,5,6,-1\n"
    )
    found = st.load_dataset(tmp_path / "a.csv")
    assert found.inputs[:, 0].tolist() == [[1, 2], [3, 4], [5, 6]]
    assert found.targets[:, 0].tolist() == [-1, 0, -1]
    (tmp_path / "a.csv").write_text("a,b,label\n1,2,\n3,4,1\n5,6,0\n")
    assert len(st.load_dataset(tmp_path / "a.csv").inputs) == 3
    (tmp_path / "a.csv").write_text("level\n0,5\n1\n2,5\n")
    with pytest.warns(UserWarning, match="decimal"):
        assert st.load_dataset(tmp_path / "a.csv").inputs.ravel().tolist() == [0.5, 1, 2.5]


@pytest.mark.parametrize("missing", ["", "NA"])
def test_a_missing_value_is_no_target(missing, tmp_path):
    (tmp_path / "a.csv").write_text(f"x,target\n1,0.5\n2,{missing}\n3,0.7\n")
    with pytest.raises(ValueError, match="target 2 is"):
        st.load_dataset(tmp_path / "a.csv")
