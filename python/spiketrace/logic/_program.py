"""Grounds a program once, and solves it as often as needed."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from .. import _checks
from .._binary import CompactBinary
from .._checks import FilePath
from .._native import core
from ._answer import Answer, Query, WorldView
from ._trace import from_counters

_SUFFIXES = {"lp": ".lp", "xlog": ".xlog"}


def _paths(given: FilePath | Iterable[FilePath]) -> list[str]:
    return [_checks.path(p) for p in ([given] if isinstance(given, str | os.PathLike) else given)]


def _items(name: str, mapping: Mapping[str, Any] | None) -> list[tuple[str, Any]]:
    if mapping is not None and not isinstance(mapping, Mapping):
        _checks.refuse(name, mapping, "a dictionary")
    return [(_checks.text(f"a key of {name}", k), v) for k, v in (mapping or {}).items()]


class Program:
    """An epistemic logic program, from text, from files, or from both.

    Args:
        text: A program in `language`, which is "lp" (eclingo's) or "xlog".
        files: Programs. A name that ends in ".xlog" means xlog's language.
        semantics: "g91", "faeel" or "xlog". By default g91 for lp, and the pragma for xlog.
        constants: Values for `#const`.
        facts: A CSV file for each predicate.
        inputs: The ground atoms that supplied worlds settle, in the order of their rows.
        module_path: Where `use` looks, after the importer's folder.
        require_device: Makes an error of any work on the host, and any copy in the hot path.
        force_search: Sends every component to clingo.
        max_ground_size: In literals. `max_seconds` and `max_bytes` hold for each call.
    """

    def __init__(
        self,
        text: str | None = None,
        *,
        files: FilePath | Iterable[FilePath] = (),
        language: str = "lp",
        semantics: str | None = None,
        constants: Mapping[str, int | str] | None = None,
        facts: Mapping[str, FilePath] | None = None,
        inputs: Iterable[str] = (),
        module_path: FilePath | Iterable[FilePath] = (),
        device: str = "cpu",
        threads: int | None = None,
        require_device: bool = False,
        force_search: bool = False,
        max_ground_size: int = 100_000_000,
        max_seconds: float = 600,
        max_bytes: int | None = None,
    ) -> None:
        if isinstance(inputs, str):
            _checks.refuse("inputs", inputs, "a list of atoms")
        options = core.ProgramOptions(
            _checks.optional(_checks.text, "semantics", semantics),
            {name: str(value) for name, value in _items("constants", constants)},
            [(name, _checks.path(path)) for name, path in _items("facts", facts)],
            [_checks.text("an input", atom) for atom in inputs],
            _paths(module_path),
            core.DeviceOptions(
                _checks.text("device", device),
                None if threads is None else _checks.integer("threads", threads, 32),
                _checks.flag("require_device", require_device),
            ),
            _checks.flag("force_search", force_search),
            core.Limits(
                _checks.integer("max_ground_size", max_ground_size),
                _checks.real("max_seconds", max_seconds),
                _checks.optional(_checks.integer, "max_bytes", max_bytes),
            ),
        )
        name = "program" + _checks.choice("language", language, _SUFFIXES)
        self._native = core.Program()
        texts = [] if text is None else [(name, _checks.text("text", text))]
        try:
            self._native.open(texts, _paths(files), options)
        finally:  # A warning may say why a limit was passed.
            self._pass_warnings_on()

    def _pass_warnings_on(self) -> None:
        for message in self._native.warnings():
            warnings.warn(message, stacklevel=3)

    def solve(
        self,
        worlds: Any = None,
        *,
        weights: Any = None,
        probabilities: Mapping[str, float] | None = None,
        models: int = 1,
    ) -> Answer:
        """Finds `models` world views, or all for 0.

        Args:
            worlds: A CompactBinary or an array, [inputs, worlds]: what each world makes true.
            weights: One for each world, on any scale. They give atoms probabilities.
            probabilities: In place of those that the program gives these facts.
        """
        answer = self._native.solve(
            _checks.integer("models", models),
            worlds._native if isinstance(worlds, CompactBinary) else worlds,
            weights,
            {atom: _checks.real(atom, p) for atom, p in _items("probabilities", probabilities)},
        )
        self._pass_warnings_on()
        return Answer(
            [WorldView(view) for view in answer.world_views],
            answer.reason or None,
            [Query(q.predicate, [tuple(row) for row in q.rows]) for q in answer.queries],
            from_counters(answer.trace()),
        )

    def shows(self, atom: str) -> bool:
        """Whether `#show` selects this atom. With no `#show`, it selects all."""
        return self._native.shows(_checks.text("atom", atom))
