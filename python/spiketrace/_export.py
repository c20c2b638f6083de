"""NIR in both directions, and C."""

import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

from . import _checks
from ._checks import FilePath
from ._flags import errors_without_flags
from ._learner import Learner
from ._native import core
from ._pickling import remember
from .nn._built_in import BuiltIn


class NirModel(BuiltIn):
    """A NIR graph. `inputs` is the shape to compile it for, and each node can be recorded."""

    inputs: tuple[int | str, ...]


def _stepping(dt: float | None, reset: str | None) -> tuple[float | None, str | None]:
    return _checks.optional(_checks.real, "dt", dt), _checks.optional(_checks.text, "reset", reset)


def from_nir(path: FilePath, *, dt: float | None = None, reset: str | None = None) -> NirModel:
    """Reads a NIR graph as a model whose weights and biases train.

    Args:
        dt: The seconds in a step, which NIR leaves open. A file that spiketrace wrote has its own.
        reset: "zero", "subtract" (before the next step's leak), or "subtract_after_leak", which is
            snnTorch's default. By default the file's, or else zero.
    """
    path, stepping = _checks.path(path), _stepping(dt, reset)
    with errors_without_flags():
        native, inputs, doubts = core.from_nir(path, *stepping)
    remember(native, _from_nir_bytes, Path(path).read_bytes(), *stepping)
    for doubt in doubts:
        warnings.warn(doubt.decode(errors="replace"), stacklevel=2)
    model = NirModel(native)
    model.inputs = ("batch", *inputs)
    return model


def _from_nir_bytes(content: bytes, dt: float | None, reset: str | None) -> core.Module:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.nir")
        path.write_bytes(content)
        native = core.from_nir(path, dt, reset)[0]
    remember(native, _from_nir_bytes, content, dt, reset)
    return native


def to_nir(
    learner: Learner, path: FilePath, *, dt: float | None = None, reset: str = "zero"
) -> None:
    """Writes the model exactly, for steps of `dt` seconds and LIF nodes that `reset` so.

    By default `dt` is that of the model's binning, or else 1e-4.
    A ValueError names whatever NIR cannot hold.
    """
    native = _checks.instance("learner", learner, Learner)._native
    with errors_without_flags({"--reset": "reset="}):
        core.to_nir(native, _checks.path(path), *_stepping(dt, reset))


@dataclass(frozen=True)
class Footprint:
    """The memory that the arrays of an exported C file take on a processor of 32 bits.

    Attributes:
        flash: Bytes of constants and of initial values. The code comes on top.
        ram: Bytes of variables. The stack comes on top.
    """

    flash: int
    ram: int


_C_ARGUMENTS = {
    "--fraction-bits": "fraction_bits",
    "--input-fraction-bits": "input_fraction_bits",
    "--int8": "int8=True",
    "--learn": "learn=True",
}


def to_c(
    learner: Learner,
    path: FilePath,
    *,
    name: str = "model",
    learn: bool = False,
    int8: bool = False,
    fraction_bits: int | None = None,
    input_fraction_bits: int | None = None,
) -> Footprint:
    """Writes the model as one C99 file that needs no heap, and returns the memory that it takes.

    A ValueError names whatever the file cannot hold.

    Args:
        name: Begins each name in the file.
        learn: Adds a function that learns online, by the learner's rule and loss.
        int8: Computes in integers alone, with weights of 8 bits and states in fixed point. Such a
            file cannot learn. ``compile(int8=True)`` trains a model for it.
        fraction_bits: For `int8`, how many of a state's 30 bits come after the point. The default,
            16, gives numbers up to 16,384 in steps of 1 / 65,536.
        input_fraction_bits: The same for an input's 15 bits. The default, 0, suits spikes and
            their counts.
    """
    native = _checks.instance("learner", learner, Learner)._native
    with errors_without_flags(_C_ARGUMENTS):
        flash, ram = core.to_c(
            native,
            _checks.path(path),
            _checks.text("name", name),
            _checks.flag("learn", learn),
            _checks.flag("int8", int8),
            _checks.optional(_checks.integer, "fraction_bits", fraction_bits),
            _checks.optional(_checks.integer, "input_fraction_bits", input_fraction_bits),
        )
    return Footprint(flash, ram)
