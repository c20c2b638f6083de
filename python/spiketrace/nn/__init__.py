"""The built-in layers. They are compiled just as your own modules are, and run no faster.

In the equations, x is the input, z the spikes, and a prime marks the previous step. A leak is
exp(-1 / tau), for the matching time constant in steps. In a recurrent cell, each named function,
such as ``candidate``, is a `Linear`.

A `seed` of None is drawn from ``numpy.random``. A constant of a neuron, such as its threshold, may
be an array with a value for each neuron.
"""

from ._biophysical import AdEx, HodgkinHuxley, ShortTermPlasticity
from ._built_in import TimeConstant
from ._cells import Cfn, Gru, Lru, Lstm, Mgu, MinGru, MinimalRnn, MinLstm, Rnn, UrLstm
from ._layers import AveragePool, Flatten, LeakyReadout, MaxPool, Sequential, TimeAverage
from ._linear import Conv1d, Conv2d, Conv3d, Embedding, GroupedLinear, Linear, LowRankLinear
from ._neurons import (
    AdaptiveLif,
    CurrentLif,
    IntegrateAndFire,
    Izhikevich,
    Lif,
    Poisson,
    Refractory,
    Resonator,
    SecondOrderLif,
)
from ._normalization import LayerNorm, RmsNorm, RunningNorm, Scale
from ._oscillators import BalancedResonator, SeAdLif
from ._regularizers import Dropout, RatePenalty
from ._synapses import (
    ConductanceSynapse,
    Delay,
    DelayedLinear,
    ExponentialSynapse,
    History,
    Projection,
)

__all__ = [
    "AdEx",
    "AdaptiveLif",
    "AveragePool",
    "BalancedResonator",
    "Cfn",
    "ConductanceSynapse",
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "CurrentLif",
    "Delay",
    "DelayedLinear",
    "Dropout",
    "Embedding",
    "ExponentialSynapse",
    "Flatten",
    "GroupedLinear",
    "Gru",
    "History",
    "HodgkinHuxley",
    "IntegrateAndFire",
    "Izhikevich",
    "LayerNorm",
    "LeakyReadout",
    "Lif",
    "Linear",
    "LowRankLinear",
    "Lru",
    "Lstm",
    "MaxPool",
    "Mgu",
    "MinGru",
    "MinLstm",
    "MinimalRnn",
    "Poisson",
    "Projection",
    "RatePenalty",
    "Refractory",
    "Resonator",
    "RmsNorm",
    "Rnn",
    "RunningNorm",
    "Scale",
    "SeAdLif",
    "SecondOrderLif",
    "Sequential",
    "ShortTermPlasticity",
    "TimeAverage",
    "TimeConstant",
    "UrLstm",
]
