"""What a rule is given, and the table of rules."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..draft import DTYPES, Draft, Value


class Unsupported(Exception):
    """The rule does not cover these arguments. Nodes that it has written are dropped."""


def require(condition: object) -> None:
    if not condition:
        raise Unsupported


class Call:
    """One use of an ATen op. `call["dim"]` is an argument, by its name in the op's schema."""

    def __init__(
        self,
        draft: Draft,
        target: Any,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        results: Sequence[Value],
    ) -> None:
        self.name: str = target.overloadpacket.__name__
        self.emit = draft.emit
        self.results = results
        self.shape = list(results[0].shape)
        self.dtype = results[0].dtype
        self._draft = draft
        self._arguments = {
            formal.name: args[i] if i < len(args) else kwargs.get(formal.name, formal.default_value)
            for i, formal in enumerate(target._schema.arguments)
        }

    def __getitem__(self, name: str) -> Any:
        require(name in self._arguments)
        return self._arguments[name]

    def get(self, name: str, default: Any = None) -> Any:
        """For an argument that may be None, or that only some overloads have."""
        argument = self._arguments.get(name)
        return default if argument is None else argument

    @property
    def x(self) -> Value:
        """The first argument."""
        first = next(iter(self._arguments.values()))
        if not isinstance(first, Value):
            raise Unsupported
        return first

    def operand(self, argument: Value | float, dtype: torch.dtype | None = None) -> str:
        """A tensor or a number in that type, which is by default the result's."""
        dtype = dtype or self.dtype
        require(dtype in DTYPES)
        if isinstance(argument, Value):
            if argument.dtype == dtype:
                return argument.name
            return self.emit("cast", argument.name, to=DTYPES[dtype])
        require(isinstance(argument, int | float))
        return self._draft.scalar(torch.tensor(argument, dtype=dtype).item(), dtype)

    def operands(self, *names: str) -> list[str]:
        """Those arguments in the result's type, less any that are None."""
        return [self.operand(self[name]) for name in names if self[name] is not None]

    def reshape(self, name: str, shape: Sequence[int]) -> str:
        return self.emit("reshape", name, shape=list(shape), allowzero=int(0 in shape))

    def swap_axes(self, name: str, rank: int, a: int, b: int) -> str:
        perm = list(range(rank))
        perm[a], perm[b] = perm[b], perm[a]
        return self.emit("transpose", name, perm=perm)


Rule = Callable[[Call], str | list[str]]
RULES: dict[str, Rule] = {}


def rule(*names: str) -> Callable[[Rule], Rule]:
    """Lists a function that writes those ATen ops as ours, and returns their results' names."""

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register
