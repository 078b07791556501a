"""The nodes of a graph file, as they are written from an exported program."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch

DTYPES = {
    torch.float32: "f32",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.bool: "bool",
}
MOST_AXES = 8

Node = dict[str, Any]


class Value(NamedTuple):
    """A tensor of the program, and the node that gives it."""

    name: str
    shape: tuple[int, ...]
    dtype: torch.dtype

    @classmethod
    def like(cls, name: str, tensor: torch.Tensor) -> "Value":
        return cls(name, tuple(tensor.shape), tensor.dtype)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return self.elements * int(self.dtype.itemsize)

    @property
    def is_typed(self) -> bool:
        """Whether a graph has its type. If not, only opaque ops can read it."""
        return self.dtype in DTYPES and self.rank <= MOST_AXES

    def type_keys(self) -> Node:
        """Its `shape` and `dtype`, or else those of as many bytes."""
        if self.is_typed:
            return {"shape": list(self.shape), "dtype": DTYPES[self.dtype]}
        return {"shape": [self.bytes], "dtype": "bool"}


def written_number(number: float) -> float | str:
    if isinstance(number, float) and not math.isfinite(number):
        return ".nan" if math.isnan(number) else str(number)
    return int(number) if isinstance(number, bool) else number


class Draft:
    """Nodes in an order where each comes after its inputs."""

    def __init__(self, reserved_names: Iterable[str]) -> None:
        self.nodes: list[Node] = []
        self.scope = ""
        """The path of the module whose code is running, after which ops are named."""
        self.module: str | None = None
        """The `module` key of the ops that come next."""
        self._uses = dict.fromkeys(reserved_names, 1)
        self._scalars: dict[tuple[str, str], str] = {}

    def fresh_name(self, wanted: str) -> str:
        name = wanted
        while name in self._uses:
            name = f"{wanted}_{self._uses[wanted]}"
            self._uses[wanted] += 1
        self._uses[name] = 1
        return name

    def add(self, name: str, op: str, module: str | None, **keys: Any) -> str:
        self.nodes.append(
            {"name": name, "op": op, **keys, **({"module": module} if module else {})}
        )
        return name

    def emit(self, op: str, *inputs: str, label: str = "", **attributes: Any) -> str:
        name = self.fresh_name(f"{self.scope or 'forward'}/{label or op}")
        keys = {"inputs": list(inputs)} if inputs else {}
        return self.add(name, op, self.module, **keys, **attributes)

    def scalar(self, number: float, dtype: torch.dtype) -> str:
        """A constant that every module shares."""
        key = (repr(number), DTYPES[dtype])
        if key not in self._scalars:
            name = self.fresh_name(f"{key[1]}({key[0]})")
            value = written_number(number)
            self._scalars[key] = self.add(name, "constant", None, value=value, dtype=key[1])
        return self._scalars[key]

    def needed_by(self, results: Iterable[str]) -> list[Node]:
        """The inputs, and the nodes that lead to those results."""
        needed = set(results)
        for node in reversed(self.nodes):
            if node["name"] in needed:
                needed.update(node.get("inputs", ()))
        return [node for node in self.nodes if node["name"] in needed or node["op"] == "input"]
