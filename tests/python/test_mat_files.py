"""Spikes as people keep them in MATLAB's files, written by SciPy and by hdf5storage."""

import struct
import zlib

import event_files as files
import hdf5storage
import numpy as np
import pytest
import scipy.io

import spiketrace as st

EVENTS = files.random_events(20_001, 1000)
T, X, Y, P = files.columns(EVENTS)
TRAINS = [np.array([0.5, 1.25]), np.zeros(0), np.array([0.75])]
SPIKES = [(500_000, 0, 0, 1), (750_000, 2, 0, 1), (1_250_000, 0, 0, 1)]
TIMES, IDS = np.array([0.5, 0.75, 1.25]), np.array([0, 2, 0.0])


def cells(*entries):
    array = np.empty(len(entries), object)
    for k, entry in enumerate(entries):
        array[k] = entry
    return array


def structs(**fields):
    array = np.empty(len(TRAINS), [(name, object) for name in fields])
    for name, entries in fields.items():
        array[name] = cells(*entries)
    return array


@pytest.fixture(params=["5", "7", "7.3"])
def save(request, tmp_path):
    def save(variables):
        path = tmp_path / "a.mat"
        if request.param == "7.3":
            hdf5storage.savemat(
                str(path), variables, store_python_metadata=False, truncate_existing=True
            )
        else:
            scipy.io.savemat(path, variables, do_compression=request.param == "7")
        return path

    return save


CAMERAS = {
    "Orchard": (
        {"TD": {"x": X + 1.0, "y": Y + 1.0, "p": P + 1.0, "ts": T * 1.0}},
        {"index_base": 1},
    ),
    "variables": ({"x": X.astype("u1"), "y": Y[:, None], "pol": 2 * P - 1, "ts": T, "n": 3}, {}),
    "AedatTools": (
        {
            "aedat": {
                "info": {"source": "Davis240C"},
                "data": {
                    "special": {"timeStamp": T[:3], "address": X[:3]},
                    "polarity": {"timeStamp": T.astype("u4"), "x": X, "y": Y, "polarity": P > 0},
                    "frame": {"samples": cells(np.eye(3), np.eye(3))},
                },
            }
        },
        {},
    ),
    "CIFAR10-DVS": ({"out1": np.stack([T, X, Y, 2.0 * P - 1], 1)}, {}),
    "a column for each event": ({"events": np.stack([X, Y, P, T]).astype("i4")}, {}),
    "six columns": (
        {"CIN": np.stack([T, 0 * T, 0 * T - 1, X, Y, P], 1)},
        {"columns": "t,_,_,x,y,p"},
    ),
}


@pytest.mark.parametrize("name", CAMERAS)
def test_a_cameras_events(name, save):
    variables, options = CAMERAS[name]
    with pytest.warns(UserWarning, match="read as microseconds"):
        np.testing.assert_array_equal(st.Recording(save(variables), **options).read(), EVENTS)


UNITS = {
    "times and ids": ({"times": TIMES, "ids": IDS, "positions": np.eye(3, 2)}, None),
    "Kilosort": ({"s": {"times": TIMES, "clusters": IDS, "amps": TIMES, "id": IDS[:2]}}, None),
    "a cell array": ({"c": cells(*TRAINS), "names": cells("a", "b", "c")}, None),
    "a named one": ({"spike_times": cells(*TRAINS), "amplitudes": cells(*TRAINS[::-1])}, None),
    "a chosen one": ({"a": cells(*TRAINS[::-1]), "s": {"b": cells(*TRAINS)}}, "s.b"),
    "a chosen struct": ({"a": cells(*TRAINS[::-1]), "s": {"b": cells(*TRAINS)}}, "s"),
    "a struct array": ({"units": structs(depth=[1.0, 2.0, 3.0], times=TRAINS)}, None),
    "units, despite ids": ({"u": structs(times=TRAINS, ids=TRAINS)}, "u.times"),
    "two columns": ({"m": np.stack([IDS, TIMES], 1)}, None),
    "two rows": ({"m": np.stack([TIMES, IDS]).astype("f4")}, None),
    "chosen vectors": ({"st": TIMES, "clu": IDS}, "st,clu"),
}


@pytest.mark.parametrize("name", UNITS)
def test_spikes_of_units(name, save):
    variables, variable = UNITS[name]
    assert st.Recording(save(variables), time_unit="s", variable=variable).read().tolist() == SPIKES


UNCLEAR = {
    "time_unit=": {"c": cells(*TRAINS)},
    "any of 'a', 'b'; choose one with variable=": {"a": cells(*TRAINS), "b": cells(*TRAINS)},
    "'times,c.*', 'times,c.*'": {"times": TIMES, "channels": IDS, "clusters": IDS},
    "'trials.times' has 'ids'": {"trials": structs(times=TRAINS, ids=TRAINS)},
    "'ts' has 'p'": {name: cells(*TRAINS) for name in ("ts", "x", "y", "p")},
    "may be rasters": {"spikes": cells(*np.eye(5))},
    "or waveforms": {"spikes": cells(np.sin(np.arange(9)), np.cos(np.arange(9)))},
    "columns=": {"m": np.stack([T, X], 1)},
    "index_base=1": {"x": X, "y": Y, "p": P + 1, "ts": T},
    r"among raster \[20, 30\]": {"raster": np.eye(20, 30)},
    r"among trials \[2, 2\]": {"trials": cells(*TRAINS, TIMES).reshape(2, 2)},
    "no events": {"times": TIMES * 1j, "ids": IDS},
}


@pytest.mark.parametrize("message", UNCLEAR)
def test_nothing_is_guessed(message, save):
    with pytest.raises(ValueError, match=message):
        st.Recording(save(UNCLEAR[message])).read()


def test_a_truncated_file_is_refused(save):
    path = save(CAMERAS["CIFAR10-DVS"][0])
    path.write_bytes(path.read_bytes()[:-999])
    with pytest.raises(st.FileError, match="truncated"):
        st.Recording(path)


def element(kind, content, order):
    return struct.pack(order + "2I", kind, len(content)) + content + bytes(-len(content) % 8)


def array(matlab_class, dims, content, order="<"):
    flags = element(6, struct.pack(order + "2I", matlab_class, 0), order)
    shape = element(5, struct.pack(order + "2i", *dims), order)
    return element(14, flags + shape + element(1, b"a", order) + content, order)


def read_elements(tmp_path, content, mark=b"\0\1IM"):
    (tmp_path / "a").write_bytes(b"MATLAB 5.0 MAT-file".ljust(124) + mark + content)
    return st.Recording(tmp_path / "a", time_unit="us").read().tolist()


@pytest.mark.parametrize(("order", "mark"), [("<", b"\0\1IM"), (">", b"\1\0MI")])
def test_doubles_that_matlab_stored_as_small_integers(order, mark, tmp_path):
    train = array(6, (1, 2), element(4, struct.pack(order + "2H", 7, 300), order), order)
    content = array(1, (2, 1), element(14, b"", order) + train, order)
    assert read_elements(tmp_path, content, mark) == [(7, 1, 0, 1), (300, 1, 0, 1)]


def test_what_libmatio_would_trust_is_checked(tmp_path):
    numbers = element(9, bytes(64), "<")
    nested = array(6, (2, 4), numbers)
    packed = bytearray(zlib.compress(nested, 0))
    packed[-9] ^= 1
    for _ in range(100):
        nested = array(1, (1, 1), nested)
    for content in [
        array(6, (2**27, 4), numbers),
        array(1, (2**30, 1), b""),
        nested,
        struct.pack("<2I", 15, len(packed)) + packed,
    ]:
        with pytest.raises(st.FileError, match="damaged: the variable at byte 128"):
            read_elements(tmp_path, content)


def test_a_folder_trains(save, command, tmp_path):
    for k in range(4):
        (tmp_path / f"data/{k % 2}").mkdir(parents=True, exist_ok=True)
        save({"a": cells(*TRAINS), "b": cells(TIMES)}).rename(tmp_path / f"data/{k % 2}/{k}.mat")
    flags = ["--time-unit", "s", "--variable", "a"]
    done = command("train", "data", "--dt", "0.25", "--epochs", "1", *flags)
    assert "4 samples of 6 steps of 0.25 s, 3 channels" in done.stdout + done.stderr
    command("run", "run", "data/0/0.mat", *flags)
