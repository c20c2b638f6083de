"""Compiles the kernels of gpu.py's workloads for CUDA, and reads their machine code.

With the tests' stand-in driver on the library path it needs no GPU, and compiles for sm_90. It
fails if a kernel spills registers, or if a sum of events waits for each load in turn.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import gpu
from spiketrace_reference import compile_for

# A thread should have issued so many loads when it first waits for one.
LEAST_IN_FLIGHT = 6
INSTRUCTION = re.compile(r"/\*[0-9a-f]{4,}\*/\s+(?:@!?U?P\d\s+)?([A-Z0-9_.]+)\s*([^;]*);")


@dataclass(frozen=True)
class Kernel:
    name: str
    source: str
    instructions: list[tuple[str, str]]  # Each is its operation and its operands.

    @property
    def registers(self) -> int:
        used = (re.findall(r"\bR(\d+)", operands) for _, operands in self.instructions)
        return 1 + max(int(number) for numbers in used for number in numbers)

    @property
    def spills(self) -> int:
        return sum(operation.startswith(("LDL", "STL")) for operation, _ in self.instructions)

    @property
    def event_sums(self) -> int:
        return self.source.count("sum_events_") + self.source.count("add_segments(")

    @property
    def batches(self) -> int:
        """The runs of straight code in which a sum first waits with enough loads in flight."""
        found, pending, listed, is_counted = 0, set(), 0, False
        for operation, operands in self.instructions:
            written, *read = re.findall(r"\bR\d+", operands) or [""]
            if operation.startswith(("BRA", "BAR", "EXIT")):
                pending, listed, is_counted = set(), 0, False
            elif operation.startswith(("FADD", "FFMA", "FSEL")) and pending.intersection(read):
                found += not is_counted and min(len(pending), listed) >= LEAST_IN_FLIGHT
                is_counted = True
            pending.difference_update(read)
            if operation.startswith(("LDS", "LDG.E.U16")):  # These read a list of events.
                listed += {".64": 2, "128": 4}.get(operation[-3:], 1)
            elif operation.startswith("LDG"):
                pending.add(written)
        return found


def disassemble(binary: bytes) -> str:
    packaged = os.pathsep.join(str(Path(entry, "nvidia/cu13/bin")) for entry in sys.path)
    program = shutil.which("nvdisasm") or shutil.which("nvdisasm", path=packaged)
    if program is None:
        sys.exit("error: there is no nvdisasm; pip install nvidia-cuda-nvdisasm")
    with tempfile.NamedTemporaryFile(suffix=".cubin", buffering=0) as cubin:
        cubin.write(binary)
        return subprocess.check_output([program, "-c", cubin.name], text=True)


def kernels_in(cache: Path) -> Iterator[Kernel]:
    """A module's entry in the cache has its binary, and a kernel's has its source and its name."""
    entries = [path.read_bytes() for path in cache.iterdir()]
    sources = {}
    for entry in entries:
        if found := re.search(rb"(?s)(KERNEL\(GROUP_SIZE\) NAME.*\n)(\w+) in module", entry):
            sources[found[2].decode()] = found[1].decode()
    for entry in entries:
        if b"\x7fELF" not in entry:
            continue
        listing = disassemble(entry[entry.index(b"\x7fELF") :])
        for part in re.split(r"\n\s*\.section\s+\.text\.", listing)[1:]:
            name = part[: part.index(",")]
            yield Kernel(name, sources[name], INSTRUCTION.findall(part))


def faults_of(kernels: list[Kernel]) -> Iterator[str]:
    for kernel in kernels:
        if kernel.spills:
            yield f"{kernel.name} has {kernel.spills} loads and stores of spilled registers"
        if kernel.batches < kernel.event_sums:
            yield f"{kernel.name} batches the loads of {kernel.batches} of {kernel.event_sums} sums"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=gpu.WORKLOADS, default=gpu.WORKLOADS)
    args = parser.parse_args()
    os.environ["SPIKETRACE_TRUST_DRIVER"] = "1"  # The stand-in runs nothing.
    faults = []
    print(f"{'':24}{'kernels':>8}{'seconds':>9}{'registers':>11}{'spills':>8}{'event sums':>12}")
    for name in args.workloads:
        make, rules = gpu.WORKLOADS[name]
        workload = make(batch=2)  # No kernel depends on that.
        with tempfile.TemporaryDirectory() as cache:
            os.environ["SPIKETRACE_CACHE"] = cache
            start = time.perf_counter()
            for rule in rules:
                compile_for(workload, rule, device="cuda").grad(workload.spikes, workload.labels)
            seconds = time.perf_counter() - start
            kernels = list(kernels_in(Path(cache)))
        print(
            f"{name:24}{len(kernels):8}{seconds:9.1f}{max(k.registers for k in kernels):11}"
            f"{sum(k.spills for k in kernels):8}{sum(k.event_sums for k in kernels):12}"
        )
        faults += [f"{name}: {fault}" for fault in faults_of(kernels)]
    if faults:
        sys.exit("error: " + "\nerror: ".join(faults))


if __name__ == "__main__":
    main()
