"""Turns a module into the keys of a graph file, with its weights and what was assumed."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch.utils._pytree import tree_flatten_with_path, tree_unflatten

from . import notes
from .draft import Draft, Node, Value
from .exporting import arguments_of, export
from .modules import Modules, NoSplit, named_tensors, parent_of
from .rules import Unsupported
from .translate import Translator, label_of, results_of


@dataclass(frozen=True)
class Conversion:
    keys: dict[str, Any]
    weights: dict[str, torch.Tensor]
    """By node. They are the module's own tensors, and not copies."""
    tensor_names: dict[str, str]
    """Each name of a parameter or a buffer, and the first name of the same tensor."""
    owners: dict[str, str | None]
    """For each of those names, the module around it that is placed whole, if there is one."""
    assumptions: list[str]


def _calls_around(node: torch.fx.Node) -> list[str]:
    return [path for path, _ in node.meta.get("nn_module_stack", {}).values()]


def _require_fixed_shapes(node: torch.fx.Node, scope: str) -> None:
    sizes = [size for result in results_of(node) for size in result.shape]
    symbolic = torch.SymInt | torch.SymFloat | torch.SymBool
    if any(isinstance(item, symbolic) for item in [*sizes, node.meta.get("val")]):
        raise ValueError(
            f"what '{label_of(node.target)}' gives in '{scope or 'forward'}' depends on the data, "
            "but every shape must be known before a graph runs"
        )


class _Converter:
    def __init__(self, module: torch.nn.Module, no_split: NoSplit, opaque: Collection[str]) -> None:
        self.modules = Modules(module, no_split)
        self.tensors = dict(named_tensors(module))
        first_names: dict[int, str] = {}
        self.tensor_names = {
            name: first_names.setdefault(id(tensor), name) for name, tensor in self.tensors.items()
        }
        self.holder_of: dict[str, str] = {}
        """By a tensor's first name: the first whole module that holds it, under any name."""
        for name, first_name in self.tensor_names.items():
            if owner := self.modules.owner([parent_of(name)]):
                self.holder_of.setdefault(first_name, owner)
        self.draft = Draft(self.tensors)
        self.translator = Translator(self.draft, opaque)
        self.weights: dict[str, torch.Tensor] = {}
        self.known: dict[torch.fx.Node, Any] = {}
        self.fixed: dict[torch.fx.Node, Any] = {}
        """Buffers and constants that hold numbers, and what has been worked out from them."""
        self.follows_from_fixed: set[torch.fx.Node] = set()
        self.largest_scores_bytes = 0
        self.joining: dict[str, str] = {}
        """By path, the class of each container whose own code has an op on several values."""

    def add_weight(self, name: str, tensor: torch.Tensor, module: str | None) -> Value:
        value = Value.like(name, tensor)
        if name not in self.weights:
            self.weights[name] = tensor
            self.draft.add(name, "weight", module, **value.type_keys())
        return value

    def passed_on(self, weight: Value) -> Value:
        """A module gets a container's tensor as an argument, so need not be where that is kept."""
        if not weight.is_typed:
            return weight
        return weight._replace(name=self.draft.emit("identity", weight.name))

    def add_held(self, name: str) -> Value:
        owner = self.holder_of.get(name)
        weight = self.add_weight(name, self.tensors[name], owner)
        return weight if owner or self.modules.is_one_piece else self.passed_on(weight)

    def add_sources(self, program: torch.export.ExportedProgram) -> None:
        placeholders = program.graph.find_nodes(op="placeholder")
        for node, spec in zip(placeholders, program.graph_signature.input_specs, strict=True):
            example = node.meta.get("val")
            if not isinstance(example, torch.Tensor):
                self.known[node] = example
            elif spec.kind == InputKind.USER_INPUT:
                value = self.known[node] = Value.like(self.draft.fresh_name(node.name), example)
                self.draft.add(value.name, "input", None, **value.type_keys())
            else:
                if spec.target in self.tensors:
                    tensor = self.tensors[spec.target]
                    self.known[node] = self.add_held(self.tensor_names[spec.target])
                else:
                    tensor = program.constants[spec.target]
                    name = self.draft.fresh_name(spec.target)
                    self.known[node] = self.passed_on(self.add_weight(name, tensor, None))
                if spec.kind != InputKind.PARAMETER and not tensor.is_meta:
                    self.fixed[node] = tensor
                    self.follows_from_fixed.add(node)

    def add_op(self, node: torch.fx.Node) -> None:
        calls = _calls_around(node)
        self.draft.scope = calls[-1] if calls else ""
        self.draft.module = self.modules.owner(calls)
        _require_fixed_shapes(node, self.draft.scope)
        if self.draft.scope and not self.draft.module and len(node.all_input_nodes) > 1:
            self.joining[self.draft.scope] = self.modules.class_at(self.draft.scope)
        is_random = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
        is_meta = getattr(node.meta.get("val"), "is_meta", False)
        if not is_random and not is_meta and self.follows_from_fixed >= set(node.all_input_nodes):
            self.follows_from_fixed.add(node)
        try:
            self.known[node] = self.translator.translate(node, self.known)
        except Unsupported:
            self.known[node] = self.worked_out(node) or self.translator.as_opaque(node, self.known)
            return
        if label_of(node.target) == notes.ATTENTION:
            queries, keys = self.known[node.args[0]], self.known[node.args[1]]
            scores_bytes = queries.bytes // queries.shape[-1] * keys.shape[-2]
            self.largest_scores_bytes = max(self.largest_scores_bytes, scores_bytes)

    def worked_out(self, node: torch.fx.Node) -> Value | None:
        """An op on constants alone, such as a rotary embedding's cosine, need not be opaque."""
        if node not in self.follows_from_fixed or not isinstance(node.meta["val"], torch.Tensor):
            return None
        name = self.draft.fresh_name(f"{self.draft.scope or 'forward'}/{label_of(node.target)}")
        return self.add_weight(name, self.evaluate(node), self.draft.module)

    def evaluate(self, node: torch.fx.Node) -> Any:
        if node not in self.fixed:
            args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), self.evaluate)
            self.fixed[node] = node.target(*args, **kwargs)
        return self.fixed[node]

    def outputs(self, program: torch.export.ExportedProgram) -> dict[str, str]:
        """Named by where they are in what `forward` returns."""
        given = torch.fx.node.map_arg(program.graph.output_node().args[0], self.known.__getitem__)
        specs = program.graph_signature.output_specs
        returned = [
            v for v, s in zip(given, specs, strict=True) if s.kind == OutputKind.USER_OUTPUT
        ]
        places = tree_unflatten(list(range(len(returned))), program.call_spec.out_spec)
        outputs: dict[str, str] = {}
        self.draft.scope, self.draft.module = "", None
        for path, place in tree_flatten_with_path(places)[0]:
            if isinstance(returned[place], Value):
                keys = [str(key).strip(".[]'") for key in path]
                name = ".".join(keys if keys and not keys[0].isdigit() else ["output", *keys])
                value = returned[place].name
                is_repeat = value in outputs.values()
                outputs[name] = self.draft.emit("identity", value) if is_repeat else value
        if not outputs:
            raise ValueError("the module returns no tensor")
        return outputs

    def unread(self, nodes: list[Node]) -> dict[str, int]:
        """The bytes of each parameter or buffer that no node stands for."""
        names = sorted(set(self.tensor_names.values()) - {node["name"] for node in nodes})
        return {name: Value.like(name, self.tensors[name]).bytes for name in names}

    def holders(self, unread: dict[str, int]) -> list[Node]:
        """For each module with unread tensors, an op that takes their memory and no time."""
        held: Counter[str | None] = Counter()
        for name, size in unread.items():
            held[self.holder_of.get(name)] += size
        return [
            {"name": self.draft.fresh_name(f"{module}/unread"), "op": "opaque", "time": 0}
            | {"weight_bytes": size, "module": module}
            for module, size in held.items()
            if module
        ]

    def assumptions(self, nodes: list[Node], uncounted: dict[str, int]) -> list[str]:
        written = self.translator.opaque
        parameters = {
            name: size
            for name, size in uncounted.items()
            if isinstance(self.tensors[name], torch.nn.Parameter)
        }
        return [
            *notes.of_opaque_ops([written[n["name"]] for n in nodes if n["name"] in written]),
            *notes.of_attention(self.largest_scores_bytes),
            *notes.of_unread_parameters(parameters),
            *notes.of_joining_blocks(self.joining.values()),
        ]


def convert(
    module: torch.nn.Module,
    example_inputs: Any,
    *,
    no_split: NoSplit = (),
    opaque: Collection[str] = (),
    hold_unread: bool = False,
) -> Conversion:
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"expected a torch.nn.Module, but got a {type(module).__name__}")
    converter = _Converter(module, no_split, {opaque} if isinstance(opaque, str) else opaque)
    program = export(module, arguments_of(module, example_inputs))
    converter.add_sources(program)
    for node in program.graph.nodes:
        if node.op == "get_attr":
            converter.known[node] = getattr(program.graph_module, node.target)
        elif node.op == "call_function":
            converter.add_op(node)
    outputs = converter.outputs(program)
    nodes = converter.draft.needed_by(outputs.values())
    unread = converter.unread(nodes)
    holders = converter.holders(unread) if hold_unread else []
    return Conversion(
        keys={"name": type(module).__name__, "nodes": nodes + holders, "outputs": outputs},
        weights={n["name"]: converter.weights[n["name"]] for n in nodes if n["op"] == "weight"},
        tensor_names=converter.tensor_names,
        owners={name: converter.modules.around(parent_of(name)) for name in converter.tensors},
        assumptions=converter.assumptions(nodes, {} if hold_unread else unread),
    )
