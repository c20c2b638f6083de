"""The arithmetic of an int8 export, as docs/export.md states it, in Python's unbounded integers.

It evaluates the traced step node by node. It knows no bounds, types, loops or updates in place,
and shares only that graph with the product.
"""

import math
import operator
from dataclasses import dataclass

import numpy as np

from spiketrace._native import core

LIMIT = 2**30 - 1
COMPARISONS = {
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
}
SUMS_AND_EXTREMES = {"add": operator.add, "subtract": operator.sub, "minimum": min, "maximum": max}


@dataclass
class Fixed:
    integers: list
    fraction: int


def nearest(real):
    return math.floor(real + 0.5)


def drop_bits(integer, bits):
    return (2 * integer + 2**bits) // 2 ** (bits + 1)


def quotient(a, b):
    if b == 0:
        return -math.inf if a < 0 else math.inf
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def is_constant(x):
    return isinstance(x, np.ndarray)


class Oracle:
    def __init__(self, learner, fraction_bits=16, input_fraction_bits=0):
        self.graph = core.frozen_step(learner._native)
        self.bits, self.input_bits = fraction_bits, input_fraction_bits
        self.initial = [np.ravel(initial) for *_, initial in self.graph["states"]]
        self.fractions = [self.fraction_of(initial) for initial in self.initial]
        # A state has the fraction of what it is set to, which reaches one more state in each step.
        for _ in self.initial:
            self.reset()
            self.step([0] * math.prod(self.graph["input"][1]))
            self.fractions = [state.fraction for state in self.states]

    def run(self, inputs):
        """The outputs of each step, and whether anything has saturated by then."""
        self.reset()
        outputs, flags = zip(*((self.step(row), self.saturated) for row in inputs), strict=True)
        return np.array(outputs), np.array(flags)

    def reset(self):
        self.saturated = False
        self.states = list(map(self.fixed, self.initial, self.fractions))

    def step(self, row):
        values = {self.graph["input"][0]: Fixed([int(x) for x in row], self.input_bits)}
        for (_, previous, _, _), state in zip(self.graph["states"], self.states, strict=True):
            values[previous] = state
        for index, node in self.graph["nodes"].items():
            if index not in values:
                values[index] = self.evaluate(node, *(values.get(k) for k in node["operands"]))
        self.states = [
            self.fixed(values[following], state.fraction)
            for (_, _, following, _), state in zip(self.graph["states"], self.states, strict=True)
        ]
        return self.fixed(values[self.graph["output"][0]], self.bits).integers

    def limited(self, integers, fraction):
        integers = list(integers)
        self.saturated |= any(abs(x) > LIMIT for x in integers)
        return Fixed([int(max(-LIMIT, min(x, LIMIT))) for x in integers], fraction)

    def fraction_of(self, x):
        if not is_constant(x):
            return x.fraction
        return 0 if np.array_equal(x, np.floor(x)) else self.bits

    def fixed(self, x, least_fraction=0):
        fraction = max(least_fraction, self.fraction_of(x))
        if is_constant(x):
            return Fixed([nearest(real * 2**fraction) for real in x], fraction)
        return self.limited((k * 2 ** (fraction - x.fraction) for k in x.integers), fraction)

    def aligned(self, a, b):
        fraction = max(self.fraction_of(a), self.fraction_of(b))
        return self.fixed(a, fraction).integers, self.fixed(b, fraction).integers, fraction

    def scaled(self, x, factors):
        gained = self.bits - x.fraction
        shift = max(s for s in range(32) if np.abs(factors).max() * 2.0 ** (gained + s) <= LIMIT)
        factors = [
            nearest(f * 2.0 ** (gained + shift)) for f in np.resize(factors, len(x.integers))
        ]
        products = map(operator.mul, x.integers, factors)
        return self.limited((drop_bits(product, shift) for product in products), self.bits)

    def evaluate(self, node, a=None, b=None, c=None):
        op = node["op"]
        if op in ("literal", "constant"):
            return np.resize(node["values"], node["width"])
        if op in ("expand", "copy", "detach"):
            return a
        if op in COMPARISONS:
            left, right, _ = self.aligned(a, b)
            return self.limited(map(COMPARISONS[op], left, right), 0)
        if op in SUMS_AND_EXTREMES:
            left, right, fraction = self.aligned(a, b)
            return self.limited(map(SUMS_AND_EXTREMES[op], left, right), fraction)
        if op == "select":
            left, right, fraction = self.aligned(b, c)
            rows = zip(self.fixed(a).integers, left, right, strict=True)
            return Fixed([yes if chosen else no for chosen, yes, no in rows], fraction)
        if op in ("multiply", "square"):
            return self.multiply(a, a if b is None else b)
        if op == "divide":
            return self.divide(a, b)
        x = self.fixed(a)
        if op == "product":
            return self.product(node, x, b)
        if op == "fold":
            return self.fold(node, x)
        if op == "view":
            return Fixed([x.integers[at] for at in node["addresses"]], x.fraction)
        function, fraction = {
            "negate": (operator.neg, x.fraction),
            "abs": (abs, x.fraction),
            "floor": (lambda k: k // 2**x.fraction, 0),
            "spike": (lambda k: k > 0, 0),
        }[op]
        return self.limited(map(function, x.integers), fraction)

    def multiply(self, a, b):
        if is_constant(a):
            a, b = b, a
        if is_constant(b) and self.fraction_of(b) > 0:
            return self.scaled(self.fixed(a), b)
        a, b = self.fixed(a), self.fixed(b)
        fraction = min(a.fraction + b.fraction, self.bits)
        extra = a.fraction + b.fraction - fraction
        products = map(operator.mul, a.integers, b.integers)
        return self.limited((drop_bits(product, extra) for product in products), fraction)

    def divide(self, a, b):
        if is_constant(b):
            return self.scaled(self.fixed(a), 1 / b)
        a = self.fixed(a, b.fraction)
        dividends = (k * 2 ** (self.bits + b.fraction - a.fraction) for k in a.integers)
        return self.limited(map(quotient, dividends, b.integers), self.bits)

    def fold(self, node, x):
        places = [[] for _ in range(node["width"])]
        for at, integer in zip(node["addresses"], x.integers, strict=True):
            places[at].append(integer)
        if node["takes_maximum"]:
            return Fixed(list(map(max, places)), x.fraction)
        return Fixed(list(map(self.running_sum, places)), x.fraction)

    def running_sum(self, terms):
        total = 0
        for term in terms:
            (total,) = self.limited([total + term], 0).integers
        return total

    def product(self, node, x, matrix):
        inputs = node["inner"]
        runs = np.array(x.integers, object).reshape(-1, inputs)
        outputs = node["width"] // len(runs)
        weights = np.zeros((inputs, outputs), object)
        if "synapses" in node:
            quanta = np.abs(node["synapses"][2]).max(keepdims=True, initial=0) / 127
            for i, j, weight in zip(*node["synapses"], strict=True):
                weights[i, j] += nearest(weight / quanta[0]) if weight else 0
        else:
            matrix = matrix.reshape(inputs, outputs)
            quanta = np.abs(matrix).max(0) / 127
            for (i, j), weight in np.ndenumerate(matrix):
                weights[i, j] = nearest(weight / quanta[j]) if weight else 0
        return self.scaled(Fixed(list(runs.dot(weights).ravel()), x.fraction), quanta)
