"""What an import knows of the libraries of neurons. It imports none of them."""

import sys
from typing import Any

import torch

#: How each library returns a neuron to its first state.
_RESETS = {"snntorch": "reset_mem", "spikingjelly": "reset", "sinabs": "reset_states"}
#: The base classes of what should remember earlier steps.
_NEURONS = {
    ("snntorch", "SpikingNeuron"),
    ("spikingjelly", "BaseNode"),
    ("sinabs", "StatefulLayer"),
    ("norse", "SNNCell"),
    ("norse", "SNNRecurrentCell"),
    ("torch", "RNNCellBase"),
}
LIBRARIES = frozenset(library for library, _ in _NEURONS)


def package_of(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def is_from(module: torch.nn.Module, library: str) -> bool:
    return any(package_of(kind) == library for kind in type(module).__mro__)


def is_neuron(module: torch.nn.Module) -> bool:
    return any((package_of(kind), kind.__name__) in _NEURONS for kind in type(module).__mro__)


def reset(module: torch.nn.Module) -> None:
    for library, method in _RESETS.items():
        if is_from(module, library) and hasattr(module, method):
            getattr(module, method)()


def all_snntorch_neurons() -> list[Any]:
    """`snntorch.utils.reset` reaches those of every network."""
    snntorch = sys.modules.get("snntorch")
    return list(snntorch.SpikingNeuron.instances) if snntorch else []
