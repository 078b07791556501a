"""Placing and running in one call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from . import _convert as convert
from ._arrays import Inputs
from .graph import GraphLike, as_graph
from .machine import MachineLike
from .placing import PlaceOptions, place
from .running import MeasureOptions, Run, RunOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


class PlaceAndMeasureOptions(PlaceOptions, MeasureOptions, total=False):
    """Those that both have, such as `seed`, go to both."""


class PlaceAndRunOptions(PlaceOptions, RunOptions, total=False):
    """Those that both have, such as `seed`, go to both."""


def split_options(options: Mapping[str, Any], allowed: type) -> tuple[PlaceOptions, RunOptions]:
    convert.check_keywords(options, allowed.__annotations__)
    placing, running = (
        {key: value for key, value in options.items() if key in kind.__annotations__}
        for kind in (PlaceOptions, RunOptions)
    )
    if options.get("check_finite"):  # so that the error names the very node
        placing["fuse"] = False
    return cast(PlaceOptions, placing), cast(RunOptions, running)


def run(
    graph: GraphLike,
    inputs: Inputs | None = None,
    machine: MachineLike = None,
    **options: Unpack[PlaceAndRunOptions],
) -> Run:
    """Places a graph, runs it and times it. A model's open sizes are taken from the inputs."""
    placing, running = split_options(options, PlaceAndRunOptions)
    graph = as_graph(graph, inputs=inputs, weights=options.get("weights"))
    return place(graph, machine, **placing).run(inputs, **running)
