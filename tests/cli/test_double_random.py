"""Random graphs, placed at random on 2 to 8 devices of the CUDA double with random links.

GX_TEST_RANDOM_GRAPHS sets how many, and GX_TEST_RANDOM_FIRST the first one's seed. A race, a read
of unwritten memory or a leak is a complaint of the double, which fails any run.
"""

import itertools
import os
import unittest

import numpy as np
from random_graphs import RandomGraph
from support import CommandTest, double

COUNT = int(os.environ.get("GX_TEST_RANDOM_GRAPHS", "8"))
FIRST = int(os.environ.get("GX_TEST_RANDOM_FIRST", "0"))
STEPS = 5
LINKS = ("good", "none", "refused")


def random_links(random, count):
    """Each direction is drawn by itself, so some links are one-way."""
    chances = random.dirichlet([3] + [0.5] * (len(LINKS) - 1))
    pairs = itertools.permutations(range(count), 2)
    return ",".join(f"{a}-{b}={random.choice(LINKS, p=chances)}" for a, b in pairs)


class RandomGraphs(CommandTest):
    def check(self, seed):
        random = np.random.default_rng(seed)
        count = 2 + seed % 7
        devices = [f"gpu{index}" for index in range(count)] + ["cpu0"] * (random.random() < 0.3)
        graph = RandomGraph(random, devices, STEPS)
        words = [self.graph(*graph.nodes, outputs=graph.outputs), *self.inputs(graph.arrays)]
        words += ["--backend", "cuda", "--verify", "--steps", STEPS, "--effort", "quick"]
        words += ["--objective", "throughput"] * (random.random() < 0.4)
        words += ["--no-fuse"] * (random.random() < 0.3)
        env = double(devices=count, links=random_links(random, count), seed=seed)
        outputs = self.outputs(*words, env=env)
        self.assertEqual(list(outputs), graph.outputs)
        for name, array in outputs.items():
            self.assert_close(array, graph.values[name])

    def test_each_gives_the_values_of_its_definition(self):
        for seed in range(FIRST, FIRST + COUNT):
            with self.subTest(seed=seed):
                self.check(seed)


if __name__ == "__main__":
    unittest.main()
