"""A program as a loss, by itself: beside a sum over every labelling, and finite differences."""

import pickle
import random
import re
from itertools import product

import numpy as np
import pytest
from clingo_models import stable_models
from rule_losses import ADDITION, COMPARISON, EAR, comparison_loss, sums_loss
from scipy.special import log_softmax, logsumexp

from spiketrace.logic import ProgramLoss


def listed(logits, weight_of):
    """The loss and posteriors of readings [n, labels], from each labelling's weight."""
    count, labels = logits.shape
    codes = np.array(list(product(range(labels), repeat=count)))
    weights = np.array([weight_of(code) for code in codes], float)
    codes, weights = codes[weights > 0], weights[weights > 0]
    logs = log_softmax(logits, 1)[range(count), codes].sum(1) + np.log(weights)
    total = logsumexp(logs)
    return -total, np.einsum("c,cnl->nl", np.exp(logs - total), np.eye(labels)[codes])


@pytest.mark.parametrize("scale", [1, 400])
@pytest.mark.parametrize("groups", [1, 3, 8, 17, 67])
def test_sums_agree_with_every_labelling(groups, scale, rng):
    logits = scale * rng.normal(size=(groups, 2, 4))
    sums = rng.integers(-1, 7, groups)
    result = sums_loss().evaluate(logits.reshape(-1, 4), sums)
    losses, posteriors = zip(
        *[
            listed(own, lambda code, total=total: total in (-1, code.sum()))
            for own, total in zip(logits, sums, strict=True)
        ],
        strict=True,
    )
    assert result.loss == pytest.approx(np.mean(losses), rel=1e-12, abs=1e-12)
    np.testing.assert_allclose(result.posteriors.reshape(groups, 2, 4), posteriors, atol=1e-11)
    grads = (np.exp(log_softmax(logits, 2)) - posteriors) / groups
    np.testing.assert_allclose(result.grads.reshape(groups, 2, 4), grads, atol=1e-11)


def test_random_rules_agree_with_clingo(rng):
    for seed in range(40):
        draw = random.Random(seed)
        bodies = [
            *["digit(X, D), digit(Y, E), X < Y, D > E", "digit(X, D), D > 1, not noisy"],
            *["digit(X, D), digit(X + 1, D)", "digit(X, _), #sum{D, Y : digit(Y, D)} < 4 + X"],
            *["hit(X - 1), digit(X, D), D != 2", "digit(X, 0), noisy", "hit(X + 1), digit(X, 1)"],
        ]
        rules = "".join(f"hit(X) :- {body}." for body in draw.sample(bodies, 4))
        rules += "hits(N) :- N = #count{X : hit(X)}. :- digit(0, 3), digit(2, 3), hit(1)."
        facts = "1 { digit(X, 0..3) } 1 :- X = 0..2. { noisy }."
        models = stable_models(facts + rules)
        seen = draw.choice(models)
        hits, first = sum(atom.startswith("hit(") for atom in seen), "hit(0)" in seen
        weights = np.zeros((4, 4, 4))
        for model in models:
            if f"hits({hits})" in model and ("hit(0)" in model) == first:
                code = tuple(int(atom[-2]) for atom in sorted(model) if atom.startswith("digit"))
                weights[code] += 0.2 if "noisy" in model else 0.8
        logits = rng.normal(size=(3, 4))
        loss = ProgramLoss(EAR + "0.2::noisy." + rules, group=3, observed=["hits(N)", "hit(0)"])
        result = loss.evaluate(logits, [[hits, first]])
        value, posteriors = listed(logits, lambda code, weights=weights: weights[tuple(code)])
        assert result.loss == pytest.approx(value), rules
        np.testing.assert_allclose(result.posteriors, posteriors, atol=1e-12, err_msg=rules)


def told_of(code):
    """As indices of higher, lower and same."""
    return np.take([2, 0, 1], np.sign(np.diff(code)))


@pytest.mark.parametrize("scale", [1, 400])
@pytest.mark.parametrize("smoothing", [1, 2, 4, 5])
def test_rules_about_the_step_before_smooth_over_a_window(smoothing, scale, rng):
    logits = scale * rng.normal(size=(5, 4))
    told = told_of([1, 3, 3, 0, 2])
    result = comparison_loss("steps", smoothing).evaluate(logits[:, None], np.r_[-1, told][:, None])
    for first in range(0, 5, smoothing):
        end = min(first + smoothing, 5)
        value, posteriors = listed(
            logits[:end], lambda code, end=end: all(told_of(code) == told[: end - 1])
        )
        np.testing.assert_allclose(result.posteriors[first:end, 0], posteriors[first:], atol=1e-10)
    assert result.loss == pytest.approx(value / 5)


TWO_NETWORKS = """
    nn(shape, [X], S, [round, square]) :: shape(X, S).
    nn(size, [X], S, [1, 2]) :: size(X, S).
    twins :- shape(0, S), shape(1, S), size(0, Z), size(1, Z).
    :- shape(0, square), size(1, 2).
"""


@pytest.mark.filterwarnings("ignore:.*cannot teach its labels")
@pytest.mark.parametrize("case", ["samples", "two networks", "utterances", "previous"])
def test_gradients_agree_with_finite_differences(case, rng):
    outputs = rng.normal(size=(9, 4, 4))
    mask = rng.random((9, 4)) + 0.1
    mask[[2, 4, 5, 7]] = 0
    told = np.array([[-1] * 2 + [0] * 3 + [1] * 2 + [2] * 2] * 4).T
    loss, targets = {
        "samples": (sums_loss(), [3, 5]),
        "two networks": (ProgramLoss(TWO_NETWORKS, group=2, observed="twins"), [1, 0]),
        "utterances": (sums_loss("utterances"), rng.integers(7, size=(9, 4))),
        "previous": (comparison_loss("utterances"), told),
    }[case]
    grads = loss.evaluate(outputs, targets, mask).grads
    assert np.abs(grads).max() > 1e-3
    for place in np.ndindex(outputs.shape):
        step = np.zeros_like(outputs)
        step[place] = 1e-5
        above, below = (loss.evaluate(outputs + s, targets, mask).loss for s in (step, -step))
        assert grads[place] == pytest.approx((above - below) / 2e-5, abs=1e-8)


def test_long_numbers_are_added_digit_by_digit():
    loss = ProgramLoss(
        f"nn(ear, [X], D, {list(range(10))}) :: digit(X, D)."
        """
        carry(0, 0).
        column(I, C + A + B) :- carry(I, C), digit(I, A), digit(I + 15, B), I < 15.
        carry(I + 1, S / 10) :- column(I, S).
        sum(I, S \\ 10) :- column(I, S).
        """,
        group=30,
        observed=[f"sum({place}, _)" for place in range(15)],
    )
    assert loss.size < 20_000
    assert loss.evaluate(np.zeros((30, 10)), [[9] * 15]).loss == pytest.approx(15 * np.log(10))


def test_xlog_gives_the_same_loss(rng):
    text = EAR + "sum(S) :- digit(0, A), digit(1, B), S is A + B."
    logits = rng.normal(size=(4, 4))
    loss = ProgramLoss(text, language="xlog", group=2, observed="sum(S)")
    assert loss.outcomes == [list("0123456")]
    np.testing.assert_allclose(
        loss.evaluate(logits, [2, 6]).grads, sums_loss().evaluate(logits, [2, 6]).grads
    )


def test_a_loss_pickles(rng):
    loss, outputs = comparison_loss("steps"), rng.normal(size=(3, 1, 4))
    copy = pickle.loads(pickle.dumps(loss))
    assert copy.outcomes == [["higher", "lower", "same"]]
    assert (
        copy.evaluate(outputs, [[-1], [0], [2]]).loss
        == loss.evaluate(outputs, [[-1], [0], [2]]).loss
    )


def test_labels_that_the_rules_cannot_tell_apart_are_warned_of():
    with pytest.warns(UserWarning, match="cannot teach its labels"):
        ProgramLoss(EAR + "same :- digit(0, D), digit(1, D).", group=2, observed="same")


@pytest.mark.parametrize(
    ("text", "options", "phrase"),
    [
        ("a.", {}, "nn"),
        (EAR + ADDITION, {"group": 0}, "group is 0"),
        (EAR + ADDITION, {"group": 2, "observed": "sun(_)"}, "no rule derives it"),
        (EAR + ADDITION, {"group": 2, "observed": "digit(X, D)"}, "one variable"),
        (EAR + ADDITION, {"group": 2, "across": "sample"}, "did you mean 'samples'"),
        (EAR + ADDITION, {"group": 2, "observed": "sum(_)", "smoothing": 2}, "no rule reads"),
        (EAR + COMPARISON, {"observed": "told(_)"}, "need a stream"),
        (EAR + "less(D - 1) :- digit(0, D).", {"observed": "less(_)"}, "-1 means none"),
        (EAR + "a; b :- digit(0, 1).", {"observed": "a"}, "several stable models"),
        (EAR + ":- digit(0, _).", {}, "can never hold"),
        (EAR + "a :- &m{digit(0, 1)}.", {"observed": "a"}, "modal"),
        (EAR + ADDITION, {"group": 2, "observed": "sum(_)", "max_circuit_size": 9}, "limit of 9"),
        (EAR + ":- previous(previous(digit(0, 1))).", {"across": "steps"}, "does not nest"),
        (EAR + EAR, {}, "declared twice"),
        ("nn(ear, [X], E) :: heard(X, E).", {}, "an embedding"),
        ("nn(ear, [X, Y], D, [0, 1]) :: heard(X, Y, D).", {}, "one input"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_program_that_is_no_loss_is_refused(text, options, phrase):
    with pytest.raises(ValueError, match=re.escape(phrase)):
        ProgramLoss(text, **options)


@pytest.mark.parametrize(
    ("shape", "targets", "mask", "phrase"),
    [
        ((3, 4), [1], None, "give whole groups"),
        ((2, 5), [1], None, "4"),
        ((2, 4), None, None, "there are no targets"),
        ((2, 4), [1, 2], None, "a row for each group"),
        ((2, 4), [7], None, "is 7, which the rules cannot derive for sum(_)"),
        ((2, 4), [1.5], None, "is 1.5"),
        ((1, 2, 4), [1], [[1, 0]], "score all of them, or none"),
        ((1, 2, 4), [1], [[1, -1]], "the mask is -1"),
    ],
)
def test_a_batch_that_does_not_fit_is_refused(shape, targets, mask, phrase):
    with pytest.raises(ValueError, match=re.escape(phrase)):
        sums_loss().evaluate(np.zeros(shape), targets, mask)


def test_a_target_that_comes_too_early_is_not_ignored():
    with pytest.raises(ValueError, match="ends at step 1 of sample 0 has -1 there"):
        sums_loss("steps").evaluate(np.zeros((2, 1, 4)), [[3], [-1]])


def test_targets_that_contradict_the_rules_are_named():
    with pytest.raises(ValueError, match="cannot hold for the group that ends at step 4"):
        comparison_loss("steps").evaluate(np.zeros((5, 1, 4)), [[-1], [0], [0], [0], [0]])
