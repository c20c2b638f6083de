"""Matrices that store their synapses.

Each takes one weight for each synapse, or one that all share. Repeated synapses add up.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import _checks
from ._arrays import Array, as_array
from ._connectivity import Connectivity
from ._module import State
from ._native import core
from ._value import Traced

if TYPE_CHECKING:
    from typing_extensions import Self


class _Stored(Connectivity):
    def _build(self, make: Any, parts: Any, names: tuple[str, ...], shape: Any) -> None:
        if not isinstance(parts, tuple | list) or len(parts) != len(names):
            _checks.refuse("the first argument", parts, f"({', '.join(names)})")
        self._traced_data = parts[0] if isinstance(parts[0], Traced) else None
        weights = _weights(parts[0]) if self._traced_data is None else np.zeros(1)
        lists = (as_array(part, name) for part, name in zip(parts[1:], names[1:], strict=True))
        self._native = make(weights, *lists, _checks.integers("a size in shape", shape))

    @property
    def nnz(self) -> int:
        """The number of synapses."""
        return len(self._native.synapses()[0])

    def delayed(self, delays: ArrayLike) -> COO:
        """Returns a matrix whose synapses have `delays`, in whole steps, one for each synapse.

        Multiply a flattened `nn.History` by it. Its source ``d * sources + i`` is source i, d steps
        ago. The weights keep their order.
        """
        result = COO.__new__(COO)
        result._native = self._native.delayed(as_array(delays, "delays"))
        result._traced_data = self._traced_data
        return result

    def slice_rows(self, rows: ArrayLike | slice) -> CSR:
        """The rows of these sources, in this order."""
        whole = self.tocsr()
        try:
            chosen = np.arange(self.shape[0])[rows if isinstance(rows, slice) else np.asarray(rows)]
        except IndexError as error:
            raise ValueError(f"slice_rows: {error}") from error
        starts, counts = whole.indptr[chosen].ravel(), np.diff(whole.indptr)[chosen].ravel()
        indptr = np.concatenate([[0], np.cumsum(counts)])
        kept = np.arange(indptr[-1]) + np.repeat(starts - indptr[:-1], counts)
        return CSR(
            (whole.data[kept], whole.indices[kept], indptr), shape=(len(counts), self.shape[1])
        )

    def diag_add(self, values: ArrayLike) -> CSR:
        """The matrix with `values` added to its diagonal, where missing synapses are created."""
        listed, diagonal = self.tocoo(), np.arange(min(self.shape))
        on_diagonal = np.flatnonzero(listed.row == listed.col)
        present, first = np.unique(listed.row[on_diagonal], return_index=True)
        absent = np.setdiff1d(diagonal, present)
        added = np.broadcast_to(as_array(values, "values"), diagonal.shape).astype(self.dtype)
        weights = np.concatenate([listed.data, added[absent]])
        weights[on_diagonal[first]] += added[present]
        ends = (np.concatenate([end, absent]) for end in (listed.row, listed.col))
        return COO((weights, *ends), shape=self.shape).tocsr()

    def solve(self, b: ArrayLike) -> Array:
        """The x for which ``self @ x`` is b. It needs SciPy."""
        from scipy.sparse.linalg import splu

        try:
            return splu(self.to_scipy().tocsc().astype(float)).solve(as_array(b, "b").astype(float))
        except RuntimeError as error:
            raise ValueError(f"the matrix has no inverse: {error}") from error


class Dense(_Stored):
    """A matrix in which every synapse exists.

    For a product alone, a plain array serves as well. This class adds the methods of
    `Connectivity`, such as those for plasticity.
    """

    _flipped = False

    def __init__(self, data: ArrayLike | Traced) -> None:
        if isinstance(data, Traced):
            self._traced_data = data
            sizes = data._native.dims() if isinstance(data, State) else data.shape[-2:]
            data = np.zeros([int(size) for size in sizes], np.float32)
        self._native = core.Connectivity.dense(_weights(data))

    @property
    def data(self) -> Any:
        """The weights. After a transpose they keep the layout in which they were given."""
        return super().data

    def with_data(self, data: Any) -> Self:
        """The same synapses with other weights, in the shape of `data`."""
        if not isinstance(data, Traced) and np.shape(data) != self._layout():
            raise ValueError(f"the weights have shape {np.shape(data)}; give {self._layout()}")
        return super().with_data(data)

    def transpose(self) -> Connectivity:
        """The transpose, which shares the weights."""
        result: Any = super().transpose()
        result._flipped = not self._flipped
        return result

    def _layout(self) -> tuple[int, int]:
        return self.shape[::-1] if self._flipped else self.shape

    def _shaped(self, per_synapse: Array) -> Array:
        return per_synapse.reshape(self._layout())


class COO(_Stored):
    """``COO((data, row, col), shape=...)``: each synapse's source and target, in any order."""

    def __init__(self, parts: tuple[Any, ...], *, shape: Iterable[int]) -> None:
        self._build(core.Connectivity.coordinates, parts, ("data", "row", "col"), shape)

    @property
    def row(self) -> Array:
        """Each synapse's source."""
        return self._native.synapses()[0]

    @property
    def col(self) -> Array:
        """Each synapse's target."""
        return self._native.synapses()[1]


class _Grouped(_Stored):
    _axis: int  # The one whose neurons the synapses are grouped by.

    @property
    def indices(self) -> Array:
        """The neuron at the other end of each synapse."""
        return self._shaped(self._native.synapses()[1 - self._axis])


class _Compressed(_Grouped):
    def __init__(self, parts: Any, *, shape: Iterable[int] | None = None) -> None:
        if hasattr(parts, "tocsr"):
            given = parts.tocsc() if self._axis else parts.tocsr()
            parts, shape = (given.data, given.indices, given.indptr), shape or given.shape
        make = core.Connectivity.csc if self._axis else core.Connectivity.csr
        self._build(make, parts, ("data", "indices", "indptr"), shape)

    @classmethod
    def from_scipy(cls, matrix: Any) -> Self:
        """Builds one from any SciPy sparse matrix. The constructor takes one too."""
        return cls(matrix)

    @classmethod
    def fromdense(cls, array: ArrayLike) -> Self:
        """Builds one with a synapse for each non-zero entry of `array`."""
        weights, ends = _non_zeros(array)
        return cls(COO((weights[ends], *ends), shape=weights.shape))

    @property
    def indptr(self) -> Array:
        """Where each neuron's synapses begin, and where the last one's end."""
        owners = self._native.synapses()[self._axis]
        return np.searchsorted(owners, np.arange(self.shape[self._axis] + 1))


class CSR(_Compressed):
    """``CSR((data, indices, indptr), shape=...)``: synapses grouped by source, as in SciPy."""

    _axis = 0


class CSC(_Compressed):
    """``CSC((data, indices, indptr), shape=...)``: synapses grouped by target, as in SciPy."""

    _axis = 1

    def to_scipy(self) -> Any:
        """Returns the matrix as a ``scipy.sparse.csc_array``."""
        return self.T.to_scipy().T


class _FixedNumber(_Grouped):
    def __init__(self, parts: tuple[Any, ...], *, shape: Iterable[int]) -> None:
        makers = core.Connectivity.fixed_per_source, core.Connectivity.fixed_per_target
        self._build(makers[self._axis], parts, ("data", "indices"), shape)
        self._layout = np.shape(parts[1])

    @classmethod
    def fromdense(cls, array: ArrayLike) -> Self:
        """Builds one from the non-zero entries of `array`. Every neuron must have equally many."""
        lists = (CSC if cls._axis else CSR).fromdense(array)
        counts = np.diff(lists.indptr)
        if len(set(counts)) > 1:
            raise ValueError(f"neurons have from {min(counts)} to {max(counts)} synapses; use CSR")
        layout = len(counts), max(counts, default=0)
        return cls((lists.data.reshape(layout), lists.indices.reshape(layout)), shape=lists.shape)

    def _shaped(self, per_synapse: Array) -> Array:
        fits = per_synapse.size == np.prod(self._layout)
        return per_synapse.reshape(self._layout) if fits else per_synapse


class FixedNumPerPre(_FixedNumber):
    """A sparse matrix in which every source has the same number of synapses, K.

    Write ``FixedNumPerPre((data, indices), shape=...)``, where `indices` is (sources, K) and lists
    each source's targets.
    """

    _axis = 0


class FixedNumPerPost(_FixedNumber):
    """A sparse matrix in which every target has the same number of synapses, K.

    Write ``FixedNumPerPost((data, indices), shape=...)``, where `indices` is (targets, K) and lists
    each target's sources.
    """

    _axis = 1


for _a, _b in ((Dense, Dense), (COO, COO), (CSR, CSC), (FixedNumPerPre, FixedNumPerPost)):
    _a._transposed_type, _b._transposed_type = _b, _a


def _weights(data: Any) -> Array:
    return as_array(data, "the weights")


def _non_zeros(array: ArrayLike) -> tuple[Array, tuple[Array, ...]]:
    weights = _weights(array)
    if weights.ndim != 2:
        raise ValueError(f"the array has shape {weights.shape}; give 2 axes, (sources, targets)")
    return weights, np.nonzero(weights)
