import json
from pathlib import Path

import numpy as np
import pytest

import spiketrace as st

FILES = sorted((Path(__file__).parents[1] / "golden" / "learning").glob("*.json"))


class Recorded(st.Module):
    def __init__(self, case):
        vars(self).update(case["constants"])
        vars(self).update({name: st.Param(value) for name, value in case["params"].items()})
        vars(self).update({k: st.State(len(v[0])) for k, v in case["final_state"].items()})

    def fire(self):
        return st.spike(self.v.value - self.theta)

    def step(self, x):
        self.integrate(x)
        self.y.value = self.leak * self.y.value + self.fire() @ self.w_out + self.b_out
        return self.y.value


class Lif(Recorded):
    def integrate(self, x):
        z = self.fire()
        self.v.value = self.alpha * self.v.value + x @ self.w_in + self.b - self.theta * z
        if hasattr(self, "w_rec"):
            self.v.value += z @ self.w_rec


class AdaptiveLif(Recorded):
    def fire(self):
        return st.spike(self.v.value - self.theta - self.beta * self.a.value)

    def integrate(self, x):
        z = self.fire()
        current = x @ self.w_in + self.b + z @ self.w_rec
        self.v.value = self.alpha * self.v.value + current - self.theta * st.detach(z)
        self.a.value = self.rho * self.a.value + z


class CurrentLif(Recorded):
    chained = False

    def integrate(self, x):
        z, before, leak = self.fire(), self.i.value, st.exp(-1 / self.tau_mem)
        self.i.value = st.exp(-1 / self.tau_syn) * before + x @ self.w_in + self.b + z @ self.w_rec
        current = self.i.value if self.chained else before
        self.v.value = leak * self.v.value * (1 - st.detach(z)) + (1 - leak) * current


class ChainedCurrentLif(CurrentLif):
    chained = True


class TwoLayers(Recorded):
    def fire(self):
        return st.spike(self.v2.value - self.theta)

    def integrate(self, x):
        reset = self.theta * st.detach(st.spike(self.v1.value - self.theta))
        self.v1.value = self.alpha1 * self.v1.value + x @ self.w1 + self.b1 - reset
        z = self.fire()
        current = st.spike(self.v1.value - self.theta) @ self.w2 + self.b2 + z @ self.w_rec
        self.v2.value = self.alpha2 * self.v2.value + current - self.theta * st.detach(z)


class Gru(Recorded):
    def step(self, x):
        h = self.h.value
        g = st.sigmoid(st.concatenate([x, h], axis=1) @ self.w_g + self.b_g)
        r = st.sigmoid(st.concatenate([x, h], axis=1) @ self.w_r + self.b_r)
        candidate = st.tanh(st.concatenate([x, r * h], axis=1) @ self.w_c + self.b_c)
        self.h.value = (1 - g) * h + g * candidate
        return self.h.value @ self.w_out + self.b_out


MODELS = {
    "rec_alif": AdaptiveLif,
    "cuba_lif": CurrentLif,
    "cuba_lif_chained": ChainedCurrentLif,
    "two_layer": TwoLayers,
    "gru": Gru,
}


def expectations(case, name):
    """The recorded gradients, less the departures that docs/learning-rules.md lists."""
    grads = {rule: entry["grads"] for rule, entry in case["rules"].items()}
    yield {"rule": "bptt"}, grads["bptt"]
    yield {"window": 1}, grads["d_rtrl_window_1"]
    yield {"window": 5}, grads["d_rtrl_window_k"]
    if name != "cuba_lif_chained":
        same_step = {path: grads["d_rtrl_window_1"][path] for path in case["structure"]["excluded"]}
        vectors = {path: g for path, g in grads["d_rtrl"].items() if np.ndim(g) == 1}
        yield {"rule": "d_rtrl"}, grads["d_rtrl"] | same_step
        yield {"rule": "pp_prop", "decay": 0.9}, grads["pp_prop"] | vectors | same_step


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-9), ("float32", 1e-4)])
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_gradients_and_report_match(file, dtype, tolerance):
    case = json.loads(file.read_text())
    for settings, expected in expectations(case, file.stem):
        learner = st.compile(
            MODELS.get(file.stem, Lif)(case),
            inputs=("batch", 6),
            loss=lambda y, target: 0.5 * st.sum((y - target) ** 2, axis=-1),
            dtype=dtype,
            block=7,
            **settings,
        )
        result = learner.grad(case["inputs"], case["targets"], reduction="sum")
        assert result.loss == pytest.approx(case["loss"], rel=tolerance)
        for path, gradient in expected.items():
            assert abs(result.grads[path] - gradient).max() < tolerance * np.abs(gradient).max()
    report, structure = learner.report, case["structure"]
    assert report.counts == structure["counts"]
    assert [[name for (name,) in group] for group in report.hidden_groups] == structure[
        "hidden_groups"
    ]
    assert {name: groups for (name,), groups in report.etrace_weights} == structure["traced"]
