"""The built-in layers. They are traced like a user's own modules, and run no faster.

In the equations, a prime marks the previous step. A `seed` of None is drawn from ``numpy.random``.
"""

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
from ._regularizers import Dropout, LayerNorm, RatePenalty
from ._synapses import ConductanceSynapse, Delay, ExponentialSynapse, History, Projection

__all__ = [
    "AdaptiveLif",
    "AveragePool",
    "Cfn",
    "ConductanceSynapse",
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "CurrentLif",
    "Delay",
    "Dropout",
    "Embedding",
    "ExponentialSynapse",
    "Flatten",
    "GroupedLinear",
    "Gru",
    "History",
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
    "Rnn",
    "SecondOrderLif",
    "Sequential",
    "TimeAverage",
    "TimeConstant",
    "UrLstm",
]
