"""The labels that the stock cross-entropy ignores."""

import unittest

import definitions
import numpy as np
from onnx_builder import Net
from training import CHECKPOINT, TrainingTest

IGNORED, RATE, CLASSES = -100, 0.5, 5


class StockLosses(TrainingTest):
    kind = "cpu"

    def prepare(self, *shape, dtype="f32"):
        """A linear model, and a data set of 10 rows whose first two have no label that counts."""
        net = Net(dtype=dtype)
        net.output(net.MatMul(net.input("x", ["batch", *shape, 3]), net.weight("w", 3, CLASSES)))
        self.weight, self.x = net.weights["w"], net.normal(10, *shape, 3)
        self.labels = net.random.integers(CLASSES, size=(10, *shape))
        self.labels.reshape(-1)[::5] = self.labels[:2] = IGNORED
        self.words = (net.save(self.folder), "--loss", "cross-entropy", "--learning-rate", RATE)

    def fit(self, *words, batch=4, steps=4):
        data = self.inputs({"x": self.x.astype("f4"), "labels": self.labels})
        return self.train(*self.words, *data, "--set", f"batch={batch}", *words, steps=steps)

    def by_hand(self):
        """Four steps of four rows each."""
        weight, losses = self.weight, []
        for rows in np.arange(16).reshape(4, 4) % 10:
            counts = self.labels[rows] != IGNORED
            x, labels = self.x[rows][counts], self.labels[rows][counts]
            odds = definitions.softmax(x @ weight)
            losses.append(-np.log(odds[np.arange(len(x)), labels]).mean())
            weight = weight - RATE * x.T @ (odds - np.eye(CLASSES)[labels]) / len(x)
        return losses, weight

    def assert_as_by_hand(self, losses, state, tolerance=1e-5):
        for actual, expected in zip((losses, state["w"]), self.by_hand(), strict=True):
            np.testing.assert_allclose(actual, expected, atol=tolerance, equal_nan=False)

    def test_the_mean_is_over_the_labels_that_count_however_the_step_is_cut(self):
        cuts = [(4, 1, 4), (2, 2, 2)]
        for shape in [(), (3,)]:
            self.prepare(*shape)
            for batch, replicas, parts in cuts:
                with self.subTest(shape=shape, replicas=replicas, parts=parts):
                    cut = ("--replicas", replicas, "--micro-batches", parts)
                    result, state = self.fit(*cut, "--verify", batch=batch)
                    self.assert_as_by_hand(result["losses"], state)
                    self.assertNotIn("mixes", " ".join(result["assumptions"]))

    def test_it_resumes_with_the_count_of_its_own_rows(self):
        self.prepare(3)
        first, _ = self.fit(steps=1)
        rest, state = self.fit("--weights", CHECKPOINT, steps=3)
        self.assert_as_by_hand(first["losses"] + rest["losses"], state)

    def test_in_f16(self):
        self.prepare(3, dtype="f16")
        result, state = self.fit("--micro-batches", 2)
        self.assert_as_by_hand(result["losses"], state, tolerance=1e-2)

    def test_a_step_with_no_label_that_counts_has_no_loss_and_no_gradient(self):
        self.prepare()
        result, state = self.fit(batch=2, steps=1)
        self.assertEqual(result["losses"], [None])
        np.testing.assert_array_equal(state["w"], self.weight)

    def test_other_labels_out_of_range_and_a_scale_of_ones_own_are_refused(self):
        self.prepare()
        data = self.inputs({"labels": np.int64([-1])})
        self.assertIn("label -1 is out of range", self.refusal(*self.words, *data))
        data = self.inputs({"loss.scale": np.float32([2])})
        self.assertIn("worked out from the labels", self.refusal(*self.words, *data))

    def test_samples_without_their_labels_get_one_note(self):
        self.prepare()
        result, _ = self.train(*self.words, *self.inputs({"x": self.x.astype("f4")}), steps=1)
        lacking = [note.split()[0] for note in result["notes"] if "no --input" in note]
        self.assertEqual(lacking, ["'labels'"])


if __name__ == "__main__":
    unittest.main()
