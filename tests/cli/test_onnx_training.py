"""Training ONNX models on CPU devices."""

import unittest

import definitions
import numpy as np
from onnx_models import bert, gpt, residual_cnn, vit
from onnx_training_checks import OnnxTrainingChecks
from training import TrainingTest


class OnnxTraining(OnnxTrainingChecks, TrainingTest):
    kind = "cpu"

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
