"""The built-in layers. They are traced like a user's own modules, and run no faster.

In the equations, a prime marks the previous step. A `seed` of None is drawn from ``numpy.random``.
"""

from ._built_in import TimeConstant
from ._layers import Gru, LeakyReadout, Linear, Sequential, TimeAverage
from ._neurons import AdaptiveLif, CurrentLif, Lif, Poisson, Refractory
from ._synapses import ConductanceSynapse, Delay, ExponentialSynapse, History, Projection

__all__ = [
    "AdaptiveLif",
    "ConductanceSynapse",
    "CurrentLif",
    "Delay",
    "ExponentialSynapse",
    "Gru",
    "History",
    "LeakyReadout",
    "Lif",
    "Linear",
    "Poisson",
    "Projection",
    "Refractory",
    "Sequential",
    "TimeAverage",
    "TimeConstant",
]
