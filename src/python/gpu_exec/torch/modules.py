"""Which modules are placed whole, and so which one each op and each tensor belongs to."""

from collections.abc import Iterable, Iterator

import torch

NoSplit = Iterable[str | type] | str | type
_LISTS = (torch.nn.ModuleList, torch.nn.ModuleDict, torch.nn.Sequential)


def parent_of(path: str) -> str:
    return path.rpartition(".")[0]


def lineage(path: str) -> list[str]:
    """`a.b.c` gives `a`, `a.b` and `a.b.c`."""
    parts = path.split(".") if path else []
    return [".".join(parts[: i + 1]) for i in range(len(parts))]


def named_tensors(module: torch.nn.Module) -> Iterator[tuple[str, torch.Tensor]]:
    """Parameters and buffers. A tied one comes under each of its names."""
    yield from module.named_parameters(remove_duplicate=False)
    yield from module.named_buffers(remove_duplicate=False)


def _class_names(root: torch.nn.Module, no_split: NoSplit) -> set[str]:
    given = [no_split] if isinstance(no_split, str | type) else no_split
    names = {name if isinstance(name, str) else name.__name__ for name in given}
    present = {type(module).__name__ for module in root.modules()}
    if unknown := sorted(names - present):
        raise ValueError(f"no_split names '{unknown[0]}', but no module is of that class")
    # In evaluation mode this reads all its children's weights in one fused op.
    names.add("TransformerEncoderLayer")
    for module in root.modules():
        names.update(getattr(module, "_no_split_modules", None) or ())
    return names


class Modules:
    """A model's tree of modules. One that is in it twice goes by its first path."""

    def __init__(self, root: torch.nn.Module, no_split: NoSplit = ()) -> None:
        self._by_path = dict(root.named_modules(remove_duplicate=False))
        self._first_path = {id(module): path for path, module in root.named_modules()}
        self._no_split = _class_names(root, no_split)
        self._whole = {path for path, module in self._by_path.items() if self._is_whole(module)}

    def _is_whole(self, module: torch.nn.Module) -> bool:
        inner = list(module.modules())[1:]
        if not inner or type(module).__name__ in self._no_split:
            return True
        if torch.nn.utils.parametrize.is_parametrized(module):
            return True
        # A layer with parameters of its own, such as MultiheadAttention, may read its children's
        # without calling them. A stack of layers with a position table must still be split.
        holds_parameters = any(True for _ in module.parameters(recurse=False))
        is_stack = any(
            isinstance(part, _LISTS) or type(part).__name__ in self._no_split for part in inner
        )
        return holds_parameters and not is_stack and module is not self._by_path[""]

    @property
    def is_one_piece(self) -> bool:
        return "" in self._whole

    def class_at(self, path: str) -> str:
        return type(self._by_path.get(path)).__name__

    def around(self, path: str) -> str | None:
        """The outermost whole module on that path. There is none if the model is all one."""
        if self.is_one_piece:
            return None
        return next((outer for outer in lineage(path) if outer in self._whole), None)

    def owner(self, calls: Iterable[str]) -> str | None:
        """The outermost whole module around any of these nested calls, or None for glue."""
        found = next(filter(None, map(self.around, calls)), None)
        return self._first_path[id(self._by_path[found])] if found else None
