"""A logic program as a learner's loss."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _checks
from .._checks import FilePath
from .._native import core
from . import _sources


@dataclass(frozen=True)
class Evaluation:
    """The result of `ProgramLoss.evaluate`.

    Attributes:
        loss: The mean over the groups.
        grads: dLoss/dOutput, shaped like the outputs.
        posteriors: At each step of a reading, the probability of each label given the rules and
            the targets.
    """

    loss: float
    grads: NDArray[np.float64]
    posteriors: NDArray[np.float64]


class ProgramLoss:
    """A logic program as a loss, for learning without labels. Give it to `compile`.

    The loss is minus the log of the probability that the program's constraints hold, and that it
    derives what was observed.

    The program declares the model as ``nn(ear, [X], D, [0, 1, 2]) :: heard(X, D).`` A *reading* is
    the softmax of the model's outputs, averaged over some steps with the mask's weights. X counts
    the readings of a *group* from 0.

    Args:
        group: The readings in a group.
        observed: The atoms that targets are about, each with at most one variable, such as
            "sum(0, 1, _)". A target is that variable's value; for names, its index in `outcomes`;
            for a ground atom, 1 or 0. The target -1 says nothing.
        across: What a reading is: "samples" of the batch, with targets [groups, observed]; or along
            each sample's time, "utterances", which are runs of unmasked steps, or single "steps".
            Those two read targets [time, batch, observed] at a group's last step.
        smoothing: Where rules read `previous`, so many groups wait for one another's evidence. 8 by
            default.
        balance: While a learner trains, divides each label's probability by its running mean, so
            that no label dies out. The gradient is then not the exact one.

    The other arguments are those of `Program`.
    """

    def __init__(
        self,
        text: str | None = None,
        *,
        group: int = 1,
        observed: str | Iterable[str] = (),
        across: Literal["samples", "utterances", "steps"] = "samples",
        smoothing: int | None = None,
        balance: bool = False,
        files: FilePath | Iterable[FilePath] = (),
        language: str = "lp",
        constants: Mapping[str, int | str] | None = None,
        facts: Mapping[str, Any] | None = None,
        module_path: FilePath | Iterable[FilePath] = (),
        max_ground_size: int = 100_000_000,
        max_circuit_size: int = 50_000_000,
        max_seconds: float = 600,
        max_bytes: int | None = None,
    ) -> None:
        patterns = [observed] if isinstance(observed, str) else observed
        own = core.ProgramLossOptions(
            _checks.integer("group", group),
            [_checks.text("an observed atom", pattern) for pattern in patterns],
            _checks.text("across", across),
            _checks.optional(_checks.integer, "smoothing", smoothing),
            _checks.flag("balance", balance),
        )
        limits = _sources.limits(max_ground_size, max_seconds, max_bytes, max_circuit_size)
        options = _sources.options(constants, facts, module_path, limits)
        compiler = core.Program()
        try:
            self._native = compiler.compile_loss(
                _sources.texts(text, language), _sources.paths(files), options, own
            )
        finally:
            _sources.pass_warnings_on(compiler)

    def evaluate(
        self, outputs: ArrayLike, targets: ArrayLike | None = None, mask: ArrayLike | None = None
    ) -> Evaluation:
        """The exact loss of some outputs, from any model, with no memory of earlier calls.

        Args:
            outputs: [time, batch, outputs], or [batch, outputs] for a single step.
            mask: [time, batch].
        """
        return Evaluation(*self._native.evaluate(outputs, targets, mask))

    @property
    def outputs(self) -> int:
        """How many outputs the model needs: one for each label of each `nn`, in their order."""
        return self._native.outputs()

    @property
    def outcomes(self) -> list[list[str]]:
        """For each observed atom, the values that it can have, in order."""
        return self._native.outcomes()

    @property
    def size(self) -> int:
        """The size of the compiled program: the multiplications that one group takes."""
        return self._native.size()

    def __getstate__(self) -> Any:
        return self._native.content()

    def __setstate__(self, content: Any) -> None:
        self._native = core.load_program_loss(*content)

    def __repr__(self) -> str:
        return f"<ProgramLoss: {self.outputs} outputs, {self.size} products a group>"
