"""Warm steps replay as CUDA Graphs, on the double; and what a profiler sees of a step."""

import json
import os
import unittest

from support import CommandTest, double, node

OPS = 12
STEPS = ("--warmup", 1, "--steps", 3)
LISTENER = os.environ.get("GX_TEST_NVTX_LISTENER")


class Replay(CommandTest):
    def rows(self):
        """A row of tiny ops on gpu0, and then one on gpu1."""
        nodes = [node("n0", "input", shape=[4, 4])]
        for i in range(1, 2 * OPS + 1):
            device = f"gpu{int(i > OPS)}"
            nodes.append(node(f"n{i}", "matmul", f"n{i - 1}", "n0", device=device))
        return self.graph(*nodes)

    def run_rows(self, *flags, **settings):
        env = double(report="report.json", **settings)
        done = self.command("run", self.rows(), *STEPS, "--verify", "--json", *flags, env=env)
        counts = json.loads((self.folder / "report.json").read_text())
        self.assertEqual(counts["live"], 0)
        return json.loads(done.stdout), counts["graph_launches"], done.stderr

    def test_each_row_is_one_launch_in_each_warm_step(self):
        result, launches, _ = self.run_rows()
        self.assertEqual((result["cuda_graphs"], launches), (True, 2 * 3))

    def test_overlapping_steps_replay_in_each_slot(self):
        result, launches, _ = self.run_rows("--objective", "throughput")
        self.assertGreater(result["in_flight"], 1)
        self.assertGreater(launches, 2 * result["in_flight"])

    def test_a_flag_turns_it_off_and_so_does_checking_each_result(self):
        for flag in ("--no-cuda-graphs", "--check-finite"):
            result, launches, _ = self.run_rows(flag)
            self.assertEqual((result["cuda_graphs"], launches), (False, 0))

    def test_a_capture_that_fails_gives_plain_streams_and_their_prediction(self):
        replayed = self.run_rows()[0]
        plain = self.run_rows("--no-cuda-graphs")[0]
        self.assertGreater(plain["predicted_ns"], replayed["predicted_ns"])
        for call in (
            "StreamBeginCapture",
            "StreamEndCapture",
            "GraphInstantiateWithFlags",
            "GraphUpload",
        ):
            with self.subTest(call):
                result, launches, notes = self.run_rows(fail=f"cuda{call}:2")
                self.assertRegex(
                    notes, f"could not be captured .*gpu1: cuda{call}.* predicted to take"
                )
                self.assertEqual(launches, 0)
                for key in ("cuda_graphs", "predicted_ns", "steps", "limited_by"):
                    self.assertEqual(result[key], plain[key], key)

    def test_so_does_an_op_that_cannot_be_captured(self):
        result, _, notes = self.run_rows(fail=f"cublasGemmEx:{2 * OPS + 2}")
        self.assertFalse(result["cuda_graphs"])
        self.assertIn("gpu0: 'n2': ", notes)

    def test_a_replay_that_fails_names_its_ops(self):
        words = ("run", self.rows(), *STEPS)
        message = self.error(*words, status=1, env=double(fail="cudaGraphLaunch:2"))
        self.assertRegex(message, f"gpu1: matmul 'n{OPS + 1}' failed: cudaGraphLaunch")

    def test_a_machine_that_is_only_described_is_costed_op_by_op(self):
        self.assertFalse(self.json("place", self.rows(), "--machine", "2xT4")["cuda_graphs"])

    def test_under_throughput_an_input_goes_up_while_the_step_before_computes(self):
        graph = self.graph(node("x", "input", shape=[4096, 4096]), node("y", "matmul", "x", "x"))
        words = ("place", graph, "--devices", "gpu0", "--objective", "throughput")
        result = self.json(*words, env=double())
        (op,) = (step for step in result["steps"] if step["kind"] == "op")
        self.assertEqual(result["predicted_ns"], op["end_ns"] - op["start_ns"])

    @unittest.skipUnless(LISTENER, "the toolkit has no NVTX")
    def test_a_profiler_sees_nodes_names(self):
        env = {**double(), "NVTX_INJECTION64_PATH": os.path.abspath(LISTENER)}
        lines = self.command("run", self.rows(), *STEPS, env=env).stderr.splitlines()
        self.assertEqual(lines.count("range: n2"), 2, "in the first run, and in the capture")
        self.assertEqual(lines.count(f"range: n1 to n{OPS}"), 3)
        self.assertFalse([line for line in lines if line.startswith("nested")])


if __name__ == "__main__":
    unittest.main()
