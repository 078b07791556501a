"""Random graphs, placed at random on 2 to 8 devices of the CUDA double with random links.

GX_TEST_RANDOM_GRAPHS sets how many, and GX_TEST_RANDOM_FIRST the first one's seed. A race, a read
of unwritten memory or a leak is a complaint of the double, which fails any run.
"""

import itertools
import os
import unittest

import numpy as np
from random_graphs import RandomGraph
from support import CommandTest, double, parse_json

SAMPLE = 7
COUNT = int(os.environ.get("GX_TEST_RANDOM_GRAPHS", SAMPLE))
FIRST = int(os.environ.get("GX_TEST_RANDOM_FIRST", "0"))
STEPS = 5
LINKS = ("good", "none", "refused", "zeros", "stale", "zeros@64")


def random_links(random, count):
    """Each direction is drawn by itself, so some links are one-way."""
    chances = random.dirichlet([4] + [0.3] * (len(LINKS) - 1))
    pairs = itertools.permutations(range(count), 2)
    return ",".join(f"{a}-{b}={random.choice(LINKS, p=chances)}" for a, b in pairs)


class RandomGraphs(CommandTest):
    def check(self, seed, *flags):
        """Gives the double's report."""
        random = np.random.default_rng(seed)
        count = 2 + seed % 7
        devices = [f"gpu{index}" for index in range(count)] + ["cpu0"] * (random.random() < 0.3)
        graph = RandomGraph(random, devices, STEPS)
        words = [self.graph(*graph.nodes, outputs=graph.outputs), *self.inputs(graph.arrays)]
        words += ["--backend", "cuda", "--verify", "--steps", STEPS, "--effort", "quick"]
        words += ["--objective", "throughput"] * (random.random() < 0.4)
        words += ["--no-fuse"] * (random.random() < 0.3)
        links = random_links(random, count)
        env = double(devices=count, links=links, seed=seed, report="report.json")
        outputs = self.outputs(*words, *flags, env=env)
        self.assertEqual(list(outputs), graph.outputs)
        for name, array in outputs.items():
            self.assert_close(array, graph.values[name])
        return parse_json((self.folder / "report.json").read_text())

    def test_each_gives_the_values_of_its_definition(self):
        runs_with = dict.fromkeys(["graph_launches", "peer_copies", "corrupted_copies"], 0)
        for seed in range(FIRST, FIRST + COUNT):
            with self.subTest(seed=seed):
                report = self.check(seed)
                for key in runs_with:
                    runs_with[key] += report[key] > 0
                self.assertEqual(self.check(seed, "--no-cuda-graphs")["captures"], 0)
        print(f"Of {COUNT} graphs, this many had: {runs_with}")
        if COUNT >= SAMPLE:
            self.assertNotIn(0, runs_with.values())


if __name__ == "__main__":
    unittest.main()
