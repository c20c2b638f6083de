"""Data sets as their makers and the common libraries lay them out."""

import gzip
import struct

import event_files as files
import numpy as np
import pytest

import spiketrace as st

GESTURE = "class,startTime_usec,endTime_usec\r\n"
BINNING = st.Binning(dt=0.01, downsample=32)
# They overlap and are out of order, as some of DVS128 Gesture's are, and span the reader's pieces.
INTERVALS = [(1, 80_010_000, 80_400_000), (11, 80_700_003, 80_950_000), (2, 80_390_001, 80_720_000)]
EVENTS = files.random_events(50_000, start=80_000_000)


def within(events, start, end):
    return events[(start <= events["t"]) & (events["t"] < end)]


def counts_of(events, start, steps):
    counts = np.zeros((steps, 4, 4, 2))
    t, x, y, p = files.columns(events)
    np.add.at(counts, ((t - start) // 10_000, y // 32, x // 32, p), 1)
    return counts


def assert_intervals(data, events=EVENTS, first=0):
    for k, (_, start, end) in enumerate(INTERVALS, first):
        expected = counts_of(within(events, start, end), start, len(data.inputs))
        np.testing.assert_array_equal(data.inputs[:, k], expected)
        assert data.mask[:, k].sum() == -((start - end) // 10_000)


@pytest.fixture
def gesture(tmp_path):
    for user in ("user01_led", "user02_lab", "user24_led"):
        (tmp_path / f"{user}.aedat").write_bytes(files.aedat3(EVENTS))
        rows = "".join(f"{label},{start},{end}\r\n" for label, start, end in INTERVALS)
        (tmp_path / f"{user}_labels.csv").write_text(GESTURE + rows)
    (tmp_path / "trials_to_train.txt").write_text("user01_led.aedat\nuser02_lab.aedat\n\n")
    (tmp_path / "trials_to_test.txt").write_text("\ufeffuser24_led.aedat \r\n")
    (tmp_path / "gesture_mapping.csv").write_text("action,label\nhand_clapping,1\n")
    return tmp_path


def test_gesture_is_cut_at_its_intervals(gesture):
    one = st.load_dataset(
        gesture / "user01_led.aedat", gesture / "user01_led_labels.csv", binning=BINNING
    )
    assert one.targets.tolist() == [0, 10, 1]
    assert_intervals(one)
    listed = st.load_dataset(gesture / "trials_to_train.txt", binning=BINNING)
    assert listed.targets.tolist() == [0, 10, 1] * 2
    assert_intervals(listed, first=3)

    with pytest.raises(st.FileError, match="both the training and the test set"):
        st.load_dataset(gesture, binning=BINNING)
    (gesture / "trials_to_train.txt").unlink()
    assert st.load_dataset(gesture, binning=BINNING).targets.tolist() == [0, 10, 1] * 3
    (gesture / "user02_lab_labels.csv").unlink()
    with pytest.raises(st.FileError, match=r"user02_lab_labels\.csv"):
        st.load_dataset(gesture, binning=BINNING)


def test_gesture_trains(gesture, command):
    (gesture / "a.toml").write_text("model.layers = [{type = 'readout', size = 11}]")
    done = command(
        *("train", "trials_to_train.txt", "--test", "trials_to_test.txt", "--config", "a.toml"),
        *("--downsample", 32, "--epochs", 1),
    )
    assert "6 samples of 25 to 39 steps" in done.stderr
    assert "its class 1 is class 0 here" in done.stderr


def test_events_that_are_out_of_order_find_their_intervals(gesture, rng):
    events = EVENTS[np.argsort(EVENTS["t"] + rng.integers(400_000, size=len(EVENTS)))]
    np.save(gesture / "a.npy", events)
    data = st.load_dataset(
        gesture / "a.npy", gesture / "user01_led_labels.csv", binning=BINNING, time_unit="us"
    )
    assert_intervals(data, events)


@pytest.mark.parametrize(
    ("header", "row", "unit"),
    [
        ("Start (ms);End (ms);Label", "{1};{2};{0}", 1e3),
        ("label\tonset_s\toffset_s", "{0}\t{1}\t{2}", 1e6),
        ("start_frame,end_frame,start_s,end_s,label", "1,2,{1},{2},{0}", 1e6),
        ("My trials\n\nstart_time_us,stop_time_us,note,class", "{1},{2},fine,{0}", 1),
    ],
)
def test_intervals_of_ones_own(header, row, unit, gesture):
    rows = [row.format(f"kind {k}", start / unit, end / unit) for k, start, end in INTERVALS]
    (gesture / "a.csv").write_text("\n".join([header, *rows]))
    data = st.load_dataset(gesture / "user01_led.aedat", gesture / "a.csv", binning=BINNING)
    assert [data.classes[label] for label in data.targets] == ["kind 1", "kind 11", "kind 2"]
    assert_intervals(data)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,start,end\n,s,s\n1,80,81", "has start; give it one start"),
        ("label,start_min,end_min\n1,80,81", "has start_min; give it one start"),
        ("label,start_s,end_s,onset_ms\n1,80,81,5", "has start_s, onset_ms; give it one start"),
        ("label,start_s,end_ms\n1,80,81000", "give both one unit"),
        ("start_s,end_s\n80,81", "lacks a column"),
        ("label,start_s,end_s\n1,81,80", r"a.csv:2: the interval runs from 81 to 80"),
        ("label,start_s,end_s\n1,80,1e300", "the interval runs from"),
        ("label,start_s,end_s\n1,80,1e9", "interval 1 would have"),
        ("label,start_ms,end_ms\n1,80,81", "no events in 1 of its 1 intervals.*unit and clock"),
        (GESTURE + "0,80000000,81000000", "classes count from 1"),
    ],
)
def test_what_is_wrong_with_intervals_is_named(text, message, gesture):
    (gesture / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        st.load_dataset(gesture / "user01_led.aedat", gesture / "a.csv", binning=BINNING)


def test_intervals_may_be_packed_and_may_hold_one_another(gesture, rng):
    starts = 80_000_000 + 10_000 * rng.integers(90, size=60)
    ends = starts + 10_000 * rng.choice([1, 2, 5, 40], size=60)
    rows = [f"0,{start},{end}" for start, end in zip(starts, ends, strict=True)]
    text = "\n".join(["label,start_us,end_us", *rows])
    (gesture / "a.csv.gz").write_bytes(gzip.compress(text.encode()))
    data = st.load_dataset(gesture / "user01_led.aedat", gesture / "a.csv.gz", binning=BINNING)
    for k, (start, end) in enumerate(zip(starts, ends, strict=True)):
        expected = counts_of(within(EVENTS, start, end), start, 40)
        np.testing.assert_array_equal(data.inputs[:, k], expected)


def test_nothing_in_a_folder_of_recordings_is_dropped_in_silence(gesture):
    (gesture / "trials_to_train.txt").unlink()
    (gesture / "old").mkdir()
    (gesture / "user24_led.aedat").rename(gesture / "old/a.aedat")
    with pytest.warns(UserWarning, match="user01_led.aedat and its intervals are not used"):
        st.load_dataset(gesture, binning=BINNING)
    (gesture / "old/a.aedat").unlink()
    with pytest.raises(st.FileError, match=r"user24_led_labels\.csv has no recording"):
        st.load_dataset(gesture, binning=BINNING)


@pytest.mark.parametrize("title", ["user01_led.aedat", "% source: user01_led.aedat"])
def test_a_table_whose_title_is_a_files_name_is_no_list(title, gesture):
    (gesture / "a.txt").write_text(f"{title}\nt_ms,x,y,p\n5,1,1,0\n")
    assert st.load_dataset(gesture / "a.txt", binning=BINNING).inputs.sum() == 1


def test_settings_for_other_kinds_of_file_are_not_ignored(gesture):
    (gesture / "walk.csv").write_text("accel,gyro\n1,2\n")
    with pytest.raises(ValueError, match="has no 'nope'"):
        st.load_dataset(gesture / "walk.csv", variable="nope")
    with pytest.warns(UserWarning, match="apply only to sounds"):
        st.load_dataset(gesture / "walk.csv", cochlea=st.Cochlea())
    with pytest.warns(UserWarning, match="applies only to time series"):
        st.load_dataset(gesture / "user01_led.aedat", binning=BINNING, encoding="rate")


def test_intervals_need_one_recording(gesture):
    (gesture / "walk.csv").write_text("accel,gyro\n1,2\n")
    with pytest.raises(ValueError, match="intervals cut only recordings"):
        st.load_dataset(gesture / "walk.csv", gesture / "user01_led_labels.csv")
    np.save(gesture / "x.npy", np.ones((3, 2, 2)))
    with pytest.raises(st.FileError, match=r"labels intervals.*x\.npy is not one recording"):
        st.load_dataset(gesture / "x.npy", gesture / "user01_led_labels.csv")


def test_what_intervals_leave_out_is_told(gesture):
    (gesture / "a.csv").write_text("label,start_s,end_s\n0,80,80.5\n1,90,91")
    cut = len(within(EVENTS, 80_100_000, 80_500_000))
    with pytest.warns(UserWarning, match=f"no events in 1 of its 2|{cut} spikes after") as caught:
        st.load_dataset(
            gesture / "user01_led.aedat",
            gesture / "a.csv",
            binning=st.Binning(dt=0.01, steps=10, downsample=32),
        )
    assert len(caught) == 2


def test_gesture_as_tonic_has_it(tmp_path):
    for user in ("user01_led", "user02_fluorescent_led"):
        (tmp_path / user).mkdir()
        for label, start, end in INTERVALS:
            t, x, y, p = files.columns(within(EVENTS, start, end))
            np.save(tmp_path / user / f"{label - 1}.npy", np.c_[x, y, p, (t - start) / 1000])
    data = st.load_dataset(tmp_path, binning=BINNING)
    assert data.targets.tolist() == [0, 1, 10] * 2
    for k, (_, start, end) in zip((0, 2, 1), INTERVALS, strict=True):
        expected = counts_of(within(EVENTS, start, end), start, len(data.inputs))
        np.testing.assert_array_equal(data.inputs[:, k], expected)


def test_gesture_as_spikingjelly_has_it(tmp_path):
    expected = []
    for label, start, end in sorted(INTERVALS):
        events = within(EVENTS, start, end)
        expected.append(counts_of(events, events["t"][0] // 10_000 * 10_000, 39))
        for folder, arrays in [
            ("events_np", dict(zip("txyp", files.columns(events), strict=True))),
            ("frames", {"frames": expected[-1].transpose(0, 3, 1, 2)}),
        ]:
            (tmp_path / f"{folder}/train/{label - 1}").mkdir(parents=True)
            np.savez(tmp_path / f"{folder}/train/{label - 1}/user01_led_0.npz", **arrays)
    expected = np.stack(expected, 1)
    data = st.load_dataset(tmp_path / "events_np/train", binning=BINNING, time_unit="us")
    assert data.targets.tolist() == [0, 1, 10]
    np.testing.assert_array_equal(data.inputs, expected)
    frames = st.load_dataset(tmp_path / "frames/train", inputs=(2, 4, 4))
    np.testing.assert_array_equal(frames.inputs, expected.transpose(0, 1, 4, 2, 3))


def test_spikingjellys_other_sets_start_at_zero(tmp_path):
    (tmp_path / "events_np/train/0").mkdir(parents=True)
    np.savez(tmp_path / "events_np/train/0/00001.npz", t=[35_000], x=[1], y=[1], p=[0])
    data = st.load_dataset(tmp_path / "events_np/train", binning=BINNING, time_unit="us")
    assert len(data.inputs) == 4


def test_a_row_of_totals_is_doubted(tmp_path):
    (tmp_path / "a.aedat").write_bytes(files.aedat3(EVENTS))
    rows = "label,start_s,end_s\nrest,80,80.4\nwalk,80.4,80.9\nTotal,80,80.9\n"
    (tmp_path / "a.csv").write_text(rows)
    with pytest.warns(UserWarning, match="'Total' is a class"):
        st.load_dataset(tmp_path / "a.aedat", tmp_path / "a.csv", binning=BINNING)


def test_a_missing_unit_is_told_once_though_the_first_file_has_one(tmp_path):
    for name, time in [("0/a.csv", "time_us"), ("1/b.csv", "time"), ("1/c.csv", "time")]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"{time},channel\n5,1\n")
    with pytest.warns(UserWarning, match=r"b\.csv are whole numbers") as caught:
        st.load_dataset(tmp_path, binning=st.Binning(dt=0.01))
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"time_unit": "ms"}, "has no event times"),
        ({"columns": "a,b"}, "is no table"),
        ({"index_base": 1}, "is no table"),
        ({"binning": st.Binning(downsample=2)}, "only to spike times"),
        ({"binning": st.Binning(crop=(0, 0, 1, 1))}, "only to spike times"),
    ],
)
def test_options_that_an_array_has_no_use_for_are_named(option, message, tmp_path):
    np.save(tmp_path / "x.npy", np.ones((3, 4, 2)))
    with pytest.warns(UserWarning, match=message):
        assert st.load_dataset(tmp_path / "x.npy", **option).inputs.shape == (4, 3, 2)


def test_one_array_needs_no_temporary_file(tmp_path, monkeypatch):
    np.savez(tmp_path / "x.npz", x=np.ones((9, 1024, 1024)), y=np.arange(9))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    with pytest.raises(st.FileError, match="set TMPDIR"):
        st.DatasetReader(tmp_path / "x.npz")
    assert st.load_dataset(tmp_path / "x.npz").inputs.all()


def idx_of(array):
    code = {"u1": 8, "i1": 9, "i2": 11, "i4": 12, "f4": 13, "f8": 14}[array.dtype.str[1:]]
    header = struct.pack(f">2xBB{array.ndim}I", code, array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "i4", "f4", "f8"])
@pytest.mark.parametrize("name", ["train-{}-idx{}-ubyte", "t10k-{}.idx{}-ubyte.gz"])
def test_idx_finds_its_labels_and_fits_the_model(dtype, name, tmp_path, rng):
    images, labels = rng.integers(120, size=(5, 3, 4)).astype(dtype), np.uint8([3, 1, 0, 2, 1])
    pack = gzip.compress if name.endswith("gz") else bytes
    path = tmp_path / name.format("images", 3)
    path.write_bytes(pack(idx_of(images)))
    (tmp_path / name.format("labels", 1)).write_bytes(pack(idx_of(labels)))
    for inputs, steps in [(None, 3), (1, 12), (12, 1)]:
        data = st.load_dataset(path, inputs=inputs)
        np.testing.assert_array_equal(data.inputs, images.reshape(5, steps, -1).swapaxes(0, 1))
        np.testing.assert_array_equal(data.targets, labels)
    assert st.load_dataset(path, inputs=12, encoding="rate").inputs.shape == (8, 5, 12)


def test_what_is_wrong_with_idx_is_named(tmp_path):
    whole = idx_of(np.ones((5, 3, 4), "u1"))
    for content, inputs, message in [
        (whole[:-1], None, r"75 bytes, but an array of shape \[5, 3, 4\] takes 76"),
        (whole[:4] + b"\xff" * 12, None, "truncated or damaged"),
        (whole, 5, "images of 12 pixels, and the model takes 5"),
        (idx_of(np.ones(5, "u1")), None, "holds no images"),
    ]:
        (tmp_path / "a.idx").write_bytes(content)
        with pytest.raises((ValueError, st.FileError), match=message):
            st.load_dataset(tmp_path / "a.idx", inputs=inputs)


def test_mnist_as_idx_is_mnist_as_an_array(data, tmp_path):
    arrays = np.load(data / "mnist/test.npz")
    images, labels = idx_of(arrays["x"].reshape(-1, 28, 28)), idx_of(arrays["y"].astype("u1"))
    (tmp_path / "t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(images, 1))
    (tmp_path / "t10k-labels-idx1-ubyte.gz").write_bytes(gzip.compress(labels, 1))
    read = st.load_dataset(tmp_path / "t10k-images-idx3-ubyte.gz", inputs=1)
    np.testing.assert_array_equal(read.inputs, arrays["x"].swapaxes(0, 1))
    np.testing.assert_array_equal(read.targets, arrays["y"])
