"""Relations as NumPy arrays and data frames, on their way in and out."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _checks

Column: TypeAlias = NDArray[Any] | list[str]
_WIDEST = {"i": np.int64, "u": np.uint64, "f": np.float64}


def columns_of(name: str, relation: Any) -> tuple[list[Column], list[str]]:
    """The columns of a data frame, an array or a list of rows, and their names if they have any."""
    names: list[Any] = []
    if _has_missing_cells(relation):
        raise ValueError(f"the facts of {name} have missing cells; drop those rows, or fill them")
    if hasattr(relation, "columns"):
        names = list(relation.columns)
        columns = [np.asarray(relation[column]) for column in names]
    elif isinstance(relation, np.ndarray) and relation.dtype.names:
        names = list(relation.dtype.names)
        columns = [relation[column] for column in names]
    elif hasattr(relation, "__array__"):
        array = np.asarray(relation)
        columns = [array] if array.ndim < 2 else list(array.swapaxes(0, 1))
    elif isinstance(relation, Iterable) and not isinstance(relation, bytes | dict):
        columns = _transposed(name, [_as_row(row) for row in relation])
    else:
        _checks.refuse(f"the facts of {name}", relation, "a path, an array, a data frame or rows")
    if any(column.ndim != 1 for column in columns):
        raise ValueError(
            f"the facts of {name} are not a table; give [rows, columns], each column named once"
        )
    return [_plain(name, k, column) for k, column in enumerate(columns)], list(map(str, names))


def _has_missing_cells(relation: Any) -> bool:
    """Masked ones, pandas' NA or Polars' null. NumPy would read them as NaN, which is a value."""
    if isinstance(relation, np.ma.MaskedArray):
        return bool(np.ma.flatten_mask(np.ma.getmaskarray(relation)).any())
    if hasattr(relation, "columns"):
        return any(_has_na(relation[column]) for column in relation.columns)
    return _has_na(relation)


def _has_na(column: Any) -> bool:
    if callable(getattr(column, "null_count", None)):
        return bool(column.null_count())
    return getattr(column, "hasnans", False) and not isinstance(column.dtype, np.dtype)


def _as_row(row: Any) -> Sequence[Any]:
    return list(row) if isinstance(row, tuple | list | np.ndarray) else [row]


def _transposed(name: str, rows: list[Sequence[Any]]) -> list[NDArray[Any]]:
    widths = set(map(len, rows))
    if len(widths) > 1 or widths == {0}:
        raise ValueError(f"the rows of {name} have {sorted(widths)} cells; give each as many")
    return [np.fromiter(cells, object, len(rows)) for cells in zip(*rows, strict=True)]


def _plain(name: str, index: int, column: NDArray[Any]) -> Column:
    if column.dtype == np.float32:  # By its shortest text, so that 0.1 stays 0.1.
        return column.astype(str).astype(np.float64)
    if column.dtype.kind in _WIDEST:
        return column.astype(_WIDEST[column.dtype.kind], copy=False)
    cells = column.tolist() if column.dtype.kind in "bOUT" else [column.dtype]
    kinds = set(map(type, cells))
    if all(issubclass(kind, str) for kind in kinds):
        return list(map(str, cells))
    if kinds <= {bool, np.bool_}:
        return ["true" if cell else "false" for cell in cells]
    numbers = _as_numbers([c.item() if isinstance(c, np.number) else c for c in cells])
    if numbers is None:
        found = ", ".join(sorted(kind.__name__ for kind in kinds))
        raise TypeError(
            f"column {index} of {name} holds {found}; give only text, only booleans, or only "
            "numbers that fit 64 bits, with none missing"
        )
    return numbers


def _as_numbers(cells: Sequence[Any]) -> NDArray[Any] | None:
    """None unless one type holds them all exactly."""
    kinds = set(map(type, cells))
    if kinds <= {int}:
        low, high = min(cells, default=0), max(cells, default=0)
        if low >= -(2**63) and high < 2**63:
            return np.array(cells, np.int64)
        return np.array(cells, np.uint64) if low >= 0 and high < 2**64 else None
    if kinds <= {int, float} and all(abs(c) <= 2**53 for c in cells if isinstance(c, int)):
        return np.array(cells, np.float64)
    return None


def as_array(cells: Sequence[Any]) -> NDArray[Any]:
    """Of numbers if they all are, and otherwise of objects."""
    numbers = _as_numbers(cells)
    return np.array(cells, object) if numbers is None else numbers
