"""Places graphs on GPUs and CPUs, predicts their times, and runs them."""

from ._library import lib as _lib
from .errors import Error, InvalidError, NoFitError, OutOfMemoryError
from .graph import Graph, GraphOptions
from .machine import Machine
from .placing import PlaceOptions, place, policies
from .plan import Plan, Step

__version__: str = _lib.gx_version().decode()

__all__ = [
    "Error",
    "Graph",
    "GraphOptions",
    "InvalidError",
    "Machine",
    "NoFitError",
    "OutOfMemoryError",
    "PlaceOptions",
    "Plan",
    "Step",
    "place",
    "policies",
]
