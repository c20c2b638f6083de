"""The built-in losses. Any function ``(output, target)`` with a value per sample can be one."""

from ._native import core
from ._value import Value, apply

__all__ = ["cross_entropy", "squared_error"]


def cross_entropy(logits: Value, labels: Value) -> Value:
    """-log softmax(logits)[label], for logits [batch, ..., classes] and labels [batch, ...]."""
    return apply(core.cross_entropy, logits, labels)


def squared_error(output: Value, target: Value) -> Value:
    """Half the sum of (output - target) ** 2 over each sample's entries."""
    return apply(core.squared_error, output, target)
