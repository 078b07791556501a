"""What is measured."""

from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
GRAPHS = HERE.parents[1] / "graphs"


class Workload(NamedTuple):
    graph: Path
    params: dict[str, int]
    small_params: dict[str, int]  # what changes on a CPU
    gpus: int = 1  # that the graph's own placement uses


WORKLOADS = {
    "two-chains": Workload(GRAPHS / "two-chains.yaml", {"n": 4096, "length": 10}, {"n": 256}, 2),
    "resnet50": Workload(
        GRAPHS / "resnet50.yaml", {"batch": 32, "size": 224}, {"batch": 1, "size": 64}
    ),
    # With GPT-2's vocabulary, copying the logits to the host would hide the rest of the step.
    "transformer": Workload(
        GRAPHS / "transformer.yaml",
        {"length": 1024, "layers": 12, "heads": 12, "vocabulary": 2048},
        {"length": 64, "layers": 2},
    ),
    "tiny-ops": Workload(HERE / "tiny-ops.yaml", {"pairs": 500}, {}),
}
