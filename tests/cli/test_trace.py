"""--trace: a track for each stream, an arrow from each copy to each reader, and labelled times."""

import unittest

from support import CHAINS, HEADS, TITAN, TWO_CPUS, CommandTest, node
from traces import TraceChecks, key_of


class Trace(TraceChecks, CommandTest):
    def test_place_shows_the_predicted_steps(self):
        steps = self.json("place", *HEADS, *TITAN, "--trace", "t.json")["steps"]
        timelines = self.timelines("t.json")
        self.assertEqual(list(timelines), ["auto, predicted"])
        self.check_timeline(timelines["auto, predicted"], steps, HEADS)
        self.assertCountEqual(
            timelines["auto, predicted"].spans,
            [(*key_of(step), step["start_ns"], step["end_ns"]) for step in steps],
        )

    def test_run_shows_measured_beside_predicted(self):
        words = (*HEADS, *TWO_CPUS, "--reassign", "--policy", "round-robin")
        steps = self.json("run", *words, "--trace", "t.json")["steps"]
        timelines = self.timelines("t.json")
        self.assertEqual(list(timelines), ["round-robin, measured", "round-robin, predicted"])
        for timeline in timelines.values():
            self.check_timeline(timeline, steps, HEADS)

    def test_a_copy_has_one_arrow_for_each_reader(self):
        graph = self.graph(
            node("x", "input", shape=[8]),
            node("a", "relu", "x", device="gpu0"),
            node("b", "tanh", "a", device="gpu1"),
            node("c", "concat", "a", "b", "a", axis=0, device="gpu1"),
        )
        steps = self.json("place", graph, *TITAN, "--trace", "t.json")["steps"]
        self.check_timeline(self.timelines("t.json")["auto, predicted"], steps, [graph])

    def test_stand_ins_are_labelled(self):
        steps = self.json("run", *CHAINS, *TITAN, "--backend", "cpu", "--trace", "t.json")["steps"]
        self.check_timeline(self.timelines("t.json")["auto, measured on stand-ins"], steps, CHAINS)

    def test_compare_shows_every_row(self):
        rows = self.json("compare", *CHAINS, *TWO_CPUS, "--measure", "--trace", "t.json")["rows"]
        self.assertEqual(
            list(self.timelines("t.json")),
            [f"{row['policy']}, {basis}" for row in rows for basis in ("measured", "predicted")],
        )


if __name__ == "__main__":
    unittest.main()
