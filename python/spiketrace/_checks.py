"""Turns arguments into the plain types that the engine takes, or names what is wrong."""

import numbers
import operator
import os
import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn, TypeVar

import numpy as np

T = TypeVar("T")
FilePath = str | os.PathLike[str]


def refuse(name: str, value: object, wanted: str) -> NoReturn:
    raise TypeError(f"{name} is {reprlib.repr(value)} ({type(value).__name__}); give {wanted}")


def integer(name: str, value: Any, bits: int = 64) -> int:
    if isinstance(value, bool | np.bool_) or not hasattr(type(value), "__index__"):
        refuse(name, value, "an integer")
    number = operator.index(value)
    if number.bit_length() >= bits:
        raise ValueError(f"{name} needs more than {bits} bits; give a smaller number")
    return number


def integers(name: str, values: Any) -> list[int]:
    """Takes one integer, or several."""
    several = isinstance(values, Iterable) and getattr(values, "ndim", 1) > 0
    return [integer(name, value) for value in (values if several else [values])]


def seed(value: int | None) -> int:
    return int(np.random.randint(2**31)) if value is None else integer("seed", value) % 2**64


def real(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real):
        refuse(name, value, "a number")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float; give a smaller number") from None


def reals(name: str, values: Any) -> list[float]:
    listed = values.tolist() if hasattr(values, "tolist") else values
    if not isinstance(listed, Iterable) or isinstance(listed, str | Mapping | set | frozenset):
        refuse(name, values, "a list of numbers")
    return [real(f"an entry of {name}", value) for value in listed]


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        refuse(name, value, "True or False")
    return bool(value)


def instance(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        refuse(name, value, f"a {kind.__name__}")
    return value


def text(name: str, value: object) -> str:
    given = instance(name, value, str)
    try:
        given.encode()
    except UnicodeEncodeError:
        raise ValueError(
            f"{name} is {reprlib.repr(given)}, which holds a lone surrogate; give valid Unicode"
        ) from None
    return given


def path(value: FilePath) -> str:
    name = os.fsdecode(value)
    if "\0" in name:
        raise ValueError(f"the path {name!r} holds a null character; remove it")
    return name


def function(name: str, value: T) -> T:
    if not callable(value):
        refuse(name, value, "a function")
    return value


def choice(name: str, value: object, choices: Mapping[str, T]) -> T:
    if text(name, value) not in choices:
        raise ValueError(f"{name} is {value!r}; give one of {', '.join(map(repr, choices))}")
    return choices[str(value)]


def dtype_name(value: Any) -> str:
    try:
        return str(np.dtype("float32" if value is None else value).name)
    except (TypeError, ValueError):
        refuse("dtype", value, "a NumPy type or its name, such as 'float32'")


def optional(check: Callable[[str, Any], T], name: str, value: object) -> T | None:
    return None if value is None else check(name, value)
