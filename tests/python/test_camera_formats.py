"""The corners of the cameras' formats, with the values that their owners' decoders give."""

import gzip
import io
import json
import lzma
import tarfile

import event_files as files
import h5py
import numpy as np
import pytest

import spiketrace as st

EVENTS = files.random_events(300, 1000)
EVT3 = b"% format EVT3;height=720;width=1280\n% end\n"
V2E = "This is a raw AE data file created by AEDat2Output in v2e"


@pytest.fixture
def recording(tmp_path):
    def recording(content, name="file"):
        (tmp_path / name).write_bytes(content)
        return st.Recording(tmp_path / name)

    return recording


def evt3_words(*words):
    return EVT3 + np.array(words, "<u2").tobytes()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        pytest.param(
            [0x8001, 0x6005, 7, 0x2001, 0x8001, 0x2002, 0x8002, 0x2003],
            [(4101, 1, 7, 0), (4101, 2, 7, 0), (8192, 3, 7, 0)],
            id="a repeated time-high keeps the time",
        ),
        pytest.param(
            [9, 0x3005, 0x2001, 0x8000, 0x2002, 0x4001, 7, 0x4001, 0x2803, 0x3804, 0x5002],
            [(0, 3, 7, 1), (0, 5, 7, 1)],
            id="events wait for a time, a row and a base",
        ),
        pytest.param(
            [0x8000, 0x1007, 0x2001, 0x3000, 0x4001, 7, 0x2002],
            [(0, 2, 7, 0)],
            id="a row of grey levels has no events",
        ),
        pytest.param(
            [0x8800, 0x8000, 7, 0x2001],
            [(2**24, 1, 7, 0)],
            id="a fall by half the period is a wrap",
        ),
        pytest.param(
            [0x8000, 7, 0x3864, 0x4801, 0xA101, 0xE014, 0xF123, 0x7003, 0x5F81],
            [(0, x, 7, 1) for x in (100, 111, 112, 119)],
            id="triggers and counters leave a vector whole",
        ),
    ],
)
def test_evt3_word_by_word(words, expected, recording):
    assert recording(evt3_words(*words)).read().tolist() == expected


def test_evt3_leaves_out_rows_past_the_sensor(recording):
    with pytest.warns(UserWarning, match="row 720 of a sensor with 720"):
        found = recording(evt3_words(0x8000, 720, 0x2001, 719, 0x2002)).read()
    assert found.tolist() == [(0, 2, 719, 0)]


@pytest.mark.parametrize(
    ("write", "header", "sensor"),
    [
        (files.evt2, b"% integrator_name Prophesee\n% system_ID 21\n", (640, 480)),
        (files.evt3, b"% system_ID 48\n", (1280, 720)),
        (files.evt2, b"% system_ID 48\n% evt 2.0\n", (1280, 720)),
        (files.evt3, b"% system_ID 21\n% evt 3.0\n% geometry 200x150\n", (200, 150)),
        (files.evt3, b"% integrator_name Other\n% system_ID 21\n% evt 3.0\n", None),
        (files.evt3, b"% format  EVT3;width=200;height=150\r\n% evt 2.0\r\n% end\r\n", (200, 150)),
        (files.dat, b"% Version 2\n% evt 3.0\n% system_ID 48\n", (1280, 720)),
    ],
)
def test_what_a_prophesee_header_tells(write, header, sensor, recording):
    opened = recording(write(EVENTS, header))
    assert (opened.sensor and tuple(opened.sensor)) == sensor
    np.testing.assert_array_equal(opened.read(), EVENTS)


@pytest.mark.parametrize(
    ("write", "header"),
    [(files.evt2, b"% evt 2.0\n"), (files.evt3, b"% evt 3.0\n"), (files.dat, b"% Version 2\n")],
)
def test_the_time_that_faery_took_off_is_added(write, header, recording):
    found = recording(write(EVENTS, header + b"% T0 1633953690975950\n")).read()
    np.testing.assert_array_equal(found["t"], EVENTS["t"] + 1633953690975950)


@pytest.mark.parametrize(
    ("header", "is_legacy"),
    [
        (b"% format EVT21;height=720;width=1280;endianness=legacy\n% endianness little\n", True),
        (b"% format EVT21\n% endianness legacy\n", True),
        (b"% evt 2.1\n% system_ID 49\n", True),
        (b"% format EVT21\n% system_ID 49\n% endianness little\n", False),
        (b"% format EVT21\n% system_ID 64\n", False),
        (b"% format EVT21\n% system_ID 49\n% integrator_name Other\n", False),
    ],
)
def test_which_half_of_an_evt21_word_comes_first(header, is_legacy, recording):
    content = files.evt21(EVENTS, header + b"% end\n", is_legacy)
    np.testing.assert_array_equal(recording(content).read(), EVENTS)


def test_evt21_has_full_vectors_and_waits_for_a_time(recording):
    event = (1 << 28 | 5 << 22 | 64 << 11 | 7) << 32 | 0xFFFFFFFF
    words = [event, (8 << 28 | 2) << 32, 0xA << 60 | 1, 0xE << 60 | 1, *[event] * 1000]
    found = recording(b"% evt 2.1\n% end\n" + np.array(words, "<u8").tobytes()).read()
    assert found.tolist() == [(133, x, 7, 1) for x in range(64, 96)] * 1000


@pytest.mark.parametrize("is_atis", [False, True])
def test_event_stream_with_long_silences_whole_and_truncated(is_atis, recording):
    events = files.random_events(40_001, start=20_000_000, gap=1000)
    content = files.event_stream(events, is_atis)
    opened = recording(content)
    assert tuple(opened.sensor) == (128, 128)
    np.testing.assert_array_equal(opened.read(), events)
    last = len(content) - (10 if is_atis else 5)
    with pytest.warns(UserWarning, match=f"truncated at byte offset {last};"):
        np.testing.assert_array_equal(recording(content[: last + 4]).read(), events[:-1])


def test_dat_of_version_1(recording):
    words = np.array([10, 300 | 200 << 9 | 1 << 17, 20, 5 | 6 << 9 | 1 << 18], "<u4")
    found = recording(b"% Version 1\n\x00\x08" + words.tobytes()).read()
    assert found.tolist() == [(10, 300, 200, 1), (20, 5, 6, 0)]


@pytest.mark.parametrize(
    ("line", "shifts", "side", "sensor"),
    [
        ("AEChip: ch.unizh.ini.jaer.chip.retina.DVS128", (1, 8, 0), 128, (128, 128)),
        ("AEChip: ch.unizh.ini.jaer.chip.retina.DVS640", (1, 11, 0), 480, (640, 480)),
        ("AEChip: ch.unizh.ini.jaer.chip.retina.DVS1280x720SD", (1, 12, 0), 720, (1280, 720)),
        ("AEChip: eu.seebetter.ini.chips.davis.DVS240", (12, 22, 11), 180, (240, 180)),
        ("AEChip: eu.seebetter.ini.chips.davis.SciDVS", (12, 22, 11), 112, (112, 126)),
        (V2E, (1, 11, 0), 480, (640, 480)),
        (V2E, (1, 11, 0), 20, (640, 480)),
        (V2E, (12, 22, 11), 260, None),
    ],
)
def test_each_chip_of_aedat2(line, shifts, side, sensor, recording):
    events = files.random_events(300, side=side)
    opened = recording(files.aedat2(events, line, shifts))
    assert (opened.sensor and tuple(opened.sensor)) == sensor
    np.testing.assert_array_equal(opened.read(), events)


@pytest.mark.parametrize(
    ("line", "shifts", "side", "warning"),
    [
        ("by hand", (1, 8, 0), 128, "those of a DVS128"),
        ("by hand", (12, 22, 11), 180, "those of a DAVIS"),
        ("by hand", (1, 11, 0), 480, "those of a DVS640"),
        ("AEChip: DVS128StereoPair", (1, 8, 0), 128, "only the first camera"),
    ],
)
def test_what_aedat2_leaves_open_is_said(line, shifts, side, warning, recording):
    events = files.random_events(300, side=side)
    with pytest.warns(UserWarning, match=warning):
        np.testing.assert_array_equal(recording(files.aedat2(events, line, shifts)).read(), events)


def test_the_noise_that_v2e_marks_is_read(recording):
    content = bytearray(files.aedat2(EVENTS, V2E + "\r\n# noise events are labeled as such"))
    content[-6] |= 4
    np.testing.assert_array_equal(recording(content).read(), EVENTS)


def hdf5_of(arrays):
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        file.update(arrays)
    return content.getvalue()


def tar_of(member):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        entry = tarfile.TarInfo("a")
        entry.size = len(member)
        archive.addfile(entry, io.BytesIO(member))
    return content.getvalue()


REFUSED = {
    "an M4A sound": b"\0\0\0\x20ftypM4A " + bytes(999),
    "a tar archive": tar_of(hdf5_of({"labels": [1]})),
    "an xz archive": lzma.compress(files.nmnist(EVENTS)),
    "generic events": b"Event Stream\2\0\0\0" + bytes(999),
    "colour events": b"Event Stream\2\0\0\4" + bytes(999),
    "version 1.0": b"Event Stream\1\0\0\1" + bytes(999),
    "within its Event Stream header": b"Event Stream\2\0\0\1\5",
    "byte 20 has x = 5 and y = 0": b"Event Stream\2\0\0\1\5\0\5\0" + b"\0\5\0\0\0",
    "endianness 'big'": files.evt21(EVENTS, b"% format EVT21;endianness=big\n"),
    "a .mat file with a broken header": b"MATLAB 5.0 MAT-file" + bytes(999),
    "a PNG image": b"\x89PNG\r\n\x1a\n" + bytes(999),
    "a BMP image": b"BM\xe8\3" + bytes(996),
    "version '3'": files.dat(EVENTS, b"% Version 3\n"),
    "type 14 and 8 bytes": b"% Version 2\n\x0e\x08" + bytes(16),
    "'histo3d'": files.evt3(EVENTS, b"% evt 3.0\n% format HISTO3D;width=9;height=9\n"),
    "1280 x 720, and one of 9 x 9": files.evt3(EVENTS, b"% geometry 9x9\n" + EVT3),
    "t0 'noon'": files.evt3(EVENTS, b"% t0 noon\n" + EVT3),
    "does not end": b"#!AER-DAT2.0\r\n# This is a raw AE data fi",
    "'davis240cstereopair'": files.aedat2(EVENTS, "AEChip: Davis240CStereoPair"),
    "names no chip": files.aedat2(EVENTS, "by hand", (2, 22, 0)),
    "label_signal_noise": files.aedat2(EVENTS, V2E + "\r\n# noise events are labeled", (1, 11, 0)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_not_read_is_refused_by_name(message, recording):
    with pytest.raises(st.FileError, match=message):
        recording(REFUSED[message], "a.bin").read()


def test_a_compressed_recording_reads_as_the_plain_one_and_keeps_its_name(
    recording, command, tmp_path
):
    content = files.evt3(EVENTS, EVT3)
    plain = recording(content, "plain.raw").read()
    with pytest.warns(UserWarning, match=r"/a\.raw\.gz is truncated"):
        found = recording(gzip.compress(content + b"\0"), "a.raw.gz").read()
    np.testing.assert_array_equal(found, plain)
    done = command("events", "a.raw.gz", "--picture", "a.png", "--json")
    assert json.loads(done.stdout)["events"] == len(plain)
    assert " a.raw.gz is truncated" in done.stderr
    assert (tmp_path / "a.png").exists()
    with pytest.raises(st.FileError, match=r"/b\.gz is a PNG image"):
        recording(gzip.compress(REFUSED["a PNG image"]), "b.gz")


@pytest.mark.parametrize("option", [{"time_unit": "ms"}, {"columns": "t,x"}, {"index_base": 1}])
def test_a_tables_options_are_said_not_to_apply_to_a_camera(option, tmp_path):
    (tmp_path / "a.raw").write_bytes(files.evt3(EVENTS, EVT3))
    with pytest.warns(UserWarning, match="is no table.* no effect"):
        found = st.Recording(tmp_path / "a.raw", **option).read()
    np.testing.assert_array_equal(found, st.Recording(tmp_path / "a.raw").read())


@pytest.mark.parametrize("name", ["a", "a.bin"])
def test_bare_numbers_are_not_nmnist(name, recording, rng):
    ramp = np.arange(5000)
    shapes = [0 * ramp, ramp, ramp // 40, 100 + 90 * np.sin(ramp / 300), rng.random(5000) < 0.02]
    for values in shapes:
        for dtype in ("u1", "<i2", ">i2", "<i4", ">i4", "<i8", "<f4", "<f8"):
            with pytest.raises(st.FileError, match="none of the formats"):
                recording(values.astype(np.int64).astype(dtype).tobytes(), name)


@pytest.mark.parametrize("first", [b"BM", b"% ", b"#!", b"PK"])
def test_dense_nmnist_may_begin_at_any_pixel(first, recording):
    events = files.random_events(20_000, gap=2, side=173)
    events[0] = (0, *first, 0)
    np.testing.assert_array_equal(recording(files.nmnist(events)).read(), events)
    np.testing.assert_array_equal(recording(files.nmnist(events[:3]), "a.bin").read(), events[:3])
