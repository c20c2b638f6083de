"""Scores a C file from `spiketrace export` on an emulated Cortex-M4, beside this computer.

    spiketrace train fsdd/train.h5 --config examples/fsdd.toml --int8 --out run
    spiketrace export run --to c --int8
    python examples/cortex_m4/score.py run/model.c fsdd/test.h5 --dt 0.01

A file that was exported with --learn first learns from the data that --learn names.
"""

import argparse
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import spiketrace as st

INSTRUCTIONS_IN_A_TICK = 40  # See the Makefile.


@dataclass
class Sample:
    """`inputs` is [steps, channels], in whole numbers. It is learned if `rate` is above 0."""

    inputs: np.ndarray
    label: int
    rate: float = 0


def read_samples(path: Path, dt: float) -> list[Sample]:
    data = st.load_dataset(path, binning=st.Binning(dt=dt))
    return [
        Sample(data.inputs[data.mask[:, k], k], int(label)) for k, label in enumerate(data.targets)
    ]


def lessons_from(samples: Sequence[Sample], rate: float, epochs: int) -> list[Sample]:
    """Each epoch in a new order, at a rate that falls to 0."""
    rng = np.random.default_rng(0)
    order = np.concatenate([rng.permutation(len(samples)) for _ in range(epochs)])
    rates = np.linspace(rate, 0, len(order), endpoint=False)
    return [replace(samples[k], rate=own) for k, own in zip(order, rates, strict=True)]


class Firmware:
    """A copy of this folder, with a model in it."""

    def __init__(self, model: Path, folder: Path) -> None:
        self.folder = folder
        shutil.copytree(Path(__file__).parent, folder, dirs_exist_ok=True)
        shutil.copy(model, folder / "model.c")
        defined = dict(re.findall(r"#define MODEL_(\w+) (\d+)", model.read_text()))
        number = "<i4" if "ONE" in defined else "<f4"
        fields = [("begins_sequence", "<i2"), ("label", "<i2"), ("rate", "<f4")]
        self.step = np.dtype([*fields, ("input", "<i2", (int(defined["INPUTS"]),))], align=True)
        self.record = np.dtype(
            [("ticks", "<u4"), ("saturated", "<u4"), ("output", number, (int(defined["OUTPUTS"]),))]
        )

    def make(self, target: str) -> None:
        command = ["make", "--silent", target]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"make {target} failed:\n{done.stdout}{done.stderr}")

    def size(self) -> tuple[int, int]:
        """The bytes of flash and of RAM, with the C library, the stack and the heap."""
        self.make("firmware.elf")
        table = subprocess.check_output(["arm-none-eabi-size", self.folder / "firmware.elf"])
        text, data, bss = map(int, table.splitlines()[1].split()[:3])
        return text + data, data + bss

    def run(self, samples: Sequence[Sample], where: str = "emulate") -> list[np.ndarray]:
        """For each sample, a record of each step. `where` is "emulate" or "native"."""
        with open(self.folder / "steps.bin", "wb") as file:
            for sample in samples:
                inputs = sample.inputs.reshape(len(sample.inputs), -1)
                steps = np.zeros(len(inputs), self.step)
                steps["begins_sequence"][0] = 1
                steps["label"], steps["rate"] = sample.label, sample.rate
                steps["input"][:, : inputs.shape[1]] = inputs
                if not np.array_equal(steps["input"][:, : inputs.shape[1]], inputs):
                    raise ValueError("main.c takes whole numbers of 16 bits; scale and round them")
                file.write(steps.tobytes())
        self.make(where)
        records = np.fromfile(self.folder / "outputs.bin", self.record)
        return np.split(records, np.cumsum([len(sample.inputs) for sample in samples])[:-1])


def accuracy(samples: Sequence[Sample], records: Sequence[np.ndarray]) -> float:
    """As in training, the class is the one whose output has the largest sum."""
    found = [steps["output"].sum(0, dtype=float).argmax() for steps in records]
    return float(np.mean(np.equal(found, [sample.label for sample in samples])))


def instructions(records: Sequence[np.ndarray]) -> np.ndarray:
    """For each step, to within a tick."""
    return INSTRUCTIONS_IN_A_TICK * np.concatenate(records)["ticks"].astype(float)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--dt", type=float, required=True, help="as the model was trained with")
    parser.add_argument("--learn", type=Path, metavar="DATA")
    parser.add_argument("--rate", type=float, default=0.03, help="at the start of learning")
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.learn and "MODEL_LEARNS 1" not in arguments.model.read_text():
        parser.error(f"{arguments.model} cannot learn; export it with --learn")

    lessons = []
    if arguments.learn:
        training = read_samples(arguments.learn, arguments.dt)
        lessons = lessons_from(training, arguments.rate, arguments.epochs)
    test = read_samples(arguments.data, arguments.dt)
    with tempfile.TemporaryDirectory() as folder:
        firmware = Firmware(arguments.model, Path(folder))
        print("flash {} bytes, RAM {} bytes".format(*firmware.size()))
        emulated = firmware.run(lessons + test)
        native = firmware.run(lessons + test, "native")
    tested = emulated[len(lessons) :]
    steps, native_steps = np.concatenate(emulated), np.concatenate(native)
    print(f"accuracy {accuracy(test, tested):.4f}")
    print(f"instructions in a step {instructions(tested).mean():.0f}")
    if lessons:
        print(f"and in one that learns {instructions(emulated[: len(lessons)]).mean():.0f}")
    print(f"outputs unlike this computer's {np.sum(steps['output'] != native_steps['output'])}")
    print(f"samples that saturated {sum(sample['saturated'][-1] for sample in emulated)}")


if __name__ == "__main__":
    main()
