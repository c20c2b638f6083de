"""A learner whose loss is a program: on batches, on streams, in checkpoints and from a config."""

import copy
import json
from pathlib import Path

import numpy as np
import pytest
from models import Net
from rule_losses import ADDITION, COMPARISON, EAR, comparison_loss, sums_loss

import spiketrace as st

RULES = [
    "bptt",
    "d_rtrl",
    "pp_prop",
    "e_prop",
    "ostl_recurrent",
    "ostl_feedforward",
    "snap",
    "dni",
    "uoro",
]


def learner_for(loss, rule="d_rtrl", **options):
    return st.compile(Net(), rule, inputs=("batch", 9), loss=loss, dtype="float64", **options)


def assert_close(found, expected):
    assert found.keys() == expected.keys()
    for path, values in expected.items():
        np.testing.assert_allclose(found[path], values, atol=1e-11, err_msg=path)


def utterances(rng, count, samples=2):
    """Spikes, what is told of each utterance, and a mask. Each sample has its own timing."""
    mask = np.ones((count, 7, samples))
    mask[:, -1] = 0
    mask *= np.arange(7)[:, None] >= rng.integers(5, size=(count, 1, samples))
    digits = rng.integers(4, size=(count, samples))
    told = np.take([2, 0, 1], np.sign(np.diff(digits, axis=0, prepend=0)))
    told[0] = -1
    return rng.random((7 * count, samples, 9)) < 0.3, told.repeat(7, 0), mask.reshape(-1, samples)


def case_of(kind, rng):
    if kind == "samples":
        mask = np.arange(23)[:, None] >= rng.integers(3, 20, size=6)
        return sums_loss(), (rng.random((23, 6, 9)) < 0.3, [3, -1, 5], mask)
    if kind == "steps":
        return sums_loss("steps"), (
            rng.random((22, 3, 9)) < 0.3,
            rng.integers(7, size=(22, 3)),
            None,
        )
    return comparison_loss("utterances", 3), utterances(rng, 7)


def check_against_two_passes(learner, loss, batch):
    x, targets, mask = batch
    outputs = learner.run(x).outputs
    judged = loss.evaluate(outputs, targets, mask)
    learner.reseed(0)
    result = learner.grad(*batch)
    np.testing.assert_allclose(result.outputs, outputs)
    assert result.loss == pytest.approx(judged.loss) == learner.evaluate(*batch).loss
    assert np.abs(result.grads["w_in"]).max() > 1e-4
    learner.reseed(0)  # uoro draws random numbers.
    assert_close(result.grads, learner.backward(x, judged.grads).grads)


@pytest.mark.parametrize("kind", ["samples", "steps", "utterances"])
@pytest.mark.parametrize(
    ("rule", "options"),
    [
        *[(rule, {}) for rule in RULES],
        *[("d_rtrl", {"block": block}) for block in (1, 5)],
        *[("d_rtrl", {"window": window}) for window in (1, 4)],
    ],
    ids=str,
)
def test_one_pass_gives_the_gradient_of_two(kind, rule, options, rng):
    loss, batch = case_of(kind, rng)
    check_against_two_passes(learner_for(loss, rule, **options), loss, batch)


@pytest.mark.parametrize("kind", ["samples", "utterances"])
def test_on_a_gpu(kind, gpu, rng):
    loss, batch = case_of(kind, rng)
    found = learner_for(loss, device=gpu, require_device=True, block=5).grad(*batch)
    assert_close(found.grads, learner_for(loss).grad(*batch).grads)


def test_training_applies_that_gradient(rng):
    loss, batch = case_of("samples", rng)
    learner = learner_for(loss, optimizer=st.Optimizer("sgd", 0.5))
    before, grads = learner.parameters(), learner.grad(*batch).grads
    learner.train(*batch)
    assert_close(learner.parameters(), {path: before[path] - 0.5 * grads[path] for path in grads})


def test_a_stream_in_pieces_gives_the_gradient_of_the_whole(rng):
    batch = utterances(rng, 6)
    learner = learner_for(comparison_loss("utterances", 2), block=4)
    whole = learner.grad(*batch, reduction="sum")
    parts = [
        learner.grad(*(array[piece] for array in batch), reduction="sum", carry=True)
        for piece in (slice(14), slice(14, None))
    ]
    assert parts[0].loss + parts[1].loss == pytest.approx(whole.loss)
    assert_close({p: parts[0].grads[p] + parts[1].grads[p] for p in whole.grads}, whole.grads)
    learner.reset([0, 1])
    assert_close(learner.grad(*batch, reduction="sum", carry=True).grads, whole.grads)


def test_memory_does_not_grow_with_the_stream(rng):
    def peak(count):
        learner = learner_for(comparison_loss("utterances", 3), block=8)
        learner.grad(*utterances(rng, count), keep_outputs=False)
        return learner.execution_trace.peak_bytes

    assert 0 < peak(1000) <= 1.1 * peak(30)


def test_a_stream_saved_midway_goes_on_as_if_unbroken(rng, tmp_path):
    batch = utterances(rng, 8)
    first, second = ([array[piece] for array in batch] for piece in (slice(28), slice(28, None)))
    learner = learner_for(comparison_loss("utterances", balance=True), optimizer=st.Optimizer())
    learner.train(*first, carry=True)
    learner.save(tmp_path / "m.safetensors")
    others = [st.load(tmp_path / "m.safetensors"), copy.deepcopy(learner)]
    learner.set_loss(comparison_loss("utterances", balance=True))  # The same, so nothing is lost.
    loss = learner.train(*second, carry=True).loss
    for other in others:
        assert other.train(*second, carry=True).loss == loss
        np.testing.assert_equal(other.parameters(), learner.parameters())


def test_a_stream_of_a_model_with_no_states_can_be_saved(rng):
    batch = utterances(rng, 8)
    first, second = ([array[piece] for array in batch] for piece in (slice(28), slice(28, None)))
    loss = comparison_loss("utterances")
    learner = st.compile(st.nn.Linear(9, 4, seed=0), inputs=("batch", 9), loss=loss)
    learner.grad(*first, carry=True)
    other = copy.deepcopy(learner)
    assert other.grad(*second, carry=True).loss == learner.grad(*second, carry=True).loss


@pytest.mark.parametrize("window", [None, 5])
@pytest.mark.parametrize("optimizer", [None, st.Optimizer("sgd", 0.1)])
def test_steps_between_groups_advance_the_traces(window, optimizer, rng):
    x = rng.random((30, 2, 9)) < 0.3
    whole, stepped = (learner_for(sums_loss(), window=window, optimizer=optimizer) for _ in "ab")
    whole.grad(x[:20], [3], carry=True)
    stepped.grad(x[:10], [3], carry=True)
    for row in x[10:20]:
        stepped.step(row)
    assert_close(*(learner.grad(x[20:], [3], carry=True).grads for learner in (stepped, whole)))


def test_a_call_of_no_steps_has_no_gradient():
    result = learner_for(sums_loss("steps")).grad(np.zeros((0, 2, 9)), np.zeros((0, 2), int))
    assert result.loss == 0
    assert not any(gradient.any() for gradient in result.grads.values())


def regularised(loss):
    model = st.nn.Sequential(
        st.nn.Linear(9, 8, weight_scale=3, seed=0),
        st.nn.RunningNorm(8),
        st.nn.Lif(8),
        st.nn.RatePenalty(8),
        st.nn.LeakyReadout(8, 4, seed=1),
    )
    optimizer = st.Optimizer("sgd", 0.1)
    return st.compile(
        model, inputs=("batch", 9), loss=loss, dtype="float64", optimizer=optimizer, block=8
    )


@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_padding_reaches_no_penalty_and_no_running_statistic(reduction, rng):
    x = rng.random((30, 2, 9)) < 0.3
    mask = np.ones((30, 2))
    mask[20:] = 0
    plain, padded = regularised(sums_loss()), regularised(sums_loss())
    for call in ("train", "grad"):
        expected = getattr(plain, call)(x[:20], [3], reduction=reduction)
        found = getattr(padded, call)(x, [3], mask, reduction=reduction)
    assert_close(padded.parameters(), plain.parameters())
    assert_close(found.grads, expected.grads)


def test_a_call_with_no_group_leaves_nothing_for_the_next_update(rng):
    x, targets = rng.random((30, 2, 9)) < 0.3, np.full((30, 2), 3)
    plain, idle = regularised(sums_loss("steps")), regularised(sums_loss("steps"))
    idle.train(x, targets, np.zeros((30, 2)))
    for learner in (plain, idle):
        learner.train(x, targets)
    assert_close(idle.parameters(), plain.parameters())


def test_balance_favours_the_labels_that_are_seldom_given():
    def after_training(balance):
        model = st.nn.Linear(1, 4, seed=0)
        loss = st.logic.ProgramLoss(EAR + ":- digit(0, 3).", balance=balance)
        learner = st.compile(model, inputs=("batch", 1), loss=loss)
        learner.set_parameters({"weight": [[3, 0, 1, 3]], "bias": np.zeros(4)})
        learner.fit([(np.ones((1, 20, 1)), None)], 100, optimizer=st.Optimizer("sgd", 0.2))
        return np.ptp(learner.run(np.ones((1, 1, 1))).outputs[0, 0, :3])

    with pytest.warns(UserWarning, match="cannot teach its labels"):
        assert after_training(True) < 0.5 < 3 < after_training(False)


def test_what_a_program_loss_cannot_do_is_refused(rng, tmp_path):
    loss, batch = case_of("samples", rng)
    learner = learner_for(loss, optimizer=st.Optimizer(update_every=3))
    before = learner.parameters()
    for call, phrase in [
        (lambda: learner.train(*batch), "update_every is 3"),
        (lambda: learner.step(batch[0][0], [1] * 6), "judges whole groups"),
        (lambda: st.to_c(learner, tmp_path / "m.c", learn=True), "cannot be exported"),
        (lambda: learner.grad(*batch, per_step=True), "leave per_step out"),
        (lambda: learner.fit([batch], class_weights=[1, 1, 1, 2]), "class_weights"),
        (lambda: st.compile(Net(classes=5), inputs=("batch", 9), loss=loss), "4 labels in all"),
        (
            lambda: st.compile(Net(), "three_factor", inputs=("batch", 9), modulator=loss),
            "modulator",
        ),
    ]:
        with pytest.raises(ValueError, match=phrase):
            call()
    np.testing.assert_equal(learner.parameters(), before)
    learner.set_loss(st.losses.cross_entropy)
    assert learner.step(batch[0][0], [1] * 6).loss > 0


CONFIG = """
model.layers = [{type = "lif", size = 16, weight_scale = 3}, {type = "readout", tau = 2}]
optimizer.learning_rate = 0.03
training = {epochs = 15, batch_size = 8}

[loss.program]
file = "rules.lp"
"""
TRAIN = ("train", "x.npy", "--config", "task/a.toml")


def spikes_of(digits, rng):
    return (
        rng.random((*digits.shape, 10, 8))
        < 0.05 + 0.6 * np.eye(4)[digits].repeat(2, -1)[..., None, :]
    )


@pytest.fixture
def sums(tmp_path, monkeypatch, rng):
    """Writes a task whose labels are the sums of pairs, and returns the digits."""
    monkeypatch.chdir(tmp_path)
    digits = rng.integers(4, size=200)
    np.save("x.npy", spikes_of(digits, rng))
    np.save("digits.npy", digits)
    np.savetxt("sums.csv", digits.reshape(-1, 2).sum(1), "%d", header="sum", comments="")
    Path("task").mkdir()
    Path("task/rules.lp").write_text(EAR + ADDITION)
    Path("task/a.toml").write_text(CONFIG + 'group = 2\nobserved = ["sum(_)"]')
    return digits


def accuracy_of(command, *data):
    done = command("eval", "run/model.safetensors", *data, "--json")
    return json.loads(done.stdout)["accuracy"]


@pytest.mark.usefixtures("sums")
def test_a_config_learns_digits_from_their_sums(command):
    command(*TRAIN, "--labels", "sums.csv")
    Path("task/rules.lp").unlink()
    assert accuracy_of(command, "x.npy", "--labels", "digits.npy") > 0.95


@pytest.mark.usefixtures("sums")
def test_a_run_resumes_only_under_the_same_rules(command):
    train = (*TRAIN, "--labels", "sums.csv")
    command(*train)
    command(*train, "--resume")
    Path("task/rules.lp").write_text(EAR + ADDITION + ":- digit(0, 0), digit(1, 3).")
    assert "another program" in command(*train, "--resume", status=1).stderr
    Path("task/rules.lp").unlink()
    command("train", "x.npy", "--labels", "sums.csv", "--resume")
    assert b"task" not in Path("run/model.safetensors").read_bytes()


@pytest.mark.usefixtures("sums")
def test_a_saved_model_keeps_its_program_unless_another_loss_is_named(command):
    model = st.nn.LeakyReadout(8, 4, seed=0)
    st.compile(model, inputs=("batch", 8), loss=sums_loss()).save("m.safetensors")
    faster = {"optimizer.learning_rate": 0.1}
    st.Recipe(None, faster).train("x.npy", "sums.csv", init="m.safetensors")
    assert accuracy_of(command, "x.npy", "--labels", "digits.npy") > 0.95
    st.Recipe(None, faster).train("x.npy", "sums.csv", resume=True)
    for overrides in ({"loss.name": "cross_entropy"}, {"loss.program.file": None}):
        run = st.Recipe(None, overrides).train(
            "x.npy", "digits.npy", init="run", out=str(*overrides)
        )
        assert run.validation.accuracy > 0.9
    stream = command("train", "-", "--init", "run", "--out", "live", stdin="", status=1)
    assert "a live stream learns at every step" in stream.stderr


def test_labels_with_names_are_scored_in_their_declared_order(sums, command):
    names = ["zero", "one", "two", "three"]
    Path("task/Named.lp").write_text(
        f"nn(ear, [X], D, [{', '.join(names)}]) :: heard(X, D). theSum(S) :- sum(S). {ADDITION}"
        + "".join(f"digit(X, {k}) :- heard(X, {name})." for k, name in enumerate(names))
    )
    np.savetxt("names.csv", np.take(names, sums), "%s")
    overrides = {"loss.program.file": Path("task/Named.lp"), "loss.program.observed": ["theSum(S)"]}
    recipe = st.Recipe("task/a.toml", overrides)
    run = recipe.train("x.npy", "sums.csv", test="x.npy", test_labels="names.csv")
    assert run.classes == names
    assert run.test.accuracy == accuracy_of(command, "x.npy", "--labels", "names.csv") > 0.95


def test_columns_of_targets_are_matched_with_the_atoms(sums, command):
    Path("task/a.toml").write_text(CONFIG + 'group = 2\nobserved = ["digit(0, D)", "digit(1, _)"]')
    swapped = sums.reshape(-1, 2)[:, ::-1]
    np.savetxt("y.csv", swapped, "%d;%d", header="Digit 1;digit(0,_)", comments="")
    command(*TRAIN, "--labels", "y.csv")
    assert accuracy_of(command, "x.npy", "--labels", "digits.npy") > 0.95
    np.savetxt("y.csv", swapped, "%d,%d", header="digit1,other", comments="")
    assert "name every column" in command(*TRAIN, "--labels", "y.csv", "--out=b", status=1).stderr
    np.savetxt("y.csv", swapped, "%d,%d", header="this,that", comments="")
    assert "taken in that order" in command(*TRAIN, "--labels", "y.csv", "--out=c").stderr


@pytest.mark.usefixtures("sums")
@pytest.mark.parametrize(
    ("overrides", "phrase"),
    [
        ({"optimizer.update_every": 4}, "update_every does not suit"),
        ({"loss.class_weights": "balanced"}, "class_weights does not suit"),
        ({"loss.last": 1, "loss.program.across": "steps"}, "loss.last does not suit"),
        ({"loss.program.observed": []}, "observes no atom"),
        ({"loss.program.file": "none.lp"}, "loss.program.file is none.lp"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*cannot teach")
def test_settings_that_do_not_suit_are_refused_before_training(overrides, phrase):
    with pytest.raises((ValueError, OSError), match=phrase):
        st.Recipe("task/a.toml", overrides).train("x.npy", "sums.csv")
    assert not Path("run").exists()


def test_a_config_learns_from_a_stream(sums, command, rng):
    digits = sums.reshape(50, 4)
    np.save("stream.npy", spikes_of(digits, rng).reshape(50, 40, 8))
    told = np.take([3, 1, 2], np.sign(np.diff(digits, prepend=0)))
    told[:, 0] = 0
    np.save("told.npy", np.where(np.arange(40) % 10 < 3, -1, told.repeat(10, 1)))
    first = "begun. told(first) :- not previous(begun)."
    Path("task/rules.lp").write_text(EAR + COMPARISON + first)
    Path("task/a.toml").write_text(CONFIG + 'observed = ["told(_)"]\nacross = "utterances"')
    command(
        "train", "stream.npy", "--labels", "told.npy", "--config", "task/a.toml", "--epochs", 40
    )
    assert accuracy_of(command, "x.npy", "--labels", "digits.npy") > 0.95
    told[17, 2] = 0
    np.save("told.npy", np.where(np.arange(40) % 10 < 3, -1, told.repeat(10, 1)))
    train = ("train", "stream.npy", "--labels", "told.npy", "--config", "task/a.toml", "--out=b")
    assert "ends at step 29 of sample 17" in command(*train, status=1).stderr
    assert not Path("b").exists()


@pytest.mark.usefixtures("sums")
@pytest.mark.parametrize(
    ("labels", "phrase"),
    [
        (None, "name with --labels a file that has a row for each of the 100 groups"),
        (np.zeros(200, int), "with a row for each group of 2 samples"),
        (np.full(100, 7), "y.npy: the target at [0] is 7"),
    ],
)
def test_targets_that_do_not_fit_are_refused_before_training(labels, phrase, command):
    if labels is not None:
        np.save("y.npy", labels)
    done = command(*TRAIN, *([] if labels is None else ["--labels", "y.npy"]), status=1)
    assert phrase in done.stderr
    assert not Path("run").exists()
