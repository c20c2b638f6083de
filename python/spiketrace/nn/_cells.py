"""Recurrent cells that do not spike. Each named map is a `Linear`, and takes its options."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from ._built_in import BuiltIn
from ._linear import LinearOptions, weighted, widths

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Cell(BuiltIn):
    _kind: ClassVar[str]

    def __init__(
        self, inputs: int, size: int, *, seed: int | None = None, **options: Unpack[LinearOptions]
    ) -> None:
        super().__init__(weighted(self._kind, widths(inputs, size), seed, options))


class Rnn(_Cell):
    """h = tanh(candidate([x, h']))"""

    _kind = "rnn"


class Gru(_Cell):
    """A gated recurrent unit.

    g = sigmoid(update([x, h'])), r = sigmoid(reset([x, h'])) and
    h = (1 - g) h' + g tanh(candidate([x, r h'])).
    """

    _kind = "gru"


class Mgu(_Cell):
    """The minimal gated unit: a `Gru` whose r is its g."""

    _kind = "mgu"


class Lstm(_Cell):
    """Long short-term memory, with every map taken of [x, h'].

    c = sigmoid(forget + 1) c' + sigmoid(input) tanh(candidate), then h = sigmoid(output) tanh(c).
    """

    _kind = "lstm"


class UrLstm(_Cell):
    """An `Lstm` with a refined forget gate.

    f = sigmoid(forget + forget_bias), r = sigmoid(refine - forget_bias) and
    g = 2 r f + (1 - 2 r) f^2; then c = g c' + (1 - g) tanh(candidate).
    """

    _kind = "ur_lstm"


class MinimalRnn(_Cell):
    """z = tanh(candidate(x)), f = sigmoid(forget([z, h'])) and h = f h' + (1 - f) z."""

    _kind = "minimal_rnn"


class MinGru(_Cell):
    """g = sigmoid(update(x)) and h = (1 - g) h' + g candidate(x)."""

    _kind = "min_gru"


class MinLstm(_Cell):
    """h = (f h' + i candidate(x)) / (f + i), for f = sigmoid(forget(x)), i = sigmoid(input(x))."""

    _kind = "min_lstm"


class Cfn(_Cell):
    """h = sigmoid(forget([x, h'])) tanh(h') + sigmoid(input([x, h'])) tanh(candidate(x))"""

    _kind = "cfn"


class Lru(_Cell):
    """The linear recurrent unit, whose state is complex and whose output is as wide as its input.

    state = exp(-exp(nu_log) + i exp(theta_log)) state' + exp(gamma_log) (real(x) + i imaginary(x)),
    then y = output([h, h_imaginary]) + skip x.
    """

    _kind = "lru"
