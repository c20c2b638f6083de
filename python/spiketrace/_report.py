"""What the compiler found in a model."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, TextIO, TypeAlias

from . import _checks
from ._native import core

Path: TypeAlias = tuple[str, ...]


class TraceGraph:
    """The operations recorded from a model's step, with its hidden groups. Print it to read it."""

    def __init__(self, native: core.Report) -> None:
        self._native = native

    def __str__(self) -> str:
        return self._native.graph_text()


@dataclass(frozen=True)
class HiddenGroup:
    """States that depend on one another neuron by neuron. Iterating gives their paths."""

    states: tuple[Path, ...]
    shape: tuple[int, ...]

    def __iter__(self) -> Iterator[Path]:
        return iter(self.states)

    def __len__(self) -> int:
        return len(self.states)


class TracedWeight(NamedTuple):
    """A parameter, and the indices of the hidden groups that hold a trace of it."""

    path: Path
    groups: list[int]


class ExcludedWeight(NamedTuple):
    """A parameter with no trace, and the kind of the diagnostic that says why."""

    path: Path
    reason: str


class GradientPaths(NamedTuple):
    """A parameter, and in words what its gradient leaves out of bptt's, beyond any window."""

    path: Path
    dropped: tuple[str, ...]

    @property
    def exact(self) -> bool:
        """Whether it equals bptt's."""
        return not self.dropped


class StreamUpdate(NamedTuple):
    """A parameter, and in words why each update on a stream visits all of it, if it does."""

    path: Path
    reason: str

    @property
    def lazy(self) -> bool:
        """Whether, under sgd or neuron_rms, a row is brought up to date only when it is read."""
        return not self.reason


@dataclass(frozen=True)
class Diagnostic:
    """One finding of the compiler.

    Its `level` is "info", "warning" or "error", and its `location` is "file:line". `weight` and
    `states` are the paths that it concerns.
    """

    level: str
    kind: str
    message: str
    location: str | None
    weight: Path | None
    states: tuple[Path, ...]


@dataclass(frozen=True)
class MemoryNeed:
    """The memory that a learning rule needs, in bytes.

    The tape is what a sample stores for each step of a block. It has up to `block` steps; under
    bptt, `block` is 0, which means the whole sequence.
    """

    parameters: int
    states_per_sample: int
    traces_per_sample: int
    tape_per_sample_step: int
    block: int


class CompilationReport:
    """What the compiler found in a model. Get it from `Learner.report`, and print it.

    It is a read-only view of a `TraceGraph`. A path in it is a tuple of names, such as ``("0",
    "weight")``.
    """

    __slots__ = ("_graph",)

    def __init__(self, graph: TraceGraph) -> None:
        self._graph = _checks.instance("graph", graph, TraceGraph)

    @property
    def graph(self) -> TraceGraph:
        """The graph that the report describes."""
        return self._graph

    @property
    def hidden_groups(self) -> list[HiddenGroup]:
        """The hidden groups, in the order of their first states."""
        groups = self._graph._native.hidden_groups()
        return [HiddenGroup(_paths(group.states), tuple(group.dims)) for group in groups]

    @property
    def etrace_weights(self) -> list[TracedWeight]:
        """The parameters that have eligibility traces.

        Each has a `path`, and the indices of the hidden `groups` that hold its traces.
        """
        return [TracedWeight(tuple(w.path), w.groups) for w in self._graph._native.etrace_weights()]

    @property
    def excluded_weights(self) -> list[ExcludedWeight]:
        """The parameters that have no trace, and get only the gradient of the same step or window.

        Each has a `path`, and as its `reason` the kind of the diagnostic that says why.
        """
        weights = self._graph._native.excluded_weights()
        return [ExcludedWeight(tuple(weight.path), weight.reason) for weight in weights]

    @property
    def gradients(self) -> list[GradientPaths]:
        """For each parameter, whether the rule's gradient equals that of bptt.

        Each has a `path`, a flag `exact`, and in `dropped` a description of each path that is left
        out.
        """
        found = self._graph._native.gradients()
        return [GradientPaths(tuple(g.path), tuple(g.dropped)) for g in found]

    @property
    def stream_updates(self) -> list[StreamUpdate]:
        """For each parameter, whether a stream can update only the rows of it that spiked.

        Each has a `path`, a flag `lazy`, and otherwise the `reason` why not.
        """
        found = self._graph._native.stream_updates()
        return [StreamUpdate(tuple(update.path), update.reason) for update in found]

    @property
    def dynamic_states(self) -> list[Path]:
        """The states that belong to no hidden group."""
        return list(_paths(self._graph._native.dynamic_states()))

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Every finding, with what to do about it."""
        return tuple(
            Diagnostic(
                d.level, d.kind, d.message, d.location, tuple(d.weight) or None, _paths(d.states)
            )
            for d in self._graph._native.diagnostics()
        )

    @property
    def counts(self) -> dict[str, int]:
        """The numbers of hidden_groups, etrace_weights, excluded_weights, warnings and errors."""
        return self._graph._native.counts()

    @property
    def memory(self) -> MemoryNeed:
        """The memory that the chosen rule needs."""
        native = self._graph._native.memory()
        return MemoryNeed(*(getattr(native, field.name) for field in fields(MemoryNeed)))

    @property
    def passes(self) -> dict[str, str]:
        """The model as text after each pass of the compiler, from its step down to its kernels.

        The names and the notation are for people, and may change from one release to the next.
        """
        return {listing.name: listing.text for listing in self._graph._native.passes()}

    def to_str(self, level: int = 1, *, passes: bool = False) -> str:
        """Returns the report as text.

        Args:
            level: 0 is a summary, 1 adds weights, gradients and memory, and 2 adds warnings and
                errors.
            passes: Adds the model as each pass of the compiler leaves it.
        """
        native = self._graph._native
        text = native.to_str(_checks.integer("level", level, bits=32))
        return text + native.passes_text() if _checks.flag("passes", passes) else text

    def show(self, level: int = 1, file: TextIO | None = None, *, passes: bool = False) -> None:
        """Prints `to_str`, by default to standard output."""
        print(self.to_str(level, passes=passes), end="", file=file)

    def __str__(self) -> str:
        return self.to_str()

    def __repr__(self) -> str:
        return f"<CompilationReport: {self.to_str(0).strip()}>"

    def _repr_html_(self) -> str:
        summary, *sections = self.to_str(2).strip().split("\n\n")
        rows = []
        for section in sections:
            title, _, body = html.escape(section).partition("\n")
            rows.append(
                f'<tr><th style="text-align:left;vertical-align:top">{title}</th>'
                f'<td style="text-align:left">'
                f'<pre style="white-space:pre-wrap">{textwrap.dedent(body)}</pre></td></tr>'
            )
        return f"<p>{html.escape(summary)}</p><table>{''.join(rows)}</table>"


def _paths(paths: Iterable[Sequence[str]]) -> tuple[Path, ...]:
    return tuple(tuple(path) for path in paths)
