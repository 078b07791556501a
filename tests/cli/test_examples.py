"""The example graphs on CPU devices, and what --verify makes of a run."""

import unittest

import definitions
import numpy as np
from support import CHAINS, HEADS, TITAN, TWO_CPUS, CommandTest, example, node, normal


class Examples(CommandTest):
    def test_both_match_the_reference_under_every_policy(self):
        policies = ("auto", "single", "first", "fill", "round-robin", "heft")
        choices = [("--policy", "manual"), *(("--policy", p, "--reassign") for p in policies)]
        for graph in (CHAINS, HEADS):
            for choice in choices:
                with self.subTest(graph=graph[0].name, choice=choice):
                    result = self.json("run", *graph, *TWO_CPUS, *choice, "--verify")
                    self.assertIs(result["verified"], True)

    def test_auto_gives_each_chain_a_device(self):
        graph = example("two-chains", n=128, length=4)
        result = self.json("run", *graph, *TITAN, "--backend", "cpu", "--reassign", "--verify")
        self.assertIs(result["verified"], True)
        self.assertNotEqual(*(result["placement"][f"{s}.1.product"] for s in ("left", "right")))

    def test_two_chains_is_what_it_says(self):
        given = {name: normal(24, 24, seed=i) / 4 for i, name in enumerate(["a", "b", "wa", "wb"])}
        a, b, wa, wb = (x.astype(np.float64) for x in given.values())
        outputs = self.outputs(*CHAINS, *TWO_CPUS, *self.inputs(given))
        self.assert_close(outputs["result"], (a @ wa @ wa) @ (b @ wb @ wb))

    def test_two_heads_is_what_it_says(self):
        sources = [n for n in self.json("check", *HEADS)["nodes"] if not n["inputs"]]
        given = {n["name"]: normal(*n["shape"], seed=i) / 4 for i, n in enumerate(sources)}
        outputs = self.outputs(*HEADS, *TWO_CPUS, *self.inputs(given))

        def weights(layer):
            return given[f"{layer}.weight"], given[f"{layer}.bias"]

        x = given["images"].astype(np.float64)
        for stage in range(2):
            x = definitions.relu(definitions.conv(x, *weights(f"trunk.{stage}.conv"), pads=1))
            x = definitions.max_pool(x, kernel_shape=2, strides=2)
        for head in "ab":
            hidden = definitions.linear(definitions.flatten(x), *weights(f"{head}.hidden"))
            scores = definitions.linear(definitions.relu(hidden), *weights(f"{head}.scores"))
            self.assert_close(outputs[head], definitions.softmax(scores))

    def test_the_second_card_is_predicted_to_give_half_as_much_again(self):
        result = self.json("compare", *example("two-chains", n=5000), *TITAN)
        times = {row["policy"]: row["predicted_ns"] for row in result["rows"]}
        self.assertAlmostEqual(times["single"] / times["manual"], 1.5, delta=0.1)
        self.assertLessEqual(times["auto"], min(times.values()))
        self.assertRegex(result["verdict"], r"1\.[45]\dx.*predicted")


class Verify(CommandTest):
    def cancelling_sums(self):
        """Big terms that cancel, around small ones that f32 loses and the reference's f64 keeps."""
        graph = self.graph(
            node("x", "input", shape=[8, 192]),
            node("w", "weight", shape=[192, 8], init="ones"),
            node("y", "matmul", "x", "w"),
        )
        x = np.tile(np.repeat(np.float32([2**30, 1, -(2**30)]), 64), (8, 1))
        return (graph, *TWO_CPUS, *self.inputs({"x": x}), "--verify")

    def test_a_difference_exits_1_and_still_delivers(self):
        done = self.command("run", *self.cancelling_sums(), "--output-dir", "out", status=1)
        self.assertIn("'y' differs from the reference", self.error_line(done))
        self.assertNotIn("outputs match", done.stdout)
        self.assertFalse(np.allclose(np.load(self.folder / "out/y.npy"), 64))
        self.assertIs(self.json("run", *self.cancelling_sums(), status=1)["verified"], False)

    def test_compare_names_the_placement_that_differs(self):
        message = self.error("compare", *self.cancelling_sums(), "--measure", status=1)
        self.assertRegex(message, r"'y' differs from the reference.*the auto placement")

    def test_nothing_is_claimed_without_the_flag(self):
        self.assertIsNone(self.json("run", *CHAINS, *TWO_CPUS)["verified"])
        self.assertNotIn("reference", self.command("run", *CHAINS, *TWO_CPUS).stdout)


if __name__ == "__main__":
    unittest.main()
