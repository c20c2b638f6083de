"""Times single steps of the reference network at batch 1, with and without an update at each.

Ours and the peers are called from Python. A floor is the same step fused by hand, and is timed
inside C++. Each has a process of its own, and they take turns.

The script fails unless those that take the same steps get the same first results.
"""

import argparse
import contextlib
import dataclasses
import functools
import importlib
import multiprocessing
import os
import time
from collections.abc import Callable
from typing import Any

import floor_reference
import numpy as np
from contestants import CONTESTANTS, D_RTRL, PP_PROP
from workload import INPUTS, LEARNING_RATE, Rule, Workload, make_workload

STEPS_IN_TURN, COMPARED = 1000, 50
# These move every weight by about the rate, so a larger one would change how many neurons fire.
ADAPTIVE_RATE = 1e-6


@dataclasses.dataclass(frozen=True)
class Case:
    module: str
    rule: Rule | None  # None for inference.
    optimizer: str = "sgd"
    spread: int = 1  # How many times the inputs, among which the same spikes fall.
    model: str = "lif"


OURS = "spiketrace_reference"
CASES = {
    "d_rtrl, sgd": Case(OURS, D_RTRL),
    "d_rtrl, sgd, own leaks": Case(OURS, D_RTRL, model="own leaks"),
    "d_rtrl, sgd, floor": Case("floor_reference", D_RTRL),
    "d_rtrl, sgd, 10 times the inputs": Case(OURS, D_RTRL, spread=10),
    "d_rtrl, neuron_rms": Case(OURS, D_RTRL, "neuron_rms"),
    "d_rtrl, adam": Case(OURS, D_RTRL, "adam"),
    "pp_prop, sgd": Case(OURS, PP_PROP),
    "pp_prop, sgd, floor": Case("floor_reference", PP_PROP),
    "pp_prop, sgd, braintrace": Case("peers.braintrace_reference", PP_PROP),
    "pp_prop, sgd, 10 times the inputs": Case(OURS, PP_PROP, spread=10),
    "pp_prop, neuron_rms": Case(OURS, PP_PROP, "neuron_rms"),
    "pp_prop, adam": Case(OURS, PP_PROP, "adam"),
    "inference": Case(OURS, None),
    "inference, Numba": Case("peers.numba_stream", None),
}


def spread_out(workload: Workload, times: int) -> Workload:
    """Each input becomes several with its weights, and each spike goes to one of them."""
    copies = np.random.default_rng(0).integers(times, size=workload.spikes.shape)
    spikes = np.concatenate([workload.spikes & (copies == k) for k in range(times)], -1)
    weights = workload.weights | {"w_in": np.tile(workload.weights["w_in"], (times, 1))}
    assert spikes.shape[-1] == times * INPUTS
    return dataclasses.replace(workload, spikes=spikes, weights=weights)


def time_calls(step: Callable[[], Any], count: int) -> tuple[np.ndarray, np.ndarray]:
    clock, seconds, results = time.perf_counter, np.zeros(count), []
    for k in range(count):
        start = clock()
        result = step()
        seconds[k] = clock() - start
        if k < COMPARED:
            results.append(np.array(result))
    return seconds, np.array(results)


@functools.cache
def prepare(case: Case) -> Callable[[int], tuple[np.ndarray, np.ndarray]]:
    os.environ["XLA_FLAGS"] = CONTESTANTS["braintrace-pp_prop"].xla_flags
    module = importlib.import_module(case.module)
    workload = spread_out(make_workload(batch=1, steps=STEPS_IN_TURN), case.spread)
    workload = dataclasses.replace(workload, model=case.model)
    if module is floor_reference:
        return module.prepare_stream(workload, case.rule)
    if case.rule is None:
        step = module.prepare_inference(workload)
    elif case.module == OURS:
        rate = LEARNING_RATE if case.optimizer == "sgd" else ADAPTIVE_RATE
        step = module.prepare_stream(workload, case.rule, case.optimizer, rate)
    else:
        step = module.prepare_stream(workload, case.rule)
    return functools.partial(time_calls, step)


def take_turn(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """The microseconds that each step took, and the first losses or outputs."""
    seconds, results = prepare(case)(STEPS_IN_TURN)
    return 1e6 * seconds, results[:COMPARED].ravel()


def measure(cases: dict[str, Case], rounds: int) -> dict[str, np.ndarray]:
    """Keeps the best turns: a shared machine can be half as slow again from one to the next."""
    context = multiprocessing.get_context("spawn")
    with contextlib.ExitStack() as stack:
        processes = {name: stack.enter_context(context.Pool(1)) for name in cases}
        expected: dict[Case, np.ndarray] = {}
        for name, case in cases.items():
            _, first = processes[name].apply(take_turn, [case])
            ours = expected.setdefault(dataclasses.replace(case, module=OURS, model="lif"), first)
            np.testing.assert_allclose(first, ours, rtol=1e-3, atol=1e-4, err_msg=name)
        best: dict[str, np.ndarray] = {}
        for name, case in list(cases.items()) * rounds:
            taken, _ = processes[name].apply(take_turn, [case])
            best[name] = min(best.get(name, taken), taken, key=np.median)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORD", help="by name")
    parser.add_argument("--rounds", type=int, default=30, help="take turns this often")
    args = parser.parse_args()
    cases = {name: case for name, case in CASES.items() if any(w in name for w in args.only)}
    if not cases or args.rounds < 1:
        parser.error(f"give at least one round, and a word from these: {'; '.join(CASES)}")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    times = measure(cases, args.rounds)

    print(f"{'':36}{'median µs':>10}{'p99':>8}{'mean':>8}{'/ our sgd or inference':>24}")
    for name, taken in times.items():
        ours = next(n for n, case in CASES.items() if case.rule == cases[name].rule)
        ratio = f"{np.median(taken) / np.median(times[ours]):.2f}" if ours in times else "-"
        median, worst = np.percentile(taken, [50, 99])
        print(f"{name:36}{median:10.1f}{worst:8.1f}{taken.mean():8.1f}{ratio:>24}")


if __name__ == "__main__":
    main()
