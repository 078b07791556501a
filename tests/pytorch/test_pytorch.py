"""Runs this folder's checks in one process, since importing PyTorch takes as long as they do.

GX_TEST_TORCH_PYTHON names the Python to use, and then nothing is skipped.
"""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

SKIPPED = 77


def main():
    python = os.environ.get("GX_TEST_TORCH_PYTHON")
    missing = [name for name in ("torch", "transformers", "accelerate") if not find_spec(name)]
    if missing and not python:
        print(f"{sys.executable} lacks {', '.join(missing)}; `bash .ci/run pytorch` installs them")
        return SKIPPED
    folder = Path(__file__).parent
    discover = ["-m", "unittest", "discover", "--buffer", "-s", folder, "-p", "*_checks.py"]
    settings = {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    return subprocess.call([python or sys.executable, *discover], env=os.environ | settings)


if __name__ == "__main__":
    sys.exit(main())
