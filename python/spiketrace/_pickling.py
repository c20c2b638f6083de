"""Lets pickle and copy make the engine's objects again.

A layer, a parameter or a state never changes once it is made, so each remembers the call that made
it. Stored pickles name those functions: keep their modules, names and arguments.
Those in tests/released/pickles check that.
"""

import copy
import dataclasses
import functools
from collections.abc import Callable
from typing import Any, TypeVar

from ._arrays import as_array
from ._native import core

T = TypeVar("T")


def repeatable(make: Callable[..., T]) -> Callable[..., T]:
    """For a function of a module that makes one of the engine's objects."""

    @functools.wraps(make)
    def make_and_remember(*arguments: Any) -> T:
        native = make(*arguments)
        remember(native, make_and_remember, *map(_unshared, arguments))
        return native

    return make_and_remember


def remember(native: object, make: Callable[..., object], *arguments: object) -> None:
    vars(native)["made_by"] = make, arguments


def _unshared(argument: Any) -> Any:
    """The caller may go on to change an array."""
    if isinstance(argument, dict):
        return {name: _unshared(value) for name, value in argument.items()}
    if callable(argument) or isinstance(argument, core.Connectivity):
        return argument
    if getattr(argument, "ndim", 0) > 0:
        return as_array(argument, "an option").copy()
    return copy.deepcopy(argument)


def member_of(layer: core.Module, name: str) -> Any:
    member = dict(layer.members())[name]
    remember(member, member_of, layer, name)
    return member


def restore_fields(record: Any, state: dict[str, Any]) -> None:
    """A dataclass's `__setstate__`, for a pickle that is older than a field with a factory."""
    for field in dataclasses.fields(record):
        if field.default_factory is not dataclasses.MISSING:
            vars(record)[field.name] = field.default_factory()
    vars(record).update(state)


def _reduce_member(native: Any) -> Any:
    # A Param holds all that it was made from, which is too large to keep twice.
    return vars(native).get("made_by") or (core.Param, (native.initial(), *native.bounds()))


def _reduce_matrix(native: core.Connectivity) -> Any:
    if native.is_transposed():
        return _transposed, (native.transposed(),)
    weights, shape = native.weights(), native.shape()
    if native.is_dense():
        return _matrix, ("dense", weights.reshape(shape))
    if (generator := native.generator()) is not None:
        distribution, probability, key = generator
        return _matrix, ("generated", distribution, weights, probability, key, shape)
    return _matrix, ("coordinates", weights, *native.synapses(), shape)


def _transposed(native: core.Connectivity) -> core.Connectivity:
    return native.transposed()


def _matrix(kind: str, *arguments: Any) -> core.Connectivity:
    return getattr(core.Connectivity, kind)(*arguments)


for _kind in (core.Module, core.Param, core.State):
    _kind.__reduce__ = _reduce_member  # type: ignore[method-assign, assignment]
core.Connectivity.__reduce__ = _reduce_matrix  # type: ignore[method-assign, assignment]
