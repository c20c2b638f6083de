"""Times reading large recordings, beside expelliarmus, faery and aedat.

The files repeat the samples' own bytes or events, so their words come in a camera's order.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import aedat
import expelliarmus
import faery
import numpy as np

import spiketrace as st

sys.path.append(str(Path(__file__).parents[1] / "tests" / "python"))
import event_files

EVENTS = 20_000_000


def repeated_events(path: Path) -> np.ndarray:
    events = st.Recording(path).read()
    events["t"] -= events["t"][0]
    tiles = np.tile(events, (EVENTS // len(events), 1))
    tiles["t"] += np.arange(len(tiles))[:, None] * (events["t"][-1] + 1)
    return tiles.ravel()


def repeated_words(path: Path, word: str, high_bits: int) -> bytes:
    """Each copy's time-high words go on from those of the copy before."""
    content, start = path.read_bytes(), 0
    while content.startswith(b"% ", start):
        start = content.index(b"\n", start) + 1
    words = np.frombuffer(content[start:], word).astype(np.int64)
    is_high = words >> high_bits == 8
    words, is_high = words[is_high.argmax() :], is_high[is_high.argmax() :]
    high, copies = words[is_high] - words[0], []
    for copy in range(EVENTS // len(st.Recording(path).read())):
        words[is_high] = 8 << high_bits | high + copy * (high.max() + 1)
        copies.append(words.astype(word).tobytes())
    return content[:start] + b"".join(copies)


def count(pieces: Iterable[Any]) -> int:
    return sum(map(len, pieces))


def readers(path: Path, encoding: str) -> dict[str, Callable[[], int]]:
    found = {
        "spiketrace": lambda: count(st.Recording(path)),
        "spiketrace, whole": lambda: len(st.Recording(path).read()),
        "faery": lambda: count(
            faery.events_stream_from_file(path, dimensions_fallback=(1280, 720))
        ),
    }
    if encoding == "aedat4":
        return found | {"aedat": lambda: count(packet["events"] for packet in aedat.Decoder(path))}
    return found | {
        "expelliarmus": lambda: count(
            expelliarmus.Wizard(encoding, path, chunk_size=65536).read_chunk()
        ),
        "expelliarmus, whole": lambda: len(expelliarmus.Wizard(encoding).read(path)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path, help="the folder of format samples")
    samples = parser.parse_args().samples
    davis = repeated_events(samples / "davis346.aedat4")
    with tempfile.TemporaryDirectory() as folder:
        for name, encoding, content in (
            (
                "a.dat",
                "dat",
                lambda: event_files.dat(davis, b"% Version 2\n% Height 260\n% Width 346\n"),
            ),
            ("evt2.raw", "evt2", lambda: repeated_words(samples / "evt2_sparklers.raw", "<u4", 28)),
            ("evt3.raw", "evt3", lambda: repeated_words(samples / "evt3_gen41.raw", "<u2", 12)),
            ("lz4.aedat4", "aedat4", lambda: event_files.aedat4(davis, 1, 9000)),
            ("zstd.aedat4", "aedat4", lambda: event_files.aedat4(davis, 3, 9000)),
        ):
            path = Path(folder, name)
            path.write_bytes(content())
            for reader, read in readers(path, encoding).items():
                times = []
                for _ in range(5):
                    start = time.perf_counter()
                    events = read()
                    times.append(time.perf_counter() - start)
                rate = events / statistics.median(times) / 1e6
                print(f"{name:<12}{reader:<21}{events:>9} events {rate:6.0f} million a second")


if __name__ == "__main__":
    main()
