"""Layers that apply weights, and hold no state."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, TypedDict

from numpy.typing import ArrayLike

from .. import _checks
from .._arrays import as_array
from .._native import core
from .._operators import Sizes, conv_options
from ._built_in import BuiltIn

if TYPE_CHECKING:
    from typing_extensions import Unpack


class LinearOptions(TypedDict, total=False):
    bias: bool
    weight_scale: float
    standardize: bool
    signs: ArrayLike | None
    mask: ArrayLike | None


class Linear(BuiltIn):
    """y = x @ weight + bias

    Args:
        bias: True by default. It starts at 0.
        weight_scale: Weights start normal, with deviation ``weight_scale / sqrt(inputs)``. 1 by
            default.
        standardize: Gives each output's weights mean 0 and norm 1, times a trained ``gain``.
        signs: Then uses ``abs(weight) * signs``, so that no synapse changes its sign.
        mask: Then multiplies the weights.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        seed: int | None = None,
        **options: Unpack[LinearOptions],
    ) -> None:
        super().__init__(core.linear(*sizes(inputs, outputs, seed), linear_options(**options)))


class GroupedLinear(BuiltIn):
    """A `Linear`, with its options, for each group of an input [batch, groups, inputs]."""

    def __init__(
        self,
        groups: int,
        inputs: int,
        outputs: int,
        *,
        seed: int | None = None,
        **options: Unpack[LinearOptions],
    ) -> None:
        count = _checks.integer("groups", groups)
        super().__init__(
            core.grouped_linear(count, *sizes(inputs, outputs, seed), linear_options(**options))
        )


class LowRankLinear(BuiltIn):
    """y = x @ (down @ weight) + bias, where ``down`` is [inputs, rank]. Options are `Linear`'s."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        rank: int,
        *,
        seed: int | None = None,
        **options: Unpack[LinearOptions],
    ) -> None:
        rank = _checks.integer("rank", rank)
        super().__init__(
            core.low_rank_linear(rank, *sizes(inputs, outputs, seed), linear_options(**options))
        )


class _Conv(BuiltIn):
    _axes: ClassVar[int]

    def __init__(
        self,
        channels: int,
        outputs: int,
        kernel: Sizes,
        *,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        seed: int | None = None,
        **options: Unpack[LinearOptions],
    ) -> None:
        offsets = _checks.integers("kernel", kernel)
        if len(offsets) not in (1, self._axes):
            raise ValueError(f"kernel is {offsets}; give one size, or {self._axes}")
        super().__init__(
            core.conv_layer(
                offsets * (self._axes // len(offsets)),
                conv_options(stride, padding, dilation, groups),
                *sizes(channels, outputs, seed),
                linear_options(**options),
            )
        )


class Conv1d(_Conv):
    """`spiketrace.conv` of [batch, length, channels], plus a bias. Options are `Linear`'s."""

    _axes = 1


class Conv2d(_Conv):
    """As `Conv1d`, for [batch, height, width, channels]."""

    _axes = 2


class Conv3d(_Conv):
    """As `Conv1d`, for [batch, depth, height, width, channels]."""

    _axes = 3


class Embedding(BuiltIn):
    """y = weight[x]. Its entries start with deviation 1."""

    def __init__(self, entries: int, size: int, *, seed: int | None = None) -> None:
        super().__init__(core.embedding_layer(*sizes(entries, size, seed)))


def sizes(inputs: int, outputs: int, seed: int | None) -> tuple[int, int, int]:
    return (
        _checks.integer("inputs", inputs),
        _checks.integer("outputs", outputs),
        _checks.seed(seed),
    )


def linear_options(
    bias: bool = True,
    weight_scale: float = 1,
    standardize: bool = False,
    signs: ArrayLike | None = None,
    mask: ArrayLike | None = None,
) -> core.LinearOptions:
    return core.LinearOptions(
        _checks.flag("bias", bias),
        _checks.real("weight_scale", weight_scale),
        _checks.flag("standardize", standardize),
        None if signs is None else as_array(signs, "signs"),
        None if mask is None else as_array(mask, "mask"),
    )
