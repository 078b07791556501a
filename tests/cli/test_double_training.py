"""Training on devices of the CUDA double."""

import unittest

from checkpoint_checks import CheckpointChecks
from replica_checks import EXCHANGES, STEPS, ReplicaChecks
from support import THOROUGH, double, parse_json
from torch_checks import TorchChecks
from training import TrainingTest
from training_command_checks import CommandChecks


class TrainingOnDouble(TorchChecks, ReplicaChecks, CheckpointChecks, CommandChecks, TrainingTest):
    kind = "gpu"

    def test_a_ring_by_nccl(self):
        for replicas, peer in [(2, 1), (3, 0)]:
            with self.subTest(replicas=replicas, peer=peer):
                words = ("--exchange", "ring")
                self.spread(*words, replicas=replicas, peer=peer, report="report.json")
                report = parse_json((self.folder / "report.json").read_text())
                self.assertEqual(report["all_reduces"], replicas * (STEPS + 1))

    def test_without_peer_access_or_nccl(self):
        for seed, exchange in enumerate(EXCHANGES if THOROUGH else ["ring", "device"], 2):
            with self.subTest(exchange=exchange):
                result = self.spread("--exchange", exchange, replicas=3, peer=0, nccl=0, seed=seed)
                self.assertNotIn("collective", {step["kind"] for step in result["steps"]})

    def test_calibrate_times_the_backward_pass(self):
        self.check_calibration(devices=["cpu0", "gpu0"], env=double(devices=1))


if __name__ == "__main__":
    unittest.main()
