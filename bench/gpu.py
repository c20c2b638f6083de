"""Times the reference workload on a GPU at four sizes, beside JAX's and PyTorch's BPTT."""

import argparse
import importlib.util
import itertools
import subprocess
import sys

from contestants import BPTT, D_RTRL, PP_PROP, Contestant
from suite import compare
from workload import make_workload

import spiketrace as st

PEERS = {"jax": "jax.devices('cuda')", "torch": "torch.zeros(1, device='cuda')"}


def has_cuda(library: str) -> bool:
    command = [sys.executable, "-c", f"import {library}; {PEERS[library]}"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def main() -> None:
    gpus = [name for name in st.list_devices() if name != "cpu"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=gpus, default=next(iter(gpus), None))
    parser.add_argument("--batch", type=int, nargs="+", default=[32, 256])
    parser.add_argument("--neurons", type=int, nargs="+", default=[256, 1024])
    args = parser.parse_args()
    if args.device is None:
        parser.error("there is no GPU device; `spiketrace devices` says why")
    contestants = {
        f"spiketrace-{rule.name}": Contestant(
            "spiketrace", rule, "spiketrace_reference", {"device": args.device}, is_baseline=True
        )
        for rule in (BPTT, D_RTRL, PP_PROP)
    }
    for library in PEERS:
        device = (
            "cuda" if has_cuda(library) else "cpu" if importlib.util.find_spec(library) else None
        )
        if device == "cuda" or (device and not args.device.startswith("cuda")):
            contestants[f"{library}-bptt-{device}"] = Contestant(
                library, BPTT, f"peers.{library}_reference", {"device": device}
            )
        else:
            print(f"{library} is not installed for this device, so it is left out")
    for batch, neurons in itertools.product(args.batch, args.neurons):
        print(f"\nbatch {batch}, {neurons} neurons, on {st.list_devices()[args.device]}")
        _, agree = compare(contestants, make_workload(batch, neurons), rounds=5)
        if not agree:
            sys.exit("error: the results disagree, so the times mean nothing")


if __name__ == "__main__":
    main()
