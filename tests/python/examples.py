"""Small graphs and machines whose answers can be worked out by hand, and the command's answers."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(os.environ["GPU_EXEC_LIBRARY"]).with_name("gpu-exec")

# On PAIR the copy takes 4000 bytes / 2 GB/s = 2 us. Moving `right` ends the step at 10 us, moving
# `left` at 12, and moving neither at 16.
FORK = {
    "nodes": [
        {"name": "split", "op": "opaque", "time": "1us", "output_bytes": 4000, "device": "gpu0"},
        {"name": "left", "op": "opaque", "inputs": ["split"], "time": "9us"},
        {"name": "right", "op": "opaque", "inputs": ["split"], "time": "6us"},
    ]
}
PAIR = {
    "devices": [{"name": "gpu0", "kind": "gpu"}, {"name": "gpu1", "kind": "gpu"}],
    "links": [{"between": ["gpu0", "gpu1"], "bandwidth": "2GB/s", "latency": 0}],
}
SMALL = {
    "nodes": [
        {"name": "x", "op": "input", "shape": [4, 8]},
        {"name": "y", "op": "linear", "inputs": "x", "units": 2},
    ]
}


def command_json(*arguments):
    return json.loads(subprocess.check_output([COMMAND, *map(str, arguments), "--json"]))
