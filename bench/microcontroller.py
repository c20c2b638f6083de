"""Measures the spoken digits on an emulated Cortex-M4: in floats, in integers, and as it learns.

It needs what examples/cortex_m4/Makefile names. FOLDER holds train.h5 and test.h5.
"""

import argparse
import runpy
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import spiketrace as st

EXAMPLES = Path(__file__).parents[1] / "examples"
DT = 0.01
RATES, EPOCHS = (0.01, 0.03, 0.1), 3
score = SimpleNamespace(**runpy.run_path(str(EXAMPLES / "cortex_m4" / "score.py")))


def firmware_of(learner: st.Learner, work: Path, **options: bool):
    """Also returns the footprint of the model alone."""
    folder = Path(tempfile.mkdtemp(dir=work))
    footprint = st.to_c(learner, folder / "exported.c", **options)
    return score.Firmware(folder / "exported.c", folder), footprint


def print_row(name: str, firmware, footprint: st.Footprint, accuracies: list, records) -> None:
    counts = score.instructions(records)
    each = ", ".join(f"{100 * accuracy:.1f}" for accuracy in accuracies)
    print(
        f"{name}: {100 * np.mean(accuracies):.2f}% ({each}); "
        f"the model has {footprint.flash} of flash and {footprint.ram} of RAM, "
        "and the firmware {} and {}; ".format(*firmware.size()),
        f"{counts.mean():.0f} instructions in a step, and at most {counts.max():.0f}",
        flush=True,
    )


def measure_inference(data: Path, work: Path, seeds: int) -> None:
    """Sizes and instructions are those of the last seed."""
    test = score.read_samples(data / "test.h5", DT)
    learners = {
        aware: [
            st.Recipe(EXAMPLES / "fsdd.toml", {"training.seed": seed, "training.int8": aware})
            .train(data / "train.h5", out=work / "run")
            .learner
            for seed in range(seeds)
        ]
        for aware in (False, True)
    }
    for name, aware, int8 in [
        ("float", False, False),
        ("int8, trained in floats", False, True),
        ("int8, trained with --int8", True, True),
    ]:
        accuracies = []
        for learner in learners[aware]:
            firmware, footprint = firmware_of(learner, work, int8=int8)
            records = firmware.run(test)
            accuracies.append(score.accuracy(test, records))
            if int8:
                steps, native = (
                    np.concatenate(records),
                    np.concatenate(firmware.run(test, "native")),
                )
                np.testing.assert_array_equal(steps["output"], native["output"])
                assert not steps["saturated"].any()
        print_row(name, firmware, footprint, accuracies, records)


def measure_learning(data: Path, work: Path) -> None:
    """It learns from nine tenths of the training set. The other tenth chooses the rate."""
    samples = score.read_samples(data / "train.h5", DT)
    samples = [samples[k] for k in np.random.default_rng(0).permutation(len(samples))]
    validation, training = samples[: len(samples) // 10], samples[len(samples) // 10 :]
    recipe = st.Recipe(EXAMPLES / "cortex_m4" / "learner.toml")
    learner = recipe.train(data / "train.h5", out=work / "run").learner
    firmware, footprint = firmware_of(learner, work, learn=True)

    found = {}
    for rate in RATES:
        lessons = score.lessons_from(training, rate, EPOCHS)
        records = firmware.run(lessons + validation, "native")
        found[rate] = score.accuracy(validation, records[len(lessons) :])
    print("validation accuracy by rate:", {rate: round(share, 3) for rate, share in found.items()})

    test = score.read_samples(data / "test.h5", DT)
    print(f"before learning: {100 * score.accuracy(test, firmware.run(test)):.1f}%")
    lessons = score.lessons_from(training, max(found, key=found.get), EPOCHS)
    records = firmware.run(lessons + test)
    accuracy = score.accuracy(test, records[len(lessons) :])
    print_row("learning", firmware, footprint, [accuracy], records[: len(lessons)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", choices=["inference", "learning"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        if arguments.only != "learning":
            measure_inference(arguments.folder, Path(work), arguments.seeds)
        if arguments.only != "inference":
            measure_learning(arguments.folder, Path(work))


if __name__ == "__main__":
    main()
