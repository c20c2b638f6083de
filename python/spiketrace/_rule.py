"""Which gradient a learner computes."""

from dataclasses import KW_ONLY, dataclass

from . import _checks
from ._native import core


@dataclass(frozen=True)
class Rule:
    """A learning rule: which gradient a learner computes.

    A name is short for one choice of the options below, and you can override any of them, as in
    ``Rule("e_prop", signal="random_feedback")``. A combination with no meaning is refused when it
    is compiled, with the reason.

    Attributes:
        name: "d_rtrl", "pp_prop", "e_prop", "ostl_recurrent", "ostl_feedforward", "snap", "uoro",
            "three_factor", "dni" or "bptt".
        window: Backpropagates exactly inside each run of this many steps.
        decay: In [0, 1): how slowly io_factorized or scalar_leak traces forget.
        factorization: How a trace is stored: "per_param", "io_factorized" or "random_projection".
        recursion: What multiplies a trace at each step: "jacobian", "scalar_leak" or "none".
        scope: How much of the recurrence the Jacobian includes: "diagonal", "coupled" or
            "sparse_n".
        signal: Where the learning signal comes from: "symmetric", "random_feedback", "modulatory"
            or "bootstrapped".
        kappa: In [0, 1): the leak of a filter on the traces of spikes. Under e_prop it defaults to
            the readouts' leak.
        order: Under sparse_n, a trace covers the neurons within order - 1 connections. 2 by
            default.
        input_decay: The decay of io_factorized's input traces, if it differs from `decay`.
        feedback_seed: The seed for the matrices of random_feedback.
    """

    name: str = "d_rtrl"
    _: KW_ONLY
    window: int | None = None
    decay: float | None = None
    factorization: str | None = None
    recursion: str | None = None
    scope: str | None = None
    signal: str | None = None
    kappa: float | None = None
    order: int | None = None
    input_decay: float | None = None
    feedback_seed: int | None = None

    def __str__(self) -> str:
        return self._native().to_str()

    def _native(self) -> core.Rule:
        native = core.Rule(_checks.text("rule", self.name))
        for check, names in (
            (_checks.integer, ("window", "order", "feedback_seed")),
            (_checks.real, ("decay", "kappa", "input_decay")),
            (_checks.text, ("factorization", "recursion", "scope", "signal")),
        ):
            for name in names:
                if getattr(self, name) is not None:
                    setattr(native, name, check(name, getattr(self, name)))
        return native


def as_rule(rule: str | Rule) -> Rule:
    return rule if isinstance(rule, Rule) else Rule(rule)


def from_native(native: core.Rule) -> Rule:
    return Rule(**{name: getattr(native, name) for name in vars(Rule())})
