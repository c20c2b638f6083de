"""Runs the user's own module without changing it.

A deep copy would not do: closures and hooks still point at the original, and snnTorch resets its
neurons through a list of the originals.
"""

import contextlib
import copy
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch

from .libraries import LIBRARIES, all_snntorch_neurons, package_of, reset


def gradient_hooks(parameter: torch.Tensor) -> list[Any]:
    return list((parameter._backward_hooks or {}).values()) if parameter.requires_grad else []


@contextlib.contextmanager
def borrowed(module: torch.nn.Module) -> Iterator[dict[str, torch.Tensor]]:
    """Inside, the module is freshly reset, and holds float64 copies of its tensors on the CPU.

    It gives the copies that want a gradient but are no parameters of the module, by attribute.
    """
    own = _holders(module)
    others = [one for one in all_snntorch_neurons() if id(one) not in own]
    saved = [(one, dict(vars(one))) for one in (*others, *(one for _, one in own.values()))]
    parameters = {id(parameter) for parameter in module.parameters()}
    copies: dict[int, torch.Tensor] = {}
    unregistered: dict[str, torch.Tensor] = {}

    def widen(tensor: torch.Tensor, name: str) -> torch.Tensor:
        if id(tensor) not in copies:
            copies[id(tensor)] = _wide_copy(tensor)
            if copies[id(tensor)].requires_grad and id(tensor) not in parameters:
                unregistered[name] = copies[id(tensor)]
        return copies[id(tensor)]

    with torch.random.fork_rng(devices=[]), torch.inference_mode(False), torch.enable_grad():
        try:
            for neuron in others:
                vars(neuron).update(_copied(vars(neuron), "", lambda tensor, _: tensor))
            for path, holder in own.values():
                vars(holder).update(_copied(vars(holder), path, widen))
            for part in module.modules():
                reset(part)
            yield unregistered
        finally:
            for holder, attributes in saved:
                vars(holder).clear()
                vars(holder).update(attributes)


def _holders(module: torch.nn.Module) -> dict[int, tuple[str, Any]]:
    """By id, with their paths: the submodules, and the user's own objects in their attributes."""
    holders = {}
    for path, part in module.named_modules():
        holders[id(part)] = path, part
        for name, held in vars(part).items():
            if _is_helper(held):
                holders.setdefault(id(held), (f"{path}.{name}".lstrip("."), held))
    return holders


def _is_helper(held: Any) -> bool:
    is_users = package_of(type(held)) not in LIBRARIES | sys.stdlib_module_names
    is_plain = is_users and not isinstance(held, type | torch.Tensor) and hasattr(held, "__dict__")
    return is_plain or type(held) is types.SimpleNamespace


def _copied(held: Any, path: str, convert: Callable[[torch.Tensor, str], torch.Tensor]) -> Any:
    """Containers are copied too, since a forward may fill them."""

    def copied(key: Any, value: Any) -> Any:
        return _copied(value, f"{path}.{key}".lstrip("."), convert)

    if isinstance(held, torch.Tensor):
        return convert(held, path)
    if isinstance(held, dict):
        entries = copy.copy(held)
        for key, value in held.items():
            entries[key] = copied(key, value)
        return entries
    if isinstance(held, tuple) and hasattr(held, "_asdict"):
        return held._make(copied(*field) for field in held._asdict().items())  # type: ignore[attr-defined]
    if type(held) in (list, tuple):
        return type(held)(copied(*entry) for entry in enumerate(held))
    return copy.copy(held) if type(held).__module__ == "collections" else held


def _wide_copy(tensor: torch.Tensor) -> torch.Tensor:
    if torch.nn.parameter.is_lazy(tensor):
        raise ValueError("the module has lazy layers with no shapes yet; call it once first")
    dtype = torch.float64 if tensor.is_floating_point() else tensor.dtype
    values = tensor.detach().to("cpu", dtype, copy=True)
    if not isinstance(tensor, torch.nn.Parameter):
        return values.requires_grad_(tensor.requires_grad and tensor.is_leaf)
    values = torch.nn.Parameter(values, tensor.requires_grad)
    for hook in gradient_hooks(tensor):
        values.register_hook(hook)
    return values
