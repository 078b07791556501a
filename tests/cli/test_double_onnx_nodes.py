"""ONNX's own node tests, on a device of the CUDA double."""

import unittest

from node_tests import NodeChecks, by_opset, cases
from support import CommandTest, double


def is_for_cpus_only(node):
    return node.op_type in ("MaxPool", "LayerNormalization") and len(node.output) > 1


class NodesOnDouble(NodeChecks, CommandTest):
    def test_all(self):
        for group in by_opset(cases()):
            with self.subTest(opset=group[0].opset):
                # Not --backend cuda, which refuses a model that folds to constants.
                words = self.join(group)
                placement = self.check(group, *words, env=double(devices=1))["placement"]
                on_cpu = {name for name, device in placement.items() if device != "gpu0"}
                nodes = [node for case in group for node in case.graph.node]
                self.assertEqual(on_cpu, {n.output[0] for n in nodes if is_for_cpus_only(n)})


if __name__ == "__main__":
    unittest.main()
