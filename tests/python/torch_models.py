"""Small PyTorch models, written as each library's users write them.

Each function gives a module, an example, and the arguments for from_torch.
"""

import collections
import functools
import types

import torch
from torch import nn

MODELS = {}
STEP, SEQUENCE, IMAGE = (4, 6), (9, 4, 6), (4, 2, 9, 8)
LOOPS = {"sequence": True}


def model(make):
    MODELS[make.__name__] = make
    return make


def snntorch():
    import snntorch
    import snntorch.surrogate
    import snntorch.utils

    return snntorch


def spikingjelly():
    from spikingjelly import activation_based
    from spikingjelly.activation_based import functional, layer, neuron, surrogate  # noqa: F401

    return activation_based


def norse():
    # Norse 1.1 decorates functions with torch.jit.script, which torch 2.16 no longer has.
    vars(torch.jit).setdefault("script", lambda function: function)
    import norse.torch

    return norse.torch


def strong(inputs=6, outputs=5, scale=4):
    layer = nn.Linear(inputs, outputs)
    layer.weight.data *= scale
    return layer


def around(neuron):
    return nn.Sequential(strong(), neuron, nn.Linear(5, 3))


class Calls(nn.Module):
    """A module from a function of itself and its input."""

    def __init__(self, function, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, x):
        return self.function(self, x)


class Spike(torch.autograd.Function):
    @staticmethod
    def forward(ctx, u):
        ctx.save_for_backward(u)
        return (u > 0).float()

    @staticmethod
    def backward(ctx, gradient):
        (u,) = ctx.saved_tensors
        return gradient / (1 + 5 * u.abs()) ** 2


# snnTorch

SNNTORCH_NEURONS = {
    "leaky": lambda snn, **k: snn.Leaky(0.9, **k),
    "leaky_learned": lambda snn, **k: snn.Leaky(
        torch.rand(5), learn_beta=True, learn_threshold=True, reset_mechanism="zero", **k
    ),
    "leaky_at_its_bound": lambda snn, **k: snn.Leaky(1.0, learn_beta=True, **k),
    "leaky_prompt": lambda snn, **k: snn.Leaky(0.8, reset_delay=False, **k),
    "synaptic": lambda snn, **k: snn.Synaptic(0.8, 0.9, **k),
    "rleaky": lambda snn, **k: snn.RLeaky(0.9, linear_features=5, **k),
    "rsynaptic": lambda snn, **k: snn.RSynaptic(0.8, 0.9, all_to_all=False, V=0.5, **k),
    "alpha": lambda snn, **k: snn.Alpha(0.9, 0.8, **k),
    "lapicque": lambda snn, **k: snn.Lapicque(beta=0.7, **k),
    "slstm": lambda snn, **k: snn.SLSTM(5, 5, threshold=0.1, **k),
    **{
        name: lambda snn, name=name, **k: snn.Leaky(
            0.9, spike_grad=getattr(snn.surrogate, name)(), **k
        )
        for name in ("fast_sigmoid", "triangular", "straight_through_estimator", "SSO", "SFS")
    },
}
for name, neuron in SNNTORCH_NEURONS.items():
    MODELS[f"snntorch_{name}"] = lambda neuron=neuron: (
        around(neuron(snntorch(), init_hidden=True)),
        STEP,
        {},
    )


class Tutorial(nn.Module):
    def __init__(self, steps=None, inputs=6, hidden=5, outputs=3):
        super().__init__()
        self.steps = steps
        self.fc1, self.lif1 = strong(inputs, hidden), snntorch().Leaky(0.9)
        self.fc2, self.lif2 = strong(hidden, outputs), snntorch().Leaky(0.9)

    def forward(self, x):
        mem1, mem2 = self.lif1.init_leaky(), self.lif2.init_leaky()
        spikes, potentials = [], []
        for step in range(self.steps or len(x)):
            hidden, mem1 = self.lif1(self.fc1(x[step]), mem1)
            fired, mem2 = self.lif2(self.fc2(hidden), mem2)
            spikes.append(fired)
            potentials.append(mem2)
        return torch.stack(spikes), torch.stack(potentials)


MODELS["snntorch_tutorial"] = lambda: (Tutorial(), SEQUENCE, LOOPS)
MODELS["snntorch_fixed_length"] = lambda: (Tutorial(9), SEQUENCE, LOOPS | {"output": 1})


@model
def snntorch_leaky_parallel():
    return snntorch().LeakyParallel(6, 5, beta=0.8), SEQUENCE, LOOPS


@model
def snntorch_convolutions():
    leaky = functools.partial(snntorch().Leaky, 0.9, threshold=0.1, init_hidden=True)
    layers = [nn.Conv2d(2, 4, 3, padding=1), nn.MaxPool2d(2), leaky(), nn.Conv2d(4, 6, 2), leaky()]
    ending = [nn.MaxPool2d(2, 1), nn.Flatten(), strong(24, 5), leaky(output=True)]
    return nn.Sequential(*layers, *ending), IMAGE, {}


@model
def snntorch_reset_inside():
    def forward(self, x):
        snntorch().utils.reset(self.net)
        return torch.stack([self.net(step) for step in x])

    return Calls(forward, net=around(snntorch().Leaky(0.9, init_hidden=True))), SEQUENCE, LOOPS


# SpikingJelly

for name, neuron in {
    "lif": lambda sj: sj.neuron.LIFNode(),
    "lif_soft": lambda sj: sj.neuron.LIFNode(3.0, False, v_reset=None, detach_reset=True),
    "if_from_reset": lambda sj: sj.neuron.IFNode(1.0, -0.5, sj.surrogate.ATan()),
    "parametric": lambda sj: sj.neuron.ParametricLIFNode(),
    "quadratic": lambda sj: sj.neuron.QIFNode(),
}.items():
    MODELS[f"spikingjelly_{name}"] = lambda neuron=neuron: (
        around(neuron(spikingjelly())),
        STEP,
        {},
    )


@model
def spikingjelly_multi_step():
    sj = spikingjelly()
    norm = sj.layer.BatchNorm2d(4).eval()
    norm.running_mean.normal_(0, 0.1)
    norm.running_var.uniform_(0.05, 0.2)
    net = nn.Sequential(
        *(sj.layer.Conv2d(2, 4, 3), norm, sj.neuron.IFNode(), sj.layer.MaxPool2d(2)),
        *(
            sj.layer.Flatten(),
            sj.layer.Dropout(0.3),
            sj.layer.Linear(36, 9),
            sj.neuron.LIFNode(v_threshold=0.2),
        ),
    )
    sj.functional.set_step_mode(net, "m")
    return net, (5, *IMAGE), LOOPS


# Norse and sinabs


@model
def norse_cells():
    n = norse()
    layers = [strong(scale=20), n.LIFCell(), strong(5, 4, 20), n.LSNNCell(), n.LILinearCell(4, 3)]
    return n.SequentialState(*layers), STEP, {}


@model
def norse_sequence():
    n = norse()
    layers = [strong(scale=20), n.LIFRecurrent(5, 5), n.Lift(nn.Linear(5, 3)), n.LI()]
    return n.SequentialState(*layers), SEQUENCE, LOOPS


for name, neuron in {
    "lif": lambda layers: layers.LIF(tau_mem=5.0, tau_syn=3.0, norm_input=False),
    "iaf": lambda layers: layers.IAF(min_v_mem=-1.0),
    "alif": lambda layers: layers.ALIF(tau_mem=3.0, tau_adapt=9.0),
}.items():
    MODELS[f"sinabs_{name}"] = lambda neuron=neuron: (
        around(neuron(__import__("sinabs.layers").layers)),
        (4, 9, 6),
        LOOPS | {"batch_first": True},
    )


# torch's own

for kind in (nn.RNNCell, nn.GRUCell, nn.LSTMCell):
    MODELS[kind.__name__] = lambda kind=kind: (kind(6, 5), STEP, {})
for kind in (nn.RNN, nn.GRU, nn.LSTM):
    MODELS[kind.__name__] = lambda kind=kind: (kind(6, 5, 2, dropout=0.2), SEQUENCE, LOOPS)


@model
def layers_of_a_step():
    layers = [strong(), nn.LayerNorm(5), nn.GELU(), nn.Dropout(0.2), nn.Linear(5, 8), nn.SiLU()]
    images = [nn.Unflatten(1, (2, 4)), nn.Conv1d(2, 4, 2, groups=2), nn.ELU(), nn.AvgPool1d(2, 1)]
    ending = [nn.Flatten(), nn.LeakyReLU(), nn.RMSNorm(8), nn.Softplus(2), nn.LogSoftmax(1)]
    return nn.Sequential(*layers, *images, *ending), STEP, {}


@model
def more_layers():
    first = nn.utils.parametrizations.weight_norm(nn.Conv2d(2, 6, 2))
    return nn.Sequential(first, nn.GroupNorm(3, 6), nn.PReLU(6), nn.Hardsigmoid()), IMAGE, {}


@model
def rare_operators():
    def forward(self, x):
        y = self.fc(x)
        terms = [
            *(
                torch.lerp(y, y.roll(2, -1), 0.3),
                y.addcdiv(y, y.exp(), value=2),
                y.ceil() + y % 0.7,
            ),
            *(
                torch.maximum(y.relu(), y * 0),
                y.clamp(-y.abs() / 2, y.abs().sqrt()),
                y.amin(-1, True) + y,
            ),
            *(
                y.masked_fill((y < 0) | ~(y <= 1) & (y != 2), 3),
                nn.functional.pad(y, (1, 0))[..., :5],
            ),
            *(y[..., :1].repeat(1, 1, 5), y.softmax(-1), torch.heaviside(y.detach(), y.detach())),
            *(nn.functional.gelu(y, approximate="tanh"), nn.functional.threshold(y, 0.2, -1)),
            *(nn.functional.hardtanh(y), y.long() + y.div(0.3, rounding_mode="floor").detach()),
            *(f(y) for f in (nn.Mish(), nn.Hardswish(), nn.CELU(2), nn.LogSigmoid())),
            *(y.flip(-1) * y.var(-1, False, True), y / y.std(-1, keepdim=True)),
            *(nn.functional.normalize(y.relu(), dim=-1), nn.functional.normalize(y, 1, -1)),
            (y @ self.fc.bias)[..., None] * (y @ y.new_ones(5, 5)).square().add(1).rsqrt(),
        ]
        return torch.cat(terms, -1)

    return own(forward)


@model
def images_out():
    layers = [nn.Conv2d(2, 3, (3, 2), (1, 2), (2, 1), (2, 1)), nn.ReLU(True), nn.Dropout2d(0.3)]
    pools = [nn.MaxPool2d(3, 1, 1), nn.AvgPool2d(2, 1, 1), nn.AdaptiveAvgPool2d((5, 2))]
    return nn.Sequential(*layers, *pools), IMAGE, {}


# A user's own


def own(forward, shape=SEQUENCE, **members):
    return Calls(forward, fc=strong(), **members), shape, LOOPS if shape == SEQUENCE else {}


@model
def starts_from_python_zeros():
    def forward(self, x):
        v = z = 0
        outputs = []
        for current in self.fc(x):
            v = 0.9 * v + current - z
            z = Spike.apply(v - 1)
            outputs.append(z)
        return torch.stack(outputs)

    return own(forward)


@model
def starts_from_none():
    def forward(self, x):
        self.v = self.fc(x) if self.v is None else self.fc(x) + self.v * (self.v.data < 1)
        return self.head(Spike.apply(self.v - 1))

    return own(forward, STEP, v=None, head=nn.Linear(5, 2))


@model
def works_in_place():
    def forward(self, x):
        outputs, v = x.new_zeros(*x.shape[:2], 5), torch.zeros(x.shape[1], 5)
        for t in range(len(x)):
            v = v * 0.8
            v += self.fc(x[t])
            v[:, :2] *= 0.5
            outputs[t] = Spike.apply(v - 1)
            v[v > 1] = 0
        return outputs

    return own(forward)


@model
def learns_its_first_state():
    def forward(self, x):
        h = self.first.expand(x.shape[1], 5)
        return torch.cat([(h := torch.tanh(self.fc(step) + h))[None] for step in x])

    return own(forward, first=nn.Parameter(torch.randn(5)))


@model
def keeps_a_queue_and_a_clock():
    def forward(self, x):
        self.queue.append(self.fc(x))
        self.clock = self.clock + 1
        with torch.no_grad():
            gate = self.queue[-1] > 0
        return self.queue.popleft() * torch.sin(self.clock) + gate

    queue = collections.deque([torch.zeros(5)] * 3)
    return own(forward, STEP, queue=queue, clock=torch.zeros(()))


@model
def rounds_straight_through():
    class Round(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, levels):
            return torch.round(x * levels) / levels

        @staticmethod
        def backward(ctx, gradient):
            return gradient, None

    def forward(self, x):
        self.v = 0.5 * self.v + nn.functional.linear(
            x, Round.apply(self.fc.weight, 8), self.fc.bias
        )
        return Round.apply(self.v, 2)

    return own(forward, STEP, v=0.0)


@model
def takes_its_threshold():
    class Above(torch.autograd.Function):
        @staticmethod
        def forward(ctx, v, threshold):
            ctx.save_for_backward(v - threshold)
            return v.gt(threshold).to(v)

        @staticmethod
        def backward(ctx, gradient):
            slope = gradient * torch.exp(-ctx.saved_tensors[0].square())
            return slope, -slope

    def forward(self, x):
        return Above.apply(self.fc(x), self.threshold)

    return own(forward, STEP, threshold=nn.Parameter(torch.rand(5)))


@model
def keeps_states_in_a_helper():
    def forward(self, x):
        self.box.slow = 0.9 * self.box.slow + self.fc(x)
        return self.box.slow.tanh()

    return own(forward, STEP, box=types.SimpleNamespace(slow=0.0))


@model
def converts_to_its_own_type():
    def forward(self, x):
        v, outputs = torch.zeros(x.shape[1], 5), []
        for step in x:
            v.float().mul_(0.5)
            v.to(step.dtype).add_(self.fc(step))
            outputs.append(v + 1e6 * torch.finfo(v.dtype).eps)
        return torch.stack(outputs)

    return own(forward)


@model
def normalises_what_is_tiny():
    def forward(self, x):
        y = 1e-4 * self.fc(x)
        return self.norm(y) + torch.rms_norm(y, [5]) + nn.functional.rms_norm(y, [5], None, 1e-8)

    return own(forward, norm=nn.RMSNorm(5))


@model
def clamps_at_its_bounds():
    def forward(self, x):
        z = Spike.apply(self.fc(x))
        low, high = torch.zeros(5), torch.ones(5)
        forms = [z.clamp(0, 1), z.clamp(min=0), z.clamp_max(1), z.clamp(low, high), z.clamp(low)]
        return torch.cat(forms, -1)

    return own(forward)


@model
def takes_only_small_inputs():
    return own(lambda self, x: self.fc(x.sqrt() + (2.01 - x).log()))


@model
def multiplies_from_the_left():
    def forward(self, x):
        changes = torch.cat([x[:1], x[1:] - x[:-1]])
        return torch.stack([(self.fc.weight @ step.T).T + self.fc.bias for step in changes])

    return own(forward)
