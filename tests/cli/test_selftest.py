"""`selftest` on CPU devices."""

import unittest

from support import CommandTest


class OnCpus(CommandTest):
    def test_it_passes_and_says_that_no_gpu_was_tested(self):
        text = self.command("selftest", "--backend", "cpu").stdout
        self.assertRegex(text, r"^gpu-exec +\d")
        self.assertRegex(text, r"No GPU was tested\.\n\nAll \d+ checks passed")
        self.assertNotIn(str(self.folder), text)

    def test_it_takes_no_graph(self):
        self.assertIn("--verify", self.error("selftest", "graph.yaml"))


if __name__ == "__main__":
    unittest.main()
