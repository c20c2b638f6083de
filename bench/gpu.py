"""Times one gradient of each workload on a GPU, beside JAX's and PyTorch's BPTT.

Everyone is timed with the inputs and gradients on the device. spiketrace and JAX are also timed
from the host and back. JAX has its TF32 products, and its results are checked without them.
"""

import argparse
import functools
import itertools
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace

import published
from agreement import Results
from contestants import BPTT, D_RTRL, PP_PROP, WINDOW_1, Contestant, Contestants
from suite import compare, positive
from workload import STEPS, Rule, Workload, make_workload

import spiketrace as st

REFERENCE_RULES, PUBLISHED_RULES = (BPTT, D_RTRL, PP_PROP), (BPTT, WINDOW_1)
WORKLOADS: dict[str, tuple[Callable[..., Workload], tuple[Rule, ...]]] = {
    **{
        f"lif-{neurons}x{batch}": (
            functools.partial(make_workload, batch=batch, neurons=neurons),
            REFERENCE_RULES,
        )
        for neurons in (256, 1024)
        for batch in (32, 256)
    },
    "resonator": (published.resonator, PUBLISHED_RULES),
    "adaptive": (published.adaptive, PUBLISHED_RULES),
    "hodgkin-huxley": (published.hodgkin_huxley, PUBLISHED_RULES),
    "gru": (functools.partial(make_workload, model="gru"), (BPTT, PP_PROP)),
}
FROM_HOST = "-from-host"
PROBES = {
    "jax": "import jax, optax; jax.devices('{}')",
    "torch": "import torch; torch.zeros(1, device='{}')",
}


@functools.cache
def has_peer(library: str, device: str) -> bool:
    command = [sys.executable, "-c", PROBES[library].format(device)]
    probe = subprocess.run(command, capture_output=True, text=True, check=False)
    if probe.returncode != 0:
        reason = probe.stderr.strip().rpartition("\n")[2]
        print(f"{library} does not work on {device}, so it is left out: {reason}")
    return probe.returncode == 0


def ours(rules: tuple[Rule, ...], device: str, tunings: list[str]) -> Contestants:
    found = {}
    for rule in rules:
        name = f"spiketrace-{rule.name}"
        from_host = Contestant("spiketrace", rule, "spiketrace_reference", {"device": device})
        resident = from_host.with_settings(resident=True)
        found[name] = replace(resident, is_baseline=True)
        if not tunings:
            found[name + FROM_HOST] = from_host
        for tuning in tunings:
            # Another library's name, since a tuning may change the rounding.
            found[f"{name}, {tuning}"] = replace(
                resident, library="retuned", environment={"SPIKETRACE_GPU_TUNING": tuning}
            )
    return found


def peers(workload: Workload, device: str) -> Contestants:
    found = {}
    if has_peer("jax", device):
        # Otherwise the first of its processes would take most of the memory.
        sharing = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        exact = Contestant("jax", BPTT, "peers.jax_reference", {"device": device}, "", sharing)
        fast = replace(
            exact,
            environment=sharing | {"JAX_DEFAULT_MATMUL_PRECISION": "tensorfloat32"},
            has_same_model=False,
        )
        found["jax-float32"] = replace(exact, is_checked_in_float64=True)
        found["jax-tf32"] = fast
        found["jax-tf32" + FROM_HOST] = fast.with_settings(from_host=True)
    is_reference = workload.model == "lif" and len(workload.spikes) == STEPS
    if is_reference and has_peer("torch", device):
        found["torch"] = Contestant("torch", BPTT, "peers.torch_reference", {"device": device})
    return found


def print_ratios(results: Results, contestants: Contestants) -> None:
    """Each of ours against the fastest peer whose data start and end where its own do."""
    for from_host in (False, True):
        alike = {n: r.seconds for n, r in results.items() if n.endswith(FROM_HOST) == from_host}
        others = [name for name in alike if contestants[name].library in PROBES]
        best = min(others, key=alike.__getitem__, default=None)
        for name in alike:
            if best is not None and contestants[name].library == "spiketrace":
                print(f"{name}: {alike[best] / alike[name]:.2f} times as fast as {best}")


def make_parser() -> argparse.ArgumentParser:
    gpus = [name for name in st.list_devices() if name != "cpu"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=gpus, default=next(iter(gpus), None))
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    for size in ("batch", "neurons", "steps"):
        parser.add_argument(
            f"--{size}", type=positive, nargs="+", help="in place of each workload's own"
        )
    parser.add_argument("--rounds", type=positive, default=3)
    parser.add_argument(
        "--tunings",
        nargs="+",
        default=[],
        metavar="SETTINGS",
        help="time these values of SPIKETRACE_GPU_TUNING, and no peers",
    )
    parser.add_argument(
        "--peers-on", choices=("cuda", "cpu"), default="cuda", help="cpu is for a rehearsal"
    )
    return parser


def main() -> None:
    parser = make_parser()
    args = parser.parse_args()
    if args.device is None:
        parser.error("there is no GPU device; `spiketrace devices` says why")
    print(f"on {st.list_devices()[args.device]}")
    given = {size: vars(args)[size] for size in ("batch", "neurons", "steps") if vars(args)[size]}
    disagreeing = []
    for name, sizes in itertools.product(args.workloads, itertools.product(*given.values())):
        make, rules = WORKLOADS[name]
        workload = make(**dict(zip(given, sizes, strict=True)))
        steps, batch = workload.spikes.shape[:2]
        print(f"\n{name}: batch {batch}, {steps} steps, {len(workload.weights['w_out'])} neurons")
        contestants = ours(rules, args.device, args.tunings)
        if not args.tunings:
            contestants |= peers(workload, args.peers_on)
        results, agree = compare(contestants, workload, args.rounds)
        print_ratios(results, contestants)
        if not agree:
            disagreeing.append(name)
    if disagreeing:
        sys.exit(f"error: results disagree, so the times mean nothing: {', '.join(disagreeing)}")


if __name__ == "__main__":
    main()
