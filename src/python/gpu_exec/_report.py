"""What the package's objects share: the command's ways of showing them."""

import html
import json
from typing import Any, ClassVar, Literal

from . import _convert as convert
from . import _structs as c
from ._calls import Function, Handle, call, written

Format = Literal["text", "json", "yaml", "dot", "html", "pytorch"]

_FRAME_STYLE = "width: 100%; height: 720px; border: 0; resize: vertical"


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


class Result(Reported):
    """Something with a report page, which a notebook shows."""

    _save_report: ClassVar[Function]

    def save_report(self, path: convert.StrPath) -> None:
        """Writes the page as one HTML file, which needs no network."""
        call(type(self)._save_report, self._handle, convert.path(path))

    def _repr_html_(self) -> str:
        # The page's scripts run, but in an origin of their own, which cannot reach the notebook.
        return (
            f'<iframe title="gpu-exec report" sandbox="allow-scripts" style="{_FRAME_STYLE}" '
            f'srcdoc="{html.escape(self.render("html"))}"></iframe>'
        )
