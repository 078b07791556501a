"""Checkpoints, on CPU devices."""

import unittest

import numpy as np
from checkpoint_checks import CheckpointChecks
from support import fill_disk, node
from training import CHECKPOINT, TrainingTest, weights_of


class Checkpoints(CheckpointChecks, TrainingTest):
    kind = "cpu"

    def test_resuming_one_device(self):
        self.check_resuming(*self.resumable(), devices=1)

    def test_resuming_seeded_data_in_half_precision(self):
        words = (*self.resumable(dtype="bf16", has_data=False), "--optimizer", "momentum")
        self.check_resuming(*words, *self.scattered(), "--micro-batches", 2, devices=2)

    def test_resuming_on_other_devices(self):
        """Two replicas take the statistics that two micro-batches did."""
        cut = (*self.resumable(batch=8), "--micro-batches", 2)
        result, state = self.train(*cut, steps=4, devices=1)
        self.train(*cut, steps=2, devices=1, save="c")
        words = (*self.resumable(), "--replicas", 2, "--exchange", "device", "--weights", "c")
        self.assert_trained_alike(
            self.train(*words, steps=2), ({"losses": result["losses"][2:]}, state)
        )

    def test_warming_up_changes_nothing(self):
        runs = [
            self.train(*self.resumable(), *self.alone(), "--warmup", n, steps=2) for n in (1, 4)
        ]
        self.assert_trained_alike(*runs, tolerance=0)

    def test_another_optimizer_starts_afresh_from_the_weights(self):
        words = (*self.resumable(), *self.alone())
        _, state = self.train(*words, "--optimizer", "momentum", steps=2, save="c")
        result, after = self.train(*words, "--weights", "c", steps=1)
        self.assertIn("adam starts afresh", " ".join(result["notes"]))
        self.assertEqual((after["train/steps"], after["train/updates"]), (3, 1))
        # Adam's first step moves every weight by the learning rate.
        self.assert_close(abs(after["y.weight"] - state["y.weight"]), np.full((3, 8), 0.01))

    def test_weights_alone_start_training_afresh(self):
        _, state = self.train(*self.resumable(), steps=2)
        result, after = self.train(
            *self.resumable(), "--weights", self.put(weights_of(state)), steps=1
        )
        self.assertEqual((after["train/steps"], after["train/samples"]), (1, 4))
        self.assertNotIn("resumes", " ".join(result["notes"]))

    def test_a_forward_pass_reads_a_checkpoint(self):
        _, state = self.train(*self.resumable(), steps=2, save="c")
        graph = self.resumable()[0]
        x = np.eye(4, 5, dtype=np.float32)
        words = (graph, *self.inputs({"x": x}), "--forward-only", "--weights", "c")
        result, _ = self.train(*words, "--output-dir", "out", steps=1)
        deviation = np.sqrt(state["norm.running_var"] + 1e-5)
        normal = (x @ state["a.weight"].T - state["norm.running_mean"]) / deviation
        y = (normal * state["norm.weight"] + state["norm.bias"]) @ state["y.weight"].T
        self.assert_close(self.load_outputs(result)["y"], y + state["y.bias"])
        self.assertNotIn("no weight takes", " ".join(result["notes"]))

    def test_a_weight_that_was_frozen_starts_with_no_state(self):
        words = self.resumable()
        _, state = self.train(*words, "--train", "frozen=y", steps=2, save="c")
        self.assertNotIn("train/momentum/y.weight", state)
        result, after = self.train(*words, "--weights", "c", steps=1)
        self.assertRegex(
            " ".join(result["notes"]), "no optimizer state for 2 .* such as 'y.weight'"
        )
        self.assertIn("train/momentum/y.weight", after)

    def test_a_save_that_fails_leaves_the_old_checkpoint_whole(self):
        words = self.resumable()
        self.train(*words, steps=1)
        before = {path: path.read_bytes() for path in self.folder.iterdir()}
        words = ("run", *words, *self.on(2)[0], "--weights", CHECKPOINT, "--save", CHECKPOINT)
        done = self.command(*words, status=1, preexec_fn=fill_disk)
        self.assertIn(f"cannot write '{CHECKPOINT}'", self.error_line(done))
        self.assertEqual({path: path.read_bytes() for path in self.folder.iterdir()}, before)

    def test_a_run_that_diverges_leaves_the_old_checkpoint(self):
        words = (*self.resumable(), "--optimizer", "sgd")
        self.train(*words, steps=1)
        before = (self.folder / CHECKPOINT).read_bytes()
        words += ("--weights", CHECKPOINT, "--save", CHECKPOINT, "--learning-rate", 1e25)
        self.assertRegex(
            self.refusal(*words, status=1), f"left a NaN in '.+', so '{CHECKPOINT}' was not written"
        )
        self.assertEqual((self.folder / CHECKPOINT).read_bytes(), before)

    def test_a_checkpoint_of_another_model_is_refused(self):
        self.train(*self.resumable(), steps=1)
        for name, message in [
            ("a", r"'a.weight' has the shape \[8, 5\], but the graph needs \[2, 5\]"),
            ("other", "has none of the graph's weights"),
        ]:
            graph = self.graph(
                node("x", "input", shape=[4, 5]),
                node(name, "linear", "x", units=2),
                train={"loss": "mse"},
            )
            self.assertRegex(self.refusal(graph, "--weights", CHECKPOINT), message)

    def test_a_damaged_checkpoint_is_refused(self):
        words = self.resumable()
        _, state = self.train(*words, steps=1)
        for name, array, message in [
            ("train/steps", None, "the checkpoint lacks 'train/steps'"),
            ("train/seed", None, "the checkpoint lacks 'train/seed'"),
            ("train/variance/y.bias", None, "the checkpoint lacks 'train/variance/y.bias'"),
            ("train/samples", np.int64(-4), "'train/samples' is -4, but it is a count"),
            (
                "train/updates",
                np.float32(1),
                "'train/updates' holds float32, but the graph needs i64",
            ),
            ("train/momentum/y.bias", np.zeros(2, np.float32), "has the shape [2], but"),
        ]:
            with self.subTest(name=name):
                arrays = {key: x for key, x in (state | {name: array}).items() if x is not None}
                refusal = self.refusal(*words, "--weights", self.put(arrays, "bad"))
                self.assertRegex(refusal, "^bad:1:1: ")
                self.assertIn(message, refusal)
        (self.folder / "bad").write_bytes((self.folder / CHECKPOINT).read_bytes()[:-1])
        self.assertRegex(self.refusal(*words, "--weights", "bad"), "^bad:1:1: .*cut short")


if __name__ == "__main__":
    unittest.main()
