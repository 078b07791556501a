"""Failures planned in the CUDA double: each is blamed on its device and node, and none hangs."""

import unittest

from support import ONE_STEP, CommandTest, double, node

DEVICES = {"first": "gpu0", "second": "gpu1", "third": "gpu0", "last": "gpu1"}


class Failures(CommandTest):
    def relay(self):
        """Each node waits for the one before, so the Nth kernel is known whatever the timing."""
        graph = self.graph(
            node("x", "input", shape=[4, 4]),
            node("first", "matmul", "x", "x", device="gpu0"),
            node("second", "relu", "first", device="gpu1"),
            node("third", "relu", "second", device="gpu0"),
            node("host", "relu", "third", device="cpu0"),
            node("last", "relu", "host", device="gpu1"),
        )
        return ("run", graph, *ONE_STEP, "--output-dir", "out")

    def failure(self, name, nth, **settings):
        message = self.error(*self.relay(), status=1, env=double(fail=f"{name}:{nth}", **settings))
        self.assertFalse((self.folder / "out").exists())
        return message

    def test_a_refused_launch_names_its_node(self):
        for nth, name in enumerate(["second", "third", "last"], 1):
            with self.subTest(nth=nth):
                message = self.failure("cudaLaunchKernel", nth)
                self.assertRegex(message, r"^gpu-exec: gpu\d: relu '\w+' failed: cudaLaunchKernel")
                self.assertIn(f"{DEVICES[name]}: relu '{name}' failed", message)

    def test_a_refused_copy_names_its_value_and_ends(self):
        # Discovery and the run each try the link, with four sizes both ways.
        self.assertIn("gpu0: cannot check the link to gpu1", self.failure("cudaMemcpyPeerAsync", 9))
        self.assertRegex(
            self.failure("cudaMemcpyPeerAsync", 17),
            "the copy of 'first' from gpu0 to gpu1 failed",
        )
        self.assertRegex(
            self.failure("cudaMemcpyAsync", 1, peer=0),
            "gpu0: the copy of 'x' from cpu0 to gpu0 failed",
        )

    def test_a_kernel_that_fails_later_is_among_the_unfinished_nodes(self):
        # The error is sticky, so the first to meet it may well be the other GPU.
        for nth, (name, device) in enumerate([*DEVICES.items()] * 2, 1):
            with self.subTest(nth=nth):
                message = self.failure("kernel", nth, seed=nth, peer=nth % 2)
                self.assertIn("cudaErrorLaunchFailure", message)
                self.assertIn(f"'{name}'", message.replace(f"the copy of '{name}'", ""))
                self.assertIn(device, message)

    def test_so_is_a_copy(self):
        for nth, value in enumerate(
            ["x", *["first"] * 2, *["second"] * 2, "third", "host", "last"], 1
        ):
            with self.subTest(nth=nth):
                message = self.failure("copy", nth, seed=nth, peer=0)
                self.assertRegex(message, rf"^gpu-exec: gpu\d: .*the copy of '{value}'")

    def test_compare_names_the_placement(self):
        words = ("compare", self.relay()[1], "--measure")
        message = self.error(*words, status=1, env=double(fail="kernel:1"))
        self.assertRegex(message, "'first'.*under the manual placement")


if __name__ == "__main__":
    unittest.main()
