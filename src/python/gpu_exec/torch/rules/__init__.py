"""How ATen's ops are written as a graph's."""

from . import elementwise, layers, movement
from .call import RULES, Call, Unsupported

__all__ = ["RULES", "Call", "Unsupported", "elementwise", "layers", "movement"]
