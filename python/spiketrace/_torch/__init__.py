"""To and from PyTorch, which is imported only when one of these functions is called.

An import goes through these files in turn:

    borrow, calling     run the module on a short sequence, and leave it as it was
    trials              finds the sizes of input that it takes
    recorder            writes down each operator that torch runs, as the nodes of nodes.py
    axes                cuts those that span the sequence into steps
    roll                finds the step that repeats, and its states
    axes                reduces that step to one sample
    program, model      list it, and run it as an ordinary step
    check               compares its outputs and gradients with torch's
"""

import importlib
from typing import Any

from .. import _checks
from .._learner import Learner
from .model import TorchModel


def _torch() -> Any:
    try:
        return importlib.import_module("torch")
    except ImportError as error:
        raise ImportError('this needs PyTorch; pip install "spiketrace[torch]"') from error


def from_torch(
    module: Any, example: Any, *, sequence: bool = False, output: int = 0, batch_first: bool = False
) -> TorchModel:
    """Imports a `torch.nn.Module`, and leaves it as it is.

    The outputs and gradients are compared with torch's. A ValueError names whatever cannot be
    imported. Parameters keep their names and shapes, and those that need no gradient become
    constants.

    Args:
        example: One step's input, [batch, ...]. If `forward` loops over time with that one input,
            give the learner the same at every step.
        sequence: `forward` loops over time itself, and `example` is [time, batch, ...].
        output: Which of them to take, if `forward` returns several things.
        batch_first: That sequence is [batch, time, ...], in and out. A learner's never is.
    """
    torch = _torch()
    from .calling import Caller
    from .importer import import_module

    _checks.instance("module", module, torch.nn.Module)
    sequence = _checks.flag("sequence", sequence)
    if _checks.flag("batch_first", batch_first) and not sequence:
        raise ValueError("batch_first is about a sequence; give sequence=True too")
    try:
        x = torch.as_tensor(example).to_dense()
    except (TypeError, ValueError, RuntimeError):
        _checks.refuse("the example", example, "one tensor or array")
    if x.ndim < 2 + sequence or x.numel() == 0:
        wanted = "[time, batch, features...]" if sequence else "[batch, features...]"
        hint = ", or no sequence=True if forward repeats one input" if sequence else ""
        raise ValueError(f"the example has shape {list(x.shape)}; give {wanted}{hint}")
    if batch_first:
        x = x.transpose(0, 1)
    elif not sequence:
        x = x[None]
    reals = [one.dtype for one in module.parameters() if one.is_floating_point()]
    dtype = reals[0] if reals else torch.get_default_dtype()
    caller = Caller(module, _checks.integer("output", output), sequence, batch_first, dtype)
    return import_module(caller, x)


def to_torch(learner: Any, module: Any) -> None:
    """Writes the learner's parameters into the module's own, of the same names.

    They must match all those of the module that need a gradient. Otherwise none is written.
    In place of the learner, it takes a `torch_layer`, which has the latest values while it trains.
    """
    torch = _torch()
    from .layer import Layer

    if isinstance(learner, Layer):
        learner = learner.update_learner()
    facts = _checks.instance("learner", learner, Learner)._native.parameter_facts()
    values = {k: v for k, v in learner.parameters().items() if not facts[k].is_of_rule}
    targets = dict(_checks.instance("module", module, torch.nn.Module).named_parameters())
    remedy = "give the module that was imported"
    for name, target in targets.items():
        if target.requires_grad and name not in values:
            raise ValueError(f"the learner has no parameter '{name}'; {remedy}")
    for name, array in values.items():
        if name not in targets:
            raise ValueError(f"the module has no parameter '{name}'; {remedy}")
        if targets[name].shape != array.shape:
            shapes = f"{list(array.shape)} here and {list(targets[name].shape)} in the module"
            raise ValueError(f"'{name}' has shape {shapes}; {remedy}")
    with torch.no_grad():
        for name, array in values.items():
            targets[name].copy_(torch.from_numpy(array))


def torch_layer(learner: Learner, *, carry: bool = False) -> Any:
    """A `torch.nn.Module` that runs the learner on [time, batch, ...], anywhere in a torch model.

    Its parameters are torch's, for torch's optimisers, and their gradient is the rule's. The layer
    hands them to the learner at each call, and at `update_learner()`, which returns the learner.

    Args:
        carry: Each call continues the learner's stream, with its traces, until `reset()`.
    """
    _torch()
    from .layer import Layer

    return Layer(_checks.instance("learner", learner, Learner), _checks.flag("carry", carry))
