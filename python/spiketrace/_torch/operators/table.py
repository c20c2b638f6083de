"""The rules by operator, and the means to add one."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ..nodes import Node, RefusalError

Rule = Callable[..., Node | Sequence[Node]]
F = TypeVar("F", bound=Callable[..., Any])

#: By the operator's name, without the underscore of its form that works in place.
RULES: dict[str, Rule] = {}
#: Those that work entry by entry.
ENTRYWISE: set[str] = set()


def rule(*names: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def entrywise(**rules: Callable[..., Node]) -> None:
    """These need no shape. A number in place of their first tensor becomes a node."""

    def adapt(function: Callable[..., Node]) -> Rule:
        return lambda graph, shape, x, *rest: function(graph.node(x), *rest)

    RULES.update({name: adapt(function) for name, function in rules.items()})
    ENTRYWISE.update(rules)


def refuse_unless(holds: bool, what: str, remedy: str = "leave it out") -> None:
    if not holds:
        raise RefusalError(f"{what} has no counterpart here; {remedy}")
