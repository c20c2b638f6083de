"""Grounds a program once, and solves it as often as needed."""

from collections.abc import Iterable, Mapping
from typing import Any

from .. import _checks
from .._binary import CompactBinary
from .._checks import FilePath
from .._devices import device_options
from .._native import core
from . import _sources
from ._answer import Answer, Query, WorldView
from ._trace import from_counters


class Program:
    """An epistemic logic program, from text, from files, or from both.

    Args:
        text: A program in `language`, which is "lp" (eclingo's) or "xlog".
        files: Programs. A name that ends in ".xlog" means xlog's language.
        semantics: "g91", "faeel" or "xlog". By default g91 for lp, and the pragma for xlog.
        constants: Values for `#const`.
        facts: For each predicate a CSV file, an array [rows, columns], a data frame, or rows.
        inputs: The ground atoms whose truth `solve` gets from its `worlds`, one for each row.
        module_path: Where `use` looks, after the importer's folder.
        require_device: Makes an error of any work on the host, and any copy in the hot path.
        force_search: Sends every component to clingo.
        queries_only: If the program has queries, derives only what they need, and lists no world
            view.
        explain: Keeps what `WorldView.explain` needs, which takes more time and memory.
        max_circuit_size: The limit on the work for one component's probabilities, in edges.
        max_ground_size: The limit on the ground program, in literals.
        max_seconds: The limit on each call's time.
        max_bytes: The limit on each call's memory. By default it is half of the machine's.
    """

    def __init__(
        self,
        text: str | None = None,
        *,
        files: FilePath | Iterable[FilePath] = (),
        language: str = "lp",
        semantics: str | None = None,
        constants: Mapping[str, int | str] | None = None,
        facts: Mapping[str, Any] | None = None,
        inputs: Iterable[str] = (),
        module_path: FilePath | Iterable[FilePath] = (),
        device: str = "cpu",
        threads: int | None = None,
        require_device: bool = False,
        force_search: bool = False,
        queries_only: bool = False,
        explain: bool = False,
        max_ground_size: int = 100_000_000,
        max_circuit_size: int = 50_000_000,
        max_seconds: float = 600,
        max_bytes: int | None = None,
    ) -> None:
        if isinstance(inputs, str):
            _checks.refuse("inputs", inputs, "a list of atoms")
        limits = _sources.limits(max_ground_size, max_seconds, max_bytes, max_circuit_size)
        options = _sources.options(constants, facts, module_path, limits)
        options.semantics = _checks.optional(_checks.text, "semantics", semantics)
        options.inputs = [_checks.text("an input", atom) for atom in inputs]
        options.device = device_options(device, threads, require_device)
        options.force_search = _checks.flag("force_search", force_search)
        options.queries_only = _checks.flag("queries_only", queries_only)
        options.explain = _checks.flag("explain", explain)
        self._native = core.Program()
        try:
            self._native.open(_sources.texts(text, language), _sources.paths(files), options)
        finally:  # A warning may say why a limit was passed.
            _sources.pass_warnings_on(self._native)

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
            probabilities: New probabilities for some of the program's facts, by atom.
        """
        answer = self._native.solve(
            _checks.integer("models", models),
            worlds._native if isinstance(worlds, CompactBinary) else worlds,
            weights,
            {
                atom: _checks.real(atom, p)
                for atom, p in _sources.items("probabilities", probabilities)
            },
        )
        _sources.pass_warnings_on(self._native)
        return Answer(
            [WorldView(view) for view in answer.world_views],
            answer.reason or None,
            [Query(q.predicate, q.rows(), q.columns) for q in answer.queries],
            from_counters(answer.trace()),
            answer.probabilities,
            answer.log_probabilities,
        )

    def shows(self, atom: str) -> bool:
        """Whether `#show` selects this atom. With no `#show`, it selects all."""
        return self._native.shows(_checks.text("atom", atom))
