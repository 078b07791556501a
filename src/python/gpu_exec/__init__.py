"""Places graphs on GPUs and CPUs, predicts their times, and runs them."""

from ._library import lib as _lib
from .comparison import Comparison, ComparisonRow, compare
from .errors import Error, InvalidError, NoFitError, OutOfMemoryError
from .graph import Graph, GraphOptions
from .machine import Machine
from .placing import PlaceOptions, place, policies
from .plan import Plan, Step
from .running import Run, RunOptions
from .scaling import Scaling, ScalingRow, scale
from .workflow import run

__version__: str = _lib.gx_version().decode()

__all__ = [
    "Comparison",
    "ComparisonRow",
    "Error",
    "Graph",
    "GraphOptions",
    "InvalidError",
    "Machine",
    "NoFitError",
    "OutOfMemoryError",
    "PlaceOptions",
    "Plan",
    "Run",
    "RunOptions",
    "Scaling",
    "ScalingRow",
    "Step",
    "compare",
    "place",
    "policies",
    "run",
    "scale",
]
