"""Small programs to use as losses, on a network with four labels."""

from spiketrace.logic import ProgramLoss

EAR = "nn(ear, [X], D, [0, 1, 2, 3]) :: digit(X, D).\n"
ADDITION = "sum(A + B) :- digit(0, A), digit(1, B).\n"
COMPARISON = """
    told(higher) :- digit(0, D), previous(digit(0, E)), D > E.
    told(lower) :- digit(0, D), previous(digit(0, E)), D < E.
    told(same) :- digit(0, D), previous(digit(0, D)).
"""


def sums_loss(across="samples", **options):
    return ProgramLoss(EAR + ADDITION, group=2, observed="sum(_)", across=across, **options)


def comparison_loss(across, smoothing=None, **options):
    return ProgramLoss(
        EAR + COMPARISON, observed="told(_)", across=across, smoothing=smoothing, **options
    )
