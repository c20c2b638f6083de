"""Which gradient a learner computes."""

from dataclasses import KW_ONLY, dataclass

from . import _checks
from ._native import core


@dataclass(frozen=True)
class Rule:
    """A named point on the axes below, any of which can be moved.

    A combination with no meaning is refused when it is compiled, with the reason.

    Attributes:
        name: "d_rtrl", "pp_prop", "e_prop", "ostl_recurrent", "ostl_feedforward", "snap", "uoro",
            "three_factor", "dni" or "bptt".
        window: Backpropagates exactly inside each run of this many steps.
        decay: In [0, 1): how slowly io_factorized or scalar_leak traces forget.
        factorization: "per_param", "io_factorized" or "random_projection".
        recursion: "jacobian", "scalar_leak" or "none".
        scope: "diagonal", "coupled" or "sparse_n".
        signal: "symmetric", "random_feedback", "modulatory" or "bootstrapped".
        kappa: In [0, 1): filters the traces of spikes. Under e_prop it defaults to the readouts'
            leak.
        order: Under sparse_n, a trace reaches this many hops, less one. 2 by default.
        input_decay: The decay of io_factorized's input traces, where it differs.
        feedback_seed: Draws the matrices of random_feedback.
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
