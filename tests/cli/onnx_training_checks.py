"""ONNX models train as they were exported, with a stock loss."""

import numpy as np
from onnx_models import MODELS, bert, gpt, squeeze_and_excite
from training import weights_of

RATE = 2.0**-11
LOSSES = {squeeze_and_excite: "mse", bert: "mse"}


class OnnxTrainingChecks:
    """For a TrainingTest."""

    models = MODELS

    def prepare(self, model):
        """The model's file, the flags for its data, and the flags that train it."""
        self.net, inputs, self.wanted = model("f32")
        arrays = {n: x.astype(np.float32) if x.dtype == float else x for n, x in inputs.items()}
        if model is gpt:
            arrays["labels"] = self.labels = np.roll(arrays["ids"], -1, 1)
        training = ("--loss", LOSSES.get(model, "cross-entropy"), "--optimizer", "momentum")
        return self.net.save(self.folder), self.inputs(arrays), (*training, "--learning-rate", RATE)

    def test_a_small_step_lowers_the_loss_by_what_the_gradient_promises(self):
        for model in self.models:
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
