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

    def test_compare_and_reassign_plan_for_the_same_machine(self):
        rows = self.json("compare", *CHAINS, "--backend", "cpu")["rows"]
        reassigned = self.json("place", *CHAINS, "--backend", "cpu", "--reassign")
        auto = next(row for row in rows if row["policy"] == "auto")
        self.assertEqual(auto["predicted_ns"], reassigned["predicted_ns"])

    def test_only_on_and_devices_call_for_them_too(self):
        x = node("x", "input", shape=[4])
        graph = self.graph(x, node("y", "relu", "x", only_on=["V100", "gpu1"]))
        self.assertEqual(self.json("run", graph, "--backend", "cpu")["stand_ins"], {"gpu1": "cpu1"})
        words = ("run", self.graph(x, node("y", "relu", "x")), "--backend", "cpu")
        self.assertEqual(self.json(*words, "--devices", "gpu2")["stand_ins"], {"gpu2": "cpu2"})

    def test_a_shared_stand_in_is_mentioned(self):
        graph = self.graph(
            node("x", "input", shape=[4]),
            node("a", "relu", "x", device="cpu0"),
            node("b", "relu", "a", device="gpu0"),
        )
        done = self.command("run", graph, *TITAN, "--backend", "cpu")
        self.assertIn("cpu0 and gpu0 have the same stand-in", done.stderr)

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
