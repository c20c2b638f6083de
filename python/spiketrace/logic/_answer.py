"""What solving a program gives."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import NDArray

from .. import _checks
from .._cached import CachedProperty
from .._native import core
from .._pickling import restore_fields
from ._relations import as_array
from ._trace import EpistemicGpuBatchExecutionTrace

Status = Literal["impossible", "possible", "known"]
_STATUSES: tuple[Status, ...] = ("impossible", "possible", "known")


class WorldView:
    """One solution of a `Program`: what is known in it, and what is possible.

    It stands for a collection of belief sets, which are never listed. Atoms are given as text, such
    as `"-open(2)"`.
    """

    def __init__(self, native: core.WorldView) -> None:
        self._native = native

    @CachedProperty
    def known(self) -> list[str]:
        """The atoms that are in every belief set, sorted."""
        return self._native.known

    @CachedProperty
    def possible(self) -> list[str]:
        """The atoms that are in at least one belief set, sorted."""
        return self._native.possible

    def status(self, atom: str) -> Status:
        """Returns whether the atom is "known", "possible" or "impossible"."""
        return _STATUSES[self._native.status(_checks.text("atom", atom))]

    def probability(self, atom: str) -> float:
        """Returns the atom's exact probability, given the constraints.

        If the program does not determine one, a ValueError says why.
        """
        return self._native.probability(_checks.text("atom", atom))

    def log_probability(self, atom: str) -> float:
        """Returns the natural logarithm of the atom's probability, however small that is."""
        return self._native.log_probability(_checks.text("atom", atom))

    def explain(self, atom: str) -> str:
        """Returns the ground rules behind the atom's status, each with its file and line."""
        return self._native.explain(_checks.text("atom", atom))

    def __repr__(self) -> str:
        return f"WorldView(known={self.known}, possible={self.possible})"


@dataclass(frozen=True)
class Query:
    """The answer to a `?-` query: the `rows` that are known in every world view."""

    predicate: str
    rows: list[tuple[int | float | str, ...]]
    columns: list[str] = field(default_factory=list, compare=False)

    __setstate__ = restore_fields

    def to_numpy(self) -> NDArray[Any]:
        """Returns the rows as an array. It holds objects unless one numeric type fits them all."""
        cells = [cell for row in self.rows for cell in row]
        return as_array(cells).reshape(len(self.rows), len(self._names()))

    def to_frame(self) -> Any:
        """A pandas DataFrame, with a column for each of the query's variables."""
        columns = {n: as_array([row[k] for row in self.rows]) for k, n in enumerate(self._names())}
        return importlib.import_module("pandas").DataFrame(columns, index=range(len(self.rows)))

    def _names(self) -> Sequence[str | int]:
        """Numbers, for a query that was made or pickled without its `columns`."""
        return self.columns or range(len(self.rows[0]) if self.rows else 0)


@dataclass(frozen=True)
class Answer:
    """The result of `Program.solve`.

    Attributes:
        reason: If there is no world view, the component or constraint that caused it.
        queries: One for each `?-`.
        probabilities: Of the atoms that `query(...)` asks for. One below 1e-308 is 0, and is found
            in `log_probabilities`, which has them all.
    """

    world_views: list[WorldView]
    reason: str | None
    queries: list[Query]
    trace: EpistemicGpuBatchExecutionTrace
    probabilities: dict[str, float] = field(default_factory=dict)
    log_probabilities: dict[str, float] = field(default_factory=dict)

    __setstate__ = restore_fields
