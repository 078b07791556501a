"""Whatever a node is called, its name stays text: in JSON, YAML, traces, files and the terminal."""

import unittest
from itertools import pairwise

import numpy as np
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

    def test_each_output_gets_a_visible_file_of_its_own_in_the_folder(self):
        unsafe = ["../up", str(self.folder / "top"), "..", ".hidden", "a/b", "a:b", "a_b", "a_b-2"]
        names = [*NAMES, *unsafe, "é" * 300, "é" * 301]
        constants = [node(f"c{i}", "constant", value=[i]) for i in range(len(names))]
        ends = [node(name, "relu", f"c{i}") for i, name in enumerate(names)]
        result = self.json("run", self.graph(*constants, *ends), *TWO_CPUS, "--output-dir", "out")
        outputs = self.load_outputs(result)
        for index, name in enumerate(names):
            self.assert_same(outputs[name], np.float32([index]))
        files = {output["name"]: output["file"] for output in result["outputs"]}
        self.assertEqual(files["a_b"], "out/a_b.npy")
        for file in files.values():
            self.assertRegex(file, r"\Aout/[^./][^/]*\.npy\Z")
            self.assertNotRegex(file, CONTROL)
        self.assertCountEqual([path.name for path in self.folder.iterdir()], ["graph.yaml", "out"])


if __name__ == "__main__":
    unittest.main()
