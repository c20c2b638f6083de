"""An epoch of a tiny model on a file as large as SHD, beside h5py and NumPy binning it once.

Ours is the whole command: it starts, checks the file, trains, validates and writes its page. The
peer's time is that of its loop alone: as people plainly write it, in float64, and at the best of
several tuned ways.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest import mock

import h5py
import numpy as np
from contestants import KEPT_MEMORY

SPIKES, CHANNELS, DT, STEPS = 8000, 700, 0.01, 100
CONFIG = f"""
model.layers = [{{type = "lif", size = 8}}, {{type = "readout"}}]
binning.dt = {DT}
training.epochs = 1
"""


def write_file(path: Path, samples: int) -> None:
    """In SHD's types, with spikes spread evenly over a second."""
    rng = np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        times = file.create_dataset("spikes/times", (samples,), h5py.vlen_dtype("f2"))
        units = file.create_dataset("spikes/units", (samples,), h5py.vlen_dtype("u2"))
        for k in range(samples):
            times[k] = np.sort(0.999 * rng.random(SPIKES, np.float32))
            units[k] = rng.integers(CHANNELS, size=SPIKES, dtype=np.uint16)
        file["labels"] = np.arange(samples) % 20


def plainly(times: Any, units: Any) -> Any:
    places = (times.astype(float) / DT).astype(int) * CHANNELS + units
    return np.bincount(places, minlength=STEPS * CHANNELS).astype(np.float32)


def by_counting(times: Any, units: Any) -> Any:
    places = (times.astype(np.float32) * (1 / DT)).astype(np.intp) * CHANNELS + units
    return np.bincount(places, minlength=STEPS * CHANNELS)


def by_adding(times: Any, units: Any) -> Any:
    counts = np.zeros(STEPS * CHANNELS, np.float32)
    places = (times.astype(np.float32) * (1 / DT)).astype(np.intp) * CHANNELS + units
    np.add.at(counts, places, np.float32(1))
    return counts


def seconds_to_bin(path: Path, bin_sample: Callable[[Any, Any], Any], rows: int) -> float:
    start = time.perf_counter()
    with h5py.File(path) as file:
        times, units = file["spikes/times"], file["spikes/units"]
        for first in range(0, len(times), rows):
            for sample in zip(
                times[first : first + rows], units[first : first + rows], strict=True
            ):
                bin_sample(*sample)
    return time.perf_counter() - start


def peer_seconds(path: Path, *ways: Callable[[Any, Any], Any]) -> float:
    """The best of these ways, in a new process whose allocator keeps its memory. Otherwise it may
    give each sample's array back to the system, which can take most of the time.
    """
    trials = [(path, way, rows) for way in ways for rows in (16, 64, 256)]
    with mock.patch.dict(os.environ, KEPT_MEMORY), get_context("spawn").Pool(1) as process:
        return min(process.starmap(seconds_to_bin, trials))


def our_seconds_and_megabytes(command: str, path: Path) -> tuple[float, float]:
    config = path.with_name("tiny.toml")
    config.write_text(CONFIG)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        words = [command, "train", str(path), "--config", str(config), "--out", folder]
        start = time.perf_counter()
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
            _, status, usage = os.wait4(job.pid, 0)
            job.returncode = status
        if status != 0:
            raise SystemExit(f"{' '.join(words)} failed")
        return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", default="spiketrace")
    parser.add_argument("--samples", type=int, nargs="+", default=[8000, 80_000])
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    print("| Samples | NumPy, plain | NumPy, tuned | Our epoch | Times those | Our peak memory |")
    print("|---|---|---|---|---|---|")
    for samples in arguments.samples:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "spikes.h5"
            write_file(path, samples)
            plain, tuned, ours = [], [], []
            for _ in range(arguments.repeats):
                plain.append(peer_seconds(path, plainly))
                tuned.append(peer_seconds(path, by_counting, by_adding))
                ours.append(our_seconds_and_megabytes(arguments.command, path))
        seconds, peak = min(run[0] for run in ours), max(run[1] for run in ours)
        print(
            f"| {samples} | {min(plain):.2f} s | {min(tuned):.2f} s | {seconds:.2f} s "
            f"| {seconds / min(plain):.1f} and {seconds / min(tuned):.1f} | {peak:.0f} MB |"
        )


if __name__ == "__main__":
    main()
