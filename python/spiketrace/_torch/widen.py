"""Makes torch compute in float64, and with the same "random" numbers as a model under check."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

from .model import FIXED_DRAWS

#: The narrow types, each with the method that converts to it.
_CASTS = {
    torch.float32: torch.Tensor.float,
    torch.float16: torch.Tensor.half,
    torch.bfloat16: torch.Tensor.bfloat16,
}


def name_of(operator: Any) -> str:
    """Such as "add", for both add.Tensor and add_.Scalar."""
    name = operator.overloadpacket.__name__
    return name if name.endswith("__") else name.removesuffix("_")


def in_schema_order(operator: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
    """All the arguments, with defaults for those that were left out."""
    rest = [one for one in operator._schema.arguments[len(args) :] if not one.is_out]
    return [*args, *(kwargs.get(one.name, one.default_value) for one in rest)]


def _widened(argument: Any) -> Any:
    if isinstance(argument, torch.dtype) and argument in _CASTS:
        return torch.float64
    if isinstance(argument, torch.Tensor) and argument.dtype in _CASTS:
        return argument.double()
    return argument


def normal_arguments(arguments: Sequence[Any]) -> Sequence[Any]:
    """The mean and the deviation. Only the form that works in place has four arguments."""
    return arguments[1:3] if len(arguments) == 4 else arguments[:2]


def _fixed_draws(name: str, arguments: list[Any]) -> Any:
    """What the operator gives if all its draws are those of FIXED_DRAWS, or None."""
    uniform = FIXED_DRAWS["uniform"]
    if name == "bernoulli":
        chance = arguments[1] if isinstance(arguments[1], float | torch.Tensor) else arguments[0]
        return chance > uniform
    if name == "uniform":
        return arguments[1] + uniform * (arguments[2] - arguments[1])
    if name == "normal":
        mean, deviation = normal_arguments(arguments)
        return mean + deviation * FIXED_DRAWS["normal"]
    return {"rand": uniform, "randn": FIXED_DRAWS["normal"]}.get(name.removesuffix("_like"))


def _lost_by_widening(operator: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> str | None:
    first = args[0] if args else None
    if not isinstance(first, torch.Tensor) or not first.is_floating_point():
        return None
    if operator._schema.is_mutable and first.dtype in _CASTS:
        return "it writes to a tensor that the module does not hold; keep that in an attribute"
    if name_of(operator) == "_to_copy" and kwargs.get("dtype") in (torch.float16, torch.bfloat16):
        return f"rounding to {kwargs['dtype']} has no counterpart here; leave it out"
    return None


class Disguise(TorchFunctionMode):  # type: ignore[misc]
    """Lets float64 pass for the module's own type, so that it takes the same paths and epsilons.

    `watch` is shown each call that the dispatcher might not see.
    """

    def __init__(self, dtype: torch.dtype, watch: Callable[..., None] | None = None) -> None:
        super().__init__()
        self._dtype, self._watch = dtype, watch

    def __torch_function__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = dict(kwargs or {})
        if self._watch is not None:
            self._watch(function, args)
        # A conversion to a tensor's own type gives that very tensor, which may then be written to.
        if function is _CASTS.get(self._dtype):
            function = torch.Tensor.double
        elif function in (torch.Tensor.to, torch.Tensor.type, torch.as_tensor):
            args, kwargs = tree_map(self._as_wide, (args, kwargs))
        elif function in (torch.rms_norm, torch.nn.functional.rms_norm):
            *args, eps = (*args, kwargs.pop("eps", None)) if len(args) < 4 else args
            kwargs["eps"] = torch.finfo(self._dtype).eps if eps is None else eps
        result = function(*args, **kwargs)
        return self._dtype if result is torch.float64 else result

    def _as_wide(self, argument: Any) -> Any:
        return torch.float64 if argument is self._dtype else argument


class Widened(TorchDispatchMode):  # type: ignore[misc]
    """In float32, two correct programs soon disagree on a spike, and then on all that follows."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise torch imports its compiler, which takes seconds."""
        return False

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if (reason := _lost_by_widening(operator, args, kwargs)) is not None:
            self.refuse(operator, reason)
        return self.run(operator, *tree_map(_widened, (args, kwargs)))

    def refuse(self, operator: Any, reason: str) -> None:
        """A trial goes on, so that the trace can say where the operator is."""

    def run(self, operator: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        result = operator(*args, **kwargs)
        if torch.Tag.nondeterministic_seeded in operator.tags:
            draws = _fixed_draws(name_of(operator), in_schema_order(operator, args, kwargs))
            if draws is not None:
                result.copy_(torch.as_tensor(draws, dtype=torch.float64))
        # A tensor that was made with the default type could later be written in place.
        is_new = isinstance(result, torch.Tensor) and not operator._schema.is_mutable
        return _widened(result) if is_new else result


def differs(found: Any, expected: Any) -> float | None:
    """The largest difference, relative to the largest entry, if it is more than rounding."""
    found, expected = torch.as_tensor(found), torch.as_tensor(expected)
    error = float((found - expected).abs().max())
    scale = float(expected.abs().max())
    if error <= 1e-6 * scale + 1e-12:
        return None
    return error / scale if scale > 0 else math.inf
