"""Placement files and machine files that the command writes, read back by the command."""

import unittest

from support import CHAINS, HEADS, TITAN, TWO_CPUS, CommandTest, example


class Placements(CommandTest):
    def test_a_written_placement_gives_the_same_steps(self):
        for graph in (example("two-chains", n=2000), example("two-heads", hidden=8192)):
            for policy in ("auto", "single", "round-robin", "heft"):
                with self.subTest(graph=graph[0].name, policy=policy):
                    choice = ("--reassign", "--policy", policy)
                    first = self.json("place", *graph, *TITAN, *choice, "-o", "p.yaml")
                    again = self.json("place", *graph, *TITAN, "--placement", "p.yaml")
                    self.assertEqual(again["steps"], first["steps"])

    def test_it_keeps_the_planning_options(self):
        machine = self.write(
            "m.yaml",
            "devices: [{name: gpu0, model: A100}, {name: gpu1, model: A100}]\n"
            "links: [{between: [gpu0, gpu1], bandwidth: 10GB/s}]\n",
        )
        words = ("place", *example("two-chains", n=2000), "--machine", machine)
        first = self.json(*words, "--tf32", "-o", "p.yaml")
        self.assertLess(first["predicted_ns"], self.json(*words)["predicted_ns"])
        self.assertEqual(self.json(*words, "--placement", "p.yaml")["steps"], first["steps"])

    def test_it_can_be_run(self):
        choice = ("--reassign", "--policy", "round-robin")
        placed = self.json("place", *HEADS, *TWO_CPUS, *choice, "-o", "p.yaml")
        ran = self.json("run", *HEADS, *TWO_CPUS, "--placement", "p.yaml", "--verify")
        self.assertEqual(ran["steps"], placed["steps"])

    def test_a_line_of_it_can_be_changed_as_its_comment_says(self):
        first = self.json("place", *CHAINS, *TITAN, "-o", "p.yaml")
        text = (self.folder / "p.yaml").read_text()
        self.write("p.yaml", text.replace("result: gpu0", "result: gpu1"))
        again = self.json("place", *CHAINS, *TITAN, "--placement", "p.yaml")
        self.assertEqual(again["placement"], {**first["placement"], "result": "gpu1"})

    def test_a_written_machine_gives_the_same_steps(self):
        self.write("m.yaml", self.command("topo", *TITAN, "--yaml").stdout)
        first = self.json("place", *HEADS, *TITAN)
        self.assertEqual(self.json("place", *HEADS, "--machine", "m.yaml")["steps"], first["steps"])


if __name__ == "__main__":
    unittest.main()
