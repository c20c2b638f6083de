"""What every matrix of synapses can do."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from . import _checks
from ._arrays import Array, EventArray, as_array, read_only
from ._binary import activity_of
from ._module import State
from ._native import core
from ._value import Holder, Traced, Value, unwrap

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._stored import COO, CSC, CSR


def _arithmetic(
    operation: Callable[[Any, Any], Any], reflected: bool = False
) -> Callable[..., Any]:
    def method(self: Connectivity, other: Any) -> Connectivity:
        return self._apply(lambda a, b: operation(b, a) if reflected else operation(a, b), other)

    return method


class Connectivity(Holder):
    """A matrix (sources, targets) of synapses. Every type of matrix inherits these methods.

    ``x @ matrix`` and ``matrix @ x`` take vectors and matrices, of numbers or of events, and visit
    only the non-zero entries. Inside a step, ``x @ matrix`` is traced, and the weights may be a
    `Param`, a `State` or a traced array. Arithmetic applies to the weights of existing synapses.
    """

    _native: core.Connectivity
    _traced_data: Any = None
    _transposed_type: ClassVar[type[Connectivity]]
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of (sources, targets)."""
        sources, targets = self._native.shape()
        return sources, targets

    @property
    def data(self) -> Any:
        """The weights: read-only numbers, or the Param, State or traced array that was given."""
        if self._traced_data is not None:
            return self._traced_data
        return self._shaped(read_only(self._native.weights()))

    @property
    def dtype(self) -> np.dtype[Any]:
        """The weights' type: float32 or float64."""
        return self._native.weights().dtype

    def with_data(self, data: Any) -> Self:
        """The same synapses with other weights: one for each, or one that all share."""
        result = copy.copy(self)
        result._traced_data = data if isinstance(data, Traced) else None
        if result._traced_data is None:
            result._native = self._native.with_weights(as_array(data, "the weights"))
        return result

    def transpose(self) -> Connectivity:
        """The transpose, which shares the synapses and the weights."""
        result = copy.copy(self)
        result.__class__ = self._transposed_type
        result._native = self._native.transposed()
        return result

    @property
    def T(self) -> Connectivity:  # noqa: N802
        """The transpose."""
        return self.transpose()

    def todense(self) -> Array:
        """Returns the matrix as a NumPy array."""
        return self._numeric().to_dense()

    def tocoo(self) -> COO:
        """The synapses as a list, in the order of the weights."""
        from ._stored import COO

        return COO((self._numeric().synapse_weights(), *self._native.synapses()), shape=self.shape)

    def tocsr(self) -> CSR:
        """The synapses grouped by source, each with a weight of its own."""
        from ._stored import CSR

        sources, targets = self._native.synapses()
        order = np.argsort(sources, kind="stable")
        indptr = np.searchsorted(sources[order], np.arange(self.shape[0] + 1))
        return CSR(
            (self._numeric().synapse_weights()[order], targets[order], indptr), shape=self.shape
        )

    def tocsc(self) -> CSC:
        """The synapses grouped by target."""
        return self.T.tocsr().transpose()  # type: ignore[return-value]

    def to_scipy(self) -> Any:
        """Returns the matrix as a ``scipy.sparse.csr_array``."""
        import scipy.sparse

        rows = self.tocsr()
        return scipy.sparse.csr_array((rows.data.copy(), rows.indices, rows.indptr), self.shape)

    def __matmul__(self, x: Any) -> Any:
        if _is_traced(x):
            raise TypeError(
                "inside a step the batch comes first; write x @ matrix.T for matrix @ x"
            )
        return core.matrix_times(self._numeric(), _activity(x))

    def __rmatmul__(self, x: Any) -> Any:
        if not _is_traced(x):
            return core.times_matrix(_activity(x), self._numeric())
        if self._traced_data is None:
            return Value(core.sparse_matmul(unwrap(x), self._native))
        return Value(core.weighted_matmul(unwrap(x), self._native, self._traced_weights()))

    __array_ufunc__ = None  # So that `array @ matrix` comes here.

    def gradients(self, x: Any, output_grads: ArrayLike) -> tuple[Array, Array]:
        """The gradients of ``x @ self`` for x and for `data`, given that of its result.

        Silent entries of x get one too, as if the product were linear in them.
        """
        given = as_array(output_grads, "output_grads")
        for_x, for_weights = core.matmul_gradients(_activity(x), self._numeric(), given)
        return for_x, self._shaped(for_weights)

    def update_on_pre(
        self,
        pre_spike: Any,
        post_trace: Any,
        w_min: float | None = None,
        w_max: float | None = None,
        *,
        inplace: bool = False,
    ) -> Self:
        """Adds ``post_trace[j]`` to each synapse (i, j) of an active source i.

        Only the weights that it changes are kept within the bounds. With `inplace` it costs only
        those synapses; otherwise it returns a copy. Inside a step, the weights must be a `State`
        for `inplace`, and each sample has its own. It passes no gradient.
        """
        return self._updated(False, pre_spike, post_trace, (w_min, w_max), inplace)

    def update_on_post(
        self,
        pre_trace: Any,
        post_spike: Any,
        w_min: float | None = None,
        w_max: float | None = None,
        *,
        inplace: bool = False,
    ) -> Self:
        """Adds ``pre_trace[i]`` to each synapse (i, j) of an active target j.

        The other arguments are those of `update_on_pre`.
        """
        return self._updated(True, post_spike, pre_trace, (w_min, w_max), inplace)

    def _updated(
        self, on_post: bool, spikes: Any, trace: Any, limits: tuple[Any, Any], inplace: bool
    ) -> Self:
        bounds = core.WeightBounds(*(_checks.optional(_checks.real, "a bound", x) for x in limits))
        inplace = _checks.flag("inplace", inplace)
        if self._traced_data is None and not _is_traced(spikes) and not _is_traced(trace):
            result = self if inplace else self.with_data(self.data)
            native = result._native.transposed() if on_post else result._native
            core.update_weights(native, _activity(spikes), as_array(trace, "the trace"), bounds)
            return result
        if inplace and not isinstance(self._traced_data, State):
            raise TypeError("only a State changes within a step; make the weights one")
        native = self._native.transposed() if on_post else self._native
        updated = Value(
            core.plastic(native, self._traced_weights(), unwrap(spikes), unwrap(trace), bounds)
        )
        if not inplace:
            return self.with_data(updated)
        self._traced_data.value = updated
        return self

    def dt2t(self, y: ArrayLike, w: ArrayLike) -> Array:
        """Multiplies each synapse's entry of `w` by its source's entry of `y`, batched or not."""
        per_neuron, per_synapse = as_array(y, "y"), as_array(w, "w")
        sources = self._shaped(self._native.synapses()[0])
        if per_neuron.shape[-1:] != self.shape[:1]:
            raise ValueError(f"y has shape {per_neuron.shape}; give a last axis of {self.shape[0]}")
        return per_synapse * per_neuron[..., sources]

    def dt2t_transposed(self, y: ArrayLike, w: ArrayLike) -> Array:
        """Multiplies each synapse's entry of `w` by its target's entry of `y`, batched or not."""
        return self.T.dt2t(y, w)

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__ = _arithmetic(operator.sub)
    __rsub__ = _arithmetic(operator.sub, reflected=True)
    __truediv__ = _arithmetic(operator.truediv)
    __rtruediv__ = _arithmetic(operator.truediv, reflected=True)

    def __neg__(self) -> Self:
        return self * -1

    def __abs__(self) -> Self:
        return self._apply(lambda weights, _: abs(weights), 0)

    def _apply(self, operation: Callable[[Any, Any], Any], other: Any) -> Self:
        if isinstance(other, Connectivity):
            ends = zip(self._native.synapses(), other._native.synapses(), strict=True)
            if self.shape != other.shape or not all(np.array_equal(a, b) for a, b in ends):
                raise ValueError("the matrices list different synapses; combine them in SciPy")
            other = (
                other.data
                if other._traced_data is not None
                else self._shaped(other._native.synapse_weights())
            )
        return self.with_data(operation(self.data, other))

    def _shaped(self, per_synapse: Array) -> Array:
        return per_synapse

    def _traced_weights(self) -> core.Value:
        return unwrap(self.data)

    def _numeric(self) -> core.Connectivity:
        if self._traced_data is not None:
            raise TypeError("the weights live in a learner; pass its values to with_data first")
        return self._native

    def _parts(self) -> dict[str, Any]:
        return {"data": self._traced_data}

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape})"


def _is_traced(x: object) -> bool:
    return isinstance(x.value if isinstance(x, EventArray) else x, Traced)


def _activity(x: object) -> core.Activity:
    if isinstance(x, Connectivity):
        raise TypeError("two matrices of synapses cannot be multiplied; convert one with todense")
    return activity_of(x)
