"""Device maps for accelerate and transformers: choosing one, and costing somebody else's."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import torch

from ..graph import DeviceIndices
from ..machine import MachineLike
from ..placing import PlaceOptions, place
from ..plan import Plan
from .completing import entry_for
from .graph import TorchGraph, from_torch
from .modules import NoSplit

if TYPE_CHECKING:
    from typing_extensions import Unpack

VISIBLE = "CUDA_VISIBLE_DEVICES"


class DeviceMap(DeviceIndices):
    """A dict to pass as `device_map`. Its indices hold once `environment` has been set."""

    def __init__(self, entries: DeviceIndices, environment: dict[str, str], plan: Plan) -> None:
        super().__init__(entries)
        self.environment = environment
        self.plan = plan

    def __reduce__(self) -> tuple[Any, ...]:
        """transformers copies its arguments, and a plan stays in its process."""
        return dict, (dict(self),)


def in_own_numbering(entries: DeviceIndices, wanted: str, current: str | None) -> DeviceIndices:
    """Renumbers a map that is for one CUDA_VISIBLE_DEVICES, for a process that has another."""
    shown = [gpu.strip() for gpu in (current or "").split(",")]
    indices = [shown.index(gpu) if current else int(gpu) for gpu in wanted.split(",")]
    return {key: indices[at] if isinstance(at, int) else at for key, at in entries.items()}


def device_map(
    module: torch.nn.Module,
    example_inputs: Any,
    machine: MachineLike = None,
    *,
    no_split: NoSplit = (),
    opaque: Collection[str] = (),
    **options: Unpack[PlaceOptions],
) -> DeviceMap:
    """The map that is predicted to be fastest when accelerate runs one module at a time.

    With no machine it is for this process, where looking at the GPUs has already started CUDA. So
    its indices are PyTorch's as they stand, and its `environment` is empty.
    """
    if options.get("objective") == "throughput":
        raise ValueError("a device map runs one step at a time; a pipeline needs Plan.split_spec")
    graph = from_torch(module, example_inputs, no_split=no_split, opaque=opaque, hold_unread=True)
    if any("module" in node for node in graph._conversion.keys["nodes"]):
        options["by_module"] = True
        plan = place(graph, machine, **options)
        entries = plan.device_map or {}
    else:
        options["policy"] = "single"
        plan = place(graph, machine, **options)
        entries = {"": 0 if plan.environment else "cpu"}
    environment = plan.environment
    if machine is None and environment:
        entries = in_own_numbering(entries, environment[VISIBLE], os.environ.get(VISIBLE))
        environment = {}
    return DeviceMap(entries, environment, plan)


def cost_map(
    graph: TorchGraph,
    device_map: Mapping[str, int | str | torch.device],
    machine: MachineLike = None,
    **options: Unpack[PlaceOptions],
) -> Plan:
    """The plan that a given map amounts to. Its indices are the machine's own."""
    entries: DeviceIndices = {key: str(device) for key, device in device_map.items()}
    if "disk" in entries.values():
        raise ValueError("offloading to disk cannot be costed")
    nodes = []
    for node in graph._conversion.keys["nodes"]:
        if "module" in node and node["op"] != "weight":
            device = entry_for(entries, node["module"])
            if device is None:
                raise ValueError(
                    f"the map has no device for all of '{node['module']}', which is placed whole"
                )
            node = {**node, "device": device}
        nodes.append(node)
    options["policy"], options["by_module"] = "manual", True
    return place(graph._with_nodes(nodes), machine, **options)
