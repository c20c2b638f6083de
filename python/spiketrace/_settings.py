"""How parameters are updated."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any

from . import _checks
from ._native import core
from ._pickling import restore_fields

_OWN_SETTINGS: dict[str, Callable[[str, Any], object]] = {
    "learning_rate": _checks.real,
    "weight_decay": _checks.real,
    "frozen": _checks.flag,
    "low": _checks.real,
    "high": _checks.real,
}


@dataclass(frozen=True)
class Optimizer:
    """An optimiser's settings. Its running moments are kept by the learner that uses it.

    Attributes:
        name: "sgd", "adam", "adamw" or "neuron_rms". The last divides each gradient by a running
            root mean square, which all the weights into one neuron share. It adapts as Adam does,
            and on a stream it costs as little as sgd.
        momentum: For sgd.
        beta1: For adam and adamw: how slowly the mean of the gradients changes.
        beta2: The same for the mean of their squares, which neuron_rms has too.
        weight_decay: Added to the gradient by sgd and adam; applied to the weights by the others.
        clip_norm: Scales the whole gradient down to this norm where it is larger.
        update_every: Updates the weights after every so many steps. By default it does so after
            each call that trains.
        gradient_leak: Above 0, updates use a leaky sum of the gradients: G = gradient_leak G +
            gradient.
        parameters: Settings for some parameters alone, such as ``{"*.delay": {"learning_rate":
            0.1}, "0": {"frozen": True}}``. A key is the path of a parameter or a module, in which
            ``*`` stands for any text, and must match something. It may set "learning_rate",
            "weight_decay", "frozen", and the bounds "low" and "high". The last match wins.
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
    parameters: Mapping[str, Mapping[str, float | bool]] = field(default_factory=dict, hash=False)

    __setstate__ = restore_fields

    def _native(self) -> core.Optimizer:
        native = core.Optimizer(_checks.text("the optimizer's name", self.name))
        for name in (
            "learning_rate",
            "momentum",
            "beta1",
            "beta2",
            "epsilon",
            "weight_decay",
            "gradient_leak",
        ):
            setattr(native, name, _checks.real(name, getattr(self, name)))
        native.clip_norm = _checks.optional(_checks.real, "clip_norm", self.clip_norm)
        native.update_every = _checks.optional(_checks.integer, "update_every", self.update_every)
        if not isinstance(self.parameters, Mapping):
            _checks.refuse("parameters", self.parameters, "a dict of settings by path")
        native.parameters = [_native_settings(*entry) for entry in self.parameters.items()]
        return native


def optimizer_from(native: core.Optimizer) -> Optimizer:
    values = {each.name: getattr(native, each.name) for each in fields(Optimizer)}
    values["parameters"] = {
        own.match: {
            name: getattr(own, name) for name in _OWN_SETTINGS if getattr(own, name) is not None
        }
        for own in native.parameters
    }
    return Optimizer(**values)


def _native_settings(match: str, settings: Mapping[str, object]) -> core.ParameterSettings:
    native = core.ParameterSettings(_checks.text("a key of parameters", match))
    if not isinstance(settings, Mapping):
        _checks.refuse(f"parameters[{match!r}]", settings, "a dict such as {'learning_rate': 0.1}")
    for name, value in settings.items():
        check = _checks.choice(f"a setting for {match!r}", name, _OWN_SETTINGS)
        setattr(native, name, check(f"{name} for {match!r}", value))
    return native


@dataclass(frozen=True)
class Schedule:
    """How the learning rate changes over a fit.

    Attributes:
        name: "constant", "cosine", "linear", "exponential", "step", "one_cycle" or "piecewise". Or
            a function, from the share of the fit that is done to a multiple of the rate.
        final_scale: Where cosine, linear and one_cycle end, as a share of the rate.
        factor: What exponential and step multiply by in every `period` epochs.
        warmup: Batches over which the rate rises to its scheduled value.
        peak: one_cycle rises from 1/25 of the rate over this share of the fit, and then falls.
        scales: piecewise goes through these multiples, evenly spaced from the start to the end.
    """

    name: str | Callable[[float], float] = "constant"
    _: KW_ONLY
    final_scale: float = 0
    factor: float = 0.5
    period: float = 1
    warmup: int = 0
    peak: float = 0.3
    scales: Sequence[float] = ()

    def _native(self) -> core.Schedule:
        name = self.name
        native = core.Schedule(
            "constant" if callable(name) else _checks.text("the schedule's name", name),
            _checks.real("final_scale", self.final_scale),
            _checks.real("factor", self.factor),
            _checks.real("period", self.period),
            _checks.integer("warmup", self.warmup),
            _checks.real("peak", self.peak),
            _checks.reals("scales", self.scales),
        )
        if callable(name):
            native.function = lambda done: _checks.real("the schedule's result", name(done))
        return native
