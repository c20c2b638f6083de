import hashlib
import json
import re
import struct

import event_files as files
import matplotlib.image
import numpy as np
import pytest

import spiketrace as st

pytestmark = pytest.mark.filterwarnings("ignore:.*read as microseconds")

# Each starts shortly before its clock wraps around.
FORMATS = {
    "nmnist": (files.nmnist, 0),
    "dat": (files.dat, 2**32 - 9000),
    "evt2": (files.evt2, 2**34 - 9000),
    "evt21": (files.evt21, 2**34 - 9000),
    "evt3": (files.evt3, 2**24 - 9000),
    "aedat2": (files.aedat2, 2**31 - 9000),
    "aedat3": (files.aedat3, 2**31 - 9000),
    "aedat4": (files.aedat4, 2**50),
    "lz4": (lambda events: files.aedat4(events, 1), 2**50),
    "zstd": (lambda events: files.aedat4(events, 4), 2**50),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return st.Recording(tmp_path / "file", **options).read()

    return read


def test_every_sample_gives_the_recorded_hash(data, command):
    flags = {
        "made_seconds.txt": ["--time-unit", "s"],
        "nmnist_one_based.csv": ["--index-base", "1"],
    }
    expected = json.loads((data / "formats" / "expected.json").read_text())
    assert len(expected) == 11
    for name, facts in expected.items():
        printed = command("events", data / "formats" / name, "--to", "csv", *flags.get(name, []))
        header, rows = printed.stdout.split("\n", 1)
        assert header == "t,x,y,p"
        assert hashlib.sha256(rows.encode()).hexdigest() == facts["events_sha256"], name
        assert "truncated" not in printed.stderr


@pytest.mark.parametrize("name", FORMATS)
def test_a_format_is_told_from_its_content_and_read_across_a_wrap(name, read):
    write, start = FORMATS[name]
    events = files.random_events(40_001, start)
    np.testing.assert_array_equal(read(write(events)), events)


@pytest.mark.parametrize("name", FORMATS)
def test_a_truncated_file_gives_its_whole_events_and_the_offset(name, read):
    write, start = FORMATS[name]
    events = files.random_events(12_000, start)
    content = write(events)[:-1001]
    with pytest.warns(UserWarning, match="truncated at byte offset") as caught:
        found = read(content)
    assert int(re.search(r"offset (\d+)", str(caught[0].message))[1]) <= len(content)
    assert (10_000 if name in ("lz4", "zstd") else 11_790) <= len(found) < len(events)
    np.testing.assert_array_equal(found, events[: len(found)])


def test_data_that_begins_with_the_headers_mark_is_data(read):
    events = files.random_events(50)
    events[0] = (0x0A0A, 10, ord("#") << 2, 0)
    np.testing.assert_array_equal(read(files.aedat2(events))[0], events[0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"#!AER-DAT4.0\r\n\xff\xff\xff\x7f", "claims a header"),
        (
            files.aedat4(files.random_events(0)) + struct.pack("<ii", 0, 2**31 - 1),
            "claims a packet",
        ),
        (
            files.aedat3(files.random_events(0))
            + struct.pack("<2h6i", 1, 1, 8, 4, 0, *[2**31 - 1] * 3),
            "claims",
        ),
        (
            files.evt2(files.random_events(3), b"% evt 2.0\n% geometry 99999999x4\n"),
            "claims a sensor",
        ),
        (files.evt2(files.random_events(3), b"% format EVT4;height=1\n"), "'evt4'"),
        (b"#!AER-DAT1.0\r\n", "AEDAT 2.0, 3.1 and 4.0"),
        (np.random.default_rng(0).bytes(1000), "none of the formats"),
        (b"", "is empty"),
    ],
    ids=range(8),
)
def test_an_absurd_or_unknown_file_is_refused(content, message, read):
    with pytest.raises(st.FileError, match=message):
        read(content)


EVENTS = files.random_events(1500, 1000)


def as_text(row, head="", end="\n"):
    return head + "".join(row(*map(int, event)) + end for event in EVENTS)


TEXTS = {
    "any order": (as_text(lambda t, x, y, p: f"{p},{x},{t},{y}"), {}),
    "names": (
        as_text(lambda t, x, y, p: f"{y}\t{x}\t{2 * p - 1}\t{t}", "Y\tX\tPolarity\tTimestamp\n"),
        {},
    ),
    "excel": (
        as_text(
            lambda t, x, y, p: f"{t / 1e6:.6f};{x};{y};{p};".replace(".", ","),
            "\ufeffMy recording 2;;;;\r\n;;;;\r\nTime (s);x;y;p;\r\n",
            "\r\n",
        ),
        {},
    ),
    "quotes": (
        as_text(
            lambda t, x, y, p: f'"{t // 1000},{t % 1000:03}","{x}",{y},{bool(p)}',
            '"t_ms","x","y","on"\n',
        ),
        {},
    ),
    "spaces": (
        as_text(
            lambda t, x, y, p: f"  {t / 1e6:.6f}   {x} \t{y} {p}".replace(".", ","), "128 128\n"
        ),
        {"time_unit": "s"},
    ),
    "numpy": (
        as_text(lambda *event: " ".join(f"{v:.18e}" for v in event), "# t x y p\n", "\n\n"),
        {},
    ),
    "units": (as_text(lambda t, x, y, p: f"{t / 1e3},{x},{y},{p}", "t,x,y,p\n[ms],px,px,-\n"), {}),
    "pandas": (as_text(lambda t, x, y, p: f"7,{t},{x},{y},{p}", ",t,x,y,p\n", "\r"), {}),
    "from one": (as_text(lambda t, x, y, p: f"{x + 1}|{y + 1}|{p + 1}|{t}"), {"index_base": 1}),
    "columns": (as_text(lambda t, x, y, p: f"{y}, a, {x}, {p}, {t}"), {"columns": "y,_,x,p,t"}),
    "utf-16": (
        as_text(lambda t, x, y, p: f"{t}\t{x}\t{y}\t{p}", "t\tx\ty\tp\r\n", "\r\n").encode(
            "utf-16"
        ),
        {},
    ),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_as_people_save_it(name, read):
    text, options = TEXTS[name]
    np.testing.assert_array_equal(read(text, **options), EVENTS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5 3 4 1\n0.7 2 3 0\n", "time_unit="),
        ("x,y,p,t\n3,4,2,10\n", "index_base=1"),
        ("5,6,7,1\n6,7,8,0\n", "columns="),
        ("1,2,3\n", "columns="),
        ("t,x,y,p\n1,2,3,1\n2,2x,3,1\n", "file:3: column 2 holds '2x'"),
        ("t,x,y,p\n1,2,3\n2,2,3,1\n3,2,3,1\n", "file:2: the row has 3 cells"),
        ("t,x,y,p\n1,-2,3,1\n", "holds -2"),
        ("t,x,y,p\n#DIV/0!,2,3,1\n2,2,3,1\n", "holds '#DIV/0!'"),
    ],
)
def test_what_text_leaves_open_is_asked_for(text, message, read):
    with pytest.raises((ValueError, st.FileError), match=message):
        read(text)


def test_seconds_since_1970_keep_their_microseconds(read):
    assert read("t,x,y,p\n1633953690.975951,1,2,1\n", time_unit="s")["t"][0] == 1633953690975951


def test_numpy_arrays_of_every_layout(tmp_path):
    events = files.random_events(70_001)
    tonic = np.zeros(
        len(events), np.dtype([("x", ">i2"), ("p", "?"), ("y", "u1"), ("t", "f8")], align=True)
    )
    for name in "txyp":
        tonic[name] = events[name]
    table = np.array(list(files.columns(events))).T
    np.save(tmp_path / "records.npy", tonic)
    np.save(tmp_path / "table.npy", table)
    np.savez(tmp_path / "records.npz", events=tonic, label=3)
    np.savez(tmp_path / "table.npz", table)
    np.savez_compressed(tmp_path / "columns.npz", **{name: events[name] for name in "pyxt"})
    for path in tmp_path.iterdir():
        pieces = list(st.Recording(path))
        assert len(pieces) > 1
        np.testing.assert_array_equal(np.concatenate(pieces), events, path.name)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "records.npy").read_bytes()[:-3])
    with pytest.warns(UserWarning, match="truncated at byte offset"):
        np.testing.assert_array_equal(st.Recording(tmp_path / "cut.npy").read(), events[:-1])


def test_a_field_may_be_named_as_a_key_of_the_header(tmp_path):
    fields = [*files.EVENT, ("shape", "u1"), ("fortran_order", "u1")]
    np.save(tmp_path / "a.npy", np.array([(5, 1, 2, 1, 9, 9)], fields))
    assert st.Recording(tmp_path / "a.npy").read().tolist() == [(5, 1, 2, 1)]


def test_an_archive_of_more_arrays_than_a_process_may_open_files(tmp_path):
    others = {f"other {k}": [k] for k in range(3000)}
    np.savez(tmp_path / "a.npz", **others, t=[5], x=[1], y=[2], p=[1])
    assert st.Recording(tmp_path / "a.npz").read().tolist() == [(5, 1, 2, 1)]


def test_a_summary_and_pictures(command, tmp_path):
    events = np.array([(10, 0, 0, 1), (20, 127, 127, 0)], files.EVENT)
    (tmp_path / "a.raw").write_bytes(files.evt2(events))
    assert "128 x 128" in command("events", "a.raw").stdout
    summary = json.loads(command("events", "a.raw", "--json", "--picture", "a.png").stdout)
    assert (summary["events"], summary["on_events"], summary["last_t"]) == (2, 1, 20)
    picture = matplotlib.image.imread(tmp_path / "a.png")
    assert (picture[0, 0].argmax(), picture[-1, -1].argmax(), picture[100, 200].min()) == (0, 2, 1)
    command("events", "a.raw", "--picture", "a.png", "--view", "raster")
    assert matplotlib.image.imread(tmp_path / "a.png")[0, 0].argmax() == 0
