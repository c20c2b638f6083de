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
    """A fully connected layer: y = x @ weight + bias. The weight is [inputs, outputs].

    `standardize`, `signs` and `mask` transform the weights, in that order.

    Args:
        bias: Whether to add a bias, which starts at 0. True by default.
        weight_scale: Weights start normal, with deviation ``weight_scale / sqrt(inputs)``. 1 by
            default.
        standardize: Gives each output's weights mean 0 and norm 1, times a trained ``gain``. False
            by default.
        signs: Uses ``abs(weight) * signs``, so that no synapse changes its sign.
        mask: Multiplies the weights, so that a 0 removes a synapse.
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
    """A separate `Linear` for each group of an input [batch, groups, inputs].

    It also takes the options of `Linear`.
    """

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
    """A `Linear` whose matrix is a product of two thin ones, and which takes the same options.

        y = x @ (down @ weight) + bias

    ``down`` is [inputs, rank].
    """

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
    """A convolution of [batch, length, channels], plus a bias.

    See `spiketrace.conv`. It also takes the options of `Linear`.
    """

    _axes = 1


class Conv2d(_Conv):
    """A convolution of [batch, height, width, channels], with the options of `Conv1d`."""

    _axes = 2


class Conv3d(_Conv):
    """A convolution of [batch, depth, height, width, channels], with the options of `Conv1d`."""

    _axes = 3


class Embedding(BuiltIn):
    """A lookup table: y = weight[x]. Its entries start with a standard deviation of 1."""

    def __init__(self, entries: int, size: int, *, seed: int | None = None) -> None:
        super().__init__(plain_layer("embedding_layer", *widths(entries, size), _checks.seed(seed)))


def widths(inputs: int, outputs: int) -> tuple[int, int]:
    return _checks.integer("inputs", inputs), _checks.integer("outputs", outputs)


def weighted(
    kind: str, sizes: Sequence[int], seed: int | None, options: Mapping[str, object]
) -> core.Module:
    return build(kind, sizes, _checks.seed(seed), dict(options))
