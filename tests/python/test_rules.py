import numpy as np
import pytest
from models import Net, Sketch, separable

import spiketrace as st
from spiketrace import Rule, nn

RULES = ["d_rtrl", "pp_prop", "e_prop", "ostl_recurrent", "ostl_feedforward", "snap", "uoro", "dni"]


class Layer(st.Module):
    """Adaptive neurons, with the recurrence and readout that a regime calls for."""

    def __init__(self, recurrence=None, leak=0.9, readout_leak=None):
        rng = np.random.default_rng(0)
        self.recurrence, self.leak, self.readout_leak = recurrence, leak, readout_leak
        self.w_in, self.bias = st.Param(rng.normal(0, 1, (9, 5))), st.Param(rng.normal(0, 0.2, 5))
        self.w_out = st.Param(rng.normal(0, 1, (5, 4)))
        self.v, self.a = st.State(5), st.State(5)
        if recurrence:
            self.w_rec = st.Param(rng.normal(0, 0.5, (5, 5)))
        if readout_leak:
            self.y = st.State(4)

    def __str__(self):
        return f"Layer({self.recurrence}, {self.leak}, {self.readout_leak})"

    def fire(self):
        return st.spike(self.v.value - 0.3 * self.a.value - 1)

    def step(self, x):
        z, current = self.fire(), x @ self.w_in + self.bias
        if self.recurrence:
            w_rec = self.w_rec * np.eye(5) if self.recurrence == "diagonal" else self.w_rec
            current += (st.detach(z) if self.recurrence == "detached" else z) @ w_rec
        self.v.value = self.leak * (self.v.value - z) + current
        self.a.value = self.leak * (self.a.value + z)
        output = self.fire() @ self.w_out
        if self.readout_leak:
            output = self.y.value = self.readout_leak * self.y.value + output
        return output


def errors(model, rule, x, labels):
    learner = st.compile(
        model, rule, inputs=("batch", 9), loss=st.losses.cross_entropy, dtype="float64", block=5
    )
    checked = st.check_gradients(learner, x, labels, rules=rule)[str(learner.rule)]
    claims = {".".join(g.path): g.exact for g in learner.report.gradients}
    return {path: found.relative_error for path, found in checked.parameters.items()}, claims


@pytest.mark.parametrize(
    ("rule", "model"),
    [
        ("d_rtrl", Layer()),
        (Rule("d_rtrl", window=5), Layer()),
        ("ostl_recurrent", Layer()),
        ("snap", Layer("dense")),
        (Rule("snap", window=2), Layer("dense")),
        (Rule("e_prop", kappa=0), Layer()),
        ("e_prop", Layer("detached", readout_leak=0.8)),
    ],
    ids=str,
)
def test_a_rule_equals_bptt_where_the_report_says_so(rule, model, x, labels):
    found, claims = errors(model, rule, x, labels)
    assert max(found.values()) < 1e-9
    assert all(claims.values())


@pytest.mark.parametrize(
    ("rule", "model", "steps"),
    [
        *(
            (Rule(name, window=12), Layer("dense", readout_leak=0.8), 12)
            for name in RULES
            if name != "e_prop"
        ),
        ("ostl_recurrent", Layer("diagonal"), 12),
        ("pp_prop", Layer("dense", readout_leak=0.8), 1),
        (Rule("pp_prop", decay=0), Layer(leak=0), 12),
    ],
    ids=str,
)
def test_a_rule_equals_bptt_for_special_sizes_and_values(rule, model, steps, x, labels):
    assert max(errors(model, rule, x[:steps], labels)[0].values()) < 1e-9


@pytest.mark.parametrize("rule", ["d_rtrl", "e_prop", "ostl_recurrent", "pp_prop"])
def test_a_rule_is_not_called_exact_where_it_drops_paths(rule, x, labels):
    found, claims = errors(Layer("dense", readout_leak=0.8), rule, x, labels)
    assert found["w_in"] > 0.01
    assert not claims["w_in"]
    assert claims["w_out"] == (found["w_out"] < 1e-9) == (rule != "pp_prop")


def test_the_report_names_what_is_dropped_and_what_never_learns():
    dropped = dict(st.compile(Net(), inputs=("batch", 9)).report.gradients)["w_in",]
    assert "recurrence between neurons at" in dropped[0]
    assert dropped[1] == "the memory of 'y'"
    late = nn.Sequential(nn.Linear(9, 2), nn.Delay(2, 3, signal="numbers"))
    for window in (None, 3, 4):
        report = st.compile(late, window=window, inputs=("batch", 9)).report
        assert ("weight_without_gradient" in {d.kind for d in report.diagnostics}) == (window != 4)


def test_uoros_mean_converges_on_the_exact_gradient(x, labels):
    def error(copies):
        inputs, targets = np.tile(x, (1, copies, 1)), np.tile(labels, copies)
        return errors(Layer("dense"), "uoro", inputs, targets)[0]["w_in"]

    assert error(20000) < min(0.03, error(20) / 10)


@pytest.mark.parametrize("rule", [*RULES, Rule("e_prop", signal="random_feedback")], ids=str)
@pytest.mark.parametrize("hidden", [True, False])
def test_every_rule_trains_even_with_input_wired_to_the_readout(rule, hidden, rng):
    x, labels = separable(rng)
    model = Net() if hidden else nn.LeakyReadout(9, 3, seed=0)
    learner = st.compile(model, rule, inputs=("batch", 9), loss=st.losses.cross_entropy)
    history = learner.fit([(x.swapaxes(0, 1), labels)], 60, optimizer=st.Optimizer("adam", 0.03))
    assert history[-1].training.accuracy > 0.95


@pytest.mark.parametrize("rule", [*RULES, "three_factor"])
def test_a_stream_saved_midway_goes_on_as_if_unbroken(rule, x, labels, tmp_path):
    objective = {"modulator" if rule == "three_factor" else "loss": st.losses.cross_entropy}
    optimizer = st.Optimizer("sgd", 0.1, gradient_leak=0.5)
    learner = st.compile(Net(), rule, inputs=("batch", 9), optimizer=optimizer, **objective)
    learner.train(x[:6], labels, carry=True)
    learner.save(tmp_path / "model")
    resumed = st.load(tmp_path / "model")
    assert (resumed.rule, resumed.optimizer) == (learner.rule, optimizer)
    for each in (learner, resumed):
        each.train(x[6:], labels, carry=True)
    np.testing.assert_equal(resumed.parameters(), learner.parameters())


def test_the_synthesiser_learns_the_credit_that_an_untraced_weight_lacks(rng):
    def step(self, x):
        self.h.value = 0.8 * self.h.value + st.tanh(x @ self.first) @ self.second
        return self.h.value

    model = Sketch(
        step,
        first=st.Param(rng.normal(size=(3, 4))),
        second=st.Param(rng.normal(size=(4, 2))),
        h=st.State(2),
    )
    learner = st.compile(model, "dni", inputs=("batch", 3), loss=st.losses.squared_error)
    x, zeros = rng.normal(size=(60, 64, 3)), np.zeros((64, 2))

    def error():
        return st.check_gradients(learner, x, zeros, rules="dni")["dni"].parameters["first"][1]

    before = error()
    learner.optimizer = st.Optimizer("adam", 0.1)
    for _ in range(200):
        grads = learner.grad(x, zeros).grads
        learner.apply({path: g * path.startswith("synthesizer") for path, g in grads.items()})
    assert error() < before / 4


def test_the_leaky_accumulator_sums_gradients():
    model = Sketch(lambda self, x: x * self.w, w=st.Param([0.0]))
    learner = st.compile(
        model, inputs=("batch", 1), optimizer=st.Optimizer("sgd", 1, gradient_leak=0.5)
    )
    for gradient in (1, 0, 4):
        learner.apply({"w": [gradient]})
    assert learner.parameters()["w"] == -(1 + 0.5 + 4.25)


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        (Rule("eprop"), "did you mean 'e_prop'"),
        (Rule(scope="couple"), "did you mean 'coupled'"),
        (Rule(decay=0.5), "nothing in it decays"),
        (Rule("bptt", window=2), "whole sequence"),
        (Rule("e_prop", window=2), "both count"),
        (Rule("pp_prop", kappa=0.5), "use per_param"),
        (Rule("pp_prop", scope="sparse_n"), "use per_param"),
        (Rule("uoro", scope="diagonal"), "scope coupled"),
        (Rule("snap", recursion="none"), "does not use"),
        (Rule("snap", order=0), "order is 0"),
        (Rule(order=2), "only sparse_n"),
        (Rule("three_factor", window=1), "cannot be backpropagated"),
        (Rule("three_factor"), "give modulator="),
    ],
    ids=str,
)
def test_a_meaningless_rule_is_refused_with_the_reason(rule, reason):
    with pytest.raises(ValueError, match=reason):
        st.compile(Net(), rule, inputs=("batch", 9))


def test_the_check_agrees_with_gradients_taken_by_hand(learner, x, labels):
    checks = st.check_gradients(learner, x, labels)
    exact = st.compile(Net(), "bptt", inputs=("batch", 9), loss=st.losses.cross_entropy)
    g, e = (each.grad(x, labels).grads["w_rec"] for each in (learner, exact))
    cosine, error = checks["d_rtrl"].parameters["w_rec"]
    assert cosine == pytest.approx(np.vdot(g, e) / np.linalg.norm(g) / np.linalg.norm(e), 1e-5)
    assert error == pytest.approx(np.linalg.norm(g - e) / np.linalg.norm(e), 1e-5)
    assert checks["bptt"].overall == (1, 0)
    assert checks["d_rtrl, window 10"].overall.cosine > checks["d_rtrl"].overall.cosine
    assert all(check.seconds > 0 and check.peak_bytes > 0 for check in checks.values())
    assert f"{cosine:.4f}" in str(checks)


def test_the_check_takes_a_module_and_skips_only_rules_that_were_not_named(x, labels):
    model = nn.Sequential(nn.Linear(9, 300), nn.Lif(300, recurrent=True), nn.Linear(300, 4))
    checks = st.check_gradients(model, x, labels, loss=st.losses.cross_entropy)
    assert "past the limit" in checks.skipped["snap"]
    with pytest.raises(ValueError, match="past the limit"):
        st.check_gradients(model, x, labels, loss=st.losses.cross_entropy, rules=["snap"])
