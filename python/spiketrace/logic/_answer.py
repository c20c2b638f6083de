"""What solving a program gives."""

from dataclasses import dataclass
from typing import Literal

from .. import _checks
from .._cached import CachedProperty
from .._native import core
from ._trace import EpistemicGpuBatchExecutionTrace

Status = Literal["impossible", "possible", "known"]
_STATUSES: tuple[Status, ...] = ("impossible", "possible", "known")


class WorldView:
    """A set of belief sets, which are never listed. Atoms are text, such as `"-open(2)"`."""

    def __init__(self, native: core.WorldView) -> None:
        self._native = native

    @CachedProperty
    def known(self) -> list[str]:
        """The atoms that are in every belief set, sorted."""
        return self._native.known

    @CachedProperty
    def possible(self) -> list[str]:
        """The atoms that are in at least one, sorted."""
        return self._native.possible

    def status(self, atom: str) -> Status:
        """One of "known", "possible" and "impossible"."""
        return _STATUSES[self._native.status(_checks.text("atom", atom))]

    def probability(self, atom: str) -> float:
        """Exact, given the constraints. A ValueError says why, if the program leaves it open."""
        return self._native.probability(_checks.text("atom", atom))

    def __repr__(self) -> str:
        return f"WorldView(known={self.known}, possible={self.possible})"


@dataclass(frozen=True)
class Query:
    """The rows that are known in every world view, with a cell for each of its variables."""

    predicate: str
    rows: list[tuple[int | float | str, ...]]


@dataclass(frozen=True)
class Answer:
    """With no world view, `reason` names the component or constraint that caused it."""

    world_views: list[WorldView]
    reason: str | None
    queries: list[Query]
    trace: EpistemicGpuBatchExecutionTrace
