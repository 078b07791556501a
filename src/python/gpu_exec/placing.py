"""Choosing where a graph runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, TypedDict

from . import _convert as convert
from . import _structs as c
from ._calls import make, strings
from ._library import lib
from ._worker import Job, Progress
from .graph import GraphLike, as_graph
from .machine import Backend, MachineLike, as_machine
from .plan import Plan

if TYPE_CHECKING:
    from typing_extensions import Unpack


class PlaceOptions(TypedDict, total=False):
    """How a graph is placed. Each means what the command's flag of that name does."""

    policy: str | None
    devices: Sequence[str] | None
    objective: Literal["latency", "throughput"] | None
    effort: Literal["quick", "normal", "thorough"] | None
    budget: float | None  # in place of `effort`: a multiple of the normal work
    seed: int
    threads: int | None
    reassign: bool
    tf32: bool
    fuse: bool
    explain: Sequence[str] | None
    in_flight: int | None
    replicas: int | None
    micro_batches: int | None
    exchange: Literal["ring", "device", "host"] | None
    nccl: bool
    by_module: bool
    backend: Backend | None
    progress: Progress | None  # hears of a task, and how many of how many parts are done


def place_options(options: PlaceOptions, job: Job) -> c.gx_place_options:
    convert.check_keywords(options, PlaceOptions.__annotations__)
    devices = convert.string_array(options.get("devices"))
    explain = convert.string_array(options.get("explain"))
    backend = c.BACKENDS[convert.choice("backend", options.get("backend"), c.BACKENDS)]
    return convert.sized(
        c.gx_place_options,
        policy=convert.string(options.get("policy")),
        devices=devices,
        device_count=len(devices),
        progress=job.progress(options.get("progress")),
        reassign=bool(options.get("reassign")),
        tf32=bool(options.get("tf32")),
        prefer_gpus=backend == "cuda",
        no_fuse=not options.get("fuse", True),
        objective=convert.choice("objective", options.get("objective"), c.OBJECTIVES),
        effort=convert.choice("effort", options.get("effort"), c.EFFORTS),
        budget=options.get("budget") or 0,
        seed=convert.whole("seed", options.get("seed", 0), bits=64),
        watch=job.watch,
        explain=explain,
        explain_count=len(explain),
        threads=convert.count("threads", options.get("threads")),
        most_in_flight=convert.count("in_flight", options.get("in_flight")),
        replicas=convert.count("replicas", options.get("replicas")),
        micro_batches=convert.count("micro_batches", options.get("micro_batches")),
        exchange=convert.string(options.get("exchange")),
        no_nccl=not options.get("nccl", backend != "cpu"),
        by_module=bool(options.get("by_module")),
    )


def policies() -> dict[str, str]:
    """Each policy's name, and what it does."""
    return dict(zip(strings(lib.gx_policy_name), strings(lib.gx_policy_summary), strict=True))


def place(graph: GraphLike, machine: MachineLike = None, **options: Unpack[PlaceOptions]) -> Plan:
    """Places a graph on a machine, which by default is this one, and predicts its time."""
    job = Job()
    placing = place_options(options, job)
    graph = as_graph(graph)
    machine = as_machine(machine, graph, placing, options.get("backend"))
    handles = graph._handle, machine._handle
    handle = job.run(lambda: make(lib.gx_place, *handles, placing, free=lib.gx_schedule_free))
    return Plan(handle, graph, machine)
