"""Running a plan."""

from __future__ import annotations

import ctypes
import itertools
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict

from . import _convert as convert
from . import _structs as c
from ._arrays import Inputs, by_name, input_fields, to_numpy
from ._calls import Handle, call, decode, log_notes, make, strings
from ._convert import StrPath
from ._library import lib
from ._report import Result
from ._worker import Job, Progress
from .graph import Graph
from .machine import Backend, cache_directory

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .plan import Plan


class MeasureOptions(TypedDict, total=False):
    """How plans are run. Each means what the command's flag of that name does."""

    steps: int | None
    warmup: int | None
    seed: int
    backend: Backend | None
    verify: bool  # raise Error unless the outputs match the reference kernels'
    trace: bool  # run one more step, for a measured timeline
    weights: StrPath | None
    check_finite: bool
    progress: Progress | None


class RunOptions(MeasureOptions, total=False):
    """How one plan is run."""

    save: StrPath | None  # where to write the weights, or a checkpoint, after the last step


def run_options(
    graph: Graph | None, inputs: Inputs | None, options: RunOptions, job: Job
) -> c.gx_run_options:
    convert.check_keywords(options, RunOptions.__annotations__)
    weights_file = options.get("weights") or (graph._weights if graph else None)
    own_weights = graph._own_weights() if graph and not weights_file else {}
    return convert.sized(
        c.gx_run_options,
        seed=convert.whole("seed", options.get("seed", 0), bits=64),
        cache_directory=cache_directory(),
        progress=job.progress(options.get("progress")),
        warmup=convert.count("warmup", options.get("warmup")),
        steps=convert.count("steps", options.get("steps")),
        backend=convert.choice("backend", options.get("backend"), c.BACKENDS),
        verify=bool(options.get("verify")),
        trace=bool(options.get("trace")),
        weights_path=convert.optional_path(weights_file),
        save_path=convert.optional_path(options.get("save")),
        check_finite=bool(options.get("check_finite")),
        cancel=ctypes.pointer(job.cancel),
        **input_fields({**own_weights, **(graph._inputs if graph else {}), **by_name(inputs)}),
    )


class Run(Result):
    """A plan's outputs and measured times. `run` and `Plan.run` make one."""

    _write = lib.gx_run_write
    _save_report = lib.gx_run_save_report

    def __init__(self, handle: Handle, plan: Plan) -> None:
        super().__init__(handle)
        self.plan = plan

    @cached_property
    def outputs(self) -> dict[str, NDArray[Any]]:
        """The last timed step's, in the graph's order. They do not depend on the run."""
        outputs: dict[str, NDArray[Any]] = {}
        array = c.gx_named_array()
        for index in itertools.count():
            if not lib.gx_run_output_array(self._handle, index, array):
                break
            outputs[decode(array.name)] = to_numpy(array)
        return outputs

    @property
    def measured_ns(self) -> int:
        """The median timed step. For throughput, the mean time per step with the pipeline full."""
        return int(lib.gx_run_measured_ns(self._handle))

    @property
    def measured_latency_ns(self) -> int:
        """From a step's start to its end."""
        return int(lib.gx_run_measured_latency_ns(self._handle))

    @property
    def losses(self) -> list[float]:
        """Each timed step's, before its update; none unless the graph trains."""
        losses = ctypes.POINTER(ctypes.c_double)()
        return [losses[step] for step in range(lib.gx_run_losses(self._handle, losses))]

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know, such as that an input was rounded."""
        return strings(lib.gx_run_note, self._handle)

    def save_trace(self, path: StrPath) -> None:
        """Writes the predicted timeline for Perfetto, and the measured one if it was traced."""
        call(lib.gx_run_save_trace, self._handle, convert.path(path))

    def __repr__(self) -> str:
        return f"<gpu_exec.Run: {self.measured_ns / 1e6:.4g} ms a step (measured)>"


def run_plan(plan: Plan, inputs: Inputs | None, options: RunOptions) -> Run:
    job = Job()
    running = run_options(plan.graph, inputs, options, job)
    handle = job.run(lambda: make(lib.gx_run_schedule, plan._handle, running, free=lib.gx_run_free))
    run = Run(handle, plan)
    log_notes(run.notes)
    call(lib.gx_run_check, handle)
    return run
