"""Layers that apply weights, and hold no state."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, TypedDict

from numpy.typing import ArrayLike

from .. import _checks
from .._native import core
from .._operators import Sizes
from ._built_in import BuiltIn, plain_layer
from ._options import build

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
        standardize: Gives each output's weights mean 0 and norm 1, times a trained ``gain``. False
            by default.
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
        super().__init__(weighted("linear", widths(inputs, outputs), seed, options))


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
        sizes = [_checks.integer("groups", groups), *widths(inputs, outputs)]
        super().__init__(weighted("grouped_linear", sizes, seed, options))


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
        sizes = [*widths(inputs, outputs), _checks.integer("rank", rank)]
        super().__init__(weighted("low_rank_linear", sizes, seed, options))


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
        sizes = [*widths(channels, outputs), *offsets * (self._axes // len(offsets))]
        given = dict(options, stride=stride, padding=padding, dilation=dilation, groups=groups)
        super().__init__(weighted("conv", sizes, seed, given))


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
        super().__init__(plain_layer("embedding_layer", *widths(entries, size), _checks.seed(seed)))


def widths(inputs: int, outputs: int) -> tuple[int, int]:
    return _checks.integer("inputs", inputs), _checks.integer("outputs", outputs)


def weighted(
    kind: str, sizes: Sequence[int], seed: int | None, options: Mapping[str, object]
) -> core.Module:
    return build(kind, sizes, _checks.seed(seed), dict(options))
