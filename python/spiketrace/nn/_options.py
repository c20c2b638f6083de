"""Hands a layer's options to the engine by name. The engine has their list, types and defaults."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import _checks
from .._arrays import as_array
from .._native import core
from .._pickling import repeatable
from .._spike import native_surrogate
from ._built_in import is_array, native_tau

# For a layer that draws nothing, and so must leave numpy.random as it is.
NO_SEED = 0

_CONVERTERS: dict[str, Callable[[str, Any], object]] = {
    "flag": _checks.flag,
    "integer": _checks.integer,
    "real": _checks.real,
    "sizes": _checks.integers,
    "time constant": lambda _, value: native_tau(value),
    "surrogate": lambda _, value: native_surrogate(value),
    "array": lambda name, value: as_array(value, name),
    "optional array": lambda name, value: None if value is None else as_array(value, name),
}


@repeatable
def build(
    kind: str | core.Connectivity, sizes: Sequence[int], seed: int, options: Mapping[str, object]
) -> core.Module:
    """The layer, with these options and the defaults of the others. A matrix is a projection."""
    blueprint = core.blueprint(kind) if isinstance(kind, str) else core.projection_blueprint(kind)
    listed = {option.name: option for option in blueprint.options()}
    values = {}
    for name, value in options.items():
        if name not in listed:
            raise TypeError(
                f"got an unexpected keyword argument {name!r}; the options are {', '.join(listed)}"
            )
        values[name] = _convert(listed[name], value)
    return blueprint.build(sizes, seed, values)


def _convert(option: core.Option, value: object) -> object:
    if option.takes_array and is_array(value):
        return as_array(value, option.name)
    if option.kind == "choice":
        return _checks.choice(option.name, value, {c: k for k, c in enumerate(option.choices)})
    return _CONVERTERS[option.kind](option.name, value)
