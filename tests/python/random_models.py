"""Seeded random models, as users write them, that run in spiketrace and in PyTorch alike.

A model is a list of statements, each of which appends values to a list. They are written once,
over a small `Backend`. PyTorch takes one sample at a time, with Python's own `if` and `while`, so
it never computes a branch that is not taken.
"""

import itertools

import numpy as np

import spiketrace as st

INPUTS, OUTPUTS = 5, 3
READOUT_LEAK = 0.8
CONTAINERS = ["attributes", "list", "dict", "list of modules"]


class Plan:
    """The parameters, states and statements of one model. Values are named by their index."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.parameters, self.state_widths, self.statements = [], [], []
        self.widths = [INPUTS]
        self.layer_widths = [int(self.rng.choice([1, 3, 7, 17])), OUTPUTS]
        kinds = {
            self.linear: 3,
            self.unary: 2,
            self.binary: 2,
            self.scale: 1,
            self.mix: 1,
            self.neuron: 4,
            self.memoryless: 1,
            self.late_read: 1,
            self.branch: 1,
            self.loop: 0.5,
            self.penalty: 0.3,
        }
        chances = np.array(list(kinds.values()))
        self.linear()
        for _ in range(self.rng.integers(1, 7)):
            self.rng.choice(list(kinds), p=chances / chances.sum())()
        self.readout()

    def choose(self, *options):
        return options[self.rng.integers(len(options))]

    def value(self, width=None):
        """Mostly the latest, and sometimes an earlier one, which makes a skip connection."""
        fitting = [i for i, own in enumerate(self.widths) if width in (None, own)]
        return fitting[-1] if self.rng.random() < 0.6 else self.choose(*fitting)

    def parameter(self, *shape):
        alike = [i for i, values in enumerate(self.parameters) if values.shape == shape]
        if alike and self.rng.random() < 0.15:
            return self.choose(*alike)
        self.parameters.append(self.rng.normal(0, 0.7, shape))
        return len(self.parameters) - 1

    def state(self, width):
        """Sometimes one that is already there, which couples the statements that share it."""
        alike = [i for i, own in enumerate(self.state_widths) if own == width]
        if alike and self.rng.random() < 0.2:
            return self.choose(*alike)
        self.state_widths.append(width)
        return len(self.state_widths) - 1

    def add(self, width, compute):
        self.statements.append(compute)
        self.widths.append(width)
        return len(self.widths) - 1

    def linear(self, width=None, source=None):
        a = self.value() if source is None else source
        width = width or self.choose(*self.layer_widths)
        w = self.parameter(self.widths[a], width)
        transform = self.choose(None, None, None, "tanh")
        return self.add(width, lambda b: b.values[a] @ b.apply(transform, b.parameters[w]))

    def unary(self):
        a, name = self.value(), self.choose("tanh", "sigmoid", "sin", "spike", "spike", "detach")
        self.add(self.widths[a], lambda b: b.apply(name, b.values[a]))

    def binary(self):
        a = self.value()
        c = self.choose(*(i for i, own in enumerate(self.widths) if own == self.widths[a]))
        combine = self.choose(lambda p, q: p + q, lambda p, q: p - 0.5 * q, lambda p, q: p * q)
        self.add(self.widths[a], lambda b: combine(b.values[a], b.apply("tanh", b.values[c])))

    def scale(self):
        a = self.value()
        p = self.parameter(self.choose(1, self.widths[a]))
        combine = self.choose(lambda x, y: x + y, lambda x, y: x * y)
        self.add(self.widths[a], lambda b: combine(b.values[a], b.parameters[p]))

    def mix(self):
        a, name = self.value(), self.choose("roll", "center")
        self.add(self.widths[a], lambda b: b.apply(name, b.values[a]))

    def neuron(self):
        current = self.value()
        width = self.widths[current]
        v = self.state(width)
        leak = self.choose(0.5, READOUT_LEAK, 0.9)
        learned_leak = self.parameter(width) if self.rng.random() < 0.2 else None
        recurrent = self.parameter(width, width) if self.rng.random() < 0.25 else None
        adaptation = self.state(width) if self.rng.random() < 0.3 else None
        reset = self.choose("none", "detach", "keep")
        gives = self.choose("spikes", "spikes", "old spikes", "voltage")

        def compute(b):
            old = b.read(v)
            z = b.apply("spike", old)
            decay = leak if learned_leak is None else b.apply("sigmoid", b.parameters[learned_leak])
            new = decay * old + b.values[current]
            fed_back = b.apply("detach", z) if reset == "detach" else z
            if reset != "none":
                new = new - fed_back
            if recurrent is not None:
                new = new + fed_back @ b.parameters[recurrent]
            if adaptation is not None:
                new = new - 0.3 * b.read(adaptation)
                b.write(adaptation, 0.7 * b.read(adaptation) + 0.2 * new)
            b.write(v, new)
            return {"spikes": b.apply("spike", new), "old spikes": z, "voltage": new}[gives]

        self.add(width, compute)

    def memoryless(self):
        """A state that is overwritten, and read either at once or a step late."""
        a = self.value()
        s, is_late = self.state(self.widths[a]), self.choose(False, True)

        def compute(b):
            old = b.read(s)
            b.write(s, b.values[a])
            return old if is_late else b.read(s)

        self.add(self.widths[a], compute)

    def late_read(self):
        """What a state held before this step, which may be one that is only set further on."""
        width = self.choose(*self.layer_widths)
        existing = [i for i, own in enumerate(self.state_widths) if own == width]
        s = self.choose(*existing) if existing else self.state(width)
        self.add(width, lambda b: b.old_states[s])

    def branch(self):
        """The first branch is NaN, in its values and its slopes, wherever it is not taken."""
        a = self.value()
        width = self.widths[a]
        s, p, w = self.state(width), self.parameter(width), self.parameter(width, width)
        kind = self.choose("state", "loss", "matrix", "never")

        def compute(b):
            x = b.values[a]
            first = b.apply("tanh", x[:, :1]) - 0.05

            def taken():
                y = b.apply("log", first + 1e-3) * b.parameters[p] * 0.1 + x
                if kind == "state":
                    b.write(s, 0.6 * b.read(s) + y)
                    return b.read(s)
                if kind == "loss":
                    b.add_loss(0.1 * y * y)
                if kind == "matrix":
                    return y @ b.parameters[w]
                if kind == "never":
                    imaginary = b.apply("log", -1 - b.parameters[w] * b.parameters[w])
                    return y @ (imaginary @ b.parameters[w]) * b.apply("log", -b.parameters[p])
                return y

            return b.cond(first > (2 if kind == "never" else 0), taken, lambda: 0.5 * x)

        self.add(width, compute)

    def loop(self):
        a = self.value()
        p, s = self.parameter(self.widths[a]), self.state(self.widths[a])

        def compute(b):
            def proceed(x):
                b.add_loss(0.01 * x * x)
                return x[:, :1] > 0.1

            def body(x):
                b.write(s, 0.5 * b.read(s) + b.apply("log", x[:, :1]) * b.parameters[p])
                return x - 0.4 + 0.05 * b.read(s)

            return b.while_loop(proceed, body, b.values[a], 3)

        self.add(self.widths[a], compute)

    def penalty(self):
        a = self.value()
        self.add(self.widths[a], lambda b: b.add_loss(0.1 * b.values[a] ** 2) or b.values[a])

    def readout(self):
        terms = [self.linear(OUTPUTS, len(self.widths) - 1)]
        if self.rng.random() < 0.3:
            terms.append(self.linear(OUTPUTS, self.rng.integers(len(self.widths) - 1)))
        kind = self.choose("none", "leaky", "leaky", "leaky", "late", "both")
        y = None if kind == "none" else self.state(OUTPUTS)

        def compute(b):
            total = sum(b.values[term] for term in terms)
            if y is None:
                return total
            old = b.read(y)
            b.write(y, READOUT_LEAK * old + total)
            return {"leaky": b.read(y), "late": old, "both": b.read(y) + 0.5 * old}[kind]

        self.add(OUTPUTS, compute)

    def run(self, backend, x):
        backend.old_states = [backend.read(s) for s in range(len(self.state_widths))]
        backend.values = [x]
        for compute in self.statements:
            backend.values.append(compute(backend))
        return backend.values[-1]


class Traced:
    """The statements' backend inside a spiketrace step."""

    add_loss, cond, while_loop = map(staticmethod, (st.add_loss, st.cond, st.while_loop))

    def __init__(self, parameters, states):
        self.parameters, self.states = parameters, states

    def read(self, state):
        return self.states[state].value

    def write(self, state, value):
        self.states[state].value = value

    def apply(self, name, x):
        special = {
            None: lambda: x,
            "spike": lambda: st.spike(x - 0.3, lambda u: 1 / (1 + u * u)),
            "roll": lambda: st.roll(x, 1, -1),
            "center": lambda: x - 0.5 * st.mean(x, -1, keepdims=True),
        }
        return special[name]() if name in special else getattr(st, name)(x)


class Holder(st.Module):
    def __init__(self, state):
        self.state = state


class Model(st.Module):
    """A plan, with its states kept in one of the CONTAINERS. Parameter i has the path "p.i"."""

    def __init__(self, plan, container="attributes"):
        self.p = [st.Param(values) for values in plan.parameters]
        states = [st.State(width) for width in plan.state_widths]
        named = {f"s{i}": state for i, state in enumerate(states)}
        if container == "attributes":
            vars(self).update(named)
        else:
            kept = {"list": states, "dict": named, "list of modules": list(map(Holder, states))}
            self.states = kept[container]
        self.run = lambda x: plan.run(Traced(self.p, states), x)

    def step(self, x):
        return self.run(x)


class Eager:
    """The statements' backend for one sample in PyTorch."""

    def __init__(self, torch, parameters, state_widths):
        self.torch, self.parameters, self.penalty = torch, parameters, 0
        self.states = [torch.zeros(1, width, dtype=torch.float64) for width in state_widths]

    def read(self, state):
        return self.states[state]

    def write(self, state, value):
        self.states[state] = value

    def add_loss(self, terms):
        self.penalty = self.penalty + terms.sum()

    def cond(self, predicate, if_true, if_false):
        return if_true() if predicate else if_false()

    def while_loop(self, proceed, body, carry, max_rounds):
        for _ in range(max_rounds):
            if not proceed(carry):
                break
            carry = body(carry)
        return carry

    def spike(self, u):
        smooth = self.torch.atan(u)
        return (u > 0) + (smooth - smooth.detach())

    def apply(self, name, x):
        special = {
            None: lambda: x,
            "spike": lambda: self.spike(x - 0.3),
            "roll": lambda: x.roll(1, -1),
            "center": lambda: x - 0.5 * x.mean(-1, keepdim=True),
        }
        return special[name]() if name in special else getattr(x, name)()


def squared_error(output, target):
    return st.sum((output - target) ** 2, -1)


def run_in_torch(torch, plan, x, targets):
    """The outputs, the mean loss, and its gradients by backpropagation through time."""
    parameters = [torch.tensor(values, requires_grad=True) for values in plan.parameters]
    steps, samples = x.shape[:2]
    backends = [Eager(torch, parameters, plan.state_widths) for _ in range(samples)]
    outputs = np.zeros(targets.shape)
    loss = sum(0 * parameter.sum() for parameter in parameters)
    for t, b in itertools.product(range(steps), range(samples)):
        output = plan.run(backends[b], torch.tensor(x[t, b : b + 1], dtype=torch.float64))
        outputs[t, b] = output.detach().numpy()
        loss = loss + ((output - torch.tensor(targets[t, b])) ** 2).sum()
    loss = (loss + sum(backend.penalty for backend in backends)) / (steps * samples)
    loss.backward()
    return outputs, loss.item(), {f"p.{i}": p.grad.numpy() for i, p in enumerate(parameters)}
