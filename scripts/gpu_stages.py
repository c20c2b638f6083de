"""Checks and times the GPU kernels, in stages. Run it in the folder of `scripts/gpu-check pack`.

Each stage has a time limit, and one that fails does not stop the rest. The log and the summary are
written as it goes.
"""

import argparse
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

HERE = Path(__file__).resolve().parent
TUNINGS = ["in_flight=4", "in_flight=16", "lanes=1024", "step_tile_height=4", "graphs=0"]
# Between them they have each kind of kernel.
SANITIZED = (
    "Listed.*/held:Listed.*/spread:Listed.*/small_step_tiles:Listed.*/tiled_conv:Listed.*/simulation:"
    "Listed.*/delays:Circuits.*:SmallLearner.ATapeGoes*"
)
# What spiketrace says when a kernel has failed its trial. A way round that is no pass.
MISCOMPILED = "whose results differ from the CPU's"
# What a test or a benchmark says when it lacks PyTorch or JAX.
LEFT_OUT = ("SKIPPED [", "so it is left out")
PARTLY = "passed, less what needs PyTorch or JAX,"

Command = list[str]


@dataclass(frozen=True)
class Stage:
    seconds: int
    commands: list[Command]  # They run side by side.
    environment: dict[str, str] = field(default_factory=dict)
    may_miscompile: bool = False
    needs: str | None = None  # A program.


def program(name: str, pattern: str, *tool: str) -> Command:
    """One of the C++ tests. Only they get our copies of system libraries, and need to be told where
    pip put NVRTC.
    """
    packaged = [
        Path(entry, "nvidia", package, "lib")
        for entry in sys.path
        for package in ("cu13", "cuda_nvrtc")
    ]
    folders = [os.environ.get("LD_LIBRARY_PATH"), HERE / "lib", *filter(Path.is_dir, packaged)]
    libraries = os.pathsep.join(map(str, filter(None, folders)))
    return [
        "env",
        f"LD_LIBRARY_PATH={libraries}",
        *tool,
        str(HERE / "bin" / name),
        f"--gtest_filter={pattern}",
    ]


def gtest(name: str, pattern: str, shards: int = 1) -> list[Command]:
    return [
        [
            "env",
            f"GTEST_TOTAL_SHARDS={shards}",
            f"GTEST_SHARD_INDEX={shard}",
            *program(name, pattern),
        ]
        for shard in range(shards)
    ]


def stages_for(device: str, is_rehearsal: bool) -> dict[str, Stage]:
    """The most telling come first. The last needs real hardware."""
    shards = min(len(os.sched_getaffinity(0)), 8)
    python = [sys.executable, "-u"]
    bench = [*python, "bench/gpu.py", "--device", device]
    if is_rehearsal:
        bench += ["--batch", "2", "--neurons", "40", "--steps", "8", "--rounds", "1"]
        bench += ["--peers-on", "cpu"]
    sanitizer = "compute-sanitizer", "--error-exitcode", "1", "--report-api-errors", "no", "--tool"
    stages = {
        "cases": Stage(180, gtest("gpu_test", "Listed.*:InFloat32.*:OnGpus.*", shards)),
        "recorded": Stage(90, gtest("gpu_test", "Recorded.*", shards)),
        "device": Stage(60, gtest("gpu_test", "SmallLearner.*:Circuits.*:Devices.*", shards)),
        "trials": Stage(60, gtest("gpu_test", "Planted.*"), may_miscompile=True),
        "opcodes": Stage(60, gtest("backends_test", "*OnGpus*")),
        "logic": Stage(60, gtest("logic_test", "*Gpu*")),
        "dlpack": Stage(120, [[*python, "-m", "pytest", "-q", "-raP", "-p", "no:cacheprovider"]]),
        "speed-256": Stage(240, [[*bench, "--workloads", "lif-256x32", "lif-256x256"]]),
        "speed-1024": Stage(240, [[*bench, "--workloads", "lif-1024x32", "lif-1024x256"]]),
        "speed-published": Stage(
            420, [[*bench, "--workloads", "resonator", "adaptive", "hodgkin-huxley", "gru"]]
        ),
        "tuning": Stage(
            240, [[*bench, "--workloads", "lif-256x32", "lif-1024x256", "--tunings", *TUNINGS]]
        ),
    }
    stages["sanitizer"] = Stage(
        240,
        [
            program("gpu_test", SANITIZED, *sanitizer, tool)
            for tool in ("memcheck", "racecheck", "synccheck")
        ],
        {"SPIKETRACE_TEST_UNGUARDED": "1"},
        needs="compute-sanitizer",
    )
    return stages


def environment_for(device: str) -> dict[str, str]:
    packages = [str(HERE / "site"), os.environ.get("PYTHONPATH")]
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    return os.environ | {
        "PATH": os.pathsep.join([*os.get_exec_path(), str(toolkit / "bin")]),
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "PYTHONPATH": os.pathsep.join(filter(None, packages)),
        "SPIKETRACE_DATA": str(HERE / "data"),
        "SPIKETRACE_TEST_DEVICE": device,
        "SPIKETRACE_TEST_FILES": str(HERE),
        "SPIKETRACE_TIER": "all",
    }


def run(stage: Stage, seconds: float, environment: dict[str, str], log: TextIO) -> str:
    """Returns the verdict."""
    if stage.needs and not shutil.which(stage.needs, path=environment["PATH"]):
        return f"did not run, for want of {stage.needs},"
    begun_at, deadline = log.tell(), time.monotonic() + seconds
    processes: list[subprocess.Popen[bytes]] = []
    try:
        for command in stage.commands:
            processes.append(
                subprocess.Popen(
                    command,
                    cwd=HERE,
                    env=environment | stage.environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            )
        statuses = [process.wait(deadline - time.monotonic()) for process in processes]
    except subprocess.TimeoutExpired:
        return "timed out"
    finally:
        for process in processes:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    log.seek(begun_at)
    said = log.read()
    if MISCOMPILED in said and not stage.may_miscompile:
        return "failed: kernels were miscompiled"
    if any(statuses):
        return "failed"
    return PARTLY if any(words in said for words in LEFT_OUT) else "passed"


def require_device(device: str, is_rehearsal: bool, environment: dict[str, str]) -> str:
    """Returns its description."""
    command = [sys.executable, "-m", "spiketrace", "devices"]
    listed = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=150)
    found = next((line for line in listed.stdout.splitlines() if line.startswith(device)), None)
    if found is None:
        sys.exit(f"error: there is no {device}. spiketrace says:\n{listed.stdout}{listed.stderr}")
    if not is_rehearsal and ("Stand-in" in found or not device.startswith("cuda")):
        sys.exit(f"error: {device} is not a CUDA GPU; add --rehearse to try the check on it")
    return found


def main() -> None:
    names = list(stages_for("", is_rehearsal=False))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stages", nargs="+", choices=names)
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--logs", type=Path, default=HERE / "logs", metavar="FOLDER")
    parser.add_argument("--seconds", type=float, help="for all stages together")
    parser.add_argument(
        "--rehearse",
        action="store_true",
        help="allow any device, with tiny benchmarks, longer limits and no compute-sanitizer",
    )
    args = parser.parse_args()
    deadline = time.monotonic() + (args.seconds or float("inf"))
    environment = environment_for(args.device)
    stages = stages_for(args.device, args.rehearse)
    heading = require_device(args.device, args.rehearse, environment)
    args.logs.mkdir(parents=True, exist_ok=True)
    verdicts = []
    with (
        open(args.logs / "log.txt", "a+", buffering=1, errors="replace") as log,
        open(args.logs / "summary.txt", "a", buffering=1) as summary,
    ):

        def report(line: str) -> None:
            for file in (sys.stdout, summary, log):
                print(line, file=file, flush=True)

        report(f"{'A rehearsal on' if args.rehearse else 'On'} {heading}")
        for name in args.stages or (names[:-1] if args.rehearse else names):
            start = time.monotonic()
            seconds = min(stages[name].seconds * (5 if args.rehearse else 1), deadline - start)
            print(f"== {name}", file=log)
            verdict = run(stages[name], seconds, environment, log) if seconds > 0 else "had no time"
            verdicts.append(verdict)
            report(f"{name:16} {verdict} in {time.monotonic() - start:.0f} s")
    if not verdicts or set(verdicts) - {"passed", PARTLY if args.rehearse else "passed"}:
        sys.exit(f"error: not every stage passed; see {args.logs / 'log.txt'}")


if __name__ == "__main__":
    main()
