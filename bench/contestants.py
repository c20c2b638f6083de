"""Who runs the reference workload, and with what settings."""

from dataclasses import dataclass, field
from typing import Any

from workload import Rule

BPTT = Rule("bptt")
PP_PROP = Rule("pp_prop", decay=0.9)
D_RTRL = Rule("d_rtrl")
D_RTRL_25 = Rule("d_rtrl", window=25)

FAST_MATH = "--xla_cpu_enable_fast_math=true"
# With its YNNPACK fusions, XLA runs the vmapped D-RTRL step several times slower.
NO_YNNPACK = "--xla_cpu_experimental_ynn_fusion_type="


@dataclass(frozen=True)
class Contestant:
    library: str
    rule: Rule
    module: str  # Defines prepare(workload, rule, **settings) -> Gradient.
    settings: dict[str, Any] = field(default_factory=dict)
    xla_flags: str = ""


def _spiketrace(rule: Rule) -> Contestant:
    return Contestant("spiketrace", rule, "spiketrace_reference")


def _braintrace(rule: Rule, xla_flags: str = "", **settings: Any) -> Contestant:
    return Contestant("braintrace", rule, "peers.braintrace_reference", settings, xla_flags)


# Each peer has the fastest settings we found, except "untuned": what a user gets without searching.
CONTESTANTS = {
    "spiketrace-pp_prop": _spiketrace(PP_PROP),
    "braintrace-pp_prop": _braintrace(PP_PROP, FAST_MATH, stacked=True, unroll=5),
    "floor-pp_prop": Contestant("numpy", PP_PROP, "floor_reference"),
    "spiketrace-d_rtrl": _spiketrace(D_RTRL),
    "braintrace-d_rtrl": _braintrace(D_RTRL, NO_YNNPACK, vmap=True, fast_solve=False),
    "braintrace-d_rtrl-untuned": _braintrace(D_RTRL),
    "floor-d_rtrl": Contestant("numpy", D_RTRL, "floor_reference"),
    "spiketrace-window25": _spiketrace(D_RTRL_25),
    "braintrace-window25": _braintrace(D_RTRL_25, FAST_MATH, stacked=True),
    "spiketrace-bptt": _spiketrace(BPTT),
    "jax-bptt": Contestant("jax", BPTT, "peers.jax_reference", xla_flags=FAST_MATH),
    "torch-bptt": Contestant("torch", BPTT, "peers.torch_reference"),
    "snntorch-bptt": Contestant("snntorch", BPTT, "peers.snntorch_reference"),
}
