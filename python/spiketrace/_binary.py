"""Arrays of spikes. In each, an entry is active if it is not zero, and counts as 1 in products."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _checks
from ._arrays import Array, EventArray, as_array, read_only
from ._native import core
from ._value import Traced, apply


def bitpack(x: ArrayLike, axis: int = -1) -> Array:
    """Packs one axis into uint32 words: entry i is bit i % 32 of word i // 32. Spare bits are 0."""
    return core.bitpack(as_array(x, "the spikes"), _checks.integer("axis", axis))


class _Events(EventArray):
    _value: Any

    def _activity(self) -> core.Activity:
        raise NotImplementedError

    @property
    def value(self) -> Any:
        """The array that it was made from, as it was given."""
        return self._value

    def to_dense(self) -> Any:
        """Returns `value`, the array that it was made from."""
        return self._value

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the unpacked array."""
        return self._value.shape

    @property
    def ndim(self) -> int:
        """The number of axes of the unpacked array."""
        return self._value.ndim

    @property
    def size(self) -> int:
        """The number of entries of the unpacked array."""
        return self._value.size

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the unpacked array."""
        return self._value.dtype

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._value, dtype) if copy else np.asarray(self._value, dtype)

    __array_ufunc__ = None  # So that `array @ events` comes here.

    def __matmul__(self, matrix: Any) -> Any:
        if isinstance(self._value, Traced):
            return apply(core.binarize, self._value) @ matrix
        if isinstance(matrix, Traced) or hasattr(matrix, "todense"):
            return NotImplemented
        return core.times_array(self._activity(), matrix)

    def __rmatmul__(self, matrix: Any) -> Any:
        return core.array_times(matrix, self._activity())


def activity_of(x: object) -> core.Activity:
    return x._activity() if isinstance(x, _Events) else core.Activity.of_numbers(x)


def _kept(x: Any) -> Array:
    if isinstance(x, _Events):
        return x._value
    checked = as_array(x, "the spikes")
    return x if type(x) is np.ndarray else checked


class BinaryArray(_Events):
    """Marks an array as spikes, so that ``@`` counts each non-zero entry as 1.

    It works inside a step too.
    """

    def __init__(self, value: ArrayLike | Traced) -> None:
        self.value = value

    @property
    def value(self) -> Any:
        """The array, unchanged."""
        return self._value

    @value.setter
    def value(self, new: ArrayLike | Traced) -> None:
        self._value = new if isinstance(new, Traced) else _kept(new)

    def _activity(self) -> core.Activity:
        return core.Activity.of_spikes(self._value)

    def with_value(self, value: ArrayLike | Traced) -> BinaryArray:
        """Returns `value` as a new `BinaryArray`."""
        return BinaryArray(value)

    def bitpack(self) -> BitPackedBinary:
        """The same spikes, packed along each axis."""
        return BitPackedBinary(self._value)

    def transpose(self, *axes: Any) -> Any:
        """Reorders the axes. The result is a plain array, as that of indexing is."""
        return self._value.transpose(*axes)

    @property
    def T(self) -> Any:  # noqa: N802
        """The transpose, as a plain array."""
        return self._value.T

    def __getitem__(self, key: Any) -> Any:
        return self._value[key]

    def __len__(self) -> int:
        return len(self._value)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._value)

    def __repr__(self) -> str:
        return f"BinaryArray({self._value!r})"


class BitPackedBinary(_Events):
    """Spikes, packed into bits along each of their axes."""

    def __init__(self, value: ArrayLike) -> None:
        self._value = _kept(value)
        self._native = core.BitPackedBinary(self._value)
        self._axes = tuple(range(self.ndim))

    def _activity(self) -> core.Activity:
        activity = self._native.activity()
        return activity.transposed() if self._axes == (1, 0) else activity

    @property
    def packed(self) -> list[Array]:
        """``bitpack(value, axis)`` for each axis."""
        return [read_only(self._native.packed(axis)).transpose(self._axes) for axis in self._axes]

    @property
    def original_shape(self) -> tuple[int, ...]:
        """The same as `shape`."""
        return self.shape

    def transpose(self, *axes: Any) -> BitPackedBinary:
        """Reorders the axes, without packing again."""
        result = copy.copy(self)
        result._value = self._value.transpose(*axes)
        order = np.empty(range(self.ndim), bool).transpose(*axes).shape
        result._axes = tuple(self._axes[axis] for axis in order)
        return result

    @property
    def T(self) -> BitPackedBinary:  # noqa: N802
        """The same spikes, with their axes reversed."""
        return self.transpose()

    def dot(self, matrix: Any) -> Any:
        """self @ matrix"""
        return self @ matrix

    def __repr__(self) -> str:
        return f"BitPackedBinary(shape={self.shape})"


class CompactBinary(_Events):
    """Spikes of shape (n) or (n, batch), as bits and as a list of the active rows. It is read-only.

    Make one with `from_array`. The constructor takes the parts, as `from_packed` does.
    """

    def __init__(
        self,
        packed: ArrayLike,
        active_ids: ArrayLike,
        n_active: ArrayLike,
        value: ArrayLike,
        n_orig: int,
        batch_size: int | None = None,
        bit_width: int = 32,
    ) -> None:
        count = as_array(n_active, "n_active").ravel()
        if count.size != 1:
            raise ValueError(f"n_active has {count.size} entries; give one number")
        self._value = _kept(value)
        self._native = core.CompactBinary.from_packed(
            as_array(packed, "packed"),
            as_array(active_ids, "active_ids"),
            _checks.integer("n_active", count[0]),
            self._value,
            _checks.integer("n_orig", n_orig),
            _checks.optional(_checks.integer, "batch_size", batch_size),
            _checks.integer("bit_width", bit_width),
        )

    @classmethod
    def from_packed(
        cls,
        packed: ArrayLike,
        active_ids: ArrayLike,
        n_active: ArrayLike,
        value: ArrayLike,
        n_orig: int,
        batch_size: int | None = None,
        bit_width: int = 32,
    ) -> CompactBinary:
        """Builds one from its parts, which must agree with `value`. The ids may be in any order."""
        return cls(packed, active_ids, n_active, value, n_orig, batch_size, bit_width)

    @classmethod
    def from_array(cls, x: ArrayLike, bit_width: int = 32) -> CompactBinary:
        """Builds one from an array, in which each non-zero entry is a spike."""
        return cls._made(core.CompactBinary.from_array, x, _checks.integer("bit_width", bit_width))

    @classmethod
    def from_array_light(cls, x: ArrayLike, bit_width: int = 32) -> CompactBinary:
        """As `from_array`, but puts off listing the active rows until they are first used."""
        width = _checks.integer("bit_width", bit_width)
        return cls._made(core.CompactBinary.from_array_light, x, width)

    @classmethod
    def compact_only_vector(cls, x: ArrayLike) -> CompactBinary:
        """Lists a vector's active entries, and keeps no bits. Products take it all the same."""
        return cls._made(core.CompactBinary.compact_only_vector, x)

    compacy_only_vector = compact_only_vector  # As brainevent spells it.

    @classmethod
    def _made(cls, make: Any, x: ArrayLike, *arguments: int) -> CompactBinary:
        spikes = cls.__new__(cls)
        spikes._value = _kept(x)
        spikes._native = make(spikes._value, *arguments)
        return spikes

    def _activity(self) -> core.Activity:
        return self._native.activity()

    @property
    def has_bits(self) -> bool:
        """Whether `packed` holds the bits. It is false only after `compact_only_vector`."""
        return self._native.has_bits()

    @property
    def packed(self) -> Array:
        """``bitpack(value)``. It is empty without `has_bits`."""
        return read_only(self._native.packed())

    @property
    def active_ids(self) -> Array:
        """int32 (n): the rows with an active entry, in rising order, and then zeros."""
        return self._native.active_ids()

    @property
    def n_active(self) -> Array:
        """int32 (1): how many of `active_ids` count."""
        return np.array([self._native.n_active()], np.int32)

    @property
    def n_orig(self) -> int:
        """The number of rows, n."""
        return self.shape[0]

    @property
    def batch_size(self) -> int | None:
        """The number of columns, or None for a vector."""
        return self.shape[1] if self.ndim == 2 else None

    @property
    def bit_width(self) -> int:
        """The bits in a word of `packed`."""
        return 32

    def __repr__(self) -> str:
        return (
            f"CompactBinary(shape={self.shape}, n_active={self._native.n_active()}, bit_width=32)"
        )
