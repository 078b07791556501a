"""Places graphs on GPUs and CPUs, predicts their times, and runs them."""

from typing import TYPE_CHECKING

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

# These import PyTorch, which takes seconds and need not be installed.
if TYPE_CHECKING:
    from .torch import device_map as device_map
    from .torch import from_torch as from_torch
else:

    def __getattr__(name):
        if name not in ("device_map", "from_torch"):
            raise AttributeError(f"module 'gpu_exec' has no attribute '{name}'")
        import importlib

        return getattr(importlib.import_module(".torch", __name__), name)
