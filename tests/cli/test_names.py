"""Whatever a node is called, its name stays text: in JSON, YAML, traces, files and the terminal."""

import unittest
from itertools import pairwise

from support import TITAN, TWO_CPUS, CommandTest, node
from traces import TraceChecks

NAMES = [
    'say "hi"',
    "it's",
    "two\nlines",
    "\033[31mred",
    "\x9b31mred",
    "back\\slash\t\r\x7f",
    "next\x85\u2028line",
    "%s%n",
    "key: [value] # comment",
    " padded ",
    "- *",
    "null",
    "<<",
    "größe",
]
CONTROL = "[\x00-\x09\x0b-\x1f\x7f-\x9f]"
SPREAD = ("--policy", "round-robin")


class Names(TraceChecks, CommandTest):
    def chain(self):
        links = [node(name, "tanh", before) for before, name in pairwise(["x", *NAMES])]
        source = node("x", "input", shape=[2])
        return self.graph(source, *links, name="\033]0;title\a", outputs=NAMES)

    def test_json(self):
        graph = self.chain()
        self.assertEqual(self.json("check", graph)["outputs"], NAMES)
        self.assertEqual(list(self.json("run", graph, *TWO_CPUS, *SPREAD)["placement"]), NAMES)

    def test_a_placement_file(self):
        words = ("place", self.chain(), *TITAN)
        first = self.json(*words, *SPREAD, "-o", "p.yaml")
        self.assertNotRegex((self.folder / "p.yaml").read_text(encoding="utf-8"), CONTROL)
        self.assertEqual(self.json(*words, "--placement", "p.yaml")["steps"], first["steps"])

    def test_a_trace(self):
        graph = self.chain()
        steps = self.json("place", graph, *TITAN, *SPREAD, "--trace", "t.json")["steps"]
        self.check_timeline(self.timelines("t.json")["round-robin, predicted"], steps, [graph])

    def test_text(self):
        graph = self.chain()
        for words in [
            ("check", graph),
            ("place", graph, *TITAN, *SPREAD),
            ("compare", graph, *TITAN),
            ("run", graph, *TWO_CPUS, "--verify", "--output-dir", "out"),
        ]:
            with self.subTest(command=words[0]):
                done = self.command(*words)
                self.assertNotRegex(done.stdout + done.stderr, CONTROL)
                self.assertNotIn("two\nlines", done.stdout)
                self.assertNotRegex(self.command(*words, "--json").stdout, "\033")

    def test_errors(self):
        for name in ("two\nlines", "\033[31mred", "\x9b31mred", "%s%n"):
            with self.subTest(name=name):
                graph = self.graph(node("y", "relu", name))
                for words in [("check", graph), ("check", name), ("check", f"--{name}")]:
                    message = self.error(*words)
                    self.assertNotRegex(message, CONTROL)
                    self.assertIn(name[-3:], message)

    def test_a_machines_name(self):
        self.write("m.yaml", "name: \"a\\n\\e[31m: 'b'\"\ndevices: [{name: cpu0, kind: cpu}]\n")
        self.assertNotRegex(self.command("topo", "--machine", "m.yaml").stdout, CONTROL)
        self.write("again.yaml", self.command("topo", "--machine", "m.yaml", "--yaml").stdout)
        self.assertEqual(self.json("topo", "--machine", "again.yaml")["name"], "a\n\033[31m: 'b'")


if __name__ == "__main__":
    unittest.main()
