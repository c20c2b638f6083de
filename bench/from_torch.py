"""Trains networks like those of snnTorch's tutorials: there, imported, and written for us."""

import argparse
import functools
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import snntorch as snn
import torch
from torch import Tensor, nn

import spiketrace as st

BATCH, RATE, BETA, HIDDEN, CLASSES = 32, 2e-3, 0.9, 1000, 10
Batch = tuple[np.ndarray, np.ndarray]


class Dense(nn.Module):
    """It loops over time itself, and is scored on its output neurons' potentials."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.fc1, self.lif1 = nn.Linear(inputs, HIDDEN), snn.Leaky(BETA)
        self.fc2, self.lif2 = nn.Linear(HIDDEN, CLASSES), snn.Leaky(BETA)

    def forward(self, x: Tensor) -> Tensor:
        mem1, mem2 = self.lif1.init_leaky(), self.lif2.init_leaky()
        potentials = []
        for step in x:
            spikes, mem1 = self.lif1(self.fc1(step.flatten(1)), mem1)
            _, mem2 = self.lif2(self.fc2(spikes), mem2)
            potentials.append(mem2)
        return torch.stack(potentials)


class Convolutional(nn.Module):
    """Its neurons keep their own states, and it is scored on its output spikes."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        conv, pool = (nn.Conv2d, nn.MaxPool2d) if len(shape) == 3 else (nn.Conv1d, nn.MaxPool1d)
        leaky = functools.partial(snn.Leaky, BETA, init_hidden=True)
        self.net = nn.Sequential(
            *(conv(shape[0], 12, 5), pool(2), leaky()),
            *(conv(12, 32, 5), pool(2), leaky()),
            *(nn.Flatten(), nn.Linear(32 * int(np.prod(pooled(shape[1:], 2))), CLASSES), leaky()),
        )

    def forward(self, x: Tensor) -> Tensor:
        for neurons in self.net[2::3]:
            neurons.reset_mem()
        return torch.stack([self.net(step) for step in x])


def pooled(positions: Iterable[int], layers: int) -> tuple[int, ...]:
    sizes = tuple(positions)
    return sizes if layers == 0 else pooled(((n - 4) // 2 for n in sizes), layers - 1)


class Leaky(st.Module):
    def __init__(self, shape: int | tuple[int, ...], gives_potential: bool = False) -> None:
        self.v, self.gives_potential = st.State(shape), gives_potential

    def step(self, x: st.Value) -> st.Value:
        self.v.value = BETA * self.v + x - st.detach(st.spike(self.v - 1))
        return self.v.value if self.gives_potential else st.spike(self.v - 1, "arctan")


def written_for_us(module: nn.Module, shape: tuple[int, ...]) -> st.Learner:
    """From the same weights, with channels last."""
    weights = [p.detach().numpy() for p in module.parameters()]
    if isinstance(module, Dense):
        hidden = [st.nn.Flatten(), st.nn.Linear(int(np.prod(shape)), HIDDEN), Leaky(HIDDEN)]
        layers = [*hidden, st.nn.Linear(HIDDEN, CLASSES), Leaky(CLASSES, True)]
        weights[0] = np.moveaxis(weights[0].reshape(-1, *shape), 1, -1).reshape(HIDDEN, -1)
        places, matrices = (1, 3), [weights[0].T, weights[2].T]
    else:
        conv = st.nn.Conv2d if len(shape) == 3 else st.nn.Conv1d
        last = pooled(shape[1:], 2)
        layers = [
            *(conv(shape[0], 12, 5), st.nn.MaxPool(2), Leaky((*pooled(shape[1:], 1), 12))),
            *(conv(12, 32, 5), st.nn.MaxPool(2), Leaky((*last, 32)), st.nn.Flatten()),
            *(st.nn.Linear(32 * int(np.prod(last)), CLASSES), Leaky(CLASSES)),
        ]
        readout = np.moveaxis(weights[4].reshape(-1, 32, *last), 1, -1).reshape(CLASSES, -1)
        kernels = [np.moveaxis(w, (0, 1), (-1, -2)) for w in weights[:4:2]]
        places, matrices = (0, 3, 7), [*kernels, readout.T]
    learner = learner_of(st.nn.Sequential(*layers), ("batch", *shape[1:], shape[0]))
    for place, matrix, bias in zip(places, matrices, weights[1::2], strict=True):
        learner.set_parameters({f"{place}.weight": matrix, f"{place}.bias": bias})
    return learner


def learner_of(model: st.Module, inputs: tuple[object, ...]) -> st.Learner:
    loss, optimizer = st.losses.cross_entropy, st.Optimizer("adam", RATE)
    return st.compile(model, "bptt", inputs=inputs, loss=loss, optimizer=optimizer)


def torch_trainer(module: nn.Module, compiles: bool) -> Callable[[Tensor, Tensor], None]:
    optimizer = torch.optim.Adam(module.parameters(), RATE, fused=True)
    forward = torch.compile(module, dynamic=False) if compiles else module

    def train(x: Tensor, labels: Tensor) -> None:
        loss = nn.functional.cross_entropy(forward(x).flatten(0, 1), labels.repeat(len(x)))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return train


def read(data: Path, task: str, part: str) -> Batch:
    """Spikes [time, samples, channels, positions...], and labels."""
    if task == "nmnist":
        binning = st.Binning(0.01, 32, binary=True, sensor=(34, 34), layout="pyx")
        digits = st.load_dataset(data / "nmnist" / part.title(), binning=binning)
        return digits.inputs.astype(bool), digits.targets
    digits = st.load_dataset(data / f"fsdd/{part}.h5", binning=st.Binning(0.01, 60, binary=True))
    return digits.inputs.astype(bool)[:, :, None], digits.targets


def compare(data: Path, task: str, network: str, epochs: int, compiles: bool) -> None:
    x, labels = read(data, task, "train")
    shape = x.shape[2:]

    def fresh() -> nn.Module:
        torch.manual_seed(0)
        return Dense(int(np.prod(shape))) if network == "dense" else Convolutional(shape)

    module, peer = fresh(), fresh()
    start = time.perf_counter()
    model = st.from_torch(module, x[:, :2], sequence=True)
    print(f"{task}, {network}: imported in {time.perf_counter() - start:.1f} s")
    imported, ours = learner_of(model, model.inputs), written_for_us(module, shape)
    #: Each with the form in which it likes its batches, which is not timed.
    contestants = {
        "snnTorch": (
            torch_trainer(peer, compiles),
            lambda x, y: (Tensor(x), torch.tensor(y).long()),
        ),
        "imported": (imported.train, lambda x, y: (x, y)),
        "written for us": (ours.train, lambda x, y: (np.moveaxis(x, 2, -1).copy(), y)),
    }
    seconds = {name: [] for name in contestants}
    rng = np.random.default_rng(0)
    for _ in range(epochs):
        order = rng.permutation(len(labels))[: len(labels) // BATCH * BATCH].reshape(-1, BATCH)
        for name, (train, prepare) in contestants.items():
            batches = [prepare(np.ascontiguousarray(x[:, part]), labels[part]) for part in order]
            time.sleep(0.3)  # The last contestant's threads stop spinning.
            start = time.perf_counter()
            for batch in batches:
                train(*batch)
            seconds[name].append((time.perf_counter() - start) / len(batches))

    x, labels = read(data, task, "test")
    st.to_torch(imported, module)
    with torch.no_grad():
        outputs = {"snnTorch": peer(Tensor(x)).numpy(), "back": module(Tensor(x)).numpy()}
    outputs["imported"] = imported.run(x).outputs
    outputs["written for us"] = ours.run(np.moveaxis(x, 2, -1)).outputs
    predicted = {name: values.sum(0).argmax(-1) for name, values in outputs.items()}
    for name, times in seconds.items():
        ratio = np.median(np.divide(times, seconds["imported"]))
        print(
            f"  {name:16}{1e3 * np.median(times):8.1f} ms a batch, {ratio:5.2f} times the import's;"
            f" test accuracy {np.mean(predicted[name] == labels):.3f}"
        )
    same = np.sum(predicted["back"] == predicted["imported"])
    print(f"  back in torch, {same} of {len(labels)} predictions are the same", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds the folders nmnist and fsdd")
    parser.add_argument("--tasks", nargs="+", default=["nmnist", "fsdd"])
    parser.add_argument("--networks", nargs="+", default=["dense", "convolutional"])
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--compile", action="store_true", help="give snnTorch torch.compile")
    args = parser.parse_args()
    torch.set_flush_denormal(True)
    for task in args.tasks:
        for network in args.networks:
            compare(args.data, task, network, args.epochs, args.compile)


if __name__ == "__main__":
    main()
