"""Running with numpy's arrays, against numpy's own answers."""

import gc
import logging
import tempfile
import tracemalloc
import unittest
from pathlib import Path

import gpu_exec as gx
import numpy as np

try:
    from onnx import TensorProto, helper
except ImportError:
    helper = None

X = np.arange(-4, 8, dtype=np.float32).reshape(4, 3)
W = np.array([[1, -2], [3, 4], [-5, 6]], np.float32)
LAYER = {
    "nodes": [
        {"name": "x", "op": "input", "shape": X.shape},
        {"name": "w", "op": "weight", "shape": W.shape},
        {"name": "h", "op": "matmul", "inputs": ["x", "w"], "device": "gpu0"},
        {"name": "y", "op": "relu", "inputs": "h", "device": "gpu1"},
    ]
}
ONCE = {"steps": 1, "warmup": 1, "backend": "cpu"}

logging.getLogger("gpu_exec").setLevel(logging.ERROR)


def through(array, dtype):
    """What comes out of a graph that only passes on an input of that type."""
    nodes = [
        {"name": "x", "op": "input", "shape": np.shape(array), "dtype": dtype},
        {"name": "y", "op": "identity", "inputs": "x"},
    ]
    return gx.run({"nodes": nodes}, {"x": array}, **ONCE).outputs["y"]


class Arrays(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.plan = gx.place(LAYER, backend="cpu")

    def test_a_split_graph_gives_numpys_answer(self):
        with self.assertLogs("gpu_exec") as logs:
            run = gx.run(LAYER, {"x": X, "w": W}, verify=True, **ONCE)
        self.assertIn("stand in", logs.output[0])
        self.assertEqual(run.plan.placement, {"h": "cpu0", "y": "cpu1"})
        self.assertEqual(run.measured_ns, run.to_dict()["measured_ns"])
        y = run.outputs["y"]
        del run
        gc.collect()
        np.testing.assert_array_equal(y, np.maximum(X @ W, 0))

    def test_any_layout_and_number_type_is_read(self):
        unaligned = np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(X.shape)
        forms = [np.asfortranarray(X), X.repeat(2, 1)[:, ::2], unaligned, X.tolist()]
        forms += [X.astype(kind) for kind in (">f4", "f2", "f8", "i1", "i2", ">i4", "i8")]
        for x in forms:
            y = self.plan.run({"x": x, "w": W}, **ONCE).outputs["y"]
            np.testing.assert_array_equal(y, np.maximum(X @ W, 0))

    def test_a_copy_made_for_the_library_lasts_the_run(self):
        def spoil_freed_memory(*_):
            [np.full_like(X, 99) for _ in range(20)]

        x = np.asfortranarray(X)
        run = self.plan.run({"x": x, "w": W}, progress=spoil_freed_memory, **ONCE)
        np.testing.assert_array_equal(run.outputs["y"], np.maximum(X @ W, 0))

    def test_each_type_and_shape_comes_back(self):
        for dtype, array in [
            ("f32", np.array(1.5, np.float32)),
            ("f32", np.zeros((0, 3), np.float32)),
            ("f16", X.astype(np.float16)),
            ("bf16", X),
            ("bf16", np.array(-2.5, np.float32)),
            ("i32", X.astype(np.int32)),
            ("i64", np.array([2**62 + 1, -1])),
            ("bool", X > 0),
        ]:
            with self.subTest(dtype=dtype, shape=array.shape):
                y = through(array, dtype)
                self.assertEqual((y.dtype, y.shape), (array.dtype, array.shape))
                np.testing.assert_array_equal(y, array)

    def test_a_dict_holds_any_float(self):
        values = np.array([1e-7, np.inf, -np.inf, np.nan], np.float32)
        nodes = [
            {"name": "c", "op": "constant", "value": values},
            {"name": "y", "op": "neg", "inputs": "c"},
        ]
        np.testing.assert_array_equal(gx.run({"nodes": nodes}, **ONCE).outputs["y"], -values)

    def test_a_data_set_is_read_in_place(self):
        rows = np.tile(X, (100_000, 1))
        rows[8:12] *= 2
        tracemalloc.start()
        run = self.plan.run({"x": rows, "w": W}, steps=3, backend="cpu")
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        self.assertLess(peak_bytes, rows.nbytes / 10)
        np.testing.assert_array_equal(run.outputs["y"], np.maximum(2 * X @ W, 0))

    def test_files_mix_with_arrays_and_rounding_is_noted(self):
        with tempfile.TemporaryDirectory() as folder:
            np.save(Path(folder, "w.npy"), W)
            run = self.plan.run({"x": X.astype(float) / 10, "w": Path(folder, "w.npy")}, **ONCE)
        self.assertIn("'x' was rounded from float64 to f32.", run.notes)
        np.testing.assert_allclose(run.outputs["y"], np.maximum(X @ W, 0) / 10, atol=1e-5)

    def test_a_wrong_array_names_its_node(self):
        for x, words in [(X.T, r"\[3, 4\], but 'x' needs \[4, 3\]"), (X * 1j, "complex64")]:
            with self.assertRaisesRegex(gx.InvalidError, words) as caught:
                self.plan.run({"x": x}, **ONCE)
            self.assertEqual((caught.exception.node, caught.exception.file), ("x", None))

    def test_check_finite_names_the_node(self):
        with self.assertRaises(gx.Error) as caught:
            gx.run(LAYER, {"x": X * 1e30, "w": W * 1e30}, check_finite=True, **ONCE)
        self.assertEqual(caught.exception.node, "h")

    @unittest.skipUnless(helper, "this Python has no onnx")
    def test_a_models_open_size_comes_from_its_input(self):
        x, y = (helper.make_tensor_value_info(n, TensorProto.FLOAT, ["rows", 3]) for n in "xy")
        graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "negate", [x], [y])
        model = helper.make_model(graph).SerializeToString()
        run = gx.run(gx.Graph.parse(model, inputs={"x": X}), **ONCE)
        np.testing.assert_array_equal(run.outputs["y"], -X)


class Training(unittest.TestCase):
    def test_losses_follow_gradient_descent_across_a_checkpoint(self):
        target = np.ones((4, 2), np.float32)
        w, expected = W.astype(float), []
        for _ in range(4):
            residual = X @ w - target
            expected.append(np.mean(residual**2))
            w -= 0.01 * 2 * X.T @ residual / residual.size
        linear = {"nodes": LAYER["nodes"][:3]}
        plan = gx.place(gx.Graph.from_dict(linear, train={"loss": "mse"}), backend="cpu")
        data = {"x": X, "target": target}
        with tempfile.TemporaryDirectory() as folder:
            saved = Path(folder, "saved.safetensors")
            losses = plan.run({**data, "w": W}, steps=2, save=saved).losses
            losses += plan.run(data, steps=2, weights=saved).losses
        np.testing.assert_allclose(losses, expected, rtol=1e-4)


if __name__ == "__main__":
    unittest.main()
