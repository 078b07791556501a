"""Extends a plan's device map to every tensor of the model, as accelerate requires."""

from ..graph import DeviceIndices
from .convert import Conversion
from .modules import lineage


def entry_for(device_map: DeviceIndices, path: str) -> int | str | None:
    """That of the innermost key on the path."""
    keys = [key for key in ("", *lineage(path)) if key in device_map]
    return device_map[keys[-1]] if keys else None


def _readers_devices(
    conversion: Conversion, device_map: DeviceIndices, placement: dict[str, str]
) -> DeviceIndices:
    """For each weight, the map's name for where its first reader runs."""
    nodes = conversion.keys["nodes"]
    indices = {
        placement[node["name"]]: device_map[node["module"]]
        for node in nodes
        if node["name"] in placement and node.get("module") in device_map
    }
    return {
        operand: indices[placement[node["name"]]]
        for node in reversed(nodes)
        if placement.get(node["name"]) in indices
        for operand in node.get("inputs", ())
        if operand in conversion.weights
    }


def _nearest_entry(device_map: DeviceIndices, path: str) -> int | str:
    """That of the first key that has the most of its path in common with this one."""
    around = set(lineage(path))
    nearest = max(device_map, key=lambda key: len(around.intersection(lineage(key))), default=None)
    return "cpu" if nearest is None else device_map[nearest]


def complete_map(
    conversion: Conversion, device_map: DeviceIndices, placement: dict[str, str]
) -> DeviceIndices:
    """A tensor goes with one that it is tied to, or its reader, or else its nearest relative.

    One that a container holds has its own name as a key, as in accelerate's maps.
    """
    homes = _readers_devices(conversion, device_map, placement)
    for name, first_name in conversion.tensor_names.items():
        if (entry := entry_for(device_map, name)) is not None:
            homes[first_name] = entry
    completed = dict(device_map)
    for name, first_name in conversion.tensor_names.items():
        if entry_for(completed, name) is None:
            if first_name not in homes:
                homes[first_name] = _nearest_entry(device_map, name)
            completed[conversion.owners[name] or name] = homes[first_name]
    return completed
