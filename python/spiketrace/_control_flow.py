"""Control flow inside a step. It becomes plain array code, so every rule learns through it."""

from collections.abc import Callable, Iterable
from typing import Any

from . import _checks
from ._native import core
from ._shapes import TracingBool, condition_of
from ._value import Operand, Value, unwrap


class _Nesting:
    """How arrays sit in tuples, lists and dicts. All that it flattens must nest alike."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._skeletons: list[Any] = []

    def flatten(self, tree: Any) -> list[core.Value]:
        leaves: list[core.Value] = []

        def collect(leaf: object) -> object:
            leaves.append(unwrap(leaf))
            return ...

        self._skeletons.append(_map(tree, collect))
        if self._skeletons[-1] != self._skeletons[0]:
            first, last = (str(self._skeletons[i]).replace("Ellipsis", "array") for i in (0, -1))
            raise ValueError(f"{self._what} have the forms {first} and {last}; make them alike")
        return leaves

    def rebuild(self, leaves: Iterable[core.Value]) -> Any:
        rest = iter(leaves)
        return _map(self._skeletons[0], lambda _: Value(next(rest)))


def _map(tree: Any, function: Callable[[Any], Any]) -> Any:
    if isinstance(tree, dict):
        return {key: _map(tree[key], function) for key in sorted(tree)}
    if isinstance(tree, tuple | list):
        make = getattr(tree, "_make", type(tree))  # A named tuple keeps its names.
        return make([_map(part, function) for part in tree])
    return None if tree is None else function(tree)


def check(condition: TracingBool | bool | str) -> None:
    """Lets the rest of the step assume a condition on sizes, which every call then verifies."""
    core.check(condition_of(condition))


def cond(
    predicate: Operand, if_true: Callable[..., Any], if_false: Callable[..., Any], *operands: Any
) -> Any:
    """``if_true(*operands)`` for the samples where `predicate` holds, else ``if_false(*operands)``.

    The predicate has one value, or one for each sample. Both branches are computed and must give
    the same shapes. They may set states; the one not taken affects no state, loss or gradient.
    """
    nesting = _Nesting("cond: the two branches")
    _checks.function("if_true", if_true)
    _checks.function("if_false", if_false)
    chosen = core.cond(
        unwrap(predicate),
        lambda: nesting.flatten(if_true(*operands)),
        lambda: nesting.flatten(if_false(*operands)),
    )
    return nesting.rebuild(chosen)


def fori_loop(lower: int, upper: int, body: Callable[[int, Any], Any], carry: Any = None) -> Any:
    """``carry = body(i, carry)`` for each i from `lower` up to `upper`, for sub-steps.

    The loop is unrolled, and has at most 1024 rounds. The carry must keep its shapes.
    """
    nesting = _Nesting("fori_loop: the carry and the body's result")
    first = _checks.integer("lower", lower)
    _checks.function("body", body)
    last = core.fori_loop(
        _checks.integer("upper - lower", max(_checks.integer("upper", upper) - first, 0)),
        lambda i, leaves: nesting.flatten(body(first + i, nesting.rebuild(leaves))),
        nesting.flatten(carry),
    )
    return nesting.rebuild(last)


def while_loop(
    proceed: Callable[[Any], Operand], body: Callable[[Any], Any], carry: Any, max_rounds: int
) -> Any:
    """``carry = body(carry)`` for each sample while ``proceed(carry)``, at most `max_rounds` times.

    Every round is computed, so it costs `max_rounds` rounds, up to 1024.
    """
    nesting = _Nesting("while_loop: the carry and the body's result")
    _checks.function("proceed", proceed)
    _checks.function("body", body)
    last = core.while_loop(
        lambda leaves: unwrap(proceed(nesting.rebuild(leaves))),
        lambda leaves: nesting.flatten(body(nesting.rebuild(leaves))),
        nesting.flatten(carry),
        _checks.integer("max_rounds", max_rounds),
    )
    return nesting.rebuild(last)
