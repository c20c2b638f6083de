"""Which step a spike falls in, however its time was stored."""

import event_files as files
import h5py
import numpy as np
import pytest

import spiketrace as st

PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
SINCE_1970 = 1_633_953_690


def write_shd(path, times, **storage):
    with h5py.File(path, "w") as file:
        for name, row in (("times", times), ("units", np.zeros(len(times), "u2"))):
            file.create_dataset(f"spikes/{name}", (1,), h5py.vlen_dtype(row.dtype))[0] = row
        file.create_dataset("labels", data=[0], **storage)


@pytest.fixture
def counts(tmp_path):
    def counts(kind, times, dt, unit="s", start=None):
        path = tmp_path / f"a.{kind}"
        channels = np.zeros(len(times), int)
        if kind == "h5":
            write_shd(path, times)
        elif kind == "npy":
            np.save(path, np.rec.fromarrays([channels, times], names="channel,t"))
        elif kind == "npz":
            np.savez(path, channel=channels, t=times)
        else:
            path.write_text("t,channel\n" + "".join(f"{time},0\n" for time in times.tolist()))
        binning = st.Binning(dt=dt, start=start)
        return st.load_dataset(path, binning=binning, time_unit=unit).inputs.ravel().tolist()

    return counts


@pytest.mark.parametrize("dt", [1e-2, 1e-4, 1 / 30_000, np.pi / 1e4, 2.5e-7])
@pytest.mark.parametrize("kind", ["h5", "npy", "npz", "csv"])
def test_a_spike_on_each_edge_gives_one_in_each_step(kind, dt, counts):
    k = np.arange(500)
    for unit, scale in PER_SECOND.items():
        step = dt * scale
        grids = [k * step, k * dt * scale, np.append(0, np.full(499, step).cumsum())]
        if kind != "csv":
            grids += [(k * step).astype("f4"), k.astype("f4") * np.float32(step)]
        if kind != "csv" and step < 100:
            grids += [(k * step).astype("f2")]
        for times in grids:
            assert counts(kind, times, dt, unit, "zero") == [1] * 500, (unit, times.dtype)
            assert counts(kind, times[77:], dt, unit, "first") == [1] * 423, (unit, times.dtype)


@pytest.mark.parametrize("kind", ["h5", "npy", "npz", "csv"])
def test_a_spike_just_before_an_edge_stays_there(kind, counts):
    assert counts(kind, np.array([0.002 - 1e-9, 0.003 - 4e-7]), 1e-3) == [0, 1, 1]
    assert counts(kind, np.nextafter(np.float32([0.002, 0.003]), 0), 1e-3) == [0, 1, 1]
    assert counts(kind, np.array([1_999_999, 2_000_000]), 1e-3, "ns") == [0, 1, 1]
    assert counts(kind, np.array([-1e-9, 0]), 1e-3, start="first") == [1, 1]
    late = SINCE_1970 + np.array([0.975, 0.975999, 0.976])
    assert counts(kind, late, 1e-3, start="first") == [2, 1]


@pytest.mark.parametrize("kind", ["npy", "npz", "csv"])
def test_nanoseconds_since_1970_are_exact(kind, counts):
    times = SINCE_1970 * 10**9 + np.array([33_333, 33_334, 99_999, 100_000])
    assert counts(kind, times, 1 / 30_000, "ns") == [1, 1, 1, 1]


def test_float16_is_exact_unless_a_clock_made_it(counts, rng):
    anywhere = rng.random(5000).astype("f2")
    steps = np.floor(anywhere.astype(float) * 100).astype(int)
    assert counts("h5", anywhere, 0.01) == np.bincount(steps).tolist()
    assert counts("h5", (np.arange(1000) / 1000).astype("f2"), 0.01) == [10] * 100


def test_a_long_silence_before_the_first_event_is_pointed_out(counts):
    times = np.array([80.0, 80.1])
    with pytest.warns(UserWarning, match="after 800 silent steps; set binning.start"):
        assert len(counts("npz", times, 0.1)) == 802
    assert counts("npz", times, 0.1, start="first") == [1, 1]


@pytest.mark.parametrize(
    "header", ["t,x,y,p\n", "# t x y p", "My camera\r\nTime;X;Y;Polarity\r\n\r\n"]
)
def test_a_header_alone_is_a_silent_sample(header, tmp_path):
    for name, text in {"a": header, "b": "t,x,y,p\n5,1,2,1\n"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "0.csv").write_text(text)
    (tmp_path / "a" / "1.dat").write_bytes(files.dat(files.random_events(0), b"% Version 2\n"))
    found = st.load_dataset(tmp_path, binning=st.Binning(dt=1e-3), time_unit="us")
    assert found.inputs.sum((0, 2, 3, 4)).tolist() == [0, 0, 1]


@pytest.mark.parametrize("shuffle", [False, True])
def test_lzf_is_read_and_a_missing_filter_is_named(shuffle, tmp_path):
    path = tmp_path / "a.h5"
    storage = {"chunks": (4096,), "maxshape": (None,), "shuffle": shuffle, "fletcher32": True}
    write_shd(path, np.array([0.5]), compression="lzf", **storage)
    with h5py.File(path, "a") as file:
        file["labels"][0] = 7
    assert st.load_dataset(path, binning=st.Binning(dt=1)).targets.tolist() == [7]
    # The filter's number, the length of its name, its flags and its count of settings.
    lzf = np.array([32000, 8, 1, 3], "<u2").tobytes()
    path.write_bytes(path.read_bytes().replace(lzf + b"lzf\0", b"\x2c\1" + lzf[2:] + b"mine"))
    with pytest.raises(st.FileError, match="'mine', HDF5's filter 300"):
        st.load_dataset(path, binning=st.Binning(dt=1))
