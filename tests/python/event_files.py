"""Writes events in each format, from the formats' descriptions."""

import struct
from itertools import groupby

import lz4.frame
import numpy as np
import zstandard

EVENT = [("t", "<i8"), ("x", "<i4"), ("y", "<u2"), ("p", "<u2")]


def random_events(count, start=0, gap=40, side=128):
    rng = np.random.default_rng(count)
    events = np.zeros(count, EVENT)
    events["t"] = start + rng.integers(gap, size=count).cumsum()
    for name, limit in (("x", side), ("y", side), ("p", 2)):
        events[name] = rng.integers(limit, size=count)
    return events


def columns(events):
    return (events[name].astype(np.int64) for name in "txyp")


def nmnist(events):
    t, x, y, p = columns(events)
    return (
        (x << 32 | y << 24 | p << 23 | t)
        .astype(">u8")
        .view(np.uint8)
        .reshape(-1, 8)[:, 3:]
        .tobytes()
    )


def dat(events, header=b"% Version 2\n% Height 128\n% Width 128\n"):
    t, x, y, p = columns(events)
    return header + b"\x0c\x08" + np.stack([t, p << 28 | y << 14 | x], 1).astype("<u4").tobytes()


def evt2(events, header=b"% evt 2.0\n% geometry 128x128\n% end\n"):
    t, x, y, p = columns(events)
    trigger = np.full_like(t, 0xA << 28)
    words = np.stack(
        [8 << 28 | t >> 6 & 0xFFFFFFF, trigger, p << 28 | (t & 63) << 22 | x << 11 | y], 1
    )
    return header + words.astype("<u4").tobytes()


def evt21(events, header=b"% format EVT21;height=128;width=128\n% end\n", is_legacy=False):
    t, x, y, p = columns(events)
    high = [0 * t, 8 << 28 | t >> 6 & 0xFFFFFFF]
    vector = [1 << x % 32, p << 28 | (t & 63) << 22 | x // 32 * 32 << 11 | y]
    words = np.array([high, vector]).transpose(2, 0, 1)
    return header + words[..., :: -1 if is_legacy else 1].astype("<u4").tobytes()


def event_stream(events, is_atis=False):
    """An ATIS file gets half of an exposure after each event."""
    content = bytearray(b"Event Stream\2\0\0" + struct.pack("<B2H", 1 + is_atis, 128, 128))
    for gap, (_, x, y, p) in zip(np.diff(events["t"], prepend=0), events.tolist(), strict=True):
        overflows, rest = divmod(int(gap), 63 if is_atis else 127)
        if is_atis:
            content += b"\xff" * (overflows // 3) + bytes([0xFC | overflows % 3])
            content += struct.pack("<B2HB2H", rest << 2 | p << 1, x, y, 3, y, x)
        else:
            content += b"\xff" * overflows + b"\xfe" * p + struct.pack("<B2H", rest << 1 | p, x, y)
    return bytes(content)


def ecf_chunk(events, layout):
    """Prophesee's codec. Layout 2 packs y, x and p; 1 packs x and p; 0 has runs and groups."""

    def run(value, count, bits, word):
        long = 2**bits - 1
        head = struct.pack(word, value << bits | min(count, long))
        return head + (struct.pack("<H", count) if count >= long else b"")

    def runs(values, bits, word):
        return b"".join(run(v, len(list(same)), bits, word) for v, same in groupby(values.tolist()))

    def packed(values, quarter, word):
        a, b, c, d = np.pad(values, (0, -len(values) % 4)).reshape(-1, 4).T
        words = [
            a << quarter | b % 2**quarter,
            b >> quarter << 2 * quarter | c % 4**quarter,
            c >> 2 * quarter << 3 * quarter | d,
        ]
        return np.stack(words, 1).astype(word).tobytes()

    t, x, y, p = columns(events)
    content, now = struct.pack("<Iq", len(t) << 2 | layout, t[0]), int(t[0])
    for time, same in groupby(t.tolist()):
        step, now = time - now, time
        if step >= 15:
            content += bytes(0xF0 | int(digit, 16) for digit in f"{step:x}"[::-1])
        content += run(step if step < 15 else 0, len(list(same)), 4, "<B")
    if layout == 2:
        return content + packed(y << 12 | x << 1 | p, 8, "<u4")
    content += runs(y, 5, "<H")
    if layout == 1:
        return content + packed(x << 1 | p, 4, "<u2")
    groups = []
    for before, column in zip([2**11, *x], x, strict=False):
        if before < column <= (groups or [0])[-1] // 32 + 5:
            groups[-1] |= 32 >> column - groups[-1] // 32
        else:
            groups.append(column * 32)
    return content + np.array(groups, "<u2").tobytes() + runs(p, 7, "<B")


def evt3(events, header=b"% format EVT3;height=128;width=128\n% end\n"):
    """Every other event is written as a vector."""
    t, x, y, p = columns(events)
    is_vector = np.arange(len(t)) % 2
    place = (2 + is_vector) << 12 | p << 11 | x
    words = [
        8 << 12 | t >> 12 & 0xFFF,
        6 << 12 | t & 0xFFF,
        y,
        place,
        np.where(is_vector, 0x4001, 0xA001),
    ]
    return header + np.stack(words, 1).astype("<u2").tobytes()


def aedat2(events, line="AEChip: eu.seebetter.ini.chips.davis.DAVIS240C", shifts=(12, 22, 11)):
    t, x, y, p = columns(events)
    address = x << shifts[0] | y << shifts[1] | p << shifts[2]
    header = f"#!AER-DAT2.0\r\n# {line}\r\n".encode()
    return header + np.stack([address, t], 1).astype(">u4").tobytes()


def aedat3(events):
    content = b"#!AER-DAT3.1\r\n#Format: RAW\r\n#Source 1: DVS128\r\n#!END-HEADER\r\n"
    for overflow in np.unique(events["t"] >> 31):
        t, x, y, p = columns(events[events["t"] >> 31 == overflow])
        content += struct.pack("<2h6i", 0, 1, 8, 4, 0, 1, 1, 1) + bytes(8)
        content += struct.pack("<2h6i", 1, 1, 8, 4, overflow, len(t) + 2, len(t), len(t))
        content += (
            np.stack([x << 17 | y << 2 | p << 1 | 1, t & 0x7FFFFFFF], 1).astype("<u4").tobytes()
        )
        content += b"\xff" * 16
    return content


def aedat4(events, compression=0, in_packet=5000):
    xml = b"""<dv version="2.0"><node name="outInfo" path="/mainloop/Recorder/outInfo/">
        <node name="0" path="/mainloop/Recorder/outInfo/0/">
        <attr key="compression" type="string">NONE</attr>
        <attr key="typeIdentifier" type="string">EVTS</attr>
        <node name="info" path="/mainloop/Recorder/outInfo/0/info/">
        <attr key="sizeX" type="int">346</attr><attr key="sizeY" type="int">260</attr>
        </node></node></node></dv>"""
    header = (
        struct.pack(
            "<I4s5H2xiiqII", 20, b"IOHE", 10, 20, 4, 8, 16, 12, compression, -1, 4, len(xml)
        )
        + xml
        + b"\0"
    )
    content = [b"#!AER-DAT4.0\r\n", struct.pack("<I", len(header)), header]
    compress = [bytes, lz4.frame.compress, zstandard.compress][(compression + 1) // 2]
    stored = events.astype([("t", "<i8"), ("x", "<i2"), ("y", "<i2"), ("p", "<u4")])
    for first in range(0, len(events), in_packet):
        some = stored[first : first + in_packet]
        table = struct.pack("<I4s3H2xiII", 16, b"EVTS", 6, 8, 4, 8, 4, len(some)) + some.tobytes()
        packet = compress(struct.pack("<I", len(table)) + table)
        content += [struct.pack("<ii", 0, len(packet)), packet]
    return b"".join(content)
