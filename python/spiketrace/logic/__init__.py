"""Epistemic logic programs: what is known, and what is only possible."""

from ._answer import Answer, Query, WorldView
from ._loss import Evaluation, ProgramLoss
from ._program import Program
from ._trace import EpistemicGpuBatchExecutionTrace, KernelTiming

__all__ = [
    "Answer",
    "EpistemicGpuBatchExecutionTrace",
    "Evaluation",
    "KernelTiming",
    "Program",
    "ProgramLoss",
    "Query",
    "WorldView",
]
