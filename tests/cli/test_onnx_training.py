"""ONNX models train as they were exported, with a stock loss, on CPU devices."""

import unittest

import definitions
import numpy as np
from onnx_models import MODELS, bert, gpt, residual_cnn, squeeze_and_excite, vit
from training import TrainingTest, weights_of

RATE = 2.0**-11
LOSSES = {squeeze_and_excite: "mse", bert: "mse"}


class OnnxTraining(TrainingTest):
    kind = "cpu"

    def prepare(self, model):
        """The model's file, the flags for its data, and the flags that train it."""
        self.net, inputs, self.wanted = model("f32")
        arrays = {n: x.astype(np.float32) if x.dtype == float else x for n, x in inputs.items()}
        if model is gpt:
            arrays["labels"] = self.labels = np.roll(arrays["ids"], -1, 1)
        training = ("--loss", LOSSES.get(model, "cross-entropy"), "--optimizer", "momentum")
        return self.net.save(self.folder), self.inputs(arrays), (*training, "--learning-rate", RATE)

    def test_a_small_step_lowers_the_loss_by_what_the_gradient_promises(self):
        for model in MODELS:
            with self.subTest(model=model.__name__):
                name, data, training = self.prepare(model)
                words = (name, *data, *training, *self.scattered())
                before, state = self.train(*words, "--verify", steps=1)
                moved = {n for n, x in self.net.weights.items() if (state[n] != x).any()}
                self.assertEqual(moved, set(self.net.weights))

                # With no counters this is the first step again, and has the same dropout.
                after, _ = self.train(*words, "--weights", self.put(weights_of(state)), steps=1)
                squares = sum((x**2).sum() for n, x in state.items() if "train/momentum/" in n)
                fall = before["losses"][0] - after["losses"][0]
                self.assertAlmostEqual(fall / (RATE * squares), 1, delta=0.03)

    def test_shapes_and_masks_that_were_folded_do_not_stop_the_batch_being_cut(self):
        for model, parts in [(vit, 3), (bert, 2), (gpt, 2)]:
            with self.subTest(model=model.__name__):
                name, data, training = self.prepare(model)
                words = (name, *data, *training, "--check-finite")
                whole = self.train(*words, *self.alone(), steps=2)
                self.assert_trained_alike(
                    self.train(*words, "--micro-batches", parts, steps=2), whole
                )

    def test_a_sequences_classes_lie_along_its_last_axis(self):
        name, data, training = self.prepare(gpt)
        result, _ = self.train(name, *data, *training, steps=1)
        scores = np.moveaxis(self.wanted["logits"], 2, 1)
        wanted = definitions.softmax_cross_entropy_loss(scores, self.labels)
        self.assertAlmostEqual(result["losses"][0], wanted, delta=1e-4)

    def test_an_imported_model_trains_the_same(self):
        for model in (residual_cnn, gpt):
            with self.subTest(model=model.__name__):
                name, data, training = self.prepare(model)
                direct = self.train(name, *data, *training, *self.alone(), steps=2)
                self.command("import", name, *data[:2], "-o", "m.yaml")
                imported = self.train("m.yaml", *data, *training, *self.alone(), steps=2)
                self.assertEqual(imported[0]["losses"], direct[0]["losses"])
                for weight in self.net.weights:
                    self.assert_same(imported[1][weight], direct[1][weight])


if __name__ == "__main__":
    unittest.main()
