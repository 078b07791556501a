"""CPU devices in the place of GPUs: when that happens, and that it is always said."""

import unittest

from support import CHAINS, NO_GPU_ON_BUS, TITAN, TWO_CPUS, CommandTest, node

PAIRS = {"gpu0": "cpu0", "gpu1": "cpu1"}


class StandIns(CommandTest):
    def test_a_machine_with_no_gpu(self):
        done = self.command("place", *CHAINS, env=NO_GPU_ON_BUS)
        self.assertRegex(done.stderr, "note: .*no NVIDIA GPU.*cpu0 and cpu1 stand in for gpu0 and")

    def test_gpus_left_out(self):
        for flags in (TWO_CPUS, ("--backend", "cpu")):
            with self.subTest(flags=flags):
                result = self.json("run", *CHAINS, *flags)
                self.assertEqual((result["backend"], result["stand_ins"]), ("cpu", PAIRS))
                done = self.command("run", *CHAINS, *flags)
                self.assertRegex(done.stderr, "note: .*cpu0 and cpu1 stand in for gpu0 and gpu1")
                self.assertIn("cpu0 standing in for gpu0", done.stdout)

    def test_there_are_as_many_as_the_hand_placement_needs(self):
        graph = self.graph(node("x", "input", shape=[4]), node("y", "relu", "x", device="cuda:4"))
        result = self.json("run", graph, "--backend", "cpu", "--verify")
        self.assertEqual(result["stand_ins"], {"gpu4": "cpu4"})

    def test_a_graph_that_names_no_gpu_has_none(self):
        graph = self.graph(node("x", "input", shape=[4]), node("y", "relu", "x", device="cpu1"))
        self.assertEqual(self.json("run", graph, *TWO_CPUS)["stand_ins"], {})
        self.assertNotIn("stand", self.command("run", graph, *TWO_CPUS).stderr)

    def test_a_machine_file_runs_only_on_stand_ins(self):
        self.assertIn("--backend cpu", self.error("run", *CHAINS, *TITAN))
        self.assertIn("--backend cpu", self.error("compare", *CHAINS, *TITAN, "--measure"))

    def test_a_machine_files_plan_is_run_as_it_stands(self):
        words = ("run", *CHAINS, *TITAN, "--backend", "cpu", "--verify")
        result = self.json(*words)
        self.assertEqual((result["backend"], result["stand_ins"]), ("cpu", PAIRS))
        self.assertEqual(result["steps"], self.json("place", *CHAINS, *TITAN)["steps"])
        done = self.command(*words)
        self.assertRegex(done.stderr, "note: .*values are real.*times are this host's")
        self.assertIn("cpu0 standing in for gpu0", done.stdout)


if __name__ == "__main__":
    unittest.main()
