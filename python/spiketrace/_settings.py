"""How parameters are updated."""

from dataclasses import KW_ONLY, dataclass

from . import _checks
from ._native import core


@dataclass(frozen=True)
class Optimizer:
    """The settings of "sgd", "adam", "adamw" or "neuron_rms". Its moments live in the learner.

    neuron_rms divides each gradient by a running root mean square, which all the weights into one
    neuron share. It adapts as Adam does, and on a stream it costs as little as sgd.

    Attributes:
        momentum: For sgd.
        weight_decay: Added to the gradient by sgd and adam; applied to the weights by the others.
        clip_norm: Scales the whole gradient down to this norm where it is larger.
        update_every: Updates after every so many steps, and otherwise after each call that trains.
        gradient_leak: Above 0, each update applies G = gradient_leak G + gradient.
    """

    name: str = "adam"
    learning_rate: float = 1e-3
    _: KW_ONLY
    momentum: float = 0
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    weight_decay: float = 0
    clip_norm: float | None = None
    update_every: int | None = None
    gradient_leak: float = 0

    def _native(self) -> core.Optimizer:
        return core.Optimizer(
            _checks.text("the optimizer's name", self.name),
            _checks.real("learning_rate", self.learning_rate),
            _checks.real("momentum", self.momentum),
            _checks.real("beta1", self.beta1),
            _checks.real("beta2", self.beta2),
            _checks.real("epsilon", self.epsilon),
            _checks.real("weight_decay", self.weight_decay),
            _checks.optional(_checks.real, "clip_norm", self.clip_norm),
            _checks.optional(_checks.integer, "update_every", self.update_every),
            _checks.real("gradient_leak", self.gradient_leak),
        )


@dataclass(frozen=True)
class Schedule:
    """How the learning rate changes over a fit.

    Attributes:
        name: "constant", "cosine", "linear", "exponential" or "step".
        final_scale: Where cosine and linear end, as a share of the rate.
        factor: What exponential and step multiply by in every `period` epochs.
        warmup: Batches over which the rate rises to its scheduled value.
    """

    name: str = "constant"
    _: KW_ONLY
    final_scale: float = 0
    factor: float = 0.5
    period: float = 1
    warmup: int = 0

    def _native(self) -> core.Schedule:
        return core.Schedule(
            _checks.text("the schedule's name", self.name),
            _checks.real("final_scale", self.final_scale),
            _checks.real("factor", self.factor),
            _checks.real("period", self.period),
            _checks.integer("warmup", self.warmup),
        )
