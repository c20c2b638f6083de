"""Compares the rules' gradients with the exact one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from numpy.typing import ArrayLike

from . import _checks
from ._arrays import as_array
from ._learner import Learner, Loss, compile, native_batch
from ._module import Module
from ._native import core
from ._rule import Rule, as_rule, from_native


class Agreement(NamedTuple):
    """How a gradient compares with that of bptt. The error is relative to the norm of bptt's."""

    cosine: float
    relative_error: float


@dataclass(frozen=True)
class RuleCheck:
    """How one rule's gradient compares with that of bptt, and the time and memory it took.

    Attributes:
        overall: The `cosine` and `relative_error` of all the parameters, taken as one vector.
        parameters: The same two numbers for each parameter, by dotted path.
    """

    rule: Rule
    overall: Agreement
    parameters: dict[str, Agreement]
    seconds: float
    peak_bytes: int


class GradientCheck(Mapping[str, RuleCheck]):
    """The result of `check_gradients`: a `RuleCheck` for each rule. It prints as a table.

    Its keys are such as "d_rtrl, window 1". A rule's name alone gives the first of that name.

    Attributes:
        skipped: The rules that were not run, each with the reason.
    """

    def __init__(self, native: list[core.RuleCheck]) -> None:
        self._text = core.describe_checks(native)
        self._checks = {c.rule.to_str(): _rule_check(c) for c in native if not c.skipped}
        self.skipped = {c.rule.to_str(): c.skipped for c in native if c.skipped}

    def __getitem__(self, name: str) -> RuleCheck:
        named = (key for key, check in self._checks.items() if check.rule.name == name)
        return self._checks[name if name in self._checks else next(named, name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._checks)

    def __len__(self) -> int:
        return len(self._checks)

    def __repr__(self) -> str:
        return self._text


def check_gradients(
    model: Learner | Module,
    x: ArrayLike,
    targets: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    loss: Loss | None = None,
    rules: str | Rule | Iterable[str | Rule] = (),
    per_step: bool | None = None,
) -> GradientCheck:
    """Takes one batch's gradient under bptt and under other rules, and compares them.

    Args:
        model: A learner, which is left as it was; or a module, which is compiled in float64.
        x: The input. It, `targets`, `mask` and `per_step` are as for `Learner.grad`.
        loss: The loss, if `model` is a module.
        rules: By default the learner's own and the usual ones, except any that would cost far more
            than bptt.
    """
    if isinstance(model, Learner) != (loss is None):
        raise TypeError("give a learner, which has its own loss, or a module and loss=")
    if not isinstance(model, Learner):
        inputs = ("batch", *as_array(x, "the input").shape[2:])
        model = compile(model, "bptt", inputs=inputs, loss=loss, dtype="float64")
    if not isinstance(rules, str | Rule | Iterable):
        _checks.refuse("rules", rules, "a list of names or of Rules")
    chosen = [rules] if isinstance(rules, str | Rule) else rules
    batch = native_batch(x, targets, mask, per_step)
    return GradientCheck(model._native.check(batch, [as_rule(rule)._native() for rule in chosen]))


def _rule_check(native: core.RuleCheck) -> RuleCheck:
    def agreement(found: core.Agreement) -> Agreement:
        return Agreement(found.cosine, found.relative_error)

    parameters = {path: agreement(found) for path, found in native.parameters.items()}
    overall = agreement(native.overall)
    return RuleCheck(
        from_native(native.rule), overall, parameters, native.seconds, native.peak_bytes
    )
