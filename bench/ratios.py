"""Prints the suite's times, and the ratios between them."""

from collections.abc import Iterator

from agreement import Results
from contestants import BPTT, ONE_THREAD, WINDOW_1, Contestant


def print_table(results: Results, contestants: dict[str, Contestant]) -> None:
    ours = {c.rule: results[name].seconds for name, c in contestants.items() if c.is_baseline}
    print(f"{'':42}{'median ms':>11}{'set-up ms':>11}{'loss':>10}{'/ spiketrace':>14}")
    for name, result in results.items():
        baseline = ours.get(contestants[name].rule)
        ratio = f"{result.seconds / baseline:.2f}x" if baseline else "-"
        print(
            f"{name:42}{result.seconds * 1e3:11.2f}{result.set_up_seconds * 1e3:11.0f}"
            f"{result.loss:10.5f}{ratio:>14}"
        )


def _ratios(results: Results, contestants: dict[str, Contestant], name: str) -> Iterator[str]:
    """Everything that one of our contestants can be set beside."""
    seconds = {each: result.seconds for each, result in results.items()}
    rule, floor = contestants[name].rule, name.replace("spiketrace", "floor")
    # BPTT is what a user would otherwise run in place of a window of 1.
    rules = (rule, BPTT) if rule == WINDOW_1 else (rule,)
    for other, contestant in contestants.items():
        is_peer = contestant.library != "spiketrace" and not other.startswith("floor")
        if is_peer and contestant.rule in rules:
            yield f"{seconds[other] / seconds[name]:6.2f} times as fast as {other}"
    if (interpreter := name.replace("spiketrace", "interpreter")) in seconds:
        yield f"{seconds[interpreter] / seconds[name]:6.2f} times as fast as our interpreter"
    if floor in seconds:
        yield f"{seconds[name] / seconds[floor]:6.2f} times the floor's time"
    if name + ONE_THREAD in seconds:
        gain = seconds[name + ONE_THREAD] / seconds[name]
        line = f"{gain:6.2f} times as fast as on one thread"
        if floor in seconds and floor + ONE_THREAD in seconds:
            floor_gain = seconds[floor + ONE_THREAD] / seconds[floor]
            line += f", which is {gain / floor_gain:.2f} of the floor's {floor_gain:.2f}"
        yield line


def print_summary(results: dict[str, Results], suite: dict[str, dict[str, Contestant]]) -> None:
    print()
    for workload, contestants in suite.items():
        for name, contestant in contestants.items():
            if contestant.is_baseline:
                ours = results[workload][name]
                print(
                    f"{workload}, {name}: {ours.seconds * 1e3:.2f} ms,",
                    f"set up in {ours.set_up_seconds * 1e3:.0f} ms",
                )
                for line in _ratios(results[workload], contestants, name):
                    print(line)
