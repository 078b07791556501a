"""Graphs, from files, text and dicts."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict

from . import _convert as convert
from . import _structs as c
from ._arrays import Inputs, by_name, input_fields
from ._calls import Function, Handle, make, strings
from ._convert import StrPath
from ._dicts import DICT_SOURCE, read_dict
from ._library import lib
from ._report import Reported
from ._worker import Job

if TYPE_CHECKING:
    from typing_extensions import Unpack

DeviceIndices = dict[str, int | str]  # by module: a GPU's index, or "cpu"


class GraphOptions(TypedDict, total=False):
    """How a graph is read."""

    params: Mapping[str, float | str] | None  # its `params:`, or a model's open dimensions
    placement: StrPath | None  # a placement file
    train: Mapping[str, Any] | None  # keys of `train:`; with a loss, any graph trains
    rate: str | None  # the loader's, such as "290/s"
    forward_only: bool  # ignore `train:`
    weights: StrPath | None  # a safetensors file to run with
    inputs: Inputs | None  # data to run with, which also settles the shapes that it decides


def graph_options(options: GraphOptions) -> c.gx_graph_options:
    convert.check_keywords(options, GraphOptions.__annotations__)
    params = convert.settings(options.get("params"))
    training = convert.settings(options.get("train"))
    return convert.sized(
        c.gx_graph_options,
        params=params,
        param_count=len(params),
        placement_path=convert.optional_path(options.get("placement")),
        training=training,
        training_count=len(training),
        loader_rate=convert.string(options.get("rate")),
        forward_only=bool(options.get("forward_only")),
        weights_path=convert.optional_path(options.get("weights")),
        **input_fields(options.get("inputs")),
    )


class Graph(Reported):
    """A checked graph, which never changes. `load`, `parse` and `from_dict` make one."""

    _write = lib.gx_graph_write

    def __init__(self, handle: Handle, options: GraphOptions | None = None) -> None:
        super().__init__(handle)
        # The graph was shaped for these, so its runs get them unless they are given others.
        self._inputs = by_name((options or {}).get("inputs"))
        self._weights = (options or {}).get("weights")

    @classmethod
    def load(cls, path: StrPath, **options: Unpack[GraphOptions]) -> Graph:
        """Reads a graph file or an ONNX model."""
        return cls._read(lib.gx_graph_load, (convert.path(path),), options)

    @classmethod
    def parse(
        cls, text: str | bytes, name: str = "<string>", **options: Unpack[GraphOptions]
    ) -> Graph:
        """Reads YAML, or an ONNX model's bytes. `name` stands for the file in errors."""
        data = text.encode() if isinstance(text, str) else bytes(memoryview(text))
        return cls._read(
            lib.gx_graph_parse, (convert.string(name or "<string>"), data, len(data)), options
        )

    @classmethod
    def from_dict(cls, description: Mapping[str, Any], **options: Unpack[GraphOptions]) -> Graph:
        """Builds a graph from the keys of a graph file."""
        named = {"name": "graph", **description}
        graph, text = read_dict(named, lambda yaml: cls.parse(yaml, DICT_SOURCE, **options))
        graph._handle.dict_text = text
        return graph

    @classmethod
    def _read(cls, reader: Function, source: tuple[object, ...], options: GraphOptions) -> Graph:
        loading = graph_options(options)
        return cls(
            Job().run(lambda: make(reader, *source, loading, free=lib.gx_graph_free)), options
        )

    @cached_property
    def nodes(self) -> tuple[str, ...]:
        """The nodes' names, each after those that it reads."""
        return strings(lib.gx_graph_node_name, self._handle)

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What was taken for granted in reading it, such as a size that a model leaves open."""
        return strings(lib.gx_graph_assumption, self._handle)

    def _own_weights(self) -> Inputs:
        """Arrays for its weights, where a run is given no file of them."""
        return {}

    def _complete_map(self, device_map: DeviceIndices, placement: dict[str, str]) -> DeviceIndices:
        """A graph that came from a module knows of tensors that no node stands for."""
        return device_map

    def __repr__(self) -> str:
        return f"<gpu_exec.Graph of {len(self.nodes)} nodes>"


GraphLike = Graph | Mapping[str, Any] | StrPath


def as_graph(graph: GraphLike, **options: Unpack[GraphOptions]) -> Graph:
    """The options are for a graph that is yet to be read."""
    if isinstance(graph, Graph):
        return graph
    if isinstance(graph, Mapping):
        return Graph.from_dict(graph, **options)
    return Graph.load(graph, **options)
