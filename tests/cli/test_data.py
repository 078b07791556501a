"""Where a run's data comes from: data sets, and seeded random numbers."""

import unittest

import numpy as np
from support import TWO_CPUS, CommandTest, example, node, normal


class DataSets(CommandTest):
    def passing(self, rows, shape, op="input", **keys):
        graph = self.graph(node("x", op, shape=shape, **keys), node("y", "concat", "x", axis=0))
        return (graph, *TWO_CPUS, *self.inputs({"x": rows}))

    def test_each_step_takes_the_next_batch_and_wraps_round(self):
        rows = normal(7, 3)
        for steps, last in [(1, [0, 1]), (3, [4, 5]), (4, [6, 0]), (5, [1, 2])]:
            with self.subTest(steps=steps):
                outputs = self.outputs(*self.passing(rows, [2, 3]), "--steps", steps, "--verify")
                self.assert_same(outputs["y"], rows[last])

    def test_warm_up_and_tracing_do_not_move_it(self):
        rows = normal(20, 3)
        for flags in [("--warmup", 0), ("--warmup", 4), ("--trace", "t.json")]:
            with self.subTest(flags=flags):
                outputs = self.outputs(*self.passing(rows, [2, 3]), "--steps", 2, *flags)
                self.assert_same(outputs["y"], rows[2:4])

    def test_batch_axis(self):
        rows = normal(3, 5, 4)
        for axis in (1, -2):
            with self.subTest(axis=axis):
                words = self.passing(rows, [3, 2, 4], batch_axis=axis)
                self.assert_same(self.outputs(*words, "--steps", 3)["y"], rows[:, [4, 0]])

    def test_only_a_batch_axis_can_be_longer(self):
        for keys in [{"batch_axis": "none"}, {"batch_axis": 1}, {"op": "weight"}]:
            with self.subTest(keys=keys):
                message = self.error("run", *self.passing(normal(4, 3), [2, 3], **keys))
                self.assertIn("shape [4, 3], but 'x' needs [2, 3]", message)

    def test_every_reader_sees_the_batch_and_each_set_wraps_alone(self):
        graph = self.graph(
            node("x", "input", shape=[2]),
            node("y", "input", shape=[2]),
            node("sum", "add", "x", "y", device="cpu0"),
            node("difference", "sub", "x", "y", device="cpu1"),
        )
        x, y = normal(8), normal(3, seed=1)
        outputs = self.outputs(graph, *TWO_CPUS, *self.inputs({"x": x, "y": y}), "--steps", 3)
        self.assert_same(outputs["sum"], x[4:6] + y[1:])
        self.assert_same(outputs["difference"], x[4:6] - y[1:])


class Seeds(CommandTest):
    def seeded(self, *flags):
        graph = self.graph(
            node("x", "input", shape=[6, 5]),
            node("w", "weight", shape=[6, 5]),
            node("x0", "transpose", "x", device="cpu0"),
            node("w1", "transpose", "w", device="cpu1"),
            node("w0", "transpose", "w", device="cpu0"),
        )
        return self.outputs(graph, *flags)

    def test_data_is_the_same_under_every_placement(self):
        first = self.seeded(*TWO_CPUS)
        self.assert_same(first["w0"], first["w1"])
        self.assertFalse(np.any(first["x0"] == first["w0"]))
        for flags in [
            ("--cpu-devices", 1, "--reassign", "--steps", 1),
            ("--cpu-devices", 3, "--reassign", "--policy", "round-robin"),
        ]:
            with self.subTest(flags=flags):
                np.testing.assert_equal(self.seeded(*flags), first)

    def test_the_seed_changes_inputs_and_weights(self):
        first, second = (self.seeded(*TWO_CPUS, "--seed", seed) for seed in (1, 2))
        for name in first:
            self.assertFalse(np.any(first[name] == second[name]), name)

    def assert_healthy(self, x):
        self.assertTrue(np.all(np.isfinite(x)))
        self.assertTrue(1e-3 < x.astype(np.float64).std() < 1e12, x.std())

    def test_200_layers_neither_overflow_nor_vanish(self):
        layers = {
            "matmul": [node("w", "weight", shape=[64, 64]), node("y", "matmul", "in", "w")],
            "linear": [node("y", "linear", "in", units=64)],
            "conv": [node("y", "conv", "in", filters=16, kernel_shape=3, pads=1)],
        }
        for op, nodes in layers.items():
            with self.subTest(op=op):
                block = {"name": "deep", "repeat": 200, "inputs": "x", "nodes": nodes}
                graph = self.graph(node("x", "input", shape=[1, 16, 64]), block)
                self.assert_healthy(*self.outputs(graph, *TWO_CPUS, "--steps", 1).values())

    def test_two_chains_200_long_stay_finite(self):
        graph = example("two-chains", n=128, length=200)
        self.assert_healthy(self.outputs(*graph, *TWO_CPUS, "--steps", 1)["result"])

    def test_an_overflow_gets_a_note(self):
        graph = self.graph(node("big", "constant", value=1e30), node("y", "mul", "big", "big"))
        done = self.command("run", graph, *TWO_CPUS)
        self.assertIn("note: The output 'y' holds a NaN or an infinity;", done.stderr)


if __name__ == "__main__":
    unittest.main()
