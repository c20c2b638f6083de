"""Data sets as batches of events, and those that are too large for memory."""

import gzip
import os
import subprocess
import sys
import zipfile

import event_files as files
import h5py
import numpy as np
import pytest
from models import Net

import spiketrace as st

MS = st.Binning(dt=0.001)


def write_shd(path, samples=23, spikes=40, channels=9):
    """Returns the counts [time, samples, channels] at 1 ms, and the labels."""
    rng = np.random.default_rng(samples)
    counts, labels = np.zeros((30, samples, channels), np.float32), rng.integers(4, size=samples)
    with h5py.File(path, "w") as file:
        times = file.create_dataset("spikes/times", (samples,), h5py.vlen_dtype("f4"))
        units = file.create_dataset("spikes/units", (samples,), h5py.vlen_dtype("u2"))
        for k in range(samples):
            steps = np.sort(rng.integers(30 - k % 7, size=spikes))
            fired = rng.integers(channels, size=spikes)
            times[k], units[k] = (steps + 0.5) / 1000, fired
            np.add.at(counts[:, k], (steps, fired), 1)
        file["labels"] = labels
    return counts, labels


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


@pytest.fixture
def reader(tmp_path):
    write_shd(tmp_path / "a.h5")
    return st.DatasetReader(tmp_path / "a.h5", binning=MS)


def test_batches_hold_the_files_spikes_in_its_order(tmp_path):
    counts, labels = write_shd(tmp_path / "a.h5")
    reader = st.DatasetReader(tmp_path / "a.h5", binning=MS)
    assert (len(reader), reader.inputs, len(reader.batches(5))) == (23, (9,), 5)
    np.testing.assert_array_equal(reader.targets, labels)
    for first, (x, y, mask) in zip(range(0, 23, 5), reader.batches(5), strict=True):
        lengths = reader.lengths[first : first + 5]
        expected = counts[: lengths.max(), first : first + 5]
        assert x.shape == expected.shape
        np.testing.assert_array_equal(np.asarray(x), expected)
        np.testing.assert_array_equal(y, labels[first : first + 5])
        np.testing.assert_array_equal(mask, np.arange(len(expected))[:, None] < lengths)
        steps, samples, channels, values = x.events()
        assert len(values) == np.count_nonzero(expected)
        np.testing.assert_array_equal(expected[steps, samples, channels], values)


def test_a_learner_takes_events_as_it_takes_their_array(reader, learner):
    x, y, mask = next(iter(reader.batches(6)))
    np.testing.assert_equal(
        learner.grad(x, y, mask=mask).grads, learner.grad(np.asarray(x), y, mask=mask).grads
    )
    np.testing.assert_array_equal(learner.run(x).outputs, learner.run(np.asarray(x)).outputs)


def test_fit_goes_on_from_an_epoch_to_the_same_weights(reader):
    def trained(*parts):
        learner = st.compile(
            Net(), inputs=("batch", 9), loss=st.losses.cross_entropy, optimizer=st.Optimizer()
        )
        for first, epochs in parts:
            batches = reader.batches(4, shuffle=True, seed=3, shift=2, blend=0.5)
            batches.epoch = first
            learner.fit(batches, epochs=epochs, validation=reader.batches(9), progress=False)
        return learner.parameters()

    whole = trained((0, 3))
    np.testing.assert_equal(trained((0, 1), (1, 2)), whole)
    with pytest.raises(AssertionError):
        np.testing.assert_equal(trained((0, 1), (0, 2)), whole)


def test_each_epoch_has_every_chosen_sample_once(tmp_path):
    write_shd(tmp_path / "a.h5")
    np.save(tmp_path / "y.npy", np.arange(23))
    reader = st.DatasetReader(tmp_path / "a.h5", tmp_path / "y.npy", binning=MS)
    batches = reader.batches(5, shuffle=True, samples=reader.targets % 2 == 0)
    first, second = (np.concatenate([y for _, y, _ in batches]).tolist() for _ in range(2))
    assert first != second
    assert sorted(first) == sorted(second) == list(range(0, 23, 2))
    assert [y.tolist() for _, y, _ in reader.batches(2, samples=[7, 1, 4])] == [[7, 1], [4]]
    assert not list(reader.batches(2, samples=[]))


@pytest.mark.parametrize("shape", [None, (6,), (6, 2), (6, 1, 2), (6, 5, 2)])
def test_dense_inputs_and_values_come_as_load_dataset_gives_them(shape, tmp_path, rng):
    np.save(tmp_path / "x.npy", rng.random((6, 5, 3)))
    np.save(tmp_path / "y.npy", rng.random(shape))
    arguments = (tmp_path / "x.npy", shape and tmp_path / "y.npy")
    whole, [(x, y, mask)] = st.load_dataset(*arguments), st.DatasetReader(*arguments).batches(99)
    np.testing.assert_array_equal(x, whole.inputs)
    assert mask is None
    if shape is None:
        assert y is None
    else:
        assert y.shape == {(6,): (6, 1), (6, 5, 2): (5, 6, 2)}.get(shape, (6, 2))
        np.testing.assert_array_equal(y.ravel(), whole.targets.ravel())


def test_mistakes_are_named(reader, tmp_path):
    for arguments, message in [
        ({"size": 0}, "batch size is 0"),
        ({"size": 1, "samples": [23]}, "no sample 23"),
        ({"size": 1, "samples": [True]}, "a boolean for each of 23"),
        ({"size": 1, "shift": 1}, "turn shuffle on"),
    ]:
        with pytest.raises(ValueError, match=message):
            reader.batches(**arguments)
    wide = st.DatasetReader(tmp_path / "a.h5", binning=MS, inputs=(3, 3))
    learner = st.compile(Net(), inputs=("batch", 9), loss=st.losses.cross_entropy)
    with pytest.raises(ValueError, match=r"shape \[3, 3\].*inputs=\[9\]"):
        learner.score(wide.batches(4))
    with pytest.raises(ValueError, match=r"as one array take .* GB.*DatasetReader"):
        st.load_dataset(tmp_path / "a.h5", binning=st.Binning(dt=1e-8), inputs=100_000)


@pytest.mark.parametrize("name", ["a.h5.gz", "a.h5.zip"])
def test_an_archive_reads_like_its_file_and_leaves_nothing_behind(name, tmp_path, scratch, command):
    counts, labels = write_shd(tmp_path / "a.h5")
    if name.endswith("gz"):
        (tmp_path / name).write_bytes(gzip.compress((tmp_path / "a.h5").read_bytes()))
    else:
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(tmp_path / "a.h5", "shd/a.h5")
            archive.writestr("__MACOSX/shd/._a.h5", "")
    (scratch / "spiketrace-scratch-killed-a.h5").write_text("half")
    with pytest.warns(UserWarning, match=f"/{name}: .* cut off"):
        data = st.load_dataset(tmp_path / name, binning=st.Binning(dt=0.001, steps=20))
    np.testing.assert_array_equal(data.inputs, counts[:20])
    np.testing.assert_array_equal(data.targets, labels)
    with pytest.raises(ValueError, match=f"/{name} holds spike times"):
        st.load_dataset(tmp_path / name)

    command("train", name, "--epochs", 1)
    assert (
        command("run", "run", name, "--sample", 3).stdout
        == command("run", "run", "a.h5", "--sample", 3).stdout
    )
    whole = (tmp_path / name).read_bytes()
    for damaged in (whole[:-9], whole[:200] + bytes(50) + whole[250:]):
        (tmp_path / name).write_bytes(damaged)
        with pytest.raises(st.FileError, match=f"{name} is .*damaged"):
            st.load_dataset(tmp_path / name, binning=MS)
    assert not list(scratch.iterdir())


@pytest.fixture
def large(tmp_path, scratch):
    """An array of 80 MiB, of which 64 stay in memory."""
    x = (np.arange(80)[:, None, None] + np.arange(1 << 10)[:, None] + np.ones(1 << 7)) / 1e3
    np.savez(tmp_path / "a.npz", x=x, y=np.arange(80) % 4)
    return x


def test_what_waits_on_disk_comes_back_whole_in_a_forked_child_too(large, tmp_path, scratch):
    batches = iter(st.DatasetReader(tmp_path / "a.npz").batches(7))
    seen = [next(batches)[0] for _ in range(9)]
    assert not list(scratch.iterdir())

    def rest_is_right():
        return np.array_equal(np.hstack(seen + [x for x, _, _ in batches]), large.swapaxes(0, 1))

    child = os.fork()
    if child == 0:
        os._exit(0 if rest_is_right() else 1)
    assert rest_is_right()
    assert os.waitpid(child, 0)[1] == 0


def test_a_plain_array_needs_no_copy_and_may_not_change(large, tmp_path, scratch):
    np.save(tmp_path / "x.npy", large)
    scratch.rmdir()
    with pytest.raises(st.FileError, match=r"scratch.*set TMPDIR"):
        st.DatasetReader(tmp_path / "a.npz")
    reader = st.DatasetReader(tmp_path / "x.npy")
    [(x, _, _)] = reader.batches(1, samples=[79])
    np.testing.assert_array_equal(x[:, 0], large[79])
    np.load(tmp_path / "x.npy", mmap_mode="r+")[79, 5, 5] = 0
    with pytest.raises(st.FileError, match=r"sample 79 of .*x.npy is not as it was"):
        list(reader.batches(8))


def test_a_run_from_disk_resumes_to_the_same_bytes(large, tmp_path, command):
    (tmp_path / "a.toml").write_text(
        "model.layers = [{type = 'readout'}]\nschedule.name = 'constant'\ntraining.batch_size = 8"
    )
    train = ("train", "a.npz", "--config", "a.toml", "--epochs")
    command(*train, 1)
    command(*train, 2, "--resume")
    command(*train, 2, "--out", "whole")
    resumed, whole = (tmp_path / run / "model.safetensors" for run in ("run", "whole"))
    assert resumed.read_bytes() == whole.read_bytes()


@pytest.mark.slow
def test_memory_does_not_follow_the_size(tmp_path, scratch):
    def peak_megabytes(samples):
        np.savez(tmp_path / "a.npz", x=np.ones((samples, 1 << 10, 1 << 7)))
        script = (
            "import spiketrace as st; [0 for _ in st.DatasetReader('a.npz').batches(2)];"
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        return int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)) / 1024

    assert peak_megabytes(240) < peak_megabytes(80) + 10


def test_a_damaged_file_in_a_folder_is_named_before_training(tmp_path, command):
    for k in range(12):
        (tmp_path / f"data/{k % 3}").mkdir(parents=True, exist_ok=True)
        (tmp_path / f"data/{k % 3}/{k}.aedat").write_bytes(
            files.aedat3(files.random_events(50 + k))
        )
    (tmp_path / "data/2/8.aedat").write_bytes(b"#!AER-DAT3.1\r\n#Format: RAW")
    refused = command("train", "data", "--downsample", 32, status=1)
    assert "data/2/8.aedat" in refused.stderr
    assert "epoch" not in refused.stderr
    assert not (tmp_path / "run").exists()
