"""What the placer decided."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _convert as convert
from . import _structs as c
from ._arrays import Inputs
from ._calls import Handle, call, decode
from ._convert import StrPath
from ._library import lib
from ._report import Result
from .graph import DeviceIndices, Graph
from .machine import Machine
from .running import Run, RunOptions, run_plan

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Step:
    """One op or copy of a plan, with its predicted times."""

    kind: str  # "op", "transfer" or "collective"
    name: str  # the op's, or that of the value that is moved
    nodes: tuple[str, ...]  # those that it runs: several where they are fused
    source: str  # devices; an op has its own as both
    target: str
    bytes: int  # that are moved
    start_ns: int
    end_ns: int
    replica: int
    micro_batch: int | None  # None for what is done once a step, such as an update


class Plan(Result):
    """Where each node runs, and the predicted times. `place` makes one, and it never changes."""

    _write = lib.gx_schedule_write
    _save_report = lib.gx_schedule_save_report

    def __init__(self, handle: Handle, graph: Graph, machine: Machine) -> None:
        super().__init__(handle)
        self.graph = graph
        self.machine = machine

    @property
    def verdict(self) -> str:
        """The prediction and how far from optimal it can be, in a sentence."""
        return decode(lib.gx_schedule_verdict(self._handle))

    @property
    def predicted_ns(self) -> int:
        """One step's time, by simulation."""
        return int(lib.gx_schedule_predicted_ns(self._handle))

    @property
    def lower_bound_ns(self) -> int:
        """A time that no allowed placement beats."""
        return int(lib.gx_schedule_lower_bound_ns(self._handle))

    @property
    def optimal(self) -> bool:
        """Whether the prediction meets that bound."""
        return bool(lib.gx_schedule_is_optimal(self._handle))

    @property
    def in_flight(self) -> int:
        """How many steps may be under way at once."""
        return int(lib.gx_schedule_in_flight(self._handle))

    @property
    def micro_batches(self) -> int:
        return int(lib.gx_schedule_micro_batches(self._handle))

    @property
    def samples(self) -> int:
        """The samples that one step takes in, over all replicas."""
        return int(lib.gx_schedule_samples(self._handle))

    @property
    def placement(self) -> dict[str, str]:
        """Each op's device, in the first replica. Inputs and weights go wherever they are read."""
        return self._placement(0)

    @property
    def replicas(self) -> list[dict[str, str]]:
        """Each replica's placement."""
        return [self._placement(i) for i in range(lib.gx_schedule_replicas(self._handle))]

    def _placement(self, replica: int) -> dict[str, str]:
        placed = {}
        for node, name in enumerate(self.graph.nodes):
            device = lib.gx_schedule_replica_device(self._handle, replica, node)
            if device != c.NO_INDEX:
                placed[name] = self.machine.devices[device]
        return placed

    @property
    def peak_bytes(self) -> dict[str, int]:
        """All the memory that the plan takes on each device."""
        return {
            name: lib.gx_schedule_peak_bytes(self._handle, device)
            for device, name in enumerate(self.machine.devices)
        }

    @property
    def steps(self) -> list[Step]:
        """One iteration's ops and copies, each after those that it needs."""
        return [self._step(i) for i in range(lib.gx_schedule_step_count(self._handle))]

    def _step(self, index: int) -> Step:
        info = c.gx_step_info()
        lib.gx_schedule_step(self._handle, index, info, ctypes.sizeof(info))
        nodes = (ctypes.c_size_t * lib.gx_schedule_step_nodes(self._handle, index, None, 0))()
        lib.gx_schedule_step_nodes(self._handle, index, nodes, len(nodes))
        return Step(
            kind=c.STEP_TYPES[info.type],
            name=decode(info.name),
            nodes=tuple(self.graph.nodes[node] for node in nodes),
            source=self.machine.devices[getattr(info, "from")],
            target=self.machine.devices[info.to],
            bytes=info.bytes,
            start_ns=info.start_ns,
            end_ns=info.end_ns,
            replica=info.replica,
            micro_batch=None if info.micro_batch == c.NO_INDEX else info.micro_batch,
        )

    @property
    def environment(self) -> dict[str, str]:
        """Variables that show CUDA this plan's GPUs alone, if they are set before it starts."""
        return dict(self.to_dict()["pytorch"]["environment"])

    @property
    def device_map(self) -> DeviceIndices | None:
        """For accelerate and transformers, under `environment`. It needs `by_module`."""
        found = self.to_dict()["pytorch"]["device_map"]
        return None if found is None else self.graph._complete_map(found, self.placement)

    @property
    def split_spec(self) -> dict[str, Any] | None:
        """For torch.distributed.pipelining. It needs `by_module` and the throughput objective."""
        points = self.to_dict()["pytorch"]["split_points"]
        if points is None:
            return None
        from torch.distributed.pipelining import SplitPoint

        return dict.fromkeys(points, SplitPoint.BEGINNING)

    def run(self, inputs: Inputs | None = None, **options: Unpack[RunOptions]) -> Run:
        """Sets up the devices, runs and times some steps, and frees the devices again.

        Inputs and weights that are not given get seeded data.
        """
        return run_plan(self, inputs, options)

    def save(self, path: StrPath) -> None:
        """Writes a placement file, which gives this plan again."""
        call(lib.gx_schedule_save, self._handle, convert.path(path))

    def save_trace(self, path: StrPath) -> None:
        """Writes the predicted timeline for Perfetto."""
        call(lib.gx_schedule_save_trace, self._handle, convert.path(path))

    def __repr__(self) -> str:
        return f"<gpu_exec.Plan: {self.verdict}>"
