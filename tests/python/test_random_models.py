"""Random models against PyTorch, and the report's claims against bptt.

SPIKETRACE_MODELS sets how many are tried. A failure names its seed: `Plan(seed)` is that model.
"""

import os

import numpy as np
import pytest
from random_models import CONTAINERS, INPUTS, OUTPUTS, Model, Plan, run_in_torch, squared_error

import spiketrace as st

QUICK = os.environ.get("SPIKETRACE_TIER") == "quick"
MODELS = int(os.environ.get("SPIKETRACE_MODELS", 200 if QUICK else 1000))
GROUPS = [range(first, min(first + 100, MODELS)) for first in range(0, MODELS, 100)]
in_groups = pytest.mark.parametrize("seeds", GROUPS, ids=lambda seeds: f"from {seeds.start}")

RULES = [
    *(
        st.Rule(name, window=window)
        for name in ("d_rtrl", "pp_prop", "ostl_recurrent", "snap", "uoro", "dni")
        for window in (None, 2)
    ),
    st.Rule("d_rtrl", window=1),
    st.Rule("ostl_feedforward"),
    st.Rule("e_prop", kappa=0.8),
    st.Rule("e_prop", kappa=0.8, signal="random_feedback"),
    st.Rule("d_rtrl", signal="random_feedback"),
    st.Rule("d_rtrl", recursion="scalar_leak"),
    st.Rule("d_rtrl", recursion="none", window=2),
    st.Rule("three_factor"),
]


def problem(seed):
    """Spikes or reals, for more steps than a block."""
    rng = np.random.default_rng([seed, 1])
    shape = (7, 2, INPUTS)
    x = rng.random(shape) < 0.4 if seed % 2 else rng.normal(size=shape)
    return x, rng.normal(size=(*shape[:2], OUTPUTS))


def compile_model(plan, rule, container="attributes"):
    kind = "modulator" if rule == st.Rule("three_factor") else "loss"
    options = {"inputs": ("batch", INPUTS), "dtype": "float64", "threads": 1, kind: squared_error}
    block = None if rule == "bptt" else 4
    learner = st.compile(Model(plan, container), rule, block=block, **options)
    # A synthesiser starts at zero, where it could not yet do harm.
    own = {k: v + 0.1 for k, v in learner.parameters().items() if k.startswith("synthesizer")}
    learner.set_parameters(own)
    return learner


def assert_close(actual, expected, what):
    scale = max(np.abs(expected).max(), 1e-3)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9 * scale, err_msg=what)


@in_groups
def test_outputs_and_bptt_agree_with_pytorch(torch, seeds):
    for seed in seeds:
        plan, (x, targets) = Plan(seed), problem(seed)
        outputs, loss, grads = run_in_torch(torch, plan, x, targets)
        result = compile_model(plan, "bptt", CONTAINERS[seed % 4]).grad(x, targets)
        assert_close(result.outputs, outputs, f"seed {seed}, outputs")
        assert_close(result.loss, loss, f"seed {seed}, loss")
        for path, expected in grads.items():
            assert_close(result.grads[path], expected, f"seed {seed}, {path}")


@in_groups
def test_what_the_report_calls_exact_equals_bptt(seeds):
    claims = dict.fromkeys(RULES, 0)
    for seed in seeds:
        plan, (x, targets) = Plan(seed), problem(seed)
        expected = compile_model(plan, "bptt").grad(x, targets).grads
        for rule in RULES:
            learner = compile_model(plan, rule)
            grads = learner.grad(x, targets).grads
            for claim in learner.report.gradients:
                path = ".".join(claim.path)
                if claim.exact:
                    assert_close(grads[path], expected[path], f"seed {seed}, {rule}, {path}")
                    claims[rule] += 1
    # A report that never said "exact" would pass too.
    assert claims[st.Rule("d_rtrl")] > len(seeds) / 2
    assert claims[st.Rule("e_prop", kappa=0.8)] > len(seeds) / 2


@in_groups
def test_the_container_of_the_states_changes_no_gradient(seeds):
    for seed in seeds:
        plan, (x, targets) = Plan(seed), problem(seed)
        rule = RULES[seed % len(RULES)]
        first, *others = (compile_model(plan, rule, c).grad(x, targets).grads for c in CONTAINERS)
        for grads in others:
            for i in range(len(plan.parameters)):
                assert_close(grads[f"p.{i}"], first[f"p.{i}"], f"seed {seed}, {rule}, p.{i}")
