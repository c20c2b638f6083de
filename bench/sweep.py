"""Varies one thing at a time about the reference workload, beside braintrace."""

import argparse
import json
import multiprocessing
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from contestants import CONTESTANTS, NO_YNNPACK, Contestant
from measure import Measurement, measure
from workload import Workload, make_workload

AXES: dict[str, list[Any]] = {
    "neurons": [64, 256, 1024, 4096],
    "batch": [1, 32, 256],
    "rate": [0.005, 0.05, 0.5],
    "steps": [100, 1000, 10_000, 100_000],
    "model": ["lif", "two layers", "convolutional", "gru"],
}
RULES = ("pp_prop", "d_rtrl")
# Past this many trace entries times steps, the peer takes minutes for one gradient.
MOST_TRACE_WORK = 2e10


def workload_at(axis: str, value: Any) -> Workload:
    return make_workload(**{axis: value}, **({"batch": 2} if axis == "steps" else {}))


def peers_for(rule: str, workload: Workload) -> list[Contestant]:
    """Its best settings for the reference workload, and for other models plain ones too."""
    tuned = CONTESTANTS[f"braintrace-{rule}"]
    if workload.model == "lif":
        return [tuned]
    return [
        replace(tuned, settings={**tuned.settings, "stacked": False}),
        replace(tuned, settings={}, xla_flags=NO_YNNPACK),
    ]


def gap(ours: Measurement, peer: Measurement) -> float:
    """Where the peer gives a weight no gradient, there is nothing to compare."""
    return max(
        float(np.linalg.norm(ours.grads[name] - grad) / np.linalg.norm(grad))
        for name, grad in peer.grads.items()
        if grad.any()
    )


def sweep(axes: list[str]) -> list[dict[str, Any]]:
    points = []
    for axis in axes:
        for value in AXES[axis]:
            workload = workload_at(axis, value)
            steps, batch = workload.spikes.shape[:2]
            work = steps * batch * sum(w.size for w in workload.weights.values())
            for rule in RULES:
                ours = measure(CONTESTANTS[f"spiketrace-{rule}"], workload)
                point = {
                    "axis": axis,
                    "value": value,
                    "rule": rule,
                    "ms": 1e3 * ours.seconds,
                    "bytes": ours.held_bytes,
                }
                if rule == "pp_prop" or work <= MOST_TRACE_WORK:
                    peer = min(
                        (measure(c, workload) for c in peers_for(rule, workload)),
                        key=lambda found: found.seconds,
                    )
                    point |= {"ratio": peer.seconds / ours.seconds, "gap": gap(ours, peer)}
                print(json.dumps(point), flush=True)
                points.append(point)
    return points


def spin() -> None:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    while True:
        pass


def compare_threads() -> None:
    for rule in RULES:
        ours = CONTESTANTS[f"spiketrace-{rule}"]

        def milliseconds(threads: int, ours: Contestant = ours) -> float:
            contestant = replace(ours, settings={"threads": threads})
            return 1e3 * min(measure(contestant, make_workload()).seconds for _ in range(3))

        one, two = milliseconds(1), milliseconds(2)
        neighbour = multiprocessing.Process(target=spin, daemon=True)
        neighbour.start()
        crowded = milliseconds(2)
        neighbour.kill()
        print(f"{rule}: one thread {one:.2f} ms, two {two:.2f} ms ({one / two:.2f} times)")
        print(f"{rule}: two threads beside a busy core {crowded:.2f} ms")


def plot(points: list[dict[str, Any]], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "font.size": 9}
    figure, panels = plt.subplots(
        1,
        len(AXES),
        figsize=(11, 2.9),
        sharey=True,
        layout="constrained",
        width_ratios=[4, 3, 3, 4, 6],
    )
    for panel, (axis, values) in zip(panels, AXES.items(), strict=True):
        for rule in RULES:
            ratios = {
                p["value"]: p.get("ratio", np.nan)
                for p in points
                if (p["axis"], p["rule"]) == (axis, rule)
            }
            heights = [ratios.get(value, np.nan) for value in values]
            panel.plot(
                list(map(str, values)), heights, "o" if axis == "model" else "o-", label=rule
            )
            for place, height in enumerate(heights):
                panel.annotate(
                    f"{height:.1f}",
                    (place, height),
                    (0, -12 if rule == "pp_prop" else 5),
                    textcoords="offset points",
                    ha="center",
                )
        panel.axhline(1, color="grey", linewidth=0.8)
        panel.set(
            xlabel={"rate": "input activity", "steps": "steps, at batch 2"}.get(axis, axis),
            yscale="log",
        )
        panel.margins(0.18)
    panels[0].set_ylabel("times as fast as braintrace")
    panels[0].legend(loc="lower right")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*AXES, "threads"], default=[*AXES, "threads"])
    parser.add_argument("--plot", type=Path, help="an SVG file")
    args = parser.parse_args()
    points = sweep([axis for axis in AXES if axis in args.only])
    if args.plot:
        plot(points, args.plot)
    if "threads" in args.only:
        compare_threads()


if __name__ == "__main__":
    main()
