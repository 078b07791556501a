"""Runs torch.export so that it gives one flat graph, in which no op changes a tensor."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def arguments_of(module: torch.nn.Module, example_inputs: Any) -> Arguments:
    """Takes one tensor, positional arguments, or keyword arguments."""
    args: tuple[Any, ...]
    if isinstance(example_inputs, Mapping):
        args, kwargs = (), dict(example_inputs)
    elif isinstance(example_inputs, tuple | list):
        args, kwargs = tuple(example_inputs), {}
    else:
        args, kwargs = (example_inputs,), {}

    signature = inspect.signature(module.forward)
    # By default transformers returns a cache of keys and values, which cannot be exported.
    if getattr(getattr(module, "config", None), "use_cache", False):
        by_keyword = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
        takes_it = by_keyword or "use_cache" in signature.parameters
        if takes_it and "use_cache" not in signature.bind_partial(*args).arguments:
            kwargs.setdefault("use_cache", False)

    if any(parameter.is_meta for parameter in module.parameters()):
        args, kwargs = torch.utils._pytree.tree_map_only(
            torch.Tensor, lambda tensor: tensor.to("meta"), (args, kwargs)
        )
    return args, kwargs


@contextmanager
def _evaluating(module: torch.nn.Module) -> Iterator[None]:
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for part, training in modes:
            part.training = training


@contextmanager
def _buffers_beside_parameters(module: torch.nn.Module) -> Iterator[None]:
    """accelerate's init_empty_weights leaves buffers on the CPU, where meta ops cannot mix them."""
    moved = []
    if any(parameter.is_meta for parameter in module.parameters()):
        moved = [
            (part, name, buffer)
            for part in module.modules()
            for name, buffer in part.named_buffers(recurse=False, remove_duplicate=False)
        ]
    try:
        for part, name, buffer in moved:
            part._buffers[name] = buffer.to("meta")
        yield
    finally:
        for part, name, buffer in moved:
            part._buffers[name] = buffer


def _needs_rewriting(node: torch.fx.Node) -> bool:
    if isinstance(node.target, torch._ops.OpOverload):
        return bool(node.target._schema.is_mutable)
    return getattr(node.target, "__name__", "") in (
        "wrap_with_autocast",
        "wrap_with_set_grad_enabled",
    )


def export(module: torch.nn.Module, arguments: Arguments) -> torch.export.ExportedProgram:
    """The module is left as it was."""
    with _evaluating(module), _buffers_beside_parameters(module):
        program = torch.export.export(module, *arguments, strict=False)
        # Tracing a second time takes longer than the export did.
        if any(map(_needs_rewriting, program.graph.nodes)):
            program = program.run_decompositions({})
    return program
