"""Usage: installed_package.py COMMAND FOLDER

Runs a graph through the installed package and the installed command, and checks that the package
loads nothing of ours from outside FOLDER. scripts/check-install runs it.
"""

import subprocess
import sys
from pathlib import Path

import gpu_exec
import numpy as np

GRAPH = """
nodes:
  - {name: x, op: input, shape: [2, 2]}
  - {name: y, op: matmul, inputs: [x, x]}
"""
X = np.array([[1, 2], [3, 4]], np.float32)
SQUARED = [[7, 10], [15, 22]]

command, folder = sys.argv[1], Path(sys.argv[2]).resolve()

run = gpu_exec.run(gpu_exec.Graph.parse(GRAPH), {"x": X}, verify=True)
np.testing.assert_array_equal(run.outputs["y"], SQUARED)
assert "<iframe" in run.plan._repr_html_()
assert Path(gpu_exec.__file__).with_name("py.typed").exists()

mappings = Path("/proc/self/maps").read_text().splitlines()
ours = {Path(line.split(maxsplit=5)[-1]) for line in mappings if "libgpuexec" in line}
assert ours and all(path.is_relative_to(folder) for path in ours), ours

(folder / "square.yaml").write_text(GRAPH)
np.save(folder / "x.npy", X)
for start in ([command], [sys.executable, "-m", "gpu_exec"]):
    (folder / "y.npy").unlink(missing_ok=True)
    arguments = ["run", "square.yaml", "--input", "x=x.npy", "--output-dir", "."]
    subprocess.run([*start, *arguments], cwd=folder, stdout=subprocess.DEVNULL, check=True)
    np.testing.assert_array_equal(np.load(folder / "y.npy"), SQUARED)

print(f"Python {sys.version.split()[0]} and {command} both give {SQUARED}")
