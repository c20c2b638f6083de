"""What a program and a program loss are both made from."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from .. import _checks
from .._checks import FilePath
from .._native import core
from ._relations import columns_of

_SUFFIXES = {"lp": ".lp", "xlog": ".xlog"}


def paths(given: FilePath | Iterable[FilePath]) -> list[str]:
    return [_checks.path(p) for p in ([given] if isinstance(given, str | os.PathLike) else given)]


def texts(text: str | None, language: str) -> list[tuple[str, str]]:
    name = "program" + _checks.choice("language", language, _SUFFIXES)
    return [] if text is None else [(name, _checks.text("text", text))]


def items(name: str, mapping: Mapping[str, Any] | None) -> list[tuple[str, Any]]:
    if mapping is not None and not isinstance(mapping, Mapping):
        _checks.refuse(name, mapping, "a dictionary")
    return [(_checks.text(f"a key of {name}", k), v) for k, v in (mapping or {}).items()]


def limits(ground_size: int, seconds: float, bytes_: int | None, circuit_size: int) -> core.Limits:
    return core.Limits(
        _checks.integer("max_ground_size", ground_size),
        _checks.real("max_seconds", seconds),
        _checks.optional(_checks.integer, "max_bytes", bytes_),
        _checks.integer("max_circuit_size", circuit_size),
    )


def options(
    constants: Mapping[str, int | str] | None,
    facts: Mapping[str, Any] | None,
    module_path: FilePath | Iterable[FilePath],
    allowed: core.Limits,
) -> core.ProgramOptions:
    given = dict(items("facts", facts))
    files = {
        name: _checks.path(os.fsdecode(source))
        for name, source in given.items()
        if isinstance(source, str | bytes | os.PathLike)
    }
    made = core.ProgramOptions(
        {name: str(value) for name, value in items("constants", constants)},
        list(files.items()),
        paths(module_path),
        allowed,
    )
    for name, relation in given.items():
        if name not in files:
            made.add_relation(name, *columns_of(name, relation))
    return made


def pass_warnings_on(native: core.Program) -> None:
    for message in native.warnings():
        warnings.warn(message, stacklevel=3)
