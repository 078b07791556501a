"""What the package's objects share: the command's ways of showing them."""

import json
from typing import Any, ClassVar, Literal

from . import _convert as convert
from . import _structs as c
from ._calls import Function, Handle, written

Format = Literal["text", "json", "yaml", "dot"]


class Reported:
    """Something that the library can describe. `str()` gives what the command prints."""

    _write: ClassVar[Function]

    def __init__(self, handle: Handle) -> None:
        if not isinstance(handle, Handle):
            name = type(self).__name__
            raise TypeError(f"a {name} is not made directly; see help(gpu_exec.{name})")
        self._handle = handle

    def render(self, format: Format = "text") -> str:
        """What the command prints in that format. Not everything has every format."""
        return written(type(self)._write, self._handle, convert.choice("format", format, c.FORMATS))

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with --json."""
        described: dict[str, Any] = json.loads(self.render("json"))
        return described

    def __str__(self) -> str:
        return self.render().rstrip("\n")
