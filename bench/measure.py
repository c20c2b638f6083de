"""Times one contestant in a process of its own, so that no thread pool or cache is shared."""

import importlib
import os
import pickle
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
from contestants import Contestant
from workload import Weights, Workload


@dataclass(frozen=True)
class Measurement:
    seconds: float  # The median of the steady calls.
    cold_seconds: float  # Set-up after import, and the first call.
    loss: float
    grads: Weights
    held_bytes: int  # By which the process has grown since before the first call.

    @property
    def set_up_seconds(self) -> float:
        """Set-up, plus the first call's excess over a steady one."""
        return self.cold_seconds - self.seconds


class Process:
    """A contestant that has been set up, and sleeps between its turns."""

    def __init__(self, contestant: Contestant, workload: Workload) -> None:
        environment = {
            "XLA_FLAGS": contestant.xla_flags,
            "JAX_PLATFORMS": contestant.settings.get("device", "cpu"),
            "JAX_DEFAULT_MATMUL_PRECISION": "float32",  # On a GPU it would drop to 10 bits.
        }
        script = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
        self._library = contestant.library
        self._process = subprocess.Popen(
            [contestant.python, "-c", script + "import measure; measure.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment | contestant.environment,
        )
        self._ask((contestant, workload))

    def time(self, seconds: float) -> Measurement:
        """Calls it for so long, and at least once."""
        return self._ask(seconds)

    def _ask(self, request: Any) -> Any:
        try:
            _send(request, self._process.stdin)
            return pickle.load(self._process.stdout)
        except (BrokenPipeError, EOFError):
            sys.exit(f"error: {self._library}'s process ended with status {self._process.wait()}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()


def measure(contestant: Contestant, workload: Workload, seconds: float = 0.7) -> Measurement:
    with Process(contestant, workload) as process:
        return process.time(seconds)


def serve() -> None:
    """The other end of a Process."""
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not land among the replies.
    contestant, workload = pickle.load(requests)
    module = importlib.import_module(contestant.module)

    start = time.perf_counter()
    gradient = module.prepare(workload, contestant.rule, **contestant.settings)
    resident = _resident_bytes()
    gradient()
    cold = time.perf_counter() - start
    _send(None, replies)

    while requests.peek(1):
        seconds, times = pickle.load(requests), []
        while not times or sum(times) < seconds:
            start = time.perf_counter()
            loss, grads = gradient()
            times.append(time.perf_counter() - start)
        # The last call's results are the ones checked: state leaking between calls would show.
        held = _resident_bytes() - resident
        grads = {name: _on_host(grad) for name, grad in grads.items()}
        _send(Measurement(statistics.median(times), cold, loss, grads, held), replies)


def _send(message: Any, pipe: BinaryIO) -> None:
    pickle.dump(message, pipe, protocol=4)  # Later ones tie arrays to a version of NumPy.
    pipe.flush()


def _on_host(array: Any) -> np.ndarray:
    return np.array(array.cpu().numpy() if hasattr(array, "cpu") else array)


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
