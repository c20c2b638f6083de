"""Trains the recipes that published results are compared with. Some take half an hour."""

import argparse
import itertools
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import mean

import numpy as np

import spiketrace as st

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
WINDOWS = (1, 8, 16, 32, 64)
BPTT = {"rule.name": "bptt"}
# The paper's small ECG network, and the hidden layer of fsdd.toml at half its size.
HIDDEN = {
    "ecg": '{type = "se_adlif", size = 36, weight_scale = 10}, {type = "dropout"},',
    "fsdd": '{type = "alif", size = 128, recurrent = true, tau = 6, tau_spread = 3, '
    "tau_adaptation = 30, adaptation = 0.3, sharpness = 2, weight_scale = 2},",
}
STACK = """
model.layers = [{hidden} {{type = "readout", tau = 5}}]
optimizer.learning_rate = 0.01
training.batch_size = 16
"""

Files = Mapping[str, Path]


class Benchmark:
    def __init__(self, data: Path, scratch: Path) -> None:
        self.scratch = scratch
        self.mnist = data / "mnist"
        self.files: dict[str, Files] = {
            "ecg": {
                "data": data / "ecg/train_x.npy",
                "labels": data / "ecg/train_y_published.npy",
                "test": data / "ecg/test_x.npy",
                "test_labels": data / "ecg/test_y_published.npy",
            },
            "fsdd": {"data": data / "fsdd/train.h5", "test": data / "fsdd/test.h5"},
            "mnist": {"data": self.mnist / "train.npz", "test": self.mnist / "test.npz"},
        }

    def train(
        self,
        name: str,
        config: Path | None,
        files: Files,
        seeds: Iterable[int],
        settings: Mapping[str, object] | None = None,
    ) -> float:
        """Prints a row, and returns the mean validation accuracy."""
        runs = [
            st.Recipe(config, {**(settings or {}), "training.seed": seed}).train(
                **files, out=self.scratch / "run"
            )
            for seed in seeds
        ]
        row = f"{name:34}{max(run.seconds for run in runs):6.0f} s"
        for part in ("validation", "test") if "test" in files else ("validation",):
            percents = [100 * getattr(run, part).accuracy for run in runs]
            row += f"  {part} {mean(percents):.2f} ({' '.join(f'{p:.1f}' for p in percents)})"
        print(row, flush=True)
        return mean(run.validation.accuracy for run in runs)

    def without_test(self, task: str) -> Files:
        return {key: path for key, path in self.files[task].items() if not key.startswith("test")}

    def stack(self, task: str, layers: int) -> Path:
        config = self.scratch / "stack.toml"
        config.write_text(STACK.format(hidden=HIDDEN[task] * layers))
        return config

    def ecg(self) -> None:
        self.train("ECG", EXAMPLES / "ecg_published.toml", self.files["ecg"], range(3))

    def smnist(self) -> None:
        self.train("sequential MNIST", EXAMPLES / "smnist.toml", self.files["mnist"], [0])

    def permuted(self) -> None:
        order = np.load(self.mnist / "permutation_brf.npy")
        files = {key: self.scratch / path.name for key, path in self.files["mnist"].items()}
        for key, path in files.items():
            arrays = np.load(self.files["mnist"][key])
            np.savez(path, x=arrays["x"][:, order], y=arrays["y"])
        self.train("permuted MNIST", EXAMPLES / "psmnist.toml", files, [0])

    def depth(self) -> None:
        settings = {"training.epochs": 10, "optimizer.update_every": 64}
        rules = {"window 1": {"rule.window": 1}, "the default": {}, "bptt": BPTT}
        for scale, (name, rule) in itertools.product((10, 1), rules.items()):
            weights = {f"model.layers.{k}.weight_scale": scale for k in (0, 2, 4)}
            title = f"weight_scale {scale}, {name}"
            self.train(
                title, self.stack("ecg", 3), self.files["ecg"], range(5), settings | weights | rule
            )

    def windows(self) -> None:
        rules = {f"window {k}": {"rule.window": k} for k in WINDOWS} | {"bptt": BPTT}
        for name, rule in rules.items():
            self.train(f"the built-in task, {name}", None, {}, range(3), rule)
        for task, settings in {"ecg": {"optimizer.update_every": 64}, "fsdd": {}}.items():
            for layers in (1, 2, 3):
                for name, rule in rules.items():
                    title = f"{task}, {layers} deep, {name}"
                    config, files = self.stack(task, layers), self.without_test(task)
                    self.train(
                        title, config, files, range(3), {"training.epochs": 5} | settings | rule
                    )

    def delays(self) -> None:
        config, files, seeds = EXAMPLES / "delays.toml", self.files["fsdd"], range(5)

        def undelayed(rate: float = 0.03, sharpness: float = 2) -> dict[str, object]:
            return {
                "model.layers.1.max_delay": None,
                "model.layers.1.sharpness": sharpness,
                "optimizer.parameters.0.match": "*",
                "optimizer.parameters.0.learning_rate": rate,
            }

        def validate(choice: tuple[float, float]) -> float:
            title = "none, rate {}, sharpness {}".format(*choice)
            return self.train(
                title, config, self.without_test("fsdd"), range(3), undelayed(*choice)
            )

        best = max(itertools.product((0.015, 0.03, 0.06), (1, 2)), key=validate)
        pooled = {"model.layers.0.window": 4, "model.layers.1.weight_scale": 4}
        for name, settings in {
            "none": undelayed(),
            "none, tuned": undelayed(*best),
            "fixed at random": {"optimizer.parameters.0.frozen": True},
            "learned for each source": {"model.layers.1.delay_per": "source"},
            "learned for each synapse": {},
            "all channels, none": pooled | undelayed(*best),
            "all channels, for each synapse": pooled,
        }.items():
            self.train(name, config, files, seeds, settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["ecg", "smnist", "permuted", "depth", "windows", "delays"])
    parser.add_argument("data", type=Path, help="holds the folders ecg, fsdd and mnist")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        getattr(Benchmark(args.data, Path(scratch)), args.task)()


if __name__ == "__main__":
    main()
