"""Times whole commands, start-up included."""

import os
import shlex
import statistics
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    output: str
    timed_out: bool


def run(command: str, arguments: list[str | Path], patience: float) -> Run:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        words = [*shlex.split(command), *arguments]
        with subprocess.Popen(words, stdout=output, stderr=subprocess.DEVNULL) as process:
            alarm = threading.Timer(patience, process.kill)
            alarm.start()
            usage = os.wait4(process.pid, 0)[2]
            seconds = time.perf_counter() - start
            alarm.cancel()
        output.seek(0)
        return Run(seconds, 1024 * usage.ru_maxrss, output.read(), seconds >= patience)


def median_run(command: str, arguments: list[str | Path], patience: float) -> Run:
    """Of three, or a single one if that takes long."""
    runs = [run(command, arguments, patience)]
    if runs[0].seconds < 5:
        runs += [run(command, arguments, patience) for _ in range(2)]
    runs[0].seconds = statistics.median(one.seconds for one in runs)
    return runs[0]
