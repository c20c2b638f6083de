"""Cameras' recordings in HDF5, and the spikes of NWB files."""

import json

import event_files as files
import h5py
import hdf5plugin
import numpy as np
import pytest

import spiketrace as st

pytestmark = pytest.mark.filterwarnings("error")

EVENTS = files.random_events(150_001, 1000)
RECORD = np.dtype([("x", "<u2"), ("y", "<u2"), ("p", "<i2"), ("t", "<i8")], align=True)


@pytest.fixture
def write(tmp_path):
    def write(arrays, name="a.h5", attributes=(), **storage):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with h5py.File(path, "w") as file:
            file.attrs.update(attributes)
            for key, array in arrays.items():
                file.create_dataset(key, data=array, **(storage if np.size(array) > 2 else {}))
        return path

    return write


def columns_in(group, events=EVENTS, types=("u4", "u2", "u2", "u1"), names="txyp"):
    return {
        f"{group}/{name}": events[field].astype(dtype)
        for field, name, dtype in zip("txyp", names, types, strict=True)
    }


def as_records(events, dtype=RECORD):
    records = np.zeros(len(events), dtype)
    for name in "txyp":
        records[name] = events[name]
    return records


def write_ecf(path, chunks, count):
    with h5py.File(path, "w") as file:
        file.attrs["geometry"] = "1280x720"
        file["EXT_TRIGGER/events"] = np.zeros(3, [("p", "i2"), ("t", "i8"), ("id", "i2")])
        storage = {"chunks": (1000,), "compression": 0x8ECF, "allow_unknown_filter": True}
        array = file.create_dataset("CD/events", (count,), RECORD, maxshape=(None,), **storage)
        for k, chunk in enumerate(chunks):
            array.id.write_direct_chunk((1000 * k,), chunk)
    return path


@pytest.mark.parametrize(
    "storage",
    [
        {},
        {"chunks": (40_000,), **hdf5plugin.Blosc("zstd", 1, hdf5plugin.Blosc.SHUFFLE)},
        {"chunks": (777,), "fletcher32": True, **hdf5plugin.Blosc("lz4", 1, 2)},
        {"chunks": (150_000,), **hdf5plugin.Zstd()},
        {"compression": "lzf"},
    ],
    ids=["plain", "blosc", "bitshuffle", "zstd", "lzf"],
)
def test_dsec_has_its_offset_added(storage, write):
    path = write({**columns_in("events"), "t_offset": 49599300523, "ms_to_idx": [0]}, **storage)
    expected = EVENTS.copy()
    expected["t"] += 49599300523
    np.testing.assert_array_equal(st.Recording(path).read(), expected)


@pytest.mark.parametrize("layout", range(3))
def test_prophesees_codec(layout, tmp_path, rng):
    events = files.random_events(3503, start=2**40, side=720)
    events["t"][1500:] += 2**33
    # Runs on both sides of each length at which the count needs more bits.
    lengths = [14, 15, 16, 30, 31, 32, 126, 127, 128, 300]
    for name, values in (("t", np.arange(10) * 14), ("y", np.arange(10)), ("p", np.arange(10) % 2)):
        events[name][: sum(lengths)] = np.repeat(values, lengths)
    events["x"][:500] = rng.integers(1, 5, 500).cumsum()
    chunks = [files.ecf_chunk(events[k : k + 1000], layout) for k in range(0, len(events), 1000)]
    recording = st.Recording(write_ecf(tmp_path / "a.hdf5", chunks, len(events)))
    assert tuple(recording.sensor) == (1280, 720)
    np.testing.assert_array_equal(recording.read(), events)


@pytest.mark.parametrize("count", [999, 1000])
def test_a_damaged_or_short_chunk_is_refused(count, tmp_path):
    second = files.ecf_chunk(EVENTS[:count], 2)[: -1 if count == 1000 else None]
    path = write_ecf(tmp_path / "a.hdf5", [files.ecf_chunk(EVENTS[:1000], 2), second], 2000)
    with pytest.raises(st.FileError, match="damaged: the chunk at event 1000"):
        st.Recording(path).read()


def test_the_cameras_of_a_stereo_pair_are_offered(write):
    arrays = {"prophesee/right/calib/resolution": [1280, 720], "prophesee/right/ms_map_idx": [0]}
    arrays |= columns_in("prophesee/left", EVENTS[:9])
    path = write(arrays | columns_in("prophesee/right", types=("i8", "u2", "u2", "i1")))
    with pytest.raises(ValueError, match=r"'prophesee/left', 'prophesee/right'; .* variable="):
        st.Recording(path)
    recording = st.Recording(path, variable="/prophesee/right")
    assert tuple(recording.sensor) == (1280, 720)
    np.testing.assert_array_equal(recording.read(), EVENTS)


def test_mvsec_keeps_the_microseconds_of_its_seconds(write):
    events = files.random_events(20_000, 1504645177425406)
    t, x, y, p = files.columns(events)
    path = write({"davis/left/events": np.stack([x, y, t / 1e6, 2 * p - 1], 1)}, chunks=(999, 1))
    np.testing.assert_array_equal(st.Recording(path).read(), events)


SOME = EVENTS[:20_000]
LAYOUTS = {
    "booleans and plurals": columns_in(
        "events", SOME, (">f8", "i2", ">i2", "?"), ["ts", "xs", "ys", "ps"]
    ),
    "at the root": columns_in("", SOME),
    "records with a text": {
        "events": as_records(SOME, [("t", ">u8"), ("note", "S9"), *[(n, "u1") for n in "xyp"]])
    },
    "a matrix": {"events": np.array(list(files.columns(SOME)), "u4").T},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_other_layouts_are_found_by_their_names(name, write):
    with pytest.warns(UserWarning, match="read as microseconds"):
        np.testing.assert_array_equal(st.Recording(write(LAYOUTS[name])).read(), SOME)


def test_arrays_of_any_name_can_be_chosen(write):
    path = write({"a/when": [1.5, 2.5], "b/who": [3, 4]})
    found = st.Recording(path, variable="a/when,b/who", time_unit="ms").read()
    assert found.tolist() == [(1500, 3, 0, 1), (2500, 4, 0, 1)]
    with pytest.raises(ValueError, match="has no 'c'"):
        st.Recording(path, variable="c")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("events/x", np.where(np.arange(20_000) == 19_000, -1, 0), "row 19000: column 2 holds -1"),
        ("events/y", np.full(20_000, 0.5), "column 3 holds 0.5"),
        ("events/y", np.full(20_000, 65536), "column 3 holds 65536"),
        ("events/p", np.full(20_000, 2), "the polarity is 2"),
        ("events/t", np.full(20_000, 2**63, "u8"), "out of range"),
        ("events/p", [1, 0], "'events/t' has 20000 numbers, and 'events/p' has 2"),
        ("t_offset", 0.5, "should hold 1 whole number"),
    ],
    ids=range(7),
)
def test_what_is_no_event_is_refused(key, value, message, write):
    with pytest.raises(ValueError, match=message):
        st.Recording(write(columns_in("events", SOME) | {"t_offset": 5, key: value})).read()


def write_nwb(write, trains, name="a.nwb", **storage):
    units = {
        "units/id": np.arange(len(trains)) + 100,
        "units/spike_times": np.concatenate(trains),
        "units/spike_times_index": np.cumsum([len(train) for train in trains]).astype("u4"),
    }
    return write(units, name, {"nwb_version": "2.7.0"}, **storage)


@pytest.mark.parametrize("spikes", [30, pytest.param(1_500_000, marks=pytest.mark.slow)])
def test_nwb_units_are_merged_by_time(spikes, write, rng):
    """The larger has more spikes than are held at once, and units that fire at different times."""
    ticks = [start + rng.integers(1, 9, spikes).cumsum() for start in (0, 3 * spikes, 7)]
    ticks = [ticks[0], ticks[0][:0], *ticks[1:], ticks[0][:1], ticks[0][:0]]
    recording = st.Recording(write_nwb(write, [t / 1e6 for t in ticks], compression="lzf"))
    assert tuple(recording.sensor) == (6, 1)
    found = recording.read()
    times, units = np.concatenate(ticks), np.repeat(range(6), [len(t) for t in ticks])
    order = np.lexsort([units, times])
    np.testing.assert_array_equal(found["t"], times[order])
    np.testing.assert_array_equal(found["x"], units[order])


def test_nwb_trials_are_samples(write, tmp_path):
    arrays = {
        "units/spike_times": [10.01, 10.02, 10.5, 10.0, 10.52],
        "units/spike_times_index": [3, 5],
        "intervals/trials/start_time": [10.0, 10.5],
        "intervals/trials/stop_time": [10.02, 10.53],
        "intervals/trials/side": [b"right", b"left"],
        "intervals/trials/outcome": [b"hit", b"miss"],
    }
    path, binning = write(arrays, attributes={"nwb_version": "2.7.0"}), st.Binning(dt=0.01)
    with pytest.raises(ValueError, match=r"outcome, side.*columns="):
        st.load_dataset(path, binning=binning)
    data = st.load_dataset(path, binning=binning, columns="side")
    assert (data.classes, data.targets.tolist()) == (["left", "right"], [1, 0])
    assert np.argwhere(data.inputs).tolist() == [[0, 0, 1], [0, 1, 0], [1, 0, 0], [2, 1, 1]]
    assert data.mask.sum(0).tolist() == [2, 3]
    (tmp_path / "labels.csv").write_text("label\nfar\nnear\n")
    other = st.load_dataset(path, tmp_path / "labels.csv", binning=binning)
    assert (other.classes, other.targets.tolist()) == (["far", "near"], [0, 1])
    np.testing.assert_array_equal(other.inputs, data.inputs)


@pytest.mark.parametrize(
    ("codes", "classes", "labels"),
    [
        ([1, -1, -1, 1], ["-1", "1"], [1, 0, 0, 1]),
        ([270, 90, np.nan, 90], ["90", "270"], [1, 0, -1, 0]),
        ([1, 0, 0, 1], [], [1, 0, 0, 1]),
    ],
)
def test_the_codes_of_nwb_trials_name_classes(codes, classes, labels, write):
    arrays = {
        "units/spike_times": np.arange(4.0),
        "units/spike_times_index": [4],
        "intervals/trials/start_time": np.arange(4.0),
        "intervals/trials/stop_time": np.arange(4.0) + 1,
        "intervals/trials/choice": codes,
    }
    path, binning = write(arrays, attributes={"nwb_version": "2.7.0"}), st.Binning(dt=1)
    data = st.load_dataset(path, binning=binning, columns="choice")
    assert (data.classes, data.targets.tolist()) == (classes, labels)
    with pytest.raises(ValueError, match="has its times in s, and not in ms"):
        st.Recording(path, time_unit="ms")


def test_nwb_times_on_the_grid_fall_one_in_each_step(write):
    path = write_nwb(write, [np.arange(300) * 0.01, np.arange(300)[::-1] * 0.01])
    assert (st.load_dataset(path, binning=st.Binning(dt=0.01)).inputs == np.ones((300, 1, 2))).all()


@pytest.mark.parametrize(
    ("times", "index", "message"),
    [
        ([1.0, 2], [2, 1], "does not rise to the 2 entries"),
        ([1.0, 2], [1, 3], "does not rise"),
        ([1.0, 2], [1], "does not rise"),
        ([1.0, np.nan], [1, 2], "unit 1 has the time nan"),
        ([1.0], None, "without units/spike_times"),
    ],
)
def test_a_broken_table_of_units_is_refused(times, index, message, write):
    arrays = {"units/spike_times": times} | ({"units/spike_times_index": index} if index else {})
    with pytest.raises(st.FileError, match=message):
        st.Recording(write(arrays, attributes={"nwb_version": "2.7.0"})).read()


@pytest.mark.parametrize("kind", ["camera", "nwb"])
def test_a_folder_trains_and_a_file_runs(kind, write, command):
    for k in range(4):
        name, events = f"data/{k % 2}/{k}.h5", files.random_events(2000 + k, side=4)
        if kind == "camera":
            write(columns_in("events", events) | {"t_offset": 10**9}, name)
        else:
            write_nwb(write, [events["t"] / 1e6] * 3, name)
    command("train", "data", "--dt", "0.01", "--epochs", "1")
    facts = json.loads(command("events", name, "--json").stdout)
    assert facts["events"] == len(events) * (1 if kind == "camera" else 3)
    rows = [
        row for row in command("run", "run", name).stdout.splitlines() if row[0] in "-0123456789"
    ]
    assert len(rows) == events["t"][-1] // 10_000 + 1
