"""Tries a module out, to find the inputs on which to trace it and to check it."""

from dataclasses import replace

import torch

from .calling import Caller
from .nodes import RefusalError
from .widen import differs

#: Primes, so that no other axis is likely to be as long.
_TRACED_STEPS, _TRACED_SAMPLES = 37, 3
_CHECKED_STEPS, _CHECKED_SAMPLES = 47, 2
#: How a module says that an input is not for it.
_OBJECTIONS = (ValueError, RuntimeError, IndexError, AssertionError)


def fitted(caller: Caller, example: torch.Tensor) -> Caller:
    """A module that makes [time, batch, ...] of [batch, ...] shows that input at every step."""
    if caller.sequence or caller.takes_state():
        return caller
    x = _resized(example, 1, max(example.shape[1], 2))[0]
    try:
        with caller.widened(), torch.no_grad():
            shape = caller.on_one_input(x).shape
    except _OBJECTIONS:
        return caller
    return replace(caller, repeats_input=shape[:1] != shape[1:2] == x.shape[:1])


def usable_inputs(caller: Caller, example: torch.Tensor) -> list[torch.Tensor]:
    """One to trace, and one more to check with, if the module takes any.

    A module may insist on the example's length or batch size, so other sizes are only tried. Where
    it takes them, they show whether its arithmetic depends on them.
    """
    free_steps = 1 if caller.repeats_input else _TRACED_STEPS
    own_steps = len(example) if caller.sequence else free_steps
    own_samples = max(example.shape[1], 2)
    sizes = [(t, n) for n in (_TRACED_SAMPLES, own_samples) for t in (free_steps, own_steps)]
    for steps, samples in dict.fromkeys(sizes):
        traced = _resized(example, steps, samples)
        if (outputs := outputs_for(caller, traced)) is not None:
            break
    else:
        raise _failure(caller, traced)
    again = outputs_for(caller, traced)
    if again is None or differs(again, outputs):
        raise RefusalError(
            "it gives other outputs when it is run again on the same input; keep its states in "
            "attributes and not in a closure or a global, and draw random numbers with torch"
        )

    steps = max(_CHECKED_STEPS, own_steps) if steps == _TRACED_STEPS else steps
    samples = _CHECKED_SAMPLES if samples == _TRACED_SAMPLES else samples
    mild = _resized(example, steps, samples)
    # An example of zeros would make no neuron fire.
    generator = torch.Generator().manual_seed(0)
    strong = 3 * torch.rand(mild.shape, generator=generator, dtype=mild.dtype) ** 4
    for x in strong, mild, _resized(example, own_steps, own_samples):
        if outputs_for(caller, x) is not None:
            return [traced, x]
    return [traced]


def outputs_for(caller: Caller, x: torch.Tensor, in_eval_mode: bool = False) -> torch.Tensor | None:
    """None if the module objects to the input, or makes NaN or infinity of it."""
    try:
        with caller.widened(), torch.no_grad():
            if in_eval_mode:
                caller.module.eval()
            outputs = caller.on_sequence(x).double()
    except _OBJECTIONS:
        return None
    return outputs if outputs.isfinite().all() else None


def _resized(x: torch.Tensor, steps: int, samples: int) -> torch.Tensor:
    """The example's rows again and again, each a little smaller, so that nothing ties."""
    rows = x.flatten(0, 1)
    generator = torch.Generator().manual_seed(steps)
    picked = rows[torch.randint(len(rows), (steps, samples), generator=generator)]
    return picked * (1 - torch.rand(picked.shape, generator=generator, dtype=x.dtype) / 64)


def _failure(caller: Caller, x: torch.Tensor) -> RefusalError:
    """Why the module does not take an input like its example."""
    remedy = "give an example that it can run"
    try:
        with caller.widened(), torch.no_grad():
            caller.on_sequence(x)
    except (RuntimeError, IndexError, AssertionError) as error:
        rows = f"rows of shape {list(x.shape[2:])}"
        return RefusalError(f"on the example, with {rows}, it fails with '{error}'; {remedy}")
    return RefusalError(f"on the example, its output is NaN or infinite; {remedy}")
