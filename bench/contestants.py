"""Who runs each workload, and with what settings."""

import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from workload import Rule

BPTT = Rule("bptt")
PP_PROP = Rule("pp_prop", decay=0.9)
D_RTRL = Rule("d_rtrl")
WINDOW_1 = Rule("d_rtrl", window=1)
WINDOW_25 = Rule("d_rtrl", window=25)

FAST_MATH = "--xla_cpu_enable_fast_math=true"
# XLA's YNNPACK fusions speed up some models, and slow down others.
NO_YNNPACK = "--xla_cpu_experimental_ynn_fusion_type="
WIDE_VECTORS = "--xla_cpu_prefer_vector_width=512"
# XLA allocates its tape anew in each call. This makes glibc keep the pages, and use huge ones.
KEPT_MEMORY = {
    "GLIBC_TUNABLES": "glibc.malloc.arena_max=1:glibc.malloc.mmap_max=0:glibc.malloc.hugetlb=1:"
    f"glibc.malloc.trim_threshold={2**34}"
}

ONE_THREAD = "-one-thread"


@dataclass(frozen=True)
class Contestant:
    library: str
    rule: Rule
    module: str  # Defines prepare(workload, rule, **settings) -> Gradient.
    settings: dict[str, Any] = field(default_factory=dict)
    xla_flags: str = ""
    environment: dict[str, str] = field(default_factory=dict)
    python: str = sys.executable
    by_default: bool = True
    is_baseline: bool = False  # The others of its rule are set beside it.
    is_checked_in_float64: bool = False  # As well as in float32.
    has_same_model: bool = True  # Otherwise only its time is compared.
    unchecked: tuple[str, ...] = ()  # Weights for which its rule is not ours.

    def with_settings(self, **settings: Any) -> "Contestant":
        return replace(self, settings=self.settings | settings)


Contestants = dict[str, Contestant]


def _named(who: str, rule: Rule) -> str:
    return f"{who}-window{rule.window}" if rule.window else f"{who}-{rule.name}"


def _ours(*rules: Rule, by_default: bool = True) -> Contestants:
    found = {}
    for rule in rules:
        ours = Contestant("spiketrace", rule, "spiketrace_reference", {"threads": 2})
        ours = replace(ours, by_default=by_default)
        found[_named("spiketrace", rule)] = replace(ours, is_baseline=True)
        found[_named("spiketrace", rule) + ONE_THREAD] = ours.with_settings(threads=1)
        found[_named("interpreter", rule)] = replace(
            ours, environment={"SPIKETRACE_INTERPRET": "1"}
        )
    return found


def _floors(*rules: Rule) -> Contestants:
    found = {}
    for rule in rules:
        floor = Contestant("numpy", rule, "floor_reference", {"threads": 2})
        found[_named("floor", rule)] = replace(
            floor, environment={"OMP_PROC_BIND": "true"}, is_checked_in_float64=True
        )
        found[_named("floor", rule) + ONE_THREAD] = floor.with_settings(threads=1)
    return found


def _jax(*flags: str, **settings: Any) -> Contestants:
    plain = Contestant("jax", BPTT, "peers.jax_reference")
    tuned = replace(plain, xla_flags=" ".join(flags), environment=KEPT_MEMORY)
    return {
        "jax-bptt": replace(tuned, settings=settings, is_checked_in_float64=True),
        "jax-bptt-untuned": plain,
    }


def _braintrace(rule: Rule, *flags: str, **settings: Any) -> Contestant:
    module = "peers.braintrace_reference"
    return Contestant("braintrace", rule, module, settings, " ".join(flags), KEPT_MEMORY)


def _on_request(contestant: Contestant, **changes: Any) -> Contestant:
    return replace(contestant, by_default=False, **changes)


# Each peer has the fastest settings we found, except "untuned": what a user gets without searching.
_BRAINTRACE_LIF = {
    "braintrace-pp_prop": _braintrace(PP_PROP, FAST_MATH, stacked=True),
    "braintrace-d_rtrl": _braintrace(D_RTRL, FAST_MATH, WIDE_VECTORS, vmap=True, fast_solve=False),
}
_BRAINTRACE_GRU = {
    "braintrace-pp_prop": _braintrace(PP_PROP, FAST_MATH, WIDE_VECTORS, unroll=2),
    "braintrace-d_rtrl": _braintrace(D_RTRL, NO_YNNPACK, vmap=True, fast_solve=False),
}
# Those of the reference workload.
CONTESTANTS = {
    **_ours(PP_PROP, D_RTRL, BPTT),
    **_floors(PP_PROP, D_RTRL),
    **_BRAINTRACE_LIF,
    **_jax(FAST_MATH, WIDE_VECTORS, shards=2),
    **_ours(WINDOW_25, by_default=False),
    "braintrace-window25": _on_request(_braintrace(WINDOW_25, FAST_MATH, stacked=True)),
    "braintrace-d_rtrl-untuned": _on_request(_braintrace(D_RTRL), environment={}),
    "torch-bptt": _on_request(Contestant("torch", BPTT, "peers.torch_reference")),
    "snntorch-bptt": _on_request(Contestant("snntorch", BPTT, "peers.snntorch_reference")),
}
SUITE: dict[str, Contestants] = {
    "lif": CONTESTANTS,
    # The floor would take it as one block, and so carry no traces.
    "long-lif": _ours(PP_PROP, D_RTRL) | _BRAINTRACE_LIF,
    "resonator": _ours(WINDOW_1, BPTT) | _floors(WINDOW_1, BPTT) | _jax(FAST_MATH, shards=2),
    "adaptive": {
        **_ours(WINDOW_1, BPTT),
        **_floors(WINDOW_1, BPTT),
        **_jax(FAST_MATH, WIDE_VECTORS, shards=2),
    },
    "hodgkin-huxley": {
        **_ours(WINDOW_1, BPTT),
        **_jax(FAST_MATH, WIDE_VECTORS, shards=2, recompute=True),
    },
    "gru": {
        **_ours(PP_PROP, D_RTRL, BPTT),
        # It gives the reset gate no gradient.
        **{name: replace(peer, unchecked=("w_reset",)) for name, peer in _BRAINTRACE_GRU.items()},
        **_jax(FAST_MATH, WIDE_VECTORS, shards=2),
    },
    "convolutional": {
        **_ours(PP_PROP, D_RTRL, BPTT),
        "braintrace-pp_prop": _braintrace(PP_PROP, FAST_MATH, WIDE_VECTORS, unroll=5),
        "braintrace-d_rtrl": _braintrace(D_RTRL, FAST_MATH),
        **_jax(FAST_MATH, NO_YNNPACK, shards=2),
    },
}


def hypr(workload: str, folder: Path, python: str) -> Contestants:
    """peers/hypr_reference.py says what can be compared."""
    peer = Contestant("flax", WINDOW_1, "peers.hypr_reference", {"folder": str(folder)}, FAST_MATH)
    peer = replace(peer, environment=KEPT_MEMORY, python=python)
    hidden = ("w_in", "w_rec", "omega", "c")
    return {
        "resonator": {"hypr": replace(peer, unchecked=hidden)},
        "adaptive": {"hypr": replace(peer, has_same_model=False)},
    }.get(workload, {})
