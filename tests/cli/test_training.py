"""Training on CPU devices."""

import itertools
import unittest

import numpy as np
from replica_checks import ReplicaChecks
from support import DOUBLE, THOROUGH, TITAN, TWO_CPUS, node
from torch_checks import TorchChecks
from torch_models import MODELS, OPTIMIZERS
from training import TrainingTest
from training_command_checks import CommandChecks

SLOW_GPUS = """\
devices:
  - {name: gpu0, flops: 1MFLOP/s, memory_bandwidth: 1GB/s, launch: 1us}
  - {name: gpu1, flops: 1MFLOP/s, memory_bandwidth: 1GB/s, launch: 1us}
links: [{between: [gpu0, gpu1], bandwidth: 1GB/s}]
"""


class TrainingOnCpus(TorchChecks, ReplicaChecks, CommandChecks, TrainingTest):
    kind = "cpu"

    def test_each_optimizer_trains_as_in_pytorch_without_the_passes(self):
        for model, optimizer in itertools.product(MODELS, OPTIMIZERS):
            self.check_against_torch(model, optimizer, "--no-fuse", *self.alone())

    def test_batch_statistics_are_cut_only_on_request(self):
        def micro_batches(op, *flags):
            graph = self.stages(op, width=4096, batch=4096)
            return self.json("place", graph, *TITAN, "--effort", "quick", *flags)["micro_batches"]

        self.assertGreater(micro_batches("tanh"), 1)
        self.assertEqual(micro_batches("batch_normalization"), 1)
        self.assertEqual(micro_batches("batch_normalization", "--micro-batches", 4), 4)

    def test_compare_verifies_rows_that_are_cut_differently(self):
        machine = self.write("slow.yaml", SLOW_GPUS)
        words = (self.stages(), "--machine", machine, "--backend", "cpu", "--effort", "quick")
        self.assertGreater(self.json("place", *words)["micro_batches"], 1)
        self.assertEqual(
            self.json("place", *words, "--reassign", "--policy", "first")["micro_batches"], 1
        )
        done = self.command("compare", *words, "--measure", "--verify", "--steps", 2)
        self.assertIn("Every row's outputs match the reference.", done.stdout)

    def test_verify_sees_a_wrong_gradient_in_the_next_steps_outputs(self):
        """The gradient's big terms cancel, around small ones that only the reference keeps."""
        graph = self.graph(
            node("x", "input", shape=[192, 8]),
            node("w", "weight", shape=[8, 8], init="zeros"),
            node("y", "matmul", "x", "w"),
            node("loss", "reduce_sum", "y"),
            outputs=["w"],
            train={"loss": "loss"},
        )
        x = np.repeat(np.float32([2**30, 1, -(2**30)]), 64 * 8).reshape(192, 8)
        words = ("run", graph, *self.inputs({"x": x}), *TWO_CPUS, *self.alone(), "--verify")
        self.assertIs(self.json(*words, "--steps", 1)["verified"], True)
        done = self.command(*words, "--steps", 2, status=1)
        self.assertIn("differs from the reference", self.error_line(done))

    @unittest.skipIf(DOUBLE and not THOROUGH, "the double's calibration covers its CPU too")
    def test_calibrate_times_the_backward_pass(self):
        self.check_calibration("--cpu-devices", 1, devices=["cpu0"])


if __name__ == "__main__":
    unittest.main()
