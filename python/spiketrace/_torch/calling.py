"""How a module is called on a sequence, in each of the ways that modules are written."""

import contextlib
import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from .borrow import borrowed
from .libraries import is_from
from .widen import Disguise, Widened

#: What a second argument of `forward` is called when it is the state that the last call returned.
_STATE_NAMES = ("state", "states", "hx", "hidden", "h", "mem", "carry")


@dataclass(frozen=True)
class Caller:
    module: torch.nn.Module
    output: int
    sequence: bool
    batch_first: bool
    #: The real type that the module is used to.
    dtype: torch.dtype
    #: Whether forward takes one input, and loops over time with it. It is then given one step.
    repeats_input: bool = False

    @contextlib.contextmanager
    def widened(self) -> Iterator[dict[str, torch.Tensor]]:
        """Borrows the module, and has torch compute in float64."""
        with borrowed(self.module) as unregistered, Disguise(self.dtype), Widened():
            yield unregistered

    def on_sequence(self, x: torch.Tensor) -> torch.Tensor:
        """[time, batch, ...] in and out."""
        if self.repeats_input:
            return self.on_one_input(x[0])
        if not self.sequence:
            return torch.stack(self.on_steps(x.unbind(), lambda y: y.clone()))
        given = x.transpose(0, 1) if self.batch_first else x
        y = self._chosen(self.module(given.clone(memory_format=torch.contiguous_format)))
        if y.shape[:2] != given.shape[:2]:
            remedy = "return torch.stack of its steps, and leave any sum over time to the loss"
            if y.shape[1:3] == given.shape[:2]:
                remedy = "since it repeats one input, give [batch, ...] and no sequence=True"
            raise ValueError(
                f"the module turns an input of shape {list(given.shape)} into {list(y.shape)}; it "
                f"must keep the axes of time and batch, so {remedy}"
            )
        return y.transpose(0, 1) if self.batch_first else y

    def on_one_input(self, x: torch.Tensor) -> torch.Tensor:
        return self._chosen(self.module(x.clone()))

    def on_steps(self, steps: Iterable[torch.Tensor], keep: Callable[..., Any]) -> list[Any]:
        """`keep` gets each output before the next step can overwrite it."""
        takes_state = self.takes_state()
        state: tuple[Any, ...] = ()
        outputs = []
        for x in steps:
            result = self.module(x.clone(), *state)
            state = self._state_in(result) if takes_state else ()
            y = self._chosen(result)
            if y.shape[:1] != x.shape[:1]:
                raise ValueError(
                    f"the module turns an input of shape {list(x.shape)} into {list(y.shape)}; it "
                    "must keep the batch axis first. If it loops over time, give sequence=True"
                )
            outputs.append(keep(y))
        return outputs

    def takes_state(self) -> bool:
        if is_from(self.module, "snntorch"):
            return False  # Its neurons also keep the state that they return.
        arguments = list(inspect.signature(self.module.forward).parameters.values())[1:]
        doubtful = [one for one in arguments if _may_be_state(one)]
        if not doubtful:
            return False
        first = doubtful[0]
        is_optional = first.kind is first.POSITIONAL_OR_KEYWORD and first.default is not first.empty
        if doubtful == arguments[:1] and is_optional and first.name in _STATE_NAMES:
            return True
        raise ValueError(
            f"forward also takes '{first.name}', which may be a state to pass on; wrap the module "
            "in one that takes only the input, or the input and state=None"
        )

    def _state_in(self, result: Any) -> tuple[Any]:
        if isinstance(self.module, torch.nn.RNNCellBase) or isinstance(result, torch.Tensor):
            return (result,)
        if len(result) != 2:
            raise ValueError(
                f"forward takes a state, and returns {len(result)} things; return (output, state)"
            )
        return (result[1],)

    def _chosen(self, result: Any) -> torch.Tensor:
        results = list(result) if isinstance(result, tuple | list) else [result]
        if not -len(results) <= self.output < len(results):
            last = len(results) - 1
            raise ValueError(f"output is {self.output}; forward's results go from 0 to {last}")
        chosen = results[self.output]
        if not isinstance(chosen, torch.Tensor):
            raise TypeError(
                f"forward's result {self.output} is a {type(chosen).__name__}; choose a tensor "
                "with output=, or return torch.stack of the steps"
            )
        if chosen.numel() == 0:
            raise ValueError(f"forward's result has shape {list(chosen.shape)}; return some values")
        return chosen


def _may_be_state(argument: inspect.Parameter) -> bool:
    if argument.name in _STATE_NAMES:
        return True
    has_no_value = argument.default is None or argument.default is argument.empty
    return has_no_value and argument.kind is argument.POSITIONAL_OR_KEYWORD
