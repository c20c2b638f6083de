"""The operators that work entry by entry, and those that make new tensors."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import torch

from ..nodes import Graph, Node, Shape, Term
from ..widen import normal_arguments
from .table import entrywise, refuse_unless, rule


def scaled(x: Term, factor: float) -> Term:
    return x if factor == 1 else x * factor


def _reflected(op: str) -> Callable[[Node, Term], Node]:
    return lambda x, y: x.graph.pointwise(op, y, x)


def _function(op: str) -> Callable[..., Node]:
    return lambda x, *others: x.apply(op, *others)


def _trunc(x: Node) -> Node:
    return x.apply("sign") * x.apply("abs").apply("floor")


def _divide(x: Node, y: Term, rounding: str | None = None) -> Node:
    if rounding is None:
        return x / y
    return x.apply("floordiv", y) if rounding == "floor" else _trunc(x / y)


def _round(x: Node, decimals: int = 0) -> Node:
    refuse_unless(decimals == 0, "rounding to decimals", "scale the value, and round that")
    up = (x + 0.5).apply("floor")
    is_odd = up - (up / 2).apply("floor") * 2
    return up - is_odd * (up - x).apply("eq", 0.5)


def _extreme(op: str, x: Node, y: Term, share: float = 0.5) -> Node:
    """At a tie, x gets this share of the gradient: none, half or all."""
    if share == 0.5:
        return (_extreme(op, x, y, 0) + _extreme(op, x, y, 1)) * 0.5
    return x.graph.pointwise(op, y, x) if share else x.apply(op, y)


def _share_at_bound(are_tensors: bool, has_both: bool) -> float:
    """torch's clamp has a convention for each form, and has changed them between versions."""
    with torch.inference_mode(False), torch.enable_grad():
        x = torch.zeros((), requires_grad=True)
        low, high = torch.tensor([[0.0], [1.0]]) if are_tensors else (0.0, 1.0)
        return float(torch.autograd.grad(x.clamp(low, high if has_both else None), x)[0])


_SHARES = {form: _share_at_bound(*form) for form in itertools.product((False, True), repeat=2)}


def _clamp(x: Node, low: Term | None = None, high: Term | None = None) -> Node:
    share = _SHARES[isinstance(low, Node) or isinstance(high, Node), None not in (low, high)]
    if low is not None:
        x = _extreme("maximum", x, low, share)
    return x if high is None else _extreme("minimum", x, high, share)


def _hardsigmoid(x: Node) -> Node:
    return (x / 6 + 0.5).apply("maximum", 0).apply("minimum", 1)


def _gelu(x: Node, approximate: str = "none") -> Node:
    if approximate == "none":
        return x * 0.5 * ((x * math.sqrt(0.5)).apply("erf") + 1)
    return x * 0.5 * (((x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)).apply("tanh") + 1)


def _softplus(x: Node, beta: float = 1, threshold: float = 20) -> Node:
    return (x * beta).apply("gt", threshold).apply("where", x, (x * beta).apply("softplus") / beta)


def _elu(x: Node, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Node:
    below = (x.apply("minimum", 1) * input_scale).apply("expm1") * alpha
    return x.apply("gt", 0).apply("where", x, below) * scale


def _convert(x: Node, dtype: torch.dtype | None = None, *_: Any) -> Node:
    if dtype is None or dtype.is_floating_point:
        return x
    refuse_unless(not dtype.is_complex, "a complex number", "keep its two parts apart")
    return x.apply("ne", 0) if dtype == torch.bool else _trunc(x)


def _either(x: Node, y: Term) -> Node:
    return x.apply("ne", 0).apply("maximum", x.graph.node(y).apply("ne", 0))


def _both(x: Node, y: Term) -> Node:
    return x.apply("ne", 0) * x.graph.node(y).apply("ne", 0)


entrywise(
    **{op: _function(op) for op in ("abs", "cos", "erf", "exp", "expm1", "floor", "log", "log1p")},
    **{op: _function(op) for op in ("sigmoid", "sign", "sin", "sqrt", "tanh", "where")},
    **{op: _function(op) for op in ("gt", "ge", "eq", "ne", "mul")},
    add=lambda x, y, alpha=1: x + scaled(y, alpha),
    sub=lambda x, y, alpha=1: x - scaled(y, alpha),
    rsub=lambda x, y, alpha=1: x.graph.pointwise("sub", y, scaled(x, alpha)),
    addcmul=lambda x, a, b, value=1: x + scaled(a * b, value),
    addcdiv=lambda x, a, b, value=1: x + scaled(a / b, value),
    lerp=lambda x, end, weight: x + (end - x) * weight,
    neg=lambda x: x * -1,
    floor_divide=_function("floordiv"),
    remainder=_function("mod"),
    reciprocal=lambda x: x.graph.pointwise("div", 1, x),
    rsqrt=lambda x: x.graph.pointwise("div", 1, x.apply("sqrt")),
    pow=_function("power"),
    sgn=_function("sign"),
    ceil=lambda x: (x * -1).apply("floor") * -1,
    trunc=_trunc,
    round=_round,
    lt=_reflected("gt"),
    le=_reflected("ge"),
    heaviside=lambda x, at_zero: x.apply("eq", 0).apply("where", at_zero, x.apply("gt", 0)),
    logical_not=lambda x: x.apply("eq", 0),
    logical_and=_both,
    logical_or=_either,
    masked_fill=lambda x, mask, value: mask.apply("where", value, x),
    clamp=_clamp,
    clamp_min=_clamp,
    clamp_max=lambda x, high: _clamp(x, None, high),
    hardtanh=lambda x, low=-1, high=1: x.apply("maximum", low).apply("minimum", high),
    maximum=lambda x, y: _extreme("maximum", x, y),
    minimum=lambda x, y: _extreme("minimum", x, y),
    relu=lambda x: x.apply("maximum", 0),
    leaky_relu=lambda x, slope=0.01: x.apply("gt", 0).apply("where", x, x * slope),
    threshold=lambda x, level, value: x.apply("gt", level).apply("where", x, value),
    hardsigmoid=_hardsigmoid,
    hardswish=lambda x: x * _hardsigmoid(x),
    mish=lambda x: x * x.apply("softplus").apply("tanh"),
    log_sigmoid_forward=lambda x: (x * -1).apply("softplus") * -1,
    celu=lambda x, alpha=1: _elu(x, alpha, 1, 1 / alpha),
    _prelu_kernel=lambda x, slope: x.apply("gt", 0).apply("where", x, x * slope),
    silu=lambda x: x * x.apply("sigmoid"),
    gelu=_gelu,
    elu=_elu,
    softplus=_softplus,
    _to_copy=_convert,
    # Whether a gradient passes is read from each tensor where it is used, so detach does nothing.
    **{op: lambda x, *_: x for op in ("alias", "clone", "detach", "lift_fresh")},
)

#: These are logic only on booleans.
ON_BOOLEANS = {
    "bitwise_not": "logical_not",
    "bitwise_and": "logical_and",
    "bitwise_or": "logical_or",
    "bitwise_xor": "ne",
}


# New tensors.


@rule("zeros_like", "new_zeros", "zero", "empty_like", "new_empty", "empty", "empty_strided")
def _zeros(graph: Graph, shape: Shape, *_: Any) -> Node:
    return graph.full(shape, 0)


@rule("ones_like", "new_ones")
def _ones(graph: Graph, shape: Shape, *_: Any) -> Node:
    return graph.full(shape, 1)


@rule("full_like", "fill", "copy")
def _fill(graph: Graph, shape: Shape, x: Node, value: Term, *_: Any) -> Node:
    return graph.node(value).expand(shape)


@rule("new_full")
def _new_full(graph: Graph, shape: Shape, x: Node, size: Any, value: float, *_: Any) -> Node:
    return graph.full(shape, value)


@rule("rand", "rand_like")
def _rand(graph: Graph, shape: Shape, *_: Any) -> Node:
    return graph.random("uniform", shape)


@rule("randn", "randn_like")
def _randn(graph: Graph, shape: Shape, *_: Any) -> Node:
    return graph.random("normal", shape)


@rule("normal")
def _normal(graph: Graph, shape: Shape, *given: Any) -> Node:
    mean, deviation = normal_arguments(given)
    return (graph.random("normal", shape) * deviation + mean).detach()


@rule("uniform")
def _uniform(graph: Graph, shape: Shape, x: Node, low: float, high: float, *_: Any) -> Node:
    return graph.random("uniform", shape) * (high - low) + low


@rule("bernoulli")
def _bernoulli(graph: Graph, shape: Shape, x: Node, p: Term | None = None, *_: Any) -> Node:
    return graph.pointwise("gt", x if p is None else p, graph.random("uniform", shape))


def _divide_or_drop(x: Node, y: Term, rounding: str | None = None) -> Node:
    """torch's plain dropout is bernoulli(p) / p. Ours acts only while the model learns."""
    is_draw = x.op == "gt" and x.operands[1].op == "uniform"
    if not (is_draw and rounding is None and x.operands[0] is x.graph.node(y)):
        return _divide(x, y, rounding)
    kept = x.graph.leaf("training", (), (), "training").apply("where", y, 1)
    return kept.apply("gt", x.operands[1]) / kept


entrywise(div=_divide_or_drop)
