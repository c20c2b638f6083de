"""Reads from Python's stack which submodule is at work, and on which of the user's lines."""

import inspect
from collections.abc import Iterator, Mapping
from types import FrameType

import torch

from .libraries import LIBRARIES
from .nodes import Origin


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _stack() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame is not None:
        if _package(frame) != "spiketrace":
            yield frame
        frame = frame.f_back


def _name_in(names: Mapping[str, object], tensor: torch.Tensor) -> str | None:
    """It also looks into the named tuples and dicts in which some libraries keep their states."""
    for name, value in names.items():
        fields = (
            value._asdict() if isinstance(value, tuple) and hasattr(value, "_asdict") else value
        )
        if name == "state" and isinstance(fields, dict) and (field := _name_in(fields, tensor)):
            return field
        if value is tensor:
            return name
    return None


def _joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


class Frames:
    def __init__(self, module: torch.nn.Module) -> None:
        self._paths = {id(part): path for path, part in module.named_modules()}

    def origin(self, operator: str) -> Origin:
        user = next(frame for frame in _stack() if _package(frame) not in LIBRARIES)
        line = f"{user.f_code.co_filename}:{user.f_lineno}"
        module = self._module_at_work()
        if module is None:
            return Origin(operator, line=line)
        return Origin(operator, self._paths[id(module)], type(module).__name__, line)

    def attribute_name(self, tensor: torch.Tensor) -> str | None:
        """Such as "lif.mem", if the submodule at work holds the tensor."""
        module = self._module_at_work()
        if module is None:
            return None
        own = vars(module)
        name = _name_in({**own, **own["_buffers"], **own.get("_memories", {})}, tensor)
        return name and _joined(self._paths[id(module)], name)

    def variable_name(self, tensor: torch.Tensor, path: str) -> str | None:
        """The same for a variable of the code at work, if that is in the submodule `path`."""
        module = self._module_at_work()
        if module is None or self._paths[id(module)] != path:
            return None
        frame = next(frame for frame in _stack() if _package(frame) != "torch")
        name = _name_in(frame.f_locals, tensor)
        return name and _joined(path, name)

    def _module_at_work(self) -> torch.nn.Module | None:
        """The submodule whose method is innermost on the stack."""
        for frame in _stack():
            if frame.f_code.co_varnames[:1] == ("self",):
                module = frame.f_locals.get("self")
                if id(module) in self._paths:
                    return module
        return None
