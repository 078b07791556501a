"""Ops that a graph cannot run, written by their cost."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.flop_counter import FlopCounterMode

from .draft import Draft, Value


class Work(NamedTuple):
    flops: int
    is_assumed: bool


def on_meta(arguments: Any) -> Any:
    """The arguments with an empty tensor for each value, and every device the meta device."""
    tensors = tree_map_only(
        Value,
        lambda value: torch.empty(value.shape, dtype=value.dtype, device="meta"),
        arguments,
        is_leaf=lambda item: isinstance(item, Value),
    )
    return tree_map_only(torch.device, lambda _: torch.device("meta"), tensors)


def values_in(arguments: Any) -> list[Value]:
    leaves = tree_leaves(arguments, is_leaf=lambda item: isinstance(item, Value))
    return [leaf for leaf in leaves if isinstance(leaf, Value)]


def _counted_flops(target: Any, arguments: Any) -> int:
    """By PyTorch's counter, which knows products, convolutions and attention, and gives else 0."""
    bodies = [leaf for leaf in tree_leaves(arguments) if isinstance(leaf, torch.fx.GraphModule)]
    if bodies:
        return max(map(_flops_of_body, bodies))
    args, kwargs = on_meta(arguments)
    try:
        with FlopCounterMode(display=False) as counter:
            target(*args, **kwargs)
    except (RuntimeError, TypeError, ValueError):
        return 0  # It cannot run on the meta device.
    return int(counter.get_total_flops())


def _flops_of_body(body: torch.fx.GraphModule) -> int:
    def stand_in(node: torch.fx.Node) -> Any:
        if node.op == "get_attr":
            return getattr(body, node.target)
        return tree_map_only(torch.Tensor, lambda t: Value.like("", t), node.meta.get("val"))

    return sum(
        _counted_flops(node.target, torch.fx.node.map_arg((node.args, node.kwargs), stand_in))
        for node in body.graph.nodes
        if isinstance(node.target, torch._ops.OperatorBase)
    )


def work_of(target: Any, arguments: Any, results: Sequence[Value]) -> Work:
    if "grouped_mm" in str(target):  # A mixture of experts, where each row meets one matrix.
        return Work(2 * results[0].elements * values_in(arguments)[0].shape[-1], is_assumed=False)
    if flops := _counted_flops(target, arguments):
        return Work(flops, is_assumed=False)
    largest = max(value.elements for value in [*values_in(arguments), *results])
    return Work(max(largest, 1), is_assumed=True)


def _result_keys(result: Value) -> dict[str, Any]:
    return result.type_keys() if result.is_typed else {"output_bytes": result.bytes}


def write_opaque(
    draft: Draft, label: str, operands: Sequence[Value], results: Sequence[Value], flops: int
) -> list[str]:
    """An opaque op has one typed result, so each later one is an op that only writes it."""
    distinct = {operand.name: operand.bytes for operand in operands}
    moved_bytes = sum(distinct.values()) + results[0].bytes
    first = draft.emit(
        "opaque", *distinct, label=label, flops=flops, bytes=moved_bytes, **_result_keys(results[0])
    )
    return [first] + [
        draft.emit(
            "opaque", first, label=f"{label}.{i}", bytes=result.bytes, **_result_keys(result)
        )
        for i, result in enumerate(results[1:], 1)
    ]
