"""Runs the built command in a temporary folder.

GX_TEST_COMMAND names the command. In a build that has CUDA, GX_TEST_DOUBLE and GX_TEST_NVML_DOUBLE
name the doubles.
"""

import atexit
import functools
import json
import os
import resource
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
COMMAND = os.path.abspath(os.environ["GX_TEST_COMMAND"])
DOUBLE = os.environ.get("GX_TEST_DOUBLE")
NVML_DOUBLE = os.environ.get("GX_TEST_NVML_DOUBLE")
THOROUGH = os.environ.get("GX_TEST_THOROUGH") == "1"
HANG_S = 120

TITAN = ("--machine", ROOT / "graphs/machines/titan-x-gtx-1080.yaml")
TWO_CPUS = ("--cpu-devices", 2)
ONE_STEP = ("--warmup", 1, "--steps", 1)

# hwloc then describes these machines in place of the real one. Nothing can be run on them.
NO_GPU_ON_BUS = {"HWLOC_SYNTHETIC": "numa:1 pu:1024", "CUDA_VISIBLE_DEVICES": ""}
GPUS_ON_BUS = {"HWLOC_XMLFILE": str(ROOT / "tests/machine/two-sockets.xml")}

# One for all of a file's tests, so that the cores are probed once.
CACHE = tempfile.mkdtemp(prefix="gpu-exec-cache-")
atexit.register(shutil.rmtree, CACHE)


def example(name, **params):
    settings = [word for key, value in params.items() for word in ("--set", f"{key}={value}")]
    return (ROOT / f"graphs/{name}.yaml", *settings)


CHAINS = example("two-chains", n=24, length=2)
HEADS = example("two-heads", batch=2, size=8, channels=4, hidden=16)
STAGES = example("two-stages", batch=4, width=32, depth=4)


@functools.cache
def share_kernels():
    """Lends CACHE the kernels that other tests on the double compiled, and hands on new ones.

    The folder itself is not shared, since another test could replace the probe's figures in it.
    """
    shared = Path(os.environ.get("GX_TEST_KERNEL_CACHE") or Path(DOUBLE).with_name("kernel-cache"))
    own = Path(CACHE, "gpu-exec")
    shared.mkdir(parents=True, exist_ok=True)
    own.mkdir(exist_ok=True)
    for path in shared.absolute().glob("*.kernels"):
        (own / path.name).symlink_to(path)

    @atexit.register
    def hand_on():
        # Whoever reads half a file finds its checksum wrong, and compiles.
        for path in own.glob("*.kernels"):
            if not path.is_symlink():
                shutil.copy(path, shared)


def double(**settings):
    """The environment that puts the double in CUDA's place: peer=0 sets GX_DOUBLE_PEER."""
    share_kernels()
    # What was found of one double's links must not pass for the next one's.
    for findings in Path(CACHE).glob("gpu-exec/*.peers"):
        findings.unlink(missing_ok=True)
    return {
        "LD_PRELOAD": os.path.abspath(DOUBLE),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        **{f"GX_DOUBLE_{key.upper()}": str(value) for key, value in settings.items()},
    }


def environment(extra=None):
    kept = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith(("GX_DOUBLE_", "HWLOC_"))
    }
    return {**kept, "XDG_CACHE_HOME": CACHE, **(extra or {})}


def node(name, op, *inputs, **keys):
    return {"name": name, "op": op, **({"inputs": inputs} if inputs else {}), **keys}


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def fill_disk():
    """Makes a write fail part of the way through, even for root."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def refuse_constant(word):
    raise ValueError(f"{word} is not JSON")


def parse_json(text):
    return json.loads(text, parse_constant=refuse_constant)


class CommandTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="gpu-exec-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")
        return name

    def graph(self, *nodes, **keys):
        """Writes a graph as JSON, which is also YAML."""
        return self.write("graph.yaml", json.dumps({"nodes": nodes, **keys}, indent=1))

    def inputs(self, arrays):
        """Saves named arrays, and gives the flags that pass them."""
        flags = []
        for index, (name, array) in enumerate(arrays.items()):
            np.save(self.folder / f"input{index}.npy", array)
            flags += ["--input", f"{name}=input{index}.npy"]
        return flags

    def command(self, *words, status=0, env=None, **options):
        """Runs the command. `status` is the exit status to expect, or None for any."""
        done = subprocess.run(
            [COMMAND, *map(str, words)],
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
            cwd=self.folder,
            env=environment(env),
            encoding="utf-8",
            timeout=HANG_S,
            check=False,
        )
        # A sanitizer exits with 1, as an ordinary failure does, and UBSan may not exit at all.
        self.assertNotRegex(done.stderr or "", r"Sanitizer|runtime error:|CUDA double, during")
        if status is not None:
            self.assertEqual(done.returncode, status, done.stderr)
        return done

    def json(self, *words, **options):
        return parse_json(self.command(*words, "--json", **options).stdout)

    def load_outputs(self, result):
        return {out["name"]: np.load(self.folder / out["file"]) for out in result["outputs"]}

    def outputs(self, *words, **options):
        """Runs a graph, and gives its outputs by name."""
        return self.load_outputs(self.json("run", *words, "--output-dir", "out", **options))

    def error_line(self, done):
        """The one line on stderr that is not a note."""
        lines = [line for line in done.stderr.splitlines() if not line.startswith("note: ")]
        self.assertEqual(len(lines), 1, done.stderr)
        return lines[0]

    def error(self, *words, status=2, **options):
        """Runs a command that must fail with no result, and gives its message."""
        done = self.command(*words, status=status, **options)
        self.assertEqual(done.stdout, "")
        return self.error_line(done)

    def assert_same(self, actual, expected):
        self.assertEqual((actual.shape, actual.dtype), (expected.shape, expected.dtype))
        np.testing.assert_array_equal(actual, expected)

    def assert_close(self, actual, expected):
        self.assertEqual((actual.shape, actual.dtype), (expected.shape, np.float32))
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=3e-5)
