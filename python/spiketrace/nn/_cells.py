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
    """A plain recurrent cell.

        h = tanh(candidate([x, h']))

    It takes the options of `Linear`.
    """

    _kind = "rnn"


class Gru(_Cell):
    """A gated recurrent unit.

        g = sigmoid(update([x, h']))
        r = sigmoid(reset([x, h']))
        h = (1 - g) h' + g tanh(candidate([x, r h']))

    It takes the options of `Linear`.
    """

    _kind = "gru"


class Mgu(_Cell):
    """The minimal gated unit: a `Gru` whose update gate g also serves as the reset gate r."""

    _kind = "mgu"


class Lstm(_Cell):
    """Long short-term memory. Each gate, and the candidate, is a `Linear` of [x, h'].

        c = sigmoid(forget + 1) c' + sigmoid(input) tanh(candidate)
        h = sigmoid(output) tanh(c)

    It takes the options of `Linear`.
    """

    _kind = "lstm"


class UrLstm(_Cell):
    """An `Lstm` with a refined forget gate.

        f = sigmoid(forget + forget_bias)
        r = sigmoid(refine - forget_bias)
        g = 2 r f + (1 - 2 r) f^2
        c = g c' + (1 - g) tanh(candidate)

    It takes the options of `Linear`.
    """

    _kind = "ur_lstm"


class MinimalRnn(_Cell):
    """A recurrent cell with one gate.

        z = tanh(candidate(x))
        f = sigmoid(forget([z, h']))
        h = f h' + (1 - f) z

    It takes the options of `Linear`.
    """

    _kind = "minimal_rnn"


class MinGru(_Cell):
    """A `Gru` reduced to one gate, which sees only the input.

        g = sigmoid(update(x))
        h = (1 - g) h' + g candidate(x)

    It takes the options of `Linear`.
    """

    _kind = "min_gru"


class MinLstm(_Cell):
    """An `Lstm` reduced to two gates, which see only the input.

        f = sigmoid(forget(x))
        i = sigmoid(input(x))
        h = (f h' + i candidate(x)) / (f + i)

    It takes the options of `Linear`.
    """

    _kind = "min_lstm"


class Cfn(_Cell):
    """The chaos-free network.

        h = sigmoid(forget([x, h'])) tanh(h') + sigmoid(input([x, h'])) tanh(candidate(x))

    It takes the options of `Linear`.
    """

    _kind = "cfn"


class Lru(_Cell):
    """The linear recurrent unit, whose state is complex and whose output is as wide as its input.

        state = exp(-exp(nu_log) + i exp(theta_log)) state'
                + exp(gamma_log) (real(x) + i imaginary(x))
        y = output([h, h_imaginary]) + skip x

    It takes the options of `Linear`.
    """

    _kind = "lru"
