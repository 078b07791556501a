"""Graphs from PyTorch's modules, and placements for them. Only this part imports PyTorch."""

from .graph import TorchGraph, from_torch
from .maps import DeviceMap, cost_map, device_map

__all__ = ["DeviceMap", "TorchGraph", "cost_map", "device_map", "from_torch"]
