"""NIR in both directions, and C."""

import tempfile
import warnings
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


def to_c(learner: Learner, path: FilePath, *, name: str = "model", learn: bool = False) -> None:
    """Writes one C99 file that needs no heap. With `learn`, it also learns online."""
    native = _checks.instance("learner", learner, Learner)._native
    with errors_without_flags():
        core.to_c(
            native, _checks.path(path), _checks.text("name", name), _checks.flag("learn", learn)
        )
