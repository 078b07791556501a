"""Every policy side by side."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from . import _convert as convert
from ._arrays import Inputs
from ._calls import Handle, call, log_notes, make, strings
from ._convert import StrPath
from ._library import lib
from ._report import Result
from ._worker import Job
from .graph import Graph, GraphLike, as_graph
from .machine import Machine, MachineLike, as_machine
from .placing import place_options
from .plan import Plan
from .running import run_options
from .workflow import PlaceAndMeasureOptions, split_options

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class ComparisonRow:
    """One policy's result. It has a plan and a prediction, or else a problem."""

    plan: Plan | None
    predicted_ns: int | None
    measured_ns: int | None
    problem: str | None


class Comparison(Result):
    """The hand placement, if there is one, beside each policy's. `compare` makes one."""

    _write = lib.gx_comparison_write
    _save_report = lib.gx_comparison_save_report

    def __init__(self, handle: Handle, graph: Graph, machine: Machine) -> None:
        super().__init__(handle)
        self.graph = graph
        self.machine = machine

    @cached_property
    def verdict(self) -> str:
        return str(self.to_dict()["verdict"])

    @cached_property
    def rows(self) -> dict[str, ComparisonRow]:
        """By policy. The hand placement's is "manual"."""
        return {
            row["policy"]: ComparisonRow(
                self._plan(row["policy"]),
                row["predicted_ns"],
                row["measured_ns"],
                row.get("problem"),
            )
            for row in self.to_dict()["rows"]
        }

    def _plan(self, policy: str) -> Plan | None:
        address = lib.gx_comparison_schedule(self._handle, policy.encode())
        return (
            Plan(Handle(address, None, self._handle), self.graph, self.machine) if address else None
        )

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know about the measuring."""
        return strings(lib.gx_comparison_note, self._handle)

    def save_trace(self, path: StrPath) -> None:
        """Writes every row's timeline into one Perfetto trace."""
        call(lib.gx_comparison_save_trace, self._handle, convert.path(path))

    def __repr__(self) -> str:
        return f"<gpu_exec.Comparison: {self.verdict}>"


def compare(
    graph: GraphLike,
    machine: MachineLike = None,
    *,
    measure: bool = False,
    inputs: Inputs | None = None,
    **options: Unpack[PlaceAndMeasureOptions],
) -> Comparison:
    """Places a graph under every policy. With `measure`, it runs each plan too."""
    job = Job()
    for_placing, for_running = split_options(options, PlaceAndMeasureOptions)
    placing = place_options(for_placing, job)
    graph = as_graph(graph, inputs=inputs, weights=options.get("weights"))
    running = run_options(graph, inputs, for_running, job)
    machine = as_machine(machine, graph, placing, options.get("backend"))
    handles = graph._handle, machine._handle

    def work() -> Handle:
        handle = make(lib.gx_compare, *handles, placing, free=lib.gx_comparison_free)
        if measure:
            call(lib.gx_comparison_measure, handle, running)
        return handle

    comparison = Comparison(job.run(work), graph, machine)
    log_notes(comparison.notes)
    return comparison
