"""Fails each CUDA call of a run in turn: the error says where, and nothing hangs or leaks.

GX_TEST_THOROUGH=1 fails every call. Otherwise a few are, spread evenly over the run. A leak is a
complaint of the double, which fails any run.
"""

import re
import unittest

from support import ONE_STEP, THOROUGH, CommandTest, double, node, parse_json

SAMPLE = 10

IN_A_STEP = (
    r"gpu\d: \w+ '[^']+' failed: ",
    r"gpu\d: the copy of '[^']+' from \w+ to \w+ failed: ",
    r"gpu\d: a kernel or a copy failed: .*; not known to have finished: (the copy of )?'",
)
OUTSIDE_STEPS = (
    r"[cg]pu\d: (cannot \w+|out of memory on the GPU)",
    r"--backend cuda cannot be used: (cannot describe CUDA device \d|cudaGetDeviceCount)",
)
# The calls that are a step's work, which only a capture may go on without.
WORK = re.compile(
    "cudaLaunchKernel|cudaGraphLaunch|cublasGemm|cublasLtMatmul$|cudnnBackendExecute|ncclAllReduce"
)


class EachCall(CommandTest):
    def attempt(self, words, nth, **settings):
        """Gives the run, and the double's report."""
        env = double(fail=f"any:{nth}", seed=nth, report="report.json", **settings)
        flags = ("--backend", "cuda", "--effort", "quick", "--verify", *ONE_STEP)
        done = self.command("run", *words, *flags, status=None, env=env)
        return done, parse_json((self.folder / "report.json").read_text())

    def check(self, done, call):
        """A run may go on after a failure in tearing down, or where it has another way."""
        self.assertNotEqual(call, "")
        self.assertIn(done.returncode, (0, 1), done.stderr)
        if done.returncode == 1:
            places = IN_A_STEP if WORK.match(call) else IN_A_STEP + OUTSIDE_STEPS
            self.assertRegex(self.error_line(done), f"^gpu-exec: ({'|'.join(places)})")
        elif WORK.match(call):
            self.assertIn("could not be captured", done.stderr)

    def fail_each_call(self, *words, **settings):
        """Gives the report of a run in which nothing fails."""
        # The first run fills the caches, which changes the calls.
        for _ in range(2):
            done, whole = self.attempt(words, 0, **settings)
            self.assertEqual(done.returncode, 0, done.stderr)
        stride = 1 if THOROUGH else whole["calls"] // SAMPLE
        chosen = range(1 + stride // 2, whole["calls"] + 1, stride)
        errors = 0
        for nth in chosen:
            with self.subTest(nth=nth):
                done, report = self.attempt(words, nth, **settings)
                self.check(done, report["failed"])
                errors += done.returncode
        print(f"Of {len(chosen)} failed calls, {errors} ended the run")
        self.assertGreater(errors, len(chosen) // 3)
        return whole

    def test_a_split_graph(self):
        """With a direct link and a staged one, a node on the host, and a row that is replayed."""
        graph = self.graph(
            node("x", "input", shape=[1, 2, 4, 4]),
            node("conv", "conv", "x", filters=2, kernel_shape=1, device="gpu0"),
            node("linear", "linear", "conv", units=4, device="gpu1"),
            node("row0", "softmax", "linear", device="gpu2"),
            *(node(f"row{i + 1}", "softmax", f"row{i}", device="gpu2") for i in range(3)),
            node("host", "relu", "row3", device="cpu0"),
            node("product", "matmul", "host", "conv", device="gpu0"),
        )
        whole = self.fail_each_call(graph, devices=3, links="2-*=none,*-2=none")
        self.assertGreater(whole["graph_launches"], 0)

    def test_a_replicated_training_step(self):
        graph = self.graph(
            node("x", "input", shape=[2, 3]),
            node("y", "linear", "x", units=2, bias=False),
            train={"loss": "mse"},
        )
        whole = self.fail_each_call(graph, "--replicas", 2, "--exchange", "ring")
        self.assertGreater(whole["all_reduces"], 0)


if __name__ == "__main__":
    unittest.main()
