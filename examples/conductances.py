"""Recovers the conductances of a Hodgkin-Huxley neuron from a noisy recording of its voltage.

A model that ran freely would fire at other times than the cell, and its error would say little. So
each step starts from the recorded voltage, as under a clamp, and predicts the next. The gates are
never seen: they follow from that voltage.
"""

import numpy as np

import spiketrace as st

TRUE = {"g_na": 120.0, "g_k": 36.0, "g_leak": 0.3}
GUESS = {"g_na": 60.0, "g_k": 70.0, "g_leak": 1.0}
STEPS, SWEEPS, NOISE_MV = 4000, 4, 0.05


class Clamped(st.Module):
    """Takes the current and the last voltage, and gives the next voltage."""

    def __init__(self) -> None:
        self.cell = st.nn.HodgkinHuxley(1, learn_conductances=True, **GUESS)

    def step(self, x: st.Value) -> st.Value:
        self.cell.v.value = x[:, 1:]
        self.cell(x[:, :1])
        return self.cell.v.value


def recording(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The injected current, which changes every 10 ms, and the voltage."""
    current = rng.uniform(-10, 15, (STEPS // 400, SWEEPS, 1)).repeat(400, axis=0)
    cell = st.compile(st.nn.HodgkinHuxley(1, **TRUE), inputs=("batch", 1))
    voltage = cell.run(current, record=["v"]).recorded["v"]
    return current, voltage + rng.normal(0, NOISE_MV, voltage.shape)


def main() -> None:
    current, voltage = recording(np.random.default_rng(0))
    inputs = np.concatenate([current[1:], voltage[:-1]], axis=2)
    # The conductances differ by a factor of 400, and so do their rates.
    rates = {f"cell.{name}": {"learning_rate": 0.1 * guess} for name, guess in GUESS.items()}
    learner = st.compile(Clamped(), inputs=("batch", 2), loss=st.losses.squared_error)
    learner.fit(
        [(inputs, voltage[1:])],
        epochs=300,
        optimizer=st.Optimizer("adam", beta2=0.95, parameters=rates),
        schedule=st.Schedule("cosine"),
    )
    for name, value in TRUE.items():
        found = learner.parameters()[f"cell.{name}"].item()
        print(f"{name}: guessed {GUESS[name]:g}, found {found:.4g}, true {value:g}")


if __name__ == "__main__":
    main()
