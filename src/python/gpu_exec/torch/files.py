"""Writes a converted module as files that the command reads."""

import json
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch

from .draft import Value

_STORED_AS = {
    "f32": "F32",
    "f16": "F16",
    "bf16": "BF16",
    "i32": "I32",
    "i64": "I64",
    "bool": "BOOL",
}


def write_graph(path: Path, keys: Mapping[str, Any], comments: Iterable[str]) -> None:
    """YAML, with a line for each node."""
    lines = [f"# {line}" for comment in comments for line in textwrap.wrap(comment, 98)]
    lines += [f"{key}: {json.dumps(value)}" for key, value in keys.items() if key != "nodes"]
    lines += ["nodes:", *(f"  - {json.dumps(node)}" for node in keys["nodes"])]
    path.write_text("\n".join(lines) + "\n")


def write_weights(path: Path, weights: Mapping[str, torch.Tensor]) -> None:
    """As safetensors, with one tensor at a time in host memory."""
    entries, offset = {}, 0
    for name, tensor in weights.items():
        value = Value.like(name, tensor)
        keys = value.type_keys()
        entries[name] = {
            "dtype": _STORED_AS[keys["dtype"]],
            "shape": keys["shape"],
            "data_offsets": [offset, offset + value.bytes],
        }
        offset += value.bytes
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % 8)
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for tensor in weights.values():
            file.write(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy())
