"""Writes an exported program's ops into a draft: by a rule, by their parts, or as opaque."""

import operator
from collections.abc import Collection
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, decomposition_table
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from .draft import Draft, Value
from .opaque import Work, on_meta, values_in, work_of, write_opaque
from .rules import RULES, Call, Unsupported

# Parts of parts are tried this deep, which also ends decompositions that lead back to their op.
DEEPEST = 4


def label_of(target: Any) -> str:
    return str(getattr(target, "overloadpacket", target).__name__)


def results_of(node: torch.fx.Node) -> list[Value]:
    """The types of the node's tensors, as yet without names."""
    leaves = tree_leaves(node.meta.get("val"))
    return [Value.like("", leaf) for leaf in leaves if isinstance(leaf, torch.Tensor)]


def _named(node: torch.fx.Node, names: list[str]) -> Any:
    """The node's result, with a Value for each tensor that has a name."""
    leaves, structure = tree_flatten(node.meta["val"])
    unused = iter(names)
    values = [
        Value.like(next(unused, ""), leaf) if isinstance(leaf, torch.Tensor) else leaf
        for leaf in leaves
    ]
    return tree_unflatten(values, structure)


class Translator:
    def __init__(self, draft: Draft, keep_opaque: Collection[str]) -> None:
        self.opaque: dict[str, tuple[str, Work]] = {}
        """By node: the ATen op that it stands for, and its work."""
        self._draft = draft
        self._keep_opaque = keep_opaque
        self._decompositions = {**decomposition_table, **core_aten_decompositions()}
        self._traced: dict[str, torch.fx.GraphModule | None] = {}

    def translate(
        self, node: torch.fx.Node, known: dict[torch.fx.Node, Any], depth: int = 0
    ) -> Any:
        """Returns the node's result as Values, or raises Unsupported."""
        args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), known.__getitem__)
        if node.target is operator.getitem:
            return args[0][args[1]]
        results = results_of(node)
        if not results:
            return node.meta.get("val")
        is_ours = all(value.is_typed for value in [*values_in((args, kwargs)), *results])
        is_op = isinstance(node.target, torch._ops.OpOverload)
        is_pure = is_op and not node.target._schema.is_mutable
        if not (is_ours and is_pure) or label_of(node.target) in self._keep_opaque:
            raise Unsupported
        if not any(result.elements for result in results):
            empty = [self._draft.emit("constant_of_shape", **r.type_keys()) for r in results]
            return _named(node, empty)
        try:
            return _named(node, self._by_rule(node.target, args, kwargs, results))
        except Unsupported:
            if depth == DEEPEST:
                raise
            return self._by_parts(node.target, (args, kwargs), depth)

    def as_opaque(self, node: torch.fx.Node, known: dict[torch.fx.Node, Any]) -> Any:
        arguments = torch.fx.node.map_arg((node.args, node.kwargs), known.__getitem__)
        label, results = label_of(node.target), results_of(node)
        work = work_of(node.target, arguments, results)
        names = write_opaque(self._draft, label, values_in(arguments), results, work.flops)
        self.opaque[names[0]] = label, work
        return _named(node, names)

    def _by_rule(self, target: Any, args: Any, kwargs: Any, results: list[Value]) -> list[str]:
        rule = RULES.get(label_of(target)) if target.namespace == "aten" else None
        if rule is None:
            raise Unsupported
        names = rule(Call(self._draft, target, args, kwargs, results))
        return [names] if isinstance(names, str) else names

    def _by_parts(self, target: Any, arguments: Any, depth: int) -> Any:
        """Through PyTorch's own definition of the op in simpler ones, if all of those can run."""
        parts = self._trace(target, arguments)
        if parts is None:
            raise Unsupported
        known = dict(
            zip(parts.graph.find_nodes(op="placeholder"), values_in(arguments), strict=True)
        )
        for node in parts.graph.nodes:
            if node.op == "call_function" and node.target is not target:
                known[node] = self.translate(node, known, depth + 1)
            elif node.op == "output":
                return torch.fx.node.map_arg(node.args[0], known.__getitem__)
            elif node.op != "placeholder":
                break
        raise Unsupported

    def _trace(self, target: Any, arguments: Any) -> torch.fx.GraphModule | None:
        leaves, structure = tree_flatten(on_meta(arguments))
        key = f"{target} {structure} {leaves}"
        if key not in self._traced:
            self._traced[key] = self._trace_anew(target, leaves, structure)
        return self._traced[key]

    def _trace_anew(
        self, target: Any, leaves: list[Any], structure: Any
    ) -> torch.fx.GraphModule | None:
        def parts(*tensors: torch.Tensor) -> Any:
            given = iter(tensors)
            args, kwargs = tree_unflatten(
                [next(given) if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves],
                structure,
            )
            return self._decompositions.get(target, target)(*args, **kwargs)

        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        try:
            # Only the first tracing shows the in-place ops inside a composite one.
            traced = make_fx(torch.func.functionalize(make_fx(parts)(*tensors)))(*tensors)
        except Exception:  # Any definition may refuse meta tensors, each in its own way.
            return None
        traced.graph.eliminate_dead_code()
        return traced
