"""Puts ATen's operators into the language of nodes.

A rule gets the shape of the operator's first result, and then its arguments in the order of its
schema, with nodes for tensors. It gives a node for each result that it knows. Where derivatives are
a matter of convention, as at a tie or at a bound, the rules follow torch's.
"""

from . import products, reductions  # noqa: F401  (They add their rules.)
from .entries import ON_BOOLEANS
from .shapes import written_back
from .table import ENTRYWISE, RULES

__all__ = ["ENTRYWISE", "ON_BOOLEANS", "RULES", "written_back"]
