"""The keys of train:, and what is wrong with bad ones."""

import unittest

import numpy as np
from support import node, normal
from training import TrainingTest

TRAINED = """\
nodes:
  - {name: x, op: input, shape: [4, 3]}
  - {name: a, op: linear, inputs: x, units: 5}
  - {name: y, op: linear, inputs: a, units: 2}
  - {name: count, op: cast, inputs: y, to: i32}
outputs: [y, count]
train:
"""


class Settings(TrainingTest):
    kind = "cpu"

    def test_bad_settings_are_located(self):
        for setting, column, message in [
            ("optimizer: lion", 14, "the optimizer is sgd, momentum, adam or adamw, not 'lion'"),
            ("learning_rate: -1", 18, "'learning_rate' must be from 0 to below 1e30, not -1"),
            ("learning_rate: [1]", 18, "'learning_rate'"),
            ("learning_rat: 1", 3, "did you mean 'learning_rate'"),
            ("momentum: 1", 13, "'momentum' must be from 0 to below 1, not 1"),
            ("beta2: 1.5", 10, "'beta2' must be from 0 to below 1, not 1.5"),
            ("frozen: [a, b]", 15, "'frozen' names 'b', which matches no weight"),
            ("host_time: 3", 14, "needs a unit"),
            ("overlap: maybe", 12, "'overlap' must be true or false"),
        ]:
            with self.subTest(setting=setting):
                graph = self.write("g.yaml", f"{TRAINED}  loss: mse\n  {setting}\n")
                error = self.error("check", graph)
                self.assertRegex(error, f"^g.yaml:9:{column}: ")
                self.assertIn(message, error)

    def test_bad_losses_are_located(self):
        for lines, message in [
            ("loss: z", "the loss is a node, or cross-entropy or mse"),
            ("loss: y", "the loss must be one float, but 'y' is f32 [4, 2]"),
            ("loss: count", "the loss must be one float, but 'count' is i32"),
            ("loss: mse\n  frozen: '*'", "there is nothing to train"),
            ("optimizer: adam", "training needs a loss"),
        ]:
            with self.subTest(lines=lines):
                error = self.error("check", self.write("g.yaml", f"{TRAINED}  {lines}\n"))
                self.assertRegex(error, r"^g.yaml:8:\d+: ")
                self.assertIn(message, error)

    def test_a_frozen_layer_stays_and_passes_gradients_on(self):
        graph = self.write("g.yaml", f"{TRAINED}  loss: mse\n  weight_decay: 0.5\n")
        _, start = self.train(graph, "--forward-only", steps=1)
        _, free = self.train(graph, steps=1)
        _, held = self.train(graph, "--train", "frozen=y", steps=1)
        for name, array in start.items():
            self.assertFalse(np.array_equal(free[name], array))
            self.assert_close(held[name], array if name.startswith("y.") else free[name])

    def test_targets_that_do_not_go_with_their_samples_get_a_note(self):
        def notes(**arrays):
            graph = self.write("g.yaml", f"{TRAINED}  loss: mse\n")
            return " ".join(self.train(graph, *self.inputs(arrays), steps=1)[0]["notes"])

        x = normal(9, 3)
        self.assertIn("'target' has no --input, so training pairs input0.npy", notes(x=x))
        self.assertIn("different numbers of samples", notes(x=x, target=normal(7, 2)))
        for paired in (notes(), notes(x=x, target=normal(9, 2))):
            self.assertNotRegex(paired, "no --input|different numbers")

    def test_outputs_are_those_before_the_update(self):
        graph = self.graph(
            node("w", "weight", shape=[], init="ones"),
            node("loss", "mul", "w", "w"),
            outputs=["w", "loss"],
            train={"loss": "loss", "learning_rate": 0.25},
        )
        result, state = self.train(graph, "--output-dir", "out", steps=3)
        self.assertEqual(result["losses"], [1, 1 / 4, 1 / 16])
        self.assertEqual((self.load_outputs(result)["w"], state["w"]), (1 / 4, 1 / 8))


if __name__ == "__main__":
    unittest.main()
